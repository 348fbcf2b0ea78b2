"""The generated files beside the notebooks: data, check code and the checks' expected results."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import logitlab.checks
from logitlab.checks.calls import CALLS_FILE
from logitlab.checks.checker import RESULTS_FILE
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.marking.copies import update_copies
from logitlab.notebook.cells import EXPERIMENT, PICTURE
from logitlab.notebook.document import cell_name
from logitlab.notebook.hidden_part import checked_in
from logitlab.notebook.master import Master, find_lab, read_masters
from logitlab.support.errors import CourseError
from logitlab.support.files import (
    digest,
    digest_tree,
    read_tree,
    write_atomically,
    write_tree,
)

TIME_LIMIT = 300


def refresh_support(course: Course, assignment: str) -> None:
    """Bring the generated files in source/ up to date. The masters need them to run."""
    source = course.source(assignment)
    if not (lab := find_lab(source)):
        return
    masters = read_masters(source, course.config, course.notebooks(assignment))
    copies = {f"{lab}/checks/": read_tree(Path(logitlab.checks.__file__).parent)}
    if (data := course.root / "data" / assignment).is_dir():
        copies["data/"] = {n: c for n, c in read_tree(data).items() if not n.endswith(".py")}
    update_copies(course, assignment, copies)

    calls: dict[str, list[str]] = {}
    for checked in (checked for master in masters for checked in _checks(master).values()):
        for name, examples in checked.items():
            calls.setdefault(name, []).extend(examples)
    _write(source / lab / CALLS_FILE, json.dumps(calls).encode() if any(calls.values()) else b"")

    results_file = f"{lab}/{RESULTS_FILE}"
    files = {name: content for name, content in read_tree(source).items() if name[-6:] != ".ipynb"}
    present = files.pop(results_file, b"")
    released = course.release(assignment) / results_file
    stored = present or (released.read_bytes() if released.is_file() else b"")
    request = json.dumps({"lab": lab, "masters": [_request(course, each) for each in masters]})
    # Recomputing only on a change is quicker, and keeps last digits from differing by machine.
    inputs = digest([request, digest_tree(files)])
    if inputs.encode() not in stored:
        results = _compute(request, files)
        stored = json.dumps({"inputs": inputs, **results}).encode() + b"\n"
    _write(source / results_file, stored)


def _write(path: Path, content: bytes) -> None:
    if not content:
        path.unlink(missing_ok=True)
    elif not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)


def _checks(master: Master) -> dict[str, dict[str, list[str]]]:
    """By test, the exercises that it checks and the public examples that it gives them."""
    sources, checks = {cell.grade_id: cell.source for cell in master.cells}, {}
    for test in (test for test in master.tests if test.code):
        where = f"{master.path.name}, cell {test.name}"
        try:
            checks[test.name] = checked_in(sources[test.name])
        except SyntaxError as error:
            raise CourseError(f"{where}: SyntaxError: {error}") from None
        if not checks[test.name]:
            raise CourseError(f'{where}: no {master.lab}.check("ID") in it.')
    return checks


def _request(course: Course, master: Master) -> dict[str, Any]:
    answers, checked = {test.name: test.answer for test in master.tests}, _checks(master)
    cells: list[dict[str, Any]] = []
    for cell in master.cells:
        named: dict[str, Any] = {
            "name": f"{cell_name(cell)} of {master.path.name}",
            "id": cell.grade_id,
        }
        if cell.grade_id in checked:
            answer = answers[cell.grade_id]
            cells.append(named | {"checks": list(checked[cell.grade_id]), "answer": answer})
        elif cell.is_code and not cell.is_test and EXPERIMENT not in cell.tags:
            code = {"picture" if PICTURE in cell.tags else "source": cell.source}
            cells.append(named | code | {"stub": master.solution.sub("", cell.source)})
    mistakes = read_catalogue(course.private, master).mistakes
    return {"cells": cells, "mistakes": [asdict(mistake) for mistake in mistakes]}


def _compute(request: str, files: dict[str, bytes]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        results = Path(scratch, RESULTS_FILE)
        try:
            run = subprocess.run(
                [sys.executable, "-m", "logitlab.marking.expected", results],
                input=request,
                cwd=scratch,
                env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1", "IPYTHONDIR": scratch},
                capture_output=True,
                encoding="utf-8",
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            raise CourseError(
                f"The visible checks ran for {TIME_LIMIT} s. "
                "Does the reference, or a catalogued mistake, loop for ever?"
            ) from None
        if run.returncode:
            raise CourseError(run.stderr.strip().rpartition("\n")[2])
        return json.loads(results.read_bytes())
