"""What run_autograder runs: grades the one submission and writes results.json."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import CellResult
from logitlab.course.submission import read_submission
from logitlab.grading.grader import Grader
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.support.files import list_files, write_atomically

STUDENT = "student"
# Shown at once, hidden tests could be probed by submitting again and again.
AFTERWARDS = {"output_format": "text", "visibility": "after_published"}


def grade(root: Path) -> dict[str, Any]:
    for secret in (root / "source", root / "results"):
        secret.mkdir(exist_ok=True)
        secret.chmod(0o700)
    with tempfile.TemporaryDirectory(dir=root / "source") as scratch:
        course = Course(Path(shutil.copytree(root / "source" / "course", Path(scratch, "course"))))
        [name] = course.assignments()
        for file, path in list_files(root / "submission").items():
            target = course.submitted(STUDENT, name) / file
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        assignment = Assignment(course, name)
        isolation = Isolation.USER if os.geteuid() == 0 else Isolation.FULL
        with Grader.started(assignment, isolation) as grader:
            record = grader.grade(read_submission(assignment, STUDENT)).result
    if not record.inputs:
        # With no results, Gradescope reports a failed autograder and not a score of 0.
        sys.exit("\n".join(map(str, record.flags)))
    results = {(result.notebook, result.cell): result for result in record.results}
    tests = [
        _test(results[master.name, test.name], master.titles[test.name], test.points)
        for master in assignment.masters.values()
        for test in master.tests
    ]
    # Gradescope can't hold a mark back, so staff and the student are both shown why it should be.
    if doubts := "\n".join(assignment.describe(f) for f in record.flags if f.holds_back):
        tests.insert(0, {"name": "Staff should check this mark", "output": doubts, **AFTERWARDS})
    return {
        # Students see this at once, so it must not depend on how a hidden test went.
        "output": "\n".join(assignment.describe(f) for f in record.flags if f.is_about_upload)
        or "Your notebook was found and run.",
        "output_format": "text",
        "extra_data": {"flags": list(map(str, record.flags))},
        "tests": tests,
    }


def _test(result: CellResult, title: str, points: float) -> dict[str, Any]:
    stopped = f"Your code {result.stopped}." if result.stopped else ""
    return {
        "name": f"{result.notebook}: {title}",
        "score": result.score or 0,
        "max_score": points,
        "status": "passed" if result.score == points else "failed",
        "output": "\n".join(filter(None, [result.hint or stopped, *result.checklist()])),
        **AFTERWARDS,
    }


if __name__ == "__main__":
    autograder = Path(sys.argv[1])
    write_atomically(
        autograder / "results" / "results.json", json.dumps(grade(autograder)).encode()
    )
