import numpy as np
import pytest

from grade_cli.ear.networks.picture import Picture
from grade_cli.ear.networks.vae import VaeAnomaly
from grade_cli.features.view import View
from tests.ear.network_studies import assert_same, drum, drums, encoded, needs_deep, photographs, view_of
from tests.studies import write_table

LEARNER = VaeAnomaly(epochs=40)


@pytest.fixture(scope="module")
def normal_only():
    return LEARNER.fit(drums(36, 0))


@pytest.mark.parametrize("look", ["canny", "sobel"])
def test_edges_are_found_inside_the_field_only(look):
    grey = np.repeat(np.uint8([40, 220]), 128) * np.ones((256, 1), np.uint8)
    field = np.indices(grey.shape)[0] < 128
    edges = Picture(32, look).describe(View(grey, field, (0, 0, 256, 256)), None)["descriptors"][0, ..., 0]
    assert set(edges[:16].argmax(axis=1)) <= {15, 16}
    assert not edges[16:].any()


@needs_deep
def test_without_abnormal_images_it_thresholds():
    learner = VaeAnomaly()  # with fewer epochs the KL divergence is noise, which differs between processors
    learnt = learner.fit(drums(90, 0))
    called = [
        np.mean(
            [learner.probabilities(learnt, encoded(drum(100 + i, spot=spot)))[0] > 0.5 for i in range(30)]
        )
        for spot in (False, True)
    ]
    assert called[0] <= 0.3
    assert called[1] == 1


@needs_deep
def test_abnormal_images_vote_but_change_no_score(normal_only):
    learnt = LEARNER.fit(drums(36, 12))
    assert "threshold" not in learnt
    shared = normal_only.keys() - {"threshold", "held_out"}
    assert_same({name: learnt[name] for name in shared}, {name: normal_only[name] for name in shared})
    assert np.isnan(learnt["held_out"][:36, 0]).sum() == 24  # those that the autoencoder was taught
    assert (learnt["held_out"][36:, 0] > 0.5).all()
    assert LEARNER.probabilities(learnt, encoded(drum(99, spot=False)))[1] > 0.5


@needs_deep
def test_the_reconstruction_error_lies_on_the_lesion(normal_only):
    picture = drum(99, spot=True)
    heat = LEARNER.explain(normal_only, encoded(picture), view_of(picture), ("abnormal", "normal"), "").heat
    assert heat[2:8, 2:8].mean() > 10 * heat[8:].mean()


@needs_deep
@pytest.mark.long
def test_a_model_of_healthy_ears_is_the_same_at_any_jobs_and_flags_others(cli, tmp_path):
    rows = photographs(tmp_path, ["healthy"] * 12 + ["wax"])
    manifest = write_table(tmp_path / "healthy.csv", rows[:12])
    for jobs in (1, 2):
        recipe = "vae-anomaly side=20 epochs=30 normal=Healthy"
        cli(
            "train",
            manifest,
            "--recipe",
            recipe,
            "--jobs",
            jobs,
            "--cache",
            f"c{jobs}",
            "-o",
            f"{jobs}.model",
        )
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "2.model").read_bytes()
    (row,) = cli("predict", rows[12]["path"], "--model", "1.model").rows
    assert (row["status"], row["predicted"]) == ("ok", "abnormal")
    assert len(row["reconstruction_error"].split("|")) == len(row["kl_divergence"].split("|")) == 3
