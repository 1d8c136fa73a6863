"""Whether more labelling would pay: the same test folds, trained on fewer patients."""

import math
from typing import Any

import numpy as np

from grade_cli.arrays import Indices
from grade_cli.errors import UsageError
from grade_cli.evaluation.cross_validation import run_trials
from grade_cli.evaluation.intervals import figures_of
from grade_cli.evaluation.metrics import rivalry
from grade_cli.evaluation.outcome import Outcome
from grade_cli.evaluation.plans import Plan, Trial
from grade_cli.messages import log
from grade_cli.pipeline.cohort import Cohort
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.train import MIN_PATIENTS

SHARES = (0.125, 0.25, 0.5, 1.0)  # of each grade's training patients; each step doubles


def learning_curve(outcome: Outcome, plan: Plan, run: Run) -> list[dict[str, Any]]:
    cohort = outcome.cohort
    random = np.random.default_rng(outcome.recipe.seed)
    queues = [random.permutation(cohort.patients.max() + 1) for _ in plan.trials]
    points: dict[float, dict[str, Any]] = {}  # by size, since the small shares of a small study coincide
    for share in SHARES:
        trials = [thinned(cohort, *each, share) for each in zip(plan.trials, queues, strict=True)]
        try:
            results = run_trials(outcome.recipe, cohort, plan, trials, run)
        except UsageError as error:  # the finder has left a grade too thin
            log.warning(f"The learning curve has no point at {share:.0%} of the patients: {error}")
            continue
        guesses = plan.collect([result["probabilities"].argmax(axis=1) for result in results])
        guesses = guesses[:, np.isin(plan.tested, outcome.tested)]
        pairs = zip(guesses, outcome.predicted, strict=True)
        patients = float(np.mean([len(np.unique(cohort.patients[trial.train])) for trial in trials]))
        points[patients] = {
            "share": share,
            "training_patients": patients,
            **figures_of(
                outcome.bootstrap.figures(
                    rivalry, [(outcome.labels, *each, len(cohort.classes), 0) for each in pairs]
                )
            ),
        }
    return list(points.values())


def thinned(cohort: Cohort, trial: Trial, queue: Indices, share: float) -> Trial:
    """Trained on each grade's patients that come first in `queue`, so that the sets are nested."""
    places, labels = queue[cohort.patients[trial.train]], cohort.labels[trial.train]
    by_grade = [np.unique(places[labels == label]) for label in np.unique(labels)]
    kept = np.concatenate([own[: max(math.ceil(share * len(own)), MIN_PATIENTS)] for own in by_grade])
    return Trial(trial.train[np.isin(places, kept)], trial.test)
