"""Time and peak memory of collect, export and report, through the command line.

    python benchmarks/lms.py [--students 300 3000] [--assignment signs]

The class is generated. Every notebook is different and carries a saved picture, and one in five
has been renamed. Grading isn't measured here: a few notebooks are graded, and their results are
stored for the rest.
"""

import argparse
import base64
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from logitlab.authoring.release import build
from logitlab.authoring.samples import generated, hand_in
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import read_result
from logitlab.notebook.cells import Cell, dump_cells

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import lms

GRADED = 12
PICTURE_BYTES = 100_000
RENAMED = 0.2
# A small launcher, because a child's peak memory starts at that of the process that forked it.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"""


def logitlab(course: Course, *arguments: object) -> str:
    """Run a command, and return its seconds, CPU seconds and peak megabytes as table cells."""
    command = [sys.executable, "-m", "logitlab", *map(str, arguments)]
    start = time.perf_counter()
    usage = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=course.root)
    seconds = time.perf_counter() - start
    cpu, peak = map(float, usage.split())
    return (
        f"{seconds:.2f} | {cpu:.2f} | {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f}"
    )


def personal(cells: list[Cell], student: str, rng: random.Random) -> bytes:
    png = base64.b64encode(rng.randbytes(PICTURE_BYTES)).decode()
    picture = {"output_type": "display_data", "data": {"image/png": png}, "metadata": {}}
    own = [replace(c, source=f"{c.source}\n# {student}") if c.is_answer else c for c in cells]
    return dump_cells([*own, Cell("code", "pass", "picture", outputs=[picture])])


def measure(blank: Course, name: str, graded: list, system: str, size: int) -> None:
    rng, students = random.Random(0), lms.samples(size)
    scratch = blank.root.with_name(f"{system}-{size}")
    course = Course(Path(shutil.copytree(blank.root, scratch / "course")))
    canvas = system == "Canvas"
    files = (
        (
            (student.canvas if canvas else student.moodle)(
                f"{master}{'-1' * (rng.random() < RENAMED)}.ipynb"
            ),
            personal(cells, student.login, rng),
        )
        for student in students
        for master, cells in graded[student.number % GRADED][0].items()
    )
    download = lms.zipped(files, scratch / "download.zip")
    masters = Assignment(course, name).masters.values()
    points = f"{sum(cell.points for master in masters for cell in master.cells):.2f}"
    rows = (
        lms.canvas_rows(students, f"{name} (1)", points)
        if canvas
        else lms.moodle_rows(students, points)
    )
    sheet = lms.write_csv(scratch / "sheet.csv", rows)

    def row(*arguments: object) -> None:
        figures = logitlab(course, *arguments)
        print(f"| {system} | {size} | {arguments[0]} | {figures} |", flush=True)

    row("collect", name, download, "--roster", sheet)
    grader = lms.Grader(course, name)
    for student in students:
        record = graded[student.number % GRADED][1]
        results = [replace(result, score=result.score or 0) for result in record.results]
        grader.store(student.canvas_id if canvas else student.email, results)
    row("export", name, "--into", sheet, "-o", scratch / "filled.csv")
    row("report", name)

    filled = lms.read_csv(scratch / "filled.csv")[-size:]
    for student, cells in zip(students, filled, strict=True):
        expected = sum(result.score or 0 for result in graded[student.number % GRADED][1].results)
        assert abs(float(cells[f"{name} (1)" if canvas else "Grade"]) - expected) < 0.01, student
    shutil.rmtree(scratch)


def grade_a_few(blank: Course, name: str) -> list:
    """Pairs of a generated student's notebooks and their record."""
    course = Course(Path(shutil.copytree(blank.root, blank.root.with_name("graded"))))
    assignment, rng = Assignment(course, name), random.Random(0)
    work = [generated(assignment, rng, wrong=number / GRADED / 2) for number in range(GRADED)]
    for number, notebooks in enumerate(work):
        hand_in(assignment, f"sample-{number}", notebooks)
    logitlab(course, "grade", name)
    return [(each, read_result(course, f"sample-{n}", name)) for n, each in enumerate(work)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--systems", nargs="+", choices=["Canvas", "Moodle"])
    parser.add_argument("--assignment", default="signs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        start_course(Path(scratch, "blank"))
        with Path(scratch, "blank", "nbgrader_config.py").open("a") as config:
            config.write('c.Deadlines.timezone = "UTC"\nc.Deadlines.percent_per_day = 10\n')
            config.write(f'c.Deadlines.due = {{"{options.assignment}": "2026-02-06 17:00"}}\n')
        blank = Course(Path(scratch, "blank"))
        build(blank, options.assignment)
        graded = grade_a_few(blank, options.assignment)
        print(f"{options.assignment}, on {os.cpu_count()} cores\n")
        print(
            "| System | Students | Command | Seconds | CPU | Peak MB |\n|---|--:|---|--:|--:|--:|"
        )
        for system in options.systems or ["Canvas", "Moodle"]:
            for size in options.students:
                measure(blank, options.assignment, graded, system, size)


if __name__ == "__main__":
    main()
