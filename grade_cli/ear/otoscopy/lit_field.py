"""The lit field of an otoscope photograph: what is seen through the speculum, without its surround."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.errors import Ungradable

Frame = NDArray[Any]

SAMPLED_SIDE = 160  # pixels along the longer side of the picture in which the field is found
DIM = 0.6  # a surround is darker than this share of the lit level
EDGE = 0.22  # the field ends this far from the surround's level towards its own
ROUND = 0.72  # a whole field fills this much of the circle round it
BLACK, WHITE = 16, 245
CAPTION_SIDE = 400  # like SAMPLED_SIDE, for finding text
STROKE = 70  # grey levels by which a letter outshines its background
LETTER = 25  # pixels in about one letter
RIM = 3  # sampled pixels in which a page blends with the photograph on it
LEAST_SHARE = 0.02  # of the picture


def resized(picture: Frame, size: tuple[int, int]) -> Frame:
    """`picture` at `size` (width, height), from a bounded number of its pixels."""
    step = max(1, min(picture.shape[1] // size[0], picture.shape[0] // size[1]) // 2)
    method = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC
    return cv2.resize(picture[step // 2 :: step, step // 2 :: step], size, interpolation=method)


def find_lit_field(picture: Frame) -> NDArray[np.uint8]:
    """255 in the field and 0 outside. A picture with no surround is all field. Raises Ungradable."""
    height, width = picture.shape[:2]
    level = _strongest_channel(picture, SAMPLED_SIDE)
    outline = _outline_between_bars(cv2.medianBlur(level, 5))  # the median wipes out text
    inside = np.zeros(level.shape, np.uint8)
    if outline is None:
        inside[:] = 255
    else:
        cv2.fillConvexPoly(inside, outline, 255)
        inside = cv2.erode(inside, np.ones((3, 3), np.uint8)).astype(np.uint8)
    lit = level[inside > 0]
    if lit.size < LEAST_SHARE * level.size or _is_blank(lit):
        raise Ungradable("the image is blank, or shows no lit ear: export a frame that does")

    field = np.zeros((height, width), np.uint8)
    if outline is None:
        field[:] = 255
    else:
        stretch = np.array([width / level.shape[1], height / level.shape[0]])
        cv2.fillConvexPoly(field, np.rint((outline + 0.5) * stretch - 0.5).astype(np.int32), 255)
        _cut_out_captions(picture, field)
    return field


def _cut_out_captions(picture: Frame, field: Frame) -> None:
    """Takes out of `field` each line of bright text that starts in the surround and runs into it."""
    level = _strongest_channel(picture, CAPTION_SIDE)
    inside = cv2.resize(field, level.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    strokes = cv2.morphologyEx(level, cv2.MORPH_TOPHAT, np.ones((7, 7), np.uint8)) > STROKE
    joined = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 17), np.uint8))
    _, line_of, boxes, _ = cv2.connectedComponentsWithStats(joined)
    outside = np.bincount(line_of[strokes & ~inside], minlength=len(boxes))
    stretch = len(field) / len(level)
    for left, top, width, height, area in boxes[1:][outside[1:] >= LETTER]:
        if width > height and area > 0.4 * width * height:  # hairs and glints do not fill a level box
            start, end = np.array([[left - 3, top - 3], [left + width + 3, top + height + 3]]) * stretch
            cv2.rectangle(field, start.astype(int), end.astype(int), 0, cv2.FILLED)


def _strongest_channel(picture: Frame, side: int) -> Frame:
    """At `side` pixels along the longer side. An inflamed drum is bright in red alone."""
    height, width = picture.shape[:2]
    zoom = side / max(height, width)
    small = resized(picture, (max(8, round(width * zoom)), max(8, round(height * zoom))))
    return np.asarray(np.maximum.reduce(cv2.split(small)))


def _is_blank(levels: Frame) -> bool:
    low, high = np.quantile(levels, (0.05, 0.95))  # which leaves out a line or two of text
    return bool(high < BLACK or high == low)


def _outline_between_bars(level: Frame) -> Frame | None:
    """The field's convex outline, or None if the picture is all field."""
    top, bottom = _bar(level), len(level) - _bar(level[::-1])
    left, right = _bar(level.T), len(level.T) - _bar(level.T[::-1])
    outline = _outline(level[top:bottom, left:right])
    if outline is not None:
        return outline + np.array([left, top], np.int32)
    if (bottom - top, right - left) == level.shape:
        return None
    return np.array([(left, top), (right - 1, top), (right - 1, bottom - 1), (left, bottom - 1)], np.int32)


def _bar(level: Frame) -> int:
    """The rows of a banner along the top: mostly of one level, and ending in a step right across."""
    rows = level[: len(level) // 3].astype(int)
    plain = np.abs(rows - np.median(rows[0])) <= 2
    steps = np.flatnonzero((plain[:-2] & (np.abs(rows[2:] - rows[:-2]) > 8)).mean(axis=1) > 0.8)
    return int(steps[-1]) + 2 if len(steps) else 0


def _outline(level: Frame) -> Frame | None:
    """The field's convex outline, or None if there is no surround."""
    contrast = _against_surround(level)
    if contrast is None:
        return None
    outline = _main_patch(contrast)
    left, top, width, height = cv2.boundingRect(outline)
    # An oblong is a photograph on a page or between bars, and may have a surround of its own.
    if _is_oblong(outline):
        inner = _outline(level[top + RIM : top + height - RIM, left + RIM : left + width - RIM])
        if inner is not None:
            return inner + np.array([left + RIM, top + RIM], np.int32)
    return outline


def _against_surround(level: Frame) -> Frame | None:
    """The pixels that stand out from a dim or a paper-white surround, if the corners show one."""
    side = max(2, min(level.shape) // 10)
    ends = np.s_[:side], np.s_[-side:]
    corners = np.sort([np.median(level[rows, columns]) for rows in ends for columns in ends])
    if corners[0] >= WHITE:
        return level < WHITE
    split = cv2.threshold(level, 0, 255, cv2.THRESH_OTSU)[0]
    lit = np.quantile(level[level >= split], 0.75)
    surround = corners[2]  # a label or a reflection may light one corner
    if surround >= DIM * lit:
        return None
    return np.asarray(level > surround + EDGE * (lit - surround))


def _main_patch(standing_out: Frame) -> Frame:
    """The hull of the largest patch, with its neighbours if it is only part of a disc that wax has split."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    solid = cv2.morphologyEx(standing_out.astype(np.uint8), cv2.MORPH_OPEN, disc)
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not patches:
        return np.zeros((1, 2), np.int32)
    hull = cv2.convexHull(max(patches, key=cv2.contourArea))
    centre, radius = cv2.minEnclosingCircle(hull)
    if cv2.contourArea(hull) < ROUND * np.pi * radius**2 and not _is_oblong(hull):
        near = [each for each in patches if np.hypot(*(each[:, 0] - centre).T).max() < 1.6 * radius + 1]
        hull = cv2.convexHull(np.concatenate(near))
    return hull[:, 0]


def _is_oblong(outline: Frame) -> bool:
    _, _, width, height = cv2.boundingRect(outline)
    return cv2.contourArea(outline) > 0.96 * (width - 1) * (height - 1) and min(width, height) > 16
