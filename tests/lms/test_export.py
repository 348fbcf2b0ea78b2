import shutil
from zipfile import ZipFile

import pytest
from helpers.lms import (
    Grader,
    Sample,
    canvas_rows,
    mark_by_hand,
    moodle_rows,
    read_csv,
    samples,
    write_csv,
    zipped,
)
from helpers.tiny import command, configure, grade, submit

from logitlab.course.assignment import Assignment
from logitlab.course.people import Person
from logitlab.gradebook.structure import save_structure
from logitlab.gradebook.students import save_students
from logitlab.lms.collect.run import collect
from logitlab.lms.export.run import Request, export
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

COLUMN = "Tiny lab (501)"
ONE, TWO, THREE = samples(3)


@pytest.fixture
def give(tiny_course):
    return Grader(tiny_course).give


@pytest.fixture
def run(tiny_course, tmp_path):
    """Export, and return the rows written and the text printed."""

    def export_rows(rows=None, groups=None, course=tiny_course, **options):
        into = rows and write_csv(tmp_path / "sheet.csv", rows)
        groups = groups and write_csv(tmp_path / "groups.csv", groups)
        lines = export(
            course, "tiny", Request(into, tmp_path / "out.csv", groups=groups, **options)
        )
        return read_csv(tmp_path / "out.csv"), "\n".join(lines)

    return export_rows


@pytest.fixture
def download(tiny_course, tmp_path):
    def collect_names(names, roster=None, course=tiny_course):
        path = zipped({name: name for name in names}, tmp_path / "download.zip")
        collect(course, "tiny", path, roster and write_csv(tmp_path / "roster.csv", roster))

    return collect_names


def column(rows, heading=COLUMN):
    return [row[heading] for row in rows[2 if heading == COLUMN else 0 :]]


def in_canvas(rows):
    """What Canvas's importer would set, by user id."""
    return {row["ID"]: row[COLUMN] for row in rows if row["ID"]}


def test_a_mark_that_isnt_final_leaves_canvas_as_it_is(tiny_course, give, run):
    give("7001", squash=1.5, why=2)
    give("7002", why=None)
    give("7003")
    write_tree(tiny_course.submitted("7003", "tiny"), {"tiny.ipynb": b"resubmitted"})
    write_tree(tiny_course.submitted("7004", "tiny"), {"tiny.ipynb": b"new"})
    give("7006")
    give("7099")
    students = samples(7)
    students[2].grade, students[5].grade, students[6].grade = "8.00", "EX", "0.00"
    rows, printed = run(canvas_rows(students))
    assert in_canvas(rows) == {"7001": "8.5"}
    assert list(rows[0]) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", COLUMN]
    assert [row[COLUMN] for row in rows[:2]] == ["Manual Posting", "10.00"]
    for line in [
        "7002 (sample-02): 1 still to mark by hand",
        "7003 (sample-03): the work or the tests changed after grading; its earlier 8.00 stays",
        "7004 (sample-04): not graded yet",
        "7005 (sample-05): no submission",
        "7006 (sample-06): excused",
        "7099: not on the list",
    ]:
        assert line in printed
    mark_by_hand(tiny_course, lambda _: 1)
    assert column(run(canvas_rows(students))[0])[1] == "9"


def test_canvas_gets_its_own_identity_cells_and_one_column(tiny_course, tmp_path, give):
    give("7001", squash=1.25)
    before = (
        '\ufeffLastName;FirstName;ID;SIS User ID;Section;"Tiny (9)";Total\r\n'
        "    Points Possible;;;;;10,00;(read only)\r\n"
        '"Smith; Jr.";Łucja;7001;000012;=A1;;=F3*2\r\n;;;;;;'
    )
    sheet = tmp_path / "sheet.csv"
    sheet.write_bytes(before.encode())
    printed = export(tiny_course, "tiny", Request(sheet))
    written = tiny_course.root / "exports" / "tiny-canvas.csv"
    assert written.read_bytes().decode() == (
        '\ufeffLastName;FirstName;ID;SIS User ID;Section;"Tiny (9)"\r\n'
        '    Points Possible;;;;;10,00\r\n"Smith; Jr.";Łucja;7001;000012;=A1;6,25\r\n'
    )
    assert sheet.read_bytes() == before.encode()
    assert any("Line 3" in line and "formula" in line for line in printed)
    with pytest.raises(CourseError, match="-o"):
        export(tiny_course, "tiny", Request(written))


