"""Reads and masks every row, as `check` does, without describing it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from grade_cli.errors import Ungradable
from grade_cli.features.view import Modality
from grade_cli.inputs.manifest import Row
from grade_cli.pipeline.describe import Described, Describer, lost_row
from grade_cli.pipeline.run import Run
from grade_cli.pipeline.source import Source
from grade_cli.storage.atomic import replacing
from grade_cli.storage.cache import key_of


@dataclass(frozen=True)
class Inspected:
    image: Described
    mask_file: Path | None = None
    picture: bytes = b""


def inspect_rows(
    rows: Iterable[Row],
    modality: Modality,
    run: Run,
    *,
    masks: Path | None = None,
    draw: Callable[[Source], bytes] | None = None,
) -> Iterator[Inspected]:
    """Saves each tissue mask in the folder `masks`, and has `draw` make a picture of each usable row."""
    describer = Describer(modality, (), run.cache, modality.resamples, headers=True)

    def inspect(row: Row) -> Inspected:
        source = describer.source(row)
        image = describer.describe(row, source)
        mask_file = (
            _save_mask(image, source, masks) if masks and image.status in ("ok", "ungradable") else None
        )
        if draw and image.status == "ok":
            with suppress(Ungradable):  # with masking off, a picture may have no tissue that is fit to show
                return Inspected(image, mask_file, draw(source))
        return Inspected(image, mask_file)

    return run.map(inspect, rows, title="checking", lost=lambda row, cause: Inspected(lost_row(row, cause)))


def _save_mask(image: Described, source: Source, folder: Path) -> Path:
    assert image.facts is not None
    mask = np.zeros((image.facts.height, image.facts.width), bool) if image.facts.refusal else source.mask
    row = image.row
    # Exports in different folders often share a name.
    key = key_of(row.path, row.frame, row.mask, row.get("mask_label"))
    path = folder.absolute() / f"{row.path.stem[:48]}_{key[:10]}.png"
    with replacing(path, durable=False) as file:
        file.write(cv2.imencode(".png", mask.astype(np.uint8) * 255)[1].tobytes())
    return path
