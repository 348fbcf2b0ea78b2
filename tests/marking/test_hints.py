"""Every lost point has a reason, and a small slip has a small cost."""

import copy
import json
import shutil
from dataclasses import replace

import pytest
from helpers.tiny import FULL, RIGHT_SQUASH, WRONG_SIGN, edit_master
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.authoring.generated import refresh_support
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.explain import cell_result
from logitlab.grading.reference import check_reference, filled_in, without_display
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner
from logitlab.support.errors import CourseError

AS_A_STUDENT = Cell("code", "import os; del os.environ['NBGRADER_EXECUTION']", "as-a-student")
ZERO_ENTRY = """
[[mistake]]
exercise = "average"
name = "the first one only"
hint = "Use them all."
zero = true
code = "def average(z):\\n    return squash(z)[0]"

[[mistake]]
exercise = "average"
name = "squashed after averaging"
hint = "Squash each score first."
main = true
code = "def average(z):\\n    return squash(np.mean(z))"
"""


def squash(*lines):
    return "\n    ".join(["def squash(z):", *lines])


class Marker:
    def __init__(self, assignment, runner):
        self.assignment, self.runner = assignment, runner
        self.reference = check_reference(assignment, runner).runs["tiny"].verdicts

    def cells(self, answers):
        return without_display(filled_in(self.assignment, "tiny", answers))

    def results(self, helper="", **answers):
        """`helper` is a cell of the student's own, above the first answer."""
        cells = self.cells(answers)
        first = next(i for i, cell in enumerate(cells) if cell.is_answer)
        cells.insert(first, Cell("code", helper, "helper"))
        verdicts = self.runner.run(Job("tiny", cells)).verdicts
        return {v.answer: cell_result("tiny", t, v, self.reference[t]) for t, v in verdicts.items()}

    def check(self, name, *, without="", **answers):
        """What the visible check prints in a student's own notebook."""
        cells = [cell for cell in self.cells(answers) if not without or cell.grade_id != without]
        cells.insert(next(i for i, cell in enumerate(cells) if cell.is_test), AS_A_STUDENT)
        outputs = self.runner.run(Job("tiny", cells, marked=False)).outputs
        test = next(cell for cell in cells if cell.grade_id == f"test_{name}")
        return "".join(output["text"] for output in outputs[test.id])


def with_slips(course):
    examples = course.source("tiny") / "tiny_lab" / "examples.py"
    text = examples.read_text().replace(", slip_share=0", "")
    examples.write_text(text.replace('exercise("midpoint"', 'exercise("midpoint", slip_share=0.8'))
    (course.private / "catalogue" / "tiny.toml").write_text(ZERO_ENTRY)
    refresh_support(course, "tiny")
    return Assignment(course, "tiny")


@pytest.fixture(scope="module")
def marker(tiny_template, tmp_path_factory):
    """The tiny course with part marks for slips, and next to no catalogue."""
    course = Course(shutil.copytree(tiny_template, tmp_path_factory.mktemp("hints") / "course"))
    assignment = with_slips(course)
    with open_runner(assignment, best_isolation()) as runner:
        yield Marker(assignment, runner)


SLIPS = {
    "sign": (squash("e = np.exp(z)", "return 1 / (1 + e)"), 2, "signs"),
    "brackets": (squash("e = np.exp(-z)", "return 1 / 1 + e"), 3, "brackets"),
    "print": (squash("s = 1 / (1 + np.exp(-z))", "print(s)"), 3, "Printing"),
    "spelling": (squash("power = np.exp(-z)", "return 1 / (1 + powr)"), 3, "Nothing is called"),
    "caret": (squash("return 1 / (1 + np.e ^ -z)"), 2, "not a power"),
    "colon": ("def squash(z)\n    return 1 / (1 + np.exp(-z))", 1, "colon"),
    "discarded": (squash("e = -z", "np.exp(e)", "return 1 / (1 + e)"), 3, "nothing keeps"),
    "stub left in": (
        squash("raise NotImplementedError()", "return 1 / (1 + np.exp(-z))"),
        2,
        "stub",
    ),
    "misnamed": (RIGHT_SQUASH.replace("squash", "sqash"), 1, "exact name `squash`"),
    "magic": (f"%%time\n{WRONG_SIGN}", 3, "signs"),
    "return in the loop": (
        squash(
            "s = []", "for v in z:", "    s.append(1 / (1 + np.exp(-v)))", "    return np.array(s)"
        ),
        5,
        "indentation",
    ),
    "edits that never end": (
        squash(
            "s, i = np.zeros(len(z)), 0",
            "while i != len(z):",
            "    try: s[i] = 1 / (2 + np.exp(-z[i]))",
            "    except: pass",
            "    i += 1",
            "return s",
        ),
        4,
        "fixed value `2`",
    ),
}


