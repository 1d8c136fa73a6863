"""The bytes that FFmpeg is given, and the checks that they pass first."""

import io
import re
from bisect import bisect_right
from itertools import accumulate
from typing import BinaryIO

from grade_cli.inputs.pictures.file_access import damaged

# FFmpeg also knows playlists, which name other files to open. None can start like these.
_MP4 = rb"\0\0..ftyp"
_AVI = rb"RIFF.{4}AVI "
_MPEG = rb"\0?\0\0\x01|(.{4})?G.{187}((.{4})?G.{187}){2}"  # a bare or program stream, or a transport stream
_MOST_BOXES = 100_000


class VideoStream(io.BufferedIOBase):
    """Parts of a file, read as one. OpenCV crashes on an exception, so errors wait for `finish`."""

    def __init__(self, file: BinaryIO, parts: list[tuple[int, int]]) -> None:
        self._file, self._parts = file, parts
        self._ends = list(accumulate(length for _, length in parts))
        self.size = self._ends[-1]
        self._position = 0
        self._error: Exception | None = None
        self._finished = False

    def read(self, size: int | None = -1) -> bytes:
        stop = self.size if size is None or size < 0 else min(self._position + size, self.size)
        pieces = []
        try:
            while self._position < stop and not self._finished:
                part = bisect_right(self._ends, self._position)
                end = min(self._ends[part], stop)
                self._file.seek(sum(self._parts[part]) - (self._ends[part] - self._position))
                pieces.append(self._file.read(end - self._position))
                self._position = end
            return b"".join(pieces)
        except Exception as error:
            self._error = error
            return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}.get(whence)
        if origin is None or not 0 <= origin + offset <= self.size:
            return -1
        self._position = origin + offset
        return self._position

    def finish(self) -> None:
        """Ends the stream, which stops a decoder that is still at work."""
        self._finished = True
        if self._error:
            raise self._error


def check_video(stream: VideoStream) -> None:
    """Refuses what is of no known kind, or cut short; FFmpeg would play what is left."""
    start = stream.read(1024)
    if re.match(_MP4, start, re.DOTALL):
        _check_boxes(stream, riff=False)
    elif re.match(_AVI, start, re.DOTALL):
        _check_boxes(stream, riff=True)
    elif not re.match(_MPEG, start, re.DOTALL):
        raise damaged("its video is not an MP4, AVI or MPEG stream")


def _check_boxes(stream: VideoStream, riff: bool) -> None:
    """Both formats are a row of boxes, each of which gives its length. Anything may trail them."""
    at = 0
    for _ in range(_MOST_BOXES):
        stream.seek(at)
        header = stream.read(16)
        if riff:
            name, length = header[:4], 8 + int.from_bytes(header[4:8], "little")
        else:
            name, length = header[4:8], int.from_bytes(header[:4])
            length = int.from_bytes(header[8:]) if length == 1 else length
        if at + length > stream.size and name in (b"RIFF", b"ftyp", b"moov", b"moof", b"mdat"):
            raise damaged("part of the clip is missing")
        at += length
        if length < 8 or at >= stream.size:
            return
