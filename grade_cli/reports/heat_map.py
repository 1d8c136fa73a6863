"""The picture of `explain`: the tissue, the evidence on it, and captions. It shows nothing but the view."""

import io
import textwrap
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from grade_cli.arrays import Floats, Mask
from grade_cli.features.view import View

Pixels = NDArray[np.uint8]  # RGB

PANEL = (560, 460)  # the most that one picture takes: width, height
SMALL_PANEL = (368, 260)
FOR, AGAINST = (255, 140, 0), (40, 130, 255)  # orange and blue, which the colour-blind can tell apart
_DRAWN, _FOUND = (255, 210, 60), (90, 255, 140)
_PAPER, _INK, _FAINT_INK = (16, 20, 26), (240, 240, 240), (170, 178, 190)
_MARGIN, _LINE, _LEAST_WIDTH = 16, 22, 720
_OPACITY = 0.6  # of the strongest heat


class Panel(NamedTuple):
    pixels: Pixels
    caption: str


def tissue_picture(view: View, within: tuple[int, int] = PANEL) -> Pixels:
    """As large as fits `within`, and blank outside the tissue."""
    picture = np.dstack([view.grey] * 3) if view.colour is None else view.colour
    shown = np.where(view.field[..., None], picture, np.array(_PAPER, np.uint8))
    return fitted(shown, within)


def with_outline(picture: Pixels, region: Mask, *, found: bool) -> Pixels:
    """`region` covers the picture, at any size."""
    cells = cv2.resize(region.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    lines = cv2.findContours(cells, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return np.asarray(
        cv2.drawContours(picture.copy(), lines, -1, _FOUND if found else _DRAWN, 1, cv2.LINE_AA), np.uint8
    )


def heat_picture(view: View, heat: Floats) -> Pixels:
    """Positive heat in orange and negative in blue, with a line round the hottest tenth of the tissue."""
    picture = tissue_picture(view)
    size = picture.shape[1::-1]
    field = cv2.resize(view.field.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    shown = cv2.resize(heat.astype(np.float32), size, interpolation=cv2.INTER_LINEAR) * field
    strength = np.clip(shown / max(float(np.quantile(np.abs(shown[field]), 0.99)), 1e-30), -1, 1)
    opacity = _OPACITY * np.abs(strength)[..., None]
    colour = np.where(strength[..., None] > 0, FOR, AGAINST)
    picture = (picture * (1 - opacity) + colour * opacity + 0.5).astype(np.uint8)
    hottest = shown > max(float(np.quantile(shown[field], 0.9)), 0)
    outlines = cv2.findContours(hottest.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    cv2.drawContours(picture, outlines, -1, (255, 225, 150), 1, cv2.LINE_AA)
    return np.asarray(picture)


def fitted(pixels: Pixels, within: tuple[int, int]) -> Pixels:
    height, width = pixels.shape[:2]
    zoom = min(within[0] / width, within[1] / height)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    return np.asarray(resized, np.uint8)


def sheet(title: str, text: str, rows: Sequence[Sequence[Panel]]) -> bytes:
    """A PNG of rows of captioned pictures, with a title above and the text below."""

    def room(panel: Panel) -> int:
        return max(panel.pixels.shape[1], int(_font(14).getlength(panel.caption))) + _MARGIN

    rows = [row for row in rows if row]
    width = max(_LEAST_WIDTH, *(_MARGIN + sum(map(room, row)) for row in rows))
    heights = [max(len(panel.pixels) for panel in row) + _LINE + _MARGIN for row in rows]
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, (width - 2 * _MARGIN) // 8)]
    headings = textwrap.wrap(title, (width - 2 * _MARGIN) // 11)
    top = 2 * _MARGIN + _LINE * len(headings)
    page = Image.new("RGB", (width, top + sum(heights) + _LINE * (len(lines) + 1) + _MARGIN // 2), _PAPER)
    pen = ImageDraw.Draw(page)
    pen.text((_MARGIN, _MARGIN), "\n".join(headings), _INK, _font(19))
    for row, height in zip(rows, heights, strict=True):
        left = _MARGIN
        for panel in row:
            pen.text((left, top), panel.caption, _FAINT_INK, _font(14))
            page.paste(Image.fromarray(panel.pixels), (left, top + _LINE))
            left += room(panel)
        top += height
    for line in lines:
        pen.text((_MARGIN, top), line, _INK, _font(14))
        top += _LINE
    pen.text((_MARGIN, top), "grade-cli: a research tool, not a medical device", _FAINT_INK, _font(12))
    encoded = io.BytesIO()
    page.save(encoded, "PNG", compress_level=2)
    return encoded.getvalue()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, found without its slow import. Pillow's own lacks the letters of most languages."""
    spec = find_spec("matplotlib")
    assert spec is not None
    return ImageFont.truetype(Path(str(spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
