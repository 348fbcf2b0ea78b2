"""The parts of the search that need no course: edits, crashes, limits and history."""

import ast
import inspect
import textwrap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.checks.crashes import explain_crash
from logitlab.checks.exercise import Example
from logitlab.checks.lineage import defining_cell
from logitlab.checks.names import plain_python
from logitlab.checks.slips.edit import Slip
from logitlab.checks.slips.edits import small_edits
from logitlab.checks.slips.program import syntax_error
from logitlab.checks.slips.scope import Clues
from logitlab.checks.slips.search import Case, Search
from logitlab.checks.slips.syntax import retyped, syntax_edits
from logitlab.checks.steps import Endless, Steps
from logitlab.course.result import CellResult

# Code of every sort, written with no thought of this search.
FUNCTIONS = [
    member
    for module in (ast, inspect, textwrap)
    for _, member in inspect.getmembers(module, inspect.isfunction)
    if member.__module__ == module.__name__ and len(inspect.getsource(member)) < 1500
]


@settings(max_examples=40)
@given(st.sampled_from(FUNCTIONS), st.none() | st.integers(1, 12), st.none() | st.integers(0, 1500))
def test_any_code_has_the_same_edits_every_time(function, crash, cut):
    source = f"# λ²\n{textwrap.dedent(inspect.getsource(function))}"
    if cut is not None:
        source = source[:cut] + source[cut + 1 :]
    edits = small_edits(source, Clues(crash=crash))
    assert edits == small_edits(source, Clues(crash=crash))
    assert [edit.rank for edit in edits] == sorted(edit.rank for edit in edits)
    for edit in edits[:50]:
        assert all(0 < line <= source.count("\n") + 1 for line in edit.lines)
        assert edit.applied_to(source).split("\n")[0] == source.split("\n")[0] or 1 in edit.lines


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("y = 'é' + a - b", "y = 'é' + a + b"),
        ("y = x.sum()", "y = x.sum(axis=0)"),
        ("y = -a * b + c", "y = -(a * b + c)"),
        ("y = np.ln(a) + np.ln(b)", "y = np.log(a) + np.log(b)"),
        ("for i in range(n + 1):\n    y = i", "for i in range(n):\n    y = i"),
        ("for i in n:\n    a = i\ny = a", "for i in n:\n    a = i\n    y = a"),
        ("y = []\ny = y.append(1)", "y = []\ny.append(1)"),
        ("if a = b:\n    y = 1", "if a == b:\n    y = 1"),
    ],
)
def test_a_common_slip_is_one_edit_from_right(wrong, right):
    versions = set()
    error = syntax_error(wrong)
    for edit in syntax_edits(wrong, error) if error else small_edits(wrong):
        try:
            versions.add(ast.dump(ast.parse(edit.applied_to(wrong))))
        except SyntaxError:
            continue
    assert ast.dump(ast.parse(right)) in versions


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sigmod(1)", "Nothing is called `sigmod`"),
        ("wider = b", "`b` has no quotation marks"),
        ("y = b + 1", "Nothing is called `b`"),
        ("np.ln(1)", "numpy has nothing called `ln`"),
        ("if np.ones(2) > 0: pass", "one True or False"),
        ("a, b = 1, 2, 3", "than the 2 names"),
        ("w, b = {'w': 1, 'b': 2}\nw - 0.5", "gives its keys"),
        ("(1, 2) < 0.5", "A tuple is used as one number"),
        ("0.5 ^ 2", "not a power"),
        ("np.ones(2) ^ 2", "not a power"),
        ("np.ones(2) + np.ones(3)", "(2,) and (3,)"),
        ("np.ones((2, 3)) @ np.ones(2)", "a size of 3 meets a size of 2"),
        ("np.ones(3)[: 3 / 2]", "whole number"),
        ("x = [].append(1)\nlen(x)", "None"),
        ("if True\n    pass", "colon"),
        ("x\u00a0= 1", "U+00A0 (non-breaking space)"),
        ("x = “a”", "“ U+201C (left double quotation mark)"),
    ],
)
def test_a_crash_is_put_in_a_teachers_words(code, words):
    with pytest.raises(Exception) as raised:
        exec(code, {"np": np})
    assert words in explain_crash(raised.value)


