import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pydicom
import pytest
from pydicom import uid

from grade_cli.errors import RowError
from grade_cli.inputs.files import classify, decoder_versions, read_header, read_scan
from grade_cli.inputs.pictures.records import Header
from tests.inputs.dicom_builder import NATIVE, encoded, speckle, write_dicom

GREY = speckle()
NO_IMAGE = {"Rows": None, "PixelData": None}
AVI = b"RIFF\0\0\0\0AVI LIST"
WMV = bytes.fromhex("3026b2758e66cf11")


@pytest.mark.parametrize("read", [read_scan, read_header])
def test_what_is_no_image_file(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    contents = {"empty": b"", "text.png": b"BMI,age\n" * 40, "clip": WMV, "gif": encoded(GREY, "GIF")}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for name, message in {
        "absent.dcm": f"not found (looked in {tmp_path})",
        ".": "a folder",
        "pipe": "a pipe",
        "loop": "cannot be opened",
        "a\0b": "correct the path",
        "empty": "is empty",
        "text.png": "not a DICOM, PNG",
        "clip": "WMV video",
        "gif": "GIF pictures",
    }.items():
        with pytest.raises(RowError) as refusal:
            read(tmp_path / name)
        assert message in str(refusal.value)
    assert classify(tmp_path / "pipe") == "other files"


@pytest.mark.parametrize("syntax", [*NATIVE, uid.MPEG4HP41], ids=lambda syntax: syntax.keyword)
def test_header(tmp_path, syntax):
    elements = {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": "007",
        "StudyInstanceUID": "1.2.3",
        "StudyDate": "20240229",
        "InstitutionName": "Hôpital 北",
        "Manufacturer": "Acme",
        "ManufacturerModelName": "E8",
    }
    path = write_dicom(tmp_path / "a", GREY, syntax, **elements)
    path.write_bytes(path.read_bytes()[:-100])  # the pixels are not needed
    assert read_header(path) == Header("007", "1.2.3", "2024-02-29", "Hôpital 北", "Acme E8")


def test_a_sparse_header(tmp_path):
    path = write_dicom(tmp_path / "a", GREY, PatientID="ANONYMOUS", StudyDate="", ContentDate="20200102")
    assert read_header(path) == Header(patient="ANONYMOUS", date="2020-01-02")
    path.write_bytes(encoded(GREY, "PNG"))
    assert read_header(path) == Header()


@pytest.mark.parametrize(
    ("elements", "kind"),
    [
        ({}, "image"),
        ({"syntax": uid.MPEG4HP41}, "image"),
        ({"syntax": uid.DeflatedExplicitVRLittleEndian}, "image"),
        ({"Modality": "OT", "SOPClassUID": uid.SecondaryCaptureImageStorage}, "image"),
        ({"SOPClassUID": "1.2.3.99"}, "image"),
        (NO_IMAGE, "image"),
        ({"Modality": "CT", "SOPClassUID": uid.CTImageStorage}, "CT images"),
        ({"Modality": "JANE DOE"}, "images of unknown modality"),
        ({"Modality": "SR", "SOPClassUID": uid.ComprehensiveSRStorage, **NO_IMAGE}, "DICOM reports"),
        ({"Modality": "OT", "SOPClassUID": uid.EncapsulatedPDFStorage, **NO_IMAGE}, "DICOM reports"),
        ({"SOPClassUID": uid.RawDataStorage, **NO_IMAGE}, "DICOM files without an image"),
        ({"SOPClassUID": "1.2.3.99", **NO_IMAGE}, "DICOM files without an image"),
    ],
)
def test_classify_dicom(tmp_path, elements, kind):
    path = write_dicom(tmp_path / "a", GREY, **elements)
    assert classify(path) == kind
    if kind != "image":
        with pytest.raises(RowError, match=kind):
            read_scan(path)


def test_classify_a_dicom_cut_anywhere(tmp_path):
    content = write_dicom(tmp_path / "a", GREY).read_bytes()
    for length in range(132, 520):
        (tmp_path / "a").write_bytes(content[:length])
        assert classify(tmp_path / "a") == "image", length


def test_classify_a_dicom_directory():
    tree = Path(pydicom.__file__).parent / "data" / "test_files" / "dicomdirtests"
    assert classify(tree / "DICOMDIR") == "DICOM directories"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("no extension", encoded(GREY, "PNG"), "image"),
        ("cut", encoded(GREY, "JPEG")[:20], "image"),
        ("empty.DCM", b"", "image"),
        ("text.png", b"text", "image"),
        ("clip.avi", AVI, "image"),
        ("logo.gif", encoded(GREY, "GIF"), "GIF pictures"),
        ("notes.txt", b"BMI 24, anterior placenta", "other files"),
        ("LOCKFILE", b"", "other files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_classify_other_files(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    assert classify(tmp_path / name) == kind


def test_decoder_versions_name_the_libraries_and_the_table():
    for library in ["opencv-contrib-python-headless", "pillow", "pydicom", "python-gdcm", "pyjpegls"]:
        assert f"{library.replace('-', '_')}-{version(library)}" in decoder_versions()
    assert f"{uid.JPEGLosslessSV1}=gdcm" in decoder_versions()


@pytest.mark.parametrize(
    ("call", "loaded"),
    [("decoder_versions(), classify(png), read_header(png)", ""), ("read_scan(png)", "cv2 PIL")],
)
def test_only_what_is_needed_is_imported(tmp_path, call, loaded):
    (tmp_path / "a").write_bytes(encoded(GREY, "PNG"))
    script = (
        f"import sys; from grade_cli.inputs.files import *; png = Path(sys.argv[1]); {call}\n"
        "print(*(name for name in ('cv2', 'PIL', 'pydicom', 'gdcm', 'jpeg_ls') if name in sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "a"], text=True).strip() == loaded
    )
