"""NIfTI label maps, as ITK-SNAP saves them."""

import gzip
from typing import Any, BinaryIO

import nibabel
import numpy as np

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.kinds import GZIP
from grade_cli.inputs.outlines.target import Target
from grade_cli.inputs.outlines.volumes import (
    RAS_TO_LPS,
    REDRAW,
    SEVERAL_VALUES,
    Grid,
    check_volume,
    fit,
    labelled,
    outline_in,
)
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.file_access import damaged


def read_nifti(file: BinaryIO, target: Target, label: str) -> Mask:
    is_packed = file.read(2) == GZIP
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    # The header alone, since nibabel's loader goes by the file's name and reads extensions of any size.
    version: Any = nibabel.Nifti2Header if start[4:7] == b"n+2" else nibabel.Nifti1Header
    header = version(start[: version.sizeof_hdr], check=False)
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    size = (*shape, 1, 1)[:3] if len(shape) < 4 or shape[2] > 1 else (*shape[:2], shape[3])  # time as frames
    is_scaled = header.get_slope_inter() not in ((None, None), (1, 0))
    check_volume(shape, 8 if is_scaled else dtype.itemsize)
    if dtype.kind not in "uif" or np.prod(size) != np.prod(shape):
        raise RowError(SEVERAL_VALUES)
    if not version.single_vox_offset <= header["vox_offset"] <= limits.MAX_OUTLINE_BYTES:
        raise damaged("its header misplaces the voxels")
    turn = fit(_grid(header, size), target)
    voxels = header.data_from_fileobj(stream).reshape(size, order="F")
    stream.read(1)  # gzip tests its checksum only at the end
    return outline_in(labelled(voxels, label), turn, target)


def _grid(header: Any, size: tuple[int, ...]) -> Grid:
    stated = [affine for affine, code in (header.get_sform(True), header.get_qform(True)) if code]
    if not stated:
        return Grid(size, None, np.zeros(3))
    directions = [affine[:3, :2] / np.linalg.norm(affine[:3, :2], axis=0) for affine in stated]
    if not np.allclose(directions[0], directions[-1], atol=0.01):
        raise RowError(f"it records two orientations that disagree; {REDRAW}")
    *steps, origin = stated[0][:3].T * RAS_TO_LPS
    return Grid(size, np.array(steps), origin)