def test_the_plain_file_keeps_text_as_text(tiny_course, give, run):
    names = {"001": "=1+1", "002": "Smith, Jr.", "003": "Łucja", "004": "@SUM(A1)"}
    save_students(tiny_course, [Person(student, name) for student, name in names.items()])
    give("001", flags=["=2+2.ipynb is empty."])
    give("002", average=0)
    rows, _ = run()
    assert [(row["student"], row["name"], row["mark"], row["note"]) for row in rows] == [
        ("001", "'=1+1", "8", "'=2+2.ipynb is empty."),
        ("002", "Smith, Jr.", "4", ""),
        ("003", "Łucja", "", "no submission"),
        ("004", "'@SUM(A1)", "", "no submission"),
    ]


def test_folders_match_a_login_or_a_school_id_but_never_loosely(give, run):
    give(ONE.login, squash=1)
    give(TWO.sis_id, squash=2)
    give("3")
    rows, printed = run(canvas_rows(samples(3)))
    assert in_canvas(rows) == {"7001": "6", "7002": "7"}
    assert "3: not on the list" in printed


def test_two_submissions_for_one_person_give_no_mark(tiny_course, give, run):
    give(ONE.login, squash=1)
    give(ONE.canvas_id, squash=2)
    rows, printed = run(canvas_rows([ONE]))
    assert in_canvas(rows) == {} and "different marks" in printed
    shutil.rmtree(tiny_course.submitted(ONE.login, "tiny"))
    assert in_canvas(run(canvas_rows([ONE]))[0]) == {"7001": "7"}


def test_the_column_and_its_maximum_are_never_guessed(give, run):
    give("7001")
    with pytest.raises(CourseError, match=r"--column from: Quiz \(500\); Lab 1 \(77\)"):
        run(canvas_rows([ONE], "Lab 1 (77)"))
    with pytest.raises(CourseError, match="not an assignment's column"):
        run(canvas_rows([ONE]), column="ID")
    for chosen in ("Lab 1", "77", "Lab 1 (77)"):
        assert run(canvas_rows([ONE], "Lab 1 (77)"), column=chosen)[0][2]["Lab 1 (77)"] == "8"
    with pytest.raises(CourseError, match="out of 25.00, but the assignment is out of 10"):
        run(canvas_rows([ONE], points="25.00"))
    assert column(run(canvas_rows([ONE], points="25.00"), scale=True)[0]) == ["20"]


def test_a_class_lists_column_is_found_by_the_assignments_name(give, run):
    give("sample-01")
    assert run([["Username", "Tiny"], ["sample-01", ""]])[0][0]["Tiny"] == "8"


def test_moodle_marks_follow_the_participant_number(download, give, run):
    twins = [Sample(1, "twin"), Sample(2, "twin"), THREE]
    download([each.moodle() for each in twins])
    for each in twins:
        give(f"tiny-participant-{each.participant}", squash=each.number)
    sheet = moodle_rows(twins[::-1])
    sheet[1][7] = "No"
    rows, printed = run(sheet)
    assert column(rows, "Grade") == ["", "7", "6"] and "locked in Moodle" in printed

    with pytest.raises(CourseError, match="Is it this assignment's sheet"):
        run(moodle_rows([Sample(1, "someone else"), Sample(9, "twin")]))


def test_work_that_changed_in_moodle_since_it_was_collected_gets_no_mark(download, give, run):
    download([ONE.moodle(), TWO.moodle()], moodle_rows([ONE, TWO]))
    give(ONE.email)
    give(TWO.email)
    rows, printed = run(moodle_rows([ONE, Sample(2, time="Friday, 6 February 2026, 4:31 PM")]))
    assert column(rows, "Grade") == ["8", ""] and "Moodle has newer work" in printed


