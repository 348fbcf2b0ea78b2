from datetime import datetime, timedelta, timezone

import pytest
from helpers.lms import Grader, mark_by_hand
from helpers.tiny import configure, statuses
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.api import Gradebook

from logitlab.course.receipt import RECEIPT_FILE, Receipt
from logitlab.gradebook.late.deadlines import read_timestamp
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.status import read_class_marks, save_lateness
from logitlab.support.errors import CourseError
from logitlab.support.times import parse_time

DUE = 'c.Deadlines.due = {"tiny": "2026-02-06 17:00 UTC"}'
POLICY = "c.Deadlines.percent_per_day = 10"


def hand_in(course, student, time=None, late=None, **marks):
    Grader(course).give(student, **marks)
    folder = course.submitted(student, "tiny")
    if time:
        (folder / "timestamp.txt").write_text(time)
    if late is not None:
        (folder / RECEIPT_FILE).write_bytes(Receipt("Canvas", late=late).dump())


def totals(course):
    """As `nbgrader export` finds them, once they are saved."""
    save_lateness(course, "tiny", statuses(course).values())
    return {student: round(m.total, 6) for student, m in read_marks(course, "tiny").items()}


def notes(course):
    lateness = read_class_marks(course, "tiny").lateness
    return {student: late.note for student, late in lateness.items() if late.note}


@pytest.mark.parametrize(
    "text, utc",
    [
        ("2026-01-01 23:59:00 -0500", "2026-01-02 04:59"),
        ("2026-01-01T23:59+05:30", "2026-01-01 18:29"),
        ("2026-01-01 23:59 UTC-05", "2026-01-02 04:59"),
        ("2026-01-01 23:59 America/Los_Angeles", "2026-01-02 07:59"),
        ("2026-07-01 23:59 America/Los_Angeles", "2026-07-02 06:59"),
        ("2026-07-01 9:00", "2026-07-01 08:00"),
        ("2026-10-25 01:30 +0100", "2026-10-25 00:30"),
    ],
)
def test_times_are_read_in_their_zone(text, utc):
    assert parse_time(text, "Europe/London") == datetime.fromisoformat(utc)


@given(st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1)), st.integers(-720, 840))
def test_any_offset_gives_back_the_instant(utc, minutes):
    local = (utc + timedelta(minutes=minutes)).replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert parse_time(f"{local:%Y-%m-%d %H:%M:%S.%f %z}") == parse_time(local.isoformat()) == utc


