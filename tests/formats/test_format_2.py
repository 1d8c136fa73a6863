"""Format 2 adds the finder, fingerprints of the training images and a digest of the table of patients.

The files in `2/` were made by 0.2.0 from the scenes of tests/commands/test_finding.py. Never make them again.
"""

from pathlib import Path

import pytest

from grade_cli.pipeline.model import load_model
from tests.studies import read_table, skip_without_weights, write_table

STORED = Path(__file__).with_name("2")


@pytest.mark.parametrize("name", ["whole", "finder"])
def test_the_model_predicts_what_it_did(cli, name):
    if name == "finder":
        skip_without_weights()
    table = STORED / f"expected_{name}.csv"
    graded = cli("predict", table, "--model", STORED / f"{name}.model", "--no-abstain").rows
    for row, then in zip(graded, read_table(table.read_text()), strict=True):
        assert (row["predicted"], row.get("region")) == (then["predicted"], then.get("region"))
        for column in ("p_0", "p_1", "p_2"):  # instruction sets round differently
            assert float(row[column] or 0) == pytest.approx(float(then[column] or 0), abs=0.05)


def test_it_opens_whole():
    model = load_model(STORED / "finder.model")
    assert (model.format, model.images, model.patients) == (2, (8, 8, 8), 24)
    assert model.finder.surroundings.weights
    assert len(model.trained_on.fingerprints) >= 24


def test_its_table_of_training_patients_is_still_trusted(cli, tmp_path):
    seen = [{"path": STORED / "grade_0.png", "grade": "0", "patient": "mother3"}]
    refused = cli("eval", write_table(tmp_path / "a.csv", seen), "--model", STORED / "whole.model", status=2)
    assert "was trained on" in refused.err
