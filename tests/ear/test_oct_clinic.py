import numpy as np
import pytest
from PIL import Image

from grade_cli.ear.oct.clinic import colour_measures, read_clinic, with_picture_located
from grade_cli.ear.oct.keywords import PAPER, pinned, score
from grade_cli.errors import RowError, UsageError
from grade_cli.inputs.manifest import Row, read_manifest


@pytest.mark.parametrize(
    ("report", "points"),
    [
        ("Effusion.", 1),
        ("no effusion", 0),
        ("No otitis media with effusion", 0),
        ("No pain and has effusion", 1),
        ("NO  sign of an Effusion", 0),
        ("Effusion: none. Erythema: yes", 1),
        ("Effusion? No", 0),
        ("effusion was not seen", 0),
        ("effusion has resolved", 0),
        ("No erythema, effusion, or inflammation", 0),
        ("No fever, purulent effusion", 3),
        ("Erythema, no effusion or inflammation", 1),
        ("no erythema but effusion", 1),
        ("erythema without effusion", 1),
        ("non-purulent effusion", 1),
        ("No change in the effusion", 1),
        ("There isn\u2019t any effusion", 0),
        ("No pain\neffusion, effusions", 1),
        ("Family history of OM; given antibiotics", 3),
        ("clear TM, smokescreen", 0),
    ],
)
def test_only_affirmed_keywords_score(report, points):
    assert score(report, pinned(PAPER)) == points


def test_a_table_is_pinned_as_its_content(tmp_path):
    (tmp_path / "words.csv").write_text("Points;Keyword\n3;Glue ear\n-1;clear\n1,0;glue\n")
    table = pinned(str(tmp_path / "words.csv"))
    assert table == pinned(table) == "clear:-1;glue:1;glue ear:3"
    assert score("Glue ear with effusion", table) == 3


@pytest.mark.parametrize(
    "text", ["a,b\n1,2", "keyword,points", "keyword,points\npus,x", "keyword,points\na,1\nA,2"]
)
def test_a_bad_table_is_refused(tmp_path, text):
    (tmp_path / "words.csv").write_text(text)
    with pytest.raises(UsageError, match=r"words\.csv"):
        pinned(str(tmp_path / "words.csv"))


def test_red_is_one_hue_and_the_surround_is_ignored():
    rgb = np.zeros((4, 4, 3), np.uint8)
    rgb[0], rgb[1], rgb[2] = (200, 100, 90), (200, 90, 100), 255
    assert colour_measures(rgb) == pytest.approx((0, 0, 60 / 11, 0.5, 0.5, 0), abs=0.01)


def test_columns_are_read_as_typed(tmp_path):
    Image.new("RGB", (8, 8), (200, 90, 90)).save(tmp_path / "ear.png")
    (tmp_path / "m.csv").write_text(
        "path,Otoscopy,OM Grade,Report\na.tif,ear.png,5B,Pus\nb.tif,NA,2.0,\nc.tif,bulging,,\n"
    )
    full, sparse, worded = map(with_picture_located, read_manifest(str(tmp_path / "m.csv")).rows)
    assert (full.get("Otoscopy"), worded.get("Otoscopy")) == (str(tmp_path / "ear.png"), "bulging")
    clinic = read_clinic(full)
    assert (clinic.omgrade, clinic.report, clinic.colours[3]) == (5, "Pus", pytest.approx(0.5))
    assert read_clinic(sparse).omgrade == 2
    assert np.isnan(read_clinic(sparse).colours).all()
    with pytest.raises(RowError, match="names no file"):
        read_clinic(worded)
    with pytest.raises(RowError, match="from 0 to 6"):
        read_clinic(Row("row 2", tmp_path, {"omgrade": "7"}))
