import numpy as np
import pytest

from grade_cli.ear.networks.nearest_normal import NearestNormal
from grade_cli.errors import UsageError
from grade_cli.inputs.tables.grades import Grades
from tests.ear.network_studies import assert_same, training_of
from tests.studies import write_table


def cloud(seed, count, shift=0):
    return [[{"vector": row}] for row in np.random.default_rng(seed).normal(shift, 1, (count, 8))]


def share_flagged(learner, learnt, encodings):
    return np.mean([learner.probabilities(learnt, each)[0] > 0.5 for each in encodings])


def test_the_task_is_normal_against_the_rest():
    grades = Grades(("no effusion", "wax"), False, ["wax", "no effusion", ""])
    assert NearestNormal(normal="No Effusion").task(grades).values == ["abnormal", "normal", ""]
    assert NearestNormal(normal="II").task(Grades(("1", "2"), True, ["2", "1"])).values == [
        "normal",
        "abnormal",
    ]
    with pytest.raises(UsageError, match="--normal, from: no effusion, wax"):
        NearestNormal().task(grades)


def test_abnormal_images_change_nothing_that_is_learnt():
    alone = NearestNormal().fit(training_of(cloud(0, 40), [1] * 40))
    mixed = NearestNormal().fit(training_of(cloud(0, 40) + cloud(1, 20, 3), [1] * 40 + [0] * 20))
    assert (mixed.pop("held_out")[40:, 0] > 0.5).all()
    del alone["held_out"]
    assert_same(alone, mixed)


@pytest.mark.parametrize("false_alarms", [0.05, 0.2])
def test_false_alarms_are_as_asked_even_when_each_patient_gave_copies(false_alarms):
    learner = NearestNormal(false_alarms=false_alarms, neighbours=1)
    copies = [each for each in cloud(0, 400) for _ in range(2)]
    learnt = learner.fit(training_of(copies, [1] * 800))
    assert share_flagged(learner, learnt, cloud(1, 600)) == pytest.approx(false_alarms, rel=0.5)
    assert share_flagged(learner, learnt, cloud(2, 50, 3)) == 1


def test_two_patients_are_enough():
    assert np.isfinite(NearestNormal().fit(training_of(cloud(0, 2), [1, 1], [0, 1]))["held_out"]).all()


def test_a_strange_image_is_called_abnormal_and_not_declined(cli, tmp_path, rows):
    manifest = write_table(tmp_path / "normal.csv", [row for row in rows if row["grade"] == "0"])
    cli("train", manifest, "--recipe", "custom learner=nearest-normal descriptor=moments", "--normal", "0")
    strange = [row["path"] for row in rows if row["grade"] == "2"]
    predicted = cli("predict", *strange).rows
    assert {(row["status"], row["predicted"]) for row in predicted} == {("ok", "abnormal")}
    assert all(float(row["distance"]) > float(row["distance_limit"]) for row in predicted)
