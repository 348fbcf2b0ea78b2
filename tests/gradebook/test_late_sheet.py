"""Times, extensions and waivers from a CSV file."""

import pytest
from helpers.lms import Grader, Sample, canvas_rows, moodle_rows, read_csv, write_csv, zipped
from helpers.tiny import configure, statuses

from logitlab.gradebook.status import save_lateness
from logitlab.lms.collect.run import collect
from logitlab.lms.late import update_late_sheet
from logitlab.support.errors import CourseError

POLICY = [
    'c.Deadlines.timezone = "Europe/Paris"',
    'c.Deadlines.due = {"tiny": "2026-02-06 17:00"}',
    "c.Deadlines.percent_per_day = 10",
]
STUDENTS = [Sample(number, late=number < 5) for number in range(1, 6)]


def hand_in(course, names, rows, ids):
    download = zipped({name: name for name in names}, course.root.parent / "download.zip")
    collect(course, "tiny", download, write_csv(course.root.parent / "roster.csv", rows))
    for student in ids:
        Grader(course).give(student)


@pytest.fixture
def course(tiny_course):
    course = configure(tiny_course, *POLICY)
    ids = [each.canvas_id for each in STUDENTS]
    hand_in(course, [each.canvas() for each in STUDENTS], canvas_rows(STUDENTS), ids)
    return course


def finals(course):
    found = statuses(course).values()
    save_lateness(course, "tiny", found)
    return [each.final and round(each.final.total, 2) for each in found]


def test_the_sheet_is_written_for_those_who_need_it_and_read_once_filled_in(course):
    assert finals(course) == [None, None, None, None, 8]
    assert finals(course) == [None, None, None, None, 8]
    path = course.root / "late" / "tiny.csv"
    rows = read_csv(path)
    assert [(row["student"], row["name"]) for row in rows] == [
        (each.canvas_id, each.name) for each in STUDENTS[:4]
    ]
    rows[0] |= {"submitted": "Feb 8 at 3:04pm"}
    rows[1] |= {"days_late": "1", "extension": "2 days"}
    rows[2] |= {"waive": "Yes"}
    rows[3] |= {"days_late": "3", "extension": "2026-02-08 17:00"}
    write_csv(
        path, [[*rows[0], "reason"], *([*row.values(), "ours"] for row in rows)], delimiter=";"
    )
    assert finals(course) == [6.4, 8, 8, 7.2, 8]

    # A time belongs to the upload that it was looked up for.
    hand_in(course, [STUDENTS[0].canvas(attachment=99_999)], canvas_rows(STUDENTS), ["7001"])
    assert finals(course) == [None, 8, 8, 7.2, 8]
    rows = read_csv(path, delimiter=";")
    assert [(row["student"], row["reason"]) for row in rows[3:]] == [("7004", "ours"), ("7001", "")]


def test_an_instructors_own_sheet_may_use_any_id(course, tmp_path):
    rows = [
        ["Login", "SIS User ID", "Submitted at", "Extension (days)"],
        ["SAMPLE-01", "", "2/7/26 6:00 PM", ""],
        ["", "000002", "13/02/2026 09:00", "6"],
        ["sample-3", "", "", "1"],
    ]
    printed = "\n".join(update_late_sheet(course, "tiny", write_csv(tmp_path / "own.csv", rows)))
    assert "7001 (sample-01): 2 days, 1.6 off" in printed and "7002 (sample-02): 1 day," in printed
    assert "sample-3 (the closest is 7003)" in printed
    assert finals(course) == [None, None, None, None, 8]


@pytest.mark.parametrize(
    "row, cause",
    [
        (["03/02/2026 18:00", "", "", ""], "either number could be the month"),
        (["2026-02-07", "", "", ""], "not a date and time"),
        (["2026-02-07 18:00", "1", "", ""], "not both"),
        (["", "-1", "", ""], "not a number of days"),
        (["", "", "2", ""], "has no unit"),
        (["", "", "", "perhaps"], "neither yes nor no"),
    ],
)
def test_a_slip_is_refused_by_line_and_nothing_is_taken(tiny_course, tmp_path, row, cause):
    rows = [["student", "submitted", "days_late", "extension", "waive"], ["7001", *row]]
    course = configure(tiny_course, *POLICY)
    with pytest.raises(CourseError, match=f"own.csv, line 2: .*{cause}"):
        update_late_sheet(course, "tiny", write_csv(tmp_path / "own.csv", rows))
    assert not (course.root / "late").exists()


def test_the_days_that_canvas_shows_dont_cancel_an_extension_in_the_config(course):
    extensions = 'c.Deadlines.extensions = {"tiny": {"7001": "2 days", "sample-02": "2 days"}}'
    days = 'c.Deadlines.days_late = {"tiny": {"7001": 1, "7002": 3}}'
    assert finals(configure(course, extensions, days))[:2] == [8, 7.2]


def test_moodles_due_date_for_each_student_comes_after_an_extension(tiny_course):
    extension = "Submitted for grading - Extension granted until: Monday, 9 February 2026, 9:00 PM"
    students = [Sample(n, time="Monday, 9 February 2026, 4:30 PM") for n in range(1, 5)]
    students[2].status = extension
    days = ["Monday, 9", "Sunday, 8", "Sunday, 8"]
    column = ["Due date", *(f"{day} February 2026, 5:00 PM" for day in days), ""]
    rows = [[*row, due] for row, due in zip(moodle_rows(students), column, strict=True)]
    course = configure(tiny_course, *POLICY)
    hand_in(course, [each.moodle() for each in students], rows, [each.email for each in students])
    assert finals(course) == [8, 7.2, 8, 5.6]
    waiver = [["Identifier", "waive"], [f"Participant {students[3].participant}", "x"]]
    update_late_sheet(course, "tiny", write_csv(course.root / "own.csv", waiver))
    assert finals(course) == [8, 7.2, 8, 8]


def test_a_courses_own_nbgrader_plugin_sets_the_penalty(tiny_course):
    (tiny_course.root / "hourly_penalty.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class Hourly(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds):\n"
        "        return seconds / 3600\n"
    )
    plugin = 'c.AssignLatePenalties.plugin_class = "hourly_penalty.Hourly"'
    course = configure(tiny_course, *POLICY[:2], plugin)
    for student, time in [("sample-01", "06 17:30"), ("sample-02", "09 16:00")]:
        Grader(course).give(student)
        (course.submitted(student, "tiny") / "timestamp.txt").write_text(f"2026-02-{time}")
    assert finals(course) == [6.5, 0]
