"""Model answers, rubrics, hidden tests and the mark's status, in the formgrader's Manual Grading.

They are added to the page as it is served, so that no file that a student could get holds them.
"""

import re
import secrets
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

    def from_filename(self, filename: str, resources: dict[str, Any]) -> tuple[str, Any]:
        name, student = resources["notebook_id"], resources["student"]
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
            notes, tests = _notes(assignment, name, macros), assignment.whole_tests.get(name, {})
            status = read_statuses(assignment, [student])[0][student]
            opening = macros.status(status, map(assignment.describe, status.flags))
        except CourseError as error:
            notes, tests, opening = {}, {}, macros.failure(error)
        placed: dict[str, str] = {}

        def placeholder(html: str) -> NotebookNode:
            # nbconvert would escape most of a cell's HTML, so it goes in afterwards.
            placed[token := secrets.token_hex()] = html
            return nbformat.v4.new_raw_cell(token)

        notebook = nbformat.read(filename, as_version=4)
        shown = [placeholder(macros.style(cells.stylesheet()) + opening)]
        for cell in notebook.cells:
            grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
            cell.source = tests.get(grade_id, cell.source)
            shown.append(cell)
            if grade_id in notes:
                shown.append(placeholder(notes[grade_id]))
        notebook.cells = shown
        page, resources = self.exporter.from_notebook_node(notebook, resources=resources)
        return re.sub("|".join(placed), lambda found: placed[found[0]], page), resources


def _notes(assignment: Assignment, notebook: str, macros: Any) -> dict[str, str]:
    """Return what is shown below each answer and task, by grade id."""
    master = assignment.masters.get(notebook)
    answers = [cell for cell in master.cells if cell.is_answer] if master else []
    notes = {cell.grade_id: macros.solution(replace(cell, outputs=[])) for cell in answers}
    for question in read_questions(assignment).values():
        if question.key[0] == notebook and not question.is_test:
            editor = partial(QuestionEditor, assignment=assignment.name, question=question)
            items = read(assignment.course, editor).rubric.items
            notes[question.key[1]] = macros.scheme(question, items, assignment.support)
    return notes
