"""Ordinary nbgrader assignments, in a course that logitlab didn't start."""

import json
import shutil
from pathlib import Path

import nbformat
import nbgrader
import pytest
from helpers.plain import DOUBLE, graded_cell, marks, plain_course
from helpers.tiny import configure

from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import read_result
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import Cell
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

GUIDE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert double(4711) == 9422, 'wanted 9422'\n### END HIDDEN TESTS"


def test_nbgraders_sample_class_gets_the_marks_that_nbgrader_gave_it(tmp_path):
    for folder in ("source/ps1", "submitted"):
        shutil.copytree(GUIDE / folder, tmp_path / folder)
    shutil.copy(GUIDE / "source" / "header.ipynb", tmp_path / "source")
    (tmp_path / "nbgrader_config.py").write_text(
        "c = get_config()\nc.IncludeHeaderFooter.header = 'source/header.ipynb'"
    )
    outcome = grade_class(Course(tmp_path), "ps1")
    for student in ("bitdiddle", "hacker"):
        stock = {
            (path.stem, cell.metadata.nbgrader.grade_id): nbgrader.utils.determine_grade(cell)[0]
            for path in (GUIDE / "autograded" / student / "ps1").glob("*.ipynb")
            for cell in nbformat.read(path, 4).cells
            if nbgrader.utils.is_grade(cell) and not nbgrader.utils.is_solution(cell)
        }
        assert len(stock) == 4
        assert {key: outcome.marks[student].cells[key].auto for key in stock} == stock
    assert grade_class(Course(tmp_path), "ps1").graded == []


def test_a_tests_last_value_is_partial_credit_and_never_unearned(tmp_path):
    course = plain_course(tmp_path, "import numpy as np\ndouble(1)")
    values = {"1.5": 1.5, "np.float64(0.5)": 0.5, "np.float64(0)": 0, "False": 0, "np.nan": 0}
    values |= {"-1": 0, "99": 2, "None": 2}
    answers = {f"s{n}": f"def double(x):\n    return {value}" for n, value in enumerate(values)}
    assert list(marks(course, **answers).values()) == [[score] for score in values.values()]


def test_a_last_value_that_the_reference_shares_is_no_score(tmp_path):
    course = plain_course(tmp_path, "assert double(1) == 2\ndouble(1) == 3")
    assert marks(course, right=DOUBLE, wrong="double = abs") == {"right": [2], "wrong": [0]}


def test_noise_costs_nothing_and_hides_no_failure(tmp_path):
    complains = "import sys\nif double(2) != 4:\n    print('Wrong.', file=sys.stderr)"
    course = plain_course(tmp_path, "assert double(1) == 2", complains)
    noisy = (
        "import sys, warnings\ndef double(x):\n    warnings.warn('hm')\n    for _ in range(200):\n"
        "        print('x' * 999)\n        print('y', file=sys.stderr)\n    return {} * x"
    )
    found = marks(course, right=noisy.format(2), wrong=noisy.format(3))
    assert found == {"right": [2, 2], "wrong": [0, 0]}


def test_a_hang_or_a_crash_costs_only_the_test_that_meets_it(tmp_path):
    course = plain_course(tmp_path, "assert double(0) == 0", "assert double(1) == 2")
    answer = "import os\ndef double(x):\n    while x == 0:\n        {}\n    return 2 * x"
    answers = {"loop": answer.format("pass"), "crash": answer.format("os._exit(0)")}
    found = marks(
        configure(course, "c.Execute.timeout = 1"), **answers, exit=answer.format("exit()")
    )
    assert found == dict.fromkeys(["loop", "crash", "exit"], [0, 2])


def test_a_cell_that_runs_too_long_keeps_what_it_has_set(tmp_path):
    course = configure(plain_course(tmp_path, "assert double(1) == 2"), "c.Execute.timeout = 1")
    slow = "two = int('2')\ndef double(x):\n    return two * x\nwhile True:\n    pass"
    assert marks(course, slow=slow) == {"slow": [2]}


def test_random_draws_and_the_last_cells_value_are_as_tests_expect(tmp_path):
    drawn = "import random, numpy\nrandom.random() + numpy.random.default_rng().random()"
    history = "1 + 1\n### BEGIN HIDDEN TESTS\nassert _ == 42\n### END HIDDEN TESTS"
    course = plain_course(tmp_path, history, drawn)
    found = marks(course, first=f"{DOUBLE}\n42", second=f"{DOUBLE}\n42")
    assert found["first"] == found["second"] and found["first"][0] == 2


def test_feedback_explains_and_shows_nothing_hidden(tmp_path):
    course = plain_course(
        tmp_path, f"assert double(1) == 2\n{HIDDEN}", f"if True:\n    pass\n{HIDDEN}"
    )
    telling = "def double(x):\n    print('Got', x)\n    return 2"
    found = marks(course, hidden=telling, visible="double = abs")
    assert found == {"hidden": [0, 0], "visible": [0, 0]}
    returned = read_tree(course.autograded("hidden", "hw")) | read_tree(
        course.feedback("hidden", "hw")
    )
    assert b"Got 1" in returned["hw.ipynb"]
    assert not any(b"Got 4711" in text or b"wanted 9422" in text for text in returned.values())
    hints = {s: read_result(course, s, "hw").results[1].hint for s in found}
    assert "hidden test" in hints["hidden"] and "assert double(1) == 2" in hints["visible"]


