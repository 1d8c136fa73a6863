import base64
import io
import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from grade_cli.errors import RowError
from grade_cli.inputs.mask_files import read_mask
from tests.inputs.dicom_builder import encoded

SHAPE = (48, 64)
BOX = np.zeros(SHAPE, bool)
BOX[5:21, 10:44] = True
ONES = BOX.astype(np.uint8)
OPAQUE = np.full(SHAPE, 255, np.uint8)
CORNERS = [[10, 5], [43, 5], [43, 20], [10, 20]]
FETUS = np.zeros(SHAPE, bool)
FETUS[21:40, 20:60] = True
LABELS = ONES + 2 * FETUS.astype(np.uint8)
PALETTE = np.array([[128, 64, 0], [250, 50, 83], [0, 128, 0]], np.uint8)


def shape(kind="polygon", points=CORNERS, label="placenta"):
    return {"label": label, "points": points, "shape_type": kind}


def patch(pixels, points):
    return shape("mask", points) | {"mask": base64.b64encode(encoded(pixels, "PNG")).decode()}


def labelme(*shapes, height=48, encoding="utf-8"):
    saved = {"version": "5.4.1", "shapes": shapes, "imageData": None, "imageHeight": height, "imageWidth": 64}
    return json.dumps(saved, ensure_ascii=False).encode(encoding)


@pytest.fixture
def read(tmp_path):
    def read_content(content, label=""):
        (tmp_path / "m").write_bytes(content)
        return read_mask(tmp_path / "m", SHAPE, label)

    return read_content


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize(
    "pixels",
    [
        pytest.param(BOX, id="one bit"),
        pytest.param(ONES, id="0 and 1"),
        pytest.param(ONES * 255, id="0 and 255"),
        pytest.param(ONES.astype(np.uint16), id="16 bits"),
        pytest.param(np.dstack([ONES * 0, ONES * 0, ONES]), id="faint blue"),
        pytest.param(np.dstack([ONES * 255] * 3 + [OPAQUE]), id="opaque"),
        pytest.param(np.dstack([ONES * 255] * 3 + [OPAQUE * 0]), id="alpha unused"),
        pytest.param(np.dstack([OPAQUE] * 3 + [ONES * 99]), id="white under what was erased"),
    ],
)
def test_pictures(read, file_format, pixels):
    assert_array_equal(read(encoded(pixels, file_format)), BOX, strict=True)


def test_palette(tmp_path):
    image = Image.fromarray(ONES).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    image.save(tmp_path / "label.png")
    assert_array_equal(read_mask(tmp_path / "label.png", SHAPE), BOX)


@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 0, 0), (100, 100, 100)])
def test_jpeg_ringing_is_outside(read, colour):
    content = encoded(ONES[..., None] * np.array(colour, np.uint8), "JPEG", quality=75)
    assert (cv2.imdecode(np.frombuffer(content, np.uint8), 0)[~BOX] > 0).any()
    assert_array_equal(read(content), BOX)


@pytest.mark.parametrize(
    "content",
    [
        labelme(shape()),
        labelme(shape(None, label="région"), encoding="utf-8-sig"),
        labelme(shape("rectangle", [[43, 20], [10, 5]])),
        labelme(shape("rectangle")),
        labelme(shape(label=" Placenta"), shape("circle", [[30, 30], [40, 30]], "fetus")),
        labelme(shape(), shape(), shape("line", [[0, 0], [60, 40]])),
        labelme(shape(label="organ"), shape("line", [[25, 0], [25, 40]], "thickness")),
        labelme(shape("oriented_rectangle")),
        labelme(patch(ONES[5:21, 8:44], [[8.6, 5.2], [43, 20]])),
        labelme(shape(label="_background_"), shape()),
        labelme(shape(), shape("circle", [[20, 12], [23, 12]], "calcification")),
    ],
)
def test_labelme(read, content):
    assert_array_equal(read(content), BOX, strict=True)


@pytest.mark.parametrize("hole", ["_background_", "__ignore__"])
@pytest.mark.parametrize("label", ["placenta", "organ"])
def test_a_labelme_hole(read, hole, label):
    expected = BOX.copy()
    expected[8:13, 15:21] = False
    assert_array_equal(
        read(labelme(shape(label=label), shape("rectangle", [[15, 8], [20, 12]], hole))), expected
    )


def test_a_labelme_mask_that_leaves_the_image(read):
    assert read(labelme(patch(OPAQUE[:10, :10], [[-4, 44], [5, 53]]))).sum() == 6 * 4


def test_a_labelme_label_is_chosen_by_name(read):
    content = labelme(shape(label="Plazenta"), shape("rectangle", [[20, 21], [59, 39]], "placenta"))
    assert_array_equal(read(content, "plazenta"), BOX)
    with pytest.raises(RowError, match="no area is labelled 'cord'"):
        read(content, "cord")


