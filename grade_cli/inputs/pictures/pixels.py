"""Brings decoded samples of any depth to the 8-bit grey and colour of a Scan."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.inputs.pictures.records import Scan

Samples = NDArray[Any]  # (height, width) or (height, width, 3) RGB, of any integer type


def to_8_bits(samples: Samples, bits: int = 16) -> NDArray[np.uint8]:
    """Keeps the top 8 of `bits`, which undoes widening by a shift and by a factor alike."""
    if samples.dtype == np.uint8 and bits >= 8:
        return samples
    samples, bits = _from_zero(samples, bits)
    if bits < 8:
        return (samples.astype(np.uint16) * 255 // ((1 << bits) - 1)).astype(np.uint8)
    narrow = np.empty(samples.shape, np.uint8)
    np.right_shift(samples, bits - 8, out=narrow, casting="unsafe")
    return narrow


def to_16_bits(samples: Samples, bits: int = 16) -> NDArray[np.uint16] | None:
    """Grey samples with white at 65,535. None if they are coloured, or 8 bits hold them."""
    if samples.ndim != 2 or samples.dtype.itemsize == 1:
        return None
    samples, bits = _from_zero(samples, bits)
    return np.asarray(np.rint(samples * (0xFFFF / ((1 << bits) - 1))), np.uint16)


def _from_zero(samples: Samples, bits: int) -> tuple[Samples, int]:
    """The samples with black at zero, and the bits that they use.

    Files call anything held in two bytes 16 bits, so there the depth is taken from the values.
    """
    signed = samples.dtype.kind == "i"
    if signed and (lowest := int(samples.min())) < 0:
        if bits >= 16:
            bits = _depth_holding(2 * max(-lowest - 1, int(samples.max())), bits)
        samples = samples.astype(np.int64) + (1 << bits - 1)
    elif bits >= 16:
        bits = _depth_holding(int(samples.max()), bits - signed)
        if bits < 15 and not (samples % 257).any():  # a nearly black picture, widened from 8 bits
            bits = 16
    elif signed and bits > 8:
        bits -= 1
    return samples, bits


def _depth_holding(value: int, deepest: int) -> int:
    return min([deepest, *(bits for bits in (8, 10, 12, 16, 24) if value < 1 << bits)])


def to_scan(pixels: Samples) -> Scan:
    """From 8-bit grey or RGB. Grey is the luma of ITU-R BT.601, which leaves a grey pixel as it is."""
    if pixels.ndim == 2:
        return Scan(np.require(pixels, requirements=["C", "W"]))
    if pixels.strides[2] != 1:  # stored plane by plane, which OpenCV interleaves faster than NumPy
        pixels = cv2.merge([pixels[..., channel] for channel in range(3)])
    grey: Samples = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return Scan(grey, None if _is_grey(pixels, grey) else np.require(pixels, requirements=["C", "W"]))


def float_scan(samples: Samples) -> Scan:
    """Floats have no white of their own, so `grey` spans their range, and `full_depth` keeps them."""
    full_depth = np.array(samples, np.float32, order="C")
    finite = full_depth[np.isfinite(full_depth)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    shares = (np.nan_to_num(full_depth, nan=low, posinf=high, neginf=low) - low) / (high - low or 1)
    return Scan(np.rint(255 * shares).astype(np.uint8), full_depth=full_depth)


def _is_grey(rgb: Samples, grey: Samples) -> bool:
    # In bands that stay in the processor's cache; the first coloured one ends the search.
    bands = (slice(top, top + 64) for top in range(0, len(grey), 64))
    return not any(
        cv2.norm(rgb[band], cv2.cvtColor(grey[band], cv2.COLOR_GRAY2RGB), cv2.NORM_INF) for band in bands
    )