def test_files_beside_the_notebook_are_the_courses_unless_it_says_otherwise(tmp_path):
    files = {"data/factor.txt": b"2", "tools.py": b"N = 1", "yours.py": b"M = 1"}
    given = ["import tools, yours\nopen('data/made.txt', 'w').write('3')"]
    tests = ["assert tools.N == 1 and open('data/factor.txt').read() == '2'", "yours.M"]
    course = plain_course(
        tmp_path, *tests, "assert open('data/made.txt').read()", given=given, files=files
    )
    own = {"data/factor.txt": b"5", "tools.py": b"N = 5", "yours.py": b"M = 1.5"}
    write_tree(course.submitted("sample-01", "hw"), own)
    course = configure(course, "c.Autograde.exclude_overwriting = {'hw': ['yours.py']}")
    assert marks(course, **{"sample-01": DOUBLE}) == {"sample-01": [2, 1.5, 2]}


def test_an_unlocked_cell_that_a_student_filled_in_is_not_put_back(tmp_path):
    course = plain_course(tmp_path, "assert double(1) == 2", given=["factor = None  # Choose it."])
    assignment = Assignment(course, "hw")
    cells = answered(assignment, "hw", {"double": "def double(x):\n    return factor * x"})
    cells[0] = Cell("code", "factor = 2")
    hand_in(assignment, "sample-01", {"hw": cells})
    assert grade_class(course, "hw").marks["sample-01"].total == 2


def test_a_test_that_the_reference_fails_is_flagged_or_refused(tmp_path):
    course = plain_course(tmp_path / "a", "assert double(1) == 3")
    assert marks(course, first=DOUBLE) == {"first": [0]}
    assert "own answer loses marks in test_0" in str(read_result(course, "first", "hw").flags[0])
    course = plain_course(tmp_path / "b", "assert absent.two == double(1)", given=["import absent"])
    with pytest.raises(CourseError, match="No module named 'absent'"):
        marks(course, first=DOUBLE)
    course = plain_course(tmp_path / "c", "open('../../../data/shared.txt')")
    with pytest.raises(CourseError, match="c.SharedData.folders"):
        marks(course, first=DOUBLE)
    course = plain_course(tmp_path / "d", "open('mine.txt');")
    write_tree(course.submitted("first", "hw"), {"mine.txt": b"The student's own."})
    assert marks(course, first=DOUBLE) == {"first": [2]}


def test_nbgraders_hooks_and_limits_on_output_are_honoured(tmp_path):
    course = configure(
        plain_course(tmp_path, "assert double(1) == 2", given=["print('one\\ntwo\\nthree')"]),
        "c.LimitOutput.max_lines = 2",
        "c.Autograde.permissions = 640",
        f"from pathlib import Path; folder = Path({str(tmp_path)!r})",
        "c.Autograde.post_convert_hook = lambda student, **_: (folder / student).touch()",
    )
    marks(course, first=DOUBLE)
    graded = course.autograded("first", "hw") / "hw.ipynb"
    assert nbformat.read(graded, 4).cells[0].outputs[0].text == "one\ntwo\n"
    assert graded.stat().st_mode & 0o777 == 0o640 and (tmp_path / "first").is_file()


def test_a_notebook_finds_itself_and_what_an_earlier_one_wrote(tmp_path):
    reads_itself = "assert 'def double' in open('hw.ipynb').read()"
    course = plain_course(tmp_path, f"{reads_itself}\nopen('made.txt', 'w').write(str(double(1)));")
    later = nbformat.read(tmp_path / "source/hw/hw.ipynb", 4)
    tests = ["assert open('made.txt').read() == '2'", "%run hw.ipynb\nassert double(2) == 4"]
    later.cells = [graded_cell(test, f"later_{n}", points=1) for n, test in enumerate(tests)]
    nbformat.write(later, tmp_path / "source/hw/later.ipynb")
    for student in ("right", "wrong"):
        assignment = Assignment(course, "hw")
        hand_in(assignment, student, {"later": assignment.released["later"]})
    found = marks(course, right=DOUBLE, wrong="def double(x):\n    return 3")
    assert found == {"right": [2, 1, 1], "wrong": [2, 0, 0]}
    assert read_result(course, "right", "hw").flags == []


def test_scratch_work_is_no_second_guess_at_a_value(tmp_path):
    course = plain_course(tmp_path, "assert double == 'b'")
    assignment = Assignment(course, "hw")
    for place in (0, 2):
        cells = answered(assignment, "hw", {"double": "double = 'a'"})
        cells.insert(place, Cell("code", "double = 'b'"))
        hand_in(assignment, f"sample-{place}", {"hw": cells})
    assert [each.total for each in grade_class(course, "hw").marks.values()] == [0, 0]


def test_notebooks_merged_into_one_file_are_each_marked(tmp_path):
    course = plain_course(tmp_path, "assert double(1) == 2", given=["n = 1"])
    text = (tmp_path / "source/hw/hw.ipynb").read_text()
    second = json.loads(text.replace("double", "twice").replace("n = 1", "n = 2"))
    for cell in second["cells"]:
        cell["id"] += "-2"
    (tmp_path / "source/hw/more.ipynb").write_text(json.dumps(second))
    assignment = Assignment(course, "hw")
    cells = [cell for name in ("more", "hw") for cell in answered(assignment, name, {})]
    hand_in(assignment, "sample-01", {"all": cells})
    outcome = grade_class(course, "hw")
    assert outcome.marks["sample-01"].total == 4
    assert "hw.ipynb was found in all.ipynb" in str(outcome.flags["sample-01"][0])
