import struct
import zlib

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps

from grade_cli.errors import RowError
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures import limits
from tests.inputs.dicom_builder import coloured, encoded, speckle

GREY, RGB = speckle(), coloured()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "écho 胎盘.dat"


def read(path, content, frame=None):
    path.write_bytes(content)
    return read_scan(path, frame)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_grey_in_every_mode(path, file_format, mode):
    image = Image.fromarray(~GREY if mode == "P" else GREY).convert(mode)
    if mode == "P":
        image.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    image.save(path, file_format)
    scan = read_scan(path)
    assert_array_equal(scan.grey, GREY, strict=True)
    assert (scan.colour, scan.pixel_mm, scan.frames) == (None, None, 1)
    assert scan.grey.flags.writeable


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "BMP"])
def test_colour_is_rgb_and_grey_is_luma(path, file_format):
    scan = read(path, encoded(RGB, file_format))
    assert_array_equal(scan.colour, RGB)
    assert np.abs(scan.grey - RGB @ (0.299, 0.587, 0.114)).max() < 0.51


def test_one_coloured_pixel_is_colour(path):
    rgb = np.dstack([speckle(200, 50)] * 3)
    rgb[-1, -1, 2] ^= 1
    assert_array_equal(read(path, encoded(rgb, "PNG")).colour, rgb)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(path, mode, progressive):
    Image.fromarray(RGB).convert(mode).save(path, "JPEG", quality=98, subsampling=0, progressive=progressive)
    assert np.abs(read_scan(path).colour.astype(int) - RGB).max() <= 8


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits_keep_their_contrast(path, suffix, bits, channels):
    deep = np.dstack([GREY.astype(np.uint16) << bits - 8] * channels)
    assert_array_equal(read(path, cv2.imencode(suffix, deep)[1].tobytes()).grey, GREY)


@pytest.mark.parametrize(
    "samples",
    [
        GREY / np.float32(255),
        GREY.astype(np.float32),
        GREY.astype(np.int32),
        (GREY * np.uint16(257)).astype(">u2"),
    ],
)
def test_tiffs_of_analysis_programs(path, samples):
    assert_array_equal(read(path, encoded(samples, "TIFF")).grey, GREY)


def test_a_16_bit_tiff_in_which_zero_is_white(path):
    black_is_zero, white_is_zero = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 0))
    content = encoded(~GREY * np.uint16(257), "TIFF").replace(black_is_zero, white_is_zero)
    assert_array_equal(read(path, content).grey, GREY)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize("channels", [1, 3])
def test_what_is_transparent_does_not_show(path, file_format, channels):
    alpha = np.full_like(GREY, 255)
    alpha[:10], alpha[10:20] = 0, 51
    scan = read(path, encoded(np.dstack([GREY] * channels + [alpha]), file_format))
    assert_array_equal(scan.grey, np.rint(GREY * (alpha / 255)))


@pytest.mark.parametrize(("mode", "hidden"), [("L", 128), ("P", 128), ("RGB", (128,) * 3), ("I;16", 128)])
def test_a_transparent_value_does_not_show(path, mode, hidden):
    Image.fromarray(GREY).convert(mode).save(path, "PNG", transparency=hidden)
    assert_array_equal(read_scan(path).grey, np.where(GREY == 128, 0, GREY))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_as_viewers_show_it(path, file_format, orientation):
    upright = Image.fromarray(read(path, encoded(GREY, file_format)).grey)
    exif = upright.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    scan = read(path, encoded(GREY, file_format, exif=exif))
    assert_array_equal(scan.grey, np.asarray(ImageOps.exif_transpose(upright)))


def test_tiff_pages_are_frames(path):
    blank = np.zeros_like(GREY)
    content = encoded(
        blank, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)], compression="tiff_lzw"
    )
    scan = read(path, content)
    assert (scan.frame, scan.frames) == (2, 2)
    assert_array_equal(scan.grey, GREY)
    assert_array_equal(read(path, content, 1).grey, blank)


def test_too_many_pages(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 2)
    with pytest.raises(RowError, match="limit of 2 frames"):
        read(path, encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)] * 2))


def test_a_still_has_one_frame(path):
    with pytest.raises(RowError, match=r"no frame 2.* leave `frame` empty"):
        read(path, encoded(GREY, "PNG"), 2)


@pytest.mark.parametrize("side", [9_000, 12_000, 60_000])
def test_a_header_past_the_limit(path, side, recwarn):
    content = encoded(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(RowError, match="limit of 64,000,000 pixels"):
        read(path, content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:])
    assert not recwarn


def test_half_a_jpeg_that_ends_properly_is_refused(path, capfd):
    content = encoded(GREY, "JPEG")
    with pytest.raises(RowError, match="part of the picture is missing"):
        read(path, content[: len(content) * 2 // 3] + b"\xff\xd9")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("folder", ["hc18", "breast", "eardrum", "oct-ear", "oct-retina"])
def test_real_pictures_are_as_pillow_sees_them(shared_data, folder):
    pictures = sorted(p for p in (shared_data / folder).rglob("*") if p.suffix in (".png", ".jpg", ".jpeg"))
    assert pictures
    for picture in pictures[:: len(pictures) // 4 + 1]:
        with Image.open(picture) as image:
            assert np.abs(read_scan(picture).grey.astype(int) - np.asarray(image.convert("L"))).max() <= 1
