"""The few messages of ONNX's file format that a graph needs, with the field numbers of onnx.proto.

The package `onnx` would write them too, but importing it takes longer than building and running the network.
"""

import struct
from typing import Any

from numpy.typing import NDArray

Attribute = float | int

_IR_VERSION, _OPSET = 9, 20
_ELEMENT_TYPES = {"float32": 1, "int64": 7}


def model(nodes: list[bytes], tensors: list[bytes], inputs: list[bytes], output: str) -> bytes:
    graph = _message({1: nodes, 5: tensors, 11: inputs, 12: _message({1: output})})
    return _message({1: _IR_VERSION, 7: graph, 8: _message({2: _OPSET})})


def node(operator: str, inputs: list[str], output: str, attributes: dict[str, Attribute]) -> bytes:
    return _message(
        {1: inputs, 2: output, 4: operator, 5: [_attribute(*each) for each in attributes.items()]}
    )


def tensor(name: str, values: NDArray[Any]) -> bytes:
    return _message(
        {1: list(values.shape), 2: _ELEMENT_TYPES[values.dtype.name], 8: name, 9: values.tobytes()}
    )


def rows_input(name: str, width: int) -> bytes:
    """Any number of rows of float32."""
    shape = _message({1: [_message({2: "rows"}), _message({1: width})]})
    return _message({1: name, 2: _message({1: _message({1: _ELEMENT_TYPES["float32"], 2: shape})})})


def _attribute(name: str, value: Attribute) -> bytes:
    field, kind = (2, 1) if isinstance(value, float) else (3, 2)
    return _message({1: name, field: value, 20: kind})


def _message(fields: dict[int, Any]) -> bytes:
    """Protocol Buffers: each value follows its field's number and its kind. A list repeats a field."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value % 2**64)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    """Seven bits a byte, the lowest first. The eighth says that more follow."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
