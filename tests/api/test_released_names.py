"""Programs that follow the manual of release 0.1.0 keep working."""

from pathlib import Path

from grade_cli.evaluation.protocol import Protocol
from grade_cli.evaluation.study import evaluate
from grade_cli.features.tissue import find_tissue
from grade_cli.inputs.files import read_header, read_scan
from grade_cli.inputs.manifest import read_manifest
from grade_cli.inputs.mask_files import read_mask
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.dicom import dicom_bytes
from grade_cli.phantoms.placenta import simulate
from grade_cli.pipeline.choice import Choice
from grade_cli.pipeline.run import Run
from grade_cli.storage.cache import Cache


def test_a_study_is_evaluated(manifest, tmp_path):
    recipe, run = Choice("liu2009", {}).alone(), Run(Cache(tmp_path / "cache"))
    study = evaluate(read_manifest(str(manifest)), recipe, run, Protocol(folds=3))
    assert study.summary["metrics"]["balanced_accuracy"]["value"] > 0.6


def test_a_phantom_is_written_read_and_masked(tmp_path):
    (view,) = cohort(patients=1, views=1, seed=0)
    path = tmp_path / view.name
    path.write_bytes(dicom_bytes(view, simulate(view)))
    assert read_header(path).patient == view.patient
    assert 0.2 < find_tissue(read_scan(path)).mask.mean() < 0.8
    assert read_mask(Path(__file__).parents[1] / "formats/1/mask.png", (208, 240))[100, 112]
