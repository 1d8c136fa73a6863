"""An OCT B-scan, made ready to describe: in decibels, smoothed, and with its surfaces found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Mask
from grade_cli.ear.oct.clinic import Clinic, clinic_inputs, read_clinic, with_picture_located
from grade_cli.ear.oct.signal import TILE, Signal, signal_of
from grade_cli.ear.oct.surfaces import Surfaces, find_surfaces
from grade_cli.errors import RowError, Ungradable, UsageError
from grade_cli.features.tissue import Tissue
from grade_cli.features.view import Modality, View
from grade_cli.inputs.files import OCT_MODALITIES, read_scan
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.pictures.records import Scan
from grade_cli.settings import setting

MIN_SIDE = 2 * TILE
MAX_PIXELS = 4096 * 4096
MAX_DB = 200
MARGIN = 12  # pixels that are shown beyond the surfaces


@dataclass(frozen=True, kw_only=True)
class OctScan(Scan):
    decibels: Floats
    width_um: float
    clinic: Clinic


@dataclass(frozen=True)
class OctTissue(Tissue):
    signal: Signal
    surfaces: Surfaces


@dataclass(frozen=True, kw_only=True)
class OctView(View):
    signal: Signal
    surfaces: Surfaces
    depth_um: float
    width_um: float
    clinic: Clinic


@dataclass(frozen=True)
class Oct(Modality):
    """A B-scan of the eardrum, whose columns are A-lines with the probe at the top."""

    outline_is_shortcut = False  # it is the eardrum's thickness
    own_recipe = "oct-alines"

    depth_um: float = setting(2.4, "Micrometres of depth that a pixel spans", within=(0.1, 100))
    width_um: float = setting(6.0, "Micrometres between A-lines, unless `pixel_mm` says", within=(0.1, 500))
    black_db: float = setting(5.0, "Decibels that black stands for", within=(-MAX_DB, MAX_DB))
    white_db: float = setting(55.0, "Decibels that white stands for", within=(-MAX_DB, MAX_DB))
    least_db: float = setting(20.0, "Retake a scan whose peaks are less far above the noise", within=(0, 100))
    floats: str = setting(
        "decibels",
        "What floating-point files hold: decibels, linear intensity, or brightness from 0 to 1",
        choices=("decibels", "intensity", "brightness"),
    )

    def __post_init__(self) -> None:
        if self.white_db <= self.black_db:
            raise UsageError(f"white_db={self.white_db:g} must be above black_db={self.black_db:g}.")

    def located(self, row: Row) -> Row:
        return with_picture_located(row)

    def from_array(self, scan: Scan) -> Scan:
        """An array has been cut to 8 bits, which is too few."""
        raise RowError("an OCT scan is read only from a file; save it with numpy.save, and give the path")

    def other_inputs(self, row: Row) -> tuple[Path | str, ...]:
        return clinic_inputs(row)

    def read(self, row: Row) -> OctScan:
        scan = read_scan(row.path, row.frame, modalities=OCT_MODALITIES, full_depth=True)
        if scan.grey.size > MAX_PIXELS:
            raise RowError(f"the B-scan is past the limit of {MAX_PIXELS:,} pixels; crop it to the eardrum")
        width_um = 1000 * row.pixel_mm if row.pixel_mm else self.width_um
        return self.scan_of(scan, width_um, read_clinic(row))

    def scan_of(self, scan: Scan, width_um: float, clinic: Clinic) -> OctScan:
        """Raises RowError."""
        samples: NDArray[Any] = scan.grey if scan.full_depth is None else scan.full_depth
        grey = scan.grey
        if samples.dtype.kind == "f":
            decibels = self._from_floats(samples)
            grey = np.rint(np.interp(decibels, (decibels.min(), decibels.max()), (0, 255))).astype(np.uint8)
        else:
            decibels = self._in_window(samples / np.float32(np.iinfo(samples.dtype).max))
            decibels = _without(decibels, _white_corners(grey))
        return OctScan(
            grey, frames=scan.frames, frame=scan.frame, decibels=decibels, width_um=width_um, clinic=clinic
        )

    def find_tissue(self, scan: Scan) -> OctTissue:
        assert isinstance(scan, OctScan)
        return _tissue(scan.grey, scan.decibels, self.least_db)

    def identifying(self, scan: Scan, tissue: Tissue) -> Tissue:
        """The whole scan: the eardrum is too thin a band, and the noise around it is this scan's own."""
        everything = np.ones(scan.grey.shape, bool)
        return Tissue(mask=everything, field=everything, grey=scan.grey)

    def view(self, scan: Scan, tissue: Tissue, region: Mask | None) -> OctView:
        assert isinstance(scan, OctScan)
        assert isinstance(tissue, OctTissue)
        if region is not None:
            tissue = _tissue(scan.grey, scan.decibels, self.least_db, region)
        height, width = scan.grey.shape
        return OctView(
            tissue.grey,
            tissue.field,
            (0, 0, width, height),
            signal=tissue.signal,
            surfaces=tissue.surfaces,
            depth_um=self.depth_um,
            width_um=scan.width_um,
            clinic=scan.clinic,
        )

    def _in_window(self, brightness: NDArray[Any]) -> Floats:
        return np.asarray(self.black_db + brightness * (self.white_db - self.black_db), np.float32)

    def _from_floats(self, samples: Floats) -> Floats:
        if self.floats == "intensity":
            with np.errstate(divide="ignore", invalid="ignore"):
                samples = 10 * np.log10(samples)
        usable = np.isfinite(samples)
        if not usable.any():
            raise RowError("it holds no usable number; export it again")
        low, high = float(samples[usable].min()), float(samples[usable].max())
        if self.floats == "decibels" and (high > MAX_DB or 0 < high - low <= 1):
            raise RowError(
                f"its values, {low:g} to {high:g}, are not decibels; save it as uint8 or uint16, "
                "or give --set floats=intensity or floats=brightness"
            )
        if self.floats == "brightness" and not 0 <= low <= high <= 1:
            raise RowError("its values lie outside 0 to 1; give --set floats=decibels or floats=intensity")
        # The logarithm of a null in the speckle is far below the noise, and would swamp its neighbours.
        lowest = max(float(np.percentile(samples[usable], 1)), high - MAX_DB)
        samples = np.where(usable, np.maximum(samples, lowest), lowest)
        return self._in_window(samples) if self.floats == "brightness" else samples


