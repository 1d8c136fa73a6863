import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from grade_cli.commands.scan import command
from grade_cli.errors import GradeError, UsageError
from grade_cli.inputs.manifest import read_manifest
from grade_cli.inputs.tables.dates import readings
from grade_cli.inputs.tables.manifest_file import ManifestFile
from tests.inputs.exports import export, workbook

MANIFEST = Path("m.csv")


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def visits():
    export(Path("in/a/IM1"), "00731", "20240201", study="1.2.3.4.1")
    export(Path("in/a/IM2"), "00731", "20240201", study="1.2.3.4.1")
    export(Path("in/b/IM1"), "00731", "20240315", study="1.2.3.4.2")
    export(Path("in/c/x.dcm"), "Q-5582", "20240304", study="1.2.3.4.3")


def scan(*options, output="m.csv"):
    return CliRunner().invoke(command, ["in", "-o", output, *options], catch_exceptions=False)


def column(name):
    return [row.get(name) for row in read_manifest("m.csv").rows]


def labelled(sheet):
    Path("sheet.csv").write_text(sheet)
    said = scan("--labels", "sheet.csv").stderr
    assert "731" not in said.replace(str(Path.cwd()), "")
    assert "5582" not in said
    return "".join(grade or "-" for grade in column("grade")), said


def test_a_row_an_image_without_names():
    export(Path("in/IM1"), "007", study="1.2.3")
    for junk in ("in/.DS_Store", "in/Thumbs.db", "in/report.pdf", "in/IM1_thumb.jpg"):
        Path(junk).write_bytes(b"junk")
    result = scan()
    assert MANIFEST.read_text() == (
        "path,grade,patient,study,date,site,scanner,exclude\n"
        "in/IM1,,007,1.2.3,2024-03-15,North,Acme Echo 9,\n"
    )
    assert "thumbnails (2), hidden files (1), other files (1)" in result.stderr
    assert scan(output="-").stdout == MANIFEST.read_text().replace("in/IM1", str(Path("in/IM1").absolute()))


def test_an_unreadable_file_is_named_and_gets_its_row_once_repaired():
    export(Path("in/a.dcm"))
    Path("in/b.dcm").touch()
    result = scan()
    assert (result.exit_code, len(column("path"))) == (3, 1)
    assert "b.dcm: the file is empty" in result.stderr
    export(Path("in/b.dcm"))
    assert (scan().exit_code, len(column("path"))) == (0, 2)


def test_no_images_writes_nothing():
    Path("in").mkdir()
    with pytest.raises(GradeError, match="found no images"):
        scan()
    assert not MANIFEST.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_scanning_again_keeps_every_byte(visits, encoding):
    typed = "sep=;\r\nMüller's study\r\nNotes;Path;Grade;Patient\r\n"
    typed += '"a\nb";in\\a\\IM1;II;731\r\n;;;\r\n=1+1;in/b/IM1'
    saved = ("\ufeff" * (encoding == "utf-16-be") + typed).encode(encoding)
    MANIFEST.write_bytes(saved)
    scan()
    added = "\r\n;in/a/IM2;;731\r\n;in/c/x.dcm;;Q-5582\r\n"  # the patient whose zeros were lost stays one
    assert MANIFEST.read_bytes().startswith(saved)
    assert MANIFEST.read_bytes().decode(encoding).endswith(typed + added)
    assert "unchanged" in scan().stderr


def test_labels_fill_only_empty_cells(visits):
    MANIFEST.write_text("path,grade,note\nin/a/IM1,III,=A1\nin/a/IM2,,=A2\n")
    grades, said = labelled("study,grade\n1.2.3.4.1,1\n1.2.3.4.3,0\n")
    assert MANIFEST.read_text().startswith("path,grade,note\nin/a/IM1,III,=A1\nin/a/IM2,1,=A2\n")
    assert grades == "III1-0"
    assert "Conflict at row 2: the typed grade was kept, not 1 from sheet.csv, row 2" in said


def test_readers_columns_are_carried_over(visits):
    scan()
    labelled("file,Grade Anna,Grade Ben\nx,I,2\n")
    assert (column("grade_anna"), column("grade_ben")) == (["", "", "", "1"], ["", "", "", "2"])


def test_masks_are_not_added_as_images():
    export(Path("in/a.dcm"))
    export(Path("in/outline.dcm"))
    MANIFEST.write_text("path,mask\nin/a.dcm,in/outline.dcm\n")
    assert "No new images" in scan().stderr


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"path,synthetic\ndemo/a.dcm,yes\n", "Choose another -o"),
        (b"patient,grade\n1,2\n", "no `path` header"),
        ("path,site\nold.dcm,Müller Klinik\n".encode("cp1252"), "Save it as CSV UTF-8"),
    ],
)
def test_what_cannot_be_extended_is_left_alone(saved, cause):
    export(Path("in/東京.dcm"))
    MANIFEST.write_bytes(saved)
    with pytest.raises(UsageError, match=cause):
        scan()
    assert MANIFEST.read_bytes() == saved


def test_a_workbook_is_never_rewritten(visits):
    shutil.copy(workbook(Path("m.xlsx"), data=[["path"], ["a.dcm"]]), MANIFEST)
    for name in ("m.xlsx", "m.csv"):
        with pytest.raises(UsageError, match="is a workbook"):
            scan(output=name)


def test_a_manifest_saved_during_the_scan_is_kept():
    manifest = ManifestFile(MANIFEST)
    MANIFEST.write_text("path,grade\na.dcm,2\n")
    with pytest.raises(UsageError, match="saved in the meantime"):
        manifest.save({}, [{"path": "b.dcm"}])
    assert column("grade") == ["2"]


