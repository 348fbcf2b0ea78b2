"""Whatever a marker entered belongs to one version of the work, and one maximum."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers.lms import Grader
from helpers.marking import Marker, answer_cache, set_model_answer
from helpers.tiny import (
    WRONG_SIGN,
    cell,
    change_master,
    drop,
    grade,
    insert_question,
    mark_by_hand,
    statuses,
    submit,
)
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.api import Gradebook

from logitlab.course.assignment import Assignment
from logitlab.course.flags import FlagKind
from logitlab.course.people import Person
from logitlab.feedback.writer import refresh_feedback
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import UNKNOWN, Entry, State, WorkVersion, state_of
from logitlab.gradebook.status import set_flag_cleared
from logitlab.gradebook.structure import renamed, save_structure
from logitlab.gradebook.students import find_students, save_students
from logitlab.gradebook.ticks import HandMark, QuestionMarks
from logitlab.support.errors import CourseError

WHY = "tiny", "why"


def status(course, student="sample-01"):
    return statuses(course)[student]


def page(course, student="sample-01"):
    refresh_feedback(course, "tiny", [student])
    return (course.feedback(student, "tiny") / "tiny.html").read_text()


def enter(course, student="sample-01", key=WHY, work=None, score=None, comment=""):
    """As the marking page does. By default the marker saw the work that is graded now."""

    def write(session):
        question = QuestionMarks(session, "tiny", key)
        seen = {student: work or question.read()[student].work}
        question.write(seen, HandMark(points=score, comment=comment, finished=True), [], 2, "TA")

    transact(course, write)


def edit_in_formgrader(course, student, cell, **values):
    with Gradebook(course.directory.db_url) as gradebook:
        mark = gradebook.find_grade(cell, "tiny", "tiny", student)
        for name, value in (values | {"needs_manual_grade": False}).items():
            setattr(mark, name, value)
        gradebook.db.commit()


def comment_in_formgrader(course, student, cell, text):
    with Gradebook(course.directory.db_url) as gradebook:
        gradebook.find_comment(cell, "tiny", "tiny", student).manual_comment = text
        gradebook.db.commit()


def set_maximum(course, points):
    change_master(course, lambda m: cell(m, "why")["metadata"]["nbgrader"].update(points=points))
    save_structure(Assignment(course, "tiny"))
    for student in course.students("tiny"):
        Grader(course).give(student, why=None)


def kinds(course, student="sample-01"):
    return [flag.kind for flag in status(course, student).flags]


def test_extra_credit_waits_for_a_second_look_and_an_older_comment_stays_in(tiny_course):
    students = "sample-01", "sample-02"
    for student in students:
        submit(tiny_course, student)
    grade(tiny_course)
    for student in students:
        mark_by_hand(tiny_course, student, "why", 2)
        comment_in_formgrader(tiny_course, student, "squash", "Elegant.")
    edit_in_formgrader(tiny_course, "sample-01", "test_squash", extra_credit=0.5)
    assert "+ 0.5 extra" in page(tiny_course) and "Elegant." in page(tiny_course, "sample-02")

    for student in students:
        submit(tiny_course, student, squash=WRONG_SIGN)
    grade(tiny_course)
    assert kinds(tiny_course) == [FlagKind.MARKED_ON_OLDER_WORK, FlagKind.OLDER_COMMENT]
    assert status(tiny_course).withheld == "1 to look at again"
    shown = page(tiny_course)
    assert "awaits a second look" in shown and "This mark is not final" in shown
    assert "7 / 10 so far" in shown and "extra" not in shown and "Elegant." not in shown
    assert kinds(tiny_course, "sample-02") == [FlagKind.OLDER_COMMENT]
    assert "Elegant." not in page(tiny_course, "sample-02")

    edit_in_formgrader(tiny_course, "sample-01", "test_squash")
    comment_in_formgrader(tiny_course, "sample-02", "squash", "Mind the sign.")
    for student, comment in zip(students, ("Elegant.", "Mind the sign."), strict=True):
        shown = page(tiny_course, student)
        assert kinds(tiny_course, student) == [] and "not final" not in shown and comment in shown
    assert status(tiny_course).final.cells["tiny", "test_squash"].extra == 0.5


def test_changing_only_the_score_does_not_send_out_a_comment_on_older_work(tiny_course):
    give = Grader(tiny_course).give
    give("sample-01", why=None, written="first")
    mark_by_hand(tiny_course, "sample-01", "why", 1, "Flipped sign.")
    give("sample-01", why=None, written="second")
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    for _ in range(2):
        assert status(tiny_course).final.total == 10 and "Flipped sign" not in page(tiny_course)
        assert status(tiny_course).final.comments[WHY] == "Flipped sign."
        give("sample-01", why=None, written="second")


@pytest.mark.parametrize("points", [1, 4])
def test_another_maximum_sends_hand_marks_back_until_confirmed_or_undone(tiny_course, points):
    for student in ("sample-01", "sample-02"):
        Grader(tiny_course).give(student, why=None)
        mark_by_hand(tiny_course, student, "why", 2)
    set_maximum(tiny_course, points)
    assert kinds(tiny_course) == [FlagKind.MARKED_OUT_OF_OTHER]
    assert status(tiny_course).final is None
    mark_by_hand(tiny_course, "sample-02", "why", 1)
    assert status(tiny_course, "sample-02").final.total == 9
    set_maximum(tiny_course, 2)
    assert status(tiny_course).final.total == 10
    assert status(tiny_course, "sample-02").final is None


def test_an_override_stands_when_only_the_automatic_score_changes(tiny_course):
    give = Grader(tiny_course).give
    give("sample-01", squash=0, work="scored 0", files="same")
    mark_by_hand(tiny_course, "sample-01", "test_squash", 1)
    give("sample-01", squash=2, work="scored 2", files="same")
    assert status(tiny_course).final.total == 6
    assert kinds(tiny_course) == [FlagKind.OVERTAKEN]
    give("sample-01", squash=3, work="scored 3", files="another helper")
    assert status(tiny_course).final is None


def test_a_mark_for_work_that_has_just_been_replaced_is_kept_and_flagged(tiny_course):
    Grader(tiny_course).give("sample-01", why=None, written="new")
    enter(tiny_course, work="old", score=2, comment="Good.")
    marks = status(tiny_course).marks
    assert (marks.cells[WHY].manual, marks.to_mark, marks.outdated_comments) == (2, 1, {WHY})
    Grader(tiny_course).give("sample-01", why=None, written="old")
    marks = status(tiny_course).final
    assert (marks.total, marks.comments[WHY], marks.outdated_comments) == (10, "Good.", set())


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


def test_marks_and_their_rubric_follow_a_question_that_is_renumbered(tiny_course):
    set_model_answer(tiny_course)
    submit(tiny_course, "sample-01", why="My answer.")
    grade(tiny_course)
    marker = Marker(answer_cache(tiny_course))
    marker.open()
    marker.give(0, 1, 2, comment="Good.")

    change_master(tiny_course, insert_question)
    marks = grade(tiny_course).statuses["sample-01"].final
    assert (marks.cells[WHY].score, marks.cells["tiny", "second"].score) == (0, 2)
    assert marks.comments == {("tiny", "second"): "Good."}
    assert "gives the range." in page(tiny_course)

    shutil.rmtree(tiny_course.root / "autograded")
    assert status(tiny_course).final is None
    assert grade(tiny_course).statuses["sample-01"].final.total == 10


KEYS = st.sampled_from([("a", "q1"), ("a", "q2"), ("a", "q3"), ("b", "q1")])
IDENTITIES = st.dictionaries(KEYS, st.tuples(st.sampled_from("xyz"), st.sampled_from(["", *"123"])))


@given(IDENTITIES, IDENTITIES)
def test_no_two_cells_are_renamed_to_one_and_none_without_a_sign(old, new):
    moved = renamed(old, new)
    assert len(set(moved.values())) == len(moved) and renamed(old, old) == {}
    for key, target in moved.items():
        assert any(a and a == b for a, b in zip(old[key], new[target], strict=True))


def test_removing_a_student_removes_their_rows_from_every_table(tiny_course):
    for student in ("sample-01", "sample-02"):
        Grader(tiny_course).give(student, why=None)
        enter(tiny_course, student, score=1, comment="Fair.")
        set_flag_cleared(tiny_course, "tiny", student, "a flag", "TA", cleared=True)
        save_students(tiny_course, [Person(student, section="A")])
    with Gradebook(tiny_course.directory.db_url) as gradebook:
        gradebook.remove_student("sample-01")
    with closing(sqlite3.connect(tiny_course.root / "gradebook.db")) as database:
        everything = "\n".join(database.iterdump())
    assert "sample-01" not in everything and status(tiny_course, "sample-02").final


def test_an_edit_that_was_built_and_then_undone_leaves_no_trace_after_grading(tiny_course):
    Grader(tiny_course).give("sample-01")
    master = tiny_course.source("tiny") / "tiny.ipynb"
    original = master.read_bytes()
    change_master(tiny_course, lambda m: cell(m, "why")["metadata"]["nbgrader"].update(points=4))
    save_structure(Assignment(tiny_course, "tiny"))
    master.write_bytes(original)
    assert status(tiny_course).final is None
    assert grade(tiny_course).marks["sample-01"].points == 10


def test_marks_follow_a_question_into_another_notebook(tiny_course):
    Grader(tiny_course).give("sample-01", why=None)
    enter(tiny_course, score=1.5, comment="Good.")
    second = json.loads((tiny_course.source("tiny") / "tiny.ipynb").read_text())
    second["cells"] = [cell(second, "question"), cell(second, "why")]
    (tiny_course.source("tiny") / "second.ipynb").write_text(json.dumps(second))
    drop(tiny_course, "question", "why")
    save_structure(Assignment(tiny_course, "tiny"))
    marks = status(tiny_course).last_marks
    assert WHY not in marks.cells and marks.cells["second", "why"].manual == 1.5
    assert marks.comments == {("second", "why"): "Good."}


GRADED = WorkVersion("answer and score", "answer", "files")


@pytest.mark.parametrize(
    "entered, state",
    [
        ({}, State.FINAL),
        ({"finished": False}, State.UNFINISHED),
        ({"score": None}, State.UNMARKED),
        ({"out_of": 4}, State.OTHER_MAXIMUM),
        ({"score": 3}, State.OTHER_MAXIMUM),
        ({"scored_on": GRADED._replace(files="older")}, State.FINAL),
        ({"scored_on": GRADED._replace(work="another score")}, State.FINAL),
        ({"scored_on": GRADED._replace(work="another score", files="older")}, State.OLDER_WORK),
        ({"scored_on": GRADED._replace(work="another", answer="another")}, State.OLDER_WORK),
        ({"score": None, "extra": 1, "scored_on": UNKNOWN}, State.OLDER_WORK),
    ],
)
def test_the_state_of_a_mark(entered, state):
    entry = Entry(**{"score": 1, "finished": True, "scored_on": GRADED, "out_of": 2} | entered)
    assert state_of(entry, GRADED, 2, None) is state