@pytest.mark.parametrize(("source", "line", "words"), SLIPS.values(), ids=SLIPS)
def test_one_slip_earns_half_and_its_line_is_named(marker, source, line, words):
    results = marker.results(squash=source)
    result = results["squash"]
    assert (result.score, result.lines) == (1.5, [line])
    assert words in result.hint
    assert result.checklist()[-1].endswith("(+1.5)")
    assert (results["average"].score, results["midpoint"].score) == (4, 1)
    assert results["average"].hint == ""


def test_two_slips_earn_less_than_either(marker):
    result = marker.results(squash=squash("e = np.exp(z)", "return 1 / (1 + ee)"))["squash"]
    assert (result.score, result.lines) == (0.75, [2, 3])


def test_three_slips_earn_more_than_a_blank(marker):
    three = squash("e = np.exp(-zz)", "s = 1 / (1 + ee)", "print(s)")
    result = marker.results(squash=three)["squash"]
    assert (result.score, result.lines) == (3 / 8, [2, 3, 4])


def test_a_typo_beside_a_deeper_mistake_costs_only_its_share(marker):
    deep = squash("z[:] = 1 / (1 + np.exp(-z))", "return np.asarray(z)")
    alone = marker.results(squash=deep)["squash"]
    both = marker.results(squash=deep.replace("np.exp", "np.epx"))["squash"]
    assert both.score == alone.score / 2 == 1


def test_a_mistake_that_the_lesson_is_about_is_no_slip(marker):
    result = marker.results(average="def average(z):\n    return squash(z.mean())")["average"]
    assert result.score == 1 and "Squash each score first." in result.hint


def test_every_line_that_could_undo_a_slip_is_named(marker):
    source = (
        "def average(z):\n    m = len([z])\n    total = np.sum(squash(z))\n    return total / m"
    )
    result = marker.results(average=source)["average"]
    assert {2, 3} <= {*result.lines} and "any one of these" in result.hint
    assert "out by a factor" not in result.hint


def test_no_line_is_blamed_without_evidence(marker):
    result = marker.results(squash=squash("t = np.arctan(z)", "return np.sinh(t) * t"))["squash"]
    assert (result.score, result.lines, result.cause) == (0, [], "")
    assert (
        result.hint.startswith("With z = [-2, 0, 3]: the result is") and "Line" not in result.hint
    )


def test_a_helper_in_another_cell_is_blamed_and_not_its_caller(marker):
    helper = "def decay(z):\n    np.exp(-z)"
    result = marker.results(helper, squash=squash("e = decay(z)", "return 1 / (1 + e)"))["squash"]
    assert (result.score, result.lines, result.cause) == (1.5, [], "no return")
    assert "Line 2 of the cell that begins `def decay(z):`: `np.exp(-z)`" in result.hint


@pytest.mark.parametrize(
    ("helper", "source", "score"),
    [
        ("", RIGHT_SQUASH.replace("    ", "\u00a0" * 4), 3),
        ("", WRONG_SIGN.replace("    ", "\u00a0" * 4), 1.5),
        ("def one():\n    return\u00a01", RIGHT_SQUASH.replace("1 /", "one() /"), 3),
    ],
)
def test_a_pasted_character_is_named_and_costs_nothing(marker, helper, source, score):
    results = marker.results(helper, squash=source)
    assert [each.score for each in results.values()] == [score, 4, 1]
    assert "U+00A0 (non-breaking space)" in results["squash"].hint


HELPER = "def {f}({a}):\n    {c}\n    return {body}"
ANSWER = "def squash({z}):\n    {c}\n    {e} = {f}({z})\n    return ({gap}1 / (1 +{gap} {e}))"
NAMES = ["save_best", "plot_it", "dump", "os", "fit", "e", "value_1", "sleep", "target", "update"]
REMARKS = ["", "# works on the input(s) given above", '"""Calls open(f), then plt.show()."""']


