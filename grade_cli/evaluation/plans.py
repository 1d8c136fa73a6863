"""Who is tested when, and who is trained on meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Flags, Indices
from grade_cli.errors import UsageError
from grade_cli.evaluation.columns import read_levels
from grade_cli.inputs.manifest import name_rows
from grade_cli.learning.bases import Learner
from grade_cli.learning.folds import assign_folds
from grade_cli.messages import log
from grade_cli.pipeline.cohort import Cohort
from grade_cli.pipeline.train import MIN_PATIENTS

NEVER_TESTED = -1
FOLDS = 5


@dataclass(frozen=True)
class Trial:
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Plan:
    design: str
    folds: Indices  # (repeats, images): the fold in which each image is held out, or NEVER_TESTED
    test_only: Flags | None = None  # images that no fold trains on
    held_out: str = ""  # the column whose values make the folds, if one does

    @property
    def tested(self) -> Indices:
        return np.flatnonzero(self.folds[0] != NEVER_TESTED)

    @cached_property
    def trials(self) -> list[Trial]:
        """Repeat by repeat, and fold by fold."""
        trainable = True if self.test_only is None else ~self.test_only
        return [
            Trial(np.flatnonzero((folds != fold) & trainable), np.flatnonzero(folds == fold))
            for folds in self.folds
            for fold in range(folds.max() + 1)
        ]

    def collect(self, results: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """From each trial's results for its test images, to (repeats, tested, ...)."""
        images = np.concatenate([trial.test for trial in self.trials]).reshape(len(self.folds), -1)
        order = images.argsort(axis=1) + images.shape[1] * np.arange(len(images))[:, None]
        return np.asarray(np.concatenate(results)[order])


def plan_folds(cohort: Cohort, folds: int, repeats: int, seed: int) -> Plan:
    cohort.require_patients(MIN_PATIENTS + 1, "cross-validation")
    seeds = np.random.default_rng(seed).integers(2**31, size=repeats).tolist()
    dealt = np.array(
        [assign_folds(cohort.labels, cohort.patients, folds, s, keep=MIN_PATIENTS) for s in seeds]
    )
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    return Plan(f"{dealt.max() + 1}-fold cross-validation by patient{repeated}", dealt)


def plan_split(cohort: Cohort) -> Plan:
    """The manifest's own `split` column; rows that leave it empty are trained on, as by `train`."""
    test = cohort.splits == "test"
    if not test.any():
        raise UsageError("no row with split=test has a usable image. Correct those rows, or mark others.")
    return Plan("the manifest's train and test split", np.where(test, 0, NEVER_TESTED)[None])


def plan_hold_out(cohort: Cohort, column: str) -> Plan:
    """Each value of the column in turn. A patient with several is tested under each, and never trained on."""
    levels = read_levels(cohort.images, column, ranges=False)
    if levels.blank.any():
        raise UsageError(
            f"--hold-out needs the {column} of {name_rows(cohort.rows(levels.blank))}. Fill it in."
        )
    if len(levels.names) < 2:
        raise UsageError(f"every usable row has the same {column}, so none can be held out. Drop --hold-out.")
    pairs = np.unique(cohort.patients * len(levels.names) + levels.of_image)
    shared = np.bincount(pairs // len(levels.names))[cohort.patients] > 1
    if shared.any():
        log.warning(
            f"The patients or pictures of {name_rows(cohort.rows(shared))} appear under more than one "
            f"{column}, so they are tested but never trained on. If different people merely share an id, "
            "make the ids distinct."
        )
    return Plan(
        f"each {column} held out in turn ({len(levels.names)} in all)", levels.of_image[None], shared, column
    )


def check_plan(cohort: Cohort, plan: Plan, learner: Learner, what: str) -> None:
    """Raises UsageError if a trial leaks, or leaves too little to learn from. `what` made the plan."""
    test_only = np.zeros(len(cohort.images), bool) if plan.test_only is None else plan.test_only
    cohort.refuse_leak(test_only, what)
    needed = learner.needed_classes(cohort.classes)
    for trial in plan.trials:
        cohort.refuse_leak(np.isin(np.arange(len(test_only)), trial.test) & ~test_only, what)
    for trial in plan.trials:
        cohort.require_patients(MIN_PATIENTS, f"each training side of {what}", trial.train, needed)
