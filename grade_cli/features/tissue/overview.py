"""Sum up a screen of any size in 128x128 cells, which is all that the layout network sees of it."""

import cv2
import numpy as np

from grade_cli.features.tissue.pixels import Picture, box, opened, plain_rows, reduced, stretched

SIDE = 128  # cells
GRAIN = 3  # which of a cell's levels says how much it varies with depth
USUAL_ROWS = 600  # of a scanner's screen
BANNER_SHARE = 6  # a banner lies in the top sixth
STROKE = 4  # pixels; half the width of the boldest writing
LOGARITHM = (np.log1p(np.arange(256)) * 255 / np.log(256)).astype(np.uint8)


def at_usual_size(grey: Picture) -> Picture:
    """A much larger screen is reduced, which bounds the cost and makes its ink as thin as any other."""
    factor = min(round(len(grey) / USUAL_ROWS), min(grey.shape) // 64)
    return reduced(grey, factor) if factor > 1 else grey


def without_banner(grey: Picture) -> tuple[Picture, Picture]:
    """Wipe the top rows that hold only writing, so that no later step can depend on a name; and say which."""
    top = grey[: len(grey) // BANNER_SHARE]
    # Dark speckle is as thin as writing, but no plain row lies under it.
    ground = opened(top, STROKE)[: plain_rows(top).max(initial=-1) + 1]
    wiped, rows = grey.copy(), plain_rows(ground)
    wiped[rows] = ground[rows]
    return wiped, rows


def overview(grey: Picture, colour: Picture | None, banner: Picture) -> Picture:
    """Seven levels for each cell. Changing any of them calls for new weights."""
    samples = stretched(grey, (4 * SIDE + 1, 4 * SIDE + 1))
    here, right, below = samples[:-1, :-1], samples[:-1, 1:], samples[1:, :-1]
    level = _cell_means(here)
    # Steps are capped, so that speckle, which varies everywhere, outweighs the edges of letters.
    across, down = (
        _cell_means(cv2.convertScaleAbs(cv2.absdiff(here, each), alpha=16)) for each in (right, below)
    )
    cell = box(grey.shape[1] // SIDE + 1, grey.shape[0] // SIDE + 1)
    sharpest, brightest = (
        stretched(cv2.dilate(each, cell), level.shape) for each in (fine_detail(grey), grey)
    )
    saturation = np.zeros_like(level)
    if colour is not None:
        red, green, blue = cv2.split(stretched(colour, level.shape))
        saturation = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
        saturation[np.isin((np.arange(SIDE) * 2 + 1) * len(grey) // (2 * SIDE), banner)] = 0
    return cv2.merge([level, cv2.LUT(level, LOGARITHM), across, down, sharpest, brightest, saturation])


def fine_detail(grey: Picture) -> Picture:
    """How abruptly the slope along a row changes. The beam blurs every echo sideways, but not ink."""
    slope = cv2.absdiff(grey[:, 1:], grey[:, :-1])
    detail = np.zeros_like(grey)
    cv2.absdiff(slope[:, 1:], slope[:, :-1], detail[:, 1:-1])
    return detail


def _cell_means(samples: Picture) -> Picture:
    return reduced(reduced(samples, 2), 2)  # halving is much the fastest of OpenCV's reductions
