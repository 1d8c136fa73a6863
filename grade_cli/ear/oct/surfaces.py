"""The top and bottom of the eardrum with all that clings to it, and the thickness between them."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from scipy.ndimage import median_filter

from grade_cli.arrays import Floats, Indices, Mask
from grade_cli.ear.oct.signal import LATERAL_WINDOW, Signal
from grade_cli.errors import Ungradable

TOP_WINDOW = 10  # pixels by which the top may move from one A-line to the next
BOTTOM_WINDOW = 3 * TOP_WINDOW
LEAST_LINES = 20
LEAST_SHARE = 0.25  # of the A-lines, on which the top must be followed
FLAT_SLOPE = 0.01
FLANK_DB = 9.0  # below the summit: 3 for half the power, and the rest for speckle and smoothing
_REACH = 16  # pixels within which the summit is sought
_KNOTS = 128  # of the bottom curve, between which it counts as straight


@dataclass(frozen=True)
class Surfaces:
    """Depths are in pixels. Every array has a value for each of `lines`."""

    lines: Indices  # the A-lines on which the top was followed
    entries: Floats  # where each enters the tissue
    top: Floats  # the fitted curves
    bottom: Floats
    slopes: Floats  # of the top, in pixels an A-line


def find_surfaces(signal: Signal) -> Surfaces:
    """Raises Ungradable."""
    above = signal.lines > signal.floors[:, None]
    end = above.shape[1] - 1
    first, last = above.argmax(axis=1), end - above[:, ::-1].argmax(axis=1)
    whole = above.any(axis=1)
    if whole.any():  # where the eardrum runs out of the scan, the frame is no surface
        whole &= (first > 0) & ((last < end) | (last - first >= np.median((last - first)[whole])))
    lit = np.flatnonzero(whole)
    needed = max(LEAST_LINES, LEAST_SHARE * len(above))
    if len(lit) < needed:
        raise Ungradable(f"retake: too little signal; only {len(lit)} of {len(above)} A-lines show a surface")
    entries, exits = _flanks(signal, lit, first[lit], 1), _flanks(signal, lit, last[lit], -1)
    on_top = _in_long_runs(lit, track(lit, entries, TOP_WINDOW))
    if on_top.sum() < needed:
        raise Ungradable("retake: too little signal; no surface can be followed across the scan")
    lines, entries, exits = lit[on_top], entries[on_top], exits[on_top]
    on_bottom = track(lines, exits, BOTTOM_WINDOW)
    if on_bottom.sum() < LEAST_LINES / 2:
        raise Ungradable("retake: too little signal; the far side of the eardrum cannot be followed")
    curve, known = _quartic(lines, entries), lines[on_bottom]
    top, bottom = curve(lines), _quartic(known, exits[on_bottom])(lines.clip(known[0], known[-1]))
    return Surfaces(lines, entries, top, np.maximum(bottom, top + 1), curve.deriv()(lines))


def track(lines: Indices, depths: Floats, window: float) -> Mask:
    """Which points lie within the window of the last one kept. It widens with every A-line that is missed.

    The paper starts at the left, where one stray point misleads it. This starts where points agree best.
    """
    start = int(median_filter(np.abs(np.diff(depths, prepend=np.inf)), 15, mode="mirror").argmin())
    nearby = np.arange(max(start - 7, 0), min(start + 8, len(depths)))
    start = int(nearby[depths[nearby].argsort()[len(nearby) // 2]])
    points = list(zip(lines.tolist(), depths.tolist(), strict=True))
    kept = np.zeros(len(points), bool)
    for onwards in (range(start, len(points)), range(start, -1, -1)):
        last_line, last_depth = points[start]
        for index in onwards:
            line, depth = points[index]
            if abs(depth - last_depth) <= window * (1 + abs(line - last_line)) / 2:
                kept[index], last_line, last_depth = True, line, depth
    return kept


def radial_thickness(surfaces: Surfaces, depth_um: float, width_um: float) -> tuple[Floats, Mask]:
    """Micrometres along the top's normal to the bottom, and whether the two meet inside the scan."""
    across, top, bottom = surfaces.lines * width_um, surfaces.top * depth_um, surfaces.bottom * depth_um
    slopes = surfaces.slopes * depth_um / width_um
    knots = np.linspace(across[0], across[-1], _KNOTS)
    sideways, down = knots - across[:, None], np.interp(knots, across, bottom) - top[:, None]
    off_normal = sideways + slopes[:, None] * down
    along_normal = (down - slopes[:, None] * sideways) / np.hypot(1, slopes)[:, None]
    before, after = off_normal[:, :-1], off_normal[:, 1:]
    crosses = (before <= 0) != (after <= 0)
    share = np.divide(before, before - after, out=np.zeros_like(before), where=crosses)
    distances = along_normal[:, :-1] + share * np.diff(along_normal)
    thickness = np.where(crosses & (distances > 0), distances, np.inf).min(axis=1)
    meets = np.isfinite(thickness)

    # The edge rules: the least of the nearest point, the axial thickness and the neighbour's thickness.
    axial = bottom - top
    thickness = np.where(meets, thickness, np.minimum(np.hypot(sideways, down).min(axis=1), axial))
    first = int(meets.argmax())
    thickness[: first + 1] = np.minimum.accumulate(thickness[first::-1])[::-1]
    for line in first + 1 + np.flatnonzero(~meets[first + 1 :]):
        thickness[line] = min(thickness[line], thickness[line - 1])
    return np.where(~meets & (np.abs(slopes) < FLAT_SLOPE), axial, thickness), meets


def _flanks(signal: Signal, lines: Indices, outermost: Indices, inwards: int) -> Floats:
    """The depth of the outer flank of each line's first or last peak, given its outermost bright pixel.

    The summit wanders inside the tissue with the speckle, and the foot lies outside it by the beam's blur.
    """
    depths = (outermost[:, None] + inwards * np.arange(-1, _REACH)).clip(0, signal.lines.shape[1] - 1)
    flanks, rows = signal.lines[lines[:, None], depths], np.arange(len(lines))
    levels = np.maximum(flanks.max(axis=1) - FLANK_DB, signal.floors[lines])
    inside = (flanks[:, 1:] >= levels[:, None]).argmax(axis=1)
    inner, outer = flanks[rows, inside + 1], flanks[rows, inside]
    share = (inner - levels) / np.maximum(inner - outer, 1e-6)
    return np.asarray(outermost + inwards * (inside - share.clip(0, 1)))


def _in_long_runs(lines: Indices, kept: Mask) -> Mask:
    """The window widens until it accepts something, so stray points get through, but not side by side."""
    runs = np.cumsum(np.diff(lines[kept], prepend=0) > LATERAL_WINDOW)
    long = kept.copy()
    long[kept] = np.bincount(runs)[runs] >= LEAST_LINES
    return long


def _quartic(lines: Indices, depths: Floats) -> Polynomial:
    """Refitted with Cauchy's weights, so that the stray points that remain do not bend it."""
    weights = np.ones(len(lines))
    for _ in range(4):
        curve: Polynomial = Polynomial.fit(lines, depths, 4, w=weights)
        misses = np.abs(curve(lines) - depths)
        weights = 1 / np.hypot(1, misses / (3 * np.median(misses) + 0.5))
    return curve
