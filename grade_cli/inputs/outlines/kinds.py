"""Tells which kind of outline a file holds, from its content."""

import gzip
import re
import zipfile
from typing import BinaryIO

from grade_cli.inputs.pictures.file_kinds import file_kind

GZIP = b"\x1f\x8b"
_START = 352
_SIGNATURES = {
    "NIfTI": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "NRRD": rb"NRRD000",
    "ImageJ": rb"Iout|PK\x03\x04",  # one ROI, or a zip of them
    "JSON": rb"(\xef\xbb\xbf)?\s*\{",
}


def outline_kind(file: BinaryIO) -> str | None:
    """One of the above, or else what `file_kind` says. The file is left at its start."""
    start = file.read(_START)
    file.seek(0)
    if start.startswith(GZIP):
        start = gzip.GzipFile(fileobj=file).read(_START)
        file.seek(0)
        return "NIfTI" if re.match(_SIGNATURES["NIfTI"], start, re.DOTALL) else None
    kinds = (kind for kind, magic in _SIGNATURES.items() if re.match(magic, start, re.DOTALL))
    return next(kinds, None) or file_kind(file)


def roi_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without the hidden twins that macOS adds."""
    return [each for each in archive.infolist() if re.fullmatch(r"(?i)(.*/)?[^./][^/]*\.roi", each.filename)]
