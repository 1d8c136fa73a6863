import pytest
from pydicom import Dataset

from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures.records import Region
from tests.inputs.dicom_builder import region, speckle, write_dicom

WHOLE, LEFT, RIGHT = (0, 0, 63, 47), (0, 0, 31, 47), (32, 0, 63, 47)
SHARED, PER_FRAME = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"


def measures(down, across):
    group = Dataset()
    group.PixelMeasuresSequence = [Dataset()]
    group.PixelMeasuresSequence[0].PixelSpacing = [down, across]
    return group


@pytest.mark.parametrize(
    ("regions", "elements", "pixel_mm", "aspect"),
    [
        pytest.param([region(WHOLE)], {}, 0.3, 1, id="one pane"),
        pytest.param([region(WHOLE, cm=(0.02, 0.03))], {}, 0.2, 1.5, id="tall pixels"),
        pytest.param([region(WHOLE, cm=(-0.03, 0.03))], {}, 0.3, 1, id="flipped"),
        pytest.param([region((0, 0, 64, 48))], {}, 0.3, 1, id="exclusive corners"),
        pytest.param([region(LEFT), region(RIGHT)], {}, 0.3, 1, id="split screen"),
        pytest.param([region(LEFT), region(RIGHT, cm=(0.02, 0.02))], {}, None, 1, id="two zooms"),
        pytest.param([region(LEFT), region(RIGHT, units=0)], {}, None, 1, id="one pane uncalibrated"),
        pytest.param([region(LEFT), region(RIGHT, spatial=2, cm=(0.1, 0.1))], {}, 0.3, 1, id="M-mode"),
        pytest.param([region(WHOLE, data=2)], {}, 0.3, 1, id="only a flow pane"),
        pytest.param([region((0, 0, 127, 95))], {"PixelSpacing": [0.3, 0.3]}, None, 1, id="shrunk"),
        pytest.param([region(WHOLE, units=4)], {}, None, 1, id="seconds"),
        pytest.param([region(WHOLE, cm=(0, 0))], {}, None, 1, id="zero"),
        pytest.param([region(WHOLE, cm=(1, 1))], {}, None, 1, id="a centimetre a pixel"),
        pytest.param([region(WHOLE, cm=(float("nan"), 0.03))], {}, None, 1, id="not a number"),
        pytest.param([region(WHOLE)], {"PixelSpacing": [0.5, 0.5]}, 0.3, 1, id="regions come first"),
        pytest.param(None, {"PixelSpacing": [0.3, 0.2]}, 0.2, 1.5, id="row spacing is vertical"),
        pytest.param(None, {"PixelSpacing": [1, 1]}, None, 1, id="placeholder"),
        pytest.param(None, {"PixelSpacing": [0.264583, 0.264583]}, None, 1, id="96 dots an inch"),
        pytest.param(None, {"PixelSpacing": 0.3}, None, 1, id="one value"),
        pytest.param(None, {SHARED: [measures(0.3, 0.2)]}, 0.2, 1.5, id="enhanced"),
        pytest.param(None, {SHARED: [measures(1, 1)]}, None, 1, id="enhanced placeholder"),
        pytest.param(None, {SHARED: [Dataset()], PER_FRAME: [measures(0.3, 0.3)] * 2}, 0.3, 1, id="by frame"),
        pytest.param(
            None, {PER_FRAME: [measures(0.3, 0.3), measures(0.2, 0.2)]}, None, 1, id="frames differ"
        ),
        pytest.param(None, {"PixelAspectRatio": [4, 3]}, None, 4 / 3, id="aspect ratio"),
        pytest.param(None, {"PixelAspectRatio": [1, 0]}, None, 1, id="impossible ratio"),
    ],
)
def test_spacing(tmp_path, regions, elements, pixel_mm, aspect):
    scan = read_scan(write_dicom(tmp_path / "a", speckle(), SequenceOfUltrasoundRegions=regions, **elements))
    assert (scan.pixel_mm, scan.aspect) == pytest.approx((pixel_mm, aspect))


def test_regions_are_named_and_clipped(tmp_path):
    regions = [
        region((2, 3, 99, 29)),
        region((10, 10, 19, 19), data=2),
        region((0, 30, 63, 47), spatial=3, data=3),
        region((0, 30, 63, 47), spatial=2),
        region((0, 60, 63, 80)),
    ]
    assert read_scan(write_dicom(tmp_path / "a", speckle(), SequenceOfUltrasoundRegions=regions)).regions == (
        Region("tissue", 2, 3, 64, 30),
        Region("flow", 10, 10, 20, 20),
        Region("other", 0, 30, 64, 48),
        Region("other", 0, 30, 64, 48),
    )
