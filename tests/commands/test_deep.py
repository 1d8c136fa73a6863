import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from grade_cli.features.descriptors.backbone import Pooled
from grade_cli.pipeline.model import load_model, save_model
from tests.studies import write_table

NETWORK_ONLY = "custom side=112 + descriptor=pooled + descriptor=tokens components=2 pca=8"


@pytest.fixture(autouse=True)
def own_notes_of_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))


def save_backbone(folder, seed=0, convolutional=False):
    torch = pytest.importorskip("torch", reason="needs the extra `deep`")
    import transformers

    torch.manual_seed(seed)
    if convolutional:
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    else:
        config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def test_a_model_pins_the_weights_it_was_trained_with(cli, manifest, rows, tmp_path):
    backbone = save_backbone(tmp_path / "backbone")
    cli("train", "--recipe", NETWORK_ONLY, "--backbone", backbone, "--jobs", 1)
    graded = cli("predict", manifest).rows
    # The network is untrained, so it gets a few wrong.
    assert sum(row["predicted"] == row["grade"] for row in graded) > 0.75 * len(rows)
    shutil.move(backbone, tmp_path / "moved")
    save_backbone(backbone, seed=1)
    assert "not those that were trained with" in cli("predict", rows[2]["path"], status=2).err
    assert cli("predict", manifest, "--backbone", "moved").rows == graded


def test_nothing_that_is_shared_names_the_folder(cli, rows, tmp_path):
    save_backbone(tmp_path / "dr_secret" / "tiny")
    write_table(tmp_path / "data_manifest.csv", rows[:24:2])
    (tmp_path / "own.toml").write_text('[[channel]]\ndescriptor = "pooled"\nbackbone = "dr_secret/tiny"\n')
    extracted = cli("extract", "--recipe", "own.toml", "--jobs", 1).out
    cli("train", "-", "--jobs", 1, stdin=extracted)
    typed = f"custom descriptor=pooled backbone={tmp_path}/dr_secret/tiny"
    outputs = ["--json", "--folds", 2, "--report", "out/study.html", "--figures", "out"]
    shared = [
        cli("compare", "--recipe", "own.toml", "--recipe", typed, "--jobs", 1, *outputs).out,
        cli("info").out,
        (tmp_path / "placenta.model").read_text("latin-1"),
        (tmp_path / "out/study.html").read_text("latin-1"),
    ]
    assert all("tiny@" in text for text in shared)
    shared += [path.read_text("latin-1") for path in (tmp_path / "out").iterdir()]
    assert not any("dr_secret" in text for text in shared)

    elsewhere = {"HF_ASSETS_CACHE": str(tmp_path / "colleague")}
    assert "--backbone FOLDER" in cli("predict", rows[0]["path"], env=elsewhere, status=2).err


def test_a_stored_model_that_holds_a_path_works_and_does_not_pass_it_on(cli, rows, tmp_path, monkeypatch):
    backbone = save_backbone(tmp_path / "dr_secret" / "tiny")
    write_table(tmp_path / "data_manifest.csv", rows[:24:2])
    typed = "custom descriptor=pooled side=112 backbone=dr_secret/tiny"
    cli("train", "--recipe", typed, "--jobs", 1)
    graded = cli("predict", rows[0]["path"]).rows

    monkeypatch.setattr("grade_cli.features.descriptors.backbone.Backbone.shareable", lambda self: self)
    model = load_model(tmp_path / "placenta.model", str(backbone))
    as_stored = replace(model.fitted, recipe=replace(model.recipe, line=typed))
    save_model(replace(model, fitted=as_stored), tmp_path / "placenta.model")
    assert (tmp_path / "placenta.model").read_bytes().count(b"dr_secret") == 2
    shutil.rmtree(tmp_path / "assets")
    assert "dr_secret" not in cli("info", "--json").out
    assert cli("predict", rows[0]["path"]).rows == graded


AFTER_TORCH = """
import json, sys, cv2, torch, transformers, grade_cli

def settings():
    logs, threads = transformers.logging, cv2.getNumThreads()
    parallel = torch.__config__.parallel_info()
    return [parallel, torch.backends.cudnn.deterministic, logs.get_verbosity(), threads]

torch.set_num_threads(3)
cv2.setNumThreads(3)
before, paths = settings(), sys.argv[2:]
arrays = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths]
model = grade_cli.Grader(sys.argv[1], jobs=1).fit(arrays, [0, 1, 2] * 4).model_
of_array = model.grade(arrays[0], abstain=False)
after = settings()
torch.ones(2000, 2000).exp().sum()
print(json.dumps([before, after, of_array.probabilities, model.grade(paths[0], abstain=False).probabilities]))
"""


@pytest.mark.parametrize("convolutional", [False, True])
@pytest.mark.long
def test_a_caller_keeps_her_settings_and_hangs_no_worker(convolutional, rows, tmp_path):
    backbone = save_backbone(tmp_path / "tiny", convolutional=convolutional)
    recipe = f"custom descriptor=pooled side=112 backbone={backbone}"
    command = [sys.executable, "-c", AFTER_TORCH, recipe, *(row["path"] for row in rows[:24:2])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    before, after, of_array, of_file = json.loads(done.stdout)
    assert after == before
    assert of_file == pytest.approx(of_array)


def test_a_convolutional_backbone_gives_tokens_too(cli, rows, tmp_path):
    backbone = save_backbone(tmp_path / "backbone", convolutional=True)
    write_table(tmp_path / "data_manifest.csv", rows[:1])
    assert (
        cli("extract", "--recipe", NETWORK_ONLY, "--backbone", backbone).rows[0]["n_descriptors_2"] == "196"
    )


def without_torch(*arguments, cwd):
    script = "import sys; sys.modules['torch'] = None; from grade_cli.__main__ import main; main()"
    return subprocess.run([sys.executable, "-c", script, *arguments], cwd=cwd, capture_output=True, text=True)


def test_only_backbones_other_than_dinov2_need_the_extra(rows, tmp_path):
    write_table(tmp_path / "data_manifest.csv", rows[:1])
    command = "extract", "--recipe", NETWORK_ONLY, "--backbone"
    done = without_torch(*command, save_backbone(tmp_path / "dinov2"), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    done = without_torch(*command, save_backbone(tmp_path / "resnet", convolutional=True), cwd=tmp_path)
    assert done.returncode == 2
    assert "pip install '.[deep]'" in done.stderr


def test_the_cache_knows_which_library_ran_the_backbone(tmp_path):
    assert Pooled(str(save_backbone(tmp_path / "dinov2"))).libraries == ()
    assert "torch" in Pooled(str(save_backbone(tmp_path / "resnet", convolutional=True))).libraries
