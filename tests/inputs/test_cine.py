import tracemalloc

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from grade_cli.errors import RowError
from grade_cli.inputs.files import read_scan
from tests.inputs.dicom_builder import LOSSLESS, encoded, region, speckle, write_dicom

SHARP = speckle()
BLURRED = cv2.GaussianBlur(SHARP, (0, 0), 2)


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
def test_frame_picks_one(tmp_path, syntax):
    frames = [speckle(47, 63, seed) for seed in range(3)]  # of an odd length
    path = write_dicom(tmp_path / "clip", frames, syntax)
    for number, frame in enumerate(frames, 1):
        scan = read_scan(path, number)
        assert (scan.frame, scan.frames) == (number, 3)
        assert_array_equal(scan.grey, frame)


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("count", [2, 3, 48])
def test_a_clip_without_its_number_of_frames(tmp_path, syntax, count):
    frames = [speckle(seed=seed) for seed in range(count)]
    dataset = dcmread(write_dicom(tmp_path / "clip", frames, syntax))
    del dataset.NumberOfFrames
    dataset.save_as(tmp_path / "clip")
    scan = read_scan(tmp_path / "clip", count)
    assert scan.frames == count
    assert_array_equal(scan.grey, frames[-1])


@pytest.mark.parametrize("count", [1, 3])
def test_fragments_are_not_counted_as_frames(tmp_path, count):
    data = encapsulate([encoded(SHARP, "JPEG")] * count, fragments_per_frame=2, has_bot=False)
    path = write_dicom(tmp_path / "clip", SHARP, uid.JPEGBaseline8Bit, PixelData=data)
    assert read_scan(path, count).frames == count


@pytest.mark.parametrize("frame", [-1, 0, 3])
def test_frame_out_of_range(tmp_path, frame):
    with pytest.raises(RowError, match=f"no frame {frame}.* from 1 to 2"):
        read_scan(write_dicom(tmp_path / "clip", [SHARP, SHARP]), frame)


def test_the_default_is_sharp_and_well_filled(tmp_path):
    half_empty = SHARP.copy()
    half_empty[24:] = 0
    title = cv2.putText(np.zeros_like(SHARP), "TITLE", (0, 30), cv2.FONT_HERSHEY_PLAIN, 1.4, 200, 2)
    frames = [title, np.zeros_like(SHARP), BLURRED, half_empty, SHARP, np.full_like(SHARP, 255), BLURRED]
    scan = read_scan(write_dicom(tmp_path / "clip", frames))
    assert scan.frame == 5
    assert_array_equal(scan.grey, SHARP)


def test_the_default_has_little_flow(tmp_path):
    plain = np.dstack([SHARP] * 3)
    flow = plain.copy()
    flow[:32] = np.random.default_rng(0).integers((180, 20, 0), (255, 120, 20), (32, 64, 3))
    assert read_scan(write_dicom(tmp_path / "clip", [flow, plain])).frame == 2


def test_the_default_of_a_tinted_clip_is_sharp(tmp_path):
    frames = [np.dstack([grey, grey // 2, grey // 8]) for grey in (BLURRED, SHARP, BLURRED)]
    assert read_scan(write_dicom(tmp_path / "clip", frames)).frame == 2


def test_only_tissue_panes_decide(tmp_path):
    frames = [np.vstack([BLURRED[:16], SHARP[16:]]), np.vstack([SHARP[:16], BLURRED[16:]])]
    path = write_dicom(tmp_path / "clip", frames, SequenceOfUltrasoundRegions=[region((0, 0, 63, 15))])
    assert read_scan(path).frame == 2


@pytest.mark.parametrize(
    "syntax",
    [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.JPEGBaseline8Bit],
    ids=lambda syntax: syntax.keyword,
)
def test_a_long_clip_is_not_held_in_memory(tmp_path, syntax):
    frame, count = np.tile(SHARP, (5, 5)), 500
    streams = [encoded(frame, "JPEG", quality=98)] * count if syntax.is_compressed else None
    path = write_dicom(tmp_path / "clip", [frame] * count, syntax, streams=streams)
    read_scan(path, 1)  # so that imports are not counted
    tracemalloc.start()
    try:
        assert read_scan(path).frames == read_scan(path, count).frame == count
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < frame.nbytes * count / 15
