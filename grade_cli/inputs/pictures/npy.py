"""NumPy's .npy files: one image, or a stack of them along the first axis. Nothing is ever unpickled."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from grade_cli.errors import RowError
from grade_cli.inputs.pictures import limits
from grade_cli.inputs.pictures.cine import read_frame
from grade_cli.inputs.pictures.pixels import float_scan, to_8_bits, to_16_bits, to_scan
from grade_cli.inputs.pictures.records import Scan


def read_array(file: BinaryIO, frame: int | None, full_depth: bool) -> Scan:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    if dtype.kind not in "uif":
        raise RowError("the array holds neither integers nor real numbers; save a plain array of these")
    if dtype.kind == "f" and not full_depth:
        raise RowError("only OCT is read from floating-point arrays; save it as uint8 or uint16")
    if len(shape) not in (2, 3) or 0 in shape:
        raise RowError(f"an array of shape {shape} is no image; save rows by columns, or a stack of those")
    is_single = len(shape) == 2 or shape[2] == 1 or (shape[2] == 3 and dtype.kind != "f")
    frames, height, width = (1, *shape[:2]) if is_single else shape
    limits.check_pixels(width, height)
    limits.check_frames(frames)
    stored = np.memmap(file, dtype, "r", file.tell(), shape, "F" if by_columns else "C")

    def decode(index: int) -> Scan:
        samples = np.array(stored if is_single else stored[index], dtype.newbyteorder("="), order="C")
        samples = samples[..., 0] if samples.shape[2:] == (1,) else samples
        if dtype.kind == "f":
            return float_scan(samples)
        if not 0 <= int(samples.min()) <= int(samples.max()) <= 0xFFFF:
            raise RowError("its integers lie outside 0 to 65,535; save it as uint8 or uint16")
        samples = samples if dtype == np.uint8 else samples.astype(np.uint16)
        return replace(to_scan(to_8_bits(samples)), full_depth=to_16_bits(samples) if full_depth else None)

    return read_frame(decode, frames, frame)
