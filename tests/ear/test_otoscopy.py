from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_cli.ear.otoscopy.modality import SIDE, Otoscopy
from grade_cli.ear.otoscopy.vocabulary import Vocabulary
from grade_cli.errors import Ungradable
from grade_cli.inputs.pictures.pixels import to_scan
from grade_cli.phantoms.eardrum import FIELD, Eardrum
from tests.inputs.dicom_builder import write_dicom
from tests.studies import speckle, write_table

DRUM = Eardrum.typical("noe", 0).draw()
SCREEN = np.pad(DRUM, ((60, 20), (120, 120), (0, 0)))


def view_of(picture, region=None):
    scan = to_scan(np.ascontiguousarray(picture))
    return Otoscopy().view(scan, Otoscopy().find_tissue(scan), region)


def real_ears(shared_data, step):
    paths = sorted(Path(shared_data, "eardrum").rglob("*.jpg"))[::step]
    return [cv2.imread(str(path))[..., ::-1] for path in paths]


def labelled(picture):
    picture = picture.copy()
    for place in ((10, 35), (10, len(picture) - 10)):
        cv2.putText(picture, "DOE JANE 1970", place, cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    return picture


@pytest.mark.parametrize("side", [100, 400, 4000])
def test_the_view_is_the_lit_field_at_one_size(side):
    view = view_of(cv2.resize(DRUM, (side, side)))
    assert view.box[2] / side == pytest.approx(FIELD, abs=0.03)
    assert max(view.grey.shape) == SIDE
    assert view.field.mean() == pytest.approx(np.pi / 4, abs=0.03)
    assert not view.colour[~view.field].any()


@pytest.mark.parametrize("banner", [0, 70, 230])
def test_text_and_banners_have_no_part_in_the_view(banner):
    screen = SCREEN.copy()
    screen[:45] = banner
    assert np.array_equal(view_of(labelled(screen)).colour, view_of(SCREEN).colour)


def test_a_caption_that_runs_into_the_field_is_cut_out():
    dim = DRUM // 2
    captioned = labelled(dim)
    field = Otoscopy().find_tissue(to_scan(captioned)).field
    assert dim[(captioned != dim).any(axis=2)].max() > 100
    assert np.array_equal(captioned[field], dim[field])
    assert field[Eardrum().membrane()].all()


@pytest.mark.parametrize("page", [0, 255])
def test_a_photograph_is_found_on_a_page(page):
    left, top, width, _ = view_of(np.pad(DRUM, ((90, 90), (250, 250), (0, 0)), constant_values=page)).box
    assert (left - 250, top - 90, width) == pytest.approx(view_of(DRUM).box[:3], abs=10)


def test_a_field_that_wax_splits_stays_whole():
    split = DRUM.copy()
    split[:, 190:220] = 5
    assert view_of(split).box == pytest.approx(view_of(DRUM).box, abs=6)


@pytest.mark.parametrize("diagnosis", ["aom", "ome", "noe"])
def test_a_cropped_photograph_is_all_field(diagnosis):
    assert view_of(Eardrum.typical(diagnosis, 1).draw()[130:270, 120:280]).field.all()


def test_a_grey_photograph_is_grey_in_every_channel():
    view = view_of(cv2.cvtColor(DRUM, cv2.COLOR_RGB2GRAY))
    assert view.box == pytest.approx(view_of(DRUM).box, abs=4)
    assert (view.colour[view.field] == view.grey[view.field][:, None]).all()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_ungradable(level):
    with pytest.raises(Ungradable, match="blank"):
        view_of(labelled(np.full((480, 640, 3), level, np.uint8)))


def test_a_mask_narrows_the_view_or_is_refused():
    assert view_of(DRUM, Eardrum().membrane()).box == pytest.approx((76, 76, 248, 248), abs=2)
    with pytest.raises(Ungradable, match="covers none"):
        view_of(DRUM, np.zeros((400, 400), bool))
    with pytest.raises(Ungradable, match="too thin"):
        view_of(DRUM, np.eye(400, dtype=bool))


@given(st.integers(0, 999), st.integers(64, 500), st.integers(64, 500), st.integers(2, 12))
def test_any_picture_is_described_or_refused(seed, width, height, blocks):
    pattern = np.random.default_rng(seed).choice([0, 0, 90, 255], (blocks, blocks, 1 + 2 * (seed % 2)))
    try:
        view = view_of(cv2.resize(pattern.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST))
    except Ungradable:
        return
    arrays = [Otoscopy().profile(view), *Vocabulary().describe(view, None).values()]
    assert all(np.isfinite(array).all() for array in arrays)


def test_dicom_photographs_give_what_the_png_gives(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "ear.png"), DRUM[..., ::-1])
    rows = [{"path": "ear.png"}]
    for modality in ("XC", "ES", "GM", "CT"):
        write_dicom(tmp_path / f"{modality}.dcm", DRUM, Modality=modality)
        rows.append({"path": f"{modality}.dcm"})
    table = write_table(tmp_path / "ears.csv", rows)
    *ears, other = cli("extract", table, "--recipe", "kuruvilla2012", status=3).rows
    assert len({tuple(float(row[name]) for name in Vocabulary.names) for row in ears}) == 1
    assert other["status"] == "error"


def test_the_profile_flags_what_is_no_ear():
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    sepia = (speckle(0)[..., None] * (1, 0.8, 0.6)).astype(np.uint8)
    for picture in (speckle(0), sepia, noise, DRUM // np.uint8([3, 1, 1])):
        assert Otoscopy().profile(view_of(picture)).any()


def test_real_ears_lose_their_surround_and_raise_no_flag(shared_data):
    for ear in real_ears(shared_data, 30):
        assert 0.4 < Otoscopy().find_tissue(to_scan(ear.copy())).field.mean() < 0.9
        for copy in (ear, ear[80:300, 100:320], (ear * (0.6, 0.7, 0.75)).astype(np.uint8)):
            assert not Otoscopy().profile(view_of(copy)).any()
