"""DINOv2 of any size without torch, built from its config.json and its safetensors weights.

Each block is built when it is first needed, so no time goes on layers that nobody asks for.

Oquab et al., "DINOv2: learning robust visual features without supervision", TMLR 2024.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError, safe_open

from grade_cli.errors import UsageError
from grade_cli.features.graph import Graph, run, run_by_parts
from grade_cli.features.view import Floats
from grade_cli.features.weights import CONFIG, read_settings

# What transformers takes where config.json is silent.
_DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu",
    "qkv_bias": True,
    "use_swiglu_ffn": False,
}
_PATCHES = "embeddings.patch_embeddings.projection"


def is_dinov2(folder: Path) -> bool:
    config = _config(folder)
    readable = config.get("dtype", config.get("torch_dtype")) != "bfloat16"  # NumPy has no such type
    return config.get("model_type") == "dinov2" and config["hidden_act"] == "gelu" and readable


class Pass:
    """One picture's way through the network. `pixels` are (H, W, 3), and scaled as the network expects."""

    def __init__(self, folder: Path, pixels: Floats) -> None:
        self.depth: int = _config(folder)["num_hidden_layers"]
        self._folder = folder
        with _refusing_damage(folder):
            self._network = _network(folder, threading.get_ident())
            patches = _patches(pixels, self._network.patch_side)
            self._grid = patches.shape[:2]
            self._states = [self._network.embed(patches)]

    def layer(self, number: int) -> tuple[Floats, Floats]:
        """The class token (D,) and the patches' tokens (rows, columns, D) after so many blocks."""
        with _refusing_damage(self._folder):
            for index in range(len(self._states) - 1, number):
                self._states.append(self._network.block(index, self._states[index]))
            tokens = run_by_parts(self._network.last_norm, self._states[number])
        return tokens[0], tokens[1:].reshape(*self._grid, -1)


