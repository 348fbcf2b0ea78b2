"""logitlab beside stock nbgrader on one class, marks and feedback pages included."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from classroom import new_course, timed

from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks

Scores = dict[str, dict[tuple[str, str], float | None]]


def scores(root: Path, name: str) -> Scores:
    marks = read_marks(Course(root), name)
    return {who: {key: cell.auto for key, cell in own.cells.items()} for who, own in marks.items()}


def run_stock(root: Path, name: str) -> float:
    began = time.perf_counter()
    for step in ("autograde", "generate_feedback"):
        timed(root, "nbgrader", step, name)
    return time.perf_counter() - began


def compare(scratch: Path, name: str, size: int) -> None:
    root = new_course(scratch / "course", name, size, messy=True).course.root
    everything = Path(shutil.copytree(root, scratch / "everything"))
    stock = scratch / "stock"
    shutil.copytree(root, stock, ignore=shutil.ignore_patterns("gradebook.db", "release"))
    (stock / "nbgrader_config.py").write_text("")
    timed(stock, "nbgrader", "generate_assignment", name)

    ours = timed(root, "logitlab", "grade", name).seconds
    run_all = timed(everything, "logitlab", "grade", name, "--run-all").seconds
    theirs = run_stock(stock, name)

    default, unskipped, expected = (scores(each, name) for each in (root, everything, stock))
    differing = {
        (student, cell): (score, unskipped[student][cell], expected[student][cell])
        for student, own in default.items()
        for cell, score in own.items()
        if not score == unskipped[student][cell] == expected[student][cell]
    }
    timeouts = sum(
        "CellTimeoutError" in p.read_text() for p in stock.glob("autograded/*/*/*.ipynb")
    )
    print(
        f"{name}, {size} submissions: logitlab {ours:.1f} s, with --run-all {run_all:.1f} s, "
        f"stock {theirs:.0f} s: {theirs / ours:.1f} and {theirs / run_all:.1f} times\n"
        f"  {timeouts} hit stock's time limit; marks that differ in the three runs: {differing}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=["signs", "diabetes", "triage"])
    parser.add_argument("--students", type=int, default=60)
    arguments = parser.parse_args()
    for assignment in arguments.assignments:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), assignment, arguments.students)
