"""Works out what the reference and each catalogued mistake give on the public examples.

Run as a program in a copy of the assignment's folder. It reads the cells and the mistakes as JSON
on standard input, and writes the results and the reference's pictures to the file that its argument
names.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from logitlab.checks.watch import watch
from logitlab.marking.probes import restore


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

    for cell in cells:
        if "source" in cell and (error := run(cell["source"])):
            sys.exit(f"cell {cell['name']} failed: {error}")
        if "picture" in cell:
            # One that fails is merely not stored.
            run(cell["picture"])
        for name in cell.get("checks", []):
            if name not in checker.exercises or not checker.exercises[name].examples:
                sys.exit(f"cell {cell['name']} checks {name!r}, which examples.py doesn't have.")
            exercise = checker.exercises[name]
            right = exercise.observe(namespace)
            if failure := next((each.failure for each in right if each.failure), None):
                sys.exit(f"the reference fails the visible check of {name}: {failure}")
            results[name] = {"right": _stored(checker, right), "mistakes": {}}
            for mistake in mistakes:
                if mistake["exercise"] == cell["answer"] and not mistake["zero"]:
                    before = dict(namespace)
                    if run(mistake["source"]) is None:
                        seen = _stored(checker, exercise.observe(namespace))
                        entry = {"hint": mistake["hint"], "results": seen}
                        results[name]["mistakes"].setdefault(mistake["name"], entry)
                    restore(namespace, before)
    return results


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