class _Network:
    def __init__(self, folder: Path) -> None:
        self._config = _config(folder)
        self._files: dict[str, tuple[Path, str]] = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "numpy") as file:
                # Saved with a classifier's head, every name has a prefix.
                self._files |= {key.removeprefix("dinov2."): (path, key) for key in file.keys()}  # noqa: SIM118
        self._blocks: dict[int, tuple[cv2.dnn.Net, cv2.dnn.Net]] = {}
        self._positions = lru_cache(maxsize=8)(self._stretched_positions)

        weight, bias = self._affine(_PATCHES)
        self._width, _, self.patch_side, _ = weight.shape
        graph = Graph(weight[0].size)
        self._projection = graph.finish(graph.linear(graph.input, weight.reshape(self._width, -1), bias))
        self._class_token = self._tensor("embeddings.cls_token")[0]
        graph = Graph(self._width)
        self.last_norm = graph.finish(self._norm(graph, graph.input, "layernorm"))
        self._heads: int = self._config["num_attention_heads"]
        self._attention = _attention(self._width // self._heads)

    def embed(self, patches: Floats) -> Floats:
        rows, columns, _ = patches.shape
        tokens = run_by_parts(self._projection, patches.reshape(rows * columns, -1))
        return np.concatenate([self._class_token, tokens]) + self._positions(rows, columns)

    def block(self, index: int, tokens: Floats) -> Floats:
        if index not in self._blocks:
            name = f"encoder.layer.{index}"
            self._blocks[index] = self._before_attention(name), self._after_attention(name)
        before, after = self._blocks[index]
        by_head = run_by_parts(before, tokens).reshape(len(tokens), 3, self._heads, -1).transpose(2, 0, 1, 3)
        mixed = [run(self._attention, head.reshape(len(tokens), -1)) for head in by_head]
        return run_by_parts(after, np.hstack([tokens, *mixed]))

    def _before_attention(self, block: str) -> cv2.dnn.Net:
        """From tokens to their queries, keys and values, side by side."""
        names = [f"{block}.attention.attention.{part}" for part in ("query", "key", "value")]
        weight = np.concatenate([self._tensor(f"{name}.weight") for name in names])
        bias = np.zeros(len(weight), np.float32)
        if self._config["qkv_bias"]:
            bias = np.concatenate([self._tensor(f"{name}.bias") for name in names])
        graph = Graph(self._width)
        return graph.finish(graph.linear(self._norm(graph, graph.input, f"{block}.norm1"), weight, bias))

    def _after_attention(self, block: str) -> cv2.dnn.Net:
        """From tokens and what attention made of them, side by side, to the next tokens."""
        graph = Graph(2 * self._width)

        def add_update(tokens: str, hidden: str, linear: str, layer_scale: str) -> str:
            weight, bias = self._affine(f"{block}.{linear}")
            gain = self._tensor(f"{block}.{layer_scale}.lambda1")
            return graph.step("Add", tokens, graph.linear(hidden, weight * gain[:, None], bias * gain))

        tokens, mixed = graph.input_in_parts(2)
        tokens = add_update(tokens, mixed, "attention.output.dense", "layer_scale1")
        normed = self._norm(graph, tokens, f"{block}.norm2")
        if self._config["use_swiglu_ffn"]:  # as the giant model does
            weights, biases = (np.split(each, 2) for each in self._affine(f"{block}.mlp.weights_in"))
            gate, value = (graph.linear(normed, *half) for half in zip(weights, biases, strict=True))
            hidden = graph.step("Mul", graph.step("Mul", gate, graph.step("Sigmoid", gate)), value)
            return graph.finish(add_update(tokens, hidden, "mlp.weights_out", "layer_scale2"))
        hidden = graph.step("Gelu", graph.linear(normed, *self._affine(f"{block}.mlp.fc1")))
        return graph.finish(add_update(tokens, hidden, "mlp.fc2", "layer_scale2"))

    def _norm(self, graph: Graph, tokens: str, name: str) -> str:
        epsilon = float(self._config["layer_norm_eps"])
        return graph.step("LayerNormalization", tokens, *self._affine(name), axis=-1, epsilon=epsilon)

    def _stretched_positions(self, rows: int, columns: int) -> Floats:
        """Positions were learnt on one square grid. OpenCV's cubic interpolation is the same as torch's."""
        learnt = self._tensor("embeddings.position_embeddings")[0]
        side = math.isqrt(len(learnt) - 1)
        planes = learnt[1:].T.reshape(-1, side, side).copy()
        stretched = [cv2.resize(each, (columns, rows), interpolation=cv2.INTER_CUBIC) for each in planes]
        return np.concatenate([learnt[:1], np.reshape(stretched, (self._width, -1)).T], dtype=np.float32)

    def _affine(self, name: str) -> tuple[Floats, Floats]:
        return self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _tensor(self, name: str) -> Floats:
        if name not in self._files:
            raise ValueError(f"its weights lack {name}")
        path, key = self._files[name]
        with safe_open(path, "numpy") as file:
            return np.asarray(file.get_tensor(key), np.float32)


def _attention(width: int) -> cv2.dnn.Net:
    """One head. Its memory grows with the square of the tokens, so all heads of all blocks share it."""
    graph = Graph(3 * width)
    queries, keys, values = graph.input_in_parts(3)
    likeness = graph.step("Gemm", queries, keys, transB=1, alpha=width**-0.5)
    return graph.finish(graph.step("MatMul", graph.step("Softmax", likeness, axis=-1), values))


@lru_cache(maxsize=8)
def _network(folder: Path, _thread: int) -> _Network:
    """OpenCV's networks hold their input, so no two threads may share one."""
    return _Network(folder)


@cache
def _config(folder: Path) -> dict[str, Any]:
    return _DEFAULTS | read_settings(folder / CONFIG)


def _patches(pixels: Floats, side: int) -> Floats:
    """(rows, columns, values), each patch's values one colour after another."""
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    whole = pixels[: rows * side, : columns * side].reshape(rows, side, columns, side, 3)
    return whole.transpose(0, 2, 4, 1, 3).reshape(rows, columns, -1)


@contextmanager
def _refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, OSError, TypeError, ValueError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UsageError(f"the backbone {folder} cannot be used: {cause}. Copy its files again.") from error
