"""Calipers, text and flow go; bright echoes stay; the gaps do not show."""

import cv2
import numpy as np
import pytest

from benchmarks.calipers import burn_in, draw_measurement
from grade_cli.features.tissue import find_tissue
from grade_cli.features.tissue.healing import heal
from grade_cli.inputs.pictures.records import Scan
from tests.features.test_tissue_screens import as_jpeg, scan_of

WHITE = (255, 255, 255)


@pytest.fixture(scope="module")
def pictures(shared_data):
    paths = [
        path for name in ("hc18", "breast") for path in sorted((shared_data / name / "images").iterdir())
    ]
    return [cv2.imread(str(path))[..., ::-1].copy() for path in paths[20::80]]


def around(mask, radius):
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * radius + 1,) * 2)) > 0


@pytest.mark.parametrize("finish", ["plain", "outlined", "jpeg"])
@pytest.mark.parametrize("ink", [WHITE, (190, 190, 190), (255, 255, 0), (0, 255, 255)])
def test_measurements_are_excluded_and_leave_no_hole(pictures, ink, finish):
    rng = np.random.default_rng(0)
    for rgb in pictures:
        layer = draw_measurement(rgb.shape, rng)
        drawn = around(layer, 1) if finish == "outlined" else layer > 0
        marked = burn_in(rgb * ~drawn[..., None] if finish == "outlined" else rgb, layer, ink)
        clean, found = (
            find_tissue(scan_of(rgb)),
            find_tissue(scan_of(as_jpeg(marked) if finish == "jpeg" else marked)),
        )
        is_faint = finish == "jpeg" and max(ink) < 255  # over bright tissue, little of it is left to see
        assert found.mask[drawn].mean() <= (0.1 if is_faint else 0.01)
        assert found.field[drawn & clean.field].mean() >= 0.99
        assert found.mask[clean.mask & ~around(drawn, 12)].mean() >= 0.97


@pytest.mark.parametrize("blur", [0.3, 1.0, 2.0])
@pytest.mark.parametrize("measured", [False, True])
def test_saturated_spots_are_tissue(pictures, blur, measured):
    rng, kept = np.random.default_rng(1), []
    for rgb in pictures:
        spots = np.zeros(rgb.shape[:2], np.uint8)
        for centre in rng.uniform(0.3, 0.7, (8, 2)) * rgb.shape[1::-1]:
            cv2.circle(spots, centre.astype(int).tolist(), int(rng.integers(1, 6)), 255, cv2.FILLED)
        layer = draw_measurement(rgb.shape, rng) * measured
        bright = burn_in(rgb, np.maximum(cv2.GaussianBlur(spots, (0, 0), blur), layer), WHITE)
        kept.append(find_tissue(scan_of(bright)).mask[(spots > 0) & ~around(layer, 20)].mean())
    assert np.mean(kept) > 0.9
    assert min(kept) > (0.9 if blur >= 1 else 0.6)  # small unblurred spots that touch look like ink


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.55), (0.7, 0.85, 1)])
def test_flow_is_left_out_and_a_tint_is_not(pictures, tint):
    grey = scan_of(pictures[3]).grey
    rgb, flow = (grey[..., None] * tint).astype(np.uint8), np.zeros(grey.shape, bool)
    for left, colour in ((300, (220, 20, 20)), (370, (20, 60, 230)), (440, (255, 230, 0))):
        vessel = cv2.circle(np.zeros_like(grey), (left, 250), 28, 1, cv2.FILLED) > 0
        rgb[vessel], flow[vessel] = colour, True
    found = find_tissue(scan_of(rgb))
    assert not found.field[flow].any()
    assert found.mask[find_tissue(Scan(grey)).mask & ~around(flow, 6)].mean() > 0.98


def test_healing_reads_nothing_in_a_gap_and_is_as_rough_as_the_tissue(pictures):
    rng = np.random.default_rng(2)
    for rgb in pictures:
        grey = scan_of(rgb).grey
        gaps = around(draw_measurement(grey.shape, rng), 2) * np.uint8(255)
        healed = heal(grey, gaps, ~gaps)
        np.testing.assert_array_equal(healed, heal(grey | gaps, gaps, ~gaps))
        true, made = (
            np.abs(cv2.Laplacian(picture, cv2.CV_16S))[gaps > 0].mean() for picture in (grey, healed)
        )
        assert 0.7 < made / true < 1.4
        assert abs(healed[gaps > 0].mean() - grey[gaps > 0].mean()) < 10


def test_marks_are_found_in_a_screenshot_of_twice_the_size(pictures):
    rng = np.random.default_rng(3)
    kept = []
    for rgb in pictures:
        layer = draw_measurement(rgb.shape, rng)
        marked, layer = (cv2.resize(one, None, fx=2, fy=2) for one in (burn_in(rgb, layer, WHITE), layer))
        kept.append(find_tissue(scan_of(marked)).mask[layer > 60].mean())
    assert np.mean(kept) < 0.05


@pytest.mark.parametrize(("radius", "blur"), [(2, 1.2), (3, 1), (4, 2)])
def test_a_saturated_spot_beside_a_caliper_is_tissue(pictures, radius, blur):
    for rgb in pictures:
        caliper, spot = np.zeros((2, *rgb.shape[:2]), np.uint8)
        cv2.drawMarker(caliper, (250, 250), 255, cv2.MARKER_CROSS, 15)
        cv2.circle(spot, (235, 250), radius, 255, cv2.FILLED)
        echo = cv2.GaussianBlur(1.5 * spot, (0, 0), blur).clip(0, 255)
        mask = find_tissue(scan_of(burn_in(rgb, np.maximum(caliper, echo), WHITE))).mask
        assert not mask[caliper > 0].any()
        assert mask[spot > 0].mean() > 0.9
