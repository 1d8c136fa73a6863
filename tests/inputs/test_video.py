import errno
import io
import shutil
import subprocess
import tracemalloc
from contextlib import suppress

import cv2
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from grade_cli.errors import RowError
from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.files import classify, read_header, read_scan
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.records import Header
from grade_cli.inputs.pictures.video import read_video
from tests import studies
from tests.inputs.dicom_builder import region, speckle, write_dicom

SHARP = speckle(96, 128)
BLURRED = cv2.GaussianBlur(SHARP, (0, 0), 3)
COUNTING = [np.full_like(SHARP, 8 * number) for number in range(1, 31)]
MOVING = [np.roll(SHARP, step, axis=1) for step in range(12)]
FILES = [("mp4", "mp4v"), ("mov", "mp4v"), ("avi", "XVID"), ("avi", "MJPG")]
IN_DICOM = [("mp4", "mp4v"), ("ts", "mpg2"), ("m2ts", "mpg2"), ("mpg", "mpg2"), ("m2v", "mpg2")]


def write_video(folder, frames, suffix="mp4", codec="mp4v"):
    path = folder / f"clip.{suffix}"
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, frames[0].shape[1::-1]
    )
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.ndim == 2 else cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def in_dicom(video, syntax=uid.MPEG2MPML, **elements):
    data = encapsulate([video.read_bytes()], fragments_per_frame=3, has_bot=False)
    return write_dicom(video.with_name("IM1"), SHARP, syntax, PixelData=data, **elements)


def assert_counts(path):
    for number in (1, 2, 13, 29, 30):
        scan = read_scan(path, number)
        assert (scan.frame, scan.frames) == (number, 30)
        assert scan.grey.mean() == pytest.approx(8 * number, abs=3.5)
    with pytest.raises(RowError, match=r"no frame 31.* from 1 to 30"):
        read_scan(path, 31)


@pytest.mark.parametrize("form", FILES, ids=str)
def test_frame_picks_one_of_a_file(tmp_path, form):
    path = write_video(tmp_path, COUNTING, *form).rename(tmp_path / "concat: é 北%d.png")
    assert_counts(path)
    assert (classify(path), read_header(path)) == ("image", Header())


@pytest.mark.parametrize("form", IN_DICOM, ids=str)
@pytest.mark.parametrize("stated", [30, None, 28, 31])
def test_frame_picks_one_inside_dicom(tmp_path, form, stated):
    assert_counts(in_dicom(write_video(tmp_path, COUNTING, *form), NumberOfFrames=stated))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="OpenCV cannot write H.264 or HEVC")
@pytest.mark.parametrize(("codec", "syntax"), [("libx264", uid.MPEG4HP41), ("libx265", uid.HEVCMP51)])
@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_h264_and_hevc(tmp_path, codec, syntax, suffix):
    source, video = write_video(tmp_path, COUNTING, "avi", "FFV1"), tmp_path / f"coded.{suffix}"
    subprocess.run(
        ["ffmpeg", "-i", source, "-c:v", codec, "-pix_fmt", "yuv420p", "-qp", "4", video], check=True
    )
    assert_counts(in_dicom(video, syntax, NumberOfFrames=30))


def test_the_default_is_sharp(tmp_path):
    assert read_scan(write_video(tmp_path, [BLURRED] * 4 + [SHARP] + [BLURRED] * 2)).frame == 5


def test_only_tissue_panes_decide(tmp_path):
    frames = [np.vstack([BLURRED[:32], SHARP[32:]]), np.vstack([SHARP[:32], BLURRED[32:]])]
    path = in_dicom(write_video(tmp_path, frames), SequenceOfUltrasoundRegions=[region((0, 0, 127, 31))])
    assert read_scan(path).frame == 2


@pytest.mark.parametrize(("columns", "pixel_mm"), [(128, 0.3), (256, None)])
def test_the_spacing_holds_only_at_the_size_in_the_header(tmp_path, columns, pixel_mm):
    regions = [region((0, 0, 127, 95))]
    path = in_dicom(write_video(tmp_path, MOVING), Columns=columns, SequenceOfUltrasoundRegions=regions)
    assert read_scan(path).pixel_mm == pytest.approx(pixel_mm)


