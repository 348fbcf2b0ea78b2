"""The points in a released notebook's text are those of its cells."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from logitlab.notebook.points import write_points

TABLE = """| Section | You write | Points |
|---|---|---|
| 1. First | `f` | @ |
| 2. Second | `g` | @ |
| 3 to 4. Thinking | Two answers | @ |
| **Total** | | **@** |"""
TITLES = ["First", "Second", "Third", "Fourth"]


def lesson(points, figure, *, renumber=False):
    """`points` has None for a section that was taken out."""
    cells = [new_markdown_cell(TABLE.replace("@", figure))]
    kept = [(n, each) for n, each in enumerate(points) if each is not None]
    for place, (number, worth) in enumerate(kept):
        heading = f"## {(place if renumber else number) + 1}. {TITLES[number]} ({figure} points)"
        cells.append(new_markdown_cell(f"{heading}\n\n**Written answer ({figure} points).** Why?"))
        cells.append(new_code_cell(metadata={"nbgrader": {"grade": True, "points": worth}}))
    return new_notebook(cells=cells)


def written(notebook, *, correct=True):
    write_points(notebook, 100, correct=correct)
    return "\n".join(cell.source for cell in notebook.cells)


@given(
    st.lists(st.sampled_from([None, 1, 2.5, 7, 10]), min_size=4, max_size=4).filter(any),
    st.sampled_from(["{{points}}", "4"]),
    st.booleans(),
)
def test_headings_labels_and_table_follow_the_cells(points, figure, renumber):
    text = written(lesson(points, figure, renumber=renumber))
    kept = [each for each in points if each]
    assert [float(n) for n in re.findall(r"## .*\((\S+) point", text)] == kept
    assert [float(n) for n in re.findall(r"answer \((\S+) point", text)] == kept
    *rows, total = (float(n) for n in re.findall(r"\| \**([\d.]+)\** \|$", text, re.MULTILINE))
    assert sum(rows) == total == sum(kept)
    assert "(1 points)" not in text
    assert ("`g`" in text) == bool(points[1])


@pytest.mark.parametrize("total", ["{{total}}", "{{points}}"])
def test_a_new_section_gets_its_row_in_order_and_above_the_total(total):
    notebook = lesson([1, 2, 3, 4], "{{points}}")
    rows = ["| Section | Points |", "|-|-|", "| 1. First | @ |", "| 3. Third | @ |"]
    table = "\n".join([*rows, f"| **Total** | **{total}** |"])
    notebook.cells[0].source = table.replace("@", "{{points}}")
    assert re.findall(r"(\d+)\** \|$", written(notebook), re.MULTILINE) == [
        "1",
        "2",
        "3",
        "4",
        "10",
    ]


@pytest.mark.parametrize(("worth", "wording"), [(4, "Three of"), (9, "Some of")])
def test_a_typed_share_lasts_only_while_its_section_is_worth_the_same(worth, wording):
    notebook = lesson([worth], "4")
    notebook.cells[1].source += "\n\nThree of the points are for speed."
    assert f"{wording} the points" in written(notebook)


@pytest.mark.parametrize("source", ["## Bonus (5 points)", "{{ name }}", "| a | Points |\n|-|-|"])
def test_a_plain_assignments_own_text_is_left_alone(source):
    assert written(new_notebook(cells=[new_markdown_cell(source)]), correct=False) == source


def test_a_row_is_not_kept_for_another_section_that_took_its_number():
    notebook = lesson([1, 2], "{{points}}")
    notebook.cells[0].source = notebook.cells[0].source.replace(
        "Second | `g`", "Why? Misled | Words"
    )
    text = written(notebook)
    assert "| 2. Second | | 2 |" in text and "Words" not in text
