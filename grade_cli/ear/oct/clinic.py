"""What the optional columns say of an ear: its otoscope picture, its OMGRADE and the physician's report."""

import math
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.errors import RowError
from grade_cli.inputs.files import OTOSCOPY_MODALITIES, read_scan
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.paths import IMAGE_SUFFIXES, locate
from grade_cli.inputs.tables.cells import fold, header_key, is_missing

COLOUR_NAMES = tuple(f"{what}_{how}" for what in ("hue", "saturation") for how in ("mean", "median", "mad"))
_NO_COLOURS = (math.nan,) * len(COLOUR_NAMES)
_WELL_LIT = (0.1, 0.95)  # darker is the speculum, and lighter is glare
_OMGRADE = re.compile(
    r"([0-6])(?:[.,]0+| ?[a-z]{1,2})?"
)  # subgrades, such as 1R and 5B, count as their grade


@dataclass(frozen=True)
class Clinic:
    """What is unknown is NaN, or empty."""

    report: str = field(default="", repr=False)  # may name people, so only its score is ever stored
    omgrade: float = math.nan
    colours: tuple[float, ...] = _NO_COLOURS


def with_picture_located(row: Row) -> Row:
    """A column called `otoscopy` may hold findings instead, and those stay as they were typed."""
    path = locate(typed := _cell(row, "otoscopy"), row.folder)
    if typed and (path.suffix.lower() in IMAGE_SUFFIXES or os.path.isfile(path)):  # noqa: PTH113
        return replace(row, cells=row.cells | {_column(row, "otoscopy"): str(path)})
    return row


def clinic_inputs(row: Row) -> tuple[Path | str, ...]:
    picture = _cell(row, "otoscopy")
    return _cell(row, "report"), _cell(row, "omgrade"), picture and Path(picture)


def read_clinic(row: Row) -> Clinic:
    """Raises RowError."""
    grade, picture = _cell(row, "omgrade"), _cell(row, "otoscopy")
    match = _OMGRADE.fullmatch(fold(grade))
    if grade and not match:
        raise RowError("its omgrade is not a grade from 0 to 6; correct it, or leave it empty")
    colours = colour_measures(_read_picture(Path(picture))) if picture else _NO_COLOURS
    return Clinic(_cell(row, "report"), int(match[1]) if match else math.nan, colours)


def colour_measures(rgb: NDArray[np.uint8]) -> tuple[float, ...]:
    """COLOUR_NAMES of the well-lit pixels. Hue runs from -180 to 180 degrees, which keeps red whole."""
    step = max(1, max(rgb.shape) // 256)
    pixels = cv2.cvtColor(rgb[::step, ::step] / np.float32(255), cv2.COLOR_RGB2HLS).reshape(-1, 3)
    hue, _, saturation = pixels[(pixels[:, 1] > _WELL_LIT[0]) & (pixels[:, 1] < _WELL_LIT[1])].T
    if not len(hue):
        return _NO_COLOURS
    return tuple(
        float(measure)
        for values in ((hue + 180) % 360 - 180, saturation)
        for measure in (values.mean(), np.median(values), np.median(np.abs(values - np.median(values))))
    )


def _column(row: Row, name: str) -> str:
    return next((each for each in row.cells if header_key(each).replace("_", "") == name), name)


def _cell(row: Row, name: str) -> str:
    typed = row.get(_column(row, name))
    return "" if is_missing(typed) else typed


def _read_picture(path: Path) -> NDArray[np.uint8]:
    if not (path.is_absolute() and os.path.isfile(path)):  # noqa: PTH113 (never raises)
        raise RowError("its otoscopy cell names no file; give a picture's path, or leave it empty")
    try:
        colour = read_scan(path, modalities=OTOSCOPY_MODALITIES).colour
    except RowError as error:
        raise RowError(f"its otoscopy picture: {error}") from error
    if colour is None:
        raise RowError("its otoscopy picture has no colour; name the otoscope's own, or leave the cell empty")
    return colour
