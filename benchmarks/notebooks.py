"""Each solved notebook as a student runs it: its time, its kernel's memory, its slowest check."""

import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from logitlab.authoring.samples import answered
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.notebook.cells import dump_cells
from logitlab.support.files import write_tree

PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def measure(assignment: Assignment, master: str) -> str:
    notebook = nbformat.reads(dump_cells(answered(assignment, master, {})).decode(), as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    times: dict[str, float] = {}

    def toggle(cell: Any, **_: Any) -> None:
        times[cell.id] = time.perf_counter() - times.get(cell.id, 0)

    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), assignment.support)
        began = time.perf_counter()
        resources = {"metadata": {"path": folder}}
        NotebookClient(
            notebook, resources=resources, on_cell_execute=toggle, on_cell_executed=toggle
        ).execute()
    seconds, peak = time.perf_counter() - began, int(notebook.cells[-1].outputs[0].text) / 1024
    slowest = max((name for name in times if name.startswith("test_")), key=times.__getitem__)
    return (
        f"{master}: {seconds:.1f} s, {peak:.0f} MB; slowest check {slowest}, {times[slowest]:.2f} s"
    )


if __name__ == "__main__":
    course = Course.find(Path(__file__).parent)
    for name in course.assignments():
        chosen = Assignment(course, name)
        print(*(measure(chosen, master) for master in chosen.masters), sep="\n")
