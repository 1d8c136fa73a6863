"""A COCO file's lists, indexed by image name. One file serves many rows, so each process parses it once."""

import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from grade_cli.inputs.outlines.labels import PLACENTA, Label
from grade_cli.inputs.outlines.names import ends_with, stem, telling
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.tables.cells import fold, id_key

_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(?:-|__)(?=.)")  # Label Studio's
_VIDEO_FRAME = re.compile(r"frame_(\d{6})")  # CVAT's, from 0


@dataclass(eq=False)
class Listed:
    """An image, as the file lists it."""

    file_name: str
    name: str
    folders: tuple[str, ...]
    shape: tuple[Any, Any]
    annotations: list[dict[str, Any]] = field(default_factory=list)


class CocoFile:
    def __init__(self, saved: dict[str, Any]) -> None:
        by_id = {image["id"]: _listed(image) for image in saved["images"]}
        if len(by_id) < len(saved["images"]):
            raise ValueError("two images have one id")
        self.images = list(by_id.values())
        for annotation in saved["annotations"]:
            if annotation["image_id"] in by_id:
                by_id[annotation["image_id"]].annotations.append(annotation)
        names = {each["id"]: str(each.get("name") or "") for each in saved.get("categories") or ()}
        used = {annotation["category_id"] for annotation in saved["annotations"]}
        used |= {number for number, name in names.items() if id_key(name) == PLACENTA}
        self.categories = [Label(number, names.get(number, "")) for number in sorted(used)]
        # Folders that all share are the annotation program's own.
        levels = zip(*(image.folders for image in self.images), strict=False)
        self._shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        self._by_stem: dict[str, list[Listed]] = defaultdict(list)
        self._uploads: dict[str, list[Listed]] = defaultdict(list)
        self.video_frames: dict[int, Listed] = {}  # from 1
        for image in self.images:
            self._by_stem[stem(image.name)].append(image)
            if prefix := _UPLOAD_PREFIX.match(image.name):
                self._uploads[_as_uploaded(stem(image.name[prefix.end() :]))].append(image)
            if number := _VIDEO_FRAME.fullmatch(stem(image.name)):
                self.video_frames[int(number[1]) + 1] = image
        if len(self.video_frames) < len(self.images):
            self.video_frames = {}

    def find(self, image: Path) -> list[Listed]:
        """What may be this image, or a picture that was exported from it under the same name."""
        name, folders = fold(image.name), telling(image.parent.parts)
        named = self._by_stem.get(stem(name)) or self._by_stem.get(name, [])
        found = [each for each in named if ends_with(folders, each.folders[self._shared :])]
        deepest = max((len(each.folders) for each in found), default=0)
        found = [each for each in found if len(each.folders) == deepest]
        exact = [each for each in found if each.name == name]
        return exact or found or self._uploads.get(_as_uploaded(stem(name)), [])


def load_coco(path: Path, file: BinaryIO) -> CocoFile | None:
    """None if this JSON is not COCO. The file is left at its start."""
    status = os.fstat(file.fileno())
    remedy = "export fewer images to a file, or save the mask as PNG"
    limits.check_bytes(status.st_size, limits.MAX_OUTLINE_BYTES, "the file", remedy)
    start = hash(file.read(1 << 18))  # a small file can be saved twice within one tick of the clock
    file.seek(0)
    return _parsed(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, start))


@lru_cache(maxsize=4)
def _parsed(path: Path, version: object) -> CocoFile | None:
    try:
        return CocoFile(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _listed(image: dict[str, Any]) -> Listed:
    """Label Studio writes an address, such as `/data/local-files/?d=north/a%20b.png`."""
    typed = image["file_name"]
    path = unquote(typed.rpartition("?d=")[2]) if "?d=" in typed or "://" in typed else typed
    *folders, name = re.split(r"[\\/]+", path)
    shape = (image.get("height"), image.get("width"))
    return Listed(typed, fold(name), telling(each for each in folders if each.strip(".")), shape)


def _as_uploaded(name: str) -> str:
    """Label Studio also makes spaces underscores, and drops punctuation."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
