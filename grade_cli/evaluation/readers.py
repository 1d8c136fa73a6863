"""Agreement between readers, beside the model's agreement with each."""

from itertools import combinations
from typing import Any

import numpy as np

from grade_cli.arrays import Indices
from grade_cli.evaluation.metrics import agreement, scale_of
from grade_cli.evaluation.outcome import Outcome
from grade_cli.inputs.tables.grades import reader_grades
from grade_cli.pipeline.cohort import Labelled

_UNREAD = -1


def reader_agreement(outcome: Outcome, labelled: Labelled) -> dict[str, list[dict[str, Any]]]:
    """Each pair on the tested images that both graded. Empty if the manifest has no readers."""
    cohort, opinions = outcome.cohort, reader_grades(labelled.rows, labelled.grades.classes)
    if not opinions:
        return {}
    # A reader may have used a grade that no image was given.
    used = {*cohort.classes}.union(*opinions.values()) - {""}
    ordered = cohort.ordered and all(map(str.isdecimal, used))
    classes = sorted(used, key=int if ordered else str)
    position = {row.index: index for index, row in enumerate(labelled.rows)}
    tested = [position[cohort.images[index].row.index] for index in outcome.tested]
    readers = {
        name: np.array([classes.index(grades[row]) if grades[row] else _UNREAD for row in tested])
        for name, grades in opinions.items()
    }
    model = np.array([classes.index(name) for name in cohort.classes])[outcome.predicted]

    def compared(names: list[str], first: Indices, repeats: Indices) -> list[dict[str, Any]]:
        both = (first != _UNREAD) & (repeats[0] != _UNREAD)
        if not both.any():
            return []
        scale = scale_of(classes, ordered=ordered)
        pairs = [(first[both], second[both], len(classes), scale) for second in repeats]
        metrics = outcome.bootstrap.only(both).figures(agreement, pairs)
        return [{"readers": names, "n_images": int(both.sum()), "metrics": metrics}]

    return {
        "between_readers": [
            pair
            for first, second in combinations(readers, 2)
            for pair in compared([first, second], readers[first], readers[second][None])
        ],
        "with_model": [pair for name, grades in readers.items() for pair in compared([name], grades, model)],
    }
