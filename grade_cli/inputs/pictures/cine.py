"""Chooses the frame of a clip to read, holding no more than two at a time."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from grade_cli.errors import RowError
from grade_cli.inputs.pictures.records import Scan

CANDIDATES = 9
_ECHO = (12, 235)  # darker is background; brighter is text or a flash
_STEEPEST = 64  # so that a drawn line counts for no more than strong speckle
_FLOW_CHROMA = 48


def read_frame(decode: Callable[[int], Scan], frames: int, frame: int | None) -> Scan:
    """`frame`, or else the best of a few spread evenly over the clip. `decode` counts from 0."""

    def read(number: int) -> Scan:
        return replace(decode(number - 1), frames=frames, frame=number)

    if frame is not None and not 1 <= frame <= frames:
        remedy = "leave `frame` empty" if frames == 1 else f"give a `frame` from 1 to {frames}"
        raise RowError(f"there is no frame {frame}, as the file has {frames}; {remedy}")
    if frame is not None or frames == 1:
        return read(frame or 1)
    numbers = np.linspace(1, frames, min(frames, CANDIDATES)).round()
    return max((read(int(number)) for number in numbers), key=_detail)


def _detail(scan: Scan) -> float:
    """Fine detail summed over the echoes: blur lowers it, and so does a half-empty sector."""
    detail = np.minimum(cv2.convertScaleAbs(cv2.Laplacian(scan.grey, cv2.CV_16S)), _STEEPEST)
    # Only where the neighbours are echoes too, since the edge of a sector or a letter is no detail.
    is_echo = (scan.grey >= _ECHO[0]) & (scan.grey <= _ECHO[1])
    detail *= cv2.erode(is_echo.view(np.uint8), np.ones((3, 3), np.uint8))
    if scan.colour is not None:
        # Flow hides tissue. A tint is coloured too, but lowers every frame alike.
        red, green, blue = cv2.split(scan.colour)
        chroma = np.maximum(cv2.absdiff(red, green), cv2.absdiff(green, blue))
        detail >>= (chroma > _FLOW_CHROMA).view(np.uint8) * 2
    panes = [
        detail[region.top : region.bottom, region.left : region.right]
        for region in scan.regions
        if region.kind == "tissue"
    ]
    return sum(cv2.norm(pane, cv2.NORM_L1) for pane in panes or [detail])
