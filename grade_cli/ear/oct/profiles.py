"""The twelve measures of each depth profile, taken along the eardrum's normal."""

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import map_coordinates

from grade_cli.arrays import Floats, Mask
from grade_cli.ear.oct.signal import Signal
from grade_cli.ear.oct.surfaces import Surfaces, radial_thickness

NAMES = (
    *("thickness_um", "peak_position_sd_um", "peak_width_mean_um", "peak_width_sd_um"),
    *("peak_prominence_mean_db", "peak_prominence_sd_db", "peaks"),
    *("attenuation_max_per_mm", "attenuation_mean_per_mm", "attenuation_sum_per_mm"),
    *("fourier_width_per_mm", "fourier_prominence"),
)
LEAD = 8  # samples of a profile that lie above the tissue
_WALL = 1e6  # decibels


def measure(signal: Signal, surfaces: Surfaces, depth_um: float, width_um: float) -> Floats:
    """A row for each of the surfaces' lines, and a column for each of NAMES."""
    thickness, meets = radial_thickness(surfaces, depth_um, width_um)
    profiles = _radial_profiles(signal, surfaces, meets, depth_um / width_um)
    coefficients = attenuation(np.exp(profiles[:, LEAD:] * np.float32(np.log(10) / 10)), depth_um / 1000)
    inside = np.arange(coefficients.shape[1]) <= thickness[:, None] / depth_um
    coefficients *= inside
    total = coefficients.sum(axis=1)
    return np.column_stack(
        [
            thickness,
            *peak_measures(profiles, signal.floors[surfaces.lines], depth_um),
            *(coefficients.max(axis=1), total / inside.sum(axis=1), total),
            *central_peak(profiles, depth_um / 1000),
        ]
    )


def attenuation(intensity: Floats, depth_mm: float) -> Floats:
    """Per millimetre: log(1 + I[i] / sum(I[i+1:])) / (2 depth), for all but the last sample of each row."""
    beyond = intensity[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return np.asarray(np.log1p(intensity[:, :-1] / beyond) / (2 * depth_mm))


def peak_measures(profiles: Floats, floors: Floats, depth_um: float) -> list[Floats]:
    """The spread of the peaks, the mean and spread of their widths and prominences, and their number."""
    from scipy.signal import find_peaks, peak_prominences, peak_widths  # slow to import

    # End to end, with a wall between them, all the profiles are searched in one call.
    walled = np.pad(profiles.astype(float), ((0, 0), (0, 1)), constant_values=_WALL)
    joined, length = walled.ravel(), walled.shape[1]
    peaks = find_peaks(joined, height=(floors.min(), _WALL / 2))[0]
    peaks = peaks[joined[peaks] > floors[peaks // length]]
    rows, positions = np.divmod(peaks, length)
    bases = peak_prominences(joined, peaks)
    widths = peak_widths(joined, peaks, prominence_data=bases)[0]
    counts = np.bincount(rows, minlength=len(profiles))

    def mean_and_spread(values: Floats) -> tuple[Floats, Floats]:
        mean = np.bincount(rows, values, len(counts)) / np.maximum(counts, 1)
        return mean, np.sqrt(
            np.bincount(rows, (values - mean[rows]) ** 2, len(counts)) / np.maximum(counts, 1)
        )

    spread = mean_and_spread(positions * depth_um)[1]
    return [spread, *mean_and_spread(widths * depth_um), *mean_and_spread(bases[0]), counts.astype(float)]


def central_peak(profiles: Floats, depth_mm: float) -> tuple[Floats, Floats]:
    """The spectrum's peak at zero: its full width at half height, and its height over the first trough."""
    length = next_fast_len(2 * profiles.shape[1], real=True)
    spectra = np.abs(rfft(np.maximum(profiles, 0), length)) * depth_mm
    spectra[:, -2:] = 0, 1e-9  # so that every row falls to half, and has a trough
    rows, summit = np.arange(len(spectra)), spectra[:, 0]
    below = (spectra[:, 1:] <= summit[:, None] / 2).argmax(axis=1) + 1
    inner, outer = spectra[rows, below - 1], spectra[rows, below]
    half_width = below - (summit / 2 - outer) / np.maximum(inner - outer, 1e-9)
    trough = spectra[rows, (np.diff(spectra) > 0).argmax(axis=1)]
    return 2 * half_width / (length * depth_mm), summit - trough


def _radial_profiles(signal: Signal, surfaces: Surfaces, meets: Mask, aspect: float) -> Floats:
    """A sample for each pixel's depth along the normal. Beyond the scan lies the level of the noise."""
    tilts = np.arctan(surfaces.slopes * aspect)
    # Where the normal leaves the scan too soon, the A-line itself crosses the same layers, more slowly.
    sideways = np.where(meets, -np.sin(tilts) * aspect, 0)
    down = np.where(meets, np.cos(tilts), 1 / np.cos(tilts))
    steps = np.arange(-LEAD, signal.lines.shape[1])
    places = np.array([sideways, down])[:, :, None] * steps
    places += np.array([surfaces.lines, surfaces.entries])[:, :, None]
    return np.asarray(map_coordinates(signal.lines, places, order=1))
