"""Hidden tests that are calls, as in `mark("mean(rng.normal(size=9))")`.

The build works out each call's inputs in the solved notebook, and stores them with the reference's
results. A student's process is sent the inputs alone.
"""

import ast
import base64
import copy
import json
import pickle
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from logitlab.checks.calls import chosen
from logitlab.checks.plots import drop_unasked, figures_apart, read_plot
from logitlab.checks.values import WHOLE, Part, decode, difference, encode, parts, uncomparable
from logitlab.checks.watch import Notebook, watch
from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.support.errors import CourseError
from logitlab.support.files import digest

MARKED_DRAWS = 3
SPARE_DRAWS = 6
"""For the examples that feedback shows, and for trying the tests under other seeds."""
KEPT = "Keeps what it was given"
PLACEHOLDER = re.compile(r"\b_(\d+)\b")


@dataclass
class DrawnCall:
    text: str
    """The call, with `_0`, `_1` and so on in place of its inputs."""
    inputs: tuple[Any, ...]
    expected: Any


@dataclass
class HiddenCall:
    cases: list[DrawnCall]
    title: str
    is_drawn: bool
    """Whether its inputs are random."""
    is_choice: bool
    criteria: dict[str, str]
    """By the name of each part of the result, the criterion that it counts towards."""
    form: list[str]
    """The criteria that an answer could meet with none of the work done."""

    def parts(self, got: Any, case: DrawnCall, criterion: str) -> list[Part]:
        """Return the comparisons on which a criterion rests."""
        if list(self.criteria) == [WHOLE] and not self.is_choice:
            return [Part(WHOLE, got, case.expected)]
        found = _parts(got, case.expected, self.is_choice)
        return [part for part in found if self.criteria[part.name] == criterion]


def read_call(secrets: Secrets, answer: str, call: str, rng: np.random.Generator) -> HiddenCall:
    """Return the cases that mark a class, or under any other seed some of the spare ones."""
    file = secrets.cases_file
    stored = _read(file, file.stat().st_mtime_ns).get(answer, {}) if file.is_file() else {}
    if call not in stored:
        raise CourseError(
            f"The test of {answer} is new. Save the notebook and run `logitlab build`."
        )
    seed, whole = stored[call]
    drawn = whole.cases[:MARKED_DRAWS]
    if whole.is_drawn and seed != digest([secrets.seed]):
        spare = MARKED_DRAWS + rng.choice(SPARE_DRAWS, MARKED_DRAWS, replace=False)
        drawn = [whole.cases[index] for index in spare]
    return replace(whole, cases=drawn)


@lru_cache(maxsize=4)
def _read(file: Path, _changed_at: int) -> dict[str, dict[str, tuple[str, HiddenCall]]]:
    def call(seed: str, cases: list[list[Any]], **facts: Any) -> tuple[str, HiddenCall]:
        # Only the course's own build writes this file.
        read = [DrawnCall(t, pickle.loads(base64.b64decode(i)), decode(e)) for t, i, e in cases]
        return seed, HiddenCall(read, **facts)

    answers = json.loads(file.read_bytes())["calls"]
    return {name: {text: call(**c) for text, c in calls.items()} for name, calls in answers.items()}


