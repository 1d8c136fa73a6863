"""A B-scan smoothed, and the level above which each A-line holds more than noise."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from grade_cli.arrays import Floats, Mask

LATERAL_WINDOW = 5  # A-lines
TILE = 16  # pixels a side of the squares in which noise is measured
NOISE_DEVIATIONS = 5.0  # so that noise alone makes a peak in few A-lines
LEAST_CONTRAST_DB = 3.0
_BINS = 64


@dataclass(frozen=True)
class Signal:
    lines: Floats  # (A-lines, depth), in decibels above the noise
    floors: Floats  # the noise floor of each A-line, on the same scale


def signal_of(decibels: Floats, region: Mask | None = None) -> Signal:
    """From a B-scan whose columns are A-lines. Outside `region` there is no signal."""
    lines = np.ascontiguousarray(uniform_filter1d(_median_2x2(decibels), LATERAL_WINDOW, axis=1).T)
    level, deviation = _noise(lines)
    lines -= level
    if region is not None:
        lines *= region.T
    # Otsu's method splits any line in two, even one of pure noise.
    least = max(NOISE_DEVIATIONS * deviation, LEAST_CONTRAST_DB)
    for row in lines.T:  # the bright stripe at zero delay would pass for the top of every A-line
        if np.median(row) <= least:
            break
        row[:] = 0
    return Signal(lines, np.maximum(otsu(lines), least, dtype=np.float32))


def otsu(lines: Floats) -> Floats:
    """For each row, the threshold that leaves the most variance between its two sides."""
    low = lines.min()
    step = max(float(lines.max() - low), 1e-6) / (_BINS - 1)
    bins = ((lines - low) / step).astype(np.intp) + _BINS * np.arange(len(lines))[:, None]
    shares = np.bincount(bins.ravel(), minlength=_BINS * len(lines)).reshape(-1, _BINS) / lines.shape[1]
    below, moment = shares.cumsum(axis=1), (shares * np.arange(_BINS)).cumsum(axis=1)
    between = (moment[:, -1:] * below - moment) ** 2 / np.maximum(below * (1 - below), 1e-9)
    # Empty bins tie, and the middle of them is the fair choice.
    best = between >= between.max(axis=1, keepdims=True) * (1 - 1e-9)
    return np.asarray(low + step * (best @ np.arange(1, _BINS + 1)) / best.sum(axis=1), np.float32)


def _median_2x2(image: Floats) -> Floats:
    """The mean of the middle two of four. SciPy would take the upper one, which thickens what is bright."""
    padded = np.pad(image, ((0, 1), (0, 1)), mode="edge")
    low, high = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    return np.asarray((np.maximum(low[:, :-1], low[:, 1:]) + np.minimum(high[:, :-1], high[:, 1:])) / 2)


def _noise(lines: Floats) -> tuple[float, float]:
    """The mean and standard deviation of darker tiles, passing over the darkest, which may be padding."""
    across, down = len(lines) // TILE, lines.shape[1] // TILE
    squares = lines[: across * TILE, : down * TILE].reshape(across, TILE, down, TILE).swapaxes(1, 2)
    tiles = squares.reshape(across * down, -1)
    dark = tiles[tiles.mean(axis=1).argsort(kind="stable")[len(tiles) // 10 : len(tiles) * 4 // 10]]
    return float(dark.mean()), float(np.median(dark.std(axis=1)))
