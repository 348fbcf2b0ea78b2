"""One student's marks for an assignment, as the gradebook has them."""

from collections import defaultdict
from dataclasses import dataclass, field

from nbgrader import api
from sqlalchemy import select

from logitlab.course.folder import Course
from logitlab.gradebook.connection import read
from logitlab.gradebook.entries import CellKey, Entry, State, WorkVersion
from logitlab.gradebook.store import MarkStore, StoredSubmission
from logitlab.support.sheet import number


@dataclass(frozen=True, slots=True)
class CellMark:
    points: float
    auto: float | None
    entry: Entry
    state: State
    version: WorkVersion

    @property
    def manual(self) -> float | None:
        return self.entry.score

    @property
    def extra(self) -> float | None:
        return self.entry.extra

    @property
    def score(self) -> float | None:
        base = self.auto if self.manual is None else self.manual
        return None if base is None else base + (self.extra or 0)

    @property
    def needs_marking(self) -> bool:
        return self.state is not State.FINAL

    @property
    def outdated(self) -> bool:
        return self.state.is_outdated

    @property
    def overtaken(self) -> bool:
        """Whether the tests have risen above a mark that was set by hand, on the same work."""
        if self.manual is None or self.needs_marking:
            return False
        return (self.auto or 0) > max(self.manual, self.entry.auto or 0)


@dataclass
class Marks:
    cells: dict[CellKey, CellMark] = field(default_factory=dict)
    comments: dict[CellKey, str] = field(default_factory=dict)
    penalty: float = 0
    outdated_comments: set[CellKey] = field(default_factory=set)
    """Those written on an older version of the work. The student isn't shown them."""
    inputs: str | None = None
    """`SubmissionResult.inputs` of the version graded. None if only nbgrader has graded it."""
    files: str = ""

    @property
    def points(self) -> float:
        return sum(cell.points for cell in self.cells.values())

    @property
    def earned(self) -> float:
        return sum(cell.score or 0 for cell in self.cells.values())

    @property
    def by_notebook(self) -> dict[str, float]:
        earned: dict[str, float] = defaultdict(float)
        for (notebook, _), cell in self.cells.items():
            earned[notebook] += cell.score or 0
        return earned

    @property
    def total(self) -> float:
        return max(0, self.earned - self.penalty)

    @property
    def taken_off(self) -> float:
        """The penalty as the difference of the rounded figures, so that what is shown adds up."""
        return float(number(self.earned)) - float(number(self.total))

    @property
    def to_mark(self) -> int:
        return sum(cell.needs_marking for cell in self.cells.values())


def read_marks(course: Course, assignment: str) -> dict[str, Marks]:
    """Return marks by student id, for everyone who has a submission in the gradebook."""
    return read(course, lambda session: marks_in(MarkStore(session, assignment)))


def marks_in(store: MarkStore) -> dict[str, Marks]:
    return {student: _marks_of(submission) for student, submission in store.submissions.items()}


def _marks_of(submission: StoredSubmission) -> Marks:
    marks = Marks(penalty=submission.penalty, inputs=submission.inputs, files=submission.files)
    for key, mark in submission.cells.items():
        entry = mark.entry
        if mark.grade_id:
            marks.cells[key] = CellMark(mark.points, mark.auto, entry, mark.state, mark.graded)
        if entry.comment:
            marks.comments[key] = entry.comment
            if not entry.commented_on.is_same_work(mark.graded):
                marks.outdated_comments.add(key)
    return marks


def graded_assignments(course: Course) -> dict[str, float]:
    """Return the maximum of each assignment that has submissions in the gradebook."""
    table = api.Assignment
    query = select(table.name, table.max_score).where(table.submissions.any())
    return read(course, lambda session: {row[0]: row[1] for row in session.execute(query)})
