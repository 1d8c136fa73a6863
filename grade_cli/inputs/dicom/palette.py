"""Palette colour (DICOM PS3.3, C.7.6.3.1.5 and C.7.9).

pydicom's `apply_color_lut` misreads big-endian tables, and is slow on segmented ones.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from grade_cli.inputs.dicom.file import tags
from grade_cli.inputs.pictures.file_access import damaged
from grade_cli.inputs.pictures.pixels import Samples

_DESCRIPTOR = "RedPaletteColorLookupTableDescriptor"
_TABLES = [f"{colour}PaletteColorLookupTableData" for colour in ("Red", "Green", "Blue")]
PALETTE_TAGS = tags(_DESCRIPTOR, "PixelRepresentation", *_TABLES, *(f"Segmented{name}" for name in _TABLES))

_MOST_ENTRIES = 1 << 16
_DISCRETE, _LINEAR, _INDIRECT = range(3)


def apply_palette(indices: Samples, elements: Dataset, byte_order: str) -> Samples:
    """8-bit RGB, or grey if the palette has no colour. `byte_order` is "<" or ">"."""
    (red, green, blue), first = _read_palette(elements, byte_order)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    # A colour padded to four bytes is looked up in one step.
    table = red if is_grey else np.stack([red, green, blue, blue], axis=1).view(np.int32).ravel()
    pixels: Samples
    if indices.dtype == np.uint8:
        pixels = cv2.LUT(indices, table.take(np.arange(256) - first, mode="clip"))
    else:
        pixels = table.take(np.subtract(indices, first, dtype=np.intp), mode="clip")
    return pixels if is_grey else cv2.cvtColor(pixels[..., np.newaxis].view(np.uint8), cv2.COLOR_RGBA2RGB)


def _read_palette(elements: Dataset, byte_order: str) -> tuple[NDArray[np.uint8], int]:
    """The red, green and blue tables, and the pixel value of their first entry."""
    if _DESCRIPTOR not in elements:
        raise damaged("its palette is missing")
    entries, first, bits = elements[_DESCRIPTOR].value
    entries = entries % _MOST_ENTRIES or _MOST_ENTRIES
    channels = []
    for name in _TABLES:
        segmented = name not in elements
        value = elements[f"Segmented{name}" if segmented else name].value
        # Some writers give the table the VR US, and pydicom then returns numbers.
        words = np.frombuffer(value, f"{byte_order}u2") if isinstance(value, bytes) else np.array(value)
        table: Samples = words.astype("<u2")
        if bits == 8 and (segmented or len(table) < entries):
            table = table.view(np.uint8)
        if segmented:
            table = _expand(table.tobytes(), table.itemsize)
        if len(table) < entries:
            raise damaged("its palette is incomplete")
        channels.append(table[:entries])
    palette = np.stack(channels)
    # Whatever the descriptor says, some scanners put 8 bits in the low byte and others in the high.
    return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8), first


@lru_cache(maxsize=12)  # one scanner's files share a palette
def _expand(segments: bytes, item_size: int) -> NDArray[np.uint16]:
    items: list[int] = np.frombuffer(segments, f"<u{item_size}").tolist()
    table: list[int] = []

    def append_segment(at: int, may_copy: bool) -> int:
        opcode, length = items[at : at + 2]
        at += 2
        if opcode == _DISCRETE:
            table.extend(items[at : at + length])
            return at + length
        if opcode == _LINEAR:
            start, rise = table[-1], items[at] - table[-1]
            table.extend(round(start + rise * step / length) for step in range(1, length + 1))
            return at + 1
        if opcode != _INDIRECT or not may_copy:
            raise damaged("its palette is malformed")
        source = int.from_bytes(segments[at * item_size :][:4], "little") // item_size  # given in bytes
        for _ in range(length):
            if len(table) < _MOST_ENTRIES:
                source = append_segment(source, may_copy=False)
        return at + 4 // item_size

    position = 0
    while position + 1 < len(items) and len(table) < _MOST_ENTRIES:
        position = append_segment(position, may_copy=True)
    return np.array(table, np.uint16)
