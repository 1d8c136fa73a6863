"""The outlines in the folder that `scan --masks` names."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grade_cli.errors import RowError, UsageError
from grade_cli.inputs.folders import walk
from grade_cli.inputs.outlines.coco_file import CocoFile, load_coco
from grade_cli.inputs.outlines.kinds import outline_kind, roi_members
from grade_cli.inputs.outlines.names import IMAGE_WORD, OUTLINE_WORD, stem
from grade_cli.inputs.paths import IMAGE_SUFFIXES, absolute
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import PICTURES
from grade_cli.inputs.tables.cells import fold

_EXTENSION = re.compile(r"\.(nii(\.gz)?|(seg\.)?nrrd|nhdr|roi|zip|json)$")
_MARK = re.compile(rf"([ _.-]+(placenta[ _.-]+)?{OUTLINE_WORD})+$|^{OUTLINE_WORD}[ _.-]+")


@dataclass(frozen=True)
class Outline:
    path: Path
    folders: tuple[str, ...]  # below the one that was named
    coco: CocoFile | None = None
    uids: frozenset[str] | None = None  # of the images to which a DICOM SEG refers
    problem: str = ""  # why it cannot be read

    @property
    def names(self) -> tuple[str, str]:
        """What its image may be called: just as it is, or else without a mark such as `_mask`."""
        name = fold(self.path.name)
        bare = _EXTENSION.sub("", name) if _EXTENSION.search(name) else stem(name)
        return bare, _MARK.sub("", bare)


def find_outlines(named: Path, sources: Sequence[Path]) -> dict[str, Outline]:
    """By real path."""
    root = absolute(str(named), Path.cwd())
    if not root.exists():
        raise UsageError(f"{named} not found (looked in {root.parent}). Give --masks a folder of outlines.")
    real_sources = [source.resolve() for source in sources]
    scanned_within = [source for source in real_sources if source.is_relative_to(root.resolve())]
    outlines = {}
    for path in walk(root, Counter(), lambda _: "image"):
        outline = Outline(path, path.parent.parts[len(root.parts) :])
        as_scanned = root.resolve() / path.relative_to(root)
        is_among_images = any(map(as_scanned.is_relative_to, scanned_within)) or _is_in(outline, IMAGE_WORD)
        is_marked = len(set(outline.names)) > 1 or _is_in(outline, OUTLINE_WORD)
        if opened := _opened(outline, takes_pictures=is_marked or not is_among_images):
            outlines[os.path.realpath(path)] = opened
    if not outlines:
        raise UsageError(
            f"found no outlines in {named}. Give --masks a folder of PNG, LabelMe, COCO, NIfTI, NRRD, ImageJ "
            "or DICOM SEG files. Pictures that lie among the images need a name such as `a_mask.png`."
        )
    return outlines


def _is_in(outline: Outline, word: str) -> bool:
    return any(re.fullmatch(word, fold(folder)) for folder in outline.folders)


def _opened(outline: Outline, *, takes_pictures: bool) -> Outline | None:
    """With what the file itself says of its images. None if it is no outline."""
    path = outline.path
    try:
        with reading(path) as file:
            kind = outline_kind(file)
            if kind == "DICOM":
                from grade_cli.inputs.outlines.dicom_seg import is_seg, referenced_uids

                return replace(outline, uids=frozenset(referenced_uids(file))) if is_seg(file) else None
            if kind == "JSON":
                if coco := load_coco(path, file):
                    return replace(outline, coco=coco)
                content = file.read()
                if b'"annotations"' in content:
                    raise RowError("it is not a whole COCO file; export it again")
                return outline if b'"shapes"' in content else None
            if kind == "ImageJ" and zipfile.is_zipfile(file):
                return outline if roi_members(zipfile.ZipFile(file)) else None
            return (
                outline
                if kind in ("NIfTI", "NRRD", "ImageJ") or (kind in PICTURES and takes_pictures)
                else None
            )
    except RowError as error:
        name = fold(path.name)
        is_outline = _EXTENSION.search(name) or (takes_pictures and name.endswith(IMAGE_SUFFIXES))
        return replace(outline, problem=str(error)) if is_outline else None
