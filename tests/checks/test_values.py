"""Every kind of value survives the trip from a student's process, and differs in its own terms."""

import datetime
import json
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from logitlab.checks.plots import drop_unasked, result_or_plot
from logitlab.checks.values import decode, difference, encode, parts, uncomparable
from logitlab.marking.counterexample import _first_difference

matplotlib.use("agg")
from matplotlib import pyplot as plt

TABLE = pd.DataFrame({"city": ["x", None, "z"], "mean_income": [1.5, np.nan, 3]}, index=[4, 2, 7])
X, Y, GROUP = np.array([3.0, 1, 2, 4]), np.array([1.0, 5, 2, 8]), np.array([0, 1, 1, 0])
MONTHLY = pd.Series(Y, pd.date_range("2020", periods=4, freq="ME"))
COUNTS = pd.Series([3, 1, 2], ["b", "a", "c"])


def sent(value):
    return decode(json.loads(json.dumps(encode(value))))


def told(got, expected):
    """The difference, after checking that the parts agree with it."""
    got, expected = sent(got), sent(expected)
    whole = difference(got, expected, 1e-6, 1e-9)
    wrong = [
        part for part in parts(got, expected) if difference(part.got, part.expected, 1e-6, 1e-9)
    ]
    assert bool(wrong) == bool(whole)
    return whole


cells = st.sampled_from([0, 1, 2.5, float("nan"), None, "a", "b"])
labels = st.lists(st.sampled_from([0, 1, "p", "q"]), min_size=2, max_size=2)
rows = st.lists(cells, min_size=2, max_size=2)
values = st.one_of(
    cells,
    st.sets(st.sampled_from([1, 2, "a", (1, 2)])),
    st.dictionaries(st.sampled_from([1, "1", (1, 2)]), cells),
    st.tuples(cells, cells),
    st.builds(pd.Series, rows, labels),
    st.builds(pd.DataFrame, st.tuples(rows, rows).map(list), labels, labels),
    st.lists(st.integers(0, 2), min_size=2, max_size=2).map(lambda row: sparse.csc_matrix([row])),
)


@settings(max_examples=200)
@given(values, values)
def test_a_value_equals_itself_and_comparing_any_two_is_symmetric(first, second):
    assert told(first, first) is None
    assert (told(first, second) is None) == (told(second, first) is None)


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (TABLE[["mean_income", "city"]].rename_axis("id"), TABLE),
        (TABLE.convert_dtypes(), TABLE.astype({"city": "category"})),
        (COUNTS * 1.0, COUNTS.rename("n")),
        (*[TABLE.groupby([pd.cut([1, 5, 9], 2), [1, 1, 2]], observed=True).count()] * 2,),
        (*[pd.Series([1, 2], pd.date_range("2020-01-01", periods=2))] * 2,),
        (TABLE.columns, ["city", "mean_income"]),
        (pd.Timestamp("2020-01-02"), datetime.datetime(2020, 1, 2)),
        (
            sparse.coo_array(([1, 1, 0], ([0, 0, 1], [1, 1, 0]))),
            sparse.lil_matrix([[0, 2], [0, 0]]),
        ),
        ({0.1 + 0.2, "a"}, frozenset({0.3, "a"})),
        ({np.int64(1): np.bool_(True)}, {1: True}),
    ],
)
def test_the_same_value_in_another_form_is_right(got, expected):
    assert told(got, expected) is None
    assert difference(sent(got), expected, 1e-6, 1e-9) is None


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        (TABLE[["city"]], TABLE, "is missing the column `mean_income`"),
        (TABLE.assign(extra=1), TABLE, "has the column `extra`, which it shouldn't"),
        (
            TABLE.set_axis(["city", "m"], axis=1),
            TABLE,
            "column `m`, which should have the name `me",
        ),
        (TABLE[["city"]].assign(m=1), TABLE, "is missing the column `mean_income`"),
        (TABLE.head(2), TABLE, "has 2 rows, but should have 3"),
        (TABLE.sort_index(), TABLE, "has its rows in the order [2, 4, 7]"),
        (TABLE.reset_index(drop=True), TABLE, "labelled [0, 1, 2], but should be labelled [4"),
        (TABLE.fillna({"mean_income": 0}), TABLE, "`mean_income` that is 0 in the row 2"),
        (COUNTS.to_numpy(), COUNTS, "is an array of shape (3,), but should be a Series"),
        (COUNTS + 1, COUNTS, "is 4 in the row 'b', but should be 3"),
        (sparse.eye(2) * 2, sparse.eye(2), "is 2 at [0, 0], but should be 1"),
        (np.eye(2), sparse.eye(2), "but should be a sparse matrix of shape (2, 2)"),
        ({1}, {1, 2}, "is missing 2"),
        ({"1": 0}, {1: 0}, "has the keys ['1'], but should have [1]"),
        (True, False, "is True, but should be False"),
    ],
)
def test_a_difference_is_told_in_its_kinds_terms(got, expected, words):
    assert words in told(got, expected)


@pytest.mark.parametrize("value", [object(), [len], {"a": iter([])}, {len}, pd.Series([len])])
def test_what_cannot_be_compared_does_not_even_equal_itself(value):
    assert uncomparable(sent(value)) and told(value, value)


def test_a_factor_is_named_only_if_every_entry_has_it():
    right = np.array([0.1, 1.0])
    assert "2 times too large" in difference(2 * right, right, 0.01, 0.02)
    assert "times" not in difference(np.array([0.08, 0.9]), right, 0.01, 0.02)


