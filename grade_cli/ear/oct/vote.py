"""Labels each A-line, and the scan by their vote."""

import importlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.ear.oct.alines import SOURCES, Alines
from grade_cli.ear.oct.classifiers import CLASSIFIERS, Lines, usefulness
from grade_cli.ear.oct.drawing import developer_view, reader_view
from grade_cli.ear.oct.modality import OctView
from grade_cli.errors import UsageError
from grade_cli.features.view import View
from grade_cli.learning.bases import Explanation, Learner, Training
from grade_cli.learning.calibration import balancing_weights, calibrate, softmax
from grade_cli.learning.folds import assign_folds
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays

# The paper's eight, in its order.
SUBSETS = {
    "report": ("report",),
    "omgrade": ("omgrade",),
    "otoscopy": ("otoscopy",),
    "physician": ("report", "omgrade"),
    "clinical": ("report", "omgrade", "otoscopy"),
    "oct": ("oct",),
    "all": tuple(SOURCES),
    "pruned": tuple(SOURCES),
}
PRUNED = 5  # features
LINES_A_SCAN = 40  # to learn from, on average; neighbours are near copies
MAX_LINES = 12_000
HIDDEN = 0.4  # the share of training lines in which an optional source is hidden
INNER_FOLDS = 3
_SOURCE_OF = np.array([source for source, names in SOURCES.items() for _ in names])


@dataclass(frozen=True)
class AlineVote(Learner):
    """Classifies each A-line of an OCT scan. The scan gets the class that most of them have."""

    detail_columns: ClassVar[tuple[str, ...]] = ("vote_confidence", "vote_shares")

    classifier: str = setting(
        "forest", "Of A-lines: a random forest, a Gaussian SVM or 1-NN", choices=tuple(CLASSIFIERS)
    )
    features: str = setting("all", "The subset of the features to learn from", choices=tuple(SUBSETS))

    def preload(self) -> None:
        for module in ("sklearn.tree", "sklearn.svm"):
            importlib.import_module(module)

    def fit(self, training: Training) -> Arrays:
        labels, classes = training.labels, len(training.classes)
        per_scan = min(LINES_A_SCAN, MAX_LINES / len(labels))
        counts = np.ceil(per_scan * balancing_weights(labels)).astype(int)  # equal priors

        def lines_of(scan: int) -> Floats:
            return _lines(training.load(scan))

        def sample(scan: int) -> Floats:
            lines = lines_of(scan)
            evenly = (np.arange(counts[scan]) + 0.5) * len(lines) / counts[scan]
            return np.asarray(lines[evenly.astype(int)])

        values = np.concatenate(list(training.map(sample, range(len(labels)))))
        scan_of = np.repeat(np.arange(len(labels)), counts)
        fold_of = assign_folds(labels, training.groups, INNER_FOLDS, training.seed)

        def fit_without(fold: int) -> Arrays:
            kept = fold_of[scan_of] != fold
            lines = Lines(values[kept], labels[scan_of[kept]], training.groups[scan_of[kept]])
            return self._fit_lines(lines, training.seed)

        learnt, *inner = training.map(fit_without, range(-1, fold_of.max() + 1))

        def held_out_shares(scan: int) -> Floats:
            return _shares(self._votes(inner[fold_of[scan]], lines_of(scan)), classes)

        shares = np.array(list(training.map(held_out_shares, range(len(labels)))))
        # The temperature without the offsets, so that the most probable class is the one with most votes.
        sharpness = calibrate(shares, labels, ordered=False).matrix[0, :1]
        names = np.frombuffer(json.dumps(training.classes).encode(), np.uint8)
        return {**learnt, "sharpness": sharpness, "classes": names, "held_out": softmax(sharpness * shares)}

    def probabilities(self, learnt: Arrays, encodings: list[Arrays]) -> Floats:
        shares = _shares(self._votes(learnt, _lines(encodings)), len(_classes(learnt)))
        return softmax(learnt["sharpness"] * shares)

    def details(self, learnt: Arrays, encodings: list[Arrays]) -> dict[str, str]:
        classes = _classes(learnt)
        shares = _shares(self._votes(learnt, _lines(encodings)), len(classes))
        listed = "; ".join(f"{name} {share:.0%}" for name, share in zip(classes, shares, strict=True))
        return {"vote_confidence": confidence(shares), "vote_shares": listed}

    def explain(
        self, learnt: Arrays, encodings: list[Arrays], view: View, classes: Sequence[str], truth: str
    ) -> Explanation:
        assert isinstance(view, OctView)
        votes = self._votes(learnt, _lines(encodings))
        if not len(votes):
            return Explanation("This row has none of the columns that the model reads, so no A-line voted.")
        shares = _shares(votes, len(classes))
        verdict = f"{classes[int(shares.argmax())]}: {confidence(shares)} confidence"
        agreed = f"{shares.max():.0%} of {len(votes)} A-lines agree"
        correct = (
            f"{shares[classes.index(truth)]:.0%} correct (graded {truth})" if truth in classes else agreed
        )
        drawings = {
            "reader": reader_view(view, votes, classes, verdict),
            "developer": developer_view(view, votes, classes, f"{verdict}; {correct}"),
        }
        return Explanation(f"{verdict}; {agreed}.", drawings=drawings)

    def _fit_lines(self, lines: Lines, seed: int) -> Arrays:
        varies = np.fmax.reduce(lines.values) > np.fmin.reduce(lines.values)  # false of an absent column
        columns = np.flatnonzero(np.isin(_SOURCE_OF, SUBSETS[self.features]) & varies)
        if not len(columns):
            return {"columns": columns}
        values = lines.values[:, columns]
        centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        lines = lines._replace(values=_without_gaps((values - centre) / spread, _SOURCE_OF[columns], seed))
        kept = np.arange(len(columns))
        if self.features == "pruned" and len(columns) > PRUNED:
            kept = np.sort(usefulness(lines, seed).argsort(kind="stable")[PRUNED:])
        learnt = CLASSIFIERS[self.classifier].fit(lines._replace(values=lines.values[:, kept]), seed)
        return learnt | {"columns": columns[kept], "centre": centre[kept], "spread": spread[kept]}

    def _votes(self, learnt: Arrays, lines: Floats) -> Indices:
        """The class of each A-line. There are no votes if nothing that was learnt from is known."""
        values = lines[:, learnt["columns"]]
        if np.isnan(values).all():
            return np.empty(0, np.intp)
        standardised = np.nan_to_num((values - learnt["centre"]) / learnt["spread"])
        return CLASSIFIERS[self.classifier].label(learnt, standardised)