@settings(max_examples=12)
@given(
    st.sampled_from([("np.exp({a})", 1.5), ("np.epx({a})", 0.75), ("np.tan(np.cos({a}))", 0)]),
    st.permutations(NAMES),
    st.sampled_from(REMARKS),
    st.sampled_from(["", "\n  ", "  # one\n\n"]),
    st.sampled_from(["above", "below", "in its own cell"]),
)
def test_comments_names_layout_and_cells_change_no_mark(marker, work, names, remark, gap, place):
    (body, score), words = work, dict(zip("faze", names, strict=False), c=remark, gap=gap)
    helper, answer = HELPER.format(**words, body=body.format(**words)), ANSWER.format(**words)
    cells = {"above": ["", f"{helper}\n{answer}"], "below": ["", f"{answer}\n\n{helper}"]}
    helper, answer = cells.get(place, [helper, answer])
    assert marker.results(helper, squash=answer)["squash"].score == score


@pytest.mark.parametrize(
    "line",
    [
        "np.save('last.npy', z)",
        "with open('log.txt', 'a') as log: print(z, file=log)",
        "import matplotlib.pyplot as p; figure, axes = p.subplots(); axes.plot(z); p.close(figure)",
    ],
)
def test_an_answer_that_saves_or_draws_is_searched_like_any_other(marker, line):
    result = marker.results(squash=squash(line, "return 1 / (1 + np.exp(z))"))["squash"]
    assert (result.score, result.lines) == (1.5, [3])


def test_the_share_is_the_instructors_setting(marker):
    assert marker.results(midpoint="midpoint = average(-GRID)")["midpoint"].score == 0.8


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("squash", ""),
        ("squash", squash("raise NotImplementedError()")),
        ("squash", squash("return np.array([0.119203, 0.5, 0.952574])")),
        ("squash", "from scipy.special import expit\n" + squash("return expit(-z)")),
        ("average", "def average(z):\n    return z"),
        ("midpoint", "midpoint = 0.5"),
        (
            "midpoint",
            "%%time\nfrom sklearn.utils.extmath import softmax\nmidpoint = softmax([GRID])",
        ),
    ],
)
def test_no_attempt_earns_nothing_and_is_told_why(marker, answer, source):
    result = marker.results(**{answer: source})[answer]
    assert result.score == 0 and result.hint


def test_a_mistake_that_the_catalogue_rules_out_gets_no_share(marker):
    result = marker.results(average="def average(z):\n    return squash(z)[0]")["average"]
    assert (result.score, result.mistake) == (1, "the first one only")


def test_a_search_that_cannot_raise_one_test_goes_on_for_the_sake_of_a_second(tiny_course):
    path = tiny_course.source("tiny") / "tiny.ipynb"
    master = json.loads(path.read_text())
    second = copy.deepcopy(master["cells"][3])
    second["id"] = second["metadata"]["nbgrader"]["grade_id"] = "test_squash_again"
    master["cells"].insert(4, second)
    path.write_text(json.dumps(master))
    easy = 'with student.criterion("Easy", 6):\n        pass\n    with student.criterion("Right'
    edit_master(tiny_course, "test_squash", 'with student.criterion("Right', easy)
    with_slips(tiny_course)
    wrong = squash("return 1 / (1 + np.exp(-z * 2))")
    entry = (
        f'[[mistake]]\nexercise = "squash"\nname = "steep"\nhint = "Steep."\ncode = """{wrong}"""'
    )
    (tiny_course.private / "catalogue" / "tiny.toml").write_text(entry)
    with (path.parent / "tiny_lab" / "examples.py").open("a") as examples:
        examples.write("from .checks import diagnosis\ndiagnosis.BUDGET_FOR_A_GLANCE = 0\n")
    refresh_support(tiny_course, "tiny")
    assignment = Assignment(tiny_course, "tiny")
    with open_runner(assignment, best_isolation()) as runner:
        job = Job("tiny", filled_in(assignment, "tiny", {"squash": wrong}))
        verdicts = runner.run(job).verdicts
    assert verdicts["test_squash"].mistake == "steep"
    assert 1.5 < verdicts["test_squash"].score < verdicts["test_squash_again"].score == 3


def test_a_near_miss_costs_a_little(marker):
    result = marker.results(squash=squash("return np.round(1 / (1 + np.exp(-z)), 3)"))["squash"]
    assert result.score == 2.5
    assert result.checklist()[0].startswith("≈ Right values (1.5 / 2")


def test_code_that_crashed_is_not_said_to_change_its_inputs(marker):
    result = marker.results(squash=squash("if z > 0:", "    return z", "return -z"))["squash"]
    assert "not judged" in result.checklist()[1]
    assert "one True or False" in result.hint and 2 in result.lines


def test_a_flaw_that_passes_its_own_test_costs_no_later_exercise(marker):
    odd = squash("return 1 / (1 + np.exp(-z)) + (len(z) == 6)")
    results = marker.results(squash=odd)
    assert [results[name].score for name in ("squash", "average")] == [3, 4]
    assert results["average"].replaced == ["squash"]


