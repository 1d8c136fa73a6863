from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.explanations import enrichment, score_drops
from grade_cli import GradeError, Grader, Model, load_model
from grade_cli.api.images import row_of
from grade_cli.explaining.evidence import NOTHING_LOCAL, explain
from grade_cli.explaining.similar import Atlas
from grade_cli.learning.bases import Explanation
from grade_cli.learning.svm import LinearSvm
from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.dicom import dicom_bytes
from grade_cli.phantoms.placenta import simulate
from grade_cli.pipeline.in_memory import NoCache
from tests.studies import QUICK, speckle, write_table


def trained(recipe):
    images, grades = [speckle(seed, seed % 3) for seed in range(9)], np.arange(9) % 3
    return Grader(recipe, jobs=1).fit(images, grades, groups=range(9)).model_


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


def test_each_row_gets_the_grade_of_predict_and_its_own_picture(cli, grain_model, grain_rows, tmp_path):
    for grade, folder in enumerate("ab"):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "DOE_JANE.png"), speckle(77, grade))
    cv2.imwrite(str(tmp_path / "DOE_blank.png"), np.zeros((200, 200), np.uint8))
    sources = ["a", "b", "DOE_blank.png", "DOE_gone.png", grain_rows[5]["path"], "--model", grain_model]
    training = write_table(tmp_path / "training.csv", grain_rows)
    rows = cli("explain", *sources, "--similar", training, "--report", "why.html", status=3).rows

    for row, graded in zip(rows, cli("predict", *sources, status=3).rows, strict=True):
        assert graded.items() <= row.items()
    assert [bool(row["picture"]) for row in rows] == [True, True, False, False, True]
    assert len({Path(row["picture"]).read_bytes() for row in rows if row["picture"]}) == 3
    grades = {row["path"]: row["grade"] for row in grain_rows}
    for row in (rows[0], rows[1], rows[4]):
        similar = row["similar"].split("|")
        assert len(set(similar) - {row["path"]}) == 3
        assert grades[similar[0]] == row["predicted"]
    page = (tmp_path / "why.html").read_text()
    assert page.count("<img") == 3
    assert "DOE_" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--grade", "7"], "choose from 0, 1, 2"), (["-o", "table.csv"], "names a folder")],
)
def test_mistaken_options_are_refused(cli, grain_model, grain_rows, options, message):
    assert message in cli("explain", grain_rows[0]["path"], "--model", grain_model, *options, status=2).err


@pytest.mark.parametrize("masking", ["on", "off"])
def test_pictures_show_no_burned_in_text(masking, tmp_path):
    model, view = trained(f"{QUICK} masking={masking}"), cohort(1, 1)[0]
    pictures = []
    for index, name in enumerate(("DOE, JANE", "WILLIAMSON, MARY-ANNE")):
        (tmp_path / f"{index}.dcm").write_bytes(dicom_bytes(view, simulate(view, banner=name)))
        pictures.append(decoded(model.explain(tmp_path / f"{index}.dcm", abstain=False).png))
    # Without masking the text sways the model, so only the plain panel can be the same.
    compared = np.s_[:] if masking == "on" else np.s_[50:, :580]
    assert np.array_equal(pictures[0][compared], pictures[1][compared])


def test_heat_finds_the_half_that_makes_the_grade(grain_model):
    model = load_model(grain_model).trained
    image = np.hstack([speckle(90, 0)[:, :-16], speckle(91, 2)[:, 16:]])
    threads = np.broadcast_to(np.arange(image.shape[1]) >= image.shape[1] / 2, image.shape)
    describer, row = model.describer(NoCache()), row_of(image, "it")
    source = describer.open(row)
    _, descriptions = describer.describe(source)
    for_0, for_2 = (explain(model, descriptions, source.view, grade, "").heat for grade in (0, 2))
    assert enrichment(source.view, for_2, threads) > 1.5  # of at most 2
    middle = for_0.shape[1] // 2
    assert for_0[:, :middle].sum() > for_0[:, middle:].sum()
    assert for_2[:, :middle].sum() < for_2[:, middle:].sum()
    hottest, random = score_drops(model.fitted, descriptions, seed=0)
    assert hottest > 2 * abs(random)


def test_a_recipe_with_nothing_local_says_so():
    result = trained("liu2009").explain(speckle(50), abstain=False)
    assert result.text == NOTHING_LOCAL
    assert result.png


@dataclass(frozen=True)
class Talkative(LinearSvm):
    def explain(self, learnt, encodings, view, classes, truth):
        return Explanation("It bulges.", drawings={"Reader view": np.full((40, 50, 3), (1, 2, 3), np.uint8)})


def test_a_learners_own_account_comes_first(grain_model):
    model = load_model(grain_model).trained
    fitted = replace(model.fitted, recipe=replace(model.recipe, learner=Talkative()))
    result = Model(replace(model, fitted=fitted)).explain(speckle(50), abstain=False)
    assert result.text == "It bulges."
    assert (decoded(result.png) == (3, 2, 1)).all(axis=2).sum() == 40 * 50


def test_similar_images_are_refused_for_other_learners(grain_model):
    model = load_model(grain_model).trained
    fitted = replace(model.fitted, recipe=replace(model.recipe, learner=None))
    with pytest.raises(GradeError, match="leave --similar out"):
        Atlas.of(replace(model, fitted=fitted), None, None)
