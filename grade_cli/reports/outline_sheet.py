"""The page of `outline`: the outlines that most need a look come first."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from grade_cli.errors import GradeError
from grade_cli.pipeline.describe import Describer
from grade_cli.pipeline.outlining import Sighting
from grade_cli.pipeline.run import Run
from grade_cli.reports.contact_sheet import thumbnail
from grade_cli.reports.page import write_page

MOST_SHOWN = 600  # of each kind; a browser would struggle with a whole dump


def write_outline_sheet(path: Path, sightings: Sequence[Sighting], sight: Describer, run: Run) -> None:
    looked = sorted(
        (each for each in sightings if each.certainty is not None), key=lambda each: each.certainty or 0
    )
    known = [each for each in looked if each.image.row.mask or each.image.row.no_placenta]
    new = [each for each in looked if not (each.image.row.mask or each.image.row.no_placenta)]

    def draw(sighting: Sighting) -> bytes | None:
        opened = sight.open(row := sighting.image.row)
        drawn = opened.seen_as(resample=False, use_mask=not row.no_placenta)
        found = (
            [opened.seen_as(resample=False, use_mask=True, found=sighting.found)] if sighting.found else []
        )
        try:
            return thumbnail(drawn, *found)
        except GradeError:
            return None

    def pictured(chosen: list[Sighting]) -> list[tuple[Sighting, bytes | None]]:
        return list(zip(chosen, run.map(draw, chosen, title="drawing", lost=lambda *_: None), strict=True))

    dices = [each.dice for each in known if each.dice is not None]
    write_page(
        path,
        "outlines.html",
        counts=Counter("found" if each.found else "none" for each in new),
        dice=mean(dices) if dices else None,
        new=pictured(new[:MOST_SHOWN]),
        known=pictured(known[:MOST_SHOWN]),
        refused=[each.image for each in sightings if each.certainty is None],
    )
