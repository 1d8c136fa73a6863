"""The page of `check`: what was kept of each image, and what was refused."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grade_cli.arrays import Mask
from grade_cli.inputs.tables.grades import Grades
from grade_cli.pipeline.inspect_rows import Inspected
from grade_cli.pipeline.row_image import RowImage
from grade_cli.reports.page import write_page

SIDE = 240
_HIDDEN = (88, 62, 44)  # BGR: unlike any tissue, so that dark tissue that was kept shows as black
_REGION = (60, 210, 255)


def thumbnail(opened: RowImage) -> bytes:
    """A JPEG of the tissue alone, with the user's mask outlined."""
    tissue = opened.fit_to_show().tissue
    return _jpeg(cv2.cvtColor(tissue.grey, cv2.COLOR_GRAY2BGR), tissue.field, opened.region)


def colour_thumbnail(opened: RowImage) -> bytes:
    """In colour for a modality in which colour matters. Raises as `opened.view` does."""
    view = opened.fit_to_show().view
    if view.colour is None:
        return thumbnail(opened)
    return _jpeg(cv2.cvtColor(view.colour, cv2.COLOR_RGB2BGR), view.field, None)


def _jpeg(picture: NDArray[Any], field: Mask, outlined: Mask | None) -> bytes:
    height, width = field.shape
    zoom = SIDE / max(height, width)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    picture[~field] = _HIDDEN
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if outlined is not None:
        region = cv2.resize(outlined.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        cv2.drawContours(
            picture, cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], -1, _REGION
        )
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def write_contact_sheet(
    path: Path, inspected: Sequence[Inspected], grades: Grades, findings: list[str]
) -> None:
    write_page(
        path,
        "check.html",
        statuses=Counter(each.image.status for each in inspected),
        findings=findings,
        refused=[each.image for each in inspected if each.image.status != "ok"],
        shown=[pair for pair in zip(inspected, grades.values, strict=True) if pair[0].picture],
    )
