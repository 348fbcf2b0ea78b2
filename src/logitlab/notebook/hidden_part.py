"""Reading a test cell of ours: what its visible part checks, and its hidden part's test."""

import ast
import re
from dataclasses import dataclass, field
from types import CodeType

from logitlab.checks.calls import Check, exercise_named

IMPORT_OF_MARK = "from logitlab.marking import mark"
TOLERANCES = ("rtol", "atol")
FORMS = (
    f"between BEGIN and END HIDDEN TESTS, write `{IMPORT_OF_MARK}`, and then either one "
    '`mark("a call", "another")`, with every call in quotes, or one function under `@mark`.'
)


@dataclass
class HiddenPart:
    code: CodeType
    """A function that takes the student."""
    answer: str = ""
    """The answer that it marks, if it names one."""
    calls: list[str] = field(default_factory=list)
    """Those that are compared with the reference's."""
    points: float = 0
    """The sum of the criteria whose points are written as numbers."""


def checked_in(source: str) -> dict[str, Check]:
    """Return each exercise in a `check(...)` line, with what is given for it."""
    checked: dict[str, Check] = {}
    # Magics aren't Python.
    for node in ast.walk(ast.parse(re.sub(r"(?m)^[%!]", "#", source))):
        match node:
            case ast.Call(ast.Attribute(ast.Name(lab), "check"), [_, *_]) if lab.endswith("_lab"):
                texts = _texts(node, "check")
                check = checked.setdefault(exercise_named(texts[0]), Check())
                check.calls += [text for text in texts if not text.isidentifier()]
                for options in (each.value for each in node.keywords if each.arg == "options"):
                    check.options = list(map(str, ast.literal_eval(options)))
    return checked


def read_hidden_part(source: str, where: str) -> HiddenPart:
    """Raise a SyntaxError or a ValueError for one that is in none of the documented forms."""
    statements = ast.parse(source).body
    match statements[1:] if statements and isinstance(statements[0], ast.ImportFrom) else []:
        case [ast.Expr(ast.Call(ast.Name("mark"), [_, *_], keywords) as call)]:
            if any(each.arg not in TOLERANCES for each in keywords):
                raise ValueError("besides its calls, `mark` takes only `rtol=` and `atol=`.")
            tolerances = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
            calls = _texts(call, "mark")
            return HiddenPart(comparing(calls, tolerances, where), calls=calls)
        case [ast.FunctionDef(decorator_list=[ast.Name("mark")]) as function]:
            function.decorator_list, answer = [], ""
        case [
            ast.FunctionDef() as function,
            ast.Expr(ast.Call(ast.Name("mark"), [ast.Name(), ast.Constant(str(answer))])),
        ]:
            pass
        case _:
            raise ValueError(FORMS)
    points = 0.0
    for node in ast.walk(function):
        match node:
            case ast.Call(
                ast.Attribute(attr="criterion"), [_, ast.Constant(int(n) | float(n)), *_]
            ):
                points += n
    return HiddenPart(_function_code(function, where), answer, points=points)


def comparing(calls: list[str], tolerances: dict[str, float], where: str) -> CodeType:
    """Return the hidden test that `mark` with these calls stands for."""
    source = f"def hidden(student): student.compare({calls!r}, **{tolerances!r})"
    return _function_code(ast.parse(source).body[0], where)


def _function_code(function: ast.stmt, where: str) -> CodeType:
    module = compile(ast.Module([function], []), where, "exec", optimize=0)
    return next(each for each in module.co_consts if isinstance(each, CodeType))


def _texts(call: ast.Call, function: str) -> list[str]:
    """Return the arguments, each of which must be an expression in quotes."""
    texts = []
    for argument in call.args:
        if not (isinstance(argument, ast.Constant) and isinstance(argument.value, str)):
            raise ValueError(
                f'put each call in quotes, as in {function}("{ast.unparse(argument)}").'
            )
        ast.parse(argument.value.strip(), mode="eval")
        texts.append(argument.value)
    return texts
