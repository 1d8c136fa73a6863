"""What the learners that know only the normal class have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grade_cli.arrays import Floats
from grade_cli.errors import UsageError
from grade_cli.inputs.tables.grades import Grades, grade_number
from grade_cli.learning.bases import Learner
from grade_cli.learning.calibration import softmax
from grade_cli.settings import setting
from grade_cli.storage.cache import Arrays

CLASSES = ("abnormal", "normal")
NORMAL = CLASSES.index("normal")


@dataclass(frozen=True)
class AnomalyLearner(Learner):
    normal: str = setting("normal", "The healthy class; every other counts as abnormal")
    false_alarms: float = setting(
        0.1, "The share of normal images that a threshold may call abnormal", within=(0.001, 0.5)
    )

    def task(self, grades: Grades) -> Grades:
        number = grade_number(self.normal) if grades.ordered else None
        wanted = _plain(self.normal if number is None else str(number))
        if wanted not in map(_plain, grades.classes):
            raise UsageError(
                f"no row has the class {self.normal!r}. "
                f"Name the healthy class with --normal, from: {', '.join(grades.classes[:12])}."
            )
        values = [value and CLASSES[_plain(value) == wanted] for value in grades.values]
        return Grades(CLASSES, False, values)

    def needed_classes(self, classes: Sequence[str]) -> Sequence[str]:
        return [CLASSES[NORMAL]]

    def fit_threshold(self, normal_scores: Floats) -> Arrays:
        """From the scores of normal images that were held out."""
        # These plotting positions make `false_alarms` the expected share among new images, not among these.
        limit = np.quantile(normal_scores, 1 - self.false_alarms, method="weibull")
        return {"threshold": np.array([limit, max(normal_scores.std(), 1e-3)])}


def thresholded(learnt: Arrays, scores: Floats) -> Floats:
    """Probabilities that are even at the threshold, on a logistic curve as wide as the normal scores are."""
    limit, spread = learnt["threshold"]
    logits = (scores - limit) / spread * np.pi / np.sqrt(3)
    return softmax(np.stack([logits, np.zeros_like(logits)], axis=-1))


def _plain(name: str) -> str:
    return "".join(name.casefold().split())
