"""Terse, typed forms of the OpenCV calls that the tissue mask is made of. A mask holds 0 or 255."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np

# An array of uint8, unless its use says otherwise. OpenCV's annotations lose the type of the elements.
Picture: TypeAlias = Any
Window: TypeAlias = tuple[slice, slice]


@cache
def box(width: int, height: int | None = None) -> Picture:
    return np.ones((height or width, width), np.uint8)


def above(picture: Picture, level: float) -> Picture:
    return cv2.threshold(picture, level, 255, cv2.THRESH_BINARY)[1]


def grow(mask: Picture, radius: int) -> Picture:
    return cv2.dilate(mask, box(2 * radius + 1))


def shrink(mask: Picture, radius: int) -> Picture:
    return cv2.erode(mask, box(2 * radius + 1))


def opened(picture: Picture, radius: int) -> Picture:
    """What is left of the picture without its bright parts thinner than 2 * radius + 1."""
    return grow(shrink(picture, radius), radius)


def stretched(picture: Picture, shape: Sequence[int]) -> Picture:
    """The picture at another height and width, with no new levels."""
    if picture.shape[:2] == tuple(shape[:2]):
        return picture
    return cv2.resize(picture, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def reduced(picture: Picture, factor: int) -> Picture:
    """The means of squares of pixels. OpenCV is much faster when they divide the picture exactly."""
    height, width = picture.shape[0] // factor, picture.shape[1] // factor
    whole_squares = picture[: height * factor, : width * factor]
    return cv2.resize(whole_squares, (width, height), interpolation=cv2.INTER_AREA)


def framed(picture: Picture, width: int) -> Picture:
    return cv2.copyMakeBorder(picture, width, width, width, width, cv2.BORDER_CONSTANT, value=(0,))


def window(rectangle: Sequence[int], margin: int = 0) -> Window:
    left, top, width, height = rectangle
    return slice(max(top - margin, 0), top + height + margin), slice(
        max(left - margin, 0), left + width + margin
    )


def outlines(mask: Picture) -> Sequence[Picture]:
    """The outer contour of each part, as (n, 1, 2) points of x and y."""
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def plain_rows(picture: Picture) -> Picture:
    """The indices of the rows that have one level."""
    return np.flatnonzero(picture.min(axis=1) == picture.max(axis=1))


def places_of(mask: Picture) -> Picture:
    """The flat indices of the mask's pixels."""
    return np.flatnonzero(mask > 0)


def parts_touching(mask: Picture, seeds: Picture) -> Picture:
    labels: Picture
    count, labels = cv2.connectedComponents(mask)
    chosen, parts, places = np.zeros(count, np.uint8), np.zeros_like(mask), places_of(mask)
    chosen[labels.take(places_of(seeds & mask))] = 255
    parts.ravel()[places] = chosen.take(labels.take(places))
    return parts
