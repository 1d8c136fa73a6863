"""Translucency and amber level: the share of a membrane whose colour lies near learnt clusters.

The paper clusters pixels from hand-drawn regions. Here the greyest pixels of healthy ears stand in for the
translucent regions, and the most amber pixels of ears with effusion for the amber ones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.learning.calibration import balancing_weights
from grade_cli.storage.cache import Arrays

CLUSTERS = 10
PIXELS = 2000  # that are clustered, as in the paper
REACHES = np.geomspace(0.06, 0.3, 6)  # distances in RGB, where a membrane's mean grey is 1


def _greyness(pixels: Floats) -> Floats:
    return np.asarray(pixels.min(axis=1) / pixels.max(axis=1))


def _amberness(pixels: Floats) -> Floats:
    return np.asarray((pixels[:, :2].min(axis=1) - pixels[:, 2]) / pixels.max(axis=1))


# For each word: the classes that show it, in order of preference, and how well a pixel fits it.
COLOUR_WORDS: dict[str, tuple[tuple[str, ...], Callable[[Floats], Floats]]] = {
    "translucency": (("noe", "normal"), _greyness),
    "amber_level": (("ome",), _amberness),
}


def fit_colours(samples: Floats, labels: Indices, classes: Sequence[str], seed: int) -> Arrays:
    """From (images, pixels, RGB): each word's cluster centres, and how near to them a pixel must be."""
    from scipy.cluster.vq import kmeans

    random = np.random.default_rng(seed)
    learnt = {}
    for word, (shown_by, fit_of) in COLOUR_WORDS.items():
        source = next((classes.index(name) for name in shown_by if name in classes), None)
        pixels = (samples if source is None else samples[labels == source]).reshape(-1, 3)
        # The better half of one class's pixels, or as many from all classes if none is known to show it.
        count = 2 * PIXELS * (len(classes) if source is None else 1)
        drawn = pixels[random.integers(len(pixels), size=count)].astype(float)
        best = drawn[np.argsort(fit_of(drawn), kind="stable")[-PIXELS:]]
        centres = kmeans(best, best[random.choice(PIXELS, CLUSTERS, replace=False)])[0]
        shares = np.array([_shares(sample, centres, REACHES) for sample in samples])
        learnt[f"{word}_centres"] = centres
        learnt[f"{word}_reach"] = REACHES[[_separation(shares, labels).argmax()]]
    return learnt


def colour_shares(learnt: Arrays, sample: Floats) -> list[float]:
    """Of one image's pixels, for each of COLOUR_WORDS."""
    return [_shares(sample, learnt[f"{word}_centres"], learnt[f"{word}_reach"])[0] for word in COLOUR_WORDS]


def _shares(sample: Floats, centres: Floats, reaches: Floats) -> Floats:
    pixels = sample.astype(float)
    squared = ((centres**2).sum(axis=1)[:, None] - 2 * centres @ pixels.T).min(axis=0) + (pixels**2).sum(
        axis=1
    )
    return np.asarray((squared < reaches[:, None] ** 2).mean(axis=1))


def _separation(values: Floats, labels: Indices) -> Floats:
    """The share of each column's variance that lies between the classes, taken as equally common."""
    means = np.array([values[labels == label].mean(axis=0) for label in np.unique(labels)])
    total = np.average((values - means.mean(axis=0)) ** 2, axis=0, weights=balancing_weights(labels))
    return np.asarray(means.var(axis=0) / (total + 1e-6))
