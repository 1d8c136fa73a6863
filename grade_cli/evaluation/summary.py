"""An outcome as figures, each with a 95% interval from resampling patients."""

from typing import Any

import numpy as np

from grade_cli.arrays import Floats, Indices
from grade_cli.evaluation.columns import Levels
from grade_cli.evaluation.intervals import Figure, figures_of
from grade_cli.evaluation.metrics import confusions, differences, measures
from grade_cli.evaluation.outcome import Outcome
from grade_cli.evaluation.trust import trust
from grade_cli.learning.conformal import COVERAGE


def summarise(outcome: Outcome) -> dict[str, Any]:
    cohort, labels, bootstrap = outcome.cohort, outcome.labels, outcome.bootstrap
    figures = bootstrap.figures(measures, [(labels, each, outcome.scale) for each in outcome.probabilities])
    verdicts = zip(outcome.probabilities, outcome.plausible, outcome.familiar, strict=True)
    figures |= bootstrap.figures(trust, [(labels, *each) for each in verdicts])
    once = np.ones((1, len(labels)))
    by_repeat = np.vstack([confusions(once, labels, each, len(cohort.classes)) for each in outcome.predicted])
    return {
        "recipe": outcome.recipe.line,
        "design": outcome.design,
        "seed": outcome.recipe.seed,
        "classes": list(cohort.classes),
        "ordered": cohort.ordered,
        "masks_used": cohort.describer.preparation.use_masks or cohort.describer.preparation.finds,
        "resampled": cohort.describer.preparation.resample,
        "promised_coverage": COVERAGE,
        **_counts(bootstrap.patients),
        "n_skipped": len(outcome.skipped),
        "confusion": _whole(by_repeat.mean(axis=0)).tolist(),
        "confusion_by_repeat": by_repeat.astype(int).tolist(),
        "metrics": figures_of(figures),
        "per_grade": {
            name: _counts(bootstrap.patients[labels == index]) | figures_of(figures, str(index))
            for index, name in enumerate(cohort.classes)
        },
    }


def break_down(outcome: Outcome, levels: Levels) -> list[dict[str, Any]]:
    """The overall measures within each value of a column."""
    parts = []
    for index in np.unique(levels.of_image[outcome.tested]):
        within = levels.of_image[outcome.tested] == index
        labels, bootstrap = outcome.labels[within], outcome.bootstrap.only(within)
        repeats = [(labels, each[within], outcome.scale) for each in outcome.probabilities]
        parts.append(
            {
                "value": levels.names[index],
                **_counts(bootstrap.patients),
                "images_by_grade": np.bincount(labels, minlength=len(outcome.cohort.classes)).tolist(),
                "metrics": figures_of(bootstrap.figures(measures, repeats)),
            }
        )
    return parts


def paired_differences(outcome: Outcome, reference: Outcome) -> dict[str, Figure]:
    """For two outcomes on the same images and folds."""
    pairs = zip(outcome.probabilities, reference.probabilities, strict=True)
    return reference.bootstrap.figures(
        differences, [(outcome.labels, *pair, outcome.scale) for pair in pairs]
    )


def _counts(patients: Indices) -> dict[str, Any]:
    return {"n_images": len(patients), "n_patients": len(np.unique(patients))}


def _whole(confusion: Floats) -> Indices:
    """Rounded to whole images, largest remainders first, so that each row keeps its sum."""
    whole, remainders = np.divmod(confusion, 1)
    rank = np.argsort(-remainders, axis=1, kind="stable").argsort(axis=1)
    return np.asarray(whole + (rank < remainders.sum(axis=1, keepdims=True).round()), np.intp)
