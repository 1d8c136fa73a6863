"""The paper's reader and developer views. Each class has a named lane, so colour is never the only cue."""

import re
from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from grade_cli.arrays import Indices
from grade_cli.ear.oct.modality import OctView
from grade_cli.ear.oct.surfaces import radial_thickness

Colour = tuple[int, int, int]
Canvas = NDArray[np.uint8]

GREEN, YELLOW, RED, BLUE = (0, 175, 110), (245, 225, 60), (230, 60, 40), (70, 120, 220)
_OTHERS = ((204, 121, 167), (230, 159, 0), (86, 200, 233), (200, 200, 200))
_NAMED = {"^(normal|healthy|control|0)$": GREEN, "fluid|effusion|^2$": RED, "biofilm|^1$": YELLOW}
_TOP, _BOTTOM = (0, 230, 255), (255, 130, 255)
WIDTH, MAX_HEIGHT, LEGEND, LANE = 750, 900, 210, 20  # pixels


def reader_view(view: OctView, votes: Indices, classes: Sequence[str], title: str) -> Canvas:
    return np.asarray(_sheet(view, votes, classes, title)[0])


def developer_view(view: OctView, votes: Indices, classes: Sequence[str], title: str) -> Canvas:
    sheet, top = _sheet(view, votes, classes, title)
    pen, surfaces = ImageDraw.Draw(sheet), view.surfaces
    height, width = view.grey.shape
    across = LEGEND + (surfaces.lines + 0.5) * WIDTH / width
    curves = (
        ("top surface (solid)", surfaces.top, _TOP, 1),
        ("bottom surface (dashed)", surfaces.bottom, _BOTTOM, 2),
    )
    for row, (name, depths, colour, every) in enumerate(curves, 1):
        down = top + (depths.clip(0, height - 1) + 0.5) * (sheet.height - top) / height
        for start in np.flatnonzero((np.diff(surfaces.lines) == 1) & (across[1:] // 8 % every == 0)):
            pen.line([(across[end], down[end]) for end in (start, start + 1)], colour, 2)
        _write(pen, top + row * LANE, name, colour)
    thickness = np.median(radial_thickness(surfaces, view.depth_um, view.width_um)[0])
    _write(pen, top + 3 * LANE, f"median thickness {thickness:.0f} um")
    return np.asarray(sheet)


def class_colours(classes: Sequence[str]) -> list[Colour]:
    spare = cycle(_OTHERS)
    return [
        next((colour for words, colour in _NAMED.items() if re.search(words, name)), None) or next(spare)
        for name in classes
    ]


def _sheet(view: OctView, votes: Indices, classes: Sequence[str], title: str) -> tuple[Image.Image, int]:
    """The title, the lanes and the scan, and the row at which the scan starts."""
    height, width = view.grey.shape
    tall = int(np.clip(WIDTH * height * view.depth_um / (width * view.width_um), 5 * LANE, MAX_HEIGHT))
    names, colours = [*classes, "not measured"], [*class_colours(classes), BLUE]
    top = (len(names) + 2) * LANE
    sheet = Image.new("RGB", (LEGEND + WIDTH, top + tall), (28, 28, 28))
    scan = cv2.resize(view.grey, (WIDTH, tall), interpolation=cv2.INTER_AREA)
    sheet.paste(Image.fromarray(scan), (LEGEND, top))
    pen = ImageDraw.Draw(sheet)
    _write(pen, 6, title, size=19)
    lanes = np.full(width, len(classes))
    lanes[view.surfaces.lines] = votes
    shown = lanes[np.arange(WIDTH) * width // WIDTH]
    for lane, (name, colour) in enumerate(zip(names, colours, strict=True)):
        row = (lane + 2) * LANE - 2
        share = f" {np.mean(votes == lane):.0%}" if lane < len(classes) else ""
        _write(pen, row, f"{name[:20]}{share}", colour)
        pen.rectangle((LEGEND, row, LEGEND + WIDTH, row + LANE - 4), (48, 48, 48))
        for column in (LEGEND + np.flatnonzero(shown == lane)).tolist():
            pen.line((column, row, column, row + LANE - 4), colour)
    return sheet, top


def _write(
    pen: ImageDraw.ImageDraw, row: int, text: str, colour: Colour = (255, 255, 255), size: int = 15
) -> None:
    pen.text((8, row), text, colour, ImageFont.load_default(size))
