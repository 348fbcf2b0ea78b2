"""logitlab beside stock nbgrader on one class, marks and feedback pages included."""

import argparse
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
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


@dataclass
class Comparison:
    name: str
    scratch: Path
    seconds: dict[str, float] = field(default_factory=dict)

    def run_ours(self, size: int) -> None:
        name, everything, stock = self.name, self.scratch / "everything", self.scratch / "stock"
        root = new_course(self.scratch / "default", name, size, messy=True).course.root
        shutil.copytree(root, everything)
        shutil.copytree(root, stock, ignore=shutil.ignore_patterns("gradebook.db", "release"))
        (stock / "nbgrader_config.py").write_text("")
        timed(stock, "nbgrader", "generate_assignment", name)
        self.seconds["default"] = timed(root, "logitlab", "grade", name).seconds
        self.seconds["everything"] = timed(
            everything, "logitlab", "grade", name, "--run-all"
        ).seconds

    def run_stock(self) -> None:
        self.seconds["stock"] = run_stock(self.scratch / "stock", self.name)

    def __str__(self) -> str:
        ours, run_all, stock = self.seconds.values()
        runs = [scores(self.scratch / each, self.name) for each in self.seconds]
        marks = {(s, c): [run[s][c] for run in runs] for s, own in runs[0].items() for c in own}
        differing = {key: each for key, each in marks.items() if len(set(each)) > 1}
        graded = self.scratch.glob("stock/autograded/*/*/*.ipynb")
        timeouts = sum("CellTimeoutError" in path.read_text() for path in graded)
        return (
            f"{self.name}: logitlab {ours:.1f} s, with --run-all {run_all:.1f} s, "
            f"stock {stock:.0f} s: {stock / ours:.1f} and {stock / run_all:.1f} times\n"
            f"  {timeouts} hit stock's time limit. Of {len(marks)} marks, these differ: {differing}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=["triage", "diabetes", "signs"])
    parser.add_argument("--students", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        comparisons = [Comparison(name, Path(folder, name)) for name in arguments.assignments]
        for comparison in comparisons:
            comparison.run_ours(arguments.students)
        # Stock uses one core, so each core takes a class of its own.
        with ThreadPoolExecutor(os.cpu_count()) as cores:
            list(cores.map(Comparison.run_stock, comparisons))
        print(*comparisons, sep="\n")
