"""Loading marks from the gradebook, and the one function that writes them: `MarkStore.save`."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from nbgrader import api
from sqlalchemy import Executable, Select, Table, select, union_all
from sqlalchemy.orm import Session

from logitlab.course.result import SubmissionResult
from logitlab.gradebook.entries import (
    CellKey,
    Entry,
    NbgraderValues,
    State,
    WorkVersion,
    has_same_score,
    state_of,
    with_formgrader_edits,
)
from logitlab.gradebook.tables import ENTRIES, GRADED, VERSIONS, about, put, remove, update_by_id

GRADES, COMMENTS = api.Grade.__table__, api.Comment.__table__
COLUMNS = {"grade": NbgraderValues._fields[:4], "comment": NbgraderValues._fields[4:]}
NO_RESPONSE = "No response."
NO_ENTRY = Entry()


class GradebookCell(NamedTuple):
    """nbgrader keeps a written question as two cells, one graded and one answered."""

    key: CellKey
    type: str
    notebook_id: str
    points: float

    @property
    def tables(self) -> list[Any]:
        """The tables in which each submission has a row for this cell."""
        tables = {"GradeCell": [GRADES], "SolutionCell": [COMMENTS]}
        return tables.get(self.type, [GRADES, COMMENTS])


@dataclass(slots=True)
class StoredMark:
    """One student's cell. It has a grade, a comment or both."""

    grade_id: str | None = None
    comment_id: str | None = None
    points: float = 0
    auto: float | None = None
    auto_comment: str | None = None
    graded: WorkVersion = WorkVersion()
    entry: Entry = NO_ENTRY
    saved_entry: Entry = NO_ENTRY
    saved_values: NbgraderValues = NbgraderValues()

    @property
    def state(self) -> State:
        return state_of(self.entry, self.graded, self.points, self.auto)


@dataclass
class StoredSubmission:
    cells: dict[CellKey, StoredMark] = field(default_factory=lambda: defaultdict(StoredMark))
    penalty: float = 0
    inputs: str | None = None
    """None where logitlab has never graded it."""
    files: str = ""


class MarkStore:
    """An assignment's marks within one transaction. Change the `entry` of any, then `save`."""

    def __init__(
        self,
        session: Session,
        assignment: str,
        students: Collection[str] | None = None,
        keys: Collection[CellKey] | None = None,
    ) -> None:
        self._session, self._assignment, self._students = session, assignment, students
        self._cells = {
            cell_id: cell
            for cell_id, cell in gradebook_cells(session, assignment).items()
            if keys is None or cell.key in keys
        }
        self.submissions: dict[str, StoredSubmission] = {}
        self._load_nbgraders_rows()
        self._load_entries(self._load_versions())

    def __iter__(self) -> Iterator[tuple[str, CellKey, StoredMark]]:
        for student, submission in self.submissions.items():
            for key, mark in submission.cells.items():
                yield student, key, mark

    def set_result(self, student: str, result: SubmissionResult) -> None:
        """Make `result` the graded version of the student's work. Entries by hand are kept."""
        cells = {(each.notebook, each.cell): each for each in result.results}
        answers = {cell.key for cell in self._cells.values() if cell.type == "SolutionCell"}
        answer_work = {key: cells[key].work for key in answers & cells.keys()}
        versions = []
        for key, mark in self.submissions[student].cells.items():
            found = cells.get(key)
            answer = key[0], found and found.answer or key[1]
            mark.graded = WorkVersion(
                found.work if found else "", answer_work.get(answer, ""), result.files
            )
            mark.auto = found.score if found and mark.grade_id else None
            mark.auto_comment = NO_RESPONSE if found and found.blank and mark.comment_id else None
            version = {"work": mark.graded.work, "answer": mark.graded.answer, "tests": answer[1]}
            versions.append(about(self._assignment, key) | {"student": student} | version)
            # The files or the test's score may have changed, and the next change starts from these.
            if mark.graded.work and mark.entry.scored_on.is_same_work(mark.graded):
                mark.entry = replace(mark.entry, scored_on=mark.graded)
            if mark.graded.work and mark.entry.commented_on.is_same_work(mark.graded):
                mark.entry = replace(mark.entry, commented_on=mark.graded)
        whose = {"assignment": self._assignment, "student": student}
        put(self._session, GRADED, whose | {"inputs": result.inputs, "files": result.files})
        put(self._session, VERSIONS, *versions)

    def save(self) -> None:
        """Write each changed entry with its version and maximum, and nbgrader's copy of it."""
        changes: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for student, key, mark in self:
            entry, flagged = mark.entry, bool(mark.grade_id) and mark.state is not State.FINAL
            old, comment = mark.saved_values, entry.comment or None
            new = NbgraderValues(
                entry.score, entry.extra, flagged, mark.auto, comment, mark.auto_comment
            )
            for table, row_id in (("grade", mark.grade_id), ("comment", mark.comment_id)):
                values = {column: getattr(new, column) for column in COLUMNS[table]}
                if row_id and any(getattr(old, column) != values[column] for column in values):
                    changes[table].append(values | {"row": row_id})
            is_empty = not (entry.is_scored or entry.comment)
            entry = NO_ENTRY if is_empty else replace(entry, flagged=flagged)
            if entry != mark.saved_entry:
                row = about(self._assignment, key) | {"student": student} | _entry_row(entry)
                changes["emptied" if is_empty else "entry"].append(row)
            mark.entry, mark.saved_entry, mark.saved_values = entry, entry, new
        update_by_id(self._session, GRADES, changes["grade"])
        update_by_id(self._session, COMMENTS, changes["comment"])
        put(self._session, ENTRIES, *changes["entry"])
        remove(self._session, ENTRIES, *changes["emptied"])

    def _load_nbgraders_rows(self) -> None:
        notebooks = submitted_notebooks(self._assignment)
        owners = {}
        for row in self._rows(notebooks, api.SubmittedAssignment.student_id):
            owners[row.id] = self.submissions.setdefault(row.student_id, StoredSubmission())
            owners[row.id].penalty += row.late_submission_penalty or 0
        self.submissions = dict(sorted(self.submissions.items()))

        def rows_of(table: Any) -> Any:
            # nbgrader's index begins with the cell, so without one the whole table is scanned.
            query = select(*table.c["id", "notebook_id", "cell_id", *COLUMNS[table.name]])
            query = query.where(table.c.cell_id.in_(self._cells))
            if self._students is not None:
                query = query.where(table.c.notebook_id.in_(owners))
            found = self._session.connection().execute(query).all()
            return [row for row in found if row[1] in owners]

        for row_id, notebook, cell_id, *values in rows_of(GRADES):
            cell = self._cells[cell_id]
            mark = owners[notebook].cells[cell.key]
            mark.grade_id, mark.saved_values = row_id, NbgraderValues(*values)
            mark.points, mark.auto = cell.points, mark.saved_values.auto_score
        for row_id, notebook, cell_id, text, auto_text in rows_of(COMMENTS):
            mark = owners[notebook].cells[self._cells[cell_id].key]
            mark.comment_id, mark.auto_comment = row_id, auto_text
            mark.saved_values = NbgraderValues(*mark.saved_values[:4], text or None, auto_text)

    def _load_versions(self) -> dict[tuple[str, CellKey], CellKey]:
        """Return the answer that each student's cell marks."""
        for _, student, inputs, files in self._own_rows(GRADED):
            self.submissions[student].inputs, self.submissions[student].files = inputs, files
        answers = {}
        for _, notebook, cell, student, work, answer, tests in self._own_rows(VERSIONS):
            if mark := self.submissions[student].cells.get((notebook, cell)):
                mark.graded = WorkVersion(work, answer, self.submissions[student].files)
                answers[student, (notebook, cell)] = notebook, tests
        return answers

    def _load_entries(self, answers: dict[tuple[str, CellKey], CellKey]) -> None:
        for _, notebook, cell, student, *values in self._own_rows(ENTRIES):
            if mark := self.submissions[student].cells.get((notebook, cell)):
                mark.saved_entry = _entry_from(*values)
        confirmed = []
        for student, key, mark in self:
            old, now = mark.saved_entry, mark.saved_values
            mark.entry = with_formgrader_edits(old, now, mark.graded, mark.points)
            if old.flagged and not now.needs_manual_grade and has_same_score(old, now):
                answer = answers.get((student, key), key)
                confirmed.append(self.submissions[student].cells.get(answer))
        # Confirming a mark as it stands confirms its comment too. Changing the score doesn't.
        for mark in filter(None, confirmed):
            mark.entry = replace(mark.entry, commented_on=mark.graded)

    def _rows(self, query: Select[Any], student: Any) -> Any:
        if self._students is not None:
            query = query.where(student.in_(self._students))
        return self._session.connection().execute(query).all()

    def _own_rows(self, table: Table) -> list[Any]:
        query = table.select().where(table.c.assignment == self._assignment)
        if "cell" in table.c:
            # With both names given, SQLite can use the table's key to find one student's rows.
            keys = [cell.key for cell in self._cells.values()]
            query = query.where(table.c.notebook.in_({notebook for notebook, _ in keys}))
            query = query.where(table.c.cell.in_({cell for _, cell in keys}))
        position = table.columns.keys().index("student")
        return [r for r in self._rows(query, table.c.student) if r[position] in self.submissions]