def _tissue(
    grey: NDArray[np.uint8], decibels: Floats, least_db: float, region: Mask | None = None
) -> OctTissue:
    if min(grey.shape) < MIN_SIDE:
        raise Ungradable(f"retake: the scan is under {MIN_SIDE} pixels a side")
    signal = signal_of(decibels, region)
    surfaces = find_surfaces(signal)
    # Biofilm and fluid sink into the noise before the eardrum does, so a faint scan would pass for healthy.
    if (height := np.median(signal.lines.max(axis=1)[surfaces.lines])) < least_db:
        raise Ungradable(f"retake: too little signal; {height:.1f} dB above the noise, under {least_db:g}")
    top, bottom = (
        np.interp(np.arange(grey.shape[1]), surfaces.lines, curve, left=-np.inf, right=-np.inf)
        for curve in (np.minimum(surfaces.top, surfaces.entries), surfaces.bottom)
    )
    depths = np.arange(len(grey))[:, None]
    field = (depths >= top - MARGIN) & (depths <= bottom + MARGIN)
    field &= True if region is None else region
    return OctTissue((depths >= top) & (depths <= bottom), field, grey * field, signal, surfaces)


def _white_corners(grey: NDArray[np.uint8]) -> Mask:
    """The wedges that some software paints where it has turned or shifted a scan."""
    white = grey >= 240
    corners = np.ix_([0, -1], [0, -1])
    if not white[corners].any():
        return np.zeros_like(white)
    _, parts = cv2.connectedComponents(white.view(np.uint8))
    wedges = white & np.isin(parts, parts[corners])
    return np.asarray(cv2.dilate(wedges.view(np.uint8), np.ones((7, 7), np.uint8)) > 0)


def _without(decibels: Floats, unwanted: Mask) -> Floats:
    """With the background's level in place of what is unwanted."""
    if unwanted.any() and not unwanted.all():
        decibels[unwanted] = np.median(decibels[~unwanted])
    return decibels
