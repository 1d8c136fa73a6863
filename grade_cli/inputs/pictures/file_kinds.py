"""Tells what a file is from its first bytes."""

import re
from typing import BinaryIO

PICTURES = ("PNG", "JPEG", "TIFF", "BMP")
UNREAD_PICTURES = ("GIF", "WebP", "HEIF", "JPEG 2000")
VIDEOS = ("AVI", "MP4")

# In order: a DICOM preamble may itself be a TIFF header, and HEIF is a kind of MP4.
_SIGNATURES = {
    "DICOM": rb".{128}DICM|DICM\x02\x00"
    # Without a preamble: an early element of group 2 or 8, then its VR or a short length.
    rb"|[\x02\x08]\x00.\x00([A-Z]{2}|.\x00\x00\x00)|\x00\x08\x00.[A-Z]{2}",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "NumPy": rb"\x93NUMPY",
    "GIF": rb"GIF8[79]a",
    "WebP": rb"RIFF.{4}WEBP",
    "HEIF": rb".{4}ftyp(hei[cx]|mif1|avif)",
    "JPEG 2000": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "AVI": rb"RIFF.{4}AVI ",
    "MP4": rb".{4}ftyp",
    "WMV": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
}


def file_kind(file: BinaryIO) -> str | None:
    """The name of the file's format, or None if it is none of the above. The file is left at its start."""
    start = file.read(132)
    file.seek(0)
    return next((kind for kind, magic in _SIGNATURES.items() if re.match(magic, start, re.DOTALL)), None)