def scatter():
    plt.scatter(X, Y, c=GROUP)
    plt.xlabel("Age")


def by_group():
    for group in (1, 0):
        plt.plot(X[group == GROUP], Y[group == GROUP], "s")
    plt.gca().set(xlabel="age ", title="Mine")
    plt.show()
    plt.close()


def with_guide(guide, *arguments, draw=plt.plot):
    return lambda: [draw(X, Y), guide(*arguments)]


def curve(points, power=2):
    return lambda: plt.plot(xs := np.linspace(0, 1, points), xs**power)


@pytest.mark.parametrize(
    ("draw", "right", "words"),
    [
        (by_group, scatter, None),
        (lambda: plt.scatter(Y, X), scatter, "x and y swapped"),
        (lambda: plt.scatter(X, Y + 1), scatter, "has no point at (1, 5)"),
        (lambda: plt.scatter(X, Y, c=X), scatter, "colours group them wrongly"),
        (lambda: plt.scatter(X, Y, c=GROUP), scatter, "is missing the x label 'Age'"),
        (lambda: plt.plot(X, Y, "o-"), scatter, "shows no points, but should show 4"),
        (COUNTS.plot.barh, lambda: plt.bar(COUNTS.index, COUNTS), None),
        (pd.Series(Y, X * 10).plot.bar, lambda: plt.bar(X * 10, Y), None),
        ((COUNTS * 2).plot.bar, COUNTS.plot.bar, "has a bar of 2 for a, which should be 1"),
        (lambda: plt.stairs(*np.histogram(Y, 3)), lambda: pd.Series(Y).hist(bins=3), None),
        (lambda: plt.pie(X**2), lambda: plt.pie(X), "has a bar of"),
        (lambda: plt.hist(Y, 3, histtype="step"), lambda: plt.hist(Y, 3), None),
        (MONTHLY.plot, lambda: plt.plot(MONTHLY), None),
        (curve(50), curve(200), None),
        (curve(50, 3), curve(200), "is missing the line of 200 points"),
        (lambda: plt.hlines(2, 0, 9), lambda: plt.axhline(2), None),
        (with_guide(plt.hlines, 4, 1, 4), with_guide(plt.axhline, 4), None),
        (with_guide(plt.plot, X, [4] * 4), with_guide(plt.axhline, 4), None),
        (with_guide(plt.axvline, 2), with_guide(plt.vlines, 2, 1, 8), None),
        (with_guide(plt.hlines, 4, 0, 1), with_guide(plt.axhline, 4), "at 4 across the data"),
        (with_guide(plt.axvline, 4), with_guide(plt.axhline, 4), "missing a horizontal line at 4"),
        (lambda: plt.vlines(X, 0, Y + 1), lambda: plt.vlines(X, 0, Y), "is missing the line"),
        (
            lambda: [plt.plot(MONTHLY), plt.plot(MONTHLY.index, [4] * 4)],
            lambda: MONTHLY.plot().axhline(4),
            None,
        ),
        (lambda: plt.pcolormesh(np.eye(2)), lambda: plt.imshow(np.eye(2)), None),
    ],
)
def test_plots_are_compared_by_what_they_show(draw, right, words):
    def drawn(function):
        return result_or_plot(lambda: [function(), None][1])

    text = told(drawn(draw), drawn(right))
    assert words in text if words else text is None
    assert plt.get_fignums() == []


def right_parts(got, expected):
    found = parts(sent(got), sent(expected))
    return [part.name for part in found if not difference(part.got, part.expected, 1e-6, 1e-9)]


def test_a_reference_line_is_right_by_itself():
    got = result_or_plot(with_guide(plt.axhline, 4, draw=plt.scatter))
    right = result_or_plot(with_guide(plt.axhline, 4))
    assert right_parts(got, right) == ["Shows the right reference lines"]


def test_a_hidden_tables_example_names_the_cell_and_quotes_no_text():
    wrong = TABLE.assign(mean_income=[1.5, np.nan, 9])
    assert "`mean_income` that is 9 in the row 7" in _first_difference(wrong, TABLE, {})
    assert _first_difference(TABLE.assign(city="secret"), TABLE, {}) == "is wrong"


def test_a_misnamed_column_stands_for_one_missing_column():
    right = pd.DataFrame({"a": X, "b": Y, "c": Y})
    got = pd.DataFrame({"q": Y, "p": X})[::-1]
    assert right_parts(got, right) == [f"Has the right values for `{name}`" for name in "ab"]


def test_only_the_labels_that_the_solution_sets_are_asked_for():
    code = "pd.DataFrame({'a': X, 'b': Y}).plot(x='a', ylabel='Height')"
    right = sent(result_or_plot(lambda: eval(code)))
    drop_unasked(code, right)
    assert (right.panels[0].labels, right.panels[0].legend) == ({"y label": "Height"}, [])


def test_a_plot_that_shows_no_data_cannot_be_compared():
    assert "no points" in uncomparable(sent(result_or_plot(plt.subplots)))


def test_no_library_is_loaded_until_its_kind_of_value_is_met():
    code = (
        "import sys\nfrom logitlab.checks.values import decode, difference, encode\n"
        "value = decode(encode([{1: (2.0, {3})}, object()]))\ndifference(value, value, 0, 0)\n"
        "print([name for name in ('pandas', 'scipy', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
