"""The images below a folder."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from grade_cli.errors import UsageError

_HIDDEN = re.compile(
    r"\..*|~\$.*|__macosx|\$recycle\.bin|system volume information|@eadir|lost\+found"
    "|grade-cli-entries"  # our cache, whose .npy files are no images
)
# IHE_PDI is the folder of web previews on a DICOM disc.
_THUMBNAIL = re.compile(r"(.*[ _.-])?thumb(nail)?s?([ _.\d-].*)?|ihe_pdi")


def walk(folder: Path, skipped: Counter[str], kind_of: Callable[[Path], str] | None = None) -> Iterator[Path]:
    """Images in sorted order. What is left out is counted in `skipped`, under a plural noun.

    `kind_of` takes the place of `classify`, to say which files count as images.
    """
    from grade_cli.inputs.files import classify

    seen: set[Path] = set()  # links may lead to a folder twice, or in a circle
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        is_folder = os.path.isdir(path)  # noqa: PTH112 - unlike Path.is_dir, it never raises
        name = "" if path == folder else path.name.lower()  # what the user names is always read
        if _HIDDEN.fullmatch(name):
            skipped["hidden folders" if is_folder else "hidden files"] += 1
        elif _THUMBNAIL.fullmatch(name):
            skipped["thumbnail folders" if is_folder else "thumbnails"] += 1
        elif not is_folder:
            if (kind := (kind_of or classify)(path)) == "image":
                yield path
            else:
                skipped[kind] += 1
        elif (real := path.resolve()) in seen:
            skipped["folders reached twice"] += 1
        else:
            seen.add(real)
            waiting += sorted(entries(path), reverse=True)


def entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError as error:
        raise UsageError(
            f"cannot list {folder}: {error.strerror}. Get access to it, or name only the other folders."
        ) from error


def describe_skipped(skipped: Counter[str]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in skipped.most_common())
