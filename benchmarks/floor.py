"""The grader's computation alone: the same cells and tests in a warm process on every core.

Nothing is isolated, snapshotted, recorded or written, and start-up isn't counted. Prints seconds.
`against_stock.py` runs it with the environment variables that the grader gives to notebooks.
"""

import os
import sys
import time
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.marking.kernel import in_process
from logitlab.marking.probes import restore
from logitlab.marking.verdict import Judge
from logitlab.notebook.cells import EXPERIMENT, Cell, parse_cells
from logitlab.sandbox.shell import Shell
from logitlab.support.parallel import in_parallel


def lesson_seconds(assignment: Assignment, name: str) -> float:
    master, shell = assignment.masters[name], Shell.start(assignment.course.root / ".ipython")
    marker, tests = Judge(master, assignment.secrets), {t.name: t for t in master.tests}
    leading = assignment.leading(name)
    for cell in filter(lambda cell: cell.is_code, leading):
        shell.outputs_of(cell.source)
    warm = dict(shell.user_ns)

    def compute(cells: list[Cell]) -> None:
        failed = set()
        for cell in cells[len(leading) :]:
            if cell.is_code and EXPERIMENT not in cell.tags:
                shell.outputs_of(cell.source)
            if test := tests.get(cell.grade_id):
                session = in_process(shell.user_ns)
                if not marker.judge(test.code, test.answer, session, failed).passed:
                    failed.add(test.answer)
        restore(shell.user_ns, warm)

    course = assignment.course
    notebooks = [
        parse_cells((course.submitted(student, assignment.name) / f"{name}.ipynb").read_bytes())
        for student in course.students(assignment.name)
    ]
    compute(notebooks[0])
    began = time.perf_counter()
    list(in_parallel(lambda index: compute(notebooks[index]), range(len(notebooks))))
    return time.perf_counter() - began


if __name__ == "__main__":
    chosen = Assignment(Course(Path.cwd()), sys.argv[1])
    os.chdir(chosen.source)
    sys.path.insert(0, "")
    print(sum(lesson_seconds(chosen, name) for name in chosen.masters))
