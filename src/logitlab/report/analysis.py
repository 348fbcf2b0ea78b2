"""What a class's marks say about each exercise."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from logitlab.course.folder import Course
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.rubrics import markers_of, read_checklists
from logitlab.gradebook.status import SubmissionStatus

FEWEST_FOR_DISCRIMINATION = 10
BANDS = 10


@dataclass
class ExerciseFigures:
    notebook: str
    name: str
    points: float = 0
    cells: list[CellKey] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=dict)
    """The share of its points that each student earned, once it is marked."""
    blank: int = 0
    waiting: int = 0
    missed: Counter[str] = field(default_factory=Counter)
    """How many attempts failed each criterion."""
    discrimination: float | None = None

    @property
    def key(self) -> CellKey:
        return self.notebook, self.name

    @property
    def by_hand(self) -> bool:
        return self.cells == [self.key]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.shares.values()) if self.shares else None

    @property
    def full(self) -> int:
        return sum(share > 1 - 1e-9 for share in self.shares.values())


@dataclass
class Mistake:
    exercise: CellKey
    name: str
    hint: str
    students: set[str] = field(default_factory=set)


@dataclass
class Analysis:
    exercises: list[ExerciseFigures]
    mistakes: list[Mistake]
    shares: list[float]
    """Each student's share of the points marked so far, before any late penalty."""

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
        lost = [each for each in self.exercises if each.full < len(each.shares)]
        return sorted(lost, key=lambda each: each.mean or 0)


def is_graded(standing: SubmissionStatus) -> bool:
    """An upload that couldn't be read is in the gradebook, but has no mark."""
    return standing.has_mark


def analyse(standings: list[SubmissionStatus]) -> Analysis:
    graded = list(filter(is_graded, standings))
    exercises = _exercises(graded)
    mistakes: dict[tuple[str, str, str], Mistake] = {}
    for standing in graded:
        for exercise in exercises:
            _tally(standing, exercise, mistakes)

    totals: dict[str, tuple[float, float]] = {}
    for exercise in exercises:
        # Blank answers get their 0 at once, so early in the marking they would be all that shows.
        if exercise.waiting > len(exercise.shares) - exercise.blank:
            exercise.shares = {}
        for student, share in exercise.shares.items():
            earned, points = totals.get(student, (0, 0))
            totals[student] = earned + share * exercise.points, points + exercise.points
    for exercise in exercises:
        exercise.discrimination = _discrimination(exercise, totals)
    return Analysis(
        exercises,
        sorted(mistakes.values(), key=lambda each: (-len(each.students), each.exercise, each.name)),
        [own for each in graded if each.marks and (own := _share(each.marks)) is not None],
    )


def _share(marks: Marks) -> float | None:
    marked = [cell for cell in marks.cells.values() if not cell.needs_marking]
    points = sum(cell.points for cell in marked)
    return sum(cell.score or 0 for cell in marked) / points if points else None


def _exercises(graded: list[SubmissionStatus]) -> list[ExerciseFigures]:
    """Each answer that carries points, with the cells that award them, in the notebooks' order."""
    points = {k: c.points for each in graded if each.marks for k, c in each.marks.cells.items()}
    answers: dict[CellKey, str] = {}
    for result in (result for each in graded if each.result for result in each.result.results):
        key = result.notebook, result.cell
        answers[key] = answers.get(key) or result.answer
    exercises: dict[CellKey, ExerciseFigures] = {}
    for key in answers | points:
        if points.get(key):
            answer = key[0], answers.get(key) or key[1]
            exercise = exercises.setdefault(answer, ExerciseFigures(*answer))
            exercise.cells.append(key)
            exercise.points += points[key]
    return list(exercises.values())


def _tally(
    standing: SubmissionStatus,
    exercise: ExerciseFigures,
    mistakes: dict[tuple[str, str, str], Mistake],
) -> None:
    assert standing.marks
    student, own = standing.student.id, exercise.key
    marks = [standing.marks.cells.get(key) for key in exercise.cells]
    is_marked = all(mark and not mark.needs_marking for mark in marks)
    if is_marked:
        exercise.shares[student] = sum(mark.score or 0 for mark in marks if mark) / exercise.points
    else:
        exercise.waiting += 1

    results = standing.result.results if standing.result else []
    was_handed_in = any(result.work for result in results if result.notebook == exercise.notebook)
    results = [r for r in results if (r.notebook, r.cell) in (own, *exercise.cells)]
    if not was_handed_in or any(result.blank for result in results):
        exercise.blank += is_marked
        return
    exercise.missed.update({name for r in results for name, _, met in r.criteria if not met})
    for result in results:
        if result.mistake:
            # The lines after the first are about this student's own code.
            new = Mistake(
                own, result.mistake, result.hint.partition("\n")[0].removeprefix("Hint: ")
            )
            mistakes.setdefault((*own, result.mistake), new).students.add(student)


def _discrimination(
    exercise: ExerciseFigures, totals: dict[str, tuple[float, float]]
) -> float | None:
    """Pearson's correlation between this exercise and all the others together."""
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


@dataclass(frozen=True)
class MissedItem:
    question: CellKey
    text: str
    missed: int
    marked: int


@dataclass(frozen=True)
class HandMarking:
    missed: list[MissedItem]
    """The most missed comes first. A deduction counts as missed where it was made."""
    scores: dict[CellKey, dict[str, list[float]]]
    """By question and marker."""

    @property
    def markers(self) -> list[str]:
        return sorted({marker for by_marker in self.scores.values() for marker in by_marker})


def hand_marking(
    course: Course, assignment: str, marks: Mapping[str, Marks], questions: set[CellKey]
) -> HandMarking:
    marked: Counter[CellKey] = Counter()
    missed: Counter[tuple[CellKey, str]] = Counter()
    for checklists in read_checklists(course, assignment, marks).values():
        for key, items in checklists.items():
            marked[key] += 1
            missed.update({(key, text) for text, points, ticked in items if ticked != (points > 0)})
    found = [MissedItem(key, text, count, marked[key]) for (key, text), count in missed.items()]

    scores: dict[CellKey, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (student, key), marker in markers_of(marks).items():
        if key in questions:
            scores[key][marker].append(marks[student].cells[key].manual or 0)
    return HandMarking(sorted(found, key=lambda each: (-each.missed, each.text)), dict(scores))
