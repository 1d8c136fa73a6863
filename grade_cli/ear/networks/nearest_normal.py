"""Calls an image abnormal when no normal training image is near it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grade_cli.arrays import Floats
from grade_cli.ear.networks.anomaly import NORMAL, AnomalyLearner, thresholded
from grade_cli.features.view import View
from grade_cli.learning.bases import Explanation, Training
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays

REFERENCES = 4000  # normal images kept in the model, at most
_BLOCK = 256  # images scored at once


@dataclass(frozen=True)
class NearestNormal(AnomalyLearner):
    """The distance to the nearest normal images. No abnormal image has a part in it, or in its threshold."""

    detail_columns = ("distance", "distance_limit")

    neighbours: int = setting(3, "How many of the nearest normal images are averaged", within=(1, 100))

    def fit(self, training: Training) -> Arrays:
        groups, normal = training.groups, np.flatnonzero(training.labels == NORMAL)
        kept = normal[:: -(-len(normal) // REFERENCES)]
        channels = _vectors(training, kept)
        learnt: Arrays = {
            # Every channel gets the same say, whatever its length and its units.
            "spreads": np.array(
                [max(np.sqrt(each.var(axis=0).sum()), 1e-9) for each in channels], np.float32
            ),
            "centre": np.hstack(channels).mean(axis=0),
        }
        learnt["references"] = _points(learnt, channels)
        scores = np.empty(len(groups))
        # Class by class, so that abnormal images do not even change how the normal ones are rounded.
        for images in (normal, np.flatnonzero(training.labels != NORMAL)):
            for start in range(0, len(images), _BLOCK):
                rows = images[start : start + _BLOCK]
                own = groups[rows, None] == groups[kept]
                scores[rows] = self._scores(learnt, _vectors(training, rows), own)
        learnt |= self.fit_threshold(scores[normal])
        return learnt | {"held_out": thresholded(learnt, scores)}

    def probabilities(self, learnt: Arrays, encodings: list[Arrays]) -> Floats:
        return thresholded(learnt, self._scores(learnt, [each["vector"][None] for each in encodings])[0])

    def details(self, learnt: Arrays, encodings: list[Arrays]) -> dict[str, str]:
        score = self._scores(learnt, [each["vector"][None] for each in encodings])[0]
        return {"distance": f"{np.exp(score):.3f}", "distance_limit": f"{np.exp(learnt['threshold'][0]):.3f}"}

    def explain(
        self, learnt: Arrays, encodings: list[Arrays], view: View, classes: Sequence[str], truth: str
    ) -> Explanation:
        cells = self.details(learnt, encodings)
        return Explanation(
            f"Its distance from the nearest normal images is {cells['distance']}; "
            f"{1 - self.false_alarms:.0%} of normal images are within {cells['distance_limit']}."
        )

    def _scores(self, learnt: Arrays, channels: list[Floats], hidden: np.ndarray | None = None) -> Floats:
        """The log of each image's distance. `hidden` marks the references of its own patient."""
        points, references = _points(learnt, channels), learnt["references"]
        squared = (points**2).sum(axis=1)[:, None] + (references**2).sum(axis=1) - 2 * points @ references.T
        if hidden is not None:
            squared[hidden] = np.nan  # which sorts last
        return np.asarray(
            np.log(np.maximum(np.nanmean(np.sort(squared)[:, : self.neighbours], axis=1), 1e-6)) / 2, float
        )


def _vectors(training: Training, images: np.ndarray) -> list[Floats]:
    """For each channel, a row an image."""
    by_image = training.map(training.load, images.tolist())
    return [
        np.array([each["vector"] for each in channel], np.float32) for channel in zip(*by_image, strict=True)
    ]


def _points(learnt: Arrays, channels: list[Floats]) -> Floats:
    spread = np.repeat(learnt["spreads"], [each.shape[1] for each in channels])
    return np.asarray((np.hstack(channels) - learnt["centre"]) / spread, np.float32)
