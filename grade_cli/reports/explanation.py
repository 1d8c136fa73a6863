"""Grades each row, and saves a picture of why."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from grade_cli.errors import GradeError, RowError, Ungradable
from grade_cli.features.view import View
from grade_cli.inputs.cells import fold
from grade_cli.inputs.grades import grade_column, grade_number
from grade_cli.inputs.manifest import Row
from grade_cli.learning.training import Explanation
from grade_cli.pipeline.describe import Describer, lost_row
from grade_cli.pipeline.explain import explain, local_encoders
from grade_cli.pipeline.model import Model
from grade_cli.pipeline.predict import Grade, Prediction, predict_row
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.similar import Atlas, Example
from grade_cli.pipeline.source import Source
from grade_cli.reports.heat_map import SMALL_PANEL, Panel, heat_picture, sheet, tissue_picture
from grade_cli.reports.page import write_page
from grade_cli.storage.atomic import replacing
from grade_cli.storage.cache import key_of


@dataclass(frozen=True)
class Explained:
    prediction: Prediction
    picture: Path | None = None  # there is one exactly when the image is `ok`
    text: str = ""
    similar: Sequence[Example] = ()


@dataclass(frozen=True)
class Explainer:
    model: Model
    describer: Describer
    folder: Path
    target: str = ""  # the class to explain, if not the predicted one
    atlas: Atlas | None = None
    abstain: bool = True

    def explain_all(self, rows: Iterable[Row], run: Run) -> Iterator[Explained]:
        def lost(row: Row, cause: str) -> Explained:
            return Explained(Prediction(lost_row(row, cause)))

        return run.map(self.explain, rows, title="explaining", lost=lost)

    def explain(self, row: Row) -> Explained:
        model, source = self.model, self.describer.source(row)
        prediction = predict_row(model, self.describer, row, source, abstain=self.abstain)
        if prediction.verdict is None:
            return Explained(prediction)
        grade = Grade.of(model, prediction.verdict.probabilities)
        target = self.target or grade.predicted
        descriptions = self.describer.load_all(prediction.image)
        truth = class_named(model, row.get(grade_column([row])))
        similar = self.atlas.nearest(prediction.image, descriptions) if self.atlas else []
        try:
            explanation = explain(model, descriptions, source.view, model.classes.index(target), truth)
            rows = [
                *self._panels(_fit_to_show(source), explanation, target),
                list(map(self._example, similar)),
            ]
        except (RowError, Ungradable) as failure:
            return Explained(Prediction(prediction.image.failed(failure)))
        # Exports in different folders, and in one folder on different days, often share a name.
        key = key_of(
            row.path,
            prediction.image.file_digest,
            row.frame,
            row.mask,
            row.get("mask_label"),
            row.pixel_mm,
            self.target,
        )
        path = self.folder.absolute() / f"{row.path.stem[:48]}_{key[:10]}.png"
        with replacing(path, durable=False) as file:
            file.write(sheet(self._title(grade), explanation.text, rows))
        return Explained(prediction, path, explanation.text, similar)

    def _title(self, grade: Grade) -> str:
        plausible = ", ".join(grade.plausible_grades)
        return f"Predicted {self._name(grade.predicted)}: {grade.confidence:.0%}. Plausible: {plausible}"

    def _name(self, name: str) -> str:
        return f"grade {name}" if self.model.ordered else name

    def _panels(self, view: View, explanation: Explanation, target: str) -> list[list[Panel]]:
        drawings = [Panel(pixels, name) for name, pixels in explanation.drawings.items()]
        rows = [drawings[start : start + 2] for start in range(0, len(drawings), 2)]
        tissue = Panel(tissue_picture(view), "What the model saw")
        if explanation.heat is None:
            return rows or [[tissue]]
        signed = bool(local_encoders(self.model.recipe))  # a learner's own text says what its heat means
        key = f"Orange speaks for {self._name(target)}, blue against" if signed else "The heat, in orange"
        heat = Panel(heat_picture(view, explanation.heat), f"{key}; the hottest tenth is outlined")
        return [[tissue, heat], *rows]

    def _example(self, example: Example) -> Panel:
        view = _fit_to_show(self.describer.source(example.image.row))
        caption = f"Similar: {example.image.row.where}, {self._name(example.grade)}"
        return Panel(tissue_picture(view, SMALL_PANEL), caption)


def class_named(model: Model, typed: str) -> str:
    """The model's class that the user means; empty if there is none."""
    number = grade_number(typed)
    return next((name for name in model.classes if name in (fold(typed), str(number))), "")


def _fit_to_show(source: Source) -> View:
    """A model trained with masking=off sees the burned-in text, but its pictures must not show it."""
    view, shown = source.view, source.fit_to_show()
    if shown is source:
        return view
    left, top, width, height = view.box
    tissue = shown.tissue.grey
    grey = cv2.resize(tissue[top : top + height, left : left + width], view.grey.shape[::-1])
    return replace(view, grey=np.asarray(grey, np.uint8))


def write_explanations(path: Path, explained: Sequence[Explained]) -> None:
    """One page of all the pictures. They are read one at a time, as the page is written."""

    def jpeg(picture: Path) -> bytes:
        pixels = cv2.imdecode(np.fromfile(picture, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise GradeError(f"{picture} changed during the run. Run the command again.")
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    write_page(path, "explanations.html", explained=explained, jpeg=jpeg)
