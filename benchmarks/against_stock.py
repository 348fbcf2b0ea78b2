"""logitlab beside stock nbgrader on one class, marks and feedback pages included."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from classroom import new_course, timed

from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks
from logitlab.sandbox.process import ENVIRONMENT

Scores = dict[str, dict[tuple[str, str], float | None]]


def scores(root: Path, name: str) -> Scores:
    marks = read_marks(Course(root), name)
    return {who: {key: cell.auto for key, cell in own.cells.items()} for who, own in marks.items()}


def stock_copy(root: Path, target: Path, name: str, students: slice) -> Path:
    """The same course with an empty config, built by nbgrader itself."""
    shutil.copytree(root, target, ignore=shutil.ignore_patterns("gradebook.db", "release"))
    (target / "nbgrader_config.py").write_text("")
    folders = sorted((target / "submitted").iterdir())
    for folder in set(folders) - set(folders[students]):
        shutil.rmtree(folder)
    timed(target, "nbgrader", "generate_assignment", name)
    return target


def run_stock(copies: list[Path], name: str) -> float:
    def run(root: Path) -> None:
        for step in ("autograde", "generate_feedback"):
            timed(root, "nbgrader", step, name)

    began = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        list(pool.map(run, copies))
    return time.perf_counter() - began


def compare(scratch: Path, name: str, size: int) -> None:
    root = new_course(scratch / "course", name, size).course.root
    whole = stock_copy(root, scratch / "stock", name, slice(None))
    halves = [stock_copy(root, scratch / f"half{i}", name, slice(i, None, 2)) for i in (0, 1)]
    everything = Path(shutil.copytree(root, scratch / "everything"))

    ours = timed(root, "logitlab", "grade", name).seconds
    first = Course(root).students(name)[0]
    one = timed(root, "logitlab", "grade", name, "--force", "--student", first).seconds
    floor_script = [sys.executable, str(Path(__file__).with_name("floor.py")), name]
    floor = float(subprocess.check_output(floor_script, cwd=root, env=os.environ | ENVIRONMENT))
    run_all = timed(everything, "logitlab", "grade", name, "--run-all").seconds
    stock, two = run_stock([whole], name), run_stock(halves, name)

    default, unskipped, expected = (scores(each, name) for each in (root, everything, whole))
    differing = {
        (student, cell): (score, unskipped[student][cell], expected[student][cell])
        for student, own in default.items()
        for cell, score in own.items()
        if not score == unskipped[student][cell] == expected[student][cell]
    }
    timeouts = sum(
        "CellTimeoutError" in p.read_text() for p in whole.glob("autograded/*/*/*.ipynb")
    )
    print(
        f"{name}, {size} submissions: logitlab {ours:.1f} s, with --run-all {run_all:.1f} s, "
        f"one of them alone {one:.1f} s, floor {floor:.1f} s, stock {stock:.0f} s, "
        f"two stock processes {two:.0f} s\n"
        f"  {stock / ours:.1f} times stock (experiments skipped, all cores), "
        f"{stock / run_all:.1f} with nothing skipped, {two / ours:.1f} times two stock processes, "
        f"{ours / floor:.2f} times the floor's time, "
        f"or {(ours - one) / (floor * (size - 1) / size):.2f} after the first submission\n"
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
