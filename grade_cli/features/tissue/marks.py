"""Find the calipers, text and lines that were drawn over the tissue, in the tiles where they may be."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grade_cli.features.tissue.network import run_network
from grade_cli.features.tissue.pixels import (
    Picture,
    above,
    framed,
    grow,
    opened,
    outlines,
    shrink,
    stretched,
    window,
)

TILE = 32  # pixels
CONTEXT = 8  # pixels around a tile that the network also sees
BATCH = 8  # tiles; more would not fit the processor's cache
# Log odds of ink in a cell, above which its tile is looked at. A pane's own edge is as sharp as ink.
SUSPECT, SUSPECT_AT_EDGE = -1.5, 0.8
POSSIBLE, LIKELY, SURE = -0.5, 1.5, 3.5  # log odds of ink in a pixel
SPECK, LONE = 4, 5  # at half size: the width of a speck, and half its distance from any other ink
SCALE_ZONE = 6  # cells from the edge of a pane, within which the dots of a depth scale lie
STRIP = 3  # half the width in pixels of a strip that goes with the marks beside it
FRINGE = 1  # pixels around a mark that its smoothing reaches

HALF, MARGIN = TILE // 2, CONTEXT // 2  # the same in the network's answer, which is half the size
# Which parts of that answer lie by the tile before, in the tile itself, and by the tile after.
_PLACES = np.arange(-MARGIN, HALF + MARGIN)
BORDERS = np.array([_PLACES < 1, (_PLACES >= 0) & (_PLACES < HALF), _PLACES >= HALF - 1], np.float32)
BORDERS[:, [0, -1]] = 0


def find_marks(grey: Picture, field: Picture, suspicion: Picture) -> Picture:
    """The mask of the marks. `suspicion` is the layout network's log odds of ink in each cell."""
    in_field = stretched(field, suspicion.shape)
    least = np.where(shrink(framed(in_field, 1), 1)[1:-1, 1:-1], SUSPECT, SUSPECT_AT_EDGE)
    suspects = _tiles_of(in_field & (suspicion > least), grey.shape)
    if not suspects.any():
        return np.zeros_like(grey)
    certainty = _search(grey, suspects, _tiles_of(grow(in_field, 1), grey.shape))
    if certainty.max() < 2:
        return np.zeros_like(grey)
    middle = stretched(shrink(framed(in_field, 1), SCALE_ZONE)[1:-1, 1:-1], certainty.shape)
    ink = stretched(_believed(certainty, middle), np.multiply(certainty.shape, 2))
    marks = grow(ink[: grey.shape[0], : grey.shape[1]], FRINGE)
    # A strip between marks, or between a mark and the pane's edge, is mostly the ground of the writing.
    where = window(cv2.boundingRect(marks), 3 * STRIP)
    marks[where] = grow(marks[where], STRIP) & ~opened(field[where] & ~marks[where], STRIP)
    return marks


def _believed(certainty: Picture, middle: Picture) -> Picture:
    """The patches that are ink. In the `middle` of a pane, a doubtful one or a lone speck may be calcium."""
    ink, small = np.zeros((2, *certainty.shape), np.uint8)
    for outline in outlines(certainty):
        where = window(bounds := cv2.boundingRect(outline))
        if (peak := certainty[where].max()) == 3:
            cv2.fillPoly(ink, [outline], (255,))
        elif peak == 2 and max(bounds[2:]) <= 2 * SPECK:
            cv2.fillPoly(small, [outline], (255,))
    ink |= small & (grow(ink, 2 * LONE) | ~middle)
    for outline in outlines(grow(ink, LONE)):
        where = window(bounds := cv2.boundingRect(outline))
        if max(bounds[2:]) <= SPECK + 2 * LONE:
            ink[where] &= ~middle[where]
    return ink & above(certainty, 0)


def _tiles_of(cells: Picture, shape: tuple[int, ...]) -> Picture:
    """Which tiles of a picture of this shape hold the middle of one of these cells."""
    tiles = np.zeros([-(-side // TILE) for side in shape], bool)
    y, x = ((2 * np.arange(len(cells)) + 1) * side // (2 * len(cells) * TILE) for side in shape)
    rows, columns = np.nonzero(cells)
    tiles[y[rows], x[columns]] = True
    return tiles


def _search(grey: Picture, wanted: Picture, unseen: Picture) -> Picture:
    """At half size, 1 where ink is possible, 2 where likely and 3 where sure. It follows ink across tiles."""
    rows, columns = wanted.shape
    framed = cv2.copyMakeBorder(grey, CONTEXT, TILE + CONTEXT, CONTEXT, TILE + CONTEXT, cv2.BORDER_REPLICATE)
    tiles = sliding_window_view(framed, (TILE + 2 * CONTEXT, TILE + 2 * CONTEXT))[::TILE, ::TILE]
    certainty = np.zeros((rows, HALF, columns, HALF), np.uint8)
    while len(places := np.argwhere(wanted & unseen)[:BATCH]):
        y, x = places.T
        odds = run_network("ink", tiles[y, x, ..., None])[..., 0]
        certainty[y, :, x] = np.digitize(odds[:, MARGIN:-MARGIN, MARGIN:-MARGIN], (POSSIBLE, LIKELY, SURE))
        unseen[y, x] = False
        tile, down, across = np.nonzero(BORDERS @ (odds > LIKELY) @ BORDERS.T)
        wanted[(y[tile] + down - 1).clip(0, rows - 1), (x[tile] + across - 1).clip(0, columns - 1)] = True
    return certainty.reshape(rows * HALF, columns * HALF)
