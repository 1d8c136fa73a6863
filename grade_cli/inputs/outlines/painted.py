"""A mask that is a picture: one region on black, or a map of several labels."""

import cv2
import numpy as np

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.errors import check_shape, choose_label
from grade_cli.inputs.pictures.pixels import Samples, to_scan
from grade_cli.inputs.pictures.stills import Page, PictureFile

_FAINTEST_JPEG = 16  # below this, compression noise is as strong as the mask
_JPEG_NOISE = 32  # colours that are closer than this are one label
_MOST_LABELS = 32  # more values than this are the shades of a soft edge
_THINNEST, _THINNEST_AMONG_SHADES = 3, 9  # pixels; what is thinner is an edge, not a label
_SOLID_SHARE = 0.25


def read_mask_picture(picture: PictureFile, shape: tuple[int, int], label: str) -> Mask:
    if len(picture.pages) > 1:
        raise RowError(f"it has {len(picture.pages)} pages; save only the one for this frame")
    page = picture.decode(0)
    check_shape(page.samples.shape[:2], shape)
    if page.lossy:
        return _from_jpeg(page, label)
    colours = _packed(page.samples)
    # Editors leave any colour under what was erased. Alpha that is zero throughout is merely unused.
    if page.alpha is not None and page.alpha.any():
        colours = colours * (page.alpha != 0)
    inside: Mask = colours != 0
    numbers = picture.palette_indices()
    if numbers is None:
        scan = to_scan(page.samples) if page.samples.ndim == 3 else None
        numbers = colours if scan is None else scan.grey * inside if scan.colour is None else None
    values = colours if numbers is None else numbers

    def named(labels: list[int]) -> list[str]:
        return [f"#{value:06x}" if numbers is None else str(value) for value in labels]

    if label:
        chosen = _labelled(label, numbers, colours)
        if chosen is None or not chosen.any():
            raise choose_label(f"nothing in it has the label {label[:40]!r}", named(_labels(values)))
        return chosen
    marked = values[inside]
    if marked.size and marked.min() != marked.max() and len(np.intersect1d(_labels(values), marked)) > 1:
        raise choose_label("it has several labels", named(_labels(values)))
    if fills_the_edge(inside):
        raise choose_label("it marks no region on a black background", named(_labels(values)))
    return inside


def _from_jpeg(page: Page, label: str) -> Mask:
    """Compression blurs labels into one another, so a JPEG can hold only one."""
    grey = to_scan(page.samples).grey
    if 0 < grey.max() < _FAINTEST_JPEG:
        raise RowError("it is too faint to tell from JPEG noise; save it as PNG")
    inside = grey > grey.max() // 2
    if page.alpha is not None and page.alpha.any():
        inside &= page.alpha != 0
    without_ringing: Samples = cv2.medianBlur(page.samples, 5)
    labels = _labels(_packed(without_ringing & 0xF0), _THINNEST_AMONG_SHADES)
    colours = np.array([list(value.to_bytes(3)) for value in labels], int).reshape(-1, 3)
    colours = colours[colours.max(axis=1) > _JPEG_NOISE]
    if label or fills_the_edge(inside) or (abs(colours - colours[:1]) > _JPEG_NOISE).any():
        raise RowError(
            "a JPEG mask must be one region on black, with no `mask_label`; save a map of labels as PNG"
        )
    return np.asarray(inside)


def _packed(samples: Samples) -> Samples:
    """One number for each pixel: its grey value, or its colour as 0xRRGGBB."""
    if samples.ndim == 2:
        return samples
    red, green, blue = (samples[..., channel].astype(np.int64) for channel in range(3))
    bits = 8 * samples.itemsize
    return np.asarray((red << bits | green) << bits | blue)


def _labelled(label: str, numbers: Samples | None, colours: Samples) -> Mask | None:
    values, base = (colours, 16) if label.startswith("#") else (numbers, 10)
    try:
        return None if values is None else np.asarray(values == int(label.removeprefix("#"), base))
    except ValueError:
        return None


def _labels(values: Samples, thinnest: int = _THINNEST) -> list[int]:
    """The values that fill areas, unlike the shades along a smoothed edge."""
    present, areas = np.unique(values, return_counts=True)
    side = _THINNEST_AMONG_SHADES if len(present) > _MOST_LABELS else thinnest
    corner = values[:-1, :-1]
    flat = (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    solid = cv2.erode(flat.view(np.uint8), np.ones((side - 1, side - 1), np.uint8), borderValue=0)
    labels, solid_areas = np.unique(corner[solid != 0], return_counts=True)
    return [int(each) for each in labels[solid_areas >= _SOLID_SHARE * areas[present.searchsorted(labels)]]]


def fills_the_edge(inside: Mask) -> bool:
    """Only a background runs all the way round a picture."""
    return bool(inside[[0, -1]].all() and inside[:, [0, -1]].all())
