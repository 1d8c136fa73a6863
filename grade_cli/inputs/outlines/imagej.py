"""The selections that ImageJ and Fiji save: one .roi file, or the ROI Manager's zip of several."""

import logging
import re
import zipfile
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.kinds import roi_members
from grade_cli.inputs.outlines.labels import Label, choose
from grade_cli.inputs.outlines.polygons import filled
from grade_cli.inputs.outlines.target import Target
from grade_cli.inputs.pictures import limits

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_OVERLAYS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)
_AUTOMATIC_NAME = re.compile(r"(?:(\d{4,})-)?\d{4,}-\d{4,}(?:-\d{1,3})?")  # the slice, if any, and the centre
_REMEDY = "save only this image's selections"

logging.getLogger("roifile").addHandler(logging.NullHandler())  # or its remarks reach standard error


def read_imagej(file: BinaryIO, target: Target, label: str) -> Mask:
    target.require_unturned()
    areas = [roi for roi in _read_rois(file) if roi.roitype in _AREAS and roi.subtype not in _OVERLAYS]
    if not areas:
        raise RowError("it has no selection that encloses an area; draw a polygon or freehand selection")
    positions = set(map(_position, areas)) - {0}
    if len(positions) == 1 and (target.frames == 1 or not target.frame):
        target = replace(target, frame=max(positions))  # a still that was opened as part of a stack
    elif target.frames and max(positions, default=0) > target.frames:
        raise RowError(f"it was drawn on a stack with more slices than the image has; {_REMEDY}")
    here = [roi for roi in areas if _position(roi) in (0, target.frame)]
    # Names that ImageJ made up differ from frame to frame, and so tell apart only those on one frame.
    rivals = here + [roi for roi in areas if not _AUTOMATIC_NAME.fullmatch(roi.name)]
    names = {roi.name for roi in areas}
    chosen = choose(label, [_label(roi, names) for roi in rivals])
    wanted = [roi for roi in here if _label(roi, names) in chosen]
    if not wanted:
        target.frame_among({_position(roi) for roi in areas if _label(roi, names) in chosen} or positions)
    if not all(map(_position, wanted)):
        target.require_stated_frame()
    inside = np.zeros(target.shape, np.bool_)
    for roi in wanted:
        inside |= _inside(roi, target.shape)
    if not inside.any():
        raise RowError("its selection lies outside the image; draw it on the image at its full size")
    return inside


def _read_rois(file: BinaryIO) -> list[ImagejRoi]:
    is_single = file.read(4) == b"Iout"
    limits.check_bytes(file.seek(0, 2), limits.MAX_OUTLINE_BYTES, "the file", _REMEDY)
    file.seek(0)
    if is_single:
        return [ImagejRoi.frombytes(file.read())]
    with zipfile.ZipFile(file) as archive:
        members = roi_members(archive)
        if not members:
            raise RowError("it is a zip with no ImageJ selections; unpack it, and name the outline itself")
        limits.check_bytes(sum(each.file_size for each in members), limits.MAX_OUTLINE_BYTES, "it", _REMEDY)
        rois = [ImagejRoi.frombytes(archive.open(each).read(each.file_size)) for each in members]
    for roi, member in zip(rois, members, strict=True):
        roi.name = roi.name or member.filename[:-4]
    return rois


def _position(roi: ImagejRoi) -> int:
    """The frame, from 1, or 0 if the selection is not tied to one."""
    automatic = _AUTOMATIC_NAME.fullmatch(roi.name)
    in_name = int(automatic[1] or 0) if automatic else 0
    return max(roi.z_position, roi.t_position) or max(roi.position, 0) or in_name


def _label(roi: ImagejRoi, names: set[str]) -> Label:
    """ImageJ saves a second `placenta` as `placenta-1`."""
    first = re.sub(r"-\d+$", "", roi.name)
    return Label(name=first if first in names else roi.name)


def _inside(roi: ImagejRoi, shape: tuple[int, int]) -> Mask:
    try:
        paths = roi.coordinates(multi=True)
    except NotImplementedError:
        raise RowError(
            "it is a combined selection with curved edges; save Edit > Selection > Create Mask as PNG"
        ) from None
    inside = np.zeros(shape, np.bool_)
    for path in paths:  # one that lies within another is a hole
        inside ^= filled(_spline(path) if roi.options & ROI_OPTIONS.SPLINE_FIT else path, shape)
    return inside


def _spline(knots: NDArray[np.float32]) -> NDArray[np.float64]:
    """After Fit Spline, only the points that were clicked are saved."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([knots, knots[:1]])
    steps = np.sqrt(np.linalg.norm(np.diff(closed, axis=0), axis=1)).clip(1e-3)
    along = np.concatenate([[0], np.cumsum(steps)])
    return np.asarray(CubicSpline(along, closed, bc_type="periodic")(np.linspace(0, along[-1], 1000)))