def _entry_row(entry: Entry) -> dict[str, Any]:
    versions = {
        "scored_on": " ".join(entry.scored_on),
        "commented_on": " ".join(entry.commented_on),
    }
    return asdict(entry) | versions


def _entry_from(*columns: Any) -> Entry:
    values = dict(zip(Entry.__slots__, columns, strict=True))
    for name in ("scored_on", "commented_on"):
        values[name] = WorkVersion(*values[name].rsplit(" ", 2))
    values["ticked"] = tuple(values["ticked"])
    return Entry(**values)


def gradebook_cells(session: Session, assignment: str) -> dict[str, GradebookCell]:
    """Return the assignment's cells by their ids in the gradebook."""
    found = session.connection().execute(_cells_query(assignment))
    return {
        cell_id: GradebookCell((notebook, name), kind, notebook_id, points or 0)
        for cell_id, notebook, name, kind, notebook_id, points in found
    }


@cache
def _cells_query(assignment: str) -> Executable:
    cell, notebook = api.BaseCell.__table__, api.Notebook.__table__
    graded = api.GradeCell.__table__, api.TaskCell.__table__
    points = union_all(*(select(table.c.id, table.c.max_score) for table in graded)).subquery()
    return (
        select(cell.c.id, notebook.c.name, cell.c.name, cell.c.type, notebook.c.id)
        .add_columns(points.c.max_score)
        .select_from(cell.join(notebook).join(api.Assignment.__table__))
        .outerjoin(points, points.c.id == cell.c.id)
        .where(api.Assignment.name == assignment)
    )


@cache
def submitted_notebooks(assignment: str) -> Select[Any]:
    """Return the query for every student's notebooks in an assignment."""
    table = api.SubmittedNotebook
    return (
        select(table.id, table.notebook_id, table.late_submission_penalty)
        .add_columns(api.SubmittedAssignment.student_id, api.Notebook.name)
        .join(table.assignment)
        .join(api.SubmittedAssignment.assignment)
        .join(table.notebook)
        .where(api.Assignment.name == assignment, api.Notebook.assignment_id == api.Assignment.id)
    )
