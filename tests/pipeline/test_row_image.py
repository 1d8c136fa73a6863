import shutil
from pathlib import Path

import cv2
import numpy as np

from grade_cli.inputs.manifest import Row
from grade_cli.pipeline import row_image
from grade_cli.pipeline.describe import Describer, Preparation
from grade_cli.recipes.recipe import build
from grade_cli.recipes.syntax import parse_line
from grade_cli.storage.cache import Cache
from tests.inputs.dicom_builder import speckle
from tests.inputs.outline_builder import box, flag, polygon, voxels, write_coco, write_nifti
from tests.studies import QUICK, write_table


def test_a_file_replaced_after_its_digest_does_not_poison_the_cache(rows, tmp_path, monkeypatch):
    path = Path(shutil.copy(rows[0]["path"], tmp_path))
    digest = row_image.file_digest

    def digest_then_replace(file):
        return (digest(file), shutil.copy(rows[2]["path"], file))[0]

    monkeypatch.setattr(row_image, "file_digest", digest_then_replace)
    recipe, cache = build(parse_line(QUICK)), Cache(tmp_path / "cache")
    describer = Describer(recipe.modality, recipe.channels, cache, Preparation())
    described, _ = describer.describe(describer.open(Row("row 2", path, {})))
    assert "changed while" in described.reason
    assert not list(cache.entries())


def test_the_mask_label_chooses_the_region_and_is_in_the_cache_key(cli, rows, tmp_path):
    labels = np.zeros(cv2.imread(rows[0]["path"]).shape[:2], np.uint8)
    labels[40:80], labels[80:160] = 1, 2
    cv2.imwrite(str(tmp_path / "labels.png"), labels)
    table = [{"path": rows[0]["path"], "mask": "labels.png", "Mask label": label} for label in ("1", "2", "")]
    small, large, unchosen = cli("check", write_table(tmp_path / "m.csv", table), status=3).rows
    assert 0 < float(small["tissue_fraction"]) < float(large["tissue_fraction"])
    assert "`mask_label`" in unchosen["reason"]


def test_copies_of_an_image_get_their_own_outlines_from_one_coco_file(cli, rows, tmp_path):
    shape = cv2.imread(rows[0]["path"]).shape[:2]
    drawn = {
        f"{side}.png": [polygon([[40, 40], [side, 40], [side, side], [40, side]])] for side in (100, 160)
    }
    write_coco(tmp_path / "coco.json", drawn, shape=shape)
    table = [{"path": shutil.copy(rows[0]["path"], tmp_path / name), "mask": "coco.json"} for name in drawn]
    small, large = cli("check", write_table(tmp_path / "m.csv", table), "--jobs", "1").rows
    assert 0 < float(small["tissue_fraction"]) < float(large["tissue_fraction"])


def test_a_row_without_a_frame_gets_the_outline_of_the_frame_that_was_read(tmp_path):
    np.save(tmp_path / "clip.npy", [speckle() // 16, speckle(), speckle() // 16])
    row = Row(
        "row 2", tmp_path / "clip.npy", {}, write_nifti(tmp_path / "m.nii", voxels(box(), flag(), box()))
    )
    image = row_image.RowImage(row, build(parse_line(QUICK)).modality, resample=False)
    assert image.scan.frame == 2
    assert (image.region == flag()).all()
