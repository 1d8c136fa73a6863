"""Tests a saved model, on images and patients that it has not seen."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from grade_cli.errors import UsageError
from grade_cli.evaluation.outcome import Outcome, tabulate
from grade_cli.inputs.manifest import name_rows
from grade_cli.inputs.tables.cells import id_key
from grade_cli.messages import log
from grade_cli.pipeline.cohort import Cohort, Labelled, assemble
from grade_cli.pipeline.model import TrainedModel
from grade_cli.pipeline.patients import Identity, IdRules, id_at_two_sites
from grade_cli.pipeline.predict import predict
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.trained_on import cohort_path


def evaluate_model(model: TrainedModel, path: Path, labelled: Labelled, run: Run) -> Outcome:
    labelled = _in_the_models_classes(labelled.for_recipe(model.recipe), model)
    predictions = list(predict(model, labelled.rows, run, abstain=False, headers=True))
    cohort = assemble(
        labelled, model.describer(run.cache), [each.image for each in predictions], a_cohort=False
    )

    seen = model.trained_on.has_seen(cohort) | _seen_patients(model, path, cohort, labelled.id_rules)
    if seen.any():
        raise UsageError(
            f"{path} was trained on the images, studies or patients of {name_rows(cohort.rows(seen))}, so "
            "its score would flatter it. Remove those rows, or cross-validate without --model. If another "
            "hospital merely uses the same ids, both manifests need a site column."
        )
    by_row = {each.image.row.index: each.verdict for each in predictions if each.verdict}
    table = tabulate(
        model.fitted, [by_row[image.row.index] for image in cohort.images], ordered=model.ordered
    )
    verdicts = {name: array[None] for name, array in table.items()}
    tested = np.arange(len(cohort.images))
    design = "a saved model on held-out patients"
    return Outcome(model.recipe, cohort, design, tested, np.zeros_like(tested)[None], **verdicts)


def _in_the_models_classes(labelled: Labelled, model: TrainedModel) -> Labelled:
    known = {name.casefold(): name for name in model.classes}
    values = [known.get(value.casefold(), "") for value in labelled.grades.values]
    if strangers := [row for row, value in zip(labelled.rows, values, strict=True) if not value]:
        raise UsageError(
            f"the model knows the grades {', '.join(model.classes)}, but {name_rows(strangers)} of "
            f"{labelled.name} have others. Correct or blank them."
        )
    grades = replace(labelled.grades, classes=model.classes, ordered=model.ordered, values=values)
    return replace(labelled, grades=grades)


def _seen_patients(model: TrainedModel, path: Path, cohort: Cohort, rules: IdRules) -> np.ndarray:
    table = cohort_path(path)
    if not table.is_file():
        log.warning(
            f"{table} is missing, so only pictures and studies were checked against the training data, "
            "not patients."
        )
        return np.zeros(len(cohort.images), bool)
    trained = model.trained_on.read_patients(table, sum(model.images))
    scanned = {who.scanned_as for who in trained} - {""}
    sites: dict[str, set[str]] = defaultdict(set)
    for who in trained:
        if who.known:
            sites[_name(who)].add(who.site)

    def is_surely_seen(who: Identity) -> bool:
        at = sites[_name(who)]
        return who.scanned_as in scanned or bool(at and (not who.site or at & {who.site, ""}))

    seen = np.array([is_surely_seen(who) for who in cohort.identities])
    elsewhere = np.array([bool(sites[_name(who)]) for who in cohort.identities]) & ~seen
    if elsewhere.any() and rules.patient_ids is None:
        raise id_at_two_sites(cohort.rows(elsewhere))
    return seen | elsewhere if rules.patient_ids == "shared" else seen


def _name(who: Identity) -> str:
    """A study stands in for an unknown patient. Either table may have been through a spreadsheet."""
    return id_key(who.patient) if who.patient else f"study {who.study}"
