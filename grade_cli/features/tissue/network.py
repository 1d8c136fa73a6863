"""Run the two small U-Nets that `make tissue-weights` trains: one for the layout, and one for ink."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load

from grade_cli.features.tissue.pixels import Picture

WEIGHTS = Path(__file__).with_name("weights.safetensors")


@cache
def _weights() -> dict[str, Picture]:
    """Each layer is a matrix with a column for each output channel. Its last row is the bias."""
    return {name: layer.astype(np.float32) for name, layer in load(WEIGHTS.read_bytes()).items()}


def run_network(name: str, pictures: Picture) -> Picture:
    """Log odds at half the size, for uint8 pictures of shape (count, height, width, channels)."""
    weights = _weights()

    def layer(part: str, values: Picture, side: int = 1, stride: int = 1) -> Picture:
        return _convolve(values, weights[f"{name}.{part}"], side, stride)

    levels = [_rectify(layer("stem", pictures, 4, 2))]
    while f"{name}.down.{(depth := len(levels) - 1)}" in weights:
        halved = _rectify(layer(f"down.{depth}", levels[-1], 3, 2))
        levels.append(_rectify(layer(f"across.{depth}", halved, 3)))
    values = levels.pop()
    for depth, finer in reversed(list(enumerate(levels))):
        coarser = layer(f"up.{depth}", values).repeat(2, axis=2)
        finer[:, ::2] += coarser
        finer[:, 1::2] += coarser
        values = _rectify(layer(f"merge.{depth}", finer, 3 if depth else 1))
    return layer("head", values)


def _convolve(values: Picture, matrix: Picture, side: int, stride: int) -> Picture:
    """One matrix product, with a row for each place's neighbourhood."""
    count, height, width, channels = values.shape
    size = count, height // stride, width // stride
    if side > 1:
        padded = np.zeros((count, height + 2, width + 2, channels), np.float32)
        padded[:, 1:-1, 1:-1] = values
        picture, row, column, channel = padded.strides
        steps = picture, stride * row, stride * column, row, channel
        values = np.ndarray((*size, side, side * channels), np.float32, padded, strides=steps)
    result = (values.reshape(-1, len(matrix) - 1) @ matrix[:-1]).reshape(count, size[1], -1)
    result += matrix[-1:].repeat(size[2], axis=0).ravel()  # NumPy adds to long rows faster
    return result.reshape(*size, -1)


def _rectify(values: Picture) -> Picture:
    rows = values.reshape(-1, values.shape[-1])
    cv2.threshold(rows, 0, 0, cv2.THRESH_TOZERO, rows)
    return values
