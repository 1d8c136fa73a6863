"""What the first release wrote must open whole, and mean the same, in every later one.

The files in `1/` were made by that release from tests/studies.py's speckle. Never make them again.
"""

from pathlib import Path

import pytest

from grade_cli.pipeline.model import load_model
from grade_cli.recipes.recipe import build
from grade_cli.recipes.syntax import read_spec
from tests.studies import read_table, write_table

STORED = Path(__file__).with_name("1")

# That release's mask erased a fifth of grade_2.png as writing. With all of it kept, that release gives these.
WITH_ALL_TISSUE = {
    "small": {"p_0": 0.076776, "p_1": 0.041131, "p_2": 0.882093},
    "default": {"p_0": 0.082945, "p_1": 0.059620, "p_2": 0.857436},
    "masked": {"p_0": 0.011743, "p_1": 0.005958, "p_2": 0.982299},
}


@pytest.mark.parametrize(
    ("model", "table"),
    [("small", "expected"), ("default", "expected_default"), ("masked", "expected_masked")],
)
def test_the_model_predicts_what_it_did(cli, model, table):
    expected = read_table((STORED / f"{table}.csv").read_text())
    expected[2] |= WITH_ALL_TISSUE[model]
    graded = cli("predict", STORED / f"{table}.csv", "--model", STORED / f"{model}.model").rows
    assert [row["predicted"] for row in graded] == [row["predicted"] for row in expected] == ["0", "1", "2"]
    for row, then in zip(graded, expected, strict=True):
        for column in ("p_0", "p_1", "p_2"):  # instruction sets round differently
            assert float(row[column]) == pytest.approx(float(then[column]), abs=0.02)


def test_the_recipe_means_what_it_did():
    model = load_model(STORED / "small.model")
    assert build(read_spec(str(STORED / "recipe.toml"))) == model.recipe
    assert (model.classes, model.images, model.patients) == (("0", "1", "2"), (12, 12, 12), 18)


def test_its_table_of_training_patients_is_still_trusted(cli, tmp_path):
    seen = [{"path": STORED / "grade_0.png", "grade": "0", "patient": "mother3"}]
    refused = cli(
        "eval", write_table(tmp_path / "a.csv", seen), "--model", STORED / "default.model", status=2
    )
    assert "was trained on" in refused.err
