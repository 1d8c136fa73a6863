import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from grade_cli.commands.program import program
from tests.studies import read_table, write_table

MANIFEST = Path("data_manifest.csv")
TABLE = """\
path;grade;Grade Anna;grade_ben;Reader 3;grade_predicted;exclude
a.png;;II;2;2;0;
b.png;;1;1;3;3;
c.png;;1;2;;2;
d.png;III;0;0;0;0;
e.png;;1;1;1;1;twins
f.png;NA;;;0;3;
g.png;;2;not visible;;2;
h.png;;;;;1;
"""
READERS = ("--readers", "anna,grade_ben", "--readers", "Reader 3")
FILLED = ["2", "1", "", "III", "", "0", "", ""]


@pytest.fixture(autouse=True)
def _manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MANIFEST.write_text(TABLE)


def run(*arguments, status=0):
    result = CliRunner().invoke(program, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def column(name):
    return [row[name] for row in read_table(MANIFEST.read_text().replace(";", ","))]


def test_the_majority_fills_only_empty_grades_and_says_how():
    said = run("agree", *READERS, "--fill", "majority").stderr
    assert column("grade") == FILLED
    assert column("Grade Anna")[0] == "II"
    basis = "majority of Grade Anna + grade_ben + Reader 3"
    assert column("grade_basis")[:4] == [f"{basis} (3 of 3 gave 2)", f"{basis} (2 of 3 gave 1)", "", ""]
    assert "Tied and without a grade: row 4, row 8." in said
    assert "row 8 ('not visible')" in said
    once = MANIFEST.read_text()
    assert "Filled in 0 grades" in run("agree", *READERS, "--fill", "majority").stderr
    assert MANIFEST.read_text() == once


def test_without_fill_it_counts_and_changes_nothing():
    lines = run("agree", *READERS, "--readers", "ben").stdout.splitlines()
    assert lines[:3] == ["Grade Anna: 5 rows read", "grade_ben: 5 rows read", "Reader 3: 4 rows read"]
    assert lines[3:6] == ["unanimous: 2", "majority: 1", "tied: 2"]
    assert MANIFEST.read_text() == TABLE


def test_a_piped_table_is_printed(cli):
    rows = cli("agree", "-", *READERS, "--fill", "majority", stdin=TABLE).rows
    assert [row["grade"] for row in rows] == FILLED
    assert MANIFEST.read_text() == TABLE


def test_readers_are_never_guessed_and_the_offered_command_runs():
    said = run("agree", "--fill", "majority", status=2).stderr
    assert MANIFEST.read_text() == TABLE
    _, *offered = shlex.split(said.splitlines()[-1].replace(",grade_predicted", ""))
    run(*offered)
    assert column("grade") == FILLED
    run("agree", "--fill", "majority", status=2)


def test_readers_need_naming_only_once_and_a_stale_record_is_cleared():
    MANIFEST.write_text("path,grade_a,grade_b\na.png,1,1\nb.png,,\n")
    run("agree", "--readers", "a,b", "--fill", "majority")
    MANIFEST.write_text(MANIFEST.read_text().replace("1,1,1", "1,2,").replace("b.png,,", "b.png,0,0"))
    run("agree", "--fill", "majority")
    assert column("grade") == ["", "0"]
    assert column("grade_basis") == ["", "majority of grade_a + grade_b (2 of 2 gave 0)"]


def test_class_names_need_a_majority_too():
    MANIFEST.write_text("path,label,A,B,C\na,wax,,,\nb,,Wax,wax,normal\nc,,wax,normal,polyp\n")
    run("agree", "--readers", "a,b,c", "--fill", "majority")
    assert column("label") == ["wax", "wax", ""]


def test_readers_do_not_outvote_their_consensus():
    table = "path,grade,grade_a,grade_b,grade_c,{}\na,,1,1,2,2\nb,,0,0,0,\n"
    fill = ("agree", "--readers", "a,b,c", "--fill", "majority")
    MANIFEST.write_text(table.format("Grade consensus"))
    run(*fill)
    assert column("Grade consensus") == ["2", "0"]
    MANIFEST.write_text(table.format("Consensus"))
    assert "--grade-column Consensus" in run(*fill, status=2).stderr
    run(*fill, "--grade-column", "Consensus")
    assert (column("Consensus"), column("grade")) == (["2", "0"], ["", ""])


@pytest.mark.parametrize(
    ("table", "readers", "cause"),
    [
        ("path,grade_a\na,1\n", "a,zoe", "no column 'zoe'"),
        ("path,grade,grade_a\na,1,1\n", "a,grade", "cannot be a reader"),
        ("path,grade_a,grade_basis\na,1,calcium\n", "a", "text of your own"),
    ],
)
def test_what_cannot_be_filled_is_left_alone(table, readers, cause):
    MANIFEST.write_text(table)
    assert cause in run("agree", "--readers", readers, "--fill", "majority", status=2).stderr
    assert MANIFEST.read_text() == table


@pytest.mark.parametrize("command", ["train", "eval"])
def test_a_study_without_grades_is_told_the_ways_to_get_them(command):
    MANIFEST.write_text("path,grade,grade_a,grade_b,Consensus\na,,1,2,2\n")
    said = run(command, status=2).stderr
    assert "--grade-column Consensus" in said
    assert "grade-cli agree data_manifest.csv --readers grade_a,grade_b --fill majority" in said


def test_a_grade_from_an_earlier_vote_follows_new_readings_unless_it_was_changed():
    MANIFEST.write_text("path,grade,grade_a,grade_b,grade_c\n" + "".join(f"{n}.png,,2,,\n" for n in range(3)))
    arguments = ["agree", "--readers", "a,b,c", "--fill", "majority"]
    CliRunner().invoke(program, arguments, catch_exceptions=False)
    first, second, third = read_table(MANIFEST.read_text())
    outvoted = {"grade_b": "0", "grade_c": "0"}
    write_table(MANIFEST, [first | outvoted, second | {"grade_b": "1"}, third | outvoted | {"grade": "3"}])
    CliRunner().invoke(program, arguments, catch_exceptions=False)
    assert [row["grade"] for row in read_table(MANIFEST.read_text())] == ["0", "", "3"]
