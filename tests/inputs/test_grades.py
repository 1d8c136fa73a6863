from pathlib import Path

import pytest

from grade_cli.errors import UsageError
from grade_cli.inputs.manifest import Row
from grade_cli.inputs.tables.grades import Grades, read_grades, reader_grades


def rows(**columns):
    return [
        Row(f"row {number}", Path("/a.png"), dict(zip(columns, cells, strict=True)))
        for number, cells in enumerate(zip(*columns.values(), strict=True), 2)
    ]


@pytest.mark.parametrize(
    "typed", ["2", " 2.0", "2,00", "02", "2.0e+00", "II", "ii", "\u2161", "Grade II", "G2", "Grannum grade 2"]
)
def test_spellings_of_a_grade(typed):
    assert read_grades(rows(grade=[typed, "0", "", "NA"])) == Grades(("0", "2"), True, ["2", "0", "", ""])


@pytest.mark.parametrize(
    "typed", ["2-3", "?", "II/III", "2?", "1.5", "2a", "unsure", "4", "9", "-1", "2-Mar"]
)
def test_a_stray_among_grades_names_its_row(typed):
    with pytest.raises(UsageError, match=r"grade in row 6 \("):
        read_grades(rows(grade=[*"0123", typed]))


def test_remarks_never_become_classes_even_when_they_outnumber_the_grades():
    with pytest.raises(UsageError, match="row 4"):
        read_grades(rows(grade=["II", "III", "not seen", "not seen", "not seen"]))


def test_a_code_for_missing_is_no_grade_however_common():
    with pytest.raises(UsageError, match="'9'"):
        read_grades(rows(grade=[*"0123012399"]))


@pytest.mark.parametrize("scale", [("1", "2", "3", "4", "5"), ("8", "9", "10")])
def test_other_scales_sort_by_value(scale):
    grades = read_grades(rows(grade=scale * 2))
    assert (grades.classes, grades.ordered) == (scale, True)


def test_subgrades_of_another_scale_are_names():
    grades = read_grades(rows(grade=["", "", "", ""], birads=["2", "4A", "4b", "5"]), "birads")
    assert grades == Grades(("2", "4a", "4b", "5"), False, ["2", "4a", "4b", "5"])


def test_names_that_differ_in_case_or_spaces_are_one_class():
    grades = read_grades(rows(label=["Ear wax", "ear  WAX ", "earwax", "Normal"]))
    assert grades == Grades(("ear wax", "normal"), False, ["ear wax"] * 3 + ["normal"])


@pytest.mark.parametrize("typed", ["?", "benign?", "2-3", "2"])
def test_a_stray_among_names(typed):
    with pytest.raises(UsageError, match="row 4"):
        read_grades(rows(grade=["benign", "malignant", typed]))


def test_no_grades_at_all():
    assert read_grades(rows(patient=["a"])).values == [""]


@pytest.mark.parametrize("column", ["grade_at_delivery", "grade_predicted", "grade_anna", "Consensus"])
def test_no_other_column_becomes_the_truth(column):
    assert read_grades(rows(grade=["1", ""], **{column: ["3", "3"]})) == Grades(("1",), True, ["1", ""])


def test_readers_are_the_grade_columns_that_hold_grades():
    table = rows(
        grade=["0", "1", "2"],
        grade_a=["0", "I", "not visible"],
        grade_b=["", "3", "2.0"],
        grade_notes=["hard", "2", "see scan"],
        grade_percent=["90", "80", "75"],
        grade_empty=["", "", ""],
    )
    assert read_grades(table).classes == ("0", "1", "2")
    assert reader_grades(table, ("0", "1", "2")) == {"a": ["0", "1", ""], "b": ["", "3", "2"]}


def test_readers_of_class_names():
    table = rows(grade_a=["Earwax", "normal", "polyp"], grade_sure=["1", "2", "3"], grade_by=["x", "y", "x"])
    assert reader_grades(table, ("ear wax", "normal")) == {"a": ["ear wax", "normal", "polyp"]}
