"""Parses the wanted elements of a DICOM file, and stops where its pixels begin."""

import io
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, cast

from pydicom import Dataset
from pydicom.filereader import read_dataset
from pydicom.tag import BaseTag, Tag
from pydicom.uid import UID

from grade_cli.inputs.dicom.syntaxes import BIG_ENDIAN, DEFLATED, EXPLICIT
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.file_access import damaged

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

UNDEFINED_LENGTH = 0xFFFFFFFF
_PIXEL_DATA = 0x7FE00010
_CHUNK = 1 << 18
DEFLATED_REMEDY = "export a still, or use another compression"


@dataclass(frozen=True)
class DicomFile:
    meta: Dataset
    elements: Dataset
    syntax: UID
    stream: BinaryIO  # inflated if need be
    last_tag_seen: int
    pixels_start: int | None  # in the stream; None if there are no pixels
    pixels_length: int
    pixels_vr: str | None


def tags(*keywords: str) -> frozenset[int]:
    return frozenset(int(Tag(keyword)) for keyword in keywords)


def text(elements: Dataset, keyword: str) -> str:
    """An element's value as typed; empty if it is absent or malformed."""
    try:
        value = elements.get(keyword) or ""
        return (value if isinstance(value, str) else "\\".join(value)).strip(" \0")
    except Exception:  # pydicom converts values on first use, and fails in many ways
        return ""


def parse(file: BinaryIO, wanted: Collection[int], last_tag: int = _PIXEL_DATA) -> DicomFile:
    """Reads only `wanted`, since real files have malformed elements beside sound pixels.

    pydicom's `dcmread` would inflate a whole deflated clip into memory.
    """
    start = file.read(132)
    file.seek(132 if start[128:] == b"DICM" else 4 if start[:4] == b"DICM" else 0)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    syntax = UID(text(meta, "TransferSyntaxUID") or (BIG_ENDIAN if start[:2] == b"\0\x08" else EXPLICIT))
    inflated = _Inflated(file) if syntax == DEFLATED else None
    stream = cast(BinaryIO, io.BufferedReader(inflated, _CHUNK)) if inflated else file
    found: tuple[int | None, int, str | None] = (None, 0, None)
    tag = 0

    def is_past_header(element_tag: BaseTag, vr: str | None, length: int) -> bool:
        nonlocal found, tag
        tag = int(element_tag)  # BaseTag compares slowly
        if tag == _PIXEL_DATA:
            found = (stream.tell(), length, vr)
        elif tag == 0 and length == 0 and vr is None:
            raise damaged("its header runs into zeros")
        elif tag in wanted and limits.MAX_ELEMENT_BYTES < length < UNDEFINED_LENGTH:
            raise damaged("an element claims an impossible length")
        return (
            last_tag <= tag <= _PIXEL_DATA
        )  # a higher one before the pixels is a stray, such as an item tag

    # pydicom sees for itself whether VRs are implicit, which some files misstate.
    elements = read_dataset(
        stream, False, syntax != BIG_ENDIAN, stop_when=is_past_header, specific_tags=list(wanted)
    )
    if inflated:
        inflated.limit = limits.MAX_INFLATED_BYTES
    return DicomFile(meta, elements, syntax, stream, tag, *found)


class _Inflated(io.RawIOBase):
    """The rest of a file, inflated as it is read. Seeking back starts again from the beginning."""

    def __init__(self, file: BinaryIO) -> None:
        self.limit = limits.MAX_DEFLATED_HEADER_BYTES
        self._file = file
        self._origin = file.tell()
        self._restart()

    def _restart(self) -> None:
        self._file.seek(self._origin)
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._position = 0

    def _inflate(self, size: int) -> bytes:
        while not self._inflater.eof:
            deflated = self._inflater.unconsumed_tail or self._file.read(_CHUNK)
            if data := self._inflater.decompress(deflated, min(size, _CHUNK)):
                self._position += len(data)
                limits.check_bytes(self._position, self.limit, "the inflated data", DEFLATED_REMEDY)
                return data
            if not deflated:
                break
        return b""

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._inflate(len(view))
        view[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position}[whence]
        if target < self._position:
            self._restart()
        while self._position < target and self._inflate(target - self._position):
            pass
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
