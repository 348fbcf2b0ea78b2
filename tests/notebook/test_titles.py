from hypothesis import given
from hypothesis import strategies as st

from logitlab.notebook.cells import Cell
from logitlab.notebook.titles import titles_in

KINDS = {
    "heading": ("markdown", "## 2. Sorting (3 points)", {}),
    "function": ("code", "def helper(x): ...\ndef merge(a, b): ...", {"solution": True}),
    "variable": ("code", "work = 1\ntotal = work", {"solution": True}),
    "question": ("markdown", "Because.", {"solution": True, "grade": True}),
    "test": ("code", "assert merge([], []) == total", {"grade": True}),
}


def titles_of(*kinds):
    """The titles of the cells that carry points, all with ids as the toolbar makes them."""
    cells, answer_of, answer = [], {}, ""
    for number, (kind, source, flags) in enumerate(map(KINDS.get, kinds)):
        name = f"cell-a2efd815d6fb32{number:02}"
        cells.append(Cell(kind, source, metadata={"nbgrader": flags | {"grade_id": name}}))
        if cells[-1].is_test:
            answer_of[name] = answer
        elif kind == "code":
            answer = name
    titles = titles_in(cells, answer_of)
    return [titles[cell.grade_id] for cell in cells if cell.is_test or cell.is_manual]


def test_a_result_is_headed_by_its_section_or_by_what_is_tested():
    assert titles_of("heading", "function", "test") == ["Sorting"]
    assert titles_of("heading", "function", "test", "test", "variable", "test", "question") == [
        "Sorting: merge (test 1)",
        "Sorting: merge (test 2)",
        "Sorting: total",
        "Sorting: the question",
    ]
    assert titles_of("function", "test", "question") == ["merge", "question"]


@given(st.lists(st.sampled_from(list(KINDS)), max_size=12))
def test_titles_are_distinct_and_never_a_made_up_id(kinds):
    titles = titles_of(*kinds)
    assert len(set(titles)) == len(titles) and all(titles)
    assert "cell-" not in "".join(titles)
