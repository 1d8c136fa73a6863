"""Find the B-mode panes, and give each the dark tissue and shadows that lie within its outline."""

from itertools import pairwise

import cv2
import numpy as np

from grade_cli.features.tissue.echoes import read_screen
from grade_cli.features.tissue.pixels import Picture, Window, filled, outlines, shrink
from grade_cli.inputs.pictures.records import Region

LEAST_PANE = 0.12  # of the largest patch of echoes
LEAST_PIECE = 0.01
STREAKED = 1.8  # times the grain of B-mode
LEAST_BAY = 8  # samples of outline


def _declared_panes(regions: tuple[Region, ...], shape: tuple[int, ...], step: int) -> list[Picture]:
    """A sampled mask of each place where the scanner says that B-mode lies; of everywhere, if it does not."""

    def samples(region: Region) -> Window:
        edges = region.left, region.top, region.right, region.bottom
        left, top, right, bottom = (-((step // 2 - edge) // step) for edge in edges)
        return slice(top, bottom), slice(left, right)

    everywhere = Region("tissue", 0, 0, shape[1] * step, shape[0] * step)
    panes = []
    for tissue in [region for region in regions if region.kind == "tissue"] or [everywhere]:
        pane = np.zeros(shape, np.uint8)
        pane[samples(tissue)] = 255
        for region in regions:
            if region.kind == "other" and not _holds(region, tissue):
                pane[samples(region)] = 0
        panes.append(pane)
    return panes


def _holds(outer: Region, inner: Region) -> bool:
    across = outer.left <= inner.left and inner.right <= outer.right
    return across and outer.top <= inner.top and inner.bottom <= outer.bottom


def find_field(small: Picture, regions: tuple[Region, ...], step: int) -> tuple[Picture, int]:
    """The mask of the panes in a picture sampled at `step`, and the level that stands for no echo."""
    screen = read_screen(small)
    strength = cv2.absdiff(small, np.full_like(small, screen.black)) & screen.echoes
    # An edge that the scanner drew is as bright at its rim as further in; an echo's edge fades.
    inner = cv2.divide(cv2.blur(strength, (9, 9)), cv2.blur(screen.echoes, (9, 9)), scale=255)
    drawn = strength > inner // 2
    field = np.zeros_like(small)
    for allowed in _declared_panes(regions, small.shape, step):
        if pieces := sorted(outlines(screen.echoes & allowed), key=cv2.contourArea, reverse=True):
            panes = _choose_panes(small, pieces, drawn & (strength > 3))
            field |= filled(small.shape, *(_close_shadows(pane, drawn) for pane in panes)) & allowed
    return field & ~screen.panels, screen.black


def _choose_panes(small: Picture, pieces: list[Picture], drawn: Picture) -> list[Picture]:
    """Scanners put B-mode first, top left. Any other piece is its twin, its far part, or is dropped."""
    largest = cv2.contourArea(pieces[0])
    pieces = [piece for piece in pieces if cv2.contourArea(piece) >= LEAST_PIECE * largest]
    first = pieces[0]
    for piece in pieces[1:]:
        if cv2.contourArea(piece) >= LEAST_PANE * largest and _precedes(small, piece, first):
            first = piece
    panes = [first]
    for piece in pieces:
        if piece is first:
            continue
        if _are_twins(small, piece, first) and not _bridge(first, piece, drawn):
            panes.append(piece)
            continue
        for index, pane in enumerate(panes):
            if ends := _bridge(pane, piece, drawn):
                joined = cv2.line(filled(small.shape, pane, piece), *ends, (255,), 3)
                panes[index] = max(outlines(joined), key=len)
                break
    return panes


def _precedes(small: Picture, piece: Picture, other: Picture) -> bool:
    """Whether `piece` is a pane above a wide `other`, or left of a streaked one. A strip is no pane."""
    left, top, width, height = cv2.boundingRect(piece)
    other_left, other_top, other_width, other_height = cv2.boundingRect(other)
    if not 0.25 < width / height < 4:
        return False
    if top + height <= other_top + 2:
        return other_width > 1.5 * other_height
    is_beside = left + width <= other_left + 2 and width > other_width / 2
    return is_beside and _grain(small, other) > _grain(small, piece) and _is_trace(small, other, piece)


def _is_trace(small: Picture, piece: Picture, pane: Picture) -> bool:
    """Beside a pane, a trace is streaked along or across time, or is a rectangle where the pane is a fan."""
    streaks = _grain(small, piece) / _grain(small, pane)
    is_odd_shape = _squareness(piece) > 0.93 and _squareness(pane) < 0.8 and streaks > 1
    return is_odd_shape or not 1 / STREAKED < streaks < STREAKED


def _squareness(piece: Picture) -> float:
    width, height = cv2.boundingRect(piece)[2:]
    return cv2.contourArea(cv2.convexHull(piece)) / (width * height)


def _are_twins(small: Picture, piece: Picture, first: Picture) -> bool:
    """The panes of a split screen are alike in size and grain."""
    unlike = np.abs(np.log(np.divide(cv2.boundingRect(piece)[2:], cv2.boundingRect(first)[2:])))
    if unlike.max() < 0.05:
        return True
    if unlike[0] > 0.5 or cv2.contourArea(piece) < 0.3 * cv2.contourArea(first):
        return False
    return not _is_trace(small, piece, first)


def _grain(small: Picture, piece: Picture) -> float:
    """How much more the piece changes down than across."""
    inside = shrink(filled(small.shape, piece), 1)[1:, 1:]
    down = cv2.mean(cv2.absdiff(small[1:, 1:], small[:-1, 1:]), inside)[0]
    across = cv2.mean(cv2.absdiff(small[1:, 1:], small[1:, :-1]), inside)[0]
    return (down + 0.1) / (across + 0.1)


def _bridge(pane: Picture, piece: Picture, drawn: Picture) -> tuple[list[int], list[int]] | None:
    """The nearest points of two pieces, if both fade towards each other, as they do across fluid."""
    left, top, width, height = cv2.boundingRect(piece)
    rows, columns = drawn.shape
    inwards = min((left + width) / columns, (top + height) / rows, 1 - left / columns, 1 - top / rows)
    if inwards < 0.1 or max(width, height) > 8 * min(width, height):  # a tool bar or a scale
        return None
    ours, theirs = (points[:: 1 + len(points) // 100, 0] for points in (pane, piece))
    distance = np.abs(ours[:, None] - theirs).sum(axis=2)
    for points, reach in ((ours, distance.min(axis=1)), (theirs, distance.min(axis=0))):
        facing = points[reach <= np.sort(reach)[len(reach) // 5]]
        if drawn[facing[:, 1], facing[:, 0]].mean() > 0.5:
            return None
    if distance.min() > max(drawn.shape) / 3:
        return None
    our, their = divmod(int(distance.argmin()), len(theirs))
    return ours[our].tolist(), theirs[their].tolist()


def _close_shadows(outline: Picture, drawn: Picture) -> Picture:
    """Cut across each bay of the outline, unless the scanner drew it."""
    corners: Picture = np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    points = np.roll(outline[:, 0], -corners[0], axis=0)
    points = np.vstack([points, points[:1]])
    corners = np.append(corners - corners[0], np.int32(len(outline)))
    keep = np.zeros(len(points), bool)
    keep[corners] = True
    _, top, _, height = cv2.boundingRect(outline)
    for start, end in pairwise(corners.tolist()):
        if end - start >= LEAST_BAY:
            keep[start:end] |= _is_drawn_bay(points[start : end + 1], drawn, top + height / 8)
    return points[keep]


def _is_drawn_bay(shore: Picture, drawn: Picture, near_field: float) -> bool:
    """Whether a bay is the probe's face, a box or a gap between panes, rather than fluid or a shadow."""
    x, y = shore.T
    if y.max() < near_field:  # the face, however faint the echoes under it
        return True
    if min(y[0], y[-1]) - y.min() > abs(x[0] - x[-1]):  # only a shadow reaches up so far
        return False
    is_smooth = len(cv2.approxPolyDP(shore, 1.5, closed=False)) <= 4 + len(shore) / 12
    return bool(is_smooth and drawn[y, x].mean() > 0.6)


def enlarge(field: Picture, step: int, shape: tuple[int, ...]) -> Picture:
    """The sampled field at full size. Its edge runs through the last samples, so it holds no backdrop."""
    polygons = []
    for outline in cv2.findContours(field, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = outline[:, 0] * step + step // 2
        points = np.where(outline[:, 0] == 0, 0, points)  # what reaches a side of the picture still does
        last = np.array(field.shape[::-1]) - 1
        polygons.append(np.where(outline[:, 0] == last, shape[::-1], points).astype(np.int32))
    return cv2.fillPoly(np.zeros(shape, np.uint8), polygons, (255,))
