"""Gives each image its outline, where that can be only one and can mean only that image."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grade_cli.errors import RowError
from grade_cli.inputs.catalogue.inventory import Entry, path_cell
from grade_cli.inputs.catalogue.outline_folder import Outline
from grade_cli.inputs.outlines.coco_file import CocoFile, Listed
from grade_cli.inputs.outlines.names import ends_with, stem, telling
from grade_cli.inputs.tables.cells import fold, is_missing
from grade_cli.messages import plural, some_of

_SHOWN = 20


class _Claim(NamedTuple):
    """One outline, and the images that it may mean."""

    file: Path
    name: str  # for messages
    images: list[Path]
    is_empty: bool = False  # a COCO file lists it with no annotation


class _Images:
    """Finds images by what outlines know of them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            for name in {fold(path.name), stem(fold(path.name))}:
                self._by_name[name].append(path)
        self._folders = {path: telling(path.parent.parts) for path in paths}

    def claims(self, outline: Outline) -> Iterator[_Claim]:
        file = outline.path
        if outline.uids is not None:
            found = [self._by_uid[uid] for uid in sorted(outline.uids) if uid in self._by_uid]
            yield from (_Claim(file, str(file), images) for images in found or [[]])
            return
        listed = self._listed_in(outline.coco, telling(outline.folders)) if outline.coco else {}
        if outline.coco and (listed or not outline.coco.video_frames):
            for each in outline.coco.images:
                yield _Claim(file, f"{each.file_name} in {file}", listed.get(each, []), not each.annotations)
        else:
            yield _Claim(file, str(file), self._named_like(outline))

    def _named_like(self, outline: Outline) -> list[Path]:
        folders = telling(outline.folders)
        for name in outline.names:
            named = self._by_name.get(name, [])
            if found := [path for path in named if ends_with(self._folders[path], folders)]:
                return found
        return []

    def _listed_in(self, coco: CocoFile, folders: tuple[str, ...]) -> dict[Listed, list[Path]]:
        """As each row will look itself up. A file of one folder's images is kept to that folder."""
        pairs = [(listed, path) for path in self._paths for listed in coco.find(path)]
        mirrored = [
            (listed, path)
            for listed, path in pairs
            if (stated := listed.folders or folders) and ends_with(self._folders[path], stated)
        ]
        is_of_one_folder = len({listed.folders for listed in coco.images}) == 1
        found: dict[Listed, list[Path]] = defaultdict(list)
        for listed, path in mirrored if mirrored and is_of_one_folder else pairs:
            found[listed].append(path)
        return {
            listed: [path for path in paths if fold(path.name) == listed.name] or paths
            for listed, paths in found.items()
        }

    @cached_property
    def _by_uid(self) -> dict[str, list[Path]]:
        from grade_cli.inputs.outlines.target import instance_uid

        found: dict[str, list[Path]] = defaultdict(list)
        for path in self._paths:
            with suppress(RowError):  # a listed file that has gone
                if uid := instance_uid(path):
                    found[uid].append(path)
        return found


def fill_masks(entries: Sequence[Entry], outlines: Mapping[str, Outline], folder: Path | None) -> list[str]:
    """Sets `filled` where the `mask` cell is empty. Gives lines that say what happened."""
    paths = dict.fromkeys(entry.path for entry in entries)  # a clip may have several rows
    images = _Images([path for path in paths if os.path.realpath(path) not in outlines])
    claims = [claim for each in outlines.values() if not each.problem for claim in images.claims(each)]
    sure: dict[Path, list[_Claim]] = defaultdict(list)
    for claim in claims:
        if len(claim.images) == 1:
            sure[claim.images[0]].append(claim)
    filled, kept, contested, empty = 0, [], [], []
    for entry in entries:
        offered = sure.get(entry.path, [])
        drawn = [claim for claim in offered if not claim.is_empty]
        if entry.is_excluded or not offered:
            continue
        if entry.row and not is_missing(entry.typed("mask")):
            if drawn and not any(_is_same(claim.file, entry.row.mask) for claim in drawn):
                kept.append(entry.row.where)
        elif "mask" in entry.filled:  # by the sheet
            continue
        elif not drawn:
            empty += [str(entry.path)] * is_missing(entry.typed("placenta"))
        elif len(rivals := [each for each in offered if each in drawn or each.file == drawn[0].file]) > 1:
            contested.append(f"{entry.path} ({some_of([claim.name for claim in rivals], 3)})")
        else:
            entry.filled["mask"] = path_cell(drawn[0].file, folder)
            filled += 1
    typed = {os.path.realpath(entry.row.mask) for entry in entries if entry.row and entry.row.mask}
    settled = {outline.path for real, outline in outlines.items() if real in typed and not outline.coco}
    open_claims = [claim for claim in claims if not claim.is_empty and claim.file not in settled]
    bare = sum(not ("mask" in each.filled or each.typed("mask") or each.is_excluded) for each in entries)
    lists = {
        "No image for {}. Give each its image's name and sub-folders.": [
            claim.name for claim in open_claims if not claim.images
        ],
        "Not paired, as each could mean several images: {}. Mirror their folders, or fill in `mask`.": [
            f"{claim.name} ({some_of(list(map(str, claim.images)), 2)})"
            for claim in open_claims
            if len(claim.images) > 1
        ],
        "Not paired, as each has several outlines: {}. Keep one, or fill in `mask`.": contested,
        "Listed in COCO with no outline: {}. Set placenta=no where none is in view.": empty,
        "The typed mask was kept, though another outline has the image's name, in {}.": kept,
        "Left out {}.": [f"{each.path}: {each.problem}" for each in outlines.values() if each.problem],
    }
    notes = [f"Masks filled in: {filled:,}, which leaves {plural(bare, 'row')} without one."]
    return notes + [line.format(some_of(items, _SHOWN)) for line, items in lists.items() if items]


def _is_same(file: Path, other: Path | None) -> bool:
    return other is not None and os.path.realpath(file) == os.path.realpath(other)
