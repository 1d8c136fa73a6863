"""PCA whitening, which makes descriptors suit a mixture of diagonal Gaussians."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grade_cli.learning.bases import Map
from grade_cli.storage.cache import Arrays

_BLOCK = 4096  # rows: small enough to stay in the processor's cache


def fit_whitening(sample: NDArray[Any], dimensions: int, map_blocks: Map = map) -> Arrays:
    """`centre` and `projection` onto at most `dimensions` axes of unit variance; 0 keeps the input's axes."""
    # Sums are taken about a rough centre, or a large mean would cancel the variance away in float32.
    rough = sample[:: len(sample) // 1000 + 1].mean(axis=0, dtype=np.float64).astype(np.float32)

    def sums(start: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        block = sample[start : start + _BLOCK] - rough
        return (np.ones(len(block), np.float32) @ block).astype(float), (block.T @ block).astype(float)

    first, second = np.zeros(len(rough)), np.zeros((len(rough), len(rough)))
    for block_first, block_second in map_blocks(sums, range(0, len(sample), _BLOCK)):
        first += block_first / len(sample)
        second += block_second / len(sample)
    covariance = second - np.outer(first, first)
    if dimensions == 0:
        projection = np.eye(len(rough)) / np.sqrt(max(covariance.diagonal().mean(), 1e-12))
    else:
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = variances[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
        # The floor stops an axis with no variance from being blown up into noise.
        projection = axes / np.sqrt(np.maximum(variances, max(1e-5 * variances[0], 1e-12)))
    return {"centre": (rough + first).astype(np.float32), "projection": projection.astype(np.float32, "C")}


def whiten(whitening: Arrays, descriptors: NDArray[Any]) -> NDArray[np.float32]:
    centred = descriptors.astype(np.float32)
    centred -= whitening["centre"]
    return centred @ whitening["projection"]


def whiten_many(whitening: Arrays, sample: NDArray[Any], map_blocks: Map = map) -> NDArray[np.float32]:
    whitened = np.empty((len(sample), whitening["projection"].shape[1]), np.float32)

    def fill(start: int) -> None:
        whitened[start : start + _BLOCK] = whiten(whitening, sample[start : start + _BLOCK])

    list(map_blocks(fill, range(0, len(sample), _BLOCK)))
    return whitened
