"""The notebook that goes into autograded/: the work, its outputs and each test's result."""

import re
from dataclasses import replace

from logitlab.course.result import CellResult
from logitlab.notebook.cells import EXPERIMENT, Cell, Output
from logitlab.notebook.outputs import cleaned, notice, picture_in
from logitlab.runners.job import Run
from logitlab.submission.rebuild import Rebuilt

SAVED = "Not run during grading. This is the output that was saved in the submitted notebook."
NOT_SAVED = "Not run during grading, and the submitted notebook has no saved output for it."


def annotated(rebuilt: Rebuilt, run: Run, results: dict[str, CellResult]) -> list[Cell]:
    return [
        _annotate(cell, run, results) if cell.is_code else _inert(cell, cell.id in rebuilt.written)
        for cell in rebuilt.cells
    ]


def _annotate(cell: Cell, run: Run, results: dict[str, CellResult]) -> Cell:
    outputs = run.outputs.get(cell.id, [])
    if cell.id in run.stopped and not cell.is_test:
        outputs = [notice(f"This cell {run.stopped[cell.id]}, so not all of it was run.")]
    elif cell.id not in run.outputs and EXPERIMENT in cell.tags:
        saved = cleaned(cell.outputs)
        outputs = [notice(SAVED if saved else NOT_SAVED), *saved]
    if cell.is_test:
        outputs = _test_outputs(outputs, results[cell.grade_id])
    return replace(cell, outputs=outputs)


def _test_outputs(visible: list[Output], result: CellResult) -> list[Output]:
    """Return a test's outputs, from which nbgrader reads the score that the gradebook holds."""
    lines = result.checklist() or [result.hint or "✓ Passed."]
    score = {"text/plain": repr(float(result.score or 0))}
    return [
        *(output for output in visible if output.get("name") == "stdout" or "data" in output),
        {"output_type": "display_data", "data": {"text/plain": "\n".join(lines)}, "metadata": {}},
        {"output_type": "execute_result", "data": score, "metadata": {}, "execution_count": None},
    ]


def _inert(cell: Cell, is_students: bool) -> Cell:
    """Make a student's tags text, by an invisible joiner, since the formgrader would run them."""
    if not is_students:
        return cell
    pictures = {name: picture_in(bundle) for name, bundle in cell.attachments.items()}
    return replace(
        cell,
        source=re.sub(r"<(?!br ?/?>)(?=[A-Za-z/!?])", "<\u2060", cell.source),
        attachments={name: dict([picture]) for name, picture in pictures.items() if picture},
    )
