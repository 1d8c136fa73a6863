"""Find flow and coloured graphics. A tint is not among them: its colour follows from the grey level."""

import cv2
import numpy as np

from grade_cli.features.tissue.pixels import Picture, above, grow, opened, parts_touching, reduced, stretched

FAINT, VIVID = 18, 36  # off the tint, in Cr plus Cb
STROKE = 2  # pixels at half size; colour that is thicker than twice this is flow, not writing
TINT_SAMPLES = 40  # along each side of the picture
BAND = 16  # grey levels that share one estimate of the tint
TINT_DRIFT = 10  # the most that a tint's Cr or Cb changes from one band to the next


def find_colour(colour: Picture, field: Picture, marks: Picture) -> tuple[Picture, Picture] | None:
    """The masks of all that is off the tint in the field, and of the flow among it; None if nothing is."""
    converted = cv2.cvtColor(reduced(colour, 2), cv2.COLOR_RGB2YCrCb)  # colour is often stored at half size
    inside = stretched(field, converted.shape)
    step = round(inside.size**0.5 / TINT_SAMPLES) or 1
    red_tint, blue_tint = _tint(converted[::step, ::step][inside[::step, ::step] > 0])
    luma, red, blue = cv2.split(converted)
    off = (
        cv2.add(cv2.absdiff(red, cv2.LUT(luma, red_tint)), cv2.absdiff(blue, cv2.LUT(luma, blue_tint)))
        & inside
    )
    faint, vivid = above(off, FAINT), above(off, VIVID)
    coloured = faint & grow(vivid, 2) | opened(faint, 1)  # faint specks on their own are noise
    if not cv2.countNonZero(coloured):
        return None
    coloured = grow(coloured, 1)
    # Compression smears coloured writing into a solid patch.
    solid = opened(vivid & ~stretched(marks, vivid.shape), STROKE)
    flow = parts_touching(coloured, solid) if cv2.countNonZero(solid) else solid
    return stretched(coloured, field.shape), stretched(flow, field.shape)


def _tint(pixels: Picture) -> list[Picture]:
    """Cr and Cb for each grey level, followed up from black so that even much flow cannot capture it."""
    pixels = pixels[np.argsort(pixels[:, 0], kind="stable")].astype(np.float32)
    levels, tints = [-1.0], [np.full(2, 128.0)]
    for band in np.split(pixels, np.searchsorted(pixels[:, 0], np.arange(BAND, 256, BAND))):
        if len(band):
            reach = (
                TINT_DRIFT * (1 + (band[0, 0] - levels[-1]) / BAND) if len(levels) == 1 else TINT_DRIFT * 1.5
            )
            near = band[np.abs(band[:, 1:] - tints[-1]).max(axis=1) <= reach]
            if len(near):
                mean = near.mean(axis=0)
                levels.append(mean[0])
                tints.append(mean[1:])
    return [np.interp(np.arange(256), levels, tint).round().astype(np.uint8) for tint in np.transpose(tints)]
