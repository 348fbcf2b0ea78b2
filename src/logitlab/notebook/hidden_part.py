"""What a test cell of ours says: the exercises that it checks, and the size of its criteria."""

import ast
import re

IMPORT_OF_MARK = "from logitlab.marking import mark"


def checked_in(source: str) -> dict[str, list[str]]:
    """Each exercise in a `check(...)` line, with the calls that are its public examples."""
    checked: dict[str, list[str]] = {}
    # Magics aren't Python.
    for node in ast.walk(ast.parse(re.sub(r"(?m)^[%!]", "#", source))):
        match node:
            case ast.Call(ast.Attribute(ast.Name(lab), "check"), arguments) if lab.endswith("_lab"):
                texts = [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
                if texts:
                    calls = checked.setdefault(re.split(r"\W", texts[0])[0], [])
                    calls += [text for text in texts if not text.isidentifier()]
                    for text in calls:
                        ast.parse(text, mode="eval")
    return checked


def written_points(source: str) -> float:
    """The sum of the criteria whose points are written as numbers."""
    total = 0.0
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(
                ast.Attribute(attr="criterion"), [_, ast.Constant(int(n) | float(n)), *_]
            ):
                total += n
    return total
