"""What was said of each image while it was held out, as a table."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from grade_cli.evaluation.outcome import Outcome
from grade_cli.inputs.manifest import Manifest
from grade_cli.inputs.tables.own_columns import HELD_OUT, Layout
from grade_cli.inputs.tables.table import TableWriter


def save_predictions(stream: BinaryIO, manifest: Manifest, outcomes: Mapping[str, Outcome]) -> None:
    table = TableWriter(stream, _layout(manifest, outcomes).header)
    for record in prediction_records(manifest, outcomes):
        table.write(
            {name: f"{cell:.6f}" if isinstance(cell, float) else str(cell) for name, cell in record.items()}
        )


def prediction_records(manifest: Manifest, outcomes: Mapping[str, Outcome]) -> Iterator[dict[str, Any]]:
    """One for each recipe, repeat and tested image, with the user's columns kept."""
    layout = _layout(manifest, outcomes)
    for name, outcome in outcomes.items():
        yield from _records(name, outcome, layout)


def _layout(manifest: Manifest, outcomes: Mapping[str, Outcome]) -> Layout:
    chances = [f"p_{name}" for name in next(iter(outcomes.values())).cohort.classes]
    return Layout(manifest, [HELD_OUT.plus(*chances, "plausible_grades", "declined")])


def _records(name: str, outcome: Outcome, layout: Layout) -> Iterator[dict[str, Any]]:
    cohort = outcome.cohort
    classes = np.array(cohort.classes)
    place_of = {image: place for place, image in enumerate(outcome.tested.tolist())}
    tested = [(image, place_of[image]) for image in cohort.manifest_order.tolist() if image in place_of]
    for repeat, folds in enumerate(outcome.folds):
        for image, place in tested:
            probabilities = outcome.probabilities[repeat, place]
            yield {
                **layout.users_cells(cohort.images[image].row.cells),
                "tested_recipe": name,
                "repeat": repeat + 1,
                "fold": int(folds[place] + 1),
                "patient_group": int(cohort.patients[image] + 1),
                "truth": cohort.classes[cohort.labels[image]],
                "predicted": cohort.classes[probabilities.argmax()],
                "confidence": float(probabilities.max()),
                **{f"p_{each}": float(p) for each, p in zip(cohort.classes, probabilities, strict=True)},
                "plausible_grades": "|".join(classes[outcome.plausible[repeat, place]]),
                "declined": "no" if outcome.familiar[repeat, place] else "yes",
            }
