"""JPEG and JPEG 2000 streams, whether they fill a file or one frame of a DICOM file."""

import struct
from dataclasses import dataclass

import cv2
import numpy as np

from grade_cli.inputs.pictures.file_access import damaged, native_decoder
from grade_cli.inputs.pictures.pixels import Samples

END_OF_IMAGE = b"\xff\xd9"
_START_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # 0xF7 is JPEG-LS
_JFIF, _ADOBE = (0xE0, b"JFIF\0"), (0xEE, b"Adobe")
_CODING_STYLE, _START_OF_TILE_PART = b"\xff\x52", b"\xff\x90"
_SHORTEST_MARKER = 16  # libjpeg ignores one that is cut shorter
_ADOBE_MARKER_FOR_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


@dataclass(frozen=True)
class JpegHeader:
    width: int
    height: int
    channels: int
    bits: int
    tells_colour_space: bool  # by a marker, or by subsampling, which only luma and chroma allow
    start_of_frame: int
    unmarked: bytes  # all before the start of frame, less the markers that tell a colour space


def read_jpeg_header(stream: bytes) -> JpegHeader:
    """The start of frame of any JPEG process (ITU-T T.81, B.2.2), or of JPEG-LS."""
    at, marked, unmarked = 2, False, bytearray(stream[:2])
    while stream[at] == 0xFF:
        marker = stream[at + 1]
        if marker == 0xFF:  # padding
            at += 1
            continue
        if marker in _START_OF_FRAME:
            bits, height, width, channels = struct.unpack_from(">BHHB", stream, at + 4)
            subsampled = len(set(stream[at + 11 : at + 10 + 3 * channels : 3])) > 1
            return JpegHeader(width, height, channels, bits, marked or subsampled, at, bytes(unmarked))
        end = at + 2 + int.from_bytes(stream[at + 2 : at + 4])
        if (marker, stream[at + 4 : at + 9]) in (_JFIF, _ADOBE) and end - at >= _SHORTEST_MARKER:
            marked = True
        else:
            unmarked += stream[at:end]
        at = end
    raise damaged("its JPEG header is malformed")


def mark_as_rgb(stream: bytes) -> bytes:
    """Stops the decoder from assuming luma and chroma."""
    return stream[:2] + _ADOBE_MARKER_FOR_RGB + stream[2:]


def decode_jpeg(stream: bytes) -> Samples:
    """8-bit grey or RGB, as stored. Unlike Pillow, OpenCV lets libjpeg tell of lost data."""
    with native_decoder():
        pixels = cv2.imdecode(np.frombuffer(stream, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise damaged()
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def bare_jpeg_2000(stream: bytes) -> bytes:
    """Without the JP2 box that DICOM forbids and some writers leave, nor a wrong count of tile-parts."""
    bare = bytearray(stream[stream.index(b"\xff\x4f\xff\x51") :])
    parts, at = [], _find_segment(bare, _START_OF_TILE_PART)
    while bare[at : at + 2] == _START_OF_TILE_PART and (length := int.from_bytes(bare[at + 6 : at + 10])):
        parts.append(at)
        at += length
    # Some writers count one too few, and Pillow then gives up. Zero means "not stated" (T.800, A.4.2).
    if any(bare[part + 10] >= bare[part + 11] for part in parts):
        for part in parts:
            bare[part + 11] = 0
    return bytes(bare)


def read_jpeg_2000_header(stream: bytes) -> tuple[int, int, int, bool]:
    """Width, height, channels, and whether decoding undoes a colour transform (ITU-T T.800, A.5, A.6)."""
    right, bottom, left, top, channels = struct.unpack_from(">4I16xH", stream, 8)
    at = _find_segment(stream, _CODING_STYLE)
    return right - left, bottom - top, channels, channels == 3 and stream[at + 8] == 1


def _find_segment(stream: bytes | bytearray, marker: bytes) -> int:
    at = 2
    while stream[at : at + 2] != marker:
        at += 2 + struct.unpack_from(">H", stream, at + 2)[0]
    return at
