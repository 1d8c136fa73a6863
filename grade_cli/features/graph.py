"""A small neural network, written step by step in ONNX's operators and run by OpenCV."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.features import onnx_format
from grade_cli.features.view import Floats

_PART_ROWS = 320  # a picture of 224 pixels is one part


class Graph:
    """From any number of rows of `width` values to as many rows. Each result is known by a name."""

    input = "input"

    def __init__(self, width: int) -> None:
        self._width = width
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def step(self, operator: str, *inputs: str | NDArray[Any], **attributes: onnx_format.Attribute) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"result{len(self._nodes)}"
        self._nodes.append(onnx_format.node(operator, names, result, attributes))
        return result

    def input_in_parts(self, count: int) -> list[str]:
        """Its columns, in so many equal parts."""
        edges = np.arange(count + 1, dtype=np.int64)[:, None] * (self._width // count)
        columns = np.array([1], np.int64)
        return [self.step("Slice", self.input, start, end, columns) for start, end in pairwise(edges)]

    def linear(self, rows: str, weight: Floats, bias: Floats) -> str:
        return self.step("Gemm", rows, weight, bias, transB=1)

    def finish(self, output: str) -> cv2.dnn.Net:
        inputs = [onnx_format.rows_input(self.input, self._width)]
        model = onnx_format.model(self._nodes, self._constants, inputs, output)
        return cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx_format.tensor(name, values))
        return name


def run(network: cv2.dnn.Net, rows: Floats) -> Floats:
    with _one_thread():
        network.setInput(rows)
        return np.asarray(network.forward(), np.float32)


def run_by_parts(network: cv2.dnn.Net, rows: Floats) -> Floats:
    """For a network that treats each row alone. It keeps its working memory, which few rows keep small."""
    parts = np.array_split(rows, math.ceil(len(rows) / _PART_ROWS))
    return np.concatenate([run(network, part) for part in parts])


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums over several threads may depend on how many there are. A caller in Python gets her own back."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        # Told to use 1 rather than 0, a forked worker would wait for ever for its parent's threads to end.
        cv2.setNumThreads(threads if threads > 1 else 0)
