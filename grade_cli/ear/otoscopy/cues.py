"""The four words of the vocabulary that need nothing learnt (Kuruvilla et al., 2012, section 3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Mask
from grade_cli.ear.otoscopy.segmentation import equivalent_radius, find_membrane, rescaled, smoothed
from grade_cli.features.view import View

RADIUS = 80  # pixels of every membrane's radius, so that lengths scale with the membrane
WINDOW = 24  # the radius of the neighbourhood in which a hollow is sought
SEARCH = 30  # how far its centre may lie from the membrane's, along either axis
CONTRAST = 0.1  # the change in brightness, as a share of the median, over which a pixel turns bright
DIRECTIONS = 36
BUBBLE_EDGES = 0.02, 0.04  # Canny's two thresholds, as shares of the mean brightness a pixel


@dataclass(frozen=True)
class Membrane:
    """The segmented eardrum at a standard size and exposure."""

    colour: Floats  # RGB, scaled to a mean grey of 1
    mask: Mask

    @classmethod
    def of(cls, view: View) -> Self:
        assert view.colour is not None
        found = find_membrane(view)
        left, top, width, height = cv2.boundingRect(found.view(np.uint8))
        crop = np.s_[top : top + height, left : left + width]
        colour, mask = rescaled(view.colour[crop], found[crop], RADIUS / equivalent_radius(found))
        colour += 1  # so that a black membrane has a brightness to divide by
        return cls(colour / cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)[mask].mean(), mask)

    @cached_property
    def grey(self) -> Floats:
        return np.asarray(cv2.cvtColor(self.colour, cv2.COLOR_RGB2GRAY), np.float32)


def concavity(membrane: Membrane) -> tuple[float, tuple[int, int]]:
    """The greatest ratio of a ring's brightness to that of the disc within it, and its (row, column)."""
    weight = membrane.mask.astype(np.float32)
    layers = cv2.merge([membrane.grey * weight, weight])
    distance = np.hypot(*np.ogrid[-WINDOW : WINDOW + 1, -WINDOW : WINDOW + 1])
    places = np.argwhere(membrane.mask)
    offsets = np.abs(places - places.mean(axis=0)).max(axis=1)
    rows, columns = places[offsets <= offsets.min() + SEARCH].T

    def sums(radius: float) -> Floats:
        disc = (distance <= radius).astype(np.float32)
        return np.asarray(cv2.filter2D(layers, -1, disc, borderType=cv2.BORDER_CONSTANT)[rows, columns].T)

    whole = sums(WINDOW)
    discs = [sums(share * WINDOW) for share in (0.25, 0.5, 0.75)]
    ratios = np.max([_mean(whole - disc) / _mean(disc) for disc in discs], axis=0)
    best = ratios.argmax()
    return float(ratios[best]), (int(rows[best]), int(columns[best]))


def _mean(sums: Floats) -> Floats:
    """Of a total and a count, with one average pixel added lest either be zero."""
    return np.asarray((sums[0] + 1) / (sums[1] + 1))


def light(membrane: Membrane, centre: tuple[int, int]) -> float:
    """The greatest ratio between the brightly lit shares on the two sides of a line through `centre`."""
    grey = membrane.grey[membrane.mask]
    # A soft threshold: under a hard one, the faintest slope would make one whole side bright.
    bright = (1 + np.tanh((grey / np.median(grey) - 1) / (2 * CONTRAST))) / 2
    angles = np.arctan2(*(np.argwhere(membrane.mask) - centre).T)
    sectors = np.floor(angles / (2 * np.pi) * DIRECTIONS).astype(int) % DIRECTIONS
    turns = np.arange(DIRECTIONS)
    halves = (turns - turns[:, None]) % DIRECTIONS < DIRECTIONS // 2
    lit, area = (halves @ np.bincount(sectors, each, DIRECTIONS) for each in (bright, None))
    shares = (lit + 0.5) / (area + 1)
    return float((shares / np.roll(shares, DIRECTIONS // 2)).max())


def grey_variance(membrane: Membrane) -> float:
    return float(membrane.grey[membrane.mask].var())


def bubbles(membrane: Membrane) -> float:
    """The share of the membrane that lies between close, parallel edges in red or in green."""
    edges: NDArray[Any] = np.zeros(membrane.mask.shape, np.uint8)
    # Sobel's kernel gives 8 times the slope; Canny wants whole numbers.
    unit = 1000
    for channel in cv2.split(smoothed(membrane.colour, membrane.mask, 1))[:2]:
        across, down = (
            cv2.Sobel(channel, -1, *order, scale=unit / 8).clip(-unit, unit).astype(np.int16)
            for order in ((1, 0), (0, 1))
        )
        edges |= cv2.Canny(across, down, unit * BUBBLE_EDGES[0], unit * BUBBLE_EDGES[1], L2gradient=True)
    # Closing fills the band between the two sides of a thin line, and opening then drops lone edges.
    filled = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    bands = cv2.morphologyEx(filled, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    clear_of_rim = cv2.erode(membrane.mask.view(np.uint8), np.ones((9, 9), np.uint8))
    return cv2.countNonZero(cv2.bitwise_and(bands, clear_of_rim)) / np.count_nonzero(membrane.mask)
