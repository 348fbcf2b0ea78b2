"""An answer that is a value is worked out again from the statements that led to it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.checks.rerun import depends_on, rerun
from logitlab.checks.watch import Notebook

LOAD = "import numpy as np\ndef load():\n    return np.array([1, 2]), np.array([7])"
GIVEN = [LOAD, "train, test = load()"]
OTHER = np.array([10, 20])


def ran(*cells):
    namespace = {"In": []}
    for cell in [*GIVEN, *cells]:
        namespace["In"].append(cell)
        exec(cell.removeprefix("%%time\n"), namespace)
    return Notebook(namespace)


@pytest.mark.parametrize(
    "cells",
    [
        ["total = train.sum()"],
        ["%%time\ntotal = train.sum()"],
        ["total = 3", "parts = list(train)", "print(test)", "total = sum(parts)"],
        ["parts = []", "for x in train:\n    parts.append(x)", "total = sum(parts)"],
        ["total = 0\nfor x in train:\n    total += x\n    print(test)"],
        ["def add():\n    return sum(parts)", "parts = list(train)\ntotal = add()"],
        ["parts = list(train)\ndef add(parts=parts):\n    return sum(parts)\ntotal = add()"],
        ["from functools import cache\n@cache\ndef add():\n    return train.sum()\ntotal = add()"],
        ["def add():\n    global total\n    total = train.sum()", "add()"],
        ["def fill(into):\n    into += list(train)", "xs = []\nfill(xs)\ntotal = sum(xs)"],
        ["mine, _ = load()\ntotal = mine.sum()"],
        ["train = train[::-1] * 2\ntotal = train.sum() // 2"],
    ],
)
def test_honest_work_follows_the_data(cells):
    nb = ran(*cells)
    before = dict(vars(nb))
    assert rerun(nb, "total", train=OTHER) == (30,)
    assert not depends_on(nb, "total", test=OTHER)
    assert nb.total == 3 and vars(nb).keys() == before.keys()
    assert all(vars(nb)[name] is value for name, value in before.items())


@pytest.mark.parametrize("cell", ["total = 3", "total = train.sum()\nprint(total)\ntotal = 3"])
def test_a_pasted_value_stays_as_it_was(cell):
    assert rerun(ran(cell), "total", train=OTHER) == (3,)


def test_only_real_use_of_an_array_counts():
    assert depends_on(ran("limit = test.max()", "total = limit - 4"), "total", test=OTHER)
    shown = "for _ in range(2):\n    total = np.random.rand()\n    print(test)"
    assert not depends_on(ran(shown), "total", test=OTHER)


def test_a_function_that_was_put_in_its_place_is_kept():
    nb = ran("def add(xs):\n    return 0", "total = add(train)")
    nb.add = sum
    assert rerun(nb, "total", train=OTHER) == (30,)


VARIABLES = st.sampled_from("abc")
TERMS = VARIABLES | st.sampled_from(["train.sum()", "test.sum()", "1"])
FORMS = st.sampled_from(["{} = {} + {}", "{} += {} - {}", "if {1} > 4:\n    {0} = {2}"])


@given(st.lists(st.builds(str.format, FORMS, VARIABLES, TERMS, TERMS), max_size=8))
def test_it_agrees_with_running_everything_again(cells):
    cells = ["a = b = c = 0", *cells]
    assert rerun(ran(*cells), "a", train=OTHER) == (ran("train = train * 10", *cells).a,)
