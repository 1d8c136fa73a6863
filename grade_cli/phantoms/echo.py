"""From tissue to grey levels along the beams: speckle, shadows, noise and log compression."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grade_cli.phantoms.scanners import Scanner
from grade_cli.phantoms.sector import BEAMS, SAMPLES, BeamMap, Sector
from grade_cli.phantoms.tissue import Medium, wander

SOUND_MM_PER_MICROSECOND = 1.54
DB_TO_LOG_POWER = float(np.log(10) / 10)
WHITE_DB = 21.0  # the echo that saturates the screen at the usual gain
SIDE_LOBES = 0.025  # the share of power that strays far to the side, and hazes the fluid
BAND = 16  # rows that share one beam width


def b_mode(tissue: Medium, scanner: Scanner, rng: Generator) -> NDArray[np.uint8]:
    """The grey level of each sample of each beam."""
    sector = tissue.sector
    focus_mm = sector.depth_mm * rng.uniform(0.4, 0.6)
    diffuse = np.exp(tissue.scatter_db * (DB_TO_LOG_POWER / 2))
    # A surface slips in and out of the slice, and calcium is a heap of grains: both shine unevenly.
    mirrors = tissue.mirrors * np.exp(0.45 * tissue.mottle(rng, 5, 4))
    grit = tissue.grit * np.exp(0.5 * tissue.mottle(rng, 1.6, 1.1))
    rough = diffuse + 0.45 * mirrors + 0.8 * cv2.GaussianBlur(grit, (5, 7), 0)
    smooth = 0.2 * (mirrors + grit)

    power = np.zeros_like(diffuse)
    for _ in range(scanner.looks):
        # Scatterers have random phase. The pulse sums many, so uniform draws give Gaussian echoes.
        field = (rng.random((2, SAMPLES, BEAMS), np.float32) - 0.5) * (rough * 6**0.5)
        field[0] += smooth
        for part in field:
            power += _spread(part, sector, scanner, focus_mm) ** 2 / scanner.looks

    power *= np.exp(-DB_TO_LOG_POWER * _attenuation_db(tissue, rng))
    power += SIDE_LOBES * cv2.GaussianBlur(power, (41, 1), 9)
    noise_db = -32 + 0.05 * sector.depths_mm  # the gain that rises with depth lifts the noise too
    power += np.exp(DB_TO_LOG_POWER * noise_db) * (0.2 + 1.6 * rng.random(power.shape, np.float32))

    decibels = np.log(power) / DB_TO_LOG_POWER + rng.uniform(-3.5, 3.5)
    level = np.clip(1 + (decibels - WHITE_DB) / scanner.range_db, 1e-3, 1)
    return np.asarray(255 * np.exp(scanner.gamma * np.log(level)) + 0.5, np.uint8)


def _spread(part: BeamMap, sector: Sector, scanner: Scanner, focus_mm: float) -> BeamMap:
    """Convolve with the point-spread function, which is narrowest at the focus."""
    wavelength_mm = SOUND_MM_PER_MICROSECOND / scanner.megahertz
    pulse = _kernel(0.65 * wavelength_mm / sector.sample_mm)
    spread = np.asarray(cv2.filter2D(part, -1, pulse), np.float32)
    for top in range(0, SAMPLES, BAND):
        depth_mm = (top + BAND / 2) * sector.sample_mm
        width_mm = 1.5 * wavelength_mm * (1 + ((depth_mm - focus_mm) / 60) ** 2) ** 0.5
        beam = _kernel(width_mm / ((sector.radius_mm + depth_mm) * sector.beam_angle))
        spread[top : top + BAND] = cv2.filter2D(spread[top : top + BAND], -1, beam.T)
    return spread


def _kernel(sigma: float) -> BeamMap:
    """A Gaussian column of unit energy, so that speckle is equally bright at any width."""
    kernel = cv2.getGaussianKernel(2 * round(2.5 * sigma) + 1, sigma, cv2.CV_32F)
    return np.asarray(kernel / cv2.norm(kernel), np.float32)


def _attenuation_db(tissue: Medium, rng: Generator) -> BeamMap:
    """What the time-gain curve leaves uncorrected: shadows, enhancement, a slope and dim edges."""
    sector = tissue.sector
    # The aperture sees a little way round an obstacle, which softens its shadow.
    behind = np.cumsum(cv2.GaussianBlur(tissue.loss, (13, 1), 2.2), axis=0) * sector.sample_mm
    slope = rng.uniform(0.02, 0.1) * (sector.depths_mm - sector.depth_mm / 3)
    contact = 7 * np.linspace(-1, 1, BEAMS) ** 4 + wander(rng, BEAMS, 9) + 0.4 * wander(rng, BEAMS, 40)
    return np.asarray(behind + slope + contact.astype(np.float32), np.float32)