def test_a_substitution_is_listed_only_where_it_mattered(marker):
    alone = "def average(z):\n    return np.mean(1 / (1 + np.exp(-z)))"
    assert marker.results(squash=WRONG_SIGN)["average"].replaced == ["squash"]
    assert marker.results(squash=WRONG_SIGN, average=alone)["average"].replaced == []


def test_a_value_under_a_magic_is_worked_out_again(marker):
    results = marker.results(squash=WRONG_SIGN, midpoint="%%time\nmidpoint = average(GRID)")
    assert results["midpoint"].score == 1


TELLTALE = "seen = []\n" + squash(
    "seen.append(z)", "assert len(z) == 3, seen[-9:]", "return 1 / (1 + np.exp(-z))"
)


def test_a_failure_beyond_the_check_is_shown_on_inputs_that_mark_nobody(marker):
    cells, hints = marker.cells({"squash": TELLTALE}), set()
    for seed in ("one", "another"):
        verdict = marker.runner.run(Job("tiny", cells, seed=seed)).verdicts["test_squash"]
        hints.add(cell_result("tiny", "test_squash", verdict, marker.reference["test_squash"]).hint)
    (hint,) = hints
    assert "passes the visible check" in hint and "With `squash([" in hint
    assert "AssertionError" in hint and "line 4" in hint.lower()


def test_an_input_written_into_the_test_is_never_shown(tiny_course):
    edit_master(
        tiny_course, "test_squash", "student.rng.uniform(-9, 9, 5)", "np.arange(5) + 0.4321"
    )
    assignment = with_slips(tiny_course)
    with open_runner(assignment, best_isolation()) as runner:
        hint = Marker(assignment, runner).results(squash=TELLTALE)["squash"].hint
    assert "Right values" in hint and "4321" not in hint


def test_a_hidden_input_that_was_left_in_a_file_is_not_passed_on(marker):
    keeping = "import pathlib\nkept = pathlib.Path('kept')\n" + squash(
        "kept.write_text((kept.read_text() if kept.exists() else '') + f'<{z[0]}>')",
        "assert len(z) == 3, kept.read_text()",
        "return 1 / (1 + np.exp(-z))",
    )
    hint = marker.results(squash=keeping)["squash"].hint
    assert "it raises AssertionError." in hint and ">" not in hint


def test_what_is_said_beside_a_reference_is_not_passed_on(marker):
    prying = "def average(z):\n    squash(z)\n    raise ValueError([c for c in In if '#' * 3 in c])"
    hint = marker.results(squash=WRONG_SIGN, average=prying)["average"].hint
    assert "line 3" in hint.lower() and "np.exp(-z)" not in hint


def test_a_second_mistake_is_described_although_the_first_was_replaced(marker):
    summed = "def average(z):\n    return np.sum(squash(z))"
    hint = marker.results(squash=WRONG_SIGN, average=summed)["average"].hint
    assert "With z = [1, 2]: the result should be 0.805928, and isn't." in hint


def test_a_failure_of_the_stand_in_probe_is_no_verdict(marker):
    broken = f"{RIGHT_SQUASH}\ntiny_lab.examples.checker.stand_in = None"
    with pytest.raises(CourseError, match="banned libraries"):
        marker.results(squash=broken)


def test_an_ordinary_kernel_gives_the_same_part_marks(marker):
    answers = {
        "squash": WRONG_SIGN,
        "average": "def average(z):\n    return round(np.mean(squash(z)), 3)",
        "midpoint": "midpoint = average(-GRID)",
    }
    job = Job("tiny", marker.cells(answers))
    for in_kernel in (False, True):
        verdicts = marker.runner.run(replace(job, in_kernel=in_kernel)).verdicts
        scores = {test: verdict.score for test, verdict in verdicts.items()}
        assert scores == dict(zip(FULL, (1.5, 3, 0.8), strict=True))
    unexplained = marker.runner.run(replace(job, explained=False)).verdicts
    assert not any(verdict.score for verdict in unexplained.values())


def test_the_check_names_the_line_and_shows_prints_but_not_the_fix(marker):
    shown = marker.check("squash", squash=squash("print('z is', z)", "return 1 / (1 + np.exp(z))"))
    assert "Line 3: `return 1 / (1 + np.exp(z))`" in shown and "-z" not in shown
    assert shown.count("z is [-2.") == 1


