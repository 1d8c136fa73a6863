"""What was said of each image while it was held out, as a table."""

from collections.abc import Iterator, Mapping
from typing import BinaryIO

import numpy as np

from grade_cli.evaluation.outcome import Outcome
from grade_cli.evaluation.saved_folds import manifest_order
from grade_cli.inputs.manifest import Manifest
from grade_cli.inputs.own_columns import HELD_OUT, Layout
from grade_cli.inputs.tables import TableWriter


def save_predictions(stream: BinaryIO, manifest: Manifest, outcomes: Mapping[str, Outcome]) -> None:
    """A row for each recipe, repeat and tested image, with the user's columns kept."""
    chances = [f"p_{name}" for name in next(iter(outcomes.values())).cohort.classes]
    layout = Layout(manifest, [HELD_OUT.plus(*chances, "plausible_grades", "declined")])
    table = TableWriter(stream, layout.header)
    for name, outcome in outcomes.items():
        for row in _rows(name, outcome, layout):
            table.write(row)


def _rows(name: str, outcome: Outcome, layout: Layout) -> Iterator[dict[str, str]]:
    cohort = outcome.cohort
    classes = np.array(cohort.classes)
    place_of = {image: place for place, image in enumerate(outcome.tested.tolist())}
    tested = [(image, place_of[image]) for image in manifest_order(cohort) if image in place_of]
    for repeat, folds in enumerate(outcome.folds):
        for image, place in tested:
            probabilities = outcome.probabilities[repeat, place]
            yield {
                **layout.users_cells(cohort.images[image].row.cells),
                "tested_recipe": name,
                "repeat": str(repeat + 1),
                "fold": str(folds[place] + 1),
                "patient_group": str(cohort.patients[image] + 1),
                "truth": cohort.classes[cohort.labels[image]],
                "predicted": cohort.classes[probabilities.argmax()],
                "confidence": f"{probabilities.max():.6f}",
                **{f"p_{each}": f"{p:.6f}" for each, p in zip(cohort.classes, probabilities, strict=True)},
                "plausible_grades": "|".join(classes[outcome.plausible[repeat, place]]),
                "declined": "no" if outcome.familiar[repeat, place] else "yes",
            }
