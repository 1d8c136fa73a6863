"""extract, encode and train: tables in and out, and settings that travel with them."""

import shlex
import shutil

import cv2
import numpy as np
import pytest

from tests.studies import NO_FINDER, QUICK, speckle, write_table


def cache_state(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / ".grade-cache").rglob("*.npy")}


def test_extract_keeps_rows_and_columns_and_adds_its_own(cli, rows, tmp_path):
    shutil.copy(rows[0]["path"], tmp_path / "near.png")
    write_table(tmp_path / "data_manifest.csv", [{"path": "near.png", "My Note": "x, y"}, rows[5]])
    first, second = cli("extract", "--recipe", QUICK).rows
    assert (first["path"], first["My Note"], first["status"]) == (str(tmp_path / "near.png"), "x, y", "ok")
    assert second["path"] == rows[5]["path"]
    assert np.load(first["descriptors"]).shape == (int(first["n_descriptors"]), 144)


@pytest.mark.parametrize(("descriptor", "method", "length"), [
    ("liop", "fv", 256), ("liop", "vlad", 128), ("liop", "bovw", 8),
    ("sift", "fv", 256), ("sift", "vlad", 128), ("sift", "bovw", 8),
])  # fmt: skip
def test_every_pair_of_the_papers_table_encodes_and_learns(
    cli, manifest, tmp_path, descriptor, method, length
):
    options = ["--recipe", QUICK, "--descriptor", descriptor, "--method", method]
    encoded = cli("encode", *options, "--matrix", "all.npz").rows
    matrix = np.load(tmp_path / "all.npz")
    assert matrix["vectors"].shape == (36, length)
    assert list(matrix["paths"]) == [row["path"] for row in encoded]
    np.testing.assert_array_equal(matrix["vectors"][7], np.load(encoded[7]["vector"]))
    np.testing.assert_allclose(np.linalg.norm(matrix["vectors"], axis=1), 1, rtol=1e-5)
    assert cli("eval", *options, "--folds", 3, "--json").score > 0.6  # chance is a third


def test_settings_travel_down_a_pipe(cli, manifest):
    extracted = cli("extract", "--recipe", QUICK, "--descriptor", "sift")
    encoded = cli("encode", "-", "--method", "vlad", stdin=extracted.out)
    cli("train", "-", "-o", "m.model", stdin=encoded.out)
    (channel,) = cli("info", "m.model", "--json").json["settings"]["channel"]
    assert (channel["descriptor"], channel["method"], channel["components"]) == ("sift", "vlad", 8)


def test_a_bare_train_does_not_quietly_drop_an_earlier_choice(cli, manifest, tmp_path):
    hint = cli("encode", "--recipe", QUICK, "--method", "vlad").err
    ways = [
        line
        for line in cli("train", "-o", "m.model", status=2).err.splitlines()
        if line.startswith("  grade-cli")
    ]
    assert len(ways) == 2
    assert not (tmp_path / "placenta.model").exists()
    assert ways[0].startswith("  grade-cli train -o m.model --recipe")
    assert hint.endswith(ways[0].partition("m.model")[2] + "\n")
    assert "method=vlad" in cli(*shlex.split(ways[0])[1:]).err
    cli("train", "--recipe", QUICK)  # an explicit recipe never stops


def test_a_choice_made_in_a_pipe_or_on_a_saved_table_is_not_dropped_either(cli, manifest, tmp_path):
    extracted = cli("extract").out
    cli("encode", "-", "--method", "vlad", stdin=extracted)
    assert "method=vlad" in cli("train", status=2).err
    (tmp_path / "x.csv").write_text(extracted)
    cli("encode", "x.csv", "--method", "bovw")
    assert "method=bovw" in cli("train", "x.csv", status=2).err
    cli("extract", "x.csv", "--recipe", QUICK, "-o", "x.csv")
    assert "descriptors_2" not in (tmp_path / "x.csv").read_text()
    cli("train", "x.csv")


def test_a_choice_outlasts_pruning_and_a_pipe_but_a_failed_run_makes_none(cli, manifest, tmp_path):
    cli("encode", "--recipe", "lei2014 components=4096 samples=100", status=2)
    cli("eval", "--folds", 2)
    cli("encode", "-", "--recipe", QUICK, stdin=manifest.read_text())
    cli("cache", "prune", "--max-mb", 0)
    assert QUICK in cli("train", status=2).err


def test_naming_the_default_method_is_no_other_choice(cli, manifest):
    cli("extract")
    cli("encode", "--method", "fv")
    cli("train")


