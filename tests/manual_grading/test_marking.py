"""The rules behind the marking page."""

import re
import shutil
from dataclasses import replace
from html import unescape
from pathlib import Path

import nbgrader
import pytest
from helpers.marking import (
    SCHEME,
    WHY,
    Marker,
    answer_cache,
    set_model_answer,
    why_marks,
    write_class,
)
from helpers.tiny import (
    REPOSITORY,
    add_cell,
    configure,
    grade,
    mark_by_hand,
    notebook,
    statuses,
    submit,
)
from hypothesis import given
from hypothesis import strategies as st

from logitlab.answers.questions import read_questions, read_scheme
from logitlab.answers.work import StudentWork
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.course.receipt import RECEIPT_FILE
from logitlab.gradebook import claims
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.rubrics import checklists_for_feedback
from logitlab.gradebook.students import save_students
from logitlab.grading.batch import grade_class
from logitlab.manual_grading import similar
from logitlab.manual_grading.editor import Conflict
from logitlab.notebook.cells import Cell, dump_cells
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree


@pytest.mark.parametrize(
    ("text", "items", "notes"),
    [
        ("- 1: one.\n- 0.5: half.\n\nBe kind.", [("one.", 1), ("half.", 0.5)], "Be kind."),
        ("- 2 points: wrapped\n  line.", [("wrapped line.", 2)], ""),
        ("- 1 point: this (0.5), and that (0.5).", [("this", 0.5), ("that", 0.5)], ""),
        ("1 pt for units\n2 pts for the sum", [("units", 1), ("the sum", 2)], ""),
        ("* Base case (1 point)\n* Step: 1,5 marks", [("Base case", 1), ("Step", 1.5)], ""),
        ("1. [2] proof\n2. -1: no units", [("proof", 2), ("no units", -1)], ""),
        ("- 1: has **both** of 2*x*y", [("has both of 2*x*y", 1)], ""),
        ("- 3 examples are enough", [], "- 3 examples are enough"),
    ],
)
def test_schemes_as_people_write_them(text, items, notes):
    scheme = read_scheme(text)
    assert [(item.text, item.points) for item in scheme.items] == items
    assert scheme.notes == notes


@pytest.mark.parametrize("name", ["signs", "diabetes", "triage"])
def test_every_written_question_of_the_course_has_a_rubric(name):
    questions = read_questions(Assignment(Course(REPOSITORY), name)).values()
    written = [each for each in questions if not each.is_test]
    assert len(written) >= 3
    for question in written:
        assert 2 <= len(question.scheme.items) <= 10
        assert {item.points for item in question.scheme.items} <= {0.5, 1}
        assert not re.search("SOLUTION|Mark scheme", question.model.source)
        assert "{{" not in question.prompt[-1].source


def test_ticks_give_the_score_and_identical_answers_are_marked_once(tiny_course):
    write_class(tiny_course, "It is a  probability.", "No idea.", "It is a probability.\n")
    marker = Marker(answer_cache(tiny_course))
    while card := marker.open():
        marker.give(*([0, 1] if "probability" in card["answer"][0] else []))
    assert marker.view["total"] == 2
    assert why_marks(tiny_course) == {"sample-01": 1.5, "sample-02": 0, "sample-03": 1.5}
    assert all(each.final for each in statuses(tiny_course).values())


def test_the_same_words_with_other_work_behind_them_are_not_identical(tiny_course):
    writer = write_class(tiny_course, "See below.")
    writer.hand_in("b", why="See below.", added=[Cell("markdown", "It is a sum.", "added-1")])
    writer.hand_in("c", why="See below.", files={"answer.pdf": b"%PDF"})
    marker = Marker(answer_cache(tiny_course))
    shown = ["".join(marker.open("forward")["answer"]) for _ in range(3)]
    assert marker.view["total"] == 3
    assert [sum(text in each for each in shown) for text in ("a sum", ".pdf")] == [1, 1]


