"""Records what the reference and each catalogued mistake give on the public examples.

These functions run in the solved notebook, from cells that grading/prepare.py puts in it.
"""

import itertools
import json
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from IPython import get_ipython

from logitlab.checks import pictures
from logitlab.checks.names import names_in, plain_python
from logitlab.checks.plots import Plot, drop_unasked
from logitlab.checks.slips.program import Trial, whole_cell
from logitlab.checks.steps import LineTracer, Steps
from logitlab.checks.values import Form, Opaque, describe, encode, uncomparable
from logitlab.checks.watch import restore, watch
from logitlab.marking.cases import CallRecorder, cannot_compare
from logitlab.support.errors import CourseError

# Making a figure takes so many calls that the search would otherwise try only a few edits.
MOST_EFFORT_FOR_A_PLOT = 1000


@dataclass
class SolvedAnswer:
    source: str
    given: list[str]
    """The lines of its cell that are handed out, in the standard layout."""
    above: list[str]
    """The names that the cells above it define."""


_answers: dict[str, SolvedAnswer] = {}
_working_variables: set[str] = set()
"""Names that a reference uses for its own purposes, which students needn't have."""
_results: dict[str, Any] = {}
_calls: dict[str, dict[str, Any]] = {}
"""By answer and by call, the cases of hidden tests."""
_problems: dict[str, str] = {}
"""By test."""


def note_answer(answer: str, lab: str, source: str, stub: str) -> None:
    """Note an answer's cell, just before it runs."""
    shell, checker = get_ipython(), import_module(f"{lab}.examples").checker
    private = _working_variables | shell.user_ns_hidden.keys()
    above = [name for name in shell.user_ns if name not in private and not name.startswith("_")]
    # Without delimiters, the whole cell is the solution.
    handed_out = {line.strip() for line in (stub if stub != source else "").split("\n")}
    program, written = whole_cell(plain_python(source)), plain_python(source).split("\n")
    given = [
        line
        for line, parts in zip(program.lines, program.origins, strict=True)
        if line and all(written[origin.number - 1].strip() in handed_out for _, origin in parts)
    ]
    _answers[answer] = SolvedAnswer(source, given, above)
    public = {name for exercise in checker.exercises.values() for name in exercise.defines}
    _working_variables.update(names_in(source).binds - public - shell.user_ns.keys())


def record(test: str, lab: str, answer: str, request: dict[str, Any]) -> None:
    """Record the results of what a test cell checks, and of the calls in its hidden part."""
    namespace, checker = get_ipython().user_ns, import_module(f"{lab}.examples").checker
    try:
        for name in request["exercises"]:
            exercise = checker.exercises[name]
            _results[name] = _record_check(exercise, namespace, _answers[answer])
            # Which values are wrong would help to tell which is right.
            for mistake in () if exercise.form_only else request["mistakes"]:
                _record_mistake(exercise, namespace, mistake)
        own = checker.exercises[answer].defines if answer in checker.exercises else [answer]
        settings = lab, request["seed"], request["is_choice"]
        recorder = CallRecorder(namespace, _answers[answer].source, own, *settings)
        calls = {call: recorder.record(call) for call in request["calls"]}
        if calls and all(case[2] is None for call in calls.values() for case in call["cases"]):
            raise CourseError("its hidden calls all give None, so nothing would be compared.")
        _calls.setdefault(answer, {}).update(calls)
    except CourseError as problem:
        _problems[test] = str(problem)


def save(file: str) -> None:
    drawn = {key: shown for each in pictures.latest.values() for key, shown in each.items()}
    recorded = {"exercises": _results, "pictures": drawn, "calls": _calls, "problems": _problems}
    Path(file).write_text(json.dumps(recorded), encoding="utf-8")


def _record_check(exercise: Any, namespace: dict[str, Any], solved: SolvedAnswer) -> dict[str, Any]:
    name = exercise.name
    if exercise.form_only and any(callable(namespace.get(n, len)) for n in exercise.defines):
        raise CourseError(
            f"it checks {name!r}, which examples.py doesn't have. Give `check` a call to try, as "
            f'in check("{name}(…)"), or the name of a variable.'
        )
    right = exercise.observe(namespace)
    for example, seen in zip(exercise.examples, right, strict=True):
        if seen.failure:
            raise CourseError(f"the reference fails the visible check: {seen.failure}")
        if kind := uncomparable(seen.values):
            raise CourseError(cannot_compare(f"the example `{example.description}`", kind))
        for value in seen.values.values():
            drop_unasked(solved.source, value)
    recorded = _right_answer(exercise, right, namespace, solved.source)
    return recorded | {"above": solved.above, "given": solved.given, "mistakes": {}}


def _record_mistake(exercise: Any, namespace: dict[str, Any], mistake: dict[str, Any]) -> None:
    before = dict(namespace)
    if _runs(mistake["source"], namespace):
        results = exercise.observe(namespace)
        for seen in results:
            # A mistake may be to return the wrong sort of thing, which is then all that is known.
            seen.values |= {
                k: Form(describe(v)) for k, v in seen.values.items() if type(v) is Opaque
            }
        entry = {key: mistake[key] for key in ("hint", "zero", "main")}
        entry["results"] = _stored(results)
        _results[exercise.name]["mistakes"].setdefault(mistake["name"], entry)
    restore(namespace, before)


def _runs(source: str, namespace: dict[str, Any]) -> bool:
    """Run a cell, and return whether it finished."""
    namespace["In"] = [*namespace["In"], source]
    return not watch(lambda: exec(get_ipython().transform_cell(source), namespace), seed=0).error


def _right_answer(
    exercise: Any, right: list[Any], namespace: dict[str, Any], reference: str
) -> dict[str, Any]:
    code = whole_cell(plain_python(reference)).code
    trial = Trial(namespace, exercise.defines, code)
    runs = [_cost(trial, code, example) for example in exercise.examples]
    steps, effort, draws = zip(*runs, strict=True)
    if any(isinstance(value, Plot) for seen in right for value in seen.values.values()):
        effort = tuple(min(each, MOST_EFFORT_FOR_A_PLOT) for each in effort)
    return {
        "examples": [example.description for example in exercise.examples],
        "defines": exercise.defines,
        "form_only": exercise.form_only,
        # One edit turns any choice into the right one.
        "slip_share": 0 if exercise.form_only else exercise.slip_share,
        "right": _stored(right),
        "prints": [bool(each.printed) for each in right],
        "steps": steps,
        "effort": effort,
        "draws": any(draws),
    }


def _cost(trial: Trial, code: str, example: Any) -> tuple[int, int, bool]:
    """Return the steps that the reference takes on an example, its other work, and if it draws.

    The work is counted here, once, because a library's calls vary with what its caches hold.
    """
    tracer, calls = LineTracer(trial.namespace, sys.maxsize, may_draw=True), itertools.count()
    with trial.with_code(code):
        trial.observe(example, tracer)
    steps = Steps(trial.namespace, sys.maxsize)
    with trial.with_code(code):
        sys.setprofile(lambda _frame, event, _: event == "call" and next(calls))
        trial.observe(example, steps)
        sys.setprofile(None)
    return steps.count, max(0, next(calls) - steps.count) // 2, bool(tracer.drawing_line)


def _stored(observations: list[Any]) -> list[dict[str, Any]]:
    return [{"values": encode(each.values), "failure": each.failure} for each in observations]
