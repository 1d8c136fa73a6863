"""The placenta itself, with the signs of Table 1 in Lei et al. 2014.

Each sign fades in over a range of maturity, on the scale of the grades, so no sign belongs to one grade.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from grade_cli.phantoms.anatomy import PLATE_POINTS, Bed
from grade_cli.phantoms.sector import Points
from grade_cli.phantoms.tissue import Medium, oval, roughen, wander

ALONG = np.linspace(0, 1, PLATE_POINTS)


def paint_placenta(tissue: Medium, bed: Bed, maturity: float, rng: Generator) -> None:
    # Septa part the lobes; the chorionic plate dips where each one meets it.
    lobes = round(bed.length_mm / rng.uniform(24, 32))
    septa = (np.arange(1, lobes) + rng.uniform(-0.28, 0.28, lobes - 1)) / lobes
    plate = _chorionic_plate(bed, septa, maturity, rng)

    _paint_substance(tissue, bed, plate, maturity, rng)
    tissue.interface(bed.at(ALONG, plate)[::2], 6 + 4 * _onset(maturity, 1, 3), 0.6)
    _paint_points(tissue, bed, maturity, rng)
    _paint_commas(tissue, bed, maturity, rng)
    _paint_basal_echoes(tissue, bed, maturity, rng)
    _paint_septa(tissue, bed, septa, plate, maturity, rng)
    _paint_rings(tissue, bed, septa, maturity, rng)
    tissue.calcium &= tissue.placenta


def _onset(maturity: float, start: float, full: float) -> float:
    """How far a sign has developed, from 0 to 1."""
    return min(max((maturity - start) / (full - start), 0.0), 1.0)


def _chorionic_plate(bed: Bed, septa: Points, maturity: float, rng: Generator) -> Points:
    """The plate as a share of the full thickness: straight, then undulating, then notched."""
    waves = 0.025 * _onset(maturity, 0.2, 1.4) * wander(rng, PLATE_POINTS, 16)
    distances_mm = np.abs(ALONG - septa[:, None]) * bed.length_mm
    notches = rng.uniform(0.5, 1, len(septa)) @ np.exp(-distances_mm / 3.5)
    plate: Points = 1 + waves - 0.22 * _onset(maturity, 0.9, 3.0) * notches
    return plate


def _paint_substance(tissue: Medium, bed: Bed, plate: Points, maturity: float, rng: Generator) -> None:
    """Even at first and patchy later, over a dark line of veins, with a lake or two at any grade."""
    veins = bed.at(ALONG, -np.abs(0.05 + 0.03 * wander(rng, PLATE_POINTS, 18)))
    tissue.fill(tissue.area(np.vstack([bed.basal, veins[::-1]])), -13.0)

    inside = tissue.area(np.vstack([bed.basal, bed.at(ALONG, plate)[::-1]]))
    patches = (0.9 + 1.1 * _onset(maturity, 0.2, 3.0)) * tissue.mottle(rng, 3.5, 2.2)
    tissue.fill(inside, rng.uniform(-1, 1) + patches + 1.2 * tissue.mottle(rng, 13, 9))
    tissue.placenta[inside] = 255
    for centre in _scatter(bed, rng.poisson(0.6), rng):
        lake = oval(centre, rng.uniform(2.5, 6), rng.uniform(1.5, 3), rng.uniform(-0.5, 0.5))
        _darken(tissue, roughen(lake, 0.15, rng), 14)


def _darken(tissue: Medium, outline: Points, by_db: float) -> None:
    """Lower the echo inside an outline, with a soft edge."""
    tissue.scatter_db -= by_db * cv2.blur(tissue.area(outline).astype(np.float32), (5, 9))


def _scatter(bed: Bed, count: int, rng: Generator) -> Points:
    """Random places in the substance, more of them where it is thick."""
    return bed.at(rng.beta(2, 2, count), rng.uniform(0.08, 0.88, count))


def _paint_points(tissue: Medium, bed: Bed, maturity: float, rng: Generator) -> None:
    count = rng.poisson(2 + 130 * _onset(maturity, 0.2, 1.6))
    for centre in _scatter(bed, count, rng):
        half = rng.uniform(0.2, 0.9) * np.array([1, rng.uniform(-0.4, 0.4)])
        tissue.calcify(np.array([centre - half, centre + half]), rng.uniform(7, 13), 0.55)


def _paint_commas(tissue: Medium, bed: Bed, maturity: float, rng: Generator) -> None:
    for centre in _scatter(bed, rng.poisson(28 * _onset(maturity, 1.2, 2.5)), rng):
        curl = oval(centre, rng.uniform(2, 4), rng.uniform(1, 2), rng.uniform(0, 2 * np.pi), 16)
        tissue.calcify(curl[: rng.integers(4, 8)], rng.uniform(7, 13), 0.6)


def _paint_basal_echoes(tissue: Medium, bed: Bed, maturity: float, rng: Generator) -> None:
    """A dotted line along the basal plate, whose dashes grow until they join and cast shadows."""
    confluence = _onset(maturity, 2.2, 3.2)
    line = bed.at(ALONG, 0.05 + 0.02 * wander(rng, PLATE_POINTS, 40))
    for start in rng.integers(10, PLATE_POINTS - 20, rng.poisson(34 * _onset(maturity, 1.3, 2.3))):
        dash = line[start : start + round(rng.uniform(2, 6 + 8 * confluence))]
        echo_db = rng.uniform(10, 14) + 3 * confluence
        tissue.calcify(
            dash, echo_db, 0.6 + confluence * rng.uniform(0, 0.8), 6 * confluence * rng.random() ** 2
        )


def _paint_septa(
    tissue: Medium, bed: Bed, septa: Points, plate: Points, maturity: float, rng: Generator
) -> None:
    """Broken bright lines down from the notches, which reach the basal plate only in grade 3."""
    for along in septa:
        reach = min(1.0, 1.15 * _onset(maturity + rng.normal(0, 0.2), 1.2, 3.0))
        steps = round(24 * reach)
        through = np.interp(along, ALONG, plate) * (1 - np.arange(steps) / 24)
        line = bed.at(np.full(steps, along), through)
        line[:, 0] += 1.3 * wander(rng, 24, 6)[:steps]
        _paint_broken(tissue, line, 0.75, reach * _onset(maturity, 2.2, 3.2), rng)


def _paint_rings(tissue: Medium, bed: Bed, septa: Points, maturity: float, rng: Generator) -> None:
    """Calcium round a lobe whose centre has turned dark."""
    for left, right in pairwise(septa):
        if rng.random() >= _onset(maturity, 2.2, 3.1):
            continue
        base, centre, top = bed.at(np.full(3, (left + right) / 2), np.array([0, rng.uniform(0.4, 0.58), 1]))
        across = (right - left) * bed.length_mm * rng.uniform(0.38, 0.5)
        down = np.hypot(*(top - base)) * rng.uniform(0.28, 0.4)
        ring = roughen(oval(centre, across, down, rng.uniform(-0.4, 0.4)), 0.09, rng)
        _darken(tissue, roughen(centre + 0.55 * (ring - centre), 0.15, rng), rng.uniform(4, 13))
        _paint_broken(tissue, ring, 0.7, 1.0, rng)


def _paint_broken(tissue: Medium, line: Points, cover: float, density: float, rng: Generator) -> None:
    """Calcify a share `cover` of a line in uneven grains; dense ones are larger and cast shadows."""
    grains = line + rng.normal(0, 0.5, line.shape)
    for start in np.flatnonzero(rng.random(max(len(line) - 1, 0)) < cover):
        size = density * rng.random() ** 2
        tissue.calcify(grains[start : start + 2], rng.uniform(4, 11) + 7 * size, 0.6 + 0.9 * size, 2.5 * size)
