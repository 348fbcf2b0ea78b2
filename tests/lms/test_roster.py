import csv
import io

import pytest
from helpers.lms import Sample, canvas_rows, moodle_rows, samples, write_csv, zipped
from hypothesis import given
from hypothesis import strategies as st

from logitlab.course.people import People, Person
from logitlab.lms.roster import read_roster
from logitlab.support import sheet as sheet_module
from logitlab.support.errors import CourseError
from logitlab.support.sheet import Sheet

ODD = [Sample(1, "Smith, Jr."), Sample(2, "Łucja"), Sample(3, "=1+1"), Sample(4, 'a "b"\nc')]
PLAIN = [["id", "name", "group"], *([s.sis_id, s.name, "A"] for s in ODD)]
SAVED = {
    "semicolons": lambda path, rows: write_csv(path, rows, delimiter=";"),
    "tabs": lambda path, rows: write_csv(path, rows, delimiter="\t"),
    "all quoted": lambda path, rows: write_csv(path, rows, quoting=csv.QUOTE_ALL),
    "bare newlines": lambda path, rows: write_csv(path, rows, lineterminator="\n"),
    "title": lambda path, rows: write_csv(path, [["Students"], [], *rows]),
    "empty rows": lambda path, rows: write_csv(path, [*rows[:2], ["", ""], *rows[2:], [], [""]]),
    "empty columns": lambda path, rows: write_csv(path, [[*row, "", ""] for row in rows]),
    "headings": lambda path, rows: write_csv(path, [[f" {h.upper()}" for h in rows[0]], *rows[1:]]),
    "BOM": lambda path, rows: path.write_bytes(
        b"\xef\xbb\xbf" + write_csv(path, rows).read_bytes()
    ),
}


def contents(path):
    roster = read_roster(path)
    return roster.system, [{**vars(person), "row": None} for person in roster.people.all]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("rows", [PLAIN, canvas_rows(ODD), moodle_rows(ODD)], ids=["p", "c", "m"])
def test_a_saved_sheet_reads_like_a_clean_one(tmp_path, rows, way):
    SAVED[way](tmp_path / "saved.csv", rows)
    clean = contents(write_csv(tmp_path / "clean.csv", rows))
    assert [person["name"] for person in clean[1]] == [sample.name for sample in ODD]
    assert contents(tmp_path / "saved.csv") == clean


def test_leading_zeros_survive_and_tell_ids_apart(tmp_path):
    path = write_csv(tmp_path / "r.csv", [["id"], ["007"], ['="0007"'], ["'07"], ["7"]])
    people = read_roster(path).people
    assert [person.id for person in people.all] == ["007", "0007", "07", "7"]
    assert people.identify(Person("07")) is people.all[2]


def test_a_worksheet_in_another_language_is_known_by_its_shape(tmp_path):
    _, *rows = moodle_rows(samples(3), points="10,00")
    rows = [[row[0].replace("Participant ", "Teilnehmer/in"), *row[1:]] for row in rows]
    header = ["ID", "Name", "Adresse", "Stand", "Gruppe", "Note", "Bestnote", *"abcd"]
    system, people = contents(write_csv(tmp_path / "w.csv", [header, *rows]))
    assert system == "Moodle"
    assert [(p["id"], p["name"], p["participant"]) for p in people] == [
        (s.email, s.name, s.participant) for s in samples(3)
    ]


def test_an_id_that_fits_two_people_identifies_neither():
    first, second = Person("1", canvas_id="1"), Person("2", canvas_id="2", other_ids=("1",))
    people = People([first, second])
    assert people.identify(Person("1")) is None
    assert people.identify(Person("1", canvas_id="1")) is first
    assert People([second]).identify(Person("1", canvas_id="1")) is None


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (b"id,name\n", "no students"),
        (b"colour,size\nred,3\n", "no column headed id"),
        (b"id,name\n1,Smith, Jr.\n", "line 2: 3 cells"),
        (b'id,name\n1,a\n2,"b\n3,c\n', "line 3"),
        (b"id,name\n1,a\n1,b\n", "line 3.*also on line 2"),
        (b"id,name\n,a\n", "line 2: this row has no id"),
        (b"id,id\n1,2\n", "two columns"),
        (b"id\n1.23457E+11\n", "rounded"),
        ("id,name\n1,Łucja\n".encode("cp1250"), "CSV UTF-8"),
        (b"Student,ID,Section,Lab (5)\na,1.000,A,\n", "'1.000' is no whole number"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "r.csv").write_bytes(content)
    with pytest.raises(CourseError, match=f"r.csv.*{cause}"):
        read_roster(tmp_path / "r.csv")


def test_a_sheet_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "r.csv").open("wb") as stream:
        stream.truncate((sheet_module.MAX_MEGABYTES << 20) + 1)
    with pytest.raises(CourseError, match="the limit"):
        read_roster(tmp_path / "r.csv")


CELLS = st.text('ab ,;"\n\r\t=Ł', max_size=6)


@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 3),
)
def test_filling_a_column_changes_no_other_cell(
    tmp_path_factory, cells, separator, quoting, column
):
    rows = [["id", "a", "b", "c"], *([str(number), *row] for number, row in enumerate(cells))]
    path = write_csv(
        tmp_path_factory.mktemp("s") / "s.csv", rows, delimiter=separator, quoting=quoting
    )
    sheet = Sheet(path, lambda found: found[0][0] == "id")
    assert sheet.filled(column, {}) == path.read_bytes()
    filled = sheet.filled(column, dict.fromkeys(sheet.rows, "7,5")).decode()
    for row in rows[1:]:
        row[column] = "7,5"
    assert list(csv.reader(io.StringIO(filled, newline=""), delimiter=separator)) == rows


def test_a_zip_or_a_workbook_is_not_taken_for_badly_encoded_text(tmp_path):
    with pytest.raises(CourseError, match="not a CSV file"):
        read_roster(zipped({"xl/workbook.xml": b""}, tmp_path / "class.xlsx"))