def test_the_evidence_is_the_questions_section_and_the_plots_that_it_points_to(tiny_course):
    def text(source):
        return Cell("markdown", source, source)

    def plot(name):
        return Cell("code", f"plot({name})", name, outputs=[{"data": {"image/png": "AAAA"}}])

    asked = text("## 3. Three\nLook at section 1, and at `RATES`.")
    answer = Cell("markdown", "Mine.", "why", {"nbgrader": {"solution": True, "grade_id": "why"}})
    cells = [text("## 1. One"), plot("a"), text("## 2. Two"), plot("b"), plot("RATES")]
    cells += [asked, plot("c"), answer, text("## 4. Four"), plot("d")]
    write_tree(tiny_course.autograded("a", "tiny"), {"tiny.ipynb": dump_cells(cells)})
    assignment = Assignment(tiny_course, "tiny")
    question = replace(read_questions(assignment)[WHY], prompt=[asked])
    found = StudentWork(assignment, Person("a")).answer(question)
    assert [[c.id for c in each] for each in (found.evidence, found.cited)] == [
        ["c"],
        ["a", "RATES"],
    ]


def test_one_of_several_identical_answers_can_be_marked_alone(tiny_course):
    write_class(tiny_course, "Same.", "Same.")
    marker = Marker(answer_cache(tiny_course))
    marker.open("at", answer=list(marker.open()["students"])[1], alone=True)
    marker.give(0)
    assert why_marks(tiny_course) == {"sample-01": None, "sample-02": 1}
    assert marker.open()["names"] == ["sample-01"]


def test_a_changed_item_reaches_every_mark_but_the_formgraders(tiny_course):
    write_class(tiny_course, "One.", "Two.", "Three.")
    marker = Marker(answer_cache(tiny_course))
    while marker.open():
        marker.give(0, 1)
    mark_by_hand(tiny_course, "sample-02", "why", 0.25)
    marker.change_item(0, points=0.75, text="Reworded.")
    assert list(why_marks(tiny_course).values()) == [1.25, 0.25, 1.25]
    marker.change_item(1, removed=True)
    assert list(why_marks(tiny_course).values()) == [0.75, 0.25, 0.75]

    marks = read_marks(tiny_course, "tiny")
    shown = checklists_for_feedback(tiny_course, "tiny", marks)
    checklist = [("Reworded.", 0.75, True), ("says that it is `monotonic`.", 0.5, False)]
    assert shown == dict.fromkeys(["sample-01", "sample-03"], {("tiny", "why"): checklist})
    hidden = configure(tiny_course, "c.Marking.show_rubric = False")
    assert checklists_for_feedback(hidden, "tiny", marks) == {}

    marker.change_item(1, removed=False)
    assert list(why_marks(tiny_course).values()) == [1.25, 0.25, 1.25]


def test_the_rubric_follows_the_master_until_marking_begins(tiny_course):
    write_class(tiny_course, "One.")
    set_model_answer(tiny_course, SCHEME.replace("- 1:", "- 3:"))
    marker = Marker(answer_cache(tiny_course))
    marker.open()
    assert [item["points"] for item in marker.view["items"]] == [1.5, 0.25, 0.25]
    marker.give(0)
    set_model_answer(tiny_course)
    later = Marker(answer_cache(tiny_course))
    later.open()
    assert later.view["items"] == marker.view["items"] and later.view["schemeChanged"]


def test_two_markers_get_different_answers_and_overwrite_nothing(tiny_course, monkeypatch):
    write_class(tiny_course, "One.", "Two.")
    first, second, third = (Marker(answer_cache(tiny_course), name) for name in "abc")
    assert first.open()["id"] != second.open()["id"]
    assert third.open() is None and third.view["elsewhere"] == ["a", "b"]

    assert third.open("at", answer=first.card["id"])["heldBy"] == "a"
    first.give(0)
    with pytest.raises(Conflict, match="a changed this mark"):
        third.give(1)
    first.change_item(0, points=2)
    with pytest.raises(Conflict):
        third.change_item(0, points=0)
    assert set(why_marks(tiny_course).values()) == {2, None}

    monkeypatch.setattr(claims, "SECONDS", -1)
    second.api.stay()
    assert third.open()["id"] == second.card["id"]


