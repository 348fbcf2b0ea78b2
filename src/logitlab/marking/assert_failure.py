"""What a student is told of an assert test that raised. Nothing of a hidden part is in it."""

import ast
import re
from itertools import takewhile
from typing import TYPE_CHECKING

from logitlab.checks.names import DEFINITIONS, names_in, parsed, plain_python, statements
from logitlab.marking.asserts import error_in
from logitlab.notebook.cells import Cell, Output, as_text

if TYPE_CHECKING:
    from logitlab.course.assignment import Assignment

UNWRITTEN = "The test uses an answer that isn't written yet: it raised NotImplementedError."
MOST_LINES, LONGEST_LINE = 12, 200


def describe_failure(
    assignment: "Assignment", notebook: str, test: Cell, answer: str, parts: list[list[Output]]
) -> str:
    """Describe a failure from the outputs of the visible part, and the hidden one if reached."""
    error = error_in(parts[-1]) or {}
    kind = as_text(error.get("ename"))[:100]
    if kind == "NotImplementedError":
        return UNWRITTEN
    if len(parts) > 1:
        return _hidden_failure(kind, assignment.masters[notebook].answers.get(answer, ""))
    return _visible_failure(assignment, notebook, test, error)


def _hidden_failure(kind: str, solution: str) -> str:
    if kind == "AssertionError" or not kind.isidentifier():
        seen = "A hidden test got a wrong result."
    else:
        seen = f"A hidden test ended with {kind}."
    if any(each.is_definition for each in statements(solution)):
        return f"{seen} Try other inputs, and the edge cases in the text."
    return f"{seen} Compare your result with all that the text asks for."


def _visible_failure(assignment: "Assignment", notebook: str, test: Cell, error: Output) -> str:
    """Return the statement that failed, its values, and the message of its author or of Python."""
    kind, message = as_text(error.get("ename"))[:100], as_text(error.get("message")).strip()
    number, reported = error.get("line"), error.get("values")
    quoted = _statement_at(test.source, number) if isinstance(number, int) else []
    lines = [f"The test that you can see failed{' here:' if quoted else '.'}", *quoted]
    details = []
    for pair in reported if isinstance(reported, list) else []:
        if isinstance(pair, list) and len(pair) == 2:
            details.append(_labelled(f"`{as_text(pair[0])}` is", as_text(pair[1])))
    if kind != "AssertionError":
        details.append(_labelled("It raised", f"{kind}: {message}".rstrip(": ")))
        details.append([as_text(error.get("advice"))[:500]])
    elif message:
        details.append(_labelled("The test says", message))
    names, literals = _left_by_hidden_parts(assignment, notebook, test)
    if not names & names_in(test.source).reads:
        lines += [line for each in details if not literals.search(" ".join(each)) for line in each]
    return "\n".join(filter(None, lines))


def _statement_at(source: str, number: int) -> list[str]:
    """Quote the whole statement on a line, or the `try` that it concludes."""
    code = plain_python(source)
    # IPython drops the blank lines at a cell's top before it counts.
    number += source[: len(source) - len(source.lstrip())].count("\n")
    found = [
        node
        for node in ast.walk(parsed(code) or ast.Module([], []))
        if isinstance(node, ast.stmt) and node.lineno <= number <= (node.end_lineno or 0)
    ]
    # A cell magic counts its lines in another way.
    if not found or source.lstrip().startswith("%%"):
        return []
    node = next((each for each in reversed(found) if isinstance(each, ast.Try)), found[-1])
    lines = code.split("\n")[node.lineno - 1 : node.end_lineno]
    return _as_code("\n".join(line[node.col_offset :] for line in lines))


def _labelled(label: str, text: str) -> list[str]:
    lines = _as_code(text)
    return [f"{label} {lines[0]}."] if len(lines) == 1 else [f"{label}:", *lines]


def _as_code(text: str) -> list[str]:
    lines = [line.replace("`", "'") for line in text.split("\n") if line.strip()]
    cut = [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…" for line in lines]
    return [f"`{line}`" for line in cut[:MOST_LINES]] + (["…"] if cut[MOST_LINES:] else [])


def _left_by_hidden_parts(
    assignment: "Assignment", notebook: str, test: Cell
) -> tuple[set[str], re.Pattern[str]]:
    """Return the variables that hidden parts above have set, and a pattern for their literals.

    A later test may read those variables, and an answer that keeps state may return those literals.
    """
    released, names, literals = assignment.released[notebook], set[str](), {"(?!)"}
    public = "\n".join(cell.source for cell in released)
    for cell in takewhile(lambda cell: cell.grade_id != test.grade_id, released):
        given = {ast.dump(each.tree) for each in statements(cell.source)} if cell.is_test else ()
        whole = assignment.whole_tests[notebook].get(cell.grade_id, "")
        hidden = [each for each in statements(whole) if ast.dump(each.tree) not in given]
        for each in hidden:
            if not isinstance(each.tree, DEFINITIONS):
                names |= each.binds | each.alters
            found = (str(n.value) for n in ast.walk(each.tree) if isinstance(n, ast.Constant))
            literals |= {re.escape(text) for text in found if len(text) > 2 and text not in public}
        if cell.is_code and not cell.is_test:
            names -= names_in(cell.source).binds
    return names, re.compile(rf"(?<![\w.])(?:{'|'.join(literals)})(?!\w)")
