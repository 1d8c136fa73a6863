from pathlib import Path

import pytest
from click.testing import CliRunner

from grade_cli.commands.scan import command
from grade_cli.errors import UsageError
from tests.inputs.dicom_builder import encoded, speckle
from tests.inputs.outline_builder import (
    FLAG,
    flag,
    polygon,
    voxels,
    write_coco,
    write_nifti,
    write_nrrd,
    write_seg,
    write_source,
)
from tests.studies import read_table

DRAWN = [polygon(FLAG)]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pictures(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(speckle(), "PNG"))


def scan(masks="masks", folder="in"):
    """Each image's mask, and what was said."""
    result = CliRunner().invoke(command, [folder, "--masks", masks, "-o", "m.csv"], catch_exceptions=False)
    rows = read_table(Path("m.csv").read_text())
    return {row["path"]: row.get("mask", "") for row in rows}, result.stderr.replace(f"{Path.cwd()}/", "")


def test_outlines_are_paired_by_name():
    pictures("in/a.png", "in/b.png", "in/1.2.7", "in/d.png", "in/e.png", "in/e_seg.png", "in/none.png")
    pictures("masks/A.png", "masks/mask_d.png", "masks/e_seg.png", "masks/stray.png", "masks/._a.png")
    write_nifti("masks/b_seg.nii.gz", voxels(flag()))
    write_nrrd("masks/1.2.7-label.seg.nrrd", voxels(flag()))
    Path("masks/a.txt").write_text("notes")
    Path("masks/b.json").write_text('{"settings": 1}')
    Path("masks/cut.json").write_text('{"annotations": [')
    paired, said = scan()
    assert paired == {
        "in/1.2.7": "masks/1.2.7-label.seg.nrrd",
        "in/a.png": "masks/A.png",
        "in/b.png": "masks/b_seg.nii.gz",
        "in/d.png": "masks/mask_d.png",
        "in/e.png": "",
        "in/e_seg.png": "masks/e_seg.png",
        "in/none.png": "",
    }
    assert "Masks filled in: 5, which leaves 2 rows" in said
    assert "No image for masks/stray.png." in said
    assert "Left out masks/cut.json: it is not a whole COCO file" in said


def test_a_name_that_could_mean_several_images_pairs_nothing():
    pictures("in/p1/IM1", "in/p2/IM1", "in/p1/IM2", "in/p2/IM2", "in/p2/IM3", "in/p2/IM4")
    pictures("masks/IM1.png", "masks/p2/IM2.png", "masks/p1/IM3.png", "masks/IM4.png", "masks/IM4_mask.png")
    paired, said = scan()
    assert {image: mask for image, mask in paired.items() if mask} == {"in/p2/IM2": "masks/p2/IM2.png"}
    assert "several images: masks/IM1.png (in/p1/IM1, in/p2/IM1)" in said
    assert "No image for masks/p1/IM3.png" in said
    assert "several outlines: in/p2/IM4 (masks/IM4.png, masks/IM4_mask.png)" in said


@pytest.mark.parametrize(
    ("masks", "mask"), [("in/drawn", "in/drawn/a.png"), ("in", "in/a_mask.png"), (".", "in/masks/a.png")]
)
def test_outlines_among_the_images_get_no_row(masks, mask):
    pictures("in/a.png", mask, mask.replace("/a", "/stray"))
    paired, said = scan(masks)
    assert paired == {"in/a.png": mask}
    assert "Skipped: outlines (2)" in said


def test_only_empty_cells_are_filled():
    pictures(*(f"{folder}/{name}.png" for folder in ("in", "masks") for name in "abc"))
    Path("m.csv").write_text("path;Mask;exclude\nin/a.png;mine.png;\nin/b.png;;\nin/c.png;;blurred\n")
    said = CliRunner().invoke(command, ["in", "--masks", "masks", "-o", "m.csv"]).stderr
    expected = "path;Mask;exclude\nin/a.png;mine.png;\nin/b.png;masks/b.png;\nin/c.png;;blurred\n"
    assert Path("m.csv").read_text() == expected
    assert "typed mask was kept" in said


def test_the_column_is_added_and_a_second_scan_changes_nothing():
    pictures("in/a.png", "masks/a.png")
    Path("m.csv").write_text("path,note\nin/a.png,007\n")
    scan()
    assert "unchanged" in scan()[1]
    assert Path("m.csv").read_text() == "path,note,mask\nin/a.png,007,masks/a.png\n"


@pytest.mark.parametrize("masks", ["masks", "masks/result.json"])
def test_coco_is_paired_by_the_names_in_it(masks):
    pictures(
        "in/p1/IM1", "in/p2/IM1", "in/p1/IM2", "in/p2/IM2", "in/a.png", "in/head.png", "masks/images/a.png"
    )
    listed = {"p1/IM1.png": DRAWN, "IM2.png": DRAWN, "images/0a1b2c3d-a.png": DRAWN, "head.png": []}
    write_coco(Path("masks/result.json"), listed | {"gone.png": DRAWN})
    paired, said = scan(masks)
    assert [image for image, mask in paired.items() if mask] == ["in/a.png", "in/p1/IM1"]
    assert "IM2.png in masks/result.json (in/p1/IM2, in/p2/IM2)" in said
    assert "No image for gone.png in" in said
    assert "no outline: in/head.png. Set placenta=no" in said


def test_a_coco_file_for_each_folder_or_clip():
    pictures("in/p1/IM1", "in/p2/IM1", "in/p2/IM2", "in/clip")
    write_coco(Path("masks/first.json"), {"p1/IM1.png": DRAWN, "p1/IM2.png": DRAWN})
    write_coco(Path("masks/p2/result.json"), {"IM1.png": DRAWN})
    write_coco(Path("masks/clip.json"), {"frame_000000.PNG": DRAWN})
    assert list(scan()[0].values()) == ["masks/clip.json", "masks/first.json", "masks/p2/result.json", ""]


def test_a_seg_is_paired_by_its_reference():
    Path("in").mkdir()
    write_source(Path("in/a.dcm"))
    write_seg("in/a_seg.dcm", write_source(Path("in/b.dcm"), uid="1.2.3.5"), [flag()])
    assert scan("in")[0] == {"in/a.dcm": "", "in/b.dcm": "in/a_seg.dcm"}


@pytest.mark.parametrize(("masks", "message"), [("absent", "not found"), ("in", "found no outlines")])
def test_a_folder_without_outlines_stops_the_scan(masks, message):
    pictures("in/a.png")
    with pytest.raises(UsageError, match=message):
        scan(masks)
    assert not Path("m.csv").exists()