def test_a_resubmission_while_it_is_on_the_screen_leaves_the_mark_for_a_second_look(tiny_course):
    set_model_answer(tiny_course)
    submit(tiny_course, "sample-01", why="The first try.")
    grade(tiny_course)
    marker = Marker(answer_cache(tiny_course))
    marker.open()
    submit(tiny_course, "sample-01", why="The second try.")
    grade(tiny_course)

    def mark():
        return read_marks(tiny_course, "tiny")["sample-01"].cells["tiny", "why"]

    assert marker.give(0)["changed"]
    assert mark().manual == 1 and mark().outdated
    card = marker.open()
    older = card["mark"]
    assert "second try" in card["answer"][0] and older["outdated"]
    assert not marker.give(0, 1)["changed"]
    assert mark().manual == 1.5 and not mark().needs_marking
    marker.api.save(WHY, card["students"], card["mark"], older)
    assert mark().manual == 1 and mark().outdated


def test_finishing_an_answer_that_was_just_replaced_stays_on_it(tiny_course):
    writer = write_class(tiny_course, "One.", "Two.")
    marker = Marker(answer_cache(tiny_course))
    card = marker.open()
    writer.hand_in(card["names"][0], why="Again.")
    saving = {"question": WHY, "students": card["students"], "was": card["mark"]}
    again = marker.open(saving=saving | {"mark": card["mark"] | {"finished": True}})
    assert marker.view["stored"]["changed"]
    assert again["mark"]["outdated"] and "Again." in again["answer"][0]


def test_blank_and_unreadable_work_isnt_offered_but_an_answer_elsewhere_is(tiny_course):
    stub = Assignment(tiny_course, "tiny").released["tiny"][-1].source
    submit(tiny_course, "sample-01", why=stub)
    submit(tiny_course, "sample-02", b"{ cut short")
    moved = add_cell(notebook(tiny_course, why=stub), "My answer.", after="title", kind="markdown")
    submit(tiny_course, "sample-03", moved)
    grade(tiny_course)
    marker = Marker(answer_cache(tiny_course))
    assert "My answer." in "".join(marker.open()["answer"]) and marker.view["total"] == 1
    assert "sample-02" in marker.api.find("")
    assert marker.api.student("sample-02").count('name="points"') == 4


@pytest.mark.parametrize("points", [-1, 2.5, float("nan"), "2"])
def test_a_score_that_makes_no_sense_is_refused(tiny_course, points):
    write_class(tiny_course, "One.")
    marker = Marker(answer_cache(tiny_course))
    marker.open()
    with pytest.raises(CourseError):
        marker.give(points=points)
    assert why_marks(tiny_course) == {"sample-01": None}


def test_a_student_is_found_by_name_or_login_and_a_flag_stays_cleared_until_new_work(tiny_course):
    writer = write_class(tiny_course, "One.")
    writer.hand_in("sample-02", ["Odd."], why="Two.")
    save_students(tiny_course, [Person("sample-02", "Second, Sample", other_ids=("s2login",))])
    api = Marker(answer_cache(tiny_course)).api
    for typed in ("", "sample second", "S2LOGIN"):
        assert re.findall(r"sample-\d+", api.find(typed)) == ["sample-02"]

    [flag] = re.findall(r'data-flag="(\w+)"', api.student("s2login"))
    api.flag("s2login", flag, True)
    assert "sample-02" not in api.find("")
    assert statuses(tiny_course)["sample-02"].flags == []
    writer.hand_in("sample-02", ["Odd."], why="Two, again.")
    assert "Odd." in api.find("")


