"""What is compared when an outline is matched to an image by name."""

import re
from collections.abc import Iterable, Sequence

from grade_cli.inputs.paths import IMAGE_SUFFIXES
from grade_cli.inputs.tables.cells import fold

OUTLINE_WORD = r"(?:mask|seg|segmentation|label|labelmap|outline|annotation|roi|roiset|gt)s?"
IMAGE_WORD = r"(?:image|img)s?"
_EITHER_WORD = re.compile(f"{OUTLINE_WORD}|{IMAGE_WORD}")


def stem(name: str) -> str:
    """Without a picture's extension. The end of a name such as `1.2.840.7` is none."""
    return name.rpartition(".")[0] if name.endswith(IMAGE_SUFFIXES) else name


def telling(folders: Iterable[str]) -> tuple[str, ...]:
    """The folders that say whose a file is, unlike `images` and `masks`."""
    return tuple(name for name in map(fold, folders) if not _EITHER_WORD.fullmatch(name))


def ends_with(folders: Sequence[str], last: Sequence[str]) -> bool:
    return not last or folders[-len(last) :] == last
