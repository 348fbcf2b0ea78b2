"""What a class's marks say about each exercise, and about why marks were lost."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from logitlab.answers.questions import Question
from logitlab.course.flags import FlagKind
from logitlab.course.result import CellResult
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.marks import CellMark
from logitlab.gradebook.rubrics import Checklist
from logitlab.gradebook.status import SubmissionStatus

FEWEST_FOR_DISCRIMINATION = 10
BANDS = 10
Checklists = Mapping[str, Mapping[CellKey, Checklist]]


@dataclass
class SharedCause:
    """One reason why marks were lost on an exercise, with everyone who shares it."""

    words: str
    hint: str
    """What the catalogue tells them, if it has this mistake."""
    students: list[str] = field(default_factory=list)


@dataclass
class ExerciseFigures:
    key: CellKey
    questions: list[Question] = field(default_factory=list)
    """The cells that award its points."""
    shares: dict[str, float] = field(default_factory=dict)
    """The share of its points that each student earned, once it is marked."""
    blank: list[str] = field(default_factory=list)
    waiting: int = 0
    causes: list[SharedCause] = field(default_factory=list)
    """The commonest comes first."""
    by_marker: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    discrimination: float | None = None

    @property
    def points(self) -> float:
        return sum(question.points for question in self.questions)

    @property
    def by_hand(self) -> bool:
        return not any(question.is_test for question in self.questions)

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.shares.values()) if self.shares else None

    @property
    def full(self) -> int:
        return sum(share > 1 - 1e-9 for share in self.shares.values())


@dataclass
class Analysis:
    exercises: list[ExerciseFigures]
    shares: list[float]
    """Each student's share of the points marked so far, before any late penalty."""
    unfair: list[Question]
    """The tests that the instructor's own solution fails, which count in no figure."""

    @property
    def bands(self) -> list[int]:
        counts = Counter(min(BANDS - 1, max(0, int(s * BANDS + 1e-9))) for s in self.shares)
        return [counts[band] for band in range(BANDS)]

    @property
    def quartiles(self) -> list[float]:
        if len(self.shares) < 2:
            return self.shares * 3
        return statistics.quantiles(self.shares, method="inclusive")

    @property
    def hardest(self) -> list[ExerciseFigures]:
        """The exercises that lost marks, by the share lost and then in the notebooks' order."""
        lost = [each for each in self.exercises if each.full < len(each.shares)]
        return sorted(lost, key=lambda each: round(each.mean or 0, 9))

    @property
    def markers(self) -> list[str]:
        return sorted({marker for each in self.exercises for marker in each.by_marker})


def analyse(
    questions: Collection[Question], statuses: Iterable[SubmissionStatus], checklists: Checklists
) -> Analysis:
    graded = [each for each in statuses if each.has_mark]
    flags = (flag for each in graded if each.result for flag in each.result.flags)
    failed = {(f.notebook, c) for f in flags if f.kind is FlagKind.REFERENCE_FAILS for c in f.cells}
    unfair = [each for each in questions if each.key in failed]
    counted = [each for each in questions if each.points and each not in unfair]
    exercises: dict[CellKey, ExerciseFigures] = {}
    for question in counted:
        key = question.exercise
        exercises.setdefault(key, ExerciseFigures(key)).questions.append(question)

    totals: dict[str, tuple[float, float]] = {}
    for exercise in exercises.values():
        _tally(exercise, graded, checklists)
        # Blank answers get their 0 at once, so early in the marking they would be all that shows.
        if exercise.waiting > len(exercise.shares) - len(exercise.blank):
            exercise.shares = {}
        for student, share in exercise.shares.items():
            earned, points = totals.get(student, (0, 0))
            totals[student] = earned + share * exercise.points, points + exercise.points
    for exercise in exercises.values():
        exercise.discrimination = _discrimination(exercise, totals)
    marked = filter(None, (_final_marks(each, counted).values() for each in graded))
    shares = [sum(map(_earned, own)) / sum(mark.points for mark in own) for own in marked]
    return Analysis(list(exercises.values()), shares, unfair)


