"""Keeping an assignment's notebooks and cells in the gradebook in step with its masters."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from logitlab.course.assignment import Assignment
from logitlab.course.result import read_result
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import UNKNOWN, CellKey
from logitlab.gradebook.migrations.adoption import adopt_entries, graded_cell_ids
from logitlab.gradebook.store import (
    COMMENTS,
    GRADES,
    NO_ENTRY,
    GradebookCell,
    MarkStore,
    gradebook_cells,
    submitted_notebooks,
)
from logitlab.gradebook.tables import (
    CELLS,
    CLAIMS,
    ENTRIES,
    GRADED,
    RUBRICS,
    about,
    put,
    remove,
    rows,
)
from logitlab.support.errors import CourseError
from logitlab.support.files import digest

Identities = Mapping[CellKey, tuple[str, str]]
"""For each cell, a digest of its text and its id in the notebook."""


def save_structure(assignment: Assignment) -> None:
    transact(assignment.course, lambda session: update_structure(session, assignment))


def update_structure(session: Session, assignment: Assignment) -> None:
    """Add, change and remove cells. Marks by hand follow a cell whose grade id has changed."""
    name, before = assignment.name, MarkStore(session, assignment.name)
    _doubt_other_versions(assignment, before)
    adopt_entries(assignment, before)
    before.save()
    old = {(r.notebook, r.cell): (r.text, r.cell_id) for r in rows(session, CELLS, assignment=name)}
    new = _identities(assignment)
    moved = renamed(old or graded_cell_ids(assignment, before), new)

    _save_notebooks(session, assignment)
    submitted = [(row.id, row.notebook_id) for row in session.execute(submitted_notebooks(name))]
    add_blank_rows(session, gradebook_cells(session, name), submitted)
    after = MarkStore(session, name)
    _carry_entries(before, after, moved)
    after.save()
    if moved or _points(before) != _points(after):
        # Grading is due even if the edit is undone, or the gradebook would keep these cells.
        session.execute(GRADED.update().filter_by(assignment=name).values(inputs=""))
    for gone in {key for _, key, _ in before} - new.keys():
        session.execute(ENTRIES.delete().filter_by(**about(name, gone)))
    for table in (RUBRICS, CLAIMS) if moved else ():
        stored = [
            (r._asdict(), (r.notebook, r.cell)) for r in rows(session, table, assignment=name)
        ]
        own = [(row, moved[key]) for row, key in stored if key in moved]
        remove(session, table, *(row for row, _ in own))
        put(session, table, *(row | about(name, key) for row, key in own))
    if new != old:
        session.execute(CELLS.delete().filter_by(assignment=name))
        found = (about(name, key) | {"text": own[0], "cell_id": own[1]} for key, own in new.items())
        put(session, CELLS, *found)


def _points(store: MarkStore) -> dict[CellKey, float]:
    return {key: mark.points for _, key, mark in store}


def renamed(old: Identities, new: Identities) -> dict[CellKey, CellKey]:
    """Return the new key of each cell that has moved, going by its text and then by its id."""
    matched: dict[CellKey, CellKey] = {}
    for part in (0, 1):
        before = _unique({key: own[part] for key, own in old.items() if key not in matched})
        taken = set(matched.values())
        after = _unique({key: own[part] for key, own in new.items() if key not in taken})
        matched |= {before[value]: after[value] for value in before.keys() & after.keys()}
    return {key: target for key, target in matched.items() if key != target}


def _unique(values: dict[CellKey, str]) -> dict[str, CellKey]:
    counts = Counter(values.values())
    return {value: key for key, value in values.items() if value and counts[value] == 1}


def _identities(assignment: Assignment) -> Identities:
    identities = {}
    for name, master in assignment.masters.items():
        prompt = ""
        for cell in master.cells:
            if cell.is_answer or cell.is_test or cell.is_manual:
                # Without digits, which change when the questions are renumbered.
                text = digest([re.sub(r"\d", "", prompt), cell.source])
                identities[name, cell.grade_id] = text, cell.id
            prompt = cell.source
    return identities


def _doubt_other_versions(assignment: Assignment, store: MarkStore) -> None:
    """Send back new formgrader entries if autograded/ shows other work than the gradebook has.

    That happens when a backup is restored, and nothing says which of the two the marker saw.
    """
    for student, key, mark in store:
        entry, saved = mark.entry, mark.saved_entry
        result = entry != saved and read_result(assignment.course, student, assignment.name)
        if result and result.of_cell(key).work != mark.graded.work:
            if entry.is_scored and replace(entry, comment=saved.comment) != saved:
                mark.entry = replace(mark.entry, scored_on=UNKNOWN)
            if (entry.comment, entry.commented_on) != (saved.comment, saved.commented_on):
                mark.entry = replace(mark.entry, commented_on=UNKNOWN)


def _carry_entries(before: MarkStore, after: MarkStore, moved: dict[CellKey, CellKey]) -> None:
    for _, _, mark in after:
        mark.entry = NO_ENTRY
    for student, key, old in before:
        entry = old.entry
        if entry == NO_ENTRY:
            continue
        is_displaced = key not in moved and key in moved.values()
        new = None if is_displaced else after.submissions[student].cells.get(moved.get(key, key))
        if not new or entry.is_scored and not new.grade_id or entry.comment and not new.comment_id:
            raise CourseError(
                f"The cell {key[1]} is gone from {key[0]}.ipynb, but {student} has a mark or "
                "comment made by hand on it. Put the cell back with that id, or clear that work "
                "in the formgrader."
            )
        new.entry = entry


def add_blank_rows(
    session: Session, cells: Mapping[str, GradebookCell], submitted: Collection[tuple[str, str]]
) -> None:
    """Give submitted notebooks the grades and comments that they lack.

    `submitted` holds the id of each, with the id of its master.
    """
    for table in (GRADES, COMMENTS):
        own = {cell_id: cell for cell_id, cell in cells.items() if table in cell.tables}
        query = select(table.c.cell_id, table.c.notebook_id).where(
            table.c.cell_id.in_(own), table.c.notebook_id.in_([each for each, _ in submitted])
        )
        present = set(map(tuple, session.execute(query)))
        missing = [
            {"cell_id": cell_id, "notebook_id": notebook}
            for notebook, master in submitted
            for cell_id, cell in own.items()
            if cell.notebook_id == master and (cell_id, notebook) not in present
        ]
        if missing:
            session.execute(insert(table), missing)


def _save_notebooks(session: Session, assignment: Assignment) -> None:
    stored = session.scalar(select(api.Assignment).filter_by(name=assignment.name))
    if stored is None:
        course_id = assignment.course.directory.course_id or "default_course"
        session.merge(api.Course(id=course_id))
        stored = api.Assignment(assignment.name, course_id=course_id)
        session.add(stored)
    known = {notebook.name: notebook for notebook in stored.notebooks}
    for name in known.keys() - assignment.stripped.keys():
        _save_cells(session, known[name], [])
        session.execute(delete(api.SubmittedNotebook).filter_by(notebook_id=known[name].id))
        session.delete(known[name])
    for name, stripped in assignment.stripped.items():
        if name not in known:
            known[name] = api.Notebook(name=name, assignment=stored)
            session.add(known[name])
            for submission in stored.submissions:
                session.add(api.SubmittedNotebook(notebook=known[name], assignment=submission))
        known[name].kernelspec = json.dumps(stripped.recorded.metadata.get("kernelspec", {}))
        _save_cells(session, known[name], stripped.recorded.cells)
    session.flush()


def _save_cells(session: Session, notebook: api.Notebook, cells: list[NotebookNode]) -> None:
    stored = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells]
    known = {(type(row), row.name): row for row in [*stored, *notebook.source_cells]}
    for cell in cells:
        for table, values in _rows(cell).items():
            name = cell.metadata.nbgrader.grade_id
            row = known.pop((table, name), None)
            if row is None:
                row = table(id=api.new_uuid(), name=name, notebook=notebook, **values)
                session.add(row)
            for column, value in values.items():
                setattr(row, column, value)
    for row in known.values():
        for marks in (GRADES, COMMENTS):
            session.execute(marks.delete().filter_by(cell_id=row.id))
        session.delete(row)


def _rows(cell: NotebookNode) -> dict[type, dict[str, Any]]:
    found: dict[type, dict[str, Any]] = {}
    settings = cell.metadata.get("nbgrader", {})
    graded = {"max_score": float(settings.get("points", 0)), "cell_type": cell.cell_type}
    if utils.is_grade(cell):
        found[api.GradeCell] = graded
    if utils.is_task(cell):
        found[api.TaskCell] = graded
    if utils.is_solution(cell):
        found[api.SolutionCell] = {}
    if found or utils.is_locked(cell):
        found[api.SourceCell] = {
            "cell_type": cell.cell_type,
            "locked": utils.is_locked(cell),
            "source": cell.source,
            "checksum": settings.get("checksum"),
        }
    return found
