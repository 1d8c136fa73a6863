"""Compressed video, decoded by OpenCV's FFmpeg: MP4 and AVI files, and the streams inside DICOM."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import cv2

from grade_cli.errors import RowError
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.cine import read_frame
from grade_cli.inputs.pictures.file_access import damaged, native_decoder
from grade_cli.inputs.pictures.pixels import to_scan
from grade_cli.inputs.pictures.records import Scan
from grade_cli.inputs.pictures.video_stream import VideoStream, check_video

# FFmpeg paints over what it has lost, and tells of it only by printing these.
_LOST_DATA = (
    *(b"error while decoding", b"error at mb", b"error y=", b"error splitting", b"damaged", b"corrupt"),
    *(b"invalid nal unit size", b"undecodable nalu", b"could not find ref", b"outside the valid range"),
    *(b"invalid cbp", b"invalid mb type", b"slice mismatch", b"skipped mb", b"partial file"),
    *(b"invalid buffer size", b"packet too small", b"missing reference picture", b"no jpeg data"),
    *(b"marker does not match", b"slice end not reached", b"mvs not available"),
)


def read_video(
    file: BinaryIO,
    frame: int | None,
    parts: list[tuple[int, int]] | None = None,
    frames: int = 0,
    with_geometry: Callable[[Scan], Scan] = lambda scan: scan,
) -> Scan:
    """For a video inside `file`, give its `parts` (positions and lengths), stated `frames` and geometry."""
    stream = VideoStream(file, parts or [(0, file.seek(0, io.SEEK_END))])
    check_video(stream)
    # OpenCV crashes if the stream raises, as Ctrl-C would make it do in the main thread.
    with native_decoder(_LOST_DATA), ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(_read, stream, frame, frames, with_geometry).result()
        finally:
            stream.finish()


def _read(
    stream: VideoStream, frame: int | None, expected: int, with_geometry: Callable[[Scan], Scan]
) -> Scan:
    """Only decoding tells how many frames there are. If the header was wrong, the choice is made again."""
    with _opened(stream) as clip:
        expected = expected or max(clip.stated_frames, 1)
        limits.check_frames(expected)
        try:
            scan = read_frame(lambda index: with_geometry(clip.decode(index)), expected, frame)
        except RowError:  # raised again below, unless the wrong count was its cause
            scan = None
        frames = clip.count()
    if not frames:
        raise damaged("none of its frames can be decoded")
    if scan and frames == expected:
        return scan
    with _opened(stream) as clip:
        return read_frame(lambda index: with_geometry(clip.decode(index)), frames, frame)


@contextmanager
def _opened(stream: VideoStream) -> Iterator["_Clip"]:
    stream.seek(0)
    # Given a stream, FFmpeg never sees a path. With one thread, its complaints come while they are heard.
    capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
    try:
        if not capture.isOpened():
            raise RowError(
                "it holds no video that can be decoded; export it again as H.264 MP4, or as a still"
            )
        yield _Clip(capture)
    finally:
        capture.release()


class _Clip:
    """Goes only forwards, since FFmpeg seeks by time and may land on another frame."""

    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture, self._passed = capture, 0
        limits.check_pixels(self._get(cv2.CAP_PROP_FRAME_WIDTH), self._get(cv2.CAP_PROP_FRAME_HEIGHT))
        self.stated_frames = self._get(cv2.CAP_PROP_FRAME_COUNT)
        across, down = self._get(cv2.CAP_PROP_SAR_NUM), self._get(cv2.CAP_PROP_SAR_DEN)
        if self._get(cv2.CAP_PROP_ORIENTATION_META) % 180:  # OpenCV turns the frames upright
            across, down = down, across
        self._aspect = down / across if across > 0 and limits.is_aspect(down / across) else 1.0

    def decode(self, index: int) -> Scan:
        while self._passed <= index:
            if not self._advance():
                raise damaged("part of the clip is missing")
        decoded, pixels = self._capture.retrieve()
        if not decoded:
            raise damaged()
        limits.check_pixels(pixels.shape[1], pixels.shape[0])
        return replace(to_scan(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)), aspect=self._aspect)

    def count(self) -> int:
        while self._advance():
            pass
        if self._advance():  # what seemed the end was a frame that could not be decoded
            raise damaged("part of the clip is missing")
        return self._passed

    def _advance(self) -> bool:
        grabbed = self._capture.grab()
        self._passed += grabbed
        limits.check_frames(self._passed)
        return grabbed

    def _get(self, name: int) -> int:
        return int(self._capture.get(name))
