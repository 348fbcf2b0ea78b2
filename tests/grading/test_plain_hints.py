"""What a student of a plain assignment is told: the values, the first cause and the line."""

import nbformat
import pytest
from helpers.plain import graded_cell

from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import read_result
from logitlab.grading.batch import grade_class
from logitlab.support.files import read_tree, write_tree

SETUP = """import pandas as pd
raw = pd.DataFrame({'id': [1, 1, 2, 3], 'price': [1, 2, 4, 9]})
raw.to_csv('raw.csv')"""
ANSWERS = {
    "clean": "clean = raw.drop_duplicates('id', keep='last')",
    "total": "total = clean['price'].sum()\nrows = len(clean)",
    "spread": "clean['double'] = 2 * clean['price']\nspread = clean['double'].max() - total",
    "evens": "def evens(numbers):\n    return [n for n in numbers if n % 2 == 0]",
    "firsts": "def firsts(n):\n    return evens(range(2 * n))",
}
TESTS = {
    "clean": ("assert len(clean) == 3", "assert clean['id'].is_unique"),
    "total": ("assert total > 0", "assert total == 15 and rows == 3"),
    "spread": ("assert spread == 3, 'the dearest, doubled, less the total'", "assert spread"),
    "evens": (
        "\n\nassert evens([]) == []\nassert evens(\n    [1, 2]\n) == [2]",
        "assert evens([4711, 8642]) == [8642], 'wanted 8642'\nassert evens([0]) == [0]",
    ),
    "firsts": ("assert firsts(2) == [0, 2]", "assert firsts(1) == [0]"),
}
STUDENTS = {
    "right": {},
    "upstream": {"clean": "# Repeats\nclean = raw.drop_duplicates('id', keep='first')"},
    "value": {
        "spread": "clean['double'] = 2 * clean['price']\n\nspread = clean.double.min() - total"
    },
    "odd": {
        "evens": "def evens(numbers):\n    kept = numbers\n    return [n for n in kept if n % 2]"
    },
    "deep": {
        "evens": "def a(n):\n    return b(n)\ndef b(n):\n    return n.even\n"
        "def evens(numbers):\n    return list(filter(lambda n: a(n), numbers))"
    },
    "keeps": {
        "evens": "def evens(numbers, found=[]):\n"
        "    found += [n for n in numbers if n % 2 == 0]\n    return found"
    },
    "two": {
        "total": "total = clean['price'].mean()\nrows = len(clean)",
        "firsts": "def firsts(n):\n    return evens(range(2 + n + 1))",
    },
    "blank": {"total": "# YOUR CODE HERE\nraise NotImplementedError()"},
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root, cells = tmp_path_factory.mktemp("hints"), [nbformat.v4.new_code_cell(SETUP)]
    for name, (visible, hidden) in TESTS.items():
        answer = f"### BEGIN SOLUTION\n{ANSWERS[name]}\n### END SOLUTION"
        test = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        cells.append(graded_cell(answer, name, solution=True))
        cells.append(graded_cell(test, f"test_{name}", points=1))
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    master = nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
    write_tree(root, {"source/hw/hw.ipynb": master.encode(), "nbgrader_config.py": b""})
    course = Course(root)
    assignment = Assignment(course, "hw")
    for student, changes in STUDENTS.items():
        hand_in(assignment, student, {"hw": answered(assignment, "hw", changes)})
    grade_class(course, "hw")
    return course


def result(course, student, answer):
    return read_result(course, student, "hw").of_cell(("hw", f"test_{answer}"))


def test_hints_change_no_mark(course):
    lost = {s: [name for name in TESTS if not result(course, s, name).score] for s in STUDENTS}
    assert lost == {
        "right": [],
        "upstream": ["total", "spread"],
        "value": ["spread"],
        **dict.fromkeys(["odd", "deep", "keeps"], ["evens", "firsts"]),
        "two": ["total", "spread", "firsts"],
        "blank": ["total", "spread"],
    }


def test_a_visible_assert_shows_its_values_and_its_message(course):
    hint = result(course, "value", "spread").hint
    assert "`spread` is `np.int64(-11)`" in hint and "says `the dearest, doubled" in hint
    assert "`evens([1, 2])` is `[1]`" in result(course, "odd", "evens").hint


def test_a_test_that_raises_is_quoted_at_the_statement_that_ran(course):
    deep = result(course, "deep", "evens")
    assert "`assert evens(`\n`    [1, 2]`\n`) == [2]`" in deep.hint
    assert "AttributeError" in deep.hint and deep.lines == [4]


def test_the_faulty_line_is_found_in_a_function_and_in_a_script(course):
    assert result(course, "odd", "evens").lines == [3]
    assert result(course, "value", "spread").lines == [3]
    assert [result(course, "two", name).lines for name in ("total", "firsts")] == [[1], [2]]


def test_later_failures_are_put_down_to_their_first_cause(course):
    assert "these pass too: “firsts”" in result(course, "odd", "evens").hint
    later = result(course, "odd", "firsts")
    assert "passes with a right answer to “evens”" in later.hint and not later.lines
    assert later.cause == "follows from “evens”"


def test_an_answer_that_passes_its_own_test_can_be_the_first_cause(course):
    total = result(course, "upstream", "total")
    assert "right answer to “clean”" in total.hint and not total.lines
    assert "Line 2 of the cell that begins `# Repeats`" in total.hint
    [flag] = read_result(course, "upstream", "hw").flags
    assert "because of “clean”: test_total, test_spread" in str(flag) and not flag.holds_back


def test_an_unwritten_answer_is_named(course):
    assert result(course, "blank", "total").hint == "It isn't written."
    assert "“total”, which isn't written" in result(course, "blank", "spread").hint


def test_only_an_answer_with_inputs_is_told_to_try_others(course):
    assert "other inputs" in result(course, "keeps", "evens").hint
    assert "other inputs" not in result(course, "two", "total").hint


def test_nothing_hidden_is_returned_even_by_an_answer_that_keeps_it(course):
    assert "assert firsts(2) == [0, 2]" in result(course, "keeps", "firsts").hint
    for student in STUDENTS:
        folders = course.autograded(student, "hw"), course.feedback(student, "hw")
        texts = [text for folder in folders for text in read_tree(folder).values()]
        assert not any(b" 8642" in text or b"[4711" in text or b"== 15" in text for text in texts)
