"""The picture of why an image got its grade, and the page of many."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from grade_cli.errors import GradeError
from grade_cli.explaining.account import Account
from grade_cli.explaining.evidence import local_encoders
from grade_cli.pipeline.model import TrainedModel
from grade_cli.pipeline.predict import Prediction
from grade_cli.reports.heat_map import SMALL_PANEL, Panel, heat_picture, sheet, tissue_picture, with_outline
from grade_cli.reports.page import write_page


@dataclass(frozen=True)
class Explained:
    prediction: Prediction
    picture: Path | None = None  # there is one exactly when the image is `ok`
    text: str = ""
    similar: Sequence[Path] = ()


def explanation_picture(model: TrainedModel, account: Account) -> bytes:
    """As a PNG."""
    grade, explanation, name = account.grade, account.explanation, model.class_in_words
    drawings = [Panel(pixels, caption) for caption, pixels in explanation.drawings.items()]
    rows = [drawings[start : start + 2] for start in range(0, len(drawings), 2)]
    tissue = Panel(tissue_picture(account.view), "What the model saw")
    if account.outlined:
        whole, region, origin = account.outlined
        tissue = Panel(
            with_outline(tissue_picture(whole), region, found=origin == "found"),
            f"The outline that was graded, as {origin}",
        )
    if explanation.heat is not None:
        signed = bool(local_encoders(model.recipe))  # a learner's own text says what its heat means
        key = f"Orange speaks for {name(account.target)}, blue against" if signed else "The heat, in orange"
        heat = Panel(heat_picture(account.view, explanation.heat), f"{key}; the hottest tenth is outlined")
        rows.insert(0, [tissue, heat])
    similar = [
        Panel(tissue_picture(view, SMALL_PANEL), f"Similar: {each.image.row.where}, {name(each.grade)}")
        for each, view in account.similar
    ]
    plausible = ", ".join(grade.plausible_grades)
    title = f"Predicted {name(grade.predicted)}: {grade.confidence:.0%}. Plausible: {plausible}"
    return sheet(title, explanation.text, [*(rows or [[tissue]]), similar])


def write_explanations(path: Path, explained: Sequence[Explained]) -> None:
    """One page of all the pictures. They are read one at a time, as the page is written."""

    def jpeg(picture: Path) -> bytes:
        pixels = cv2.imdecode(np.fromfile(picture, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise GradeError(f"{picture} changed during the run. Run the command again.")
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    write_page(path, "explanations.html", explained=explained, jpeg=jpeg)
