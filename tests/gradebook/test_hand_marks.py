"""Whatever a marker entered belongs to one version of the work, and one maximum."""

import copy

import pytest
from helpers.lms import Grader
from helpers.tiny import WRONG_SIGN, grade, mark_by_hand, submit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from nbgrader.api import Gradebook

from logitlab.course.assignment import Assignment
from logitlab.course.people import Person
from logitlab.feedback.writer import refresh_feedback
from logitlab.gradebook.by_hand import enter_mark
from logitlab.gradebook.connection import transact
from logitlab.gradebook.standing import read_standings
from logitlab.gradebook.structure import save_structure
from logitlab.gradebook.students import find_students, save_students
from logitlab.support.errors import CourseError

WHY = "tiny", "why"


def standing(course, student="sample-01"):
    return read_standings(course, "tiny", {})[0][student]


def page(course, student="sample-01"):
    refresh_feedback(course, "tiny", [student])
    return (course.feedback(student, "tiny") / "tiny.html").read_text()


def enter(course, student="sample-01", key=WHY, **entered):
    return transact(course, lambda s: enter_mark(s, course, "tiny", student, key, **entered))


def comment_in_formgrader(course, student, cell, text):
    with Gradebook(course.directory.db_url) as gradebook:
        gradebook.find_comment(cell, "tiny", "tiny", student).manual_comment = text
        gradebook.db.commit()


def set_maximum(course, points):
    recorded = copy.deepcopy(Assignment(course, "tiny").stripped["tiny"].recorded)
    [why] = (cell for cell in recorded.cells if cell.id == "why")
    why.metadata.nbgrader.points = points
    save_structure(course, "tiny", {"tiny": recorded})


def test_extra_credit_and_comments_wait_for_a_second_look_after_a_resubmission(tiny_course):
    students = "sample-01", "sample-02"
    for student in students:
        submit(tiny_course, student)
    grade(tiny_course)
    for student in students:
        mark_by_hand(tiny_course, student, "why", 2)
    enter(tiny_course, key=("tiny", "test_squash"), extra=0.5)
    comment_in_formgrader(tiny_course, "sample-02", "squash", "Elegant.")
    assert "+ 0.5 extra" in page(tiny_course) and "Elegant." in page(tiny_course, "sample-02")

    for student in students:
        submit(tiny_course, student, squash=WRONG_SIGN)
    flags = grade(tiny_course).flags
    assert list(map(str, flags["sample-01"])) == [
        "Marked by hand on an older version: test_squash."
    ]
    assert list(map(str, flags["sample-02"])) == ["Commented on an older version: squash."]
    for student in students:
        assert standing(tiny_course, student).withheld == "1 to look at again"
        shown = page(tiny_course, student)
        assert "awaits a second look" in shown and "This mark is not final" in shown
        assert "7 / 10 so far" in shown and "extra" not in shown and "Elegant." not in shown

    enter(tiny_course, key=("tiny", "test_squash"))
    comment_in_formgrader(tiny_course, "sample-02", "squash", "Mind the sign.")
    for student in students:
        assert standing(tiny_course, student).flags == []
        assert "not final" not in page(tiny_course, student)
    assert standing(tiny_course).final.cells["tiny", "test_squash"].extra == 0.5


@pytest.mark.parametrize("points", [1, 4])
def test_another_maximum_sends_hand_marks_back_until_confirmed_or_undone(tiny_course, points):
    for student in ("sample-01", "sample-02"):
        Grader(tiny_course).give(student, why=None)
        mark_by_hand(tiny_course, student, "why", 2)
    set_maximum(tiny_course, points)
    assert list(map(str, standing(tiny_course).flags)) == [
        "Marked by hand out of another maximum: why."
    ]
    assert standing(tiny_course).final is None
    mark_by_hand(tiny_course, "sample-02", "why", 1)
    assert standing(tiny_course, "sample-02").final.total == 9
    set_maximum(tiny_course, 2)
    assert standing(tiny_course).final.total == 10
    assert standing(tiny_course, "sample-02").final is None


def test_an_override_stands_when_only_the_automatic_score_changes(tiny_course):
    give = Grader(tiny_course).give
    give("sample-01", squash=0, work="scored 0", files="same")
    mark_by_hand(tiny_course, "sample-01", "test_squash", 1)
    give("sample-01", squash=2, work="scored 2", files="same")
    assert standing(tiny_course).final.total == 6
    assert "The tests now give more than the mark set by hand" in str(
        standing(tiny_course).flags[0]
    )
    give("sample-01", squash=3, work="scored 3", files="another helper")
    assert standing(tiny_course).final is None


def test_a_mark_for_work_that_has_just_been_replaced_is_kept_and_flagged(tiny_course):
    Grader(tiny_course).give("sample-01", why=None, written="new")
    assert not enter(tiny_course, work="old", score=2, comment="Good.")
    marks = standing(tiny_course).marks
    assert (marks.cells[WHY].manual, marks.to_mark, marks.outdated_comments) == (2, 1, {WHY})
    assert enter(tiny_course, work="new")
    assert standing(tiny_course).final.comments[WHY] == "Good."
    with pytest.raises(CourseError, match="from 0 to 2"):
        enter(tiny_course, score=2.5)


STEPS = st.sampled_from(["a", "b", "formgrader", "marking page", "read"])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(STEPS, min_size=2, max_size=7), student=st.uuids().map(str))
def test_a_mark_is_final_just_when_it_was_made_on_the_present_work(tiny_course, steps, student):
    give, present, marked = Grader(tiny_course).give, "a", None
    student += "-".join(step[0] for step in steps)
    give(student, why=None, written=present)
    for step in steps:
        if step in ("a", "b"):
            give(student, why=None, written=(present := step))
        elif step == "formgrader":
            mark_by_hand(tiny_course, student, "why", 1)
        elif step == "marking page":
            enter(tiny_course, student, work=present, score=1)
        marked = present if step in ("formgrader", "marking page") else marked
        if step == "read" or step == steps[-1]:
            assert bool(standing(tiny_course, student).final) == (marked == present)


def test_a_student_is_found_by_any_id_but_never_guessed(tiny_course):
    people = [
        Person("7001", email="one@example.org", other_ids=("sample-01", "7002")),
        Person("7002", email="twin@example.org"),
        Person("7003", email="twin@example.com"),
    ]
    save_students(tiny_course, people)
    save_students(tiny_course, [Person("7001", "renamed")])
    typed = ["SAMPLE-01", "one@example.org", "one", "7002", "nobody"]
    assert find_students(tiny_course, typed) == ["7001", "7001", "7001", "7002", "nobody"]
    with pytest.raises(CourseError, match="twin could be 7002 or 7003"):
        find_students(tiny_course, ["twin"])