def _final_marks(status: SubmissionStatus, questions: list[Question]) -> dict[CellKey, CellMark]:
    cells = status.marks.cells if status.marks else {}
    keys = (each.key for each in questions if each.key in cells)
    return {key: cells[key] for key in keys if not cells[key].needs_marking}


def _earned(mark: CellMark) -> float:
    """Return a score without its extra credit, which would hide what was lost."""
    return (mark.score or 0) - (mark.extra or 0)


def _tally(
    exercise: ExerciseFigures, graded: list[SubmissionStatus], checklists: Checklists
) -> None:
    causes: dict[str, SharedCause] = {}
    for status in graded:
        student, marks = status.student.id, _final_marks(status, exercise.questions)
        if len(marks) < len(exercise.questions):
            exercise.waiting += 1
            continue
        exercise.shares[student] = sum(map(_earned, marks.values())) / exercise.points
        for mark in marks.values():
            if exercise.by_hand and mark.entry.marker:
                exercise.by_marker[mark.entry.marker].append(_earned(mark))
        if _is_blank(status, exercise):
            exercise.blank.append(student)
            continue
        found: dict[str, str] = {}
        for question in (q for q in exercise.questions if _earned(marks[q.key]) < q.points - 1e-9):
            if question.is_test:
                result = status.result.of_cell(question.key) if status.result else None
                found.update([_cause_of(question, marks[question.key], result)])
            else:
                items = checklists.get(student, {}).get(question.key, [])
                found.update(dict.fromkeys(_missed(items), ""))
        for words, hint in found.items():
            causes.setdefault(words, SharedCause(words, hint)).students.append(student)
    exercise.causes = sorted(causes.values(), key=lambda each: (-len(each.students), each.words))


def _is_blank(status: SubmissionStatus, exercise: ExerciseFigures) -> bool:
    if not status.result:
        return False
    own = [each for each in status.result.results if each.notebook == exercise.key[0]]
    cells = {exercise.key[1], *(question.key[1] for question in exercise.questions)}
    was_handed_in = any(each.work for each in own)
    return not was_handed_in or any(each.blank for each in own if each.cell in cells)


def _cause_of(test: Question, mark: CellMark, result: CellResult | None) -> tuple[str, str]:
    """Return the most telling reason that is known for a failed test, and the catalogue's hint."""
    result = result or CellResult(*test.key, None)
    if (mark.auto or 0) >= mark.points:
        return "A marker lowered the mark", ""
    if result.mistake:
        # The other lines are about this student's own code.
        return result.mistake, result.hint.partition("Hint: ")[2].partition("\n")[0]
    if result.cause or result.stopped:
        return result.cause or f"The code {result.stopped}", ""
    unjudged = {*result.untested, *result.uncounted}
    if missed := [name for name, _, met in result.criteria if not met and name not in unjudged]:
        return "Misses " + ", ".join(f"“{name}”" for name in missed), ""
    return "The code didn't run to its end" if result.untested else f"Fails “{test.title}”", ""


def _missed(items: Checklist) -> Iterator[str]:
    for text, points, ticked in items:
        if points > 0 and not ticked:
            yield f"Misses “{text}”"
        elif points < 0 and ticked:
            yield f"Loses points for “{text}”"


def _discrimination(
    exercise: ExerciseFigures, totals: dict[str, tuple[float, float]]
) -> float | None:
    """Return Pearson's correlation between this exercise and all the others together."""
    here, elsewhere = [], []
    for student, share in exercise.shares.items():
        earned, points = totals[student]
        if points - exercise.points > 1e-9:
            here.append(round(share, 9))
            rest = (earned - share * exercise.points) / (points - exercise.points)
            elsewhere.append(round(rest, 9))
    if len(here) < FEWEST_FOR_DISCRIMINATION or 1 in (len(set(here)), len(set(elsewhere))):
        return None
    return statistics.correlation(here, elsewhere)