def test_an_answer_that_is_a_plot_is_searched_with_its_drawing():
    def notebook(cell):
        namespace = {"__name__": "__main__", "In": [cell]}
        exec(cell, namespace)
        return namespace

    right = (
        "from matplotlib.figure import Figure\ndef draw(x, y):\n    ax = Figure().subplots()\n"
        "    ax.scatter(x, y)\n    return ax"
    )
    wrong = right.replace("scatter(x, y)", "scatter(y, x)")
    example = Example("", lambda nb: {"": nb.draw([1, 2], [5, 3])}, 1e-5, 1e-6, False, "")
    cases = [Case(example, example.observe(notebook(right)), steps=5, effort=5000)]
    search = Search(notebook(wrong), ["draw"], wrong, cases, may_draw=True)
    lines = [line.number for fix in search.fixes([0]) for line in fix.pointers[0].lines]
    assert search.error is None and 4 in lines


SMOOTHER = """class Smoother:
    def __init__(self, alpha):
        self.alpha = alpha

    def fit(self, x):
        self.level = x[0]
        for v in x[1:]:
            self.level = self.alpha * v + (1 - self.alpha) * self.level
        return self
"""


@pytest.mark.parametrize(
    ("old", "new", "slip"),
    [
        ("return self", "", Slip.RETURN),
        ("self.alpha * v + (1 - self.alpha)", "v * (1 - self.alpha) + self.alpha", Slip.ORDER),
        ("x[0]", "0", Slip.FIXED),
    ],
)
def test_one_edit_mends_a_slip_in_a_class(old, new, slip):
    def level(nb):
        return {"the result": nb.Smoother(0.3).fit(np.array([1.0, 3, 8])).level}

    example, namespace = Example("", level, 1e-5, 1e-6, quiet=False, advice=""), {}
    exec(SMOOTHER, namespace)
    case = Case(example, example.observe(namespace), 20)
    exec(cell := SMOOTHER.replace(old, new), namespace)
    [fix] = Search(namespace | {"In": [cell]}, ["Smoother"], cell, [case]).fixes([0])
    assert fix.is_whole and [each.slip for each in fix.pointers] == [slip]


def test_an_endless_loop_is_cut_at_the_same_step_whatever_it_catches():
    def turns():
        namespace = {"n": 0}
        with pytest.raises(Endless), Steps(namespace, 500).counting():
            exec("while True:\n    try: n += 1\n    except Exception: pass", namespace)
        return namespace["n"]

    assert 0 < turns() == turns() <= 500


@pytest.mark.parametrize(
    "cell",
    [
        "%%time\nx = 1",
        "%%capture out\nx = 1",
        "\n%time x = 1",
        "get_ipython().run_cell_magic('timeit', '-n 1', 'x = 1\\n')\n",
    ],
)
def test_a_magic_hides_no_code_and_moves_no_line(cell):
    assert plain_python(cell).rstrip() == "\nx = 1"
    assert defining_cell({"In": ["x = 0", cell, "print(x)"]}, ["x"]) == plain_python(cell)


@pytest.mark.parametrize(
    ("pasted", "typed"),
    [
        ("if x:\n\u00a0\u00a0y = 1 − x", "if x:\n  y = 1 - x"),
        ("d[“w”], d[‘b’] = 'it’s', 1  # “so”", "d[\"w\"], d['b'] = 'it’s', 1  # “so”"),
        ("y = x²", "y = x²"),
    ],
)
def test_only_the_characters_that_python_refuses_are_retyped(pasted, typed):
    assert retyped(pasted) == typed


@pytest.mark.parametrize(("score", "last"), [(3, "✗ b (0 / 5)"), (4, "(+1)"), (2, "(-1)")])
def test_a_checklist_accounts_for_the_score(score, last):
    result = CellResult("n", "t", score, criteria=[("a", 3, True), ("b", 5, False)])
    assert result.checklist()[-1].endswith(last)
