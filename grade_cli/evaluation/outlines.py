"""The finder's part in a study: what each fold hides from it, and how well it outlines what was hidden."""

from typing import Any

import numpy as np

from grade_cli.arrays import Flags, Floats
from grade_cli.evaluation.columns import read_levels
from grade_cli.evaluation.intervals import Bootstrap, Measured, Measures, figures_of
from grade_cli.evaluation.metrics import measures
from grade_cli.evaluation.outcome import Outcome
from grade_cli.evaluation.plans import Plan
from grade_cli.pipeline.cohort import Cohort
from grade_cli.pipeline.finding import NOT_FOUND
from grade_cli.pipeline.patients import group, identify


def hidden_lessons(cohort: Cohort, plan: Plan) -> list[Flags]:
    """For each trial, the lessons of its test patients and its held-out site, whether graded or not."""
    if (lessons := cohort.lessons) is None:
        return [np.zeros(0, bool)] * len(plan.trials)
    everything = cohort.images + lessons.images
    patients = group(everything, identify(everything, lessons.rules, a_cohort=False))
    taught = patients[len(cohort.images) :]
    levels = read_levels(everything, plan.held_out, ranges=False) if plan.held_out else None
    test_only = np.zeros(0, np.intp) if plan.test_only is None else np.flatnonzero(plan.test_only)
    # Patients without a graded image are in no fold. They take turns, so that their outlines are tested.
    others = np.setdiff1d(taught, patients[: len(cohort.images)])
    folds = plan.folds.max() + 1
    hidden = []
    for number, trial in enumerate(plan.trials):
        barred = np.isin(np.arange(len(everything)), [*trial.test, *test_only])
        if levels:
            barred |= levels.blank | np.isin(levels.of_image, levels.of_image[trial.test])
        elif folds > 1:
            barred |= np.isin(patients, others[number % folds :: folds])
        hidden.append(np.isin(taught, patients[barred]) | ~lessons.trainable)
    return hidden


def summarise_outlines(outcome: Outcome) -> dict[str, Any]:
    """Empty if the study has no finder."""
    if (lessons := outcome.cohort.lessons) is None or outcome.marks is None:
        return {}
    dice, found = outcome.marks.T
    outlined, empty = (np.isfinite(found) & kind for kind in (lessons.drawn, lessons.empty))
    patients = Bootstrap(lessons.patients, outcome.recipe.seed, outcome.bootstrap.cache)

    def mean(values: Floats, among: Flags) -> dict[str, float | None]:
        if not among.any():
            return dict.fromkeys(("value", "low", "high"))
        return patients.only(among).figures(_mean, [(values[among],)])["mean"]

    graded = np.asarray(np.isfinite(outcome.by_finder).all(axis=(0, 2)))
    repeats = [(outcome.labels[graded], each[graded], outcome.scale) for each in outcome.by_finder]
    return {
        "n_outlined": int(outlined.sum()),
        "n_without_placenta": int(empty.sum()),
        "dice": mean(dice, outlined),
        "found": mean(found, outlined),
        "passed_over": mean(1 - found, empty),
        "n_not_found": sum(image.reason == NOT_FOUND for image in outcome.skipped),
        "n_images": int(graded.sum()),
        "metrics": figures_of(outcome.bootstrap.only(graded).figures(measures, repeats))
        if graded.any()
        else {},
    }


def _mean(weights: Floats, shares: Floats) -> Measures:
    return {"mean": Measured(weights @ shares / weights.sum(axis=1), np.ones(len(shares), bool))}
