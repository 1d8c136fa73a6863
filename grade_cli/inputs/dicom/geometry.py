"""The panes that a scanner declared, and the size of a pixel where the file can be believed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isclose
from typing import Literal

from pydicom import Dataset

from grade_cli.inputs.dicom.file import tags
from grade_cli.inputs.pictures.limits import is_aspect
from grade_cli.inputs.pictures.records import Region

_FUNCTIONAL_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
GEOMETRY_TAGS = tags("SequenceOfUltrasoundRegions", "PixelSpacing", "PixelAspectRatio", *_FUNCTIONAL_GROUPS)

_CORNERS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")
_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3
_KIND_OF_DATA: dict[int, Literal["tissue", "flow"]] = {1: "tissue", 2: "flow"}
_PLAUSIBLE_MM = (0.001, 2.0)
# Converters that know no spacing write 1 mm, or the dot pitch of a screen or a printer.
_PLACEHOLDER_MM = (1.0, 25.4 / 72, 25.4 / 96, 25.4 / 300)
_SAME_SCALE = 0.01

Spacing = tuple[float, float]  # a pixel's width and height in millimetres


@dataclass(frozen=True)
class _Pane:
    region: Region
    spacing: Spacing | None
    overruns: bool


def read_geometry(
    elements: Dataset, width: int, height: int
) -> tuple[tuple[Region, ...], float | None, float]:
    """The regions, a pixel's width in millimetres, and its height over its width."""
    try:
        items = elements.get("SequenceOfUltrasoundRegions") or ()
        panes = [_read_pane(item, width, height) for item in items]
    except Exception:  # malformed regions leave the pixels sound, but the scale unknown
        return (), None, _stated_aspect(elements)
    regions = tuple(
        pane.region
        for pane in panes
        if pane.region.left < pane.region.right and pane.region.top < pane.region.bottom
    )
    spacing = _trusted_spacing(elements, panes)
    if spacing is None:
        return regions, None, _stated_aspect(elements)
    return regions, spacing[0], spacing[1] / spacing[0]


def _read_pane(item: Dataset, width: int, height: int) -> _Pane:
    left, top, last_x, last_y = (int(item.get(keyword) or 0) for keyword in _CORNERS)
    kind: Literal["tissue", "flow", "other"] = "other"
    spacing = None
    if item.get("RegionSpatialFormat") == _TWO_DIMENSIONAL:
        kind = _KIND_OF_DATA.get(item.get("RegionDataType"), "other")
        if item.get("PhysicalUnitsXDirection") == item.get("PhysicalUnitsYDirection") == _CENTIMETRES:
            # A flipped image has a negative step.
            across, down = (10 * abs(item.get(f"PhysicalDelta{axis}") or 0.0) for axis in "XY")
            spacing = _plausible(across, down)
    region = Region(kind, max(left, 0), max(top, 0), min(last_x + 1, width), min(last_y + 1, height))
    # Corners are inclusive, but some scanners write the width itself.
    return _Pane(region, spacing, overruns=last_x > width or last_y > height)


def _trusted_spacing(elements: Dataset, panes: list[_Pane]) -> Spacing | None:
    if any(pane.overruns for pane in panes):
        return None  # the image was cropped or shrunk after it was calibrated
    images = [pane for pane in panes if pane.region.kind != "other"]
    spacings = [pane.spacing for pane in images if pane.spacing]
    if not spacings:
        return _agreed([_whole_image_spacing(each) for each in _pixel_measures(elements) or [elements]])
    if any(pane.region.kind == "tissue" and not pane.spacing for pane in images):
        return None
    return _agreed(spacings)


def _agreed(spacings: Sequence[Spacing | None]) -> Spacing | None:
    if None in spacings:
        return None
    axes = zip(*filter(None, spacings), strict=True)
    return spacings[0] if all(isclose(max(axis), min(axis), rel_tol=_SAME_SCALE) for axis in axes) else None


def _pixel_measures(elements: Dataset) -> list[Dataset]:
    """Where enhanced images keep their spacing: once for all frames, or once for each."""
    with suppress(Exception):  # pydicom converts values on first use, and fails in many ways
        for keyword in _FUNCTIONAL_GROUPS:
            groups = elements.get(keyword) or ()
            if measures := [item for group in groups for item in group.get("PixelMeasuresSequence") or ()]:
                return measures
    return []


def _whole_image_spacing(elements: Dataset) -> Spacing | None:
    down, across = _pair(elements, "PixelSpacing")
    if across == down and any(isclose(across, mm, rel_tol=3e-4) for mm in _PLACEHOLDER_MM):
        return None
    return _plausible(across, down)


def _plausible(across: float, down: float) -> Spacing | None:
    in_range = all(_PLAUSIBLE_MM[0] <= mm <= _PLAUSIBLE_MM[1] for mm in (across, down))
    return (across, down) if in_range and is_aspect(down / across) else None


def _stated_aspect(elements: Dataset) -> float:
    down, across = _pair(elements, "PixelAspectRatio")
    return down / across if across and is_aspect(down / across) else 1.0


def _pair(elements: Dataset, keyword: str) -> tuple[float, float]:
    """DICOM gives the vertical size first. Zeros if the element is absent or malformed."""
    try:
        down, across = elements.get(keyword)
        return float(down), float(across)
    except Exception:  # pydicom converts values on first use, and fails in many ways
        return 0.0, 0.0