@dataclass
class CallRecorder:
    """Works out the cases of an answer's hidden calls, in the solved notebook."""

    namespace: dict[str, Any]
    solution: str
    own: Collection[str]
    """The names that the answer defines."""
    lab: str
    seed: str
    is_choice: bool

    def record(self, call: str) -> dict[str, Any]:
        """Return what `read_call` needs."""
        is_drawn = bool(re.search(r"\brng\b", call))
        cases = [self._case(call, n) for n in range(MARKED_DRAWS + SPARE_DRAWS if is_drawn else 1)]
        criteria, form = _criteria(cases, self.is_choice)
        return {
            "seed": digest([self.seed]),
            "cases": [
                (c.text, base64.b64encode(pickle.dumps(c.inputs)).decode(), encode(c.expected))
                for c in cases
            ],
            "title": self._title(call),
            "is_drawn": is_drawn,
            "is_choice": self.is_choice,
            "criteria": criteria,
            "form": form,
        }

    def _case(self, call: str, draw: int) -> DrawnCall:
        rng = np.random.default_rng(int(digest([self.seed, call, str(draw)]), 16))
        split = InputSplitter(call, self.namespace | {"np": np, "rng": rng}, self.own, self.lab)
        notebook, inputs = Notebook(self.namespace), tuple(split.inputs)
        watched = watch(
            lambda: encode(probes.evaluate(notebook, split.text, copy.deepcopy(inputs))), seed=0
        )
        if error := watched.error:
            raise CourseError(f"`{call}` raises {type(error).__name__}: {error}")
        expected = decode(watched.value)
        if kind := uncomparable(expected):
            raise CourseError(cannot_compare(f"`{call}`", kind))
        drop_unasked(self.solution, expected)
        return DrawnCall(split.text, inputs, expected)

    def _title(self, call: str) -> str:
        """Return the call without its inputs, for students to see."""
        tree = ast.parse(call.strip(), mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and (node.args or node.keywords):
                kept = [each for each in node.args if _names(each) & {*self.own}]
                node.args, node.keywords = kept or [ast.Name("…")], []
            elif isinstance(node, ast.comprehension):
                node.iter = ast.Name("…")
        return ast.unparse(tree)


def cannot_compare(what: str, kind: str) -> str:
    return (
        f"{what} gives {kind}, which can't be compared. Ask for something in it, such as an "
        "attribute, a method's result, or the `list` of it."
    )


class InputSplitter(ast.NodeTransformer):
    """Splits a call into its inputs, which it evaluates, and the text that needs the answer."""

    def __init__(self, call: str, names: dict[str, Any], own: Collection[str], lab: str) -> None:
        tree = ast.parse(call.strip(), mode="eval")
        loops = (node.target for node in ast.walk(tree) if isinstance(node, ast.comprehension))
        local = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        self._needs_answer = {*own, *local, *(name for loop in loops for name in _names(loop))}
        self._names, self._lab = names, lab
        self.inputs: list[Any] = []
        with figures_apart():
            self.text = ast.unparse(self.visit(tree))

    def visit(self, node: ast.AST) -> Any:
        is_value = isinstance(node, ast.expr) and not isinstance(node, ast.Slice | ast.Starred)
        if isinstance(node, ast.JoinedStr) and _names(node) & self._needs_answer:
            return node
        if is_value and not _names(node) & self._needs_answer:
            # Whatever is wrong with it is raised again when the whole call is run.
            watched = watch(lambda: self._sendable(ast.unparse(node)), seed=len(self.inputs))
            if not watched.error:
                self.inputs.append(watched.value)
                return ast.Name(f"_{len(self.inputs) - 1}")
        if isinstance(node, ast.NamedExpr):
            self._needs_answer.add(node.target.id)
        return self.generic_visit(node)

    def _sendable(self, text: str) -> Any:
        value = eval(text, self._names)
        pickled = pickle.dumps(value)
        if (
            callable(value)
            or read_plot(value)
            or re.search(f"__main__|{self._lab}".encode(), pickled)
        ):
            raise TypeError("only the notebook can make this")
        return value


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _parts(got: Any, expected: Any, is_choice: bool) -> list[Part]:
    if not is_choice:
        return parts(got, expected)
    theirs, ours = chosen(got), chosen(expected)
    if len(ours) == 1:
        return [Part(WHOLE, theirs == ours, True)]
    # A wrong option loses all, or choosing every option would earn something.
    return [
        Part(
            f"Has {count} or more of the right options, and no other",
            theirs <= ours and len(theirs) >= count,
            True,
        )
        for count in range(1, len(ours) + 1)
    ]


def _criteria(cases: list[DrawnCall], is_choice: bool) -> tuple[dict[str, str], list[str]]:
    """Return each part's criterion, and the criteria of form."""
    split = [_parts(case.expected, case.expected, is_choice) for case in cases]
    # Parts whose names vary with the draw would tell of the inputs.
    if len({tuple(part.name for part in each) for each in split}) > 1:
        return {WHOLE: WHOLE}, []
    first, *others = split
    if len(first) == 1:
        return {first[0].name: first[0].name}, []
    given = {
        part.name
        for value in cases[0].inputs
        for part in parts(value, cases[0].expected)
        if _agree(part.got, part.expected)
    }
    constant = {
        part.name
        for index, part in enumerate(first)
        if part.expected is None
        or others
        and all(_agree(each[index].expected, part.expected) for each in others)
    }
    form = [part.name for part in first if part.form or part.name in constant | given]
    if len(form) == len(first):
        return {WHOLE: WHOLE}, []
    criteria = {p.name: KEPT if p.name in given and not p.form else p.name for p in first}
    return criteria, [KEPT, *form]


def _agree(got: Any, expected: Any) -> bool:
    return not difference(got, expected, 0, 0)
