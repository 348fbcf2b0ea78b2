"""Public examples that are written in the test cell itself, as in `check("mean([1, 2, 6])")`.

A variable that is checked by its bare name has only its form checked, which keeps its value secret.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .exercise import RESULT, Exercise, Problem
from .plots import result_or_plot
from .values import Form, brief, describe

CALLS_FILE = "calls.json"


@dataclass
class Check:
    """What the `check(...)` lines say about one exercise."""

    calls: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    """Those of a multiple-choice question."""


def read_checks(folder: Path) -> dict[str, Check]:
    """Return every exercise that the notebooks check, in their order."""
    file = folder / CALLS_FILE
    stored = json.loads(file.read_bytes()) if file.exists() else {}
    return {name: Check(**check) for name, check in stored.items()}


def exercise_named(text: str) -> str:
    """Return the exercise that an id, or a call of its function, stands for."""
    return re.split(r"\W", text.strip())[0]


def evaluate(text: str, names: dict[str, Any]) -> Any:
    """Return the value of an expression, or the plot that it draws where it has none."""
    return result_or_plot(lambda: eval(text, {"np": np, **names}))


def chosen(answer: Any) -> set[str]:
    """Return the options that an answer names, whatever their case and spacing."""
    named = answer if isinstance(answer, list | tuple | set | frozenset) else [answer]
    return {str(option).strip().casefold() for option in named}


def add_examples(exercise: Exercise, check: Check) -> None:
    for call in check.calls:

        def result(nb: Any, call: str = call) -> dict[str, Any]:
            return {RESULT: evaluate(call, vars(nb))}

        exercise.example(call)(result)

    def forms(nb: Any) -> dict[str, Any]:
        return {name: _form(getattr(nb, name), check.options) for name in exercise.defines}

    if not check.calls:
        exercise.example("your own value")(forms)
        exercise.form_only = True


def _form(value: Any, options: list[str]) -> Form:
    is_several = isinstance(value, list | tuple | set | frozenset)
    if options:
        if not (chosen(value) and chosen(value) <= chosen(options)):
            raise Problem(f"it is {brief(value)}, but the options are {', '.join(options)}")
        return Form("a list of options" if is_several else "a single option")
    if describe(value) == "a DataFrame":
        return Form(f"a DataFrame with the columns {', '.join(sorted(map(str, value.columns)))}")
    return Form("a list" if isinstance(value, tuple) else describe(value))