@pytest.mark.parametrize(
    ("sheet", "grades", "said"),
    [
        ("File name;Grannum\nX;II\nb\\im1;3\n", "--32", "2 (1), 3 (1)"),
        ("image,grade\nD:\\usb\\a\\IM2,1\n", "-1--", "1 (1)"),
        ("file,grade\nIM1,1\n", "----", "row 2: several images have that file name"),
        ("file,grade\nz/IM2,1\n", "----", "row 2: no image has that file name"),
        ("file,MRN,date,grade\nIM1,731,2024-03-15,1\n", "--1-", "1 (1)"),
        ("file,patient,grade\nx.dcm,731,1\n", "----", "not of that patient"),
        ("Study Instance UID,Placental grade\n1.2.3.4.1,0\n", "00--", "0 (2)"),
        ("study,patient,grade\n1.2.3.4.9,Q-5582,0\n", "----", "no image has that study UID"),
        ("Patient ID,Grade\n731,1\nq-5582,2\n", "---2", "row 2: the patient has several visits"),
        ("ID,Date of scan,Grade\n731.0,01/02/2024,1\n731,15/03/2024,2\n", "112-", "'Date of scan' as date"),
        ("patient,date,grade\n731,02/01/2024,1\nQ-5582,3/4/24,2\n", "11-2", "2 (1)"),
        ("patient,date,grade\nQ-5582,2024-05-20,2\nQ-9,,1\n", "----", "row 2: the patient has no image of"),
        (
            "patient,grade\nQ-5582,1\nQ-5582,2\n",
            "----",
            "1 from sheet.csv, row 2 and 2 from sheet.csv, row 3",
        ),
    ],
)
def test_joining_a_sheet(visits, sheet, grades, said):
    joined, messages = labelled(sheet)
    assert joined == grades
    assert said in messages


def test_every_sheet_of_a_workbook_is_joined(visits):
    header = ["Pat ID", "Datum", "Grad"]
    workbook(
        Path("s.xlsx"), A=[["Title"], header, [731, 45323, 1]], B=[header, ["Q-5582", "4 März 24", "III"]]
    )
    scan("--labels", "s.xlsx")
    assert column("grade") == ["1", "1", "", "3"]


def test_a_date_that_could_be_either_visit_is_an_error(visits):
    export(Path("in/d/IM1"), "00731", "20240102")
    with pytest.raises(UsageError, match=r"date cell of sheet.csv, row 2 could have the day or the month"):
        labelled("patient,date,grade\n731,01/02/2024,1\n")
    assert not MANIFEST.exists()


def test_ids_shared_by_sites_or_told_apart_by_zeros():
    export(Path("in/1"), "12", site="North")
    export(Path("in/2"), "12", site="South")
    export(Path("in/3"), "34")
    export(Path("in/4"), "034")
    grades, said = labelled("patient,grade\n12,1\n34,2\n")
    assert grades == "----"
    assert "several sites" in said
    assert "leading zeros" in said
    assert labelled("patient,hospital,grade\n12,south,1\n034,,2\n")[0] == "-1-2"


@pytest.mark.parametrize(
    "typed",
    ["2024-03-15", "20240315", "2024/3/15 10:30", "15-Mar-24", "March 15th, 2024", "15.03.2024", "45366"],
)
def test_spellings_of_a_date(typed):
    assert set(readings(typed).values()) == {"2024-03-15"}


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ({"0": "0", "2/visit": "2", "unsorted": ""}, []),
        ({"north/Grade II/1": "2", "south/2024/grade_0 (12 images)/1": "0"}, []),
        ({"1/III": "3", "2/I": "1", "40/I": "1"}, []),
        ({"test/Benign": "benign", "train/benign": "benign", "train/malignant": "malignant"}, []),
        ({"benign/p1/1": "benign", "malignant/p2/1": "malignant"}, []),
        ({"0/1": "0", "2/1": "2"}, ["--folder-level", "1"]),
    ],
)
def test_grades_from_folders(layout, options):
    for folder in layout:
        export(Path("in", folder, "a.dcm"))
    scan("--grade-from-folder", *options)
    assert column("grade") == list(layout.values())


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (["0/1", "2/1"], "more than one folder"),
        (["north/benign", "south/malignant"], "level 1 .* or level 2"),
        (["p1", "p2"], "no folder is named after a grade"),
        (["Grade 1", "Grade 2", "Grade 2-3"], "unusable grade in .*Grade 2-3"),
    ],
)
def test_a_doubtful_layout_is_not_guessed_at(layout, cause):
    for folder in layout:
        export(Path("in", folder, "a.dcm"))
    with pytest.raises(UsageError, match=cause):
        scan("--grade-from-folder")


def test_real_exports(shared_data):
    Path("in").symlink_to(shared_data / "dicom")
    assert scan().exit_code == 0
    assert len(column("path")) == len(list(Path("in").glob("*.dcm")))


def test_visits_that_an_anonymiser_gave_one_date_are_still_several():
    export(Path("in/a"), "00731", "19000101", study="1.2.3.4.1")
    export(Path("in/b"), "00731", "19000101", study="1.2.3.4.2")
    grades, said = labelled("patient,grade\n731,3\n")
    assert grades == "--"
    assert "several visits" in said


@pytest.mark.parametrize(("site", "grade"), [("South", "-"), ("North 2", "-"), (" north", "3"), ("", "3")])
def test_another_hospitals_grade_is_not_attached(site, grade):
    export(Path("in/a"), "00731", "20240201", study="1.2.3.4.1", site="North")
    assert labelled(f"patient,site,grade\n731,{site},3\n")[0] == grade