def test_lateness_reaches_the_sheet(tiny_course, download, give, run):
    course = configure(
        tiny_course,
        'c.Deadlines.timezone = "Europe/Paris"',
        'c.Deadlines.due = {"tiny": "2026-02-06 16:00"}',
        "c.Deadlines.percent_per_day = 25",
    )
    extension = "Submitted for grading - Extension granted until: Monday, 9 February 2026, 9:00 AM"
    students = [
        ONE,
        Sample(2, status=extension),
        Sample(3, status="Submitted for grading - 30 mins late", time="06/02/26 16:30"),
        Sample(4, time="Friday, February 6, 2026, 15:59"),
    ]
    download([each.moodle() for each in students], moodle_rows(students), course)
    for each in students:
        give(each.email)
    rows, printed = run(moodle_rows(students), course=course)
    assert column(rows, "Grade") == ["6", "8", "", "8"]
    assert "late by an unknown time" in printed


def test_partners_share_one_submissions_mark(give, run):
    give("7001", squash=1)
    give("7003", squash=2)
    give("7004", squash=3)
    give("7006", why=None)
    students = samples(8)
    groups = [["student", "group"], *zip([s.login for s in students], "AABBBCC", strict=False)]
    rows, printed = run(canvas_rows(students), [*groups, ["nobody", "A"]])
    assert in_canvas(rows) == {"7001": "6", "7002": "6"}
    assert "the work of 7003 and 7004 has different marks" in printed
    assert "nobody, in group A: not on the list" in printed

    rows, _ = run(groups=[["student", "group"], ["7001", "Team A"], ["0042", "team\xa0a"]])
    assert [rows[-1][key] for key in ("student", "mark", "note")] == [
        "0042",
        "6",
        "Handed in by 7001.",
    ]
    with pytest.raises(CourseError, match="two groups"):
        run(canvas_rows(students), [*groups, ["7001", "B"]])
    with pytest.raises(CourseError, match="names no groups"):
        run(groups=[["student"], ["7001"]])


def test_a_moodle_groups_folder_goes_to_its_members(download, give, run):
    sheet = moodle_rows([ONE, Sample(2, group="Team A"), Sample(3, group="Team A")])
    download([Sample(1, "Team A").moodle()], sheet)
    give(f"tiny-participant-{ONE.participant}")
    assert column(run(sheet, sheet)[0], "Grade") == ["", "8", "8"]
    assert column(run(groups=sheet)[0], "mark") == ["", "8", "8"]


def test_only_a_csv_file_is_overwritten(tiny_course, give):
    give("7001")
    config = tiny_course.root / "nbgrader_config.py"
    before = config.read_bytes()
    with pytest.raises(CourseError, match="not a .csv file"):
        export(tiny_course, "tiny", Request(output=config))
    assert config.read_bytes() == before


def test_an_unknown_id_in_the_deadlines_holds_back_penalised_marks(tiny_course, give, run):
    for student, day in [(ONE.email, 5), (TWO.email, 7)]:
        give(student)
        write_tree(
            tiny_course.submitted(student, "tiny"), {"timestamp.txt": b"2026-02-0%d 12:00" % day}
        )
    extension = 'c.Deadlines.extensions = {"tiny": {"%s": "2 days"}}'
    due = 'c.Deadlines.due = {"tiny": "2026-02-06 17:00 UTC"}'
    course = configure(tiny_course, due, extension % TWO.login)
    assert column(run(course=course)[0], "mark") == ["8", "8"]
    rows, _ = run(course=configure(course, "c.Deadlines.percent_per_day = 10"))
    assert column(rows, "mark") == ["8", ""]
    assert f"sample-02 (the closest is {TWO.email})" in rows[1]["note"]
    assert column(run(course=configure(course, extension % TWO.email))[0], "mark") == ["8", "8"]


def test_a_time_that_wasnt_read_is_sent_back_to_collect(tiny_course, download, give, run):
    sheet = moodle_rows([Sample(1, status="Submitted for grading - 30 mins late")])
    download([ONE.moodle()], sheet)
    give(ONE.email)
    course = configure(
        tiny_course,
        'c.Deadlines.timezone = "UTC"',
        'c.Deadlines.due = {"tiny": "2026-02-06 16:00"}',
        "c.Deadlines.percent_per_day = 25",
    )
    assert "Run `logitlab collect` again with the worksheet" in run(course=course)[1]
    download([ONE.moodle()], sheet, course)
    assert column(run(course=course)[0], "mark") == ["6"]


