"""From a path as it was typed, perhaps on another system, to a file on this one."""

import os
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from grade_cli.inputs.tables.cells import trim

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = (
    *(".dcm", ".dicom", ".ima", ".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".npy"),
    *(".mp4", ".m4v", ".mov", ".avi"),
)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_PLAIN = re.compile(r"[\w./-](?:[\w ./()+,=@-]*[\w)])?", re.ASCII)
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def locate(typed: str, folder: Path) -> Path:
    """An absolute path. A file with exactly the typed name wins over every other reading of it."""
    if _PLAIN.fullmatch(typed):  # has one reading, so the disk is not asked
        return absolute(typed, folder)
    tidy = trim(typed).strip('"').replace("\\", "/")
    if tidy.startswith("~/"):
        tidy = str(Path.home()) + tidy[1:]
    composed, decomposed = unicodedata.normalize("NFC", tidy), unicodedata.normalize("NFD", tidy)
    as_utf8 = os.fsdecode(tidy.encode(errors="surrogateescape"))  # for a batch job without a UTF-8 locale
    for spelling in (typed, tidy, composed, decomposed, as_utf8):
        if os.path.lexists(folder / spelling):
            return absolute(spelling, folder)
    return absolute(tidy.replace("\0", ""), folder)


def absolute(name: str, folder: Path) -> Path:
    path = folder / name
    # After a link, `..` leads elsewhere than the text suggests.
    return _real(path.parent) / path.name if ".." in name and ".." in path.parts else path


@lru_cache(maxsize=1024)
def _real(folder: Path) -> Path:
    return Path(os.path.realpath(folder))


def is_foreign(typed: str) -> bool:
    """Whether this is a full Windows path, which means nothing on other systems."""
    return os.name != "nt" and _WINDOWS_ROOT.match(typed.lstrip(' "')) is not None
