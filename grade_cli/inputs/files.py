"""The one path from any file to pixels. Each decoder is imported when a file needs it."""

import os
from collections.abc import Collection
from functools import cache
from pathlib import Path

from grade_cli.errors import RowError
from grade_cli.inputs.dicom.syntaxes import DECODERS, LOSSLESS_JPEG
from grade_cli.inputs.paths import IMAGE_SUFFIXES, PathLike
from grade_cli.inputs.pictures.file_access import reading
from grade_cli.inputs.pictures.file_kinds import PICTURES, UNREAD_PICTURES, VIDEOS, file_kind
from grade_cli.inputs.pictures.records import Header, Scan
from grade_cli.storage.versions import installed

OCT_MODALITIES = ("OCT", "OPT", "IVOCT")
OTOSCOPY_MODALITIES = ("ES", "XC", "GM")  # endoscopy, external camera, microscopy
_ALL_MODALITIES = ("US", *OCT_MODALITIES, *OTOSCOPY_MODALITIES)

_LIBRARIES = ("cv2", "PIL", "pydicom", "jpeg_ls", LOSSLESS_JPEG)


def read_scan(
    path: PathLike,
    frame: int | None = None,
    *,
    modalities: Collection[str] = ("US",),
    full_depth: bool = False,
) -> Scan:
    """One frame of a DICOM, picture, video or .npy file: `frame`, from 1, or else a sharp, well-filled one.

    DICOM files must be of one of `modalities`, or secondary captures. `full_depth` also keeps grey samples of
    more than 8 bits. Every failure is a RowError.
    """
    with reading(Path(path)) as file:
        kind = file_kind(file)
        if kind == "DICOM":
            from grade_cli.inputs.dicom.reader import read_dicom

            return read_dicom(file, frame, modalities, full_depth)
        if kind in PICTURES:
            from grade_cli.inputs.pictures.stills import read_picture

            return read_picture(file, kind, frame, full_depth)
        if kind == "NumPy":
            from grade_cli.inputs.pictures.npy import read_array

            return read_array(file, frame, full_depth)
        if kind in VIDEOS:
            from grade_cli.inputs.pictures.video import read_video

            return read_video(file, frame)
        raise _unreadable(kind)


def read_header(path: PathLike) -> Header:
    """Whose image it is and where it was made, without decoding it. Pictures record none of this."""
    with reading(Path(path)) as file:
        kind = file_kind(file)
        if kind == "DICOM":
            from grade_cli.inputs.dicom.header import read_dicom_header

            return read_dicom_header(file)
        if kind in (*PICTURES, *VIDEOS, "NumPy"):
            return Header()
        raise _unreadable(kind)


def classify(path: Path, *, modalities: Collection[str] = _ALL_MODALITIES) -> str:
    """Returns "image" for a file to give to `read_scan`, else a plural noun for what is skipped.

    Damaged images and WMV videos count as images, so that the user hears why they cannot be graded.
    """
    kind = None
    try:
        with reading(path) as file:
            kind = file_kind(file)
            if kind == "DICOM":
                from grade_cli.inputs.dicom.header import classify_dicom

                return classify_dicom(file, modalities)
    except RowError:
        # Exports often have no extension, and one that may not be read must not be passed over.
        if os.path.isfile(path) and not os.access(path, os.R_OK):  # noqa: PTH113 (never raises)
            return "image"
    if kind in UNREAD_PICTURES:
        return f"{kind} pictures"
    return "image" if kind or path.suffix.lower() in IMAGE_SUFFIXES else "other files"


@cache
def decoder_versions() -> str:
    """All that decides which pixels a file gives, for the cache key. No decoder is imported."""
    table = ",".join(f"{syntax}={decoder}" for syntax, decoder in DECODERS.items())
    return " ".join([*map(installed, _LIBRARIES), table])


def _unreadable(kind: str | None) -> RowError:
    if kind == "WMV":
        return RowError("WMV video cannot be read; export the clip as DICOM, MP4 or AVI")
    if kind in UNREAD_PICTURES:
        return RowError(f"{kind} pictures cannot be read; save it as PNG")
    return RowError(
        "not a DICOM, PNG, JPEG, TIFF, BMP, MP4 or AVI file; export it again in one of these formats"
    )
