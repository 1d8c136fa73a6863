"""The tympanic membrane, by an active contour that grows from a circle in the middle of the lit field.

The contour is a radius at each of RAYS angles. Pressure pushes it out, edges push it back, and it resists
bending, so that it passes the malleus and the light reflex but stops at an edge that runs round it.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Mask
from grade_cli.features.view import View

RAYS = 64
RADIUS = 48  # pixels of the field's radius, in the picture that the contour grows on
START = 0.45  # of the field's radius
EDGE_RANK = 0.75  # the slope that balances the pressure, as a quantile of those in the field
FAINTEST = 1.0  # and its least value, in log brightness over the field's radius
GLINT = 11  # pixels across the widest bright mark that is ignored
GLARE = 240  # the mean of red, green and blue above which a patch is burnt out
STRONGEST = 2.5  # no edge pushes back with more than so many times the pressure
STIFFNESS = 0.02
STEP = 0.25  # pixels that the pressure alone moves the contour in one round
ROUNDS = 300
SETTLED = 0.01  # pixels moved in one round

_ANGLES = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def find_membrane(view: View) -> Mask:
    """Part of the view's field."""
    assert view.colour is not None
    zoom = RADIUS / equivalent_radius(view.field)
    colour, field = rescaled(view.colour, view.field, zoom)
    moments = cv2.moments(field.view(np.uint8))
    centre = np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
    radii = _grow(_resistance(colour, field, centre))
    outline = (centre + radii[:, None] * _DIRECTIONS + 0.5) / zoom - 0.5
    membrane = cv2.fillPoly(np.zeros(view.field.shape, np.uint8), [np.rint(outline).astype(np.int32)], 1)
    inside: Mask = membrane.view(np.bool_) & view.field
    # A user's mask may have nothing at its middle, and is then taken as it is.
    return inside if inside.sum() > 0.1 * view.field.sum() else view.field


def equivalent_radius(mask: Mask) -> float:
    return float(np.sqrt(np.count_nonzero(mask) / np.pi))


def rescaled(colour: NDArray[Any], mask: Mask, zoom: float) -> tuple[Floats, Mask]:
    """Both at another scale. Colours are averaged over the mask alone, so its edge is not darkened."""
    weight = mask.astype(np.float32)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    total, cover = (
        cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=method)
        for each in (colour * weight[..., None], weight)
    )
    return np.asarray(total / np.maximum(cover, 1e-6)[..., None], np.float32), cover >= cover.max() / 2


def smoothed(colour: Floats, mask: Mask, sigma: float) -> Floats:
    """Blurred within the mask, and carried a little way past its edge."""
    weight = mask.astype(np.float32)
    total, cover = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (colour * weight[..., None], weight))
    return np.asarray(total / np.maximum(cover, 1e-9)[..., None], np.float32)


def _resistance(colour: Floats, field: Mask, centre: NDArray[Any]) -> Floats:
    """For each ray and each pixel along it, the push against the contour in units of the pressure."""
    places = (centre + np.arange(2 * RADIUS)[:, None] * _DIRECTIONS[:, None]).astype(np.float32)

    def along_rays(picture: NDArray[Any]) -> NDArray[Any]:
        return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR)

    # The median removes vessels and hairs, and the opening removes the light reflex and the malleus.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (GLINT, GLINT))
    matt = cv2.morphologyEx(cv2.medianBlur(smoothed(colour, field, 0.7), 5), cv2.MORPH_OPEN, disc)
    # Logarithms make edges the same at any exposure.
    potential = smoothed(np.log(matt + 0.05 * colour[field].mean() + 1e-3, dtype=np.float32), field, 1.5)
    slope = np.abs(np.gradient(along_rays(potential), axis=1)).max(axis=2) * RADIUS
    inside = along_rays(field.astype(np.float32)) > 0.99
    edge = max(float(np.quantile(slope[inside], EDGE_RANK)), FAINTEST) if inside.any() else FAINTEST
    # The canal's wall is nearer the lamp than the membrane is, and is often burnt out.
    push = np.where(along_rays(matt).mean(axis=2) > GLARE, STRONGEST, (slope / edge) ** 2)
    return np.where(inside, np.minimum(push, STRONGEST), 2 * STRONGEST).astype(np.float32)


def _grow(resistance: Floats) -> NDArray[Any]:
    # Bending is undone harmonic by harmonic. The first two only swell and shift a circle, and are free.
    harmonics = np.arange(RAYS // 2 + 1)
    kept = 1 / (1 + STEP * STIFFNESS * np.maximum(harmonics**2 - 1, 0) ** 2)
    rays, radii = np.arange(RAYS), np.full(RAYS, START * RADIUS)
    for _ in range(ROUNDS):
        whole, part = radii.astype(int), radii % 1
        push = resistance[rays, whole] * (1 - part) + resistance[rays, whole + 1] * part
        moved = np.fft.irfft(np.fft.rfft(radii + STEP * (1 - push)) * kept)
        radii, before = np.clip(moved, START * RADIUS, resistance.shape[1] - 2), radii
        if np.abs(radii - before).max() < SETTLED:
            break
    return radii
