import shutil

import numpy as np
import pytest
from PIL import Image

from grade_cli.demo.ears import write_oct
from grade_cli.ear.oct.drawing import RED
from grade_cli.pipeline.run import Run
from grade_cli.storage.cache import Cache
from tests.studies import read_table, run_program, write_table

RECIPE = ("--recipe", "oct-alines", "--jobs", "1")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A model trained with a keyword table that is then deleted, on reports that name a person."""
    folder = tmp_path_factory.mktemp("oct")
    manifest = folder / "data_manifest.csv"
    write_oct(manifest, 18, 0, Run(Cache(folder / "unused"), jobs=1))
    rows = read_table(manifest.read_text())
    write_table(manifest, [row | {"report": f"Zebedee Quux. {row['report']}"} for row in rows])
    (folder / "words.csv").write_text("keyword,points\neffusion,7\n")
    run_program(folder, "train", *RECIPE, "--set", "keywords=words.csv")
    (folder / "words.csv").unlink()
    return folder


def test_no_report_text_is_stored(study):
    stored = [study / "placenta.model", *(study / ".grade-cache").rglob("*.npy")]
    assert len(stored) > 18
    assert not any(b"zebedee" in path.read_bytes().lower() for path in stored)


def test_a_model_predicts_a_bare_folder_alone(study, cli, tmp_path):
    (tmp_path / "new").mkdir()
    for number in (1, 2, 3):
        shutil.copy(study / "synthetic_exports" / f"ear000{number}.tif", tmp_path / "new")
    np.save(tmp_path / "new" / "faint.npy", np.random.default_rng(0).normal(12, 5, (200, 200)))
    done = cli("predict", "new", "--model", study / "placenta.model", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert [row["predicted"] for row in done.rows] == ["normal", "biofilm", "biofilm_fluid", ""]
    assert done.rows[2]["vote_confidence"] == "High"
    assert (done.rows[3]["status"], done.rows[3]["reason"][:6]) == ("ungradable", "retake")
    assert "scipy" in done.err
    assert "sklearn" not in done.err


def test_the_cache_follows_the_optional_columns(study, cli, tmp_path):
    path = study / "synthetic_exports" / "ear0001.tif"
    cells = [("no effusion", "0"), ("effusion", "0"), ("effusion", "4"), ("", "")]
    write_table(tmp_path / "data_manifest.csv", [{"path": path, "report": a, "omgrade": b} for a, b in cells])
    scores = [(row["report_score"], row["omgrade_score"]) for row in cli("extract", *RECIPE).rows]
    assert scores == [("0", "0"), ("1", "0"), ("1", "4"), ("", "")]


def test_explain_draws_both_views(study, cli, tmp_path):
    row = {"path": study / "synthetic_exports" / "ear0003.tif", "grade": "biofilm_fluid"}
    done = cli("explain", write_table(tmp_path / "one.csv", [row]), "--model", study / "placenta.model")
    assert "biofilm_fluid: High confidence" in done.rows[0]["explanation"]
    picture = np.asarray(Image.open(done.rows[0]["picture"]).convert("RGB"))
    for half in np.array_split(picture, 2, axis=1):
        assert (half == RED).all(axis=2).sum() > 5000


def test_real_retinas_can_all_be_learnt_from(cli, shared_data):
    assert "32 images" in cli("train", shared_data / "oct-retina" / "manifest.csv", *RECIPE).err