def test_the_check_blames_the_line_that_passed_bad_input_on(marker):
    shown = marker.check("average", average="def average(z):\n    return np.mean(squash(list(z)))")
    assert "Line 2: `return np.mean(squash(list(z)))`" in shown


def test_the_check_says_which_cell_has_not_run(marker):
    shown = marker.check("average", without="squash")
    assert shown.startswith("○ average needs squash, and the cell that defines it hasn't run")


def test_the_search_leaves_the_notebook_as_it_was(marker):
    wrong = "data = np.ones(3)\n" + squash("data[0] = 1", "return np.tan(z) * data")
    average = "def average(z):\n    print(data, squash(np.zeros(3)))"
    # Were the search to leave an edit behind, this would print something else.
    cells = [
        *marker.cells({"squash": wrong, "average": average}),
        Cell("code", "average(0)", "end"),
    ]
    cells.insert(next(i for i, cell in enumerate(cells) if cell.is_test), AS_A_STUDENT)
    outputs = marker.runner.run(Job("tiny", cells, marked=False)).outputs
    assert outputs["end"][0]["text"] == "[1. 1. 1.] [0. 0. 0.]\n"


def test_a_check_leaves_nested_data_and_files_as_they_were_and_keeps_no_fix(marker):
    wrong = "hist = {'loss': []}\nopen('log.txt', 'w').write('mine')\n" + squash(
        "hist['loss'].append(1)",
        "open('log.txt', 'a').write('more'), np.save('best.npy', z)",
        "return 1 / (1 + np.exp(z))",
    )
    look = "import glob; print(hist, open('log.txt').read(), glob.glob('*.npy'))"
    cells = marker.cells({"squash": wrong})
    first = next(i for i, cell in enumerate(cells) if cell.is_test)
    kept = Cell("code", "print(tiny_lab.examples.checker.latest)", "kept")
    cells[first:] = [AS_A_STUDENT, cells[first], Cell("code", look, "end"), kept]
    outputs = marker.runner.run(Job("tiny", cells, marked=False)).outputs
    assert "Line 6" in outputs[cells[first + 1].id][0]["text"]
    assert outputs["end"][0]["text"] == "{'loss': []} mine []\n"
    assert "Line 6" in outputs["kept"][0]["text"] and "(-" not in outputs["kept"][0]["text"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (RIGHT_SQUASH.replace("squash", "Squash"), "sets `Squash`"),
        (squash("s = 1 / (1 + np.exp(-z))", "raise NotImplementedError()"), "line 3"),
        (RIGHT_SQUASH.replace(" / ", "\u00a0/ "), "non-breaking space"),
    ],
)
def test_the_check_does_not_call_written_work_unwritten(marker, source, words):
    shown = marker.check("squash", squash=source)
    assert shown.startswith("✗ squash") and words.lower() in " ".join(shown.lower().split())


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ("half = GRID[99]\nmidpoint = average(GRID)", "Line 1: `half = GRID[99]`"),
        ("midpoint = average(GRID", "syntax error"),
    ],
)
def test_a_value_whose_cell_has_since_failed_does_not_pass(marker, broken, words):
    check = "tiny_lab.check('midpoint')"
    added = [Cell("code", each, f"own-{i}") for i, each in enumerate([check, broken, check])]
    cells = [*marker.cells({}), AS_A_STUDENT, *added]
    outputs = marker.runner.run(Job("tiny", cells, marked=False)).outputs
    assert outputs["own-0"][0]["text"].startswith("✓")
    assert outputs["own-2"][0]["text"].startswith("✗") and words in outputs["own-2"][0]["text"]


def test_a_check_leaves_the_students_random_draws_as_they_were(marker):
    draws = "import random, tiny_lab\nnp.random.seed(5), random.seed(5)\n{}\n"
    draws += "print(np.random.rand(), random.random())"
    added = [
        Cell("code", draws.format(between), name)
        for name, between in (("alone", ""), ("checked", "tiny_lab.check('squash')"))
    ]
    cells = [*marker.cells({"squash": WRONG_SIGN}), AS_A_STUDENT, *added]
    outputs = marker.runner.run(Job("tiny", cells, marked=False)).outputs
    alone, checked = (outputs[cell.id][-1]["text"] for cell in added)
    assert "Line 2" in checked and checked.endswith(alone)


def test_released_results_hold_no_formula(marker):
    stored = json.loads(marker.assignment.support["tiny_lab/expected.json"])["exercises"]
    assert stored["squash"]["given"] == ["def squash(z):"]
    assert "exp(" not in json.dumps(stored)
