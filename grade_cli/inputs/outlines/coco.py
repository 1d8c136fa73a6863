"""One image's outline from a COCO file, as CVAT and Label Studio export it."""

import re
from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.coco_file import CocoFile, Listed
from grade_cli.inputs.outlines.errors import check_shape
from grade_cli.inputs.outlines.labels import choose
from grade_cli.inputs.outlines.polygons import filled
from grade_cli.inputs.outlines.target import NO_OUTLINE, Target
from grade_cli.inputs.pictures.file_access import damaged

_PACKED_RUNS = re.compile(r"(?:[P-o]{0,6}[0-O])+")  # pycocotools would read past the end of anything else


def read_coco(coco: CocoFile, target: Target, label: str) -> Mask:
    numbers = [category.number for category in choose(label, coco.categories)]

    def annotations(image: Listed) -> list[dict[str, Any]]:
        return [each for each in image.annotations if each["category_id"] in numbers]

    found = coco.find(target.path) if target.path else coco.images
    if coco.video_frames and target.frames != 1 and not (target.path and found):
        if min(coco.video_frames) == 2:
            raise RowError("its frames may count from 0 or from 1; export the whole video's task from CVAT")
        outlined = [frame for frame, image in coco.video_frames.items() if annotations(image)]
        image = coco.video_frames[target.frame_among(outlined)]
    else:
        image = _only(found, target)
        target.require_stated_frame()
    height, width = image.shape
    check_shape((int(height or target.shape[0]), int(width or target.shape[1])), target.shape)
    if not (drawn := annotations(image)):
        raise RowError(NO_OUTLINE)
    inside = np.zeros(target.shape, np.bool_)
    # A box beside an outline only says where that is.
    for annotation in [each for each in drawn if each.get("segmentation")] or drawn:
        outline = annotation.get("segmentation") or [_box(annotation)]
        if isinstance(outline, dict):
            inside |= _from_runs(outline, target.shape)
        else:
            for polygon in outline:
                inside |= filled(polygon, target.shape)
    return inside


def _only(found: list[Listed], target: Target) -> Listed:
    if not found:
        raise RowError(
            "it lists no image of this name in this folder; keep the names and sub-folders that were "
            "annotated, or empty the `mask` cell"
        )
    if len(found) > 1:
        if target.path is None:
            raise RowError("it covers several images; give the image as a file, so that its name is known")
        raise RowError(
            f"it lists {len(found)} images of this name; annotate each once, under a name of its own"
        )
    return found[0]


def _box(annotation: dict[str, Any]) -> list[float]:
    if (annotation.get("attributes") or {}).get("rotation") or not annotation.get("bbox"):
        raise RowError("one annotation is neither an outline nor an upright box; draw it as a polygon")
    left, top, width, height = annotation["bbox"]
    return [left, top, left + width, top, left + width, top + height, left, top + height]


def _from_runs(runs: dict[str, Any], shape: tuple[int, int]) -> Mask:
    """Runs that fall short of the image would leave its last pixels to chance."""
    check_shape(tuple(runs["size"]), shape)
    counts = runs["counts"]
    if isinstance(counts, list):
        if min(counts) >= 0 and sum(counts) == shape[0] * shape[1]:
            return np.asarray(coco_masks.decode(coco_masks.frPyObjects(runs, *shape)), np.bool_)
    elif _PACKED_RUNS.fullmatch(counts):
        inside = coco_masks.decode(runs)
        if coco_masks.encode(inside)["counts"].decode() == counts:
            return np.asarray(inside, np.bool_)
    raise damaged("an outline's runs do not add up to the image")
