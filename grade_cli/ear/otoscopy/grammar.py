"""The otitis media grammar as a learner: colour clusters, then rules, calibrated on inner folds."""

import importlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grade_cli.arrays import Floats
from grade_cli.ear.otoscopy import hierarchy, tree
from grade_cli.ear.otoscopy.colours import colour_shares, fit_colours
from grade_cli.ear.otoscopy.segmentation import find_membrane
from grade_cli.ear.otoscopy.words import WORDS
from grade_cli.errors import UsageError
from grade_cli.features.view import View
from grade_cli.inputs.tables.grades import Grades
from grade_cli.learning.bases import Explanation, Learner, Training
from grade_cli.learning.calibration import calibrate, softmax
from grade_cli.learning.folds import assign_folds
from grade_cli.learning.machines import INNER_FOLDS
from grade_cli.storage.cache import Arrays

LEAST_SHARE = 0.01  # added to each class's, so that no rule is ever certain
OUTLINE = (0, 255, 0)


@dataclass(frozen=True)
class Grammar(Learner):
    """An otoscopist's rules for aom, ome and noe (Kuruvilla et al., 2012); else a shallow tree."""

    detail_columns = WORDS

    def task(self, grades: Grades) -> Grades:
        if grades.classes != hierarchy.CLASSES:
            logging.getLogger("grade_cli").warning(
                "The grammar is written for the classes aom, ome and noe. "
                "These differ, so the vocabulary is used with a shallow decision tree."
            )
        return grades

    def preload(self) -> None:
        for module in ("scipy.cluster.vq", "sklearn.linear_model", "sklearn.tree"):
            importlib.import_module(module)

    def fit(self, training: Training) -> Arrays:
        labels = training.labels
        images = [_vocabulary(training.load(image)) for image in range(len(labels))]

        def fit_rules(kept: np.ndarray) -> Arrays:
            chosen = [images[index] for index in np.flatnonzero(kept)]
            samples = np.array([image["colours"] for image in chosen])
            colours = fit_colours(samples, labels[kept], training.classes, training.seed)
            fit = hierarchy.fit if training.classes == hierarchy.CLASSES else tree.fit
            return colours | fit(np.array([_values(colours, image) for image in chosen]), labels[kept])

        fold_of = assign_folds(labels, training.groups, INNER_FOLDS, training.seed)
        inner = [fit_rules(fold_of != fold) for fold in range(fold_of.max() + 1)]
        scores = np.array([_scores(inner[fold], image) for fold, image in zip(fold_of, images, strict=True)])
        matrix, offsets, _ = calibrate(scores, labels, ordered=training.ordered)
        held_out = softmax(scores @ matrix + offsets)
        return fit_rules(fold_of >= 0) | {"matrix": matrix, "offsets": offsets, "held_out": held_out}

    def probabilities(self, learnt: Arrays, encodings: list[Arrays]) -> Floats:
        return softmax(_scores(learnt, _vocabulary(encodings)) @ learnt["matrix"] + learnt["offsets"])

    def details(self, learnt: Arrays, encodings: list[Arrays]) -> dict[str, str]:
        values = _values(learnt, _vocabulary(encodings))
        return {word: f"{value:.6g}" for word, value in zip(WORDS, values, strict=True)}

    def explain(
        self, learnt: Arrays, encodings: list[Arrays], view: View, classes: Sequence[str], truth: str
    ) -> Explanation:
        path = tree.path if _is_tree(learnt) else hierarchy.path
        steps = path(learnt, _values(learnt, _vocabulary(encodings)))
        chances = self.probabilities(learnt, encodings)
        steps.append(f"Once calibrated, that gives {classes[int(chances.argmax())]} ({chances.max():.0%}).")
        assert view.colour is not None
        outline = cv2.findContours(
            find_membrane(view).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        drawing = view.colour.copy()
        cv2.drawContours(drawing, outline, -1, OUTLINE, 2)
        return Explanation("\n".join(steps), drawings={"membrane": drawing})


def _vocabulary(encodings: list[Arrays]) -> Arrays:
    if len(encodings) > 1 or "colours" not in encodings[0]:
        raise UsageError("learner=grammar needs one channel, with descriptor=vocabulary and method=none.")
    return encodings[0]


def _values(learnt: Arrays, image: Arrays) -> Floats:
    """The six words."""
    return np.append(image["vector"], colour_shares(learnt, image["colours"]))


def _scores(learnt: Arrays, image: Arrays) -> Floats:
    shares = tree.shares if _is_tree(learnt) else hierarchy.shares
    return np.asarray(np.log(shares(learnt, _values(learnt, image)) + LEAST_SHARE))


def _is_tree(learnt: Arrays) -> bool:
    return "children" in learnt
