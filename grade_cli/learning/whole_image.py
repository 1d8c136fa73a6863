"""Encoders for descriptors that are already one vector an image."""

from dataclasses import dataclass

import numpy as np

from grade_cli.arrays import Floats
from grade_cli.learning.bases import Encoder, Images
from grade_cli.storage.cache import Arrays

_LANDMARKS = 500


@dataclass(frozen=True)
class Unencoded(Encoder):
    """The description as it is, for a learner that does its own encoding."""

    def fit(self, images: Images) -> Arrays:
        return {"nothing": np.empty(0)}

    def encode(self, codebook: Arrays, description: Arrays) -> Arrays:
        return {"vector": description["descriptors"].mean(axis=0, dtype=np.float32).ravel(), **description}


@dataclass(frozen=True)
class Plain(Encoder):
    """The descriptor itself, each value scaled to unit variance."""

    def fit(self, images: Images) -> Arrays:
        return _standardiser(_vectors(images))

    def encode(self, codebook: Arrays, description: Arrays) -> Arrays:
        return {"vector": _standardised(codebook, description["descriptors"].ravel())}


@dataclass(frozen=True)
class Gaussian(Encoder):
    """A vector whose dot products are a Gaussian kernel, so that a linear SVM can draw curved borders."""

    def fit(self, images: Images) -> Arrays:
        vectors = _vectors(images)
        codebook = _standardiser(vectors)
        landmarks = _standardised(codebook, vectors[:: -(-len(vectors) // _LANDMARKS)])
        # Nystrom's method: exact for the landmarks themselves.
        values, axes = np.linalg.eigh(_kernel(landmarks, landmarks))
        kept = values > 1e-6 * values[-1]
        return codebook | {"landmarks": landmarks, "projection": axes[:, kept] / np.sqrt(values[kept])}

    def encode(self, codebook: Arrays, description: Arrays) -> Arrays:
        vector = _standardised(codebook, description["descriptors"].reshape(1, -1))
        return {
            "vector": (_kernel(vector, codebook["landmarks"])[0] @ codebook["projection"]).astype(np.float32)
        }


def _vectors(images: Images) -> Floats:
    return np.array([images.load(image)["descriptors"].ravel() for image in range(images.count)], np.float32)


def _standardiser(vectors: Floats) -> Arrays:
    spread = vectors.std(axis=0) * np.float32(np.sqrt(vectors.shape[1]))  # for a length of about 1
    return {"centre": vectors.mean(axis=0), "spread": np.where(spread > 1e-9, spread, np.float32(1))}


def _standardised(codebook: Arrays, vectors: Floats) -> Floats:
    return np.asarray((vectors - codebook["centre"]) / codebook["spread"], np.float32)


def _kernel(left: Floats, right: Floats) -> Floats:
    left, right = left.astype(float), right.astype(float)
    return np.asarray(np.exp(2 * left @ right.T - (left**2).sum(axis=1)[:, None] - (right**2).sum(axis=1)))
