"""A folder of synthetic placenta scans with its manifest."""

from collections.abc import Sequence
from pathlib import Path

from grade_cli.demo.folder import EXPORTS
from grade_cli.errors import GradeError
from grade_cli.inputs.tables.table import TableWriter
from grade_cli.phantoms.cohort import PhantomView, cohort
from grade_cli.phantoms.dicom import dicom_bytes
from grade_cli.phantoms.placenta import simulate
from grade_cli.pipeline.run import Run
from grade_cli.storage.atomic import replacing


def write_placentas(manifest: Path, patients: int, seed: int, run: Run) -> None:
    def export(view: PhantomView) -> None:
        with replacing(manifest.parent / EXPORTS / view.name, durable=False) as file:
            file.write(dicom_bytes(view, simulate(view)))

    def lost(view: PhantomView, cause: str) -> None:
        raise GradeError(f"simulating {view.name} {cause}. Try fewer --jobs.")

    views = cohort(patients, seed=seed)
    list(run.map(export, views, title="simulating", lost=lost))
    write_manifest(manifest, views, EXPORTS)


def write_manifest(manifest: Path, views: Sequence[PhantomView], folder: str) -> None:
    with replacing(manifest) as file:
        table = TableWriter(file, ["path", "grade", "patient", "site", "weeks", "synthetic"])
        for view in views:
            known = {"grade": str(view.grade), "patient": view.patient, "site": view.site}
            table.write(
                {"path": f"{folder}/{view.name}", **known, "weeks": str(view.weeks), "synthetic": "yes"}
            )
