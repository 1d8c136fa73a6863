"""A folder of synthetic placenta scans with its manifest."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from grade_cli.demo.folder import EXPORTS
from grade_cli.errors import GradeError
from grade_cli.inputs.tables.table import TableWriter
from grade_cli.phantoms.cohort import PhantomView, cohort
from grade_cli.phantoms.dicom import dicom_bytes
from grade_cli.phantoms.placenta import simulate
from grade_cli.pipeline.inspect_rows import save_mask
from grade_cli.pipeline.run import Run
from grade_cli.storage.atomic import replacing

MASKS = "synthetic_masks"


def write_placentas(manifest: Path, patients: int, seed: int, run: Run, outlines: int = 0) -> None:
    """So many `outlines` are saved as masks, each of another patient as far as they go."""
    views = cohort(patients, seed=seed)
    per_patient = len(views) // patients
    in_turn = (view for first in range(per_patient) for view in views[first::per_patient])
    masks = {view.name: f"{MASKS}/{Path(view.name).stem}.png" for view in islice(in_turn, outlines)}

    def export(view: PhantomView) -> None:
        phantom = simulate(view)
        with replacing(manifest.parent / EXPORTS / view.name, durable=False) as file:
            file.write(dicom_bytes(view, phantom))
        if view.name in masks:
            save_mask(phantom.placenta, manifest.parent / masks[view.name])

    def lost(view: PhantomView, cause: str) -> None:
        raise GradeError(f"simulating {view.name} {cause}. Try fewer --jobs.")

    list(run.map(export, views, title="simulating", lost=lost))
    write_manifest(manifest, views, EXPORTS, masks)


def write_manifest(
    manifest: Path, views: Sequence[PhantomView], folder: str, masks: Mapping[str, str]
) -> None:
    with replacing(manifest) as file:
        table = TableWriter(
            file, ["path", "grade", "patient", "site", "weeks", "synthetic", *["mask"] * bool(masks)]
        )
        for view in views:
            known = {
                "grade": str(view.grade),
                "patient": view.patient,
                "site": view.site,
                "mask": masks.get(view.name, ""),
            }
            table.write(
                {"path": f"{folder}/{view.name}", **known, "weeks": str(view.weeks), "synthetic": "yes"}
            )
