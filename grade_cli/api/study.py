"""A manifest in the shape that scikit-learn takes."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grade_cli.api.runs import run_for
from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import Row, name_rows, read_manifest, splits
from grade_cli.inputs.paths import PathLike
from grade_cli.messages import log
from grade_cli.pipeline.choice import Choice
from grade_cli.pipeline.cohort import Labelled
from grade_cli.pipeline.describe import Describer, Preparation
from grade_cli.pipeline.gathering import assemble
from grade_cli.pipeline.patients import IdRules


class StudyArrays(NamedTuple):
    """What scikit-learn calls X, y and groups."""

    images: list[Row]  # each with its mask, spacing and patient
    grades: NDArray[Any]  # whole numbers if the grades are ordered, else class names
    groups: NDArray[np.intp]  # one number for the images that share a patient, a study or their pixels


def read_study(
    manifest: PathLike,
    *,
    split: str = "train",
    grade_column: str | None = None,
    group_by: str | None = None,
    patient_ids: str | None = None,
    recipe: str = "default",
    cache: PathLike | None = None,
    jobs: int | None = None,
) -> StudyArrays:
    """The graded rows that `train` would use, or with `split="test"` those that it would leave out.

    Each image is read as `recipe` reads it, to group it as `eval` does. Unusable ones are named and left out.
    """
    labelled = Labelled.of(read_manifest(os.fspath(manifest)), grade_column, IdRules(group_by, patient_ids))
    labelled = labelled.only([(side or "train") == split for side in splits(labelled.rows)])
    if not labelled.rows:
        raise UsageError(f"{labelled.name} has no graded row with split={split}. Ask for train or test.")
    modality, run = Choice(recipe, {}).alone().modality, run_for(labelled.rows, cache, jobs)
    describer = Describer(modality, (), run.cache, Preparation(modality.resamples, headers=True))
    cohort = assemble(labelled, describer, list(describer.describe_all(labelled.rows, run)))
    if (unknown := np.array([not each.known for each in cohort.identities])).any():
        log.warning(f"No patient or study is known for {name_rows(cohort.rows(unknown))}: each is a group.")
    order = cohort.manifest_order
    grades = np.array(cohort.classes).astype(int if cohort.ordered else str)[cohort.labels]
    return StudyArrays([cohort.images[index].row for index in order], grades[order], cohort.patients[order])