def test_a_second_run_recomputes_nothing(cli, manifest, tmp_path):
    commands = ["extract", "encode", "train", "eval"]
    first = [cli(command, "--recipe", QUICK).out for command in commands]
    before = cache_state(tmp_path)
    assert [cli(command, "--recipe", QUICK).out for command in commands[1:]] == first[1:]
    assert cache_state(tmp_path) == before


def test_the_model_depends_on_neither_jobs_nor_row_order_but_on_the_seed(cli, rows, manifest, tmp_path):
    backwards = write_table(tmp_path / "backwards.csv", rows[::-1])
    cli("train", manifest, "--recipe", QUICK, "--jobs", 1, "--cache", "a", "-o", "a.model")
    cli("train", backwards, "--recipe", QUICK, "--jobs", 3, "--cache", "b", "-o", "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()
    first, second = (cli("encode", "--recipe", QUICK, "--seed", seed).rows[0] for seed in (0, 1))
    assert not np.allclose(np.load(first["vector"]), np.load(second["vector"]))


def test_bad_files_mark_their_rows_and_the_batch_goes_on(cli, rows, tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    (tmp_path / "cut.png").write_bytes(cv2.imencode(".png", speckle(0))[1].tobytes()[:9000])
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((300, 300), np.uint8))
    odd = [
        {"path": name, "grade": "1", "patient": name}
        for name in ("gone.png", "notes.png", "cut.png", "blank.png")
    ]
    write_table(tmp_path / "data_manifest.csv", odd + rows)
    for command in ("check", "extract", "encode"):
        done = cli(command, "--recipe", QUICK, status=3)
        assert [row["status"] for row in done.rows[:5]] == ["error", "error", "error", "ungradable", "ok"]
        assert all(row["reason"] for row in done.rows[:4])
        assert "row 2" in done.err
    assert cli("eval", "--recipe", QUICK, "--json", status=3).json["n_skipped"] == 4
    cli("extract", write_table(tmp_path / "none.csv", odd[:2]), status=1)


def test_too_few_patients_in_a_grade_is_one_message(cli, rows, tmp_path):
    write_table(tmp_path / "data_manifest.csv", [row for row in rows if row["grade"] != "2"] + rows[4:6])
    for command in ("train", "eval"):
        assert "grade 2 has 1 patient" in cli(command, "--recipe", QUICK, status=2).err


def test_spacing_and_masks_are_used_for_all_rows_or_none_without_a_finder(cli, rows, tmp_path):
    region = np.zeros_like(speckle(0))
    region[30:180, 30:200] = 255
    cv2.imwrite(str(tmp_path / "region.png"), region)
    full = [row | {"pixel_mm": "0.3", "mask": "region.png"} for row in rows]
    cli("train", write_table(tmp_path / "full.csv", full), "--recipe", NO_FINDER)
    assert {"resampled": True, "masked": True}.items() <= cli("info", "--json").json.items()
    asked = write_table(tmp_path / "new.csv", [full[0], full[0] | {"pixel_mm": ""}, full[0] | {"mask": ""}])
    fine, unspaced, unmasked = cli("predict", asked, status=3).rows
    assert fine["status"] == "ok"
    assert "pixel_mm column" in unspaced["reason"]
    assert "mask column" in unmasked["reason"]

    done = cli("train", write_table(tmp_path / "part.csv", [*rows[:18], *full[18:]]), "--recipe", NO_FINDER)
    assert done.err.count("row 2,") == 2
    assert {"resampled": False, "masked": False}.items() <= cli("info", "--json").json.items()
    cli("train", write_table(tmp_path / "bare.csv", rows), "--recipe", NO_FINDER, "-o", "bare.model")
    assert (tmp_path / "bare.model").read_bytes() == (tmp_path / "placenta.model").read_bytes()


def test_a_few_rows_without_a_spacing_or_mask_change_nothing_for_the_rest(cli, rows, tmp_path):
    cv2.imwrite(str(tmp_path / "all.png"), np.uint8(speckle(0) > 0) * 255)
    full = [row | {"pixel_mm": "0.3", "mask": "all.png"} for row in rows]
    few = [full[0] | {"pixel_mm": ""}, full[1] | {"mask": ""}, *full[2:]]
    done = cli("train", write_table(tmp_path / "few.csv", few), "--recipe", NO_FINDER, status=3)
    assert "row 2: " in done.err
    assert "row 3: " in done.err
    cli("train", write_table(tmp_path / "rest.csv", full[2:]), "--recipe", NO_FINDER, "-o", "rest.model")
    assert (tmp_path / "rest.model").read_bytes() == (tmp_path / "placenta.model").read_bytes()