def test_the_flagged_are_those_that_grade_lists_even_with_a_damaged_receipt(tiny_course):
    writer = write_class(tiny_course, "One.", "Two.", "Three.")
    mark_by_hand(tiny_course, "sample-01", "why", 1, "Vague.")
    writer.hand_in("sample-01", why="One, again.")
    (tiny_course.submitted("sample-02", "tiny") / RECEIPT_FILE).write_text("{")
    api, found = Marker(answer_cache(tiny_course)).api, statuses(tiny_course)
    assert [student for student in found if found[student].flags] == ["sample-01", "sample-02"]
    for student, status in found.items():
        listed, page = unescape(api.find("")), unescape(api.student(student))
        assert all(writer.assignment.describe(flag) in listed for flag in status.flags)
        assert f"Not final: {status.withheld}." in page


def test_a_students_page_shows_their_plots_and_work_that_is_alike(tiny_course):
    text = " ".join(f"word{n}x" for n in range(40))
    writer = write_class(tiny_course, text, text + " more", "Other.")
    given = next(cell for cell in writer.cells if cell.is_code and not cell.is_test)
    given.outputs = [{"output_type": "display_data", "data": {"image/png": "AAAA"}}]
    writer.hand_in("sample-03", why="Other.")
    api = Marker(answer_cache(tiny_course)).api
    assert "base64,AAAA" in api.student("sample-03")
    assert "sample-02" in api.alike("sample-01") and "<mark>word0x" in api.alike("sample-01")
    assert not api.alike("sample-03").strip()


@given(st.lists(st.text("ab ", max_size=8), max_size=12))
def test_ordering_keeps_every_answer(texts):
    assert sorted(similar.similar_order(texts)) == list(range(len(texts)))


@pytest.mark.parametrize("block", [500, 20])
def test_similar_answers_come_together(monkeypatch, block):
    monkeypatch.setattr(similar, "BLOCK", block)
    topics = ["the steps overshoot the minimum", "a tiny rate moves slowly"]
    order = similar.similar_order([f"{topics[n % 2]} w{n}" for n in range(40)])
    assert sum(a % 2 != b % 2 for a, b in zip(order, order[1:], strict=False)) == 1


def test_a_plain_assignment_has_its_scheme_and_a_rubric_made_while_marking(tmp_path):
    guide = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
    shutil.copytree(guide / "source" / "ps1", tmp_path / "source" / "ps1")
    master = tmp_path / "source" / "ps1" / "problem1.ipynb"
    scheme = r"\n### BEGIN MARK SCHEME\n- 3 points: both formulae\n### END MARK SCHEME"
    master.write_text(master.read_text().replace("of your choice.", f"of your choice.{scheme}"))
    write_tree(tmp_path, {"nbgrader_config.py": b"c = get_config()"})
    course = Course(tmp_path)
    shutil.copytree(guide / "submitted" / "bitdiddle" / "ps1", course.submitted("sample-01", "ps1"))
    grade_class(course, "ps1")
    work = answer_cache(course, "ps1")
    [task] = [each for each in work.by_hand if each.model is None]
    assert [(item.text, item.points) for item in task.scheme.items] == [("both formulae", 3)]
    assert "formulae for" in task.prompt[-1].source and "SCHEME" not in task.prompt[-1].source

    marker = Marker(work, question="problem1/sum_of_squares_equation")
    assert "<math" in marker.open()["answer"][0] and marker.view["items"] == []
    item = {"id": "new", "text": "A sum.", "points": 5, "removed": False}
    marker.view |= marker.api.item(marker.question, None, item)
    marker.give(0)
    marks = read_marks(course, "ps1")["sample-01"]
    assert marks.cells["problem1", "sum_of_squares_equation"].manual == 1
    assert "def squares" in re.sub(
        "<.*?>", "", "".join(Marker(work, question=task.id).open()["evidence"])
    )