def paletted():
    image, file = Image.fromarray(LABELS).convert("P"), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "listed", "label"),
    [
        (encoded(LABELS, "PNG"), "0, 1, 2", "1"),
        (encoded(LABELS.astype(np.uint16) * 300, "TIFF"), "0, 300, 600", "300.0"),
        (encoded(np.dstack([LABELS * 100] * 3), "BMP"), "0, 100, 200", "100"),
        (encoded(PALETTE[LABELS], "PNG"), "#008000, #804000, #fa3253", "#FA3253"),
        (paletted(), "0, 1, 2", "1"),
        (paletted(), "0, 1, 2", "#fa3253"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_of_several_labels_must_be_chosen(read, content, listed, label):
    assert_array_equal(read(content, label), BOX, strict=True)
    for other, cause in [("", "several labels"), ("NA", "several labels"), ("7", "'7'"), ("a", "'a'")]:
        with pytest.raises(RowError, match=f"{cause}.*`mask_label`.*has {listed}"):
            read(content, other)


@pytest.mark.parametrize("blur", [0.3, 1, 4, 15])
@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
def test_the_shades_of_a_soft_edge_are_no_labels(tmp_path, blur, file_format):
    sharp = cv2.rectangle(np.zeros((300, 400), np.uint8), (80, 80), (250, 200), 255, cv2.FILLED)
    soft = cv2.GaussianBlur(cv2.circle(sharp, (250, 150), 70, 255, cv2.FILLED, cv2.LINE_AA), (0, 0), blur)
    (tmp_path / "m").write_bytes(encoded(soft, file_format))
    mask = read_mask(tmp_path / "m", soft.shape)
    assert mask[soft > 200].all()
    assert not mask[soft == 0].any()


def test_masks_of_a_real_scan(shared_data):
    faults, size = shared_data / "faults", (540, 800)
    expected = np.zeros(size, bool)
    expected[150:330, 280:520] = True
    assert_array_equal(read_mask(faults / "labelme_mask_shape.json", size), expected)
    assert_array_equal(read_mask(faults / "mask_on_brown.png", size, "#fa3253"), expected)
    for name in ("mask_on_brown.png", "mask_all_white.png"):
        with pytest.raises(RowError, match="mask_label"):
            read_mask(faults / name, size)


def test_a_circle_that_leaves_the_image(read):
    rows, columns = np.indices(SHAPE)
    distance = np.hypot(columns - 55.5, rows - 20.25)
    mask = read(labelme(shape("circle", [[55.5, 20.25], [55.5, 35.25]])))
    assert mask[distance < 14].all()
    assert not mask[distance > 16].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encoded(ONES.T, "PNG"), "48 x 64 pixels and the image is 64 x 48"),
        (encoded(ONES * 0, "PNG"), "empty"),
        (encoded(np.dstack([ONES * 0] * 3 + [ONES * 255]), "PNG"), "empty"),
        (encoded(ONES, "JPEG", quality=100), "too faint"),
        (encoded(ONES, "TIFF", save_all=True, append_images=[Image.fromarray(ONES)]), "2 pages"),
        (encoded(ONES, "PNG")[:60], "damaged"),
        (labelme(shape(), height=96), "64 x 96 pixels"),
        (labelme(), "empty"),
        (labelme(shape("rectangle", [[100, 100], [120, 120]])), "empty"),
        (labelme(shape(label="cord"), shape(label="fetus")), "'cord', 'fetus'"),
        (labelme(shape(label="fetus"), shape("line")), "no area is labelled 'placenta'"),
        (labelme(shape(label="_background_")), "empty"),
        (labelme(shape("cuboid")), "kind of shape"),
        (labelme(shape("mask")), "whole LabelMe file"),
        (encoded(OPAQUE, "PNG"), r"no region on a black background.*`mask_label`.*has 255\)"),
        (encoded(~(ONES * 255), "PNG"), "no region on a black background.*has 0, 255"),
        (encoded(OPAQUE, "JPEG"), "one region on black"),
        (encoded(PALETTE[ONES], "JPEG"), "one region on black"),
        (encoded(LABELS * 100, "JPEG"), "one region on black"),
        (labelme(shape(points=CORNERS[:2])), "missing or impossible points"),
        (labelme(shape(points=[[float("nan"), 0], *CORNERS])), "missing or impossible points"),
        (labelme(shape())[:-20], "whole LabelMe file"),
        (b"[1, 2]", "whole LabelMe file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(read, content, message):
    with pytest.raises(RowError, match=f"^mask m: .*{message}"):
        read(content)


def test_a_missing_mask_is_named(tmp_path):
    with pytest.raises(RowError, match=r"mask a\.png: not found"):
        read_mask(tmp_path / "a.png", SHAPE)
