"""What the live page asks for. Each public method answers one kind of request."""

import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.connection import transact
from logitlab.gradebook.status import set_flag_cleared
from logitlab.gradebook.students import find_students
from logitlab.gradebook.ticks import GradeRow
from logitlab.manual_grading import students
from logitlab.manual_grading.cache import AnswerCache, cache_for
from logitlab.manual_grading.editor import QuestionEditor, item_from, mark_from
from logitlab.manual_grading.views import answer_view, item_views, question_view, render_page
from logitlab.report.page import report_page
from logitlab.support.errors import CourseError

T = TypeVar("T")
Json = dict[str, Any]

MOST_COMMENTS = 200


class MarkingApi:
    """One marker's browser tab."""

    def __init__(self, cache: AnswerCache, marker: str, tab: str) -> None:
        self._cache, self._marker, self._tab = cache, marker, tab

    def questions(self) -> list[Json]:
        assignment = self._cache.assignment
        return [question_view(assignment, each) for each in self._cache.by_hand]

    def progress(self) -> dict[str, int]:
        """How many students' answers to each question are still to mark."""

        def count(editor: QuestionEditor) -> int:
            graded, name = self._cache.graded, editor.question.id
            waiting = [student for student, place in editor.marks.read().items() if place.waiting]
            return sum(each in graded and name in graded[each].written for each in waiting)

        return {each.id: self._on(each.id, count) for each in self._cache.by_hand}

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
        cache, student = self._cache, self._cache.student_called(answer)

        def choose(
            editor: QuestionEditor,
        ) -> tuple[Json, list[str], dict[str, GradeRow], Claim | None]:
            session, key = editor.session, editor.question.key
            changed = bool(saving and self._enter(editor, **saving))
            way, places = "at" if changed else move, editor.marks.read()
            groups = cache.groups(session, editor.question, places)
            held = claims.claims_of_others(session, cache.name, key, self._tab)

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
                claims.claim(session, cache.name, key, group[:1], self._tab, mine)
            elsewhere = [claim for claim in map(holder, waiting) if claim] if not group else []
            view = _rubric(editor) | {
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
        def change(editor: QuestionEditor) -> Json:
            editor.change_item(item_from(was) if was else None, item_from(item))
            return _rubric(editor)

        return self._on(question, change)

    def stay(self) -> None:
        transact(self._cache.course, lambda session: claims.renew(session, self._tab))

    def leave(self) -> None:
        transact(self._cache.course, lambda session: claims.release(session, self._tab))

    def find(self, text: str) -> str:
        return students.find(self._cache, text)

    def student(self, student: str) -> str:
        return students.student_view(self._cache, self._identify(student))

    def flag(self, student: str, flag: str, cleared: bool) -> None:
        course, name = self._cache.course, self._cache.name
        set_flag_cleared(course, name, self._identify(student), flag, self._marker, cleared=cleared)

    def _enter(
        self, editor: QuestionEditor, students: dict[str, str], was: Json, mark: Json
    ) -> bool:
        """`students` holds the version of each one's work that the marker saw."""
        seen = {self._cache.student_called(alias): work for alias, work in students.items()}
        return editor.enter(seen, mark_from(was), mark_from(mark), self._marker)

    def _identify(self, text: str) -> str:
        cache = self._cache
        transact(cache.course, cache.read_people)
        return cache.student_called(text) or find_students(cache.course, [text])[0]

    def _on(self, question: str, work: Callable[[QuestionEditor], T]) -> T:
        if question not in self._cache.questions:
            raise CourseError(f"There is no question {question}. Reload this page.")

        def run(session: Session) -> T:
            return work(QuestionEditor(session, self._cache, self._cache.questions[question]))

        return transact(self._cache.course, run)

    def _card(
        self, name: str, group: list[str], places: dict[str, GradeRow], claim: Claim | None
    ) -> Json:
        cache, place = self._cache, places[group[0]]
        question = cache.questions[name]
        return answer_view(cache.work(group[0]), question) | {
            "id": cache.alias(group[0]),
            "students": {cache.alias(s): cache.version_of(s, question) for s in group},
            "names": [str(cache.people[student]) for student in group],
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


def _rubric(editor: QuestionEditor) -> Json:
    return {
        "items": item_views(editor.rubric.items),
        "schemeChanged": editor.rubric.scheme != editor.question.scheme.digest,
    }


def _comments(places: list[GradeRow]) -> list[str]:
    """Each line of the comments so far, the most used first."""
    lines = Counter(line.strip() for place in places for line in place.mark.comment.splitlines())
    return [line for line, _ in lines.most_common(MOST_COMMENTS) if line]


def page(root: Path, assignment: str, settings: dict[str, str]) -> str:
    cache_for(root, assignment)
    return render_page(settings | {"assignment": assignment}, live=True)


def report(root: Path, assignment: str) -> str:
    cache = cache_for(root, assignment)
    return report_page(cache.assignment, lambda student: f"./#student={cache.alias(student)}")


def respond(root: Path, assignment: str, request: str, sent: Any) -> Any:
    match sent:
        case {"marker": str(marker), "tab": str(tab), **rest} if marker.strip():
            arguments = {str(name): value for name, value in rest.items()}
            api = MarkingApi(cache_for(root, assignment), marker.strip(), tab)
            try:
                method = getattr(api, request)
                inspect.signature(method).bind(**arguments)
            except (AttributeError, TypeError):
                raise CourseError("This page is out of date. Reload it.") from None
            return method(**arguments)
    raise CourseError("Give your name at the top of the page.")
