"""Turn the layout network's coarse log odds into the B-mode panes, with edges that are right to the pixel."""

import cv2
import numpy as np

from grade_cli.features.tissue.pixels import Picture, above, grow, opened, shrink, window
from grade_cli.inputs.scan import Region

LEAST_PANE = 0.1  # of the largest
RECTANGULAR = 0.95  # the share of its box that a rectangular pane fills
RIM = 3  # pixels by which the network may overshoot a pane's edge


def find_field(grey: Picture, odds: Picture) -> Picture:
    """The mask of the panes. A sector keeps the network's outline, and a rectangle is fitted."""
    levels = np.clip(128 + 8 * odds, 0, 255).astype(np.uint8)
    found = above(cv2.resize(levels, grey.shape[::-1]), 127)
    panes = cv2.findContours(found, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    least = LEAST_PANE * max(map(cv2.contourArea, panes), default=0)
    sectors, rectangles = [], []
    for pane in (pane for pane in panes if cv2.contourArea(pane) > least):
        width, height = cv2.boundingRect(pane)[2:]
        is_rectangle = cv2.contourArea(pane) > RECTANGULAR * width * height
        (rectangles if is_rectangle else sectors).append(pane)

    field = np.zeros_like(grey)
    if sectors:
        field = _without_backdrop(grey, cv2.fillPoly(field, sectors, (255,)) & found)
    for pane in rectangles:
        rows, columns = window(cv2.boundingRect(pane))
        where = _between_edges(grey[:, columns][:, ::4], rows), _between_edges(grey[rows][::4].T, columns)
        field[where] = 255
        field[rows, columns] &= ~_boxes(~found[rows, columns], max(grey.shape) // len(odds))
    return field


def _without_backdrop(grey: Picture, field: Picture) -> Picture:
    """A strip of backdrop left in the field would be its strongest edge."""
    level = np.bincount(grey[::8, ::8][field[::8, ::8] == 0], minlength=1).argmax()
    is_backdrop = cv2.inRange(grey, np.array(level - 1.0), np.array(level + 1.0))
    return field & (shrink(field, RIM) | ~is_backdrop)


def _between_edges(lines: Picture, rough: slice) -> slice:
    """Move each end of a run of lines to the strongest step nearby, or to the side of the picture."""
    reach = max(len(lines) // 64, 3)

    def edge(place: int) -> int:
        if not 0 < place < len(lines):
            return place
        first = max(place - reach, 1)
        steps = np.abs(np.diff(lines[first - 1 : place + reach].astype(np.int16), axis=0)).mean(axis=1)
        return first + int(steps.argmax())

    return slice(edge(rough.start), edge(rough.stop))


def _boxes(left_out: Picture, cell: int) -> Picture:
    """What the network leaves out of a rectangle, apart from its uneven edges and rounded corners."""
    return grow(opened(left_out, cell // 2 + 1), 1)


def declared(regions: tuple[Region, ...], shape: tuple[int, ...]) -> Picture:
    """The mask of where the scanner says that B-mode lies; of everywhere, if it does not."""
    allowed = np.zeros(shape, np.uint8)
    everywhere = Region("tissue", 0, 0, shape[1], shape[0])
    for tissue in [region for region in regions if region.kind == "tissue"] or [everywhere]:
        pane = np.zeros_like(allowed)
        pane[tissue.top : tissue.bottom, tissue.left : tissue.right] = 255
        for other in regions:
            if other.kind == "other" and not _holds(other, tissue):
                pane[other.top : other.bottom, other.left : other.right] = 0
        allowed |= pane
    return allowed


def _holds(outer: Region, inner: Region) -> bool:
    across = outer.left <= inner.left and inner.right <= outer.right
    return across and outer.top <= inner.top and inner.bottom <= outer.bottom
