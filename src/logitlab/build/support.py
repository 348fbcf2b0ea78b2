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
from logitlab.catalogue import read_catalogue
from logitlab.checks.checker import RESULTS_FILE
from logitlab.course import Course
from logitlab.errors import CourseError
from logitlab.files import digest, digest_tree, read_tree, write_tree
from logitlab.lesson import Lesson
from logitlab.notebooks import EXPERIMENT, PICTURE

TIME_LIMIT = 300


def current_support(source: Path) -> dict[str, bytes]:
    """Every file in the assignment's folder that isn't a notebook. All of them are public."""
    return {name: content for name, content in read_tree(source).items() if name[-6:] != ".ipynb"}


def fresh_support(course: Course, assignment: str, lessons: list[Lesson]) -> dict[str, bytes]:
    """What `current_support` should be."""
    lab = lessons[0].lab
    files = current_support(course.source(assignment))
    copies = {f"{lab}/checks/": read_tree(Path(checks.__file__).parent)}
    if (data := course.root / "data" / assignment).is_dir():
        copies["data/"] = {n: c for n, c in read_tree(data).items() if not n.endswith(".py")}
    files = {name: content for name, content in files.items() if not name.startswith((*copies,))}
    for folder, contents in copies.items():
        files |= {folder + name: content for name, content in contents.items()}

    results_file = f"{lab}/{RESULTS_FILE}"
    stored = files.pop(results_file, b"")
    request = json.dumps({"lab": lab, "lessons": [_request(course, each) for each in lessons]})
    # Recomputing only on a change is quicker, and keeps last digits from differing by machine.
    inputs = digest([request, digest_tree(files)])
    if inputs.encode() not in stored:
        results = _compute(assignment, request, files)
        stored = json.dumps({"inputs": inputs, **results}).encode() + b"\n"
    return files | {results_file: stored}


def _request(course: Course, lesson: Lesson) -> dict[str, Any]:
    answers = {test.name: test.answer for test in lesson.tests}
    cells: list[dict[str, Any]] = []
    for cell in lesson.cells:
        name = cell.grade_id or cell.id
        if cell.is_test:
            checked = re.findall(rf"{lesson.lab}\.check\(.(\w+)", cell.source)
            if not checked:
                raise CourseError(f'{lesson.path}, cell {name}: no {lesson.lab}.check("ID") in it.')
            cells.append({"name": name, "checks": checked, "answer": answers[name]})
        elif cell.is_code and EXPERIMENT not in cell.tags:
            cells.append(
                {"name": name, "picture" if PICTURE in cell.tags else "source": cell.source}
            )
    mistakes = read_catalogue(course.private, lesson).mistakes
    return {"cells": cells, "mistakes": [asdict(mistake) for mistake in mistakes]}


def _compute(assignment: str, request: str, files: dict[str, bytes]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        results = Path(scratch, RESULTS_FILE)
        try:
            run = subprocess.run(
                [sys.executable, "-m", "logitlab.build.expected", results],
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
