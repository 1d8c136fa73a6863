"""Lays a NIfTI or NRRD label map on its image.

ITK-SNAP and 3D Slicer save it on the image's own grid: the first axis runs across the picture, the second
down it and the third through the frames. Other programs reverse or swap axes, and record that they did.
"""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.errors import check_shape, choose_label
from grade_cli.inputs.outlines.labels import Label, choose
from grade_cli.inputs.outlines.painted import fills_the_edge
from grade_cli.inputs.outlines.target import DEFAULT_PLANE, Plane, Target
from grade_cli.inputs.pictures import limits

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])  # NIfTI and Slicer count to the right and the front, unlike DICOM
REDRAW = "save it from ITK-SNAP or 3D Slicer with the image itself open, or as PNG"
SEVERAL_VALUES = f"it has several values for each voxel, not one label; {REDRAW}"
_AS_STORED = (0, 1, 2)
_MOST_VALUES = 255


@dataclass(frozen=True)
class Grid:
    """Where the voxels lie, in the coordinates of a `Plane`."""

    size: tuple[int, ...]  # of the three stored axes
    steps: NDArray[np.float64] | None  # a row for each; None if the file does not say
    origin: NDArray[np.float64]


class Turn(NamedTuple):
    """For across, down and through the frames: the stored axis, and whether it runs backwards."""

    axes: tuple[int, ...] = _AS_STORED
    backwards: tuple[bool, ...] = (False, False, False)


def check_volume(size: tuple[int, ...], bytes_each: int) -> None:
    if min(size) < 1:
        raise RowError("it claims a size of nothing; save it again")
    remedy = "outline a still or a shorter clip"
    limits.check_bytes(prod(size) * bytes_each, limits.MAX_LABEL_MAP_BYTES, "the label map", remedy)


def fit(grid: Grid, target: Target) -> Turn:
    """How the grid lies on the image. It needs only the header, so a misfit costs no memory."""
    target.require_unturned()
    turn = _turn(grid, target)
    width, height, slices = (grid.size[axis] for axis in turn.axes)
    if (width, height) == target.shape != (height, width):
        raise RowError(f"its width and height are swapped, so it may be turned or mirrored; {REDRAW}")
    check_shape((height, width), target.shape)
    limits.check_frames(slices)
    if slices == 1:
        target.require_stated_frame()
    elif target.frames not in (None, slices):
        raise RowError(f"it has {slices} slices and the image has {target.frames}; {REDRAW}")
    return turn


def outline_in(inside: Mask, turn: Turn, target: Target) -> Mask:
    """The slice of the frame that was read."""
    reversed_axes = tuple(axis for axis, is_reversed in enumerate(turn.backwards) if is_reversed)
    frames = np.flip(inside.transpose(turn.axes), reversed_axes).T
    outlined = [number for number, frame in enumerate(frames, 1) if frame.any()]
    number = 1 if len(frames) == 1 and outlined else target.frame_among(outlined)
    return np.array(frames[number - 1], order="C")


def labelled(voxels: NDArray[Any], wanted: str) -> Mask:
    """Of a map with numbers but no names. All slices count, since one may show only the fetus."""
    values: set[float] = set()
    for plane in voxels.T:
        values.update(np.unique(plane[plane != 0])[: _MOST_VALUES + 1].tolist())
        if len(values) > _MOST_VALUES or not np.allclose(list(values), np.round(list(values)), 0, 1e-3):
            raise RowError("it holds shades or probabilities, not labels; save the segmentation itself")
    by_label = {Label(round(value)): value for value in sorted(values)}
    chosen = choose(wanted, list(by_label))
    inside: Mask = voxels == by_label[chosen[0]] if chosen else np.zeros(voxels.shape, np.bool_)
    if not wanted and any(map(fills_the_edge, inside.T)):
        raise choose_label("it marks no region on an empty background", list(map(str, by_label)))
    return inside


def _turn(grid: Grid, target: Target) -> Turn:
    if grid.steps is not None:
        planes = [plane for plane in (target.plane, DEFAULT_PLANE) if plane]  # some readers ignore the first
        turns = [(turn, plane) for plane in planes if (turn := _along(grid.steps, grid.size, plane))]
        # A reversed axis is believed only if it starts from the far edge, and so covers the image.
        for turn, plane in turns:
            if _starts_at_corner(grid, grid.steps, turn, plane):
                return turn
        if any(turn == Turn() for turn, _ in turns):
            return Turn()
        if not _is_placeholder(grid.steps, grid.origin):
            raise RowError(f"its axes do not lie on the image's, so it may be turned or mirrored; {REDRAW}")
    if target.shape[0] == target.shape[1]:
        raise RowError(
            f"it records no orientation, and on a square image its rows may be the columns; {REDRAW}"
        )
    return Turn()


def _axes(plane: Plane) -> NDArray[np.float64]:
    return np.array([plane.across, plane.down, np.cross(plane.across, plane.down)])


def _along(steps: NDArray[np.float64], size: tuple[int, ...], plane: Plane) -> Turn | None:
    """None if the grid is oblique to the plane."""
    cosines = _axes(plane) @ (steps.T / np.linalg.norm(steps, axis=1))
    axes = tuple(abs(cosines).argmax(axis=1).tolist())
    nearest = cosines[_AS_STORED, axes]
    if not np.allclose(abs(nearest), 1, atol=1e-4):
        return None
    backwards = (bool(cosine < 0) and size[axis] > 1 for cosine, axis in zip(nearest, axes, strict=True))
    return Turn(axes, tuple(backwards))


def _starts_at_corner(grid: Grid, steps: NDArray[np.float64], turn: Turn, plane: Plane) -> bool:
    steps, size = steps[list(turn.axes)], np.take(grid.size, turn.axes)
    first = grid.origin + ((size - 1) * turn.backwards) @ steps
    voxels_away = _axes(plane) @ (first - plane.corner) / np.linalg.norm(steps, axis=1)
    return bool((abs(voxels_away[size > 1]) < 0.5).all())


def _is_placeholder(steps: NDArray[np.float64], origin: NDArray[np.float64]) -> bool:
    """The identity matrix, perhaps scaled, that scripts write for want of a real one."""
    return bool((np.sign(steps * RAS_TO_LPS) == np.eye(3)).all() and not origin.any())
