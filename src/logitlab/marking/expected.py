"""Works out what the reference and each catalogued mistake give on the public examples.

Run as a program in a copy of the assignment's folder. It reads the cells and the mistakes as JSON
on standard input, and writes the results and the reference's pictures to the file that its argument
names.
"""

import itertools
import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from logitlab.checks.names import plain_python
from logitlab.checks.slips.bench import Bench
from logitlab.checks.slips.trail import Checksums
from logitlab.checks.steps import Steps
from logitlab.checks.watch import restore, watch


def observe_master(
    checker: Any, cells: list[dict[str, Any]], mistakes: list[dict[str, Any]]
) -> dict[str, Any]:
    shell = InteractiveShell.instance()
    shell.reset()
    namespace = shell.user_ns
    results: dict[str, Any] = {}

    def run(source: str) -> BaseException | None:
        namespace["In"] = [*namespace["In"], source]
        return watch(lambda: exec(shell.transform_cell(source), namespace), seed=0).error

    answers = {cell["answer"] for cell in cells if "answer" in cell}
    solved = {cell["id"]: cell for cell in cells if cell["id"] in answers}
    # A reference's working variables are its own business.
    public = {name for exercise in checker.exercises.values() for name in exercise.defines}
    defined: list[str] = []
    above: dict[str, list[str]] = {}
    for cell in cells:
        above[cell["id"]], existing = list(defined), set(namespace)
        if "source" in cell and (error := run(cell["source"])):
            sys.exit(f"cell {cell['name']} failed: {error}")
        if "picture" in cell:
            # One that fails is merely not stored.
            run(cell["picture"])
        new = (name for name in namespace if name not in existing and not name.startswith("_"))
        defined += [name for name in new if cell["id"] not in answers or name in public]
        for name in cell.get("checks", []):
            if name not in checker.exercises or not checker.exercises[name].examples:
                sys.exit(f"cell {cell['name']} checks {name!r}, which examples.py doesn't have.")
            exercise, answer = checker.exercises[name], cell["answer"]
            results[name] = _right_answer(checker, exercise, namespace, solved[answer]["source"])
            results[name] |= {"above": above[answer], "given": _given_lines(solved[answer])}
            for mistake in (each for each in mistakes if each["exercise"] == answer):
                before = dict(namespace)
                if run(mistake["source"]) is None:
                    seen = _stored(checker, exercise.observe(namespace))
                    entry = {"hint": mistake["hint"], "zero": mistake["zero"], "results": seen}
                    results[name]["mistakes"].setdefault(mistake["name"], entry)
                restore(namespace, before)
    return results


def _right_answer(
    checker: Any, exercise: Any, namespace: dict[str, Any], reference: str
) -> dict[str, Any]:
    right = exercise.observe(namespace)
    if failure := next((each.failure for each in right if each.failure), None):
        sys.exit(f"the reference fails the visible check of {exercise.name}: {failure}")
    bench, source = Bench(exercise, namespace), plain_python(reference)
    runs = [_studied(bench, source, example) for example in exercise.examples]
    steps, effort, checksums = zip(*runs, strict=True)
    return {
        "examples": [example.description for example in exercise.examples],
        "defines": exercise.defines,
        "slip_share": exercise.slip_share,
        "right": _stored(checker, right),
        "prints": [bool(each.printed) for each in right],
        "steps": steps,
        "effort": effort,
        "checksums": checksums,
        "mistakes": {},
    }


def _studied(bench: Bench, reference: str, example: Any) -> tuple[int, int, list[int]]:
    """The lines that the reference runs on an example, its other work, and its values' checksums.

    The work is counted here, once, because a library's calls vary with what its caches hold.
    """
    checksums, calls = Checksums(), itertools.count()
    with bench.holding(reference) as trial:
        trial.observe(example, Steps(bench.namespace, sys.maxsize), checksums)
    steps = Steps(bench.namespace, sys.maxsize)
    with bench.holding(reference) as trial:
        sys.setprofile(lambda _frame, event, _: event == "call" and next(calls))
        trial.observe(example, steps)
        sys.setprofile(None)
    return steps.count, max(0, next(calls) - steps.count) // 2, sorted(checksums.found)


def _given_lines(answer: dict[str, str]) -> list[str]:
    # Without delimiters, the whole cell is the solution.
    stub = answer["stub"] if answer["stub"] != answer["source"] else ""
    lines = (line.strip() for line in stub.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _stored(checker: Any, observations: list[Any]) -> list[dict[str, Any]]:
    # The assignment's own copy of the checks made these values, so its encoder must store them.
    plain = import_module(f"{checker.folder.name}.checks.plain")
    return [{"values": plain.encode(o.values), "failure": o.failure} for o in observations]


def main() -> None:
    request = json.load(sys.stdin)
    checker = import_module(f"{request['lab']}.examples").checker
    results: dict[str, Any] = {}
    for master in request["masters"]:
        results |= observe_master(checker, **master)
    drawn = import_module(f"{request['lab']}.checks.pictures").latest.values()
    pictures = {key: shown for each in drawn for key, shown in each.items()}
    stored = json.dumps({"exercises": results, "pictures": pictures})
    Path(sys.argv[1]).write_text(stored, encoding="utf-8")


if __name__ == "__main__":
    main()
