"""What the beams meet, as beam maps, and the brushes that paint shapes in millimetres onto them."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grade_cli.phantoms.sector import BEAMS, SAMPLES, BeamMap, Points, Sector

FLUID_DB = -32.0  # fluid has no echo of its own; this is the clutter that scanners show in it
FLUID_LOSS = -0.13  # fluid absorbs less than the gain allows for, which brightens what lies behind it
SUBPIXEL_BITS = 4


class Medium:
    """Echoes are in decibels above those of a young placenta."""

    def __init__(self, sector: Sector) -> None:
        self.sector = sector
        self.scatter_db = np.zeros((SAMPLES, BEAMS), np.float32)  # diffuse echo, which makes speckle
        self.mirrors = np.zeros_like(self.scatter_db)  # the amplitude from smooth interfaces
        self.grit = np.zeros_like(self.scatter_db)  # the amplitude from calcium
        self.loss = np.zeros_like(self.scatter_db)  # dB a millimetre, there and back, above soft tissue's
        self.placenta = np.zeros((SAMPLES, BEAMS), np.uint8)  # truth: 255 inside
        self.calcium = np.zeros_like(self.placenta)

    def area(self, outline: Points) -> NDArray[np.bool_]:
        """The samples inside a closed outline."""
        inside = np.zeros_like(self.placenta)
        cv2.fillPoly(inside, [self._vertices(outline)], 1, shift=SUBPIXEL_BITS)
        return inside.view(np.bool_)

    def fill(self, where: NDArray[np.bool_], scatter_db: float | BeamMap, loss: float = 0.0) -> None:
        """Replace whatever lay there with one kind of tissue."""
        np.copyto(self.scatter_db, scatter_db, where=where)
        np.copyto(self.loss, loss, where=where)
        np.copyto(self.mirrors, 0, where=where)

    def interface(self, line: Points, echo_db: float, thickness_mm: float = 0.5, loss: float = 0.0) -> None:
        """Draw a smooth surface, which is bright only where it faces the probe."""
        steps = np.diff(line, axis=0)
        beams = line[1:] + np.array([0, self.sector.radius_mm])
        sines = (steps * beams).sum(axis=1) / (np.hypot(*steps.T) * np.hypot(*beams.T))
        amplitudes = 10 ** (echo_db / 20) * (0.06 + 0.94 * (1 - sines**2) ** 3)
        vertices, thickness = self._vertices(line), self._samples(thickness_mm)
        ends = vertices.tolist()
        for start, end, amplitude in zip(ends[:-1], ends[1:], amplitudes.tolist(), strict=True):
            cv2.line(self.mirrors, start, end, amplitude, thickness, shift=SUBPIXEL_BITS)
        if loss:
            cv2.polylines(self.loss, [vertices], False, loss, thickness, shift=SUBPIXEL_BITS)

    def calcify(self, line: Points, echo_db: float, thickness_mm: float, loss: float = 0.0) -> None:
        """Draw a deposit of calcium, which is rough and so bright from any side."""
        vertices, thickness = [self._vertices(line)], self._samples(thickness_mm)
        cv2.polylines(self.grit, vertices, False, 10 ** (echo_db / 20), thickness, shift=SUBPIXEL_BITS)
        if loss:
            cv2.polylines(self.loss, vertices, False, loss, thickness, shift=SUBPIXEL_BITS)
        # The beam spreads the echo a little past the deposit, and the truth follows what is seen.
        cv2.polylines(self.calcium, vertices, False, 255, thickness + 1, shift=SUBPIXEL_BITS)

    def mottle(self, rng: Generator, across_mm: float, down_mm: float) -> BeamMap:
        """Smooth noise with a deviation near 1, in patches of about this size at half depth."""
        sector = self.sector
        width_mm = 2 * sector.half_angle * (sector.radius_mm + sector.depth_mm / 2)
        shape = (int(sector.depth_mm / down_mm) + 2, int(width_mm / across_mm) + 2)
        coarse = rng.standard_normal(shape, np.float32)
        return np.asarray(cv2.resize(coarse, (BEAMS, SAMPLES), interpolation=cv2.INTER_CUBIC), np.float32)

    def _vertices(self, points: Points) -> NDArray[np.int32]:
        return np.asarray(self.sector.to_beams(points) * 2**SUBPIXEL_BITS, np.int32)

    def _samples(self, millimetres: float) -> int:
        return max(1, round(millimetres / self.sector.sample_mm))


def wander(rng: Generator, points: int, bends: int) -> Points:
    """A smooth random series with a deviation near 1, which turns about `bends` times."""
    knots = rng.standard_normal((1, bends + 2))
    return np.asarray(cv2.resize(knots, (points, 1), interpolation=cv2.INTER_CUBIC)[0], np.float64)


def oval(centre: Points, across_mm: float, down_mm: float, tilt: float = 0.0, points: int = 48) -> Points:
    """A closed ellipse with these half axes, running clockwise on the screen from its left end."""
    angles = np.linspace(-np.pi, np.pi, points)
    outline = (across_mm * np.cos(angles) + 1j * down_mm * np.sin(angles)) * np.exp(1j * tilt)
    return np.asarray(centre + np.column_stack([outline.real, outline.imag]))


def roughen(outline: Points, share: float, rng: Generator) -> Points:
    """Push a closed outline in and out by about this share of its radius, as nothing alive is an ellipse."""
    angles = np.linspace(0, 2 * np.pi, len(outline))[:, None]
    orders = np.arange(2, 7)
    bumps = np.cos(orders * angles + rng.uniform(0, 2 * np.pi, len(orders))) @ (2 / orders)
    rough: Points = outline + share * bumps[:, None] * (outline - outline.mean(axis=0))
    return rough
