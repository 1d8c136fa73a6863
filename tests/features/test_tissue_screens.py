"""The mask on screens that are composed of real tissue and many kinds of furniture."""

import cv2
import numpy as np
import pytest

from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.pictures.records import Region, Scan

HEIGHT, WIDTH = 600, 800
LAYOUTS = ("convex", "phased", "linear", "split", "abutting", "quad", "spectrum", "m-mode", "m-mode beside")
STYLES = ("black", "grey", "window", "jpeg", "sepia", "shadow", "noisy", "panel")


def scan_of(rgb):
    return Scan(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb if np.ptp(rgb, axis=2).any() else None)


def as_jpeg(picture, quality=85):
    return cv2.imdecode(
        cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED
    )


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def assert_same(one, other):
    for name in ("mask", "field", "grey"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


def real_tissue(shared_data, count):
    """The middle of scans of both sets, where there is nothing but tissue."""
    for name in ("hc18", "breast"):
        paths = sorted((shared_data / name / "images").iterdir())
        for path in paths[len(paths) // count // 2 :: len(paths) // count][:count]:
            grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            height, width = grey.shape
            yield grey[height // 8 : height * 2 // 3, width // 4 : width * 3 // 4]


def fan(x, y, near, far, degrees):
    rows, columns = np.ogrid[-y : HEIGHT - y, -x : WIDTH - x]
    radius = np.hypot(rows, columns)
    return (radius >= near) & (radius <= far) & (np.abs(np.arctan2(columns, rows)) <= np.radians(degrees))


def rectangle(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def panes(layout):
    match layout:
        case "convex":
            return fan(400, -30, 130, 530, 33)
        case "phased":
            return fan(400, 80, 4, 420, 42)
        case "linear":
            return rectangle(150, 80, 660, 490)
        case "split":
            return fan(245, 20, 80, 380, 22) | fan(555, 20, 80, 380, 22)
        case "abutting":
            return rectangle(110, 80, 398, 480) | rectangle(401, 80, 690, 480)
        case "quad":
            return np.any([rectangle(x, y, x + 270, y + 190) for x in (120, 410) for y in (80, 295)], axis=0)
        case "m-mode beside":
            return fan(245, 20, 80, 380, 22)
    return fan(400, 30, 50, 250, 36)


def draw_trace(grey, tissue, layout):
    rng = np.random.default_rng(0)
    if layout == "spectrum":
        peak = 40 + 120 * np.abs(np.sin(np.arange(580) / 35))
        noise = cv2.resize(rng.rayleigh(70, (60, 290)).clip(0, 255), (580, 180))
        grey[320:500, 110:690] = np.where(
            np.arange(180, 0, -1)[:, None] < peak, noise, grey[320:500, 110:690]
        )
    elif layout.startswith("m-mode"):
        top, left, height, width = (90, 420, 400, 270) if "beside" in layout else (310, 110, 190, 580)
        line = np.resize(tissue[:, tissue.shape[1] // 2], height + 20) + 10.0
        depth = np.arange(height)[:, None] + 10 + 5 * np.sin(np.arange(width) / 25)
        trace = np.interp(depth, np.arange(len(line)), line) + rng.normal(0, 2, depth.shape)
        grey[top : top + height, left : left + width] = trace.clip(0, 255)


def compose(tissue, layout, style, banner="DOE, JANE  12345"):
    """A screen in RGB, and its true tissue."""
    truth = panes(layout)
    texture = np.pad(tissue, ((0, HEIGHT), (0, WIDTH)), "reflect")[:HEIGHT, :WIDTH]
    if style == "shadow":
        shadow = rectangle(290, 220, 350, HEIGHT) | rectangle(420, 140, 520, 190)
        texture = (texture * (1 - cv2.GaussianBlur(shadow.astype(float), (0, 0), 6))).astype(np.uint8)
    grey = np.where(truth, texture, 40 if style == "grey" else 0).astype(np.uint8)
    draw_trace(grey, tissue, layout)
    grey[200:400, 730:750] = np.linspace(255, 0, 200)[:, None]
    if style == "panel":
        for left, top, level in ((330, 170, 0), (190, 330, 70)):
            grey[top : top + 44, left : left + 130] = level
            cv2.putText(grey, "Dist 3.21 cm", (left + 8, top + 28), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 255)
            truth = truth & ~rectangle(left, top, left + 130, top + 44)
    rgb = (grey[..., None] * ((1, 0.8, 0.55) if style == "sepia" else (1, 1, 1))).astype(np.uint8)
    rgb[20:66] = (38, 60, 95)
    texts = [(banner, 20, 40), (banner, 20, 60), ("9123  5.0 R15 G66 C6 A2", 200, 580)]
    for text, x, y in texts + [("Gn 60 C5", 18, 100 + 16 * line) for line in range(9)]:
        cv2.putText(rgb, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235, 235, 235), 2, cv2.LINE_AA)
    rgb[90:500:40, 705:712] = 255
    beat = [(x, 545 - 25 * (x % 90 < 6)) for x in range(100, 700, 3)]
    cv2.polylines(rgb, [np.array(beat)], False, (0, 220, 120), 2)
    cv2.ellipse(rgb, (55, 470), (24, 34), 0, 0, 360, (220, 220, 220), 2)
    if style == "window":
        rgb[:20] = np.linspace((10, 36, 106), (166, 202, 240), WIDTH)
        rgb[20:, :12] = rgb[20:, 760:] = rgb[586:] = 225
    if style == "noisy":  # as from a frame grabber
        rgb = (
            (rgb + np.random.default_rng(0).normal(6, 1.5, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8)
        )
    return as_jpeg(rgb) if style == "jpeg" else rgb, truth


@pytest.fixture(scope="module")
def tissues(shared_data):
    return list(real_tissue(shared_data, 2))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_finds_the_panes_and_none_of_the_furniture(tissues, layout, style):
    rgb, truth = compose(tissues[(LAYOUTS.index(layout) + STYLES.index(style)) % len(tissues)], layout, style)
    found = find_tissue(scan_of(rgb))
    assert dice(found.mask, truth) > (0.9 if style in ("panel", "noisy") else 0.96)
    near_a_pane = cv2.dilate(panes(layout).view(np.uint8), np.ones((25, 25))) > 0
    assert found.field[~near_a_pane].mean() < 0.005
    assert found.grey[~near_a_pane].max() <= (40 if style == "grey" else 16)  # backdrop at most


def under_three_banners(tissue, layout, style):
    banners = "DOE, JANE", "", "WWMM#@8 " * 12
    return [find_tissue(scan_of(compose(tissue, layout, style, banner)[0])) for banner in banners]


@pytest.mark.parametrize("style", ["black", "grey", "sepia"])
@pytest.mark.parametrize("layout", ["convex", "linear", "split", "spectrum"])
def test_the_banner_changes_nothing(tissues, layout, style):
    first, *others = under_three_banners(tissues[2], layout, style)
    for other in others:
        assert_same(first, other)


@pytest.mark.parametrize("style", ["window", "jpeg", "noisy"])
@pytest.mark.parametrize("layout", ["convex", "linear", "split", "spectrum"])
def test_a_banner_that_is_not_plain_stays_out_and_moves_only_the_rim(tissues, layout, style):
    first, *others = under_three_banners(tissues[2], layout, style)
    for other in others:
        assert not other.field[:66].any()
        assert dice(first.mask, other.mask) > 0.99


@pytest.mark.parametrize("level", [0, 50])
def test_a_banner_that_abuts_the_tissue_changes_nothing(tissues, level):
    for tissue in tissues:
        banners = [np.full((36, tissue.shape[1]), level, np.uint8) for _ in range(2)]
        cv2.putText(banners[1], "WAMM#8 " * 9, (8, 29), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
        assert_same(*(find_tissue(Scan(np.vstack([banner, tissue]))) for banner in banners))


@pytest.mark.parametrize("finish", ["plain", "jpeg"])
def test_a_shaded_banner_that_lies_on_a_sector_stays_out(tissues, finish):
    for tissue in tissues:
        grey = np.pad(tissue, ((0, HEIGHT), (0, WIDTH)), "reflect")[:HEIGHT, :WIDTH] * fan(
            400, -420, 0, 990, 28
        )
        grey[:68] = np.tile(np.linspace(75, 30, 34), 2)[:, None]
        cv2.putText(grey, "ROE, MARY  5512", (400, 59), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 230)
        field = find_tissue(Scan(as_jpeg(grey) if finish == "jpeg" else grey)).field
        assert not field[:62].any()
        assert field[80:500, 300:500].mean() > 0.98


def test_nothing_outside_the_declared_pane_changes_anything(tissues):
    rgb = compose(tissues[2], "convex", "black")[0]
    grey, regions = scan_of(rgb).grey, (Region("tissue", 110, 70, 690, 505),)
    littered = np.where(
        rectangle(110, 70, 690, 505), grey, np.random.default_rng(0).integers(0, 256, grey.shape)
    )
    assert_same(*(find_tissue(Scan(np.uint8(each), regions=regions)) for each in (grey, littered)))


def test_declared_panes_are_all_kept_and_declared_traces_dropped(tissues):
    grey = np.pad(tissues[0], ((0, HEIGHT), (0, WIDTH)), "reflect")[:HEIGHT, :WIDTH]
    boxes = (20, 30, 500, 330), (520, 100, 700, 330)
    regions = (Region("tissue", *boxes[0]), Region("tissue", *boxes[1]), Region("other", 20, 280, 500, 600))
    truth = rectangle(20, 30, 500, 280) | rectangle(*boxes[1])
    found = find_tissue(Scan(grey, regions=regions))
    assert dice(found.mask, truth) > 0.98
    assert not found.field[~truth].any()


def test_an_opaque_box_of_readings_is_left_out(tissues):
    rgb, truth = compose(tissues[2], "linear", "panel")
    assert find_tissue(scan_of(rgb)).field[panes("linear") & ~truth].mean() < 0.15
