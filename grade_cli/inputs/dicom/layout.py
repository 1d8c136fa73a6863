"""Sees from a frame's samples whether its header has laid them out wrongly.

In a picture, neighbours are alike, and the colours rise and fall together. Any other layout is rougher.
"""

import numpy as np

from grade_cli.inputs.pictures.pixels import Samples

_CLEARLY = 0.7  # the header is overruled only by a layout with less than this share of its roughness
_ROWS_TRIED = 48


def with_true_planes(samples: Samples, planar: bool) -> Samples:
    """Colour that was read as `planar` says, or else the other way, if only that gives a picture."""
    height, width, _ = samples.shape
    if planar:
        other = samples.transpose(2, 0, 1).reshape(height, width, 3)
    else:
        other = samples.reshape(3, height, width).transpose(1, 2, 0)
    return other if is_smoother(other, samples) else samples


def is_smoother(one: Samples, other: Samples) -> bool:
    return _roughness(one) < _CLEARLY * _roughness(other)


def has_longer_rows(frame: Samples, times: int) -> bool:
    """Whether the true rows are `times` as long, so that each is like the one that many rows below."""
    rows = frame.reshape(len(frame), -1).astype(np.float32)
    return bool(abs(rows[times:] - rows[:-times]).sum() <= abs(rows[1:] - rows[:-1])[times - 1 :].sum())


def _roughness(samples: Samples) -> float:
    if min(samples.shape[:2]) < _ROWS_TRIED // 4:  # too small to tell
        return 0.0
    step = max(len(samples) // _ROWS_TRIED, 1)
    samples = np.atleast_3d(samples)
    rows, below = samples[:-1:step].astype(np.float32), samples[1::step].astype(np.float32)
    total = 0.0
    for change in (below - rows, rows[:, 1:] - rows[:, :-1]):
        total += abs(change).mean() + 2 * abs(change[..., 0] - change[..., -1]).mean()
    return float(total)
