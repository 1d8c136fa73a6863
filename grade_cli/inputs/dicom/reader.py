"""Reads one frame of a DICOM file, with its geometry."""

from collections.abc import Collection
from dataclasses import replace
from typing import BinaryIO

from pydicom.uid import MPEGTransferSyntaxes

from grade_cli.errors import RowError
from grade_cli.inputs.dicom.file import parse
from grade_cli.inputs.dicom.frames import FRAME_TAGS, Frames
from grade_cli.inputs.dicom.geometry import GEOMETRY_TAGS, read_geometry
from grade_cli.inputs.dicom.header import KIND_TAGS, dicom_kind
from grade_cli.inputs.dicom.palette import PALETTE_TAGS
from grade_cli.inputs.dicom.video import read_dicom_video
from grade_cli.inputs.pictures.cine import read_frame
from grade_cli.inputs.pictures.pixels import to_scan
from grade_cli.inputs.pictures.records import Scan

_TAGS = KIND_TAGS | FRAME_TAGS | PALETTE_TAGS | GEOMETRY_TAGS


def read_dicom(file: BinaryIO, frame: int | None, modalities: Collection[str], full_depth: bool) -> Scan:
    dicom = parse(file, _TAGS)
    if (kind := dicom_kind(dicom, modalities)) != "image":
        wanted = " or ".join(sorted(modalities))
        raise RowError(f"{kind} cannot be graded, only images of modality {wanted}; leave this file out")
    if dicom.syntax in MPEGTransferSyntaxes:
        return read_dicom_video(dicom, frame)
    frames = Frames(dicom)
    regions, pixel_mm, aspect = read_geometry(dicom.elements, frames.width, frames.height)

    def decode(index: int) -> Scan:
        pixels = frames.decode(index, full_depth=full_depth)
        scan = (
            to_scan(pixels)
            if pixels.itemsize == 1
            else Scan((pixels >> 8).astype("uint8"), full_depth=pixels)
        )
        return replace(scan, regions=regions, pixel_mm=pixel_mm, aspect=aspect)

    return read_frame(decode, frames.count, frame)
