"""DINOv2 of any size without torch, built from its config.json and its safetensors weights.

Each block is a network of its own, built when first needed, so no time goes on layers that nobody asks for.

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

from grade_cli.arrays import Floats
from grade_cli.errors import UsageError
from grade_cli.features.graph import Graph, run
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
    return config.get("model_type") == "dinov2" and config["hidden_act"] == "gelu"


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
                self._states.append(run(self._network.block(index), self._states[index]))
            tokens = run(self._network.last_norm, self._states[number])
        return tokens[0], tokens[1:].reshape(*self._grid, -1)


class _Network:
    def __init__(self, folder: Path) -> None:
        self._config = _config(folder)
        self._files = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "numpy") as file:
                # Saved with a classifier's head, every name has a prefix.
                self._files |= {key.removeprefix("dinov2."): (path, key) for key in file.keys()}  # noqa: SIM118
        self._blocks: dict[int, cv2.dnn.Net] = {}
        self._positions = lru_cache(maxsize=8)(self._stretched_positions)

        import onnx  # noqa: F401  # teaches NumPy bfloat16, which some weights are saved in

        weight, bias = self._affine(_PATCHES)
        self._width, _, self.patch_side, _ = weight.shape
        graph = Graph(weight[0].size)
        self._projection = graph.finish(graph.linear(graph.input, weight.reshape(self._width, -1), bias))
        self._class_token = self._tensor("embeddings.cls_token")[0]
        graph = Graph(self._width)
        self.last_norm = graph.finish(self._norm(graph, graph.input, "layernorm"))

    def embed(self, patches: Floats) -> Floats:
        rows, columns, _ = patches.shape
        tokens = run(self._projection, patches.reshape(rows * columns, -1))
        return np.concatenate([self._class_token, tokens]) + self._positions(rows, columns)

    def block(self, index: int) -> cv2.dnn.Net:
        if index not in self._blocks:
            graph, name = Graph(self._width), f"encoder.layer.{index}"
            tokens = graph.input
            for half, work in ((1, self._attend), (2, self._feed_forward)):
                hidden, last_step = work(graph, self._norm(graph, tokens, f"{name}.norm{half}"), name)
                weight, bias = self._affine(last_step)
                gain = self._tensor(f"{name}.layer_scale{half}.lambda1")
                tokens = graph.step("Add", tokens, graph.linear(hidden, weight * gain[:, None], bias * gain))
            self._blocks[index] = graph.finish(tokens)
        return self._blocks[index]

    # Each half of a block gives its result but for one linear step, and that step's name.

    def _attend(self, graph: Graph, tokens: str, block: str) -> tuple[str, str]:
        heads = self._config["num_attention_heads"]
        head_width = self._width // heads

        def by_head(part: str, axes: list[int], gain: float = 1) -> str:
            name = f"{block}.attention.attention.{part}"
            weight = self._tensor(f"{name}.weight")
            bias = self._tensor(f"{name}.bias") if self._config["qkv_bias"] else np.zeros_like(weight[0])
            whole = graph.linear(tokens, weight * gain, bias * gain)
            split = graph.step("Reshape", whole, np.array([-1, heads, head_width], np.int64))
            return graph.step("Transpose", split, perm=axes)

        queries = by_head("query", [1, 0, 2], head_width**-0.5)
        shares = graph.step("Softmax", graph.step("MatMul", queries, by_head("key", [1, 2, 0])), axis=-1)
        mixed = graph.step("MatMul", shares, by_head("value", [1, 0, 2]))
        by_token = graph.step("Transpose", mixed, perm=[1, 0, 2])
        joined = graph.step("Reshape", by_token, np.array([-1, self._width], np.int64))
        return joined, f"{block}.attention.output.dense"

    def _feed_forward(self, graph: Graph, tokens: str, block: str) -> tuple[str, str]:
        if not self._config["use_swiglu_ffn"]:
            hidden = graph.linear(tokens, *self._affine(f"{block}.mlp.fc1"))
            return graph.step("Gelu", hidden), f"{block}.mlp.fc2"
        weights, biases = (np.split(each, 2) for each in self._affine(f"{block}.mlp.weights_in"))
        gate, value = (graph.linear(tokens, *half) for half in zip(weights, biases, strict=True))
        opening = graph.step("Mul", gate, graph.step("Sigmoid", gate))
        return graph.step("Mul", opening, value), f"{block}.mlp.weights_out"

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
    except (SafetensorError, ValueError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UsageError(f"the backbone {folder} cannot be used: {cause}. Copy its files again.") from error
