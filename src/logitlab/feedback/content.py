"""What one student is told: how their total came about, and the reason for each lost mark."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from logitlab.course.assignment import Assignment
from logitlab.course.result import CellResult, SubmissionResult, read_result
from logitlab.feedback.writer import PageFacts
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.history import Snapshot, changes
from logitlab.gradebook.marks import CellMark
from logitlab.gradebook.rubrics import Checklist
from logitlab.notebook.cells import Cell, parse_cells
from logitlab.notebook.outputs import cleaned
from logitlab.support.sheet import count, number

GOOD, LOST, OPEN = "good", "lost", "open"


@dataclass
class ExerciseFeedback:
    key: CellKey
    title: str
    mark: CellMark
    reasons: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    checklist: list[str] = field(default_factory=list)
    rubric: Checklist = field(default_factory=list)
    answer: Cell | None = None
    lines: list[int] = field(default_factory=list)
    test: str = ""
    """The part of an ordinary test that students were given."""

    @property
    def state(self) -> str:
        mark = self.mark
        if mark.score is None or mark.needs_marking:
            return OPEN
        return GOOD if mark.score - (mark.extra or 0) >= mark.points - 1e-9 else LOST

    @property
    def score(self) -> str:
        mark, points = self.mark, number(self.mark.points)
        if mark.outdated:
            return f"awaits a second look ({points})"
        if mark.score is None or mark.needs_marking:
            return f"not marked yet ({points})"
        extra = f" + {number(mark.extra)} extra" if mark.extra else ""
        return f"{number(mark.score - (mark.extra or 0))} / {points}{extra}"


@dataclass
class NotebookFeedback:
    name: str
    cells: list[Cell]
    exercises: dict[str, ExerciseFeedback]
    was_graded: bool
    remarks: list[tuple[str, str]]
    """Titles and comments of the answers that have no mark of their own, nor a test."""


class StudentFeedback:
    def __init__(self, assignment: Assignment, facts: PageFacts) -> None:
        status = facts.status
        assert status.last_marks
        self.assignment, self.status, self.marks = assignment, status, status.last_marks
        self.student = status.student.id
        self.folder = assignment.course.autograded(self.student, assignment.name)
        stored = status.result or read_result(assignment.course, self.student, assignment.name)
        self._is_nbgraders, self._result = stored is None, stored or SubmissionResult("")
        self._results = {(each.notebook, each.cell): each for each in self._result.results}
        self._rubrics, self._earlier = facts.rubrics, facts.earlier
        self.notebooks = [self._notebook(name) for name in assignment.masters]

    @cached_property
    def exercises(self) -> list[ExerciseFeedback]:
        return [each for notebook in self.notebooks for each in notebook.exercises.values()]

    @cached_property
    def to_read(self) -> list[ExerciseFeedback]:
        """Lost marks first, then whatever else has a comment or a hint."""
        graded = [e for each in self.notebooks if each.was_graded for e in each.exercises.values()]
        lost = [each for each in graded if each.state == LOST]
        return lost + [
            each for each in self.exercises if (each.comments or each.reasons) and each not in lost
        ]

    @property
    def notes(self) -> list[str]:
        """What was amiss with the files. The other flags are for staff."""
        return [self.assignment.describe(f) for f in self._result.flags if f.is_about_upload]

    @property
    def total(self) -> str:
        if not self.status.withheld:
            return f"{number(self.marks.total)} / {number(self.marks.points)}"
        settled = sum(each.mark.score or 0 for each in self.exercises if each.state != OPEN)
        return f"{number(settled)} / {number(self.marks.points)} so far"

    @property
    def why_not_final(self) -> list[str]:
        status, cells = self.status, self.marks.cells.values()
        if not status.withheld:
            return []
        again = sum(cell.outdated for cell in cells)
        unmarked = self.marks.to_mark - again
        reasons = {
            "These marks are from before your work or the tests changed.": not status.marks,
            f"Still to be marked: {count(unmarked, 'answer')}.": unmarked,
            f"Awaiting a second look: {count(again, 'mark')}.": again,
            "A marker has yet to check how your work was graded.": status.is_held_back,
            "A late penalty may still be taken off.": status.is_late or self.marks.penalty,
        }
        told = [reason for reason, holds in reasons.items() if holds]
        return told or ["When you handed it in is still being checked."]

    @property
    def sum_lines(self) -> list[tuple[str, str]]:
        """How a final total came about, where it isn't just the marks added up."""
        marks, late = self.marks, self.status.lateness
        extra = sum(cell.extra or 0 for cell in marks.cells.values())
        if self.status.withheld or not (extra or marks.penalty):
            return []
        lines = [("Your marks", number(marks.earned - extra))]
        if extra:
            lines.append(("Extra credit", f"+ {number(extra)}"))
        if marks.penalty:
            why = ": ".join(filter(None, (f"{count(late.days, 'day')} late", late.rule)))
            lines.append((why, f"− {number(marks.taken_off)}"))
        return [*lines, ("Total", number(marks.total))]

    @property
    def what_changed(self) -> list[str]:
        """The mark that went out earlier, if it was another, and then each reason."""
        if not self._earlier:
            return []
        old = self._earlier.marks
        lines = [
            f"This mark was {number(old.total)} / {number(old.points)} on {self._earlier.day}."
        ]
        for change in changes(self.assignment, old, Snapshot.of(self.marks)):
            why = f", because {change.why}" if change.why else ""
            lines.append(f"{change.what} went from {change.old} to {change.new}{why}.")
        return lines

    def _notebook(self, name: str) -> NotebookFeedback:
        cells = self._cells(name)
        answers = {cell.grade_id: cell for cell in cells if cell.is_answer}
        by_id = {cell.grade_id: cell for cell in cells}
        unplaced = {
            cell: text
            for (notebook, cell), text in self.marks.comments.items()
            if notebook == name and (name, cell) not in self.marks.outdated_comments
        }
        master = self.assignment.masters[name]
        tested = {test.name: test.answer for test in master.tests} if self._is_nbgraders else {}
        order = [*by_id, *(cell for notebook, cell in self.marks.cells if notebook == name)]
        stubs = {c.grade_id: c.source for c in self.assignment.released[name] if c.is_manual}
        exercises = {}
        for cell in dict.fromkeys(cell for cell in order if (name, cell) in self.marks.cells):
            key = name, cell
            result = self._results.get(key) or CellResult(*key, None, answer=tested.get(cell, ""))
            exercise = exercises[cell] = ExerciseFeedback(
                key, self.assignment.title(*key), self.marks.cells[key]
            )
            exercise.answer = answers.get(result.answer or cell)
            if cell in stubs and cell in answers and answers[cell].source == stubs[cell]:
                # Any answer was given somewhere else.
                exercise.answer = None
                if result.blank and exercise.state == LOST:
                    exercise.reasons.append("It was left blank.")
            exercise.rubric = self._rubrics.get(key, [])
            # An answer that carries a mark has taken its comment before its tests come.
            commented = (each for each in (cell, result.answer) if each in unplaced)
            exercise.comments = [unplaced.pop(each) for each in commented]
            if cell in by_id and by_id[cell].is_test and exercise.state == LOST:
                self._explain(exercise, result, by_id[cell])
            elif result.hint and result.score == exercise.mark.points:
                exercise.reasons.append(result.hint)
        own = [result for result in self._result.results if result.notebook == name]
        was_graded = any(result.work for result in own) if own else bool(cells)
        remarks = [(self.assignment.title(name, cell), text) for cell, text in unplaced.items()]
        return NotebookFeedback(name, cells if was_graded else [], exercises, was_graded, remarks)

    def _explain(self, exercise: ExerciseFeedback, result: CellResult, test: Cell) -> None:
        mark, reasons = exercise.mark, exercise.reasons
        if mark.manual is not None and mark.auto is not None:
            reasons.append(f"Your marker set this mark. The test gave {number(mark.auto)}.")
        if (mark.auto or 0) >= mark.points:
            return
        stopped = result.stopped and f"Your code {result.stopped} in this test."
        reasons.append(result.hint or stopped or "Your code didn't pass all of this test.")
        if result.replaced:
            titles = ", ".join(
                f"“{self.assignment.title(result.notebook, n)}”" for n in result.replaced
            )
            reasons.append(f"It was tested with a right answer in place of yours to {titles}.")
        exercise.checklist, exercise.lines = result.checklist(), result.lines
        exercise.test = test.source if self.assignment.is_plain else ""

    def _cells(self, name: str) -> list[Cell]:
        path = self.folder / f"{name}.ipynb"
        cells = parse_cells(path.read_bytes()) if path.is_file() else []
        if self._is_nbgraders:
            # nbgrader puts hidden tests and mark schemes back into the cells that it restores.
            given = {cell.grade_id: cell.source for cell in self.assignment.released[name]}
            for cell in cells:
                cell.outputs = cleaned(cell.outputs)
                if cell.grade_id and not cell.is_answer:
                    cell.source = given.get(cell.grade_id, "")
        # What a test printed or raised can tell of its hidden part.
        return [replace(cell, outputs=[]) if cell.is_test else cell for cell in cells]
