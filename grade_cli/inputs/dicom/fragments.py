"""The fragments in which a DICOM file keeps compressed pixels (PS3.5, A.4)."""

import io

from pydicom.encaps import parse_fragments

from grade_cli.inputs.dicom.file import DicomFile
from grade_cli.inputs.dicom.syntaxes import RLE
from grade_cli.inputs.pictures.file_access import damaged

_ITEM_HEADER = 8
_STARTS_OF_A_FRAME = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP")


def find_fragments(dicom: DicomFile, start: int) -> list[tuple[int, int]]:
    """The position and length of each. Raises RowError unless all are whole."""
    stream, fragments = dicom.stream, []
    size = stream.seek(0, io.SEEK_END)
    stream.seek(start)
    for item in parse_fragments(stream)[1][1:]:  # the first is a table of offsets
        stream.seek(item + 4)
        fragments.append((item + _ITEM_HEADER, int.from_bytes(stream.read(4), "little")))
    if not fragments or size < sum(fragments[-1]):
        raise damaged("part of the picture is missing")
    return fragments


def count_frames(dicom: DicomFile, fragments: list[tuple[int, int]]) -> int:
    """For a file that does not say. A frame may fill several fragments, except in RLE."""
    frames = 1
    for position, _ in fragments[1:]:
        dicom.stream.seek(position)
        frames += dicom.syntax == RLE or dicom.stream.read(8).startswith(_STARTS_OF_A_FRAME)
    return frames
