"""What the live page asks for. Each public method answers one kind of request."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.cleared_flags import set_flag_cleared
from logitlab.gradebook.connection import transact
from logitlab.gradebook.students import find_students
from logitlab.gradebook.ticks import Place
from logitlab.manual_grading import students
from logitlab.manual_grading.classwork import Classwork
from logitlab.manual_grading.entering import Sheet, item_from, mark_from
from logitlab.manual_grading.views import answer_view, item_views, question_view
from logitlab.support.errors import CourseError

T = TypeVar("T")
Json = dict[str, Any]

MOST_COMMENTS = 200


class Desk:
    """One marker's browser tab."""

    def __init__(self, classwork: Classwork, marker: str, tab: str) -> None:
        self._classwork, self._marker, self._tab = classwork, marker, tab

    def questions(self) -> list[Json]:
        assignment = self._classwork.assignment
        return [question_view(assignment, each) for each in self._classwork.by_hand]

    def progress(self) -> dict[str, int]:
        """How many students' answers to each question are still to mark."""

        def count(sheet: Sheet) -> int:
            graded, name = self._classwork.graded, sheet.question.id
            waiting = [student for student, place in sheet.marks.read().items() if place.waiting]
            return sum(each in graded and name in graded[each].written for each in waiting)

        return {each.id: self._on(each.id, count) for each in self._classwork.by_hand}

    def open(
        self,
        question: str,
        move: str,
        answer: str = "",
        alone: bool = False,
        from_files: bool = False,
        saving: Json | None = None,
    ) -> Json:
        """Go to the "next" answer to mark, "forward" or "back" by one, or stay "at" `answer`.

        `saving` finishes the answer that is left, in the same transaction, which halves the wait.
        """
        classwork, student = self._classwork, self._classwork.student_called(answer)

        def choose(sheet: Sheet) -> tuple[Json, list[str], dict[str, Place], Claim | None]:
            session, key = sheet.session, sheet.question.key
            changed = bool(saving and self._enter(sheet, **saving))
            way, places = "at" if changed else move, sheet.marks.read()
            groups = classwork.groups(session, sheet.question, places)
            held = claims.claims_of_others(session, classwork.name, key, self._tab)

            def holder(group: list[str]) -> Claim | None:
                return next((held[each] for each in group if each in held), None)

            def is_free(group: list[str]) -> bool:
                claim = holder(group)
                return not claim or claim.in_file and from_files

            waiting = [group for group in groups if places[group[0]].waiting]
            if way == "at" and alone and student in places:
                group = [student]
            else:
                group = _moved(groups, student, way, lambda g: places[g[0]].waiting and is_free(g))
            claims.release(session, self._tab)
            claim = holder(group)
            if not claim or claim.in_file:
                mine = Claim(self._marker, in_file=False)
                claims.claim(session, classwork.name, key, group[:1], self._tab, mine)
            elsewhere = [claim for claim in map(holder, waiting) if claim] if not group else []
            view = _rubric(sheet) | {
                "changed": changed,
                "total": len(groups),
                "left": len(waiting),
                "position": next(
                    (n for n, g in enumerate(groups, 1) if group and group[0] in g), 0
                ),
                "comments": _comments([places[each[0]] for each in groups]),
                "elsewhere": sorted({claim.marker for claim in elsewhere}),
                "inFiles": any(claim.in_file for claim in elsewhere),
            }
            return view, group, places, claim

        view, group, places, claim = self._on(question, choose)
        return view | {"card": self._card(question, group, places, claim) if group else None}

    def save(self, question: str, students: dict[str, str], was: Json, mark: Json) -> Json:
        return {"changed": self._on(question, lambda s: self._enter(s, students, was, mark))}

    def item(self, question: str, was: Json | None, item: Json) -> Json:
        def change(sheet: Sheet) -> Json:
            sheet.change_item(item_from(was) if was else None, item_from(item))
            return _rubric(sheet)

        return self._on(question, change)

    def stay(self) -> None:
        transact(self._classwork.course, lambda session: claims.renew(session, self._tab))

    def leave(self) -> None:
        transact(self._classwork.course, lambda session: claims.release(session, self._tab))

    def find(self, text: str) -> str:
        return students.find(self._classwork, text)

    def student(self, student: str) -> str:
        return students.student_view(self._classwork, self._identify(student))

    def flag(self, student: str, flag: str, cleared: bool) -> None:
        course, name = self._classwork.course, self._classwork.name
        set_flag_cleared(course, name, self._identify(student), flag, self._marker, cleared=cleared)

    def _enter(self, sheet: Sheet, students: dict[str, str], was: Json, mark: Json) -> bool:
        """`students` holds the version of each one's work that the marker saw."""
        seen = {self._classwork.student_called(alias): work for alias, work in students.items()}
        return sheet.enter(seen, mark_from(was), mark_from(mark), self._marker)

    def _identify(self, text: str) -> str:
        classwork = self._classwork
        transact(classwork.course, classwork.read_people)
        return classwork.student_called(text) or find_students(classwork.course, [text])[0]

    def _on(self, question: str, work: Callable[[Sheet], T]) -> T:
        if question not in self._classwork.questions:
            raise CourseError(f"There is no question {question}. Reload this page.")

        def run(session: Session) -> T:
            return work(Sheet(session, self._classwork, self._classwork.questions[question]))

        return transact(self._classwork.course, run)

    def _card(
        self, name: str, group: list[str], places: dict[str, Place], claim: Claim | None
    ) -> Json:
        classwork, place = self._classwork, places[group[0]]
        question = classwork.questions[name]
        return answer_view(classwork.work(group[0]), question) | {
            "id": classwork.alias(group[0]),
            "students": {classwork.alias(s): classwork.version_of(s, question) for s in group},
            "names": [str(classwork.people[student]) for student in group],
            "mark": place.mark._asdict(),
            "marker": place.marker,
            "extra": place.extra,
            "heldBy": claim and claim.marker,
        }


def _moved(
    groups: list[list[str]], student: str, move: str, is_wanted: Callable[[list[str]], bool]
) -> list[str]:
    """The answer to show, or nothing when there is none left to mark."""
    here = next((index for index, group in enumerate(groups) if student in group), None)
    if move == "at" and here is not None:
        return groups[here]
    if move == "forward" and groups:
        return groups[0 if here is None else (here + 1) % len(groups)]
    if move == "back" and groups:
        return groups[(here or 0) - 1]
    start = 0 if here is None else here + 1
    return next(filter(is_wanted, groups[start:] + groups[:start]), [])


def _rubric(sheet: Sheet) -> Json:
    return {
        "items": item_views(sheet.rubric.items),
        "schemeChanged": sheet.rubric.scheme != sheet.question.scheme.digest,
    }


def _comments(places: list[Place]) -> list[str]:
    """Each line of the comments so far, the most used first."""
    lines = Counter(line.strip() for place in places for line in place.mark.comment.splitlines())
    return [line for line, _ in lines.most_common(MOST_COMMENTS) if line]
