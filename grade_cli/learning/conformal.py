"""Sets of plausible classes that hold the true one as often as promised, for each class alike."""

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Indices
from grade_cli.storage.cache import Arrays

COVERAGE = 0.9


def fit_conformal(held_out: Floats, labels: Indices) -> Arrays:
    """For each class, the sorted probabilities that its own held-out images were given.

    A row of NaN is an image that the learner could not afford to hold out.
    """
    labels = np.where(np.isnan(held_out[:, 0]), -1, labels)
    return {str(label): np.sort(held_out[labels == label, label]) for label in range(held_out.shape[1])}


def plausible(fitted: Arrays, probabilities: Floats, coverage: float, *, ordered: bool) -> NDArray[np.bool_]:
    """A class is ruled out only if its probability is lower than nearly all of its own images got."""
    kept = np.zeros(len(probabilities), bool)
    for label, probability in enumerate(probabilities):
        own = fitted[str(label)]
        rank = np.searchsorted(own, probability, side="right") + 1
        kept[label] = rank / (len(own) + 1) > 1 - coverage + 1e-12
    kept[probabilities.argmax()] = True
    if ordered:  # "1 or 3, but not 2" would make no sense
        first, last = np.flatnonzero(kept)[[0, -1]]
        kept[first:last] = True
    return kept
