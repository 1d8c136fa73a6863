"""From the chance that each patch is the organ to a tidy outline."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Mask
from grade_cli.features.outline import SIDE
from grade_cli.storage.cache import Arrays

ON_TISSUE = 0.25  # of a patch, for it to be learnt from or believed
_KINSHIP = 0.08  # a patch whose cosine is lower by this counts e times less
_KIN_SHARE = 0.6
_EDGE_RADIUS = 6  # in cells; a patch is eight across
_EDGE_STEP = 0.05  # in the square root of brightness; smaller steps are speckle
_CORE = 0.75  # of the map's peak, which a piece of the outline must reach
_HOLE = 0.1  # of the outline's area; a smaller hole is a lake or a focus, a larger one may be the fetus


def in_patches(cells: NDArray[Any], description: Arrays) -> Floats:
    """The mean of a (SIDE, SIDE) map in each patch, row by row."""
    grid = description["descriptors"].shape[1::-1]
    return np.asarray(
        cv2.resize(cells.astype(np.float32), grid, interpolation=cv2.INTER_AREA).ravel(), np.float32
    )


def agreed(chances: Floats, patches: Floats, cover: Floats) -> Floats:
    """Moves each patch's chance towards that of the patches most like it in the same image.

    One organ looks more alike within a scan than from scan to scan, so its sure parts vouch for the rest.
    """
    directions = unit(patches)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -1)
    kinship = np.exp(cosines / _KINSHIP) * cover
    return np.asarray(chances + _KIN_SHARE * (kinship @ chances / kinship.sum(axis=1) - chances))


def snapped(chances: Floats, cover: Floats, description: Arrays) -> Floats:
    """The patches' chances as a (SIDE, SIDE) map that steps where the picture does, and is 0 off the tissue.

    He, Sun and Tang, "Guided image filtering", ECCV 2010.
    """
    coarse, weight = (each.reshape(description["descriptors"].shape[:2]) for each in (chances, cover + 1e-3))
    nearby = _blurred(coarse * weight, 0.8) / _blurred(weight, 0.8)  # an organ runs on to the field's edge
    coarse = np.where(weight > ON_TISSUE, coarse, nearby).astype(np.float32)
    fine = cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    guide = _blurred(np.sqrt(description["grey"] / np.float32(255)), 1)
    fine = cv2.ximgproc.guidedFilter(guide, fine, _EDGE_RADIUS, _EDGE_STEP**2)
    return np.asarray(_blurred(fine, 2).clip(0, 1) * description["field"])


def outline_of(chances: Floats, cut: float, field: Mask) -> Mask:
    """Where the map is above `cut` of its peak, without faint islands and without small holes."""
    peak = chances.max()
    count, pieces = cv2.connectedComponents((chances >= cut * peak).view(np.uint8))
    kept = np.zeros(count, np.uint8)
    kept[pieces[chances >= max(_CORE, cut) * peak]] = 1
    outline = kept[pieces]
    # The margin joins all that is open to the border into one gap, which is no hole.
    _, gaps, sizes, _ = cv2.connectedComponentsWithStats(1 - np.pad(outline, 1), connectivity=4)
    small = sizes[:, cv2.CC_STAT_AREA] < _HOLE * outline.sum()
    small[gaps[0, 0]] = False
    return np.asarray((outline | small[gaps[1:-1, 1:-1]]) & field, bool)


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9))


def _blurred(values: NDArray[Any], sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma))