def test_an_unreadable_notebook_is_given_as_the_reason(tiny_course, run):
    submit(tiny_course, "7001", b'{"cells": [')
    grade(tiny_course)
    printed = run()[1]
    assert "7001: a notebook couldn't be graded" in printed and "of 1 student to" in printed


def test_a_withheld_mark_leaves_moodle_as_it_is(download, give, run):
    students = [Sample(1, grade="3.00"), Sample(2, grade="4.00"), Sample(3, grade="5.00")]
    download([ONE.moodle(), TWO.moodle()], moodle_rows(students))
    give(ONE.email)
    give(TWO.email, why=None)
    rows, printed = run(moodle_rows(students))
    assert column(rows, "Grade") == ["8", "", ""]
    assert "to mark by hand; its earlier 4.00 stays" in printed and "earlier 5.00 stays" in printed


def test_the_default_groups_work_goes_to_whoever_did_it(download, give, run):
    alone = Sample(1, group="Default group")
    students = [alone, Sample(2, group="Team A")]
    download(["Default group_assignsubmission_file/tiny.ipynb"], moodle_rows(students))
    give("tiny-participant-default")
    assert column(run(moodle_rows(students))[0], "Grade") == ["8", ""]

    sheet = moodle_rows([*students, Sample(3, group="Default group")])
    rows, printed = run(sheet)
    assert column(rows, "Grade") == ["", "", ""] and "List whose work it is" in printed
    groups = [["student", "group"], [THREE.email, "Default group"]]
    assert column(run(sheet, groups)[0], "Grade") == ["", "", "8"]


def test_a_groups_feedback_reaches_no_outsider_in_either_moodle(tmp_path, download, give, run):
    students = [Sample(number, group=f"Team {team}") for number, team in enumerate("AABC", 1)]
    # Team B's number is also the participant number of a member of Team A.
    numbers = {"Team A": "5", "Team B": students[0].participant, "Team C": "7"}
    sheet = moodle_rows(students)
    download([f"{team}_{n}_assignsubmission_file/tiny.ipynb" for team, n in numbers.items()], sheet)
    for number in numbers.values():
        give(f"tiny-participant-{number}")
    printed = run(sheet, feedback=True)[1]
    with ZipFile(tmp_path / "tiny-feedback.zip") as pack:
        pages = {name.split("_")[1]: pack.read(name).decode() for name in pack.namelist()}
    reached = {"older": [], "newer": []}
    for student in students:
        own = numbers[student.group]
        for moodle, number in (("older", student.participant), ("newer", own)):
            if number in pages:
                assert f"feedback for tiny-participant-{own} ({student.group})<" in pages[number]
                reached[moodle].append(student.number)
    assert reached == {"older": [2, 3, 4], "newer": [1, 2, 4]}
    assert printed.count("by hand") == 2


def test_term_totals_have_a_column_for_each_assignment(tiny_course, give):
    shutil.copytree(tiny_course.source("tiny"), tiny_course.source("second"))
    second = Assignment(tiny_course, "second")
    save_structure(second)
    for student, why in [("sample-01", 1.5), ("sample-02", None)]:
        give(student, squash=1)
        write_tree(tiny_course.submitted(student, "second"), {"tiny.ipynb": b"work"})
        Grader(tiny_course, "second").give(student, why=why)
    give("sample-03")
    printed = command("logitlab", "export", cwd=tiny_course.root).stdout
    rows = read_csv(tiny_course.exports / "term-marks.csv")
    assert [
        [row[key] for key in ("second", "tiny", "total", "out_of", "note")] for row in rows
    ] == [
        ["9.5", "6", "15.5", "20", ""],
        ["", "6", "", "20", "second: 1 still to mark by hand"],
        ["", "8", "8", "20", "second: no submission"],
    ]
    assert "for 2 of 3 students" in printed
