"""Class-balanced SVMs of each class against the rest, on a kernel matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.learning.calibration import balancing_weights
from grade_cli.learning.folds import assign_folds

INNER_FOLDS = 5


@dataclass(frozen=True)
class Machines(ABC):
    labels: Indices
    groups: Indices
    classes: int
    seed: int

    @abstractmethod
    def solve(self, kernel: Floats, cost: float) -> tuple[Floats, Floats]:
        """Dual coefficients (images, classes) and intercepts."""

    @abstractmethod
    def held_out_scores(self, kernel: Floats, cost: float) -> Floats:
        """Each image's scores from machines that did not see its group."""


class Hinge(Machines):
    """The classical SVM, held out by inner folds."""

    def solve(self, kernel: Floats, cost: float) -> tuple[Floats, Floats]:
        return self._solve(kernel, self.labels, cost)

    def held_out_scores(self, kernel: Floats, cost: float) -> Floats:
        fold_of = assign_folds(self.labels, self.groups, INNER_FOLDS, self.seed)
        scores = np.empty((len(self.labels), self.classes))
        for fold in range(fold_of.max() + 1):
            held, kept = fold_of == fold, fold_of != fold
            duals, intercepts = self._solve(kernel[np.ix_(kept, kept)], self.labels[kept], cost)
            scores[held] = kernel[np.ix_(held, kept)] @ duals + intercepts
        return scores

    def _solve(self, kernel: Floats, labels: Indices, cost: float) -> tuple[Floats, Floats]:
        from sklearn import config_context
        from sklearn.svm import SVC

        duals, intercepts = np.zeros((len(labels), self.classes)), np.zeros(self.classes)
        weights = balancing_weights(labels)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for target in range(1 if self.classes == 2 else 0, self.classes):
                machine = SVC(kernel="precomputed", C=cost, random_state=0)
                machine.fit(kernel, labels == target, sample_weight=weights)
                duals[machine.support_, target] = machine.dual_coef_[0]
                intercepts[target] = machine.intercept_[0]
        if self.classes == 2:  # the first class's machine is the second's, reversed
            duals[:, 0], intercepts[0] = -duals[:, 1], -intercepts[1]
        return duals, intercepts


class LeastSquares(Machines):
    """The least-squares SVM. One inverse gives the exact scores with each patient left out in turn."""

    def solve(self, kernel: Floats, cost: float) -> tuple[Floats, Floats]:
        duals = np.linalg.solve(self._system(kernel, cost), self._targets)
        return duals, duals.sum(axis=0)

    def held_out_scores(self, kernel: Floats, cost: float) -> Floats:
        inverse, scores = np.linalg.inv(self._system(kernel, cost)), self._targets
        duals = inverse @ scores
        for group in np.unique(self.groups):
            held = np.flatnonzero(self.groups == group)
            scores[held] -= np.linalg.solve(inverse[np.ix_(held, held)], duals[held])
        return scores

    @property
    def _targets(self) -> Floats:
        return np.eye(self.classes)[self.labels]

    def _system(self, kernel: Floats, cost: float) -> Floats:
        system = kernel + 1  # a constant feature, whose weight is the intercept
        system[np.diag_indices_from(system)] += 1 / (cost * balancing_weights(self.labels))
        return system
