"""Fills a polygon whose coordinates count from the corner of the first pixel, as in COCO and ImageJ."""

import numpy as np
from numpy.typing import ArrayLike
from pycocotools import mask as coco_masks

from grade_cli.arrays import Mask
from grade_cli.errors import RowError

_FARTHEST = 100_000  # pixels; a point beyond is no slip of the mouse
_LONGEST = 2_000_000  # pixels round the edge, for each of which memory is set aside


def filled(corners: ArrayLike, shape: tuple[int, int]) -> Mask:
    """The pixels whose centres lie inside."""
    points = np.asarray(corners, np.float64).reshape(-1, 2)
    is_near = (abs(points) < _FARTHEST).all()
    if len(points) < 3 or not is_near or abs(np.diff(points, axis=0)).sum() > _LONGEST:
        raise RowError("one polygon has missing or impossible points; draw it again")
    runs = coco_masks.frPyObjects([points.ravel().tolist()], *shape)[0]
    return np.asarray(coco_masks.decode(runs), np.bool_)
