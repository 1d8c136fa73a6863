"""The outlines that LabelMe saves. Pillow draws them, as it does for LabelMe, so the pixels are the same."""

import base64
import io
import json
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from grade_cli.errors import RowError
from grade_cli.inputs.outlines.errors import check_shape, choose_label
from grade_cli.inputs.outlines.labels import PLACENTA
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.stills import PictureFile
from grade_cli.inputs.tables.cells import id_key

_HOLES = ("_background_", "__ignore__")
_FEWEST_POINTS = {"polygon": 3, "oriented_rectangle": 4, "rectangle": 2, "circle": 2, "mask": 2}
_MARKS = ("point", "points", "line", "linestrip")  # measurements, which enclose nothing
_FARTHEST = 100_000  # pixels; a point beyond is no slip of the mouse

Outline = dict[str, Any]


def read_labelme(file: BinaryIO, shape: tuple[int, int], label: str) -> NDArray[np.bool_]:
    content = file.read(limits.MAX_OUTLINE_BYTES + 1)
    limits.check_bytes(len(content), limits.MAX_OUTLINE_BYTES, "the file", "save the mask as PNG")
    canvas = Image.new("L", shape[::-1])
    try:
        saved = json.loads(content)
        size = (saved.get("imageHeight") or shape[0], saved.get("imageWidth") or shape[1])
        check_shape((int(size[0]), int(size[1])), shape)
        areas = [outline for outline in saved["shapes"] if outline.get("shape_type") not in _MARKS]
        label = _choose(label, areas, saved["shapes"])
        # Other labels cut nothing out, since they may mark the very calcifications.
        for outline in areas:
            if _label(outline) in (label, *_HOLES):
                _draw(canvas, outline, ink=int(_label(outline) == label))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise RowError(
            "not a PNG, JPEG, TIFF or BMP picture, a NIfTI, NRRD, ImageJ or DICOM SEG outline, a whole COCO "
            "file or a whole LabelMe file; save it again as one of these"
        ) from None
    return np.asarray(canvas).astype(np.bool_)


def _label(outline: Outline) -> str:
    return id_key(str(outline.get("label") or ""))


def _choose(wanted: str, areas: list[Outline], shapes: list[Outline]) -> str:
    labels = sorted(set(map(_label, areas)).difference(_HOLES))
    # A line labelled as the placenta says that the areas are something else.
    label = wanted or (PLACENTA if not labels or PLACENTA in map(_label, shapes) else "")
    names = [repr(each[:40]) for each in labels]
    if not label and len(labels) > 1:
        raise choose_label("its shapes have several labels", names)
    if label and labels and label not in labels:
        raise choose_label(f"no area is labelled {label[:40]!r}", names)
    return label or labels[0]


def _draw(canvas: Image.Image, outline: Outline, ink: int) -> None:
    kind = outline.get("shape_type") or "polygon"  # early versions saved nothing else
    if kind not in _FEWEST_POINTS:
        raise RowError("it has a kind of shape that LabelMe does not draw; export the mask as PNG")
    points = np.array(outline["points"], np.float64)
    if len(points) < _FEWEST_POINTS[kind] or points.shape[1:] != (2,) or not (abs(points) < _FARTHEST).all():
        raise RowError(f"one {kind} has missing or impossible points; draw it again")
    pen = ImageDraw.Draw(canvas)
    if kind == "rectangle":  # two corners in any order, or all four
        pen.rectangle([*points.min(axis=0), *points.max(axis=0)], ink)
    elif kind == "circle":  # the centre, then a point on the rim
        radius = math.dist(points[0], points[1])
        pen.ellipse([*points[0] - radius, *points[0] + radius], ink)
    elif kind == "mask":  # a small picture, and the corners of its place
        patch = PictureFile(io.BytesIO(base64.b64decode(outline["mask"])), "PNG").decode(0).samples
        left, top = points.min(axis=0)
        canvas.paste(ink, (int(left), int(top)), Image.fromarray(np.atleast_3d(patch).any(axis=2)))
    else:
        pen.polygon(points.ravel().tolist(), ink)
