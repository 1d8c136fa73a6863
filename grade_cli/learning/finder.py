"""Learns from a few outlines where an organ lies, and whether it is in view at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Mask
from grade_cli.features.descriptors.surroundings import SIDE
from grade_cli.learning.bases import Images
from grade_cli.learning.perceptron import fit_perceptron, log_odds, sigmoid
from grade_cli.storage.cache import Arrays

_MAX_EXAMPLES = 300


@dataclass(frozen=True)
class Example:
    description: Arrays  # by `Surroundings`
    outline: NDArray[np.float32]  # (SIDE, SIDE): the organ's share of each cell; all zero if it is absent
    patient: int


@dataclass(frozen=True)
class Found:
    probability: float  # that the organ is in view
    outline: Mask  # (SIDE, SIDE) over the view's box; empty exactly when `probability` is under 0.5
    certainty: float  # from 0 to 1: how far to trust this answer


def fit_finder(examples: Sequence[Example], unoutlined: Images, seed: int) -> Arrays:
    """At least one example must have an outline."""
    random = np.random.default_rng(seed)
    parts = [_patches(examples[index]) for index in random.permutation(len(examples))[:_MAX_EXAMPLES]]
    rows, targets = map(np.concatenate, zip(*parts, strict=True))
    return fit_perceptron(rows, targets, 1 + targets, random)


def find(finder: Arrays, description: Arrays) -> Found:
    coarse = sigmoid(log_odds(finder, description["descriptors"] * description["steps"]))
    chances = cv2.GaussianBlur(cv2.resize(coarse, (SIDE, SIDE)), (0, 0), 3) * description["field"]
    probability = float(np.sort(chances, axis=None)[-500:].mean()) ** 1.3
    if probability < 0.5:
        return Found(probability, np.zeros((SIDE, SIDE), bool), 1 - 2 * probability)
    outline = chances > 0.35
    return Found(probability, outline, float(2 * chances[outline].sum() / (outline.sum() + chances.sum())))


def _patches(example: Example) -> tuple[Floats, Floats]:
    features = example.description["descriptors"] * example.description["steps"]
    field = example.description["field"]

    def shrunk(cells: NDArray[Any]) -> Floats:
        return cv2.resize(cells.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA)

    cover = shrunk(field)
    inside = cover > cover.max() / 4
    return features[inside], shrunk(example.outline * field)[inside] / cover[inside]
