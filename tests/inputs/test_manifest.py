import io
import os
import pickle
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import is_manifest_header, read_manifest, splits
from grade_cli.inputs.tables import limits as table_limits
from grade_cli.inputs.tables.grades import read_grades
from grade_cli.inputs.tables.table import TableWriter, read_tables
from tests.inputs.exports import workbook

CLEAN = "path,grade,patient,pixel_mm\nMüller/a.png,0,007,0.115\nb.png,2,008,0.2\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("0.", "0,")


@pytest.fixture
def manifest(tmp_path):
    def read(content):
        (tmp_path / "m.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifest(str(tmp_path / "m.csv"))

    return read


def meaning(manifest):
    grades = read_grades(manifest.rows).values
    return [
        (row.path, grade, row.get("patient"), row.pixel_mm, row.problem)
        for row, grade in zip(manifest.rows, grades, strict=True)
    ]


def expected(folder):
    return [(folder / "Müller/a.png", "0", "007", 0.115, ""), (folder / "b.png", "2", "008", 0.2, "")]


SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "sep": "sep=;\r\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": SEMICOLONS.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Placenta study, 2024\n\n" + SEMICOLONS,
    "empty rows and columns": ",\n".join("," + line + "\n,,," for line in CLEAN.splitlines()),
    "headers": CLEAN.replace("path,grade,patient,pixel_mm", " PATH ,Grade (0-3),Patient,Pixel MM"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("0.115", '"0,115"'),
    "joined": CLEAN.replace("b.png", CLEAN.splitlines()[0] + "\nb.png"),
    "label": CLEAN.replace("grade", "Label").replace(",2,", ",Grade II,"),
    "full width": CLEAN.replace("0.115", "\uff10\uff0e115 mm"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_means_the_same(manifest, tmp_path, form):
    (tmp_path / "Müller").mkdir()
    (tmp_path / "Müller/a.png").touch()
    assert meaning(manifest(SAVED[form])) == expected(tmp_path)


def test_a_workbook_means_the_same_and_keeps_its_row_numbers(tmp_path):
    rows = [[], [None, "Study"], [None, "Path", "Grade", "patient", "pixel_mm"]]
    rows += [[None, "Müller/a.png", 0, "007", 0.115], [], [None, "b.png", 2.0, "008", 0.2]]
    read = read_manifest(str(workbook(tmp_path / "m.xlsx", about=[["Notes"]], data=rows)))
    assert meaning(read) == expected(tmp_path)
    assert [row.where for row in read.rows] == ["row 4", "row 6"]


def test_merged_cells_and_errors_in_a_workbook_are_not_empty(tmp_path):
    rows = [["path", "patient", "frame"], ["a.png", "P1", 1], ["b.png", None, "#REF!"]]
    first, second = read_manifest(str(workbook(tmp_path / "m.xlsx", merged="B2:B3", data=rows))).rows
    assert (first.get("patient"), second.get("patient")) == ("P1", "P1")
    assert "#REF!" in second.problem


def test_a_second_sheet_of_images_is_not_dropped_silently(tmp_path):
    book = workbook(tmp_path / "m.xlsx", North=[["path"], ["a.png"]], South=[["path"], ["b.png"]])
    with pytest.raises(UsageError, match="'North', 'South'"):
        read_manifest(str(book))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(manifest):
    read = manifest('sep=,\ntitle\npath,note\na.png,"two\nlines"\n\nb.png,\n')
    assert [row.where for row in read.rows] == ["row 3", "row 5"]


def test_only_known_columns_are_renamed_and_values_stay_as_typed(manifest, tmp_path):
    read = manifest("Path,GA Weeks,Grade Anna,Grade Notes,Mask,,x,x\na.png, 31 ,II,late,m.png,kept,1,2\n")
    assert read.rows[0].cells == {
        "path": str(tmp_path / "a.png"),
        "GA Weeks": " 31 ",
        "Grade Anna": "II",
        "Grade Notes": "late",
        "mask": str(tmp_path / "m.png"),
        "column 6": "kept",
        "x": "1",
        "x (8)": "2",
    }
    assert read.columns == list(read.rows[0].cells)
    assert pickle.loads(pickle.dumps(read.rows[0])) == read.rows[0]
    assert (read.column("ga_weeks"), read.column("grade_anna")) == ("GA Weeks", "Grade Anna")
    with pytest.raises(UsageError, match="Choose from: path, GA Weeks"):
        read.column("age")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (",1,", "path is empty"),
        ("C:\\exports\\a.png,,", "Windows drive"),
        ("a.png,0,", "frame '0'"),
        ("a.png,1.5,", "frame '1.5'"),
        ("a.png,,115", "pixel_mm '115'"),
        ("a.png,,inf", "pixel_mm 'inf'"),
    ],
)
def test_a_bad_cell_costs_its_row_alone_even_after_a_pipe(manifest, line, cause):
    read = manifest(f"path,frame,pixel_mm\n{line}\nb.png,2.0,NA\n")
    bad, good = read.rows
    assert cause in bad.problem
    assert (good.problem, good.frame, good.pixel_mm) == ("", 2, None)
    piped = io.BytesIO()
    TableWriter(piped, read.columns).write(bad.cells)
    assert manifest(piped.getvalue()).rows[0].problem == bad.problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("path,grade\n", "no rows"),
        ("file,grade\na.png,1\n", "no `path` header"),
        ("path,Grade,grade\na.png,1,2\n", "two `grade` columns"),
        ("path,pixel_mm\na.png,0,115\n", "row 2 has 3 cells"),
        ('path,note\na.png,"open\nb.png,x\n', "row 2: a quotation mark"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "neither text nor a workbook"),
    ],
)
def test_an_unusable_manifest_names_the_cause(manifest, content, cause):
    with pytest.raises(UsageError, match=cause):
        manifest(content)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"])
