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
    parts_touching,
    shrink,
    stretched,
    window,
)

TILE = 32  # pixels
CONTEXT = 8  # pixels around a tile that the network also sees
BATCH = 8  # tiles; more would not fit the processor's cache
# Log odds of ink in a cell, above which its tile is looked at. A pane's own edge is as sharp as ink.
SUSPECT, SUSPECT_AT_EDGE = -1.5, 0.8
SURE, LIKELY = 2.0, -0.5  # log odds of ink. A mark is sure somewhere, and goes on for as long as it is likely
SPECK, LONE = 4, 5  # at half size: the width of a speck, and half its distance from any other ink
SCALE_ZONE = 6  # cells from the edge of a pane
STRIP = 3  # half the width in pixels of a strip that goes with the marks beside it
FRINGE = 1  # pixels around a mark that its smoothing reaches

HALF, MARGIN = TILE // 2, CONTEXT // 2  # the same in the network's answer, which is half the size
# Which parts of that answer lie by the tile before, in the tile itself, and by the tile after.
_PLACES = np.arange(-MARGIN, HALF + MARGIN)
BORDERS = np.float32([_PLACES < 1, (_PLACES >= 0) & (_PLACES < HALF), _PLACES >= HALF - 1])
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
    where = window(cv2.boundingRect(certainty), 1)
    certainty[where] = parts_touching(certainty[where].copy(), above(certainty[where], 1))
    _spare_specks(certainty, stretched(shrink(framed(in_field, 1), SCALE_ZONE)[1:-1, 1:-1], certainty.shape))
    ink = stretched(certainty, np.multiply(certainty.shape, 2))
    marks = grow(ink[: grey.shape[0], : grey.shape[1]], FRINGE)
    # A strip between marks, or between a mark and the pane's edge, is mostly the ground of the writing.
    where = window(cv2.boundingRect(marks), 3 * STRIP)
    marks[where] = grow(marks[where], STRIP) & ~opened(field[where] & ~marks[where], STRIP)
    return marks


def _spare_specks(ink: Picture, middle: Picture) -> None:
    """A lone speck may be a calcification, however sharp. Only by the pane's edge is it a dot of a scale."""
    for outline in cv2.findContours(grow(ink, LONE), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if max(width, height) <= SPECK + 2 * LONE and middle[top + height // 2, left + width // 2]:
            ink[top : top + height, left : left + width] = 0


def _tiles_of(cells: Picture, shape: tuple[int, ...]) -> Picture:
    """Which tiles of a picture of this shape hold the middle of one of these cells."""
    tiles = np.zeros([-(-side // TILE) for side in shape], bool)
    y, x = ((2 * np.arange(len(cells)) + 1) * side // (2 * len(cells) * TILE) for side in shape)
    rows, columns = np.nonzero(cells)
    tiles[y[rows], x[columns]] = True
    return tiles


def _search(grey: Picture, wanted: Picture, unseen: Picture) -> Picture:
    """At half the size, 1 where ink is likely and 2 where it is sure. Ink is followed from tile to tile."""
    rows, columns = wanted.shape
    framed = cv2.copyMakeBorder(grey, CONTEXT, TILE + CONTEXT, CONTEXT, TILE + CONTEXT, cv2.BORDER_REPLICATE)
    tiles = sliding_window_view(framed, (TILE + 2 * CONTEXT, TILE + 2 * CONTEXT))[::TILE, ::TILE]
    certainty = np.zeros((rows, HALF, columns, HALF), np.uint8)
    while len(places := np.argwhere(wanted & unseen)[:BATCH]):
        y, x = places.T
        odds = run_network("ink", tiles[y, x, ..., None])[..., 0]
        certainty[y, :, x] = np.digitize(odds[:, MARGIN:-MARGIN, MARGIN:-MARGIN], (LIKELY, SURE))
        unseen[y, x] = False
        tile, down, across = np.nonzero(BORDERS @ (odds > SURE) @ BORDERS.T)
        wanted[(y[tile] + down - 1).clip(0, rows - 1), (x[tile] + across - 1).clip(0, columns - 1)] = True
    return certainty.reshape(rows * HALF, columns * HALF)
