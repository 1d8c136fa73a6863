"""The mask on phantoms with known truth and on real exports, and what it refuses."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_cli.errors import Ungradable
from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures.records import Region, Scan
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.placenta import simulate
from tests.features.test_tissue_screens import as_jpeg, assert_same, dice, fan, rectangle, scan_of

VIEWS = cohort(patients=9, views=1)
LEVELS = np.arange(256) / 255
EXPOSURES = (LEVELS / 5, LEVELS * 2, LEVELS + 0.15, LEVELS**2.2, LEVELS**0.5)


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
def test_phantoms_keep_their_tissue_and_lose_their_annotations(view):
    phantom = simulate(view, calipers=True)
    found = find_tissue(Scan(phantom.image))
    assert dice(found.mask, phantom.sector & ~phantom.annotations) >= 0.97
    assert found.mask[phantom.annotations].mean() <= 0.01
    clear = cv2.dilate(phantom.annotations.view(np.uint8), np.ones((11, 11))) == 0
    calcifications = phantom.calcifications & clear & found.field
    assert found.mask[calcifications].sum() >= 0.99 * calcifications.sum()
    assert_same(found, find_tissue(Scan(simulate(view, calipers=True, banner="W#" * 40).image)))


@pytest.mark.parametrize(
    ("name", "tissue", "furniture"),
    [
        ("JPGLosslessP14SV1_1s_1f_8b", [(450, 400), (480, 540)], [(120, 40), (975, 140), (626, 319)]),
        ("US1_UNCR", [(320, 125), (150, 320)], [(170, 205), (28, 175), (200, 148), (280, 370)]),
        ("gdcm-US-ALOKA-16", [(130, 170), (480, 280)], [(48, 50), (100, 70), (300, 10), (300, 465)]),
        ("US-YBR_FULL_422-EVRLE", [(500, 160), (500, 420)], [(175, 90), (60, 50)]),
        ("color-px", [(70, 52)], [(10, 10), (140, 100), (150, 45)]),
    ],
)
def test_real_exports(shared_data, name, tissue, furniture):
    mask = find_tissue(read_scan(shared_data / "dicom" / f"{name}.dcm")).mask
    assert [(x, y) for x, y in tissue if not mask[y, x]] == []
    assert [(x, y) for x, y in furniture if mask[y, x]] == []


@pytest.mark.parametrize("name", ["OBXXXX1A", "examples_palette", "no-pixel-spacing", "ExplVR_BigEnd"])
def test_real_exports_without_tissue_are_refused_as_screenshots_too(shared_data, name):
    scan = read_scan(shared_data / "dicom" / f"{name}.dcm")
    for copy in (scan, Scan(scan.grey), Scan(as_jpeg(scan.grey)), Scan(scan.grey // 3)):
        with pytest.raises(Ungradable):
            find_tissue(copy)


@pytest.mark.parametrize("name", ["hc18", "breast"])
def test_no_exposure_of_a_real_scan_is_refused(shared_data, name):
    for path in sorted((shared_data / name / "images").iterdir())[::8]:
        grey = read_scan(path).grey
        copies = [cv2.LUT(grey, (255 * curve.clip(0, 1)).astype(np.uint8)) for curve in EXPOSURES]
        for copy in [grey, as_jpeg(grey, 60), *copies]:
            assert find_tissue(Scan(copy)).mask.mean() > 0.1, path.name


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize("probe", ["convex", "linear"])
def test_a_probe_in_air_is_refused(probe, noise):
    rows, columns = np.mgrid[:600, :800]
    if probe == "convex":
        field, depth = fan(400, -30, 130, 560, 33), np.hypot(rows + 30, columns - 400) - 130
    else:
        field, depth = rectangle(150, 80, 660, 540), rows - 80
    rings = 150 * np.exp(-np.abs(depth) / 25) * (1 + 0.6 * np.cos(depth / 2))
    grey = (rings + np.random.default_rng(0).rayleigh(noise, rings.shape)).clip(0, 255) * field
    with pytest.raises(Ungradable, match="in air"):
        find_tissue(Scan(grey.astype(np.uint8)))


@pytest.mark.parametrize("level", [0, 3, 128, 255])
def test_a_blank_is_refused_with_or_without_text(level):
    grey = np.full((480, 640), level, np.uint8)
    labelled = cv2.putText(grey.copy(), "NO SIGNAL", (200, 240), cv2.FONT_HERSHEY_SIMPLEX, 1, level ^ 200, 2)
    for picture in (grey, labelled, as_jpeg(labelled)):
        with pytest.raises(Ungradable, match="blank"):
            find_tissue(Scan(picture))


def test_a_picture_that_is_all_flow_is_refused():
    red = cv2.resize(np.random.default_rng(0).integers(150, 256, (60, 80), np.uint8), (640, 480))
    with pytest.raises(Ungradable, match="cover all"):
        find_tissue(scan_of(np.dstack([red, red // 8, red // 8])))


@pytest.mark.parametrize("shape", [(1, 1), (14, 14), (40, 3000)])
def test_a_tiny_image_is_refused(shape):
    with pytest.raises(Ungradable, match="too small"):
        find_tissue(Scan(np.random.default_rng(0).integers(0, 256, shape, np.uint8)))


@given(st.integers(64, 400), st.integers(64, 400), st.integers(0, 2**32), st.booleans(), st.booleans())
def test_any_picture_is_refused_or_gives_consistent_arrays(height, width, seed, in_colour, declared):
    rng = np.random.default_rng(seed)
    speckle = rng.integers(0, rng.integers(1, 256), rng.integers(1, 200, 2), np.uint8)
    rgb = cv2.cvtColor(cv2.resize(speckle, (width, height)), cv2.COLOR_GRAY2RGB)
    for _ in range(rng.integers(12)):
        start, end = rng.integers(-9, (width + 9, height + 9), (2, 2)).tolist()
        draw = cv2.line if rng.random() < 0.6 else cv2.rectangle
        draw(rgb, start, end, rng.choice([0, 90, 255], 3).tolist(), int(rng.choice([1, 2, 40])))
    regions = (Region("tissue", 0, 0, *rng.integers(1, (width, height)).tolist()),) if declared else ()
    scan = Scan(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb if in_colour else None, regions)
    scan.grey.flags.writeable = False
    try:
        found = find_tissue(scan)
    except Ungradable:
        return
    assert found.mask.any()
    assert not (found.mask & ~found.field).any()
    assert not found.grey[~found.field].any()
    np.testing.assert_array_equal(found.grey[found.mask], scan.grey[found.mask])
