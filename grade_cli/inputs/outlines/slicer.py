"""NRRD label maps, and the segments that 3D Slicer describes in a .seg.nrrd."""

import bz2
import gzip
import io
import re
from itertools import count, takewhile
from math import prod
from typing import Any, BinaryIO

import nrrd
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Mask
from grade_cli.errors import RowError
from grade_cli.inputs.outlines.labels import Label, choose
from grade_cli.inputs.outlines.target import NO_OUTLINE, Target
from grade_cli.inputs.outlines.volumes import (
    RAS_TO_LPS,
    SEVERAL_VALUES,
    Grid,
    check_volume,
    fit,
    labelled,
    outline_in,
)
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.file_access import damaged

_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
_SKIPS = ("line skip", "lineskip", "byte skip", "byteskip")
_TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), RAS_TO_LPS),
    **dict.fromkeys(("left-anterior-superior", "las"), np.array([1.0, -1.0, 1.0])),
}

Header = dict[str, Any]
Offset = NDArray[np.int64]


def read_nrrd(file: BinaryIO, target: Target, label: str) -> Mask:
    header = _read_header(file)
    sizes = tuple(header["sizes"].tolist())
    if prod(sizes) == 1:  # how Slicer saves a segmentation with nothing in it
        raise RowError(NO_OUTLINE)
    has_layers = len(sizes) == 4 and "Segment0_Name" in header  # segments that overlap
    size = (*sizes[has_layers:], 1, 1)[:3]
    if len(sizes) > 3 + has_layers:
        raise RowError(SEVERAL_VALUES)
    grid, offset = _uncropped(_grid(header, size), header, target)
    check_volume(grid.size, 1)
    turn = fit(grid, target)
    layers = _read_voxels(file, header).reshape((-1, *size), order="F")
    inside = _segment(layers, header, label) if "Segment0_Name" in header else labelled(layers[0], label)
    return outline_in(_pasted(inside, offset, grid.size), turn, target)


def _read_header(file: BinaryIO) -> Header:
    start = io.BytesIO(file.read(limits.MAX_NRRD_HEADER_BYTES))
    # Decoded here, or pynrrd would drop from the segments' names all that is not ASCII.
    header: Header = nrrd.read_header(
        [line.decode(errors="replace") for line in takewhile(bytes.strip, start)]
    )
    file.seek(start.tell())
    if "data file" in header or "datafile" in header:
        raise RowError("it is a header whose voxels are in another file; save both as one .nrrd file")
    if header["encoding"] not in ("raw", *_UNPACKERS) or any(map(header.get, _SKIPS)):
        raise RowError("its voxels are stored in an unusual way; save it again with raw or gzip encoding")
    return header


def _read_voxels(file: BinaryIO, header: Header) -> NDArray[Any]:
    """Unpacked here, since pynrrd would go on however far the data outgrew the header's size."""
    raw = header | {"encoding": "raw"}
    one_voxel = nrrd.read_data(raw | {"dimension": 1, "sizes": np.array([1])}, io.BytesIO(bytes(8)))
    sizes = tuple(header["sizes"].tolist())
    check_volume(sizes, one_voxel.itemsize)
    stream = file if header["encoding"] == "raw" else _UNPACKERS[header["encoding"]](file)
    data = stream.read(prod(sizes) * one_voxel.itemsize)
    if stream.read(1):  # also makes it test its checksum
        raise damaged("it has more voxels than its header says")
    return np.asarray(nrrd.read_data(raw, io.BytesIO(data)))


def _grid(header: Header, size: tuple[int, ...]) -> Grid:
    if "space directions" not in header:
        return Grid(size, None, np.zeros(3))
    stated = [row for row in header["space directions"] if row is not None and not np.isnan(row).all()]
    if len(stated) < 3 and size[2] > 1:  # the colours of a flat picture
        raise RowError(SEVERAL_VALUES)
    steps, origin = np.eye(3), np.zeros(3)
    dimensions = len(stated[0])
    steps[: len(stated), :dimensions] = stated
    if len(stated) == 2:
        steps[2] = np.cross(steps[0], steps[1])
    origin[:dimensions] = header.get("space origin", 0)
    to_lps = _TO_LPS.get(header.get("space", "").lower(), np.ones(3))
    return Grid(size, steps * to_lps, origin * to_lps)


def _uncropped(grid: Grid, header: Header, target: Target) -> tuple[Grid, Offset]:
    """Slicer may save only the box round the segments. Gives the image's grid, and the box's place in it."""
    offset = np.array(header.get("Segmentation_ReferenceImageExtentOffset", "0 0 0").split(), np.int64)
    parameters = header.get("Segmentation_ConversionParameters", "")
    reference = re.search(r"Reference image geometry\|([^|]+)\|", parameters)
    if grid.steps is None or not (reference or offset.any()):
        return grid, np.zeros(3, np.int64)
    size: tuple[int, ...] = (*target.shape[::-1], target.frames or grid.size[2] + int(offset[2]))
    if reference:  # a 4 x 4 matrix, then the first and last index on each axis
        numbers = np.array(reference[1].rstrip(";").split(";"), np.float64)
        *steps, origin = numbers[:12].reshape(3, 4).T * RAS_TO_LPS
        first, last = numbers[16:].reshape(3, 2).T
        if not np.allclose(steps, grid.steps, atol=1e-4):  # resampled since it was drawn
            return grid, np.zeros(3, np.int64)
        offset = np.rint(np.linalg.solve(grid.steps.T, grid.origin - origin) - first).astype(np.int64)
        size = tuple(map(int, last - first + 1))
    return Grid(size, grid.steps, grid.origin - offset @ grid.steps), offset


def _pasted(box: Mask, offset: Offset, size: tuple[int, ...]) -> Mask:
    if box.shape == size and not offset.any():
        return box
    whole = np.zeros(size, np.bool_)
    start, stop = np.clip([offset, offset + box.shape], 0, size)  # a brush can stray over the edge
    if (start < stop).all():
        whole[tuple(map(slice, start, stop))] = box[tuple(map(slice, start - offset, stop - offset))]
    return whole


def _segment(layers: NDArray[Any], header: Header, wanted: str) -> Mask:
    """Before Slicer 4.11 each segment had a layer of its own, and stated neither that nor its value."""
    segments = [
        (
            Label(int(header.get(f"Segment{at}_LabelValue", 1)), header[f"Segment{at}_Name"]),
            int(header.get(f"Segment{at}_Layer", at if len(layers) > 1 else 0)),
        )
        for at in takewhile(lambda at: f"Segment{at}_Name" in header, count())
    ]
    chosen = choose(wanted, [label for label, _ in segments])
    inside = np.zeros_like(layers[0], np.bool_)
    for label, layer in segments:
        if label in chosen:
            inside |= layers[layer] == label.number
    return inside
