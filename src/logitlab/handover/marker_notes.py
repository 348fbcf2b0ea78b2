"""Model answers, rubrics, hidden tests and the mark's status, in the formgrader's Manual Grading.

They are added to the page as it is served, so that no file that a student could get holds them.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from logitlab.answers.questions import read_questions
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.connection import read
from logitlab.gradebook.status import read_statuses
from logitlab.manual_grading.editor import QuestionEditor
from logitlab.render import cells, markup
from logitlab.support.errors import CourseError
from logitlab.support.sheet import number
from logitlab.support.templates import load_template


@dataclass
class NotesExporter:
    """Wraps the formgrader's exporter."""

    exporter: Any
    root: Path

    def from_filename(self, filename: str, resources: dict[str, Any]) -> Any:
        notebook = nbformat.read(filename, as_version=4)
        macros: Any = load_template(
            "logitlab.handover",
            "marker_notes.html",
            cell=cells.cell_html,
            comment=markup.comment,
            prose=markup.prose,
            number=number,
        ).module
        try:
            assignment = Assignment(Course(self.root), resources["assignment_id"])
            _add_notes(notebook, assignment, resources["notebook_id"], macros)
            status = read_statuses(assignment, [resources["student"]])[0][resources["student"]]
            opening = macros.status(status, map(assignment.describe, status.flags))
        except CourseError as error:
            opening = macros.failure(error)
        notebook.cells.insert(0, _html_cell(macros.style(cells.stylesheet()) + opening))
        return self.exporter.from_notebook_node(notebook, resources=resources)


def _add_notes(notebook: NotebookNode, assignment: Assignment, name: str, macros: Any) -> None:
    if not (master := assignment.masters.get(name)):
        return
    notes = {
        cell.grade_id: macros.solution(replace(cell, outputs=[]))
        for cell in master.cells
        if cell.is_answer and not cell.is_manual
    }
    for question in read_questions(assignment).values():
        if question.key[0] == name and not question.is_test:
            editor = read(
                assignment.course,
                partial(QuestionEditor, assignment=assignment.name, question=question),
            )
            notes[question.key[1]] = macros.scheme(
                question, editor.rubric.items, assignment.support
            )
    shown = []
    for cell in notebook.cells:
        grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
        cell.source = assignment.whole_tests[name].get(grade_id, cell.source)
        shown.append(cell)
        if grade_id in notes:
            shown.append(_html_cell(notes[grade_id]))
    notebook.cells = shown


def _html_cell(html: str) -> NotebookNode:
    return nbformat.v4.new_raw_cell(str(html), metadata={"raw_mimetype": "text/html"})
