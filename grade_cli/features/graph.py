"""A small neural network, written step by step in ONNX's operators and run by OpenCV."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats

_OPSET = 20  # the first with Gelu


class Graph:
    """From any number of rows of `width` values to as many rows. Each result is known by a name."""

    input = "input"

    def __init__(self, width: int) -> None:
        import onnx  # slow to import, and most recipes have no network

        self._model = onnx.helper.make_model(onnx.GraphProto(), opset_imports=[])
        self._model.opset_import.add(version=_OPSET)
        self._graph = self._model.graph
        rows = onnx.helper.make_tensor_value_info(self.input, onnx.TensorProto.FLOAT, ["rows", width])
        self._graph.input.append(rows)

    def step(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"result{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def linear(self, rows: str, weight: Floats, bias: Floats) -> str:
        return self.step("Gemm", rows, weight, bias, transB=1)

    def finish(self, output: str) -> cv2.dnn.Net:
        self._graph.output.add(name=output)
        return cv2.dnn.readNetFromONNX(np.frombuffer(self._model.SerializeToString(), np.uint8))

    def _constant(self, values: NDArray[Any]) -> str:
        from onnx import helper

        name = f"constant{len(self._graph.initializer)}"
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        self._graph.initializer.add(name=name, data_type=kind, dims=values.shape, raw_data=values.tobytes())
        return name


def run(network: cv2.dnn.Net, rows: Floats) -> Floats:
    with _one_thread():
        network.setInput(rows)
        return np.asarray(network.forward(), np.float32)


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
