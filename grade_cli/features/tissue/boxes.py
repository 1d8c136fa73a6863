"""Find the opaque boxes in which a scanner writes its readings over the tissue."""

import cv2
import numpy as np

from grade_cli.features.tissue.pixels import Picture, Window, outlines, window

LEAST_WRITING = 16  # pixels wide
PAINT = (2,)  # levels by which the paint of a box may vary
RECTANGULAR = 0.93  # the share of its bounds that a box fills


def find_boxes(grey: Picture, marks: Picture) -> list[Window]:
    """The rectangles of one level on which marks lie. A shadow may be as plain, but is not as square."""
    if not cv2.countNonZero(marks):
        return []
    boxes, seen = [], np.zeros(np.add(grey.shape, 2), np.uint8)
    for outline in outlines(marks):
        left, top, width, _ = bounds = cv2.boundingRect(outline)
        if width < LEAST_WRITING:
            continue
        levels = grey[window(bounds)]
        counts = np.bincount(levels.ravel())
        if counts.max() < levels.size / 4:
            continue
        y, x = divmod(int((levels == counts.argmax()).argmax()), width)
        flags = 8 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE
        area, _, _, reached = cv2.floodFill(grey, seen, (left + x, top + y), (0,), PAINT, PAINT, flags)
        if levels.size / 2 < area < grey.size / 4:
            where = window(reached)
            if np.mean(seen[1:, 1:][where] | marks[where] > 0) > RECTANGULAR:
                boxes.append(where)
    return boxes
