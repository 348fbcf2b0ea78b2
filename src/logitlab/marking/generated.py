"""The generated files beside the notebooks: data, check code and the checks' expected results."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from logitlab import checks
from logitlab.checks.checker import RESULTS_FILE
from logitlab.course.assignment import current_support
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.notebook.cells import EXPERIMENT, PICTURE
from logitlab.notebook.master import Master, read_masters
from logitlab.support.errors import CourseError
from logitlab.support.files import (
    differing,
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
    write_support(source, fresh_support(course, assignment, read_masters(source)))


def write_support(source: Path, support: dict[str, bytes]) -> None:
    for name in differing(current_support(source), support):
        if name in support:
            write_atomically(source / name, support[name])
        else:
            (source / name).unlink()


def fresh_support(course: Course, assignment: str, masters: list[Master]) -> dict[str, bytes]:
    """What `current_support` should be."""
    lab = masters[0].lab
    files = current_support(course.source(assignment))
    copies = {f"{lab}/checks/": read_tree(Path(checks.__file__).parent)}
    if (data := course.root / "data" / assignment).is_dir():
        copies["data/"] = {n: c for n, c in read_tree(data).items() if not n.endswith(".py")}
    files = {name: content for name, content in files.items() if not name.startswith((*copies,))}
    for folder, contents in copies.items():
        files |= {folder + name: content for name, content in contents.items()}

    results_file = f"{lab}/{RESULTS_FILE}"
    released = course.release(assignment) / results_file
    stored = files.pop(results_file, b"") or (released.read_bytes() if released.is_file() else b"")
    request = json.dumps({"lab": lab, "masters": [_request(course, each) for each in masters]})
    # Recomputing only on a change is quicker, and keeps last digits from differing by machine.
    inputs = digest([request, digest_tree(files)])
    if inputs.encode() not in stored:
        results = _compute(assignment, request, files)
        stored = json.dumps({"inputs": inputs, **results}).encode() + b"\n"
    return files | {results_file: stored}


def _request(course: Course, master: Master) -> dict[str, Any]:
    answers = {test.name: test.answer for test in master.tests}
    cells: list[dict[str, Any]] = []
    for cell in master.cells:
        name = cell.grade_id or cell.id
        if cell.is_test:
            checked = re.findall(rf"{master.lab}\.check\(.(\w+)", cell.source)
            if not checked:
                raise CourseError(f'{master.path}, cell {name}: no {master.lab}.check("ID") in it.')
            cells.append({"name": name, "checks": checked, "answer": answers[name]})
        elif cell.is_code and EXPERIMENT not in cell.tags:
            cells.append(
                {"name": name, "picture" if PICTURE in cell.tags else "source": cell.source}
            )
    mistakes = read_catalogue(course.private, master).mistakes
    return {"cells": cells, "mistakes": [asdict(mistake) for mistake in mistakes]}


def _compute(assignment: str, request: str, files: dict[str, bytes]) -> Any:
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
                f"{assignment}: the visible checks ran for {TIME_LIMIT} s. "
                "Does the reference, or a catalogued mistake, loop for ever?"
            ) from None
        if run.returncode:
            raise CourseError(f"{assignment}: {run.stderr.strip()}")
        return json.loads(results.read_bytes())