def confidence(shares: Floats) -> str:
    return "High" if shares.max() > 0.8 else "Medium" if shares.max() > 0.5 else "Low"


def _without_gaps(values: Floats, sources: np.ndarray, seed: int) -> Floats:
    """Training lines that teach what to do without a source, and nothing about who lacks it.

    Only ill ears may have had a report, so a real gap is filled from another line. Then each optional source
    is set to its mean, as it will be where it is missing, in lines chosen blindly.
    """
    random = np.random.default_rng(seed)
    present = np.unique(sources)
    for source in present[present != "oct"]:
        own = values[:, sources == source]
        gaps = np.isnan(own).any(axis=1)
        own[gaps] = random.choice(own[~gaps], gaps.sum())
        if len(present) > 1:
            own[random.random(len(own)) < HIDDEN] = 0
        values[:, sources == source] = own
    return values


def _lines(encodings: list[Arrays]) -> Floats:
    lines = encodings[0].get("descriptors")
    if len(encodings) > 1 or lines is None or lines.shape[1:] != (len(Alines.names),):
        raise UsageError("learner=aline-vote needs one channel, with descriptor=alines and method=none.")
    return lines


def _shares(votes: Indices, classes: int) -> Floats:
    return np.bincount(votes, minlength=classes) / len(votes) if len(votes) else np.full(classes, 1 / classes)


def _classes(learnt: Arrays) -> list[str]:
    return list(json.loads(learnt["classes"].tobytes()))
