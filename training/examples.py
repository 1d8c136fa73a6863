"""Turn composed screens into the arrays that the two networks learn from."""

from random import randrange

import cv2
import numpy as np

from grade_cli.features.tissue.marks import CONTEXT, TILE
from grade_cli.features.tissue.overview import SIDE, at_usual_size, fine_detail, overview, without_banner
from training.screens import compose
from training.sources import UNKNOWN, load_photographs, load_sources

SPAN = TILE + 2 * CONTEXT
FOCUS = 1  # in a tile's label: no ink, and a calcification


def write_examples(data, path, first, count):
    sources, photographs = load_sources(data), load_photographs(data)
    examples = [_example(compose(sources, photographs, number)) for number in range(first, first + count)]
    np.savez(path, **{name: np.concatenate([each[name] for each in examples]) for name in examples[0]})


def _example(canvas):
    grey, banner = without_banner(at_usual_size(cv2.cvtColor(canvas.rgb, cv2.COLOR_RGB2GRAY)))
    field, ink, foci = (
        cv2.resize(label, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for label in (canvas.field, canvas.ink, canvas.foci)
    )
    ink[banner] = 0

    def cells(mask):
        return cv2.resize(mask * np.uint8(255), (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    is_unknown = (field == UNKNOWN) | (field > 0) & canvas.is_air
    label = np.where(ink > 0, ink, (foci > 0) * np.uint8(FOCUS))
    corners = _tile_corners(grey, field, ink, foci) if field.any() and not canvas.is_air else []
    grey_tiles, label_tiles = (
        np.array([framed[y : y + SPAN, x : x + SPAN] for y, x in corners], np.uint8).reshape(-1, SPAN, SPAN)
        for framed in (np.pad(grey, SPAN // 2, "edge"), np.pad(label, SPAN // 2, "edge"))
    )
    return {
        "overviews": overview(grey, canvas.rgb, banner)[None],
        "layouts": np.stack(
            [cells(field == 255), cells(is_unknown), cells(ink == 255), cells(ink == UNKNOWN)]
        )[None],
        "is_air": np.array([canvas.is_air]),
        "tiles": grey_tiles,
        "tile_labels": label_tiles.reshape(-1, SPAN // 2, 2, SPAN // 2, 2).max(axis=(2, 4)),
    }


def _tile_corners(grey, field, ink, foci):
    """Tiles on ink, on foci, on the sharpest echoes, anywhere in the field, and on its rim."""
    detail = cv2.dilate(fine_detail(grey), np.ones((4, 4)))[::4, ::4]
    is_clear = cv2.erode((ink == 0).view(np.uint8), np.ones((9, 9)))[::4, ::4] > 0
    field, ink, foci = (label[::4, ::4] for label in (field > 0, ink == 255, foci > 0))
    sharpest = detail * (is_clear & field)
    is_rim = field & (cv2.erode(field.view(np.uint8), np.ones((3, 3))) == 0)
    # Solid writing would crowd out the thin marks, which are the harder.
    is_thin = cv2.blur(ink * np.uint8(255), (7, 7)) < 70
    kinds = (
        (ink & field, 5),
        (ink & field & is_thin, 7),
        (foci, 4),
        (sharpest > 0.6 * sharpest.max(), 5),
        (field & is_clear, 2),
        (is_rim, 2),
    )
    corners = []
    for mask, count in kinds:
        places = np.argwhere(mask)
        for _ in range(min(count, len(places) // 2)):
            y, x = 4 * places[randrange(len(places))] + (randrange(-16, 17), randrange(-16, 17))
            corners.append((np.clip(y, 0, len(grey) - 1), np.clip(x, 0, grey.shape[1] - 1)))
    return corners
