"""A short code that an image shares with its copies, and from which no picture can be recovered.

The tissue is laid on a coarse grid in four ways, since no one way suits every kind of copy. Each time its
texture is evened out in contrast, and only the signs of some fixed random sums of it are kept (Charikar,
STOC 2002). Two such codes differ in about half of their bits, unless the texture is the same.

Model files store fingerprints, so a change to anything here hides their training images from `eval --model`.
"""

import hashlib
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats
from grade_cli.features.tissue import Tissue

CODES = 4
CODE_BITS = 256
SIZE = CODES * CODE_BITS // 8

GRID = 56  # cells a side
SHRUNK_SIDE = 200  # pixels, at least, of the picture from which the grid is read
FAINT = 0.4  # grey levels of grain that rounding alone can leave
WIDEST_LINE = 7  # cells that a drawn edge or a line of text can disturb
INK = 12  # times the usual grain, from which a mark may be a graphic that other pictures bear too
FLAT = 4  # grey levels of spread, under which there is no picture
LEAST_CELLS = 200  # with texture; fewer could agree by chance

Area = tuple[float, float, float, float]  # left, top, width and height


def fingerprint(tissue: Tissue) -> bytes:
    """`SIZE` bytes, to be compared by `copies`. A code of zeros means no texture, and matches nothing."""
    step = max(1, min(int(tissue.grey.size**0.5 / SHRUNK_SIDE), *tissue.grey.shape))
    grey, field = (
        cv2.resize(each, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(np.float32)
        for each in (tissue.grey, tissue.field.view(np.uint8) * np.uint8(255))
    )
    height, width = (side / step for side in tissue.grey.shape)
    boxes: list[Area] = [
        (0, 0, width, height),  # holds whatever becomes of the field's edge
        (0, height - 0.75 * width, width, 0.75 * width),  # and whatever is added or cut off above
        _bright_part(grey),  # holds wherever the tissue lies, with or without its dark parts
        _bounds(field),  # holds wherever the tissue lies, at any gain
    ]
    textures = np.array([_texture(_on_grid(grey, box), _on_grid(field, box) > 250).ravel() for box in boxes])
    if textures.any():
        return np.packbits(textures @ _signs().T > 0).tobytes()
    # So smooth a picture cannot be told from its like, and only the very same pixels are a copy.
    pixels = tissue.grey[tissue.field]
    return (
        hashlib.shake_128(pixels.tobytes()).digest(SIZE)
        if pixels.size and pixels.std() > FLAT
        else bytes(SIZE)
    )


def _bright_part(grey: Floats) -> Area:
    """Two standard deviations to each side of the centre of brightness."""
    moments = cv2.moments(grey)
    x, y, across, down = (moments[name] / max(moments["m00"], 1) for name in ("m10", "m01", "mu20", "mu02"))
    width, height = 4 * abs(across) ** 0.5, 4 * abs(down) ** 0.5
    return x + 0.5 - width / 2, y + 0.5 - height / 2, width, height


def _bounds(field: Floats) -> Area:
    left, top, width, height = cv2.boundingRect((field > 127).view(np.uint8))
    return left, top, width, height


def _on_grid(picture: Floats, box: Area) -> Floats:
    """The mean of each cell of the box, which is black where it overhangs the picture."""
    left, top, width, height = box
    side = 4 * GRID
    across, down = width / side, height / side
    places = np.array([[across, 0, left + across / 2 - 0.5], [0, down, top + down / 2 - 0.5]])
    samples = cv2.warpAffine(picture, places, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return np.asarray(cv2.resize(samples, (GRID, GRID), interpolation=cv2.INTER_AREA), np.float32)


def _texture(cells: Floats, inside: NDArray[np.bool_]) -> Floats:
    """What only this picture has. Different ones share their outline, their shading and any drawn edges."""
    grain = cv2.blur(np.abs(_detail(cells, inside, 3)), (3, 3))
    square = np.ones((WIDEST_LINE, WIDEST_LINE), np.uint8)
    usual = max(float(np.median(grain[cells >= int(cells.mean())])), FAINT)
    detail = _detail(cells, inside, 5)
    # Both limits are ramps, so that a small change to the picture makes a small change to the code.
    weights = np.clip(cv2.morphologyEx(grain, cv2.MORPH_OPEN, square) / FAINT - 1, 0, 1) * (detail != 0)
    weights *= np.clip(2 - cv2.dilate(grain, square) / (INK * usual), 0, 1)
    if weights.sum() < LEAST_CELLS:
        return np.zeros_like(cells)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 1.5))
    return np.asarray(weights * detail / (contrast + FAINT), np.float32)


def _detail(cells: Floats, inside: NDArray[np.bool_], side: int) -> Floats:
    """The second difference both across and down, in grey levels; zero near the field's edge."""
    kernel = cv2.getDerivKernels(2, 2, side)[0]
    kernel = kernel / np.linalg.norm(kernel)
    within = cv2.erode(inside.view(np.uint8), np.ones((side, side), np.uint8), borderValue=(0,))
    return np.asarray(cv2.sepFilter2D(cells, -1, kernel, kernel) * within, np.float32)


@cache
def _signs() -> Floats:
    """A row of 1 and -1 for each bit. A hash gives the same on every machine, which no generator promises."""
    stream = hashlib.shake_128(b"grade-cli fingerprint").digest(CODE_BITS * GRID**2 // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(CODE_BITS, -1)
    return np.where(bits, np.float32(1), np.float32(-1))
