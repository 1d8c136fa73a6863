"""The automatic tissue mask: which pixels of a scanner's screen are B-mode tissue."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.features.tissue.colour import find_colour
from grade_cli.features.tissue.field import enlarge, find_field
from grade_cli.features.tissue.healing import heal
from grade_cli.features.tissue.marks import CELL, find_marks
from grade_cli.features.tissue.pixels import opened, sample, window
from grade_cli.features.tissue.refusal import refuse_covered, refuse_empty, refuse_tiny
from grade_cli.inputs.pictures.records import Scan

__all__ = ["Tissue", "find_tissue"]

SAMPLED_SIDE = 200  # pixels, about, of the picture in which the field is found
SLIVER = 4  # half the width in pixels of a strip that is too thin to show texture
WIDEST_GAP = 20  # radius in pixels of the largest gap that is healed


@dataclass(frozen=True)
class Tissue:
    """Arrays the size of the image."""

    mask: NDArray[np.bool_]  # true B-mode tissue, without annotations or flow
    field: NDArray[np.bool_]  # where descriptors may lie: the mask with its small gaps closed
    grey: NDArray[np.uint8]  # zero outside the field, with the small gaps healed


def find_tissue(scan: Scan) -> Tissue:
    """Find the tissue in a scan. Raises `Ungradable` for a tiny image, a blank or a probe in air."""
    grey = np.ascontiguousarray(scan.grey)
    refuse_tiny(*grey.shape)
    step = max(1, min(round(grey.size**0.5 / SAMPLED_SIDE), min(grey.shape) // 32))
    small = sample(grey, step)
    small_field, black = find_field(small, scan.regions, step)
    refuse_empty(small, small_field, black)
    field = enlarge(small_field, step, grey.shape)

    # Nothing further depends on the screen around the field. Cut it off between JPEG blocks.
    left, top, width, height = (side * step for side in cv2.boundingRect(small_field))
    where = window((left - left % CELL, top - top % CELL, width + CELL + step, height + CELL + step), CELL)
    covered = find_marks(grey[where], field[where], len(grey))
    if scan.colour is not None and (found := find_colour(scan.colour[where], field[where], covered, step)):
        coloured, flow = found
        covered = coloured if covered is None else covered | coloured
        if cv2.countNonZero(flow):  # a sliver that colour cuts off is often the grey bar beside a colour bar
            field[where] = opened(field[where] & ~flow, SLIVER)
    if covered is None:
        return Tissue(field > 0, field > 0, grey & field)

    mask, healed = field.copy(), np.zeros_like(grey)
    mask[where] &= ~covered
    refuse_covered(mask)
    close = window(cv2.boundingRect(covered), 1)
    field[where][close] &= ~opened(covered[close], WIDEST_GAP)
    healed[where] = heal(grey[where], field[where] & covered, mask[where])
    return Tissue(mask > 0, field > 0, healed)
