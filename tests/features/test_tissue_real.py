"""The mask on real screens and organs, and on what is no scan at all."""

import base64
import json
import re

import cv2
import numpy as np
import pytest
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from benchmarks.tissue_mask import foci_kept, mask_of, outline, rows_of, screen_faults
from grade_cli.errors import Ungradable
from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.files import read_scan
from grade_cli.inputs.pictures.records import Scan
from tests.features.test_tissue_screens import as_jpeg, dice
from tests.studies import speckle


def test_real_screens_show_no_name_and_lose_no_bright_echo(shared_data):
    folder = shared_data / "screens"
    faults = [screen_faults(folder, truth) for truth in json.loads((folder / "truth.json").read_text())]
    assert not {"identifier kept", "bright echoes lost", "refused"} & {
        name for each in faults for name in each
    }
    assert sum(not each for each in faults) >= 30


def test_the_sectors_of_livers_that_were_set_aside(shared_data):
    folder = shared_data / "liver"
    scores = [
        dice(mask_of(read_scan(folder / row["path"])), outline(folder / row["fan"]))
        for row in rows_of(folder, held_out=True)
    ]
    assert np.median(scores) > 0.975
    assert min(scores) > 0.85


def test_a_probe_in_air_is_refused_in_any_palette(shared_data):
    for frame in (1, 2):
        with pytest.raises(Ungradable, match="in air"):
            find_tissue(read_scan(shared_data / "dicom" / "OBXXXX1A_rle_2frame.dcm", frame))


def test_a_liver_with_faint_depths_is_not_taken_for_air(shared_data):
    assert find_tissue(read_scan(shared_data / "liver" / "images" / "benign_71.jpg")).mask.mean() > 0.1


@pytest.mark.parametrize("name", ["placenta", "liver"])
def test_calcifications_stay_whatever_the_export_did(shared_data, name):
    folder, rng = shared_data / name, np.random.default_rng(0)
    for row in [row for row in rows_of(folder, held_out=True) if row["mask"]][::8]:
        for finish, _, kept in foci_kept(folder, row, rng):
            assert kept >= 0.97, (row["path"], finish)


def page(paper, grain, size):
    grey = np.full((768, 1024), paper, np.uint8)
    for row in range(60, 700, round(60 * size)):
        cv2.putText(
            grey, "Name: ROE, MARY   ID 5512   AC 28.4 cm", (50, row), 0, size, 255 * (paper < 128), 2
        )
    return (grey + np.random.default_rng(0).normal(0, grain, grey.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("size", [0.5, 1.2])
@pytest.mark.parametrize(("paper", "grain"), [(255, 0), (235, 3), (200, 8), (60, 0), (60, 3), (0, 0)])
def test_a_page_of_writing_is_refused(paper, grain, size):
    grey = page(paper, grain, size)
    for copy in (grey, as_jpeg(grey, 70), cv2.resize(grey, (512, 384), interpolation=cv2.INTER_AREA)):
        with pytest.raises(Ungradable, match="a form, a worksheet"):
            find_tissue(Scan(copy))


def write_secondary_capture(grey, path):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    dataset.Modality = "US"
    dataset.set_pixel_data(grey, "MONOCHROME2", 8)
    dataset.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("masking", ["on", "off"])
def test_forms_and_worksheets_are_never_pictured(cli, shared_data, tmp_path, masking):
    pages = [shared_data / "faults" / name for name in ("scanned_form.png", "worksheet.jpg")]
    scan, capture, report = (tmp_path / name for name in ("scan.png", "capture.dcm", "check.html"))
    cv2.imwrite(str(scan), speckle(0))
    write_secondary_capture(read_scan(pages[0]).grey, capture)
    options = "--report", report, "--set", f"masking={masking}"
    rows = cli("check", scan, capture, *pages, *options).rows
    if masking == "on":
        assert [row["status"] for row in rows] == ["ok"] + 3 * ["ungradable"]
        assert all("a form, a worksheet" in row["reason"] for row in rows[1:])
    (picture,) = re.findall(r"image/jpeg;base64,([\w+/=]+)", report.read_text())
    assert cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), 0).shape == (208, 240)
