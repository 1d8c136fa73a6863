"""MPEG-2, H.264 and HEVC inside DICOM, where all the fragments make one stream (PS3.5, 8.2.5 to 8.2.11)."""

from dataclasses import replace

from grade_cli.inputs.dicom.file import DicomFile
from grade_cli.inputs.dicom.fragments import find_fragments
from grade_cli.inputs.dicom.frames import stated_frames
from grade_cli.inputs.dicom.geometry import read_geometry
from grade_cli.inputs.pictures.file_access import damaged
from grade_cli.inputs.pictures.records import Scan
from grade_cli.inputs.pictures.video import read_video

_ENOUGH_FRAMES = 0.9  # of those stated, since writers reckon their number from the clip's duration


def read_dicom_video(dicom: DicomFile, frame: int | None) -> Scan:
    if dicom.pixels_start is None:
        raise damaged("it holds no pixels")

    def with_geometry(scan: Scan) -> Scan:
        height, width = scan.grey.shape
        if (height, width) != (dicom.elements.get("Rows"), dicom.elements.get("Columns")):
            return scan  # the header's panes and spacing are those of another size
        regions, pixel_mm, aspect = read_geometry(dicom.elements, width, height)
        return replace(scan, regions=regions, pixel_mm=pixel_mm, aspect=aspect if pixel_mm else scan.aspect)

    stated = stated_frames(dicom.elements)
    scan = read_video(dicom.stream, frame, find_fragments(dicom, dicom.pixels_start), stated, with_geometry)
    if scan.frames < int(_ENOUGH_FRAMES * stated):
        raise damaged("part of the clip is missing")
    return scan
