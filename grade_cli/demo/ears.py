"""A folder of synthetic middle-ear B-scans with its manifest, to try the recipe `oct-alines` on."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from grade_cli.demo.folder import EXPORTS
from grade_cli.errors import GradeError
from grade_cli.inputs.tables.table import TableWriter
from grade_cli.phantoms.oct import simulate
from grade_cli.phantoms.oct_cohort import Subject, cohort, otoscope_picture
from grade_cli.pipeline.run import Run
from grade_cli.storage.atomic import replacing

_COLUMNS = ("path", "grade", "patient", "physician", "otoscopy", "omgrade", "report", "synthetic")


def write_oct(manifest: Path, patients: int, seed: int, run: Run) -> None:
    """One 16-bit TIFF for each patient, and for most an otoscope picture."""

    def save(name: str, pixels: NDArray[Any], kind: str) -> str:
        with replacing(manifest.parent / EXPORTS / name, durable=False) as file:
            Image.fromarray(pixels).save(file, kind)
        return f"{EXPORTS}/{name}"

    def export(subject: Subject) -> dict[str, str]:
        cells = {"path": save(f"{subject.name}.tif", simulate(subject.ear), "TIFF")}
        if subject.redness is not None:
            picture = otoscope_picture(subject.redness, subject.ear.seed)
            cells["otoscopy"] = save(f"{subject.name}_otoscopy.png", picture, "PNG")
        known = {"grade": subject.grade, "patient": subject.name, "physician": subject.physician}
        return cells | known | {"omgrade": subject.omgrade, "report": subject.report, "synthetic": "yes"}

    def lost(subject: Subject, cause: str) -> dict[str, str]:
        raise GradeError(f"simulating {subject.name} {cause}. Try fewer --jobs.")

    rows = list(run.map(export, cohort(patients, seed), title="simulating", lost=lost))
    with replacing(manifest) as file:
        table = TableWriter(file, _COLUMNS)
        for cells in rows:
            table.write(cells)