def test_limits(manifest, monkeypatch, limit):
    monkeypatch.setattr(table_limits, limit, 1)
    with pytest.raises(UsageError, match="the limit"):
        manifest(CLEAN)


def test_a_path_finds_its_file_however_the_name_is_composed(manifest, tmp_path):
    names = [unicodedata.normalize("NFD", "é.png"), "back\\slash.png", "space.png "]
    for name in names:
        (tmp_path / name).touch()
    read = manifest("path\né.png\nback\\slash.png\nspace.png \n")
    assert [row.path.name for row in read.rows] == names


def test_dots_after_a_link_lead_where_the_system_says(tmp_path):
    (tmp_path / "study/tables").mkdir(parents=True)
    (tmp_path / "study/tables/m.csv").write_text("path\n../a.png\n")
    (tmp_path / "link").symlink_to("study/tables")
    assert read_manifest(str(tmp_path / "link/m.csv")).rows[0].path == tmp_path / "study/a.png"


def test_splits(manifest):
    assert splits(manifest("path,split\na, Train\nb,TESTING\nc,\n").rows) == ["train", "test", ""]
    with pytest.raises(UsageError, match=r"row 3 \('val'\)"):
        splits(manifest("path,split\na,train\nb,val\n").rows)


def test_an_excluded_row_is_not_read_for_its_grade_or_split(manifest):
    rows = manifest("path,grade,split,Exclude\na,2,test,no\nb,II-III,val,twins\nc,0,train,yes\n").rows
    assert (splits(rows), read_grades(rows).values) == (["test", "", ""], ["2", "", ""])
    assert read_grades(rows).classes == ("2",)


@pytest.mark.parametrize("header", ["Grade consensus", "consensus_grade", "Grade (consensus)"])
def test_a_column_that_says_it_is_the_consensus_grade_is_the_grade(manifest, header):
    rows = manifest(f"path,grade,Grade A,Grade B,{header}\na,,1,1,2\nb,,0,0,\n").rows
    assert read_grades(rows).values == ["2", ""]


@pytest.mark.parametrize(("encoding", "is_blamed"), [("cp1252", True), ("utf-8", False)])
def test_a_guessed_encoding_is_named_when_an_accented_path_is_not_found(manifest, encoding, is_blamed):
    accented, plain = manifest("path\nSão Paulo/a.png\nb.png\n".encode(encoding)).rows
    assert ("encoding" in accented.problem, plain.problem) == (is_blamed, "")


def test_garbled_numerals_are_blamed_on_the_encoding_and_not_on_a_sound_cell(manifest):
    rows = manifest("path,grade\na,0\nb,\u2161\nc,\u2162\nd,\u2161\n".encode("gbk")).rows
    with pytest.raises(UsageError, match=r"grade in row 3 .*likely cause is the table's encoding"):
        read_grades(rows)


def written(columns, values):
    stream = io.BytesIO()
    TableWriter(stream, columns).write(dict(zip(columns, values, strict=True)))
    return stream.getvalue()


def test_formulas_become_text_and_numbers_stay():
    table = written(["=h", *"abcdef"], ["=1+1", " @x", "-2+3", "-0.5", "1e-05", "+4", "'=x"])
    assert table == b"'=h,a,b,c,d,e,f\n'=1+1,' @x,'-2+3,-0.5,1e-05,+4,''=x\n"


@given(st.lists(st.text("=+-@'\"\\ ,;|\t\r\n1.aé東\udce9"), min_size=2, max_size=2))
def test_what_we_write_reads_back(values):
    columns = ["path", "-a, b", "c"]
    (table,) = read_tables(written(columns, ["x.png", *values]), "table", is_manifest_header)
    assert (table.header, table.records) == (columns, [(2, ["x.png", *values])])


def test_a_file_name_that_is_not_utf8_survives(manifest, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.png")
    path.touch()
    table = written(["path"], [str(path)])
    assert manifest(table.decode()).rows[0].path == path


def test_a_plain_table_imports_nothing_heavy(tmp_path):
    (tmp_path / "m.csv").write_text("path,grade\na.png,1\n")
    script = (
        "import sys, grade_cli.commands.scan, grade_cli.inputs.tables.grades;"
        "import grade_cli.inputs.arguments as s;"
        "s.open_sources(['m.csv']);"
        "print({'numpy', 'cv2', 'pydicom', 'chardet', 'python_calamine', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"


@pytest.mark.parametrize(
    ("cells", "marked"),
    [
        (["yes", "No", "", "N", "FALSE"], [1, 3, 4]),
        (["1", "0", "NA"], [1]),
        (["0", "1", "2"], []),  # these are grades
        (["anterior", "posterior"], []),
    ],
)
def test_the_placenta_column_marks_only_what_says_no(tmp_path, cells, marked):
    (tmp_path / "m.csv").write_text("path,Placenta\n" + "".join(f"a.png,{cell}\n" for cell in cells))
    assert [row.index for row in read_manifest(str(tmp_path / "m.csv")).rows if row.no_placenta] == marked
