"""A written answer is blank only if nothing of the student's is unaccounted for."""

import json

import pytest
from helpers.tiny import (
    FULL,
    add_cell,
    cell,
    grade,
    mark_by_hand,
    notebook,
    scores,
    strip_labels,
    submit,
)

WORDS = "So that it reads as a probability."


def unanswered(course):
    return notebook(course, why="YOUR ANSWER HERE")


def typed_into(document, name, text):
    cell(document, name)["source"] += f"\n{text}"
    return document


ELSEWHERE = {
    "in-the-question": lambda d: typed_into(d, "question", WORDS),
    "in-the-question-unlabelled": lambda d: strip_labels(typed_into(d, "question", WORDS)),
    "in-a-given-cell": lambda d: typed_into(d, "grid", f"# {WORDS}"),
    "above": lambda d: add_cell(d, WORDS, after="test_midpoint", kind="markdown"),
    "at-the-top": lambda d: add_cell(d, f"## My answers\n{WORDS}", after="title", kind="raw"),
    "as-a-comment": lambda d: add_cell(d, f"# {WORDS}", after="setup"),
    "printed": lambda d: add_cell(d, f"print({WORDS!r})", after="grid"),
}


def test_words_in_another_cell_are_kept_and_left_to_a_person(tiny_course):
    for student, write in ELSEWHERE.items():
        submit(tiny_course, student, write(unanswered(tiny_course)))
    outcome = grade(tiny_course)
    for student in ELSEWHERE:
        assert (scores(outcome, student), outcome.marks[student].to_mark) == (FULL, 1), student
        assert "Not answered in place: why" in " ".join(map(str, outcome.flags[student]))
        assert WORDS in (tiny_course.autograded(student, "tiny") / "tiny.ipynb").read_text()


@pytest.mark.parametrize(
    ("name", "kept_as"),
    [
        ("my flowchart.png", "my flowchart.png"),
        ("work/answers.pdf", "work/answers.pdf"),
        ("answers.html", "answers.html.txt"),
        ("result.json", "also-handed-in/result.json"),
    ],
)
def test_a_file_beside_the_notebook_is_kept_and_left_to_a_person(tiny_course, name, kept_as):
    submit(tiny_course, "sample-01", unanswered(tiny_course))
    submit(tiny_course, "sample-01", b"First.", name=name)
    assert grade(tiny_course).marks["sample-01"].to_mark == 1
    folder = tiny_course.autograded("sample-01", "tiny")
    assert (folder / kept_as).read_bytes() == b"First."
    assert kept_as in json.loads((folder / "tiny.ipynb").read_text())["cells"][-1]["source"]

    mark_by_hand(tiny_course, "sample-01", "why", 2)
    submit(tiny_course, "sample-01", b"Second.", name=name)
    assert grade(tiny_course).marks["sample-01"].cells["tiny", "why"].outdated


def test_a_document_that_one_answer_names_may_hold_the_others(tiny_course):
    document = typed_into(unanswered(tiny_course), "squash", "# See answers.pdf for the rest.")
    submit(tiny_course, "sample-01", document)
    submit(tiny_course, "sample-01", b"%PDF", name="answers.pdf")
    assert grade(tiny_course).marks["sample-01"].to_mark == 1


def test_a_mark_is_for_the_cells_and_pictures_that_belong_to_its_answer(tiny_course):
    def hand_in(more, picture):
        document = notebook(tiny_course, why="See ![](curve.png)")
        submit(tiny_course, "sample-01", add_cell(document, more, after="why", kind="markdown"))
        submit(tiny_course, "sample-01", picture, name="curve.png")
        return grade(tiny_course).marks["sample-01"].cells["tiny", "why"].outdated

    hand_in("And more.", b"1")
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    assert [hand_in("Other.", b"1"), hand_in("And more.", b"2")] == [True, True]
    assert not hand_in("And more.", b"1")


def test_bare_code_modules_and_a_spare_blank_copy_need_no_marking(tiny_course):
    submit(tiny_course, "sample-01", add_cell(unanswered(tiny_course), "GRID.shape", after="why"))
    submit(tiny_course, "sample-01", b"ONE = 1", name="deps/mine.py")
    blank = (tiny_course.release("tiny") / "tiny.ipynb").read_bytes()
    submit(tiny_course, "sample-01", blank, name="original.ipynb")
    marks = grade(tiny_course).marks["sample-01"]
    assert (marks.total, marks.to_mark) == (8, 0)


def test_a_graded_notebook_has_its_support_package_beside_it(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    grade(tiny_course, force=True)
    assert (tiny_course.autograded("sample-01", "tiny") / "tiny_lab" / "examples.py").is_file()