@pytest.mark.parametrize(
    "setting, cause",
    [
        ('due = {"tiny": "2026-01-01 23:59:00 PST"}', "'PST', which is unknown or ambiguous"),
        ('due = {"tiny": "2026-01-01 23:59 Europe/Nowhere"}', "'Europe/Nowhere'"),
        ('due = {"tiny": "2026-01-01 23:59"}', "has no time zone"),
        ('due = {"tiny": "2026-01-01"}', "not a date and time"),
        ('due = {"tiny": "01/02/2026 12:00 UTC"}', "either number could be the month"),
        ('due = {"tiny": "2026-02-30 12:00 UTC"}', "no real time"),
        ('due = {"tiny": "2026-10-25 01:30 Europe/London"}', "change of the clocks"),
        ('due = {"tiny": "2026-03-29 01:30 Europe/London"}', "change of the clocks"),
        ('due = {"tinny": "2026-01-01 12:00 UTC"}', "tinny"),
        ('due = "2026-01-01 12:00 UTC"', "due"),
        ('extensions = {"tiny": {"sample-01": "2 days"}}', "no due date"),
        ('timezone = "EST"', "'EST'"),
        ("percent_per_day = 150", "percent_per_day"),
        ("percent_per_day = 0.1", "is a percentage.*write 10"),
        ("max_percent = 0.5", "is a percentage.*write 50"),
        ("percent_a_day = 10", "no setting c.Deadlines.percent_a_day"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tiny_course, setting, cause):
    with pytest.raises(CourseError, match=cause):
        read_class_marks(configure(tiny_course, f"c.Deadlines.{setting}"), "tiny")


def test_timestamps_are_read_as_nbgrader_writes_them(tmp_path):
    assert read_timestamp(tmp_path) is None
    for text in ("2026-02-06 17:00:00.000000 UTC", "2026-02-06 17:00:00\n"):
        (tmp_path / "timestamp.txt").write_text(text)
        assert read_timestamp(tmp_path) == datetime(2026, 2, 6, 17)
    (tmp_path / "timestamp.txt").write_text("2026-02-06 17:00:00 PST")
    with pytest.raises(CourseError, match="timestamp.txt.*PST"):
        read_timestamp(tmp_path)


def test_each_day_begun_costs_a_share_up_to_the_cap(tiny_course):
    times = ["06 17:00", "06 17:15", "06 17:16", "07 17:00", "07 17:01", "20 17:00"]
    for number, time in enumerate(times):
        hand_in(tiny_course, f"sample-{number}", f"2026-02-{time}")
    settings = "c.Deadlines.grace_minutes = 15", "c.Deadlines.max_percent = 50"
    course = configure(tiny_course, DUE, POLICY, *settings)
    assert list(totals(course).values()) == [8, 8, 7.2, 7.2, 6.4, 4]
    course = configure(course, 'c.Deadlines.percent_of = "possible"')
    assert list(totals(course).values()) == [8, 8, 7, 7, 6, 3]


def test_the_penalty_takes_in_manual_points_and_follows_the_deadline(tiny_course):
    hand_in(tiny_course, "sample-01", "2026-02-08 12:00", why=None)
    course = configure(tiny_course, DUE, POLICY)
    assert totals(course) == {"sample-01": 6.4}
    mark_by_hand(course, lambda _: 2)
    assert totals(course) == {"sample-01": 8}
    for extension, total in [("1 day", 9), ("2026-02-09 12:00 UTC", 10)]:
        setting = f'c.Deadlines.extensions = {{"tiny": {{"sample-01": "{extension}"}}}}'
        assert totals(configure(course, setting)) == {"sample-01": total}
    assert totals(configure(course, "c.Deadlines.extensions = {}")) == {"sample-01": 8}
    with Gradebook(course.directory.db_url) as gradebook:
        assert gradebook.find_assignment("tiny").duedate == datetime(2026, 2, 6, 17)
        assert gradebook.find_submission("tiny", "sample-01").late_submission_penalty == 2
    assert totals(configure(course, 'c.Deadlines.due = {"tiny": ""}')) == {"sample-01": 10}


def test_nbgraders_own_due_date_extension_and_policy_are_respected(tiny_course):
    for student in ("sample-01", "sample-02"):
        hand_in(tiny_course, student, "2026-02-07 12:00")
    with Gradebook(tiny_course.directory.db_url) as gradebook:
        gradebook.update_or_create_assignment("tiny", duedate="2026-02-06 17:00")
        gradebook.grant_extension("tiny", "sample-02", days=1)
    course = configure(tiny_course, 'c.LateSubmissionPlugin.penalty_method = "zero"')
    assert totals(course) == {"sample-01": 0, "sample-02": 8}


def test_late_with_no_time_waits_for_a_person(tiny_course):
    hand_in(tiny_course, "7001", late=True)
    hand_in(tiny_course, "7002", late=False)
    hand_in(tiny_course, "7003")
    hand_in(tiny_course, "7004", "yesterday")
    course = configure(tiny_course, DUE, POLICY)
    found = read_class_marks(course, "tiny")
    marks, lateness = found.marks, found.lateness
    assert {each.penalty for each in marks.values()} == {0}
    assert [student for student, late in lateness.items() if late.undecided] == ["7001", "7004"]
    assert sorted(notes(course)) == ["7001", "7003", "7004"]

    course = configure(course, 'c.Deadlines.days_late = {"tiny": {7001: 2, "7004": 0, "70O2": 1}}')
    assert totals(course) == {"7001": 6.4, "7002": 8, "7003": 8, "7004": 8}
    assert "No such student has this id: 70O2" in read_class_marks(course, "tiny").warnings[0]


def test_a_flat_penalty_needs_no_time(tiny_course):
    hand_in(tiny_course, "7001", late=True)
    course = configure(tiny_course, POLICY, "c.Deadlines.max_percent = 10")
    assert totals(course) == {"7001": 7.2}
    assert notes(course) == {}
