"""What an evaluation found, before it is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Floats, Indices
from grade_cli.evaluation.intervals import Bootstrap
from grade_cli.evaluation.metrics import Scale, scale_of
from grade_cli.learning.conformal import COVERAGE
from grade_cli.pipeline.cohort import Cohort
from grade_cli.pipeline.fitted import Fitted, Verdict
from grade_cli.recipes.recipe import Recipe
from grade_cli.storage.cache import Arrays


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    cohort: Cohort
    design: str  # how training and test images were kept apart, in words
    tested: Indices  # into the cohort's images
    folds: Indices  # (repeats, tested): the fold in which each was held out
    probabilities: Floats  # (repeats, tested, classes)
    plausible: NDArray[np.bool_]  # (repeats, tested, classes): the conformal sets at COVERAGE
    familiar: NDArray[np.bool_]  # (repeats, tested): False where `predict` would decline

    @property
    def labels(self) -> Indices:
        return self.cohort.labels[self.tested]

    @property
    def predicted(self) -> Indices:
        """(repeats, tested): the best guess, even where `predict` would decline."""
        return np.asarray(self.probabilities.argmax(axis=2))

    @property
    def scale(self) -> Scale:
        return scale_of(self.cohort.classes, ordered=self.cohort.ordered)

    @property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.cohort.patients[self.tested], self.recipe.seed, self.cohort.describer.cache)

    def worst_mistakes(self) -> Indices:
        """Into `tested`: one a patient, most confident first, by the mean probabilities of the repeats."""
        probabilities = self.probabilities.mean(axis=0)
        wrong = np.flatnonzero(probabilities.argmax(axis=1) != self.labels)
        wrong = wrong[np.argsort(-probabilities.max(axis=1)[wrong], kind="stable")]
        _, firsts = np.unique(self.cohort.patients[self.tested[wrong]], return_index=True)
        return np.asarray(wrong[np.sort(firsts)])


def tabulate(fitted: Fitted, verdicts: Sequence[Verdict], *, ordered: bool) -> Arrays:
    """The last three fields of an Outcome, a row a verdict."""
    return {
        "probabilities": np.array([each.probabilities for each in verdicts]),
        "plausible": np.array(
            [fitted.plausible(each.probabilities, COVERAGE, ordered=ordered) for each in verdicts]
        ),
        "familiar": np.array([each.familiar for each in verdicts]),
    }