@pytest.mark.parametrize("form", [*FILES, ("avi", "mpg2")], ids=str)
def test_compression_makes_no_flow(tmp_path, form):
    grey = studies.speckle(0)
    flow = np.dstack([grey] * 3)
    flow[80:120, 100:140] = (220, 30, 0)
    plain, coloured = (
        find_tissue(read_scan(write_video(tmp_path, [f] * 3, *form))).mask for f in (grey, flow)
    )
    assert plain[60:140, 80:160].mean() > 0.99
    assert not coloured[85:115, 105:135].any()


@pytest.mark.parametrize("form", [*FILES, "DICOM"], ids=str)
def test_a_cut_clip_is_refused_quietly(tmp_path, form, capfd):
    path = write_video(tmp_path, MOVING, *(("ts", "mpg2") if form == "DICOM" else form))
    content = (in_dicom(path) if form == "DICOM" else path).read_bytes()
    capfd.readouterr()
    for length in range(900, len(content) - 20, len(content) // 15):
        path.write_bytes(content[:length])
        with pytest.raises(RowError, match="cut short"):
            read_scan(path, 1)
    assert capfd.readouterr() == ("", "")


def test_a_short_video_in_a_whole_dicom_file_is_refused(tmp_path):
    with pytest.raises(RowError, match="part of the clip is missing"):
        read_scan(in_dicom(write_video(tmp_path, MOVING), NumberOfFrames=24))


@pytest.mark.parametrize("form", FILES, ids=str)
def test_damage_is_refused_quietly(tmp_path, form, capfd):
    path = write_video(tmp_path, MOVING, *form)
    content, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    capfd.readouterr()
    for _ in range(40):
        mutated = content.copy()
        mutated[random.integers(900, size=2) * random.choice([-1, 1])] = random.integers(256, size=2)
        mutated.tofile(path)
        with suppress(RowError):
            assert read_scan(path).grey.ndim == 2
    content[len(content) // 2 :][:1500] = random.integers(256, size=1500)
    content.tofile(path)
    with pytest.raises(RowError, match="damaged"):
        read_scan(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "playlist", ["ffconcat version 1.0\nfile clip.mp4\n", "#EXTM3U\n#EXTINF:1,\nclip.mp4\n"]
)
def test_a_playlist_never_reaches_ffmpeg(tmp_path, monkeypatch, playlist):
    write_video(tmp_path, MOVING)
    (path := tmp_path / "list.mp4").write_text(playlist)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: pytest.fail("it was opened"))
    with pytest.raises(RowError, match="not a DICOM"):
        read_scan(path)
    with pytest.raises(RowError, match="not an MP4, AVI or MPEG stream"):
        read_scan(in_dicom(path))


def test_a_failing_disk_is_reported(tmp_path):
    class Failing(io.BytesIO):
        def read(self, size):
            if size > 2000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="Input/output"):
        read_video(Failing(write_video(tmp_path, MOVING).read_bytes()), None)


@pytest.mark.parametrize(("limit", "message"), [("MAX_FRAMES", "10 frames"), ("MAX_PIXELS", "10 pixels")])
def test_limits(tmp_path, monkeypatch, limit, message):
    video = write_video(tmp_path, MOVING)
    monkeypatch.setattr(limits, limit, 10)
    for path in (video, in_dicom(video)):
        with pytest.raises(RowError, match=f"limit of {message}"):
            read_scan(path)


def test_a_long_clip_is_not_held_in_memory(tmp_path):
    path = write_video(tmp_path, MOVING * 100, "avi", "MJPG")
    read_scan(path, 1)  # so that imports are not counted
    tracemalloc.start()
    try:
        assert read_scan(path).frames == 1200
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 5


def test_scan_and_check_pick_clips_up(cli, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    for seed, form in enumerate(FILES[:3]):
        write_video(folder, [studies.speckle(seed)] * 3, *form)
    assert len(cli("scan", folder).rows) == 3
    assert [(row["status"], row["frames"]) for row in cli("check", folder).rows] == [("ok", "3")] * 3
