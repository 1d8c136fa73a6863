"""Files from real scanners: those in ../shared/data/dicom, and those that pydicom installs."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal
from pydicom.pixels import apply_color_lut

from grade_cli.errors import RowError
from grade_cli.inputs.files import classify, read_header, read_scan

INSTALLED = Path(pydicom.__file__).parent / "data" / "test_files"

# Name: height, width, frames, regions, pixel_mm, and the mean grey of the first frame.
EXPECTED = {
    "ExplVR_BigEnd": (60, 80, 1, 0, None, 222.5),
    "examples_jpeg2k": (480, 640, 1, 0, None, 35.6),
    "examples_palette": (350, 800, 1, 1, None, 19.4),  # cropped
    "examples_rgb_color": (240, 320, 1, 0, None, 35.4),
    "examples_ybr_color": (240, 320, 30, 1, None, 9.5),  # shrunk
    "JPGLosslessP14SV1_1s_1f_8b": (768, 1024, 1, 1, 0.2548, 17.3),
    "OBXXXX1A": (600, 800, 1, 2, 0.2623, 11.8),
    "OBXXXX1A_expb": (600, 800, 1, 2, 0.2623, 11.8),
    "OBXXXX1A_rle_2frame": (600, 800, 2, 2, 0.2623, 11.8),
    "US-YBR_FULL_422-EVRLE": (555, 800, 1, 1, 0.0616, 15.6),
    "US1_J2KI": (480, 640, 1, 0, None, 35.7),
    "US1_UNCR": (480, 640, 1, 0, None, 35.6),
    "color-pl": (120, 256, 1, 0, None, 40.4),
    "color-px": (120, 256, 1, 0, None, 40.4),
    "gdcm-US-ALOKA-16": (480, 640, 1, 3, 0.3827, 29.4),
    "gdcm-US-ALOKA-16_big": (480, 640, 1, 3, 0.3827, 29.4),
    "no-pixel-spacing": (600, 800, 1, 3, 0.3305, 5.5),
}


@pytest.fixture
def find(request):
    def path_of(name):
        installed = INSTALLED / f"{name}.dcm"
        return (
            installed if installed.exists() else request.getfixturevalue("shared_data") / f"dicom/{name}.dcm"
        )

    return path_of


@pytest.mark.parametrize("name", EXPECTED)
def test_expectations(find, name, capfd):
    *counts, pixel_mm, mean = EXPECTED[name]
    scan = read_scan(find(name), 1)
    assert [*scan.grey.shape, scan.frames, len(scan.regions)] == counts
    assert scan.pixel_mm == pytest.approx(pixel_mm, abs=1e-4)
    assert scan.grey.mean() == pytest.approx(mean, abs=0.1)
    assert classify(find(name)) == "image"
    assert read_header(find(name)).scanner
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "OBXXXX1A_expb"])
def test_pydicom_sees_the_same_colours(find, name):
    dataset = pydicom.dcmread(find(name))
    expected = dataset.pixel_array[0] if dataset.get("NumberOfFrames", 1) > 1 else dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, dataset) >> 8
    scan = read_scan(find(name), 1)
    error = np.abs((scan.grey if scan.colour is None else scan.colour).astype(int) - expected)
    assert error.max() <= (3 if "YBR_FULL" in dataset.PhotometricInterpretation else 0)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("OBXXXX1A", "OBXXXX1A_expb"),
        ("OBXXXX1A", "OBXXXX1A_rle_2frame"),
        ("US1_UNCR", "examples_jpeg2k"),
        ("color-pl", "color-px"),
        ("gdcm-US-ALOKA-16", "gdcm-US-ALOKA-16_big"),
        ("SC_rgb_rle", "SC_rgb_jpeg_gdcm"),
        ("SC_rgb_rle", "SC_rgb_rle_16bit"),
        ("SC_rgb_small_odd", "SC_rgb_small_odd_big_endian"),
        *(("MR_small", f"MR_small_{form}") for form in ["RLE", "bigendian", "implicit", "padded"]),
        *(("MR_small", f"MR_small_{form}") for form in ["jp2klossless", "jpeg_ls_lossless"]),
    ],
)
def test_copies_give_the_same_pixels(find, one, other):
    first, second = (read_scan(find(name), 1, modalities=("US", "MR")) for name in (one, other))
    assert_array_equal(first.grey, second.grey)
    assert_array_equal(first.colour, second.colour)


def test_every_installed_file_is_read_or_refused_quietly(capfd):
    read = 0
    for path in filter(Path.is_file, INSTALLED.rglob("*")):
        kind = classify(path)
        try:
            read_scan(path)
        except RowError:
            continue
        assert kind == "image", path.name
        read += 1
    assert read >= 25
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", sorted(INSTALLED.glob("SC_*jpeg*.dcm")), ids=lambda path: path.stem)
def test_the_many_ways_to_label_the_colours_of_a_jpeg(path):
    expected = pydicom.dcmread(path).pixel_array
    assert np.abs(read_scan(path, modalities=("SM",)).colour.astype(int) - expected).max() <= 3


class EveryModality(tuple):
    def __contains__(self, modality):
        return True


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_whatever_pydicom_reads_is_read():
    compared = 0
    for path in INSTALLED.glob("*.dcm"):
        try:
            dataset = pydicom.dcmread(path, force=True)
            expected = pydicom.pixels.pixel_array(dataset, index=0)
        except Exception:
            continue
        scan = read_scan(path, 1, modalities=EveryModality())
        if dataset.PhotometricInterpretation != "PALETTE COLOR":
            found = scan.grey if scan.colour is None else scan.colour
            assert abs(np.corrcoef(found.ravel(), expected.ravel())[0, 1]) > 0.99, path.name
            compared += 1
    assert compared >= 50


@pytest.mark.parametrize("name", ["wrong_planar_flag", "jpeg_size_swapped"])
def test_a_real_scan_under_a_wrong_header(shared_data, name):
    scan = read_scan(shared_data / f"faults/{name}.dcm")
    assert_array_equal(scan.grey, read_scan(shared_data / "faults/picture.png").grey)
