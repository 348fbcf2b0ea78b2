"""What the live page asks of the server."""

import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.status import set_flag_cleared
from logitlab.gradebook.students import find_students
from logitlab.gradebook.ticks import GradeRow
from logitlab.manual_grading import students
from logitlab.manual_grading.cache import AnswerCache, cache_for
from logitlab.manual_grading.editor import Conflict, QuestionEditor, item_from, mark_from
from logitlab.manual_grading.views import answer_view, item_views, question_view, render_page
from logitlab.report.page import report_page
from logitlab.support.errors import CourseError

T = TypeVar("T")
Json = dict[str, Any]

MOST_COMMENTS = 200


class MarkingApi:
    """One marker's browser tab. Each public method answers one kind of request."""

    def __init__(self, cache: AnswerCache, marker: str, tab: str) -> None:
        self._cache, self._marker, self._tab = cache, marker, tab

    def questions(self) -> list[Json]:
        return [question_view(self._cache.assignment, each) for each in self._cache.by_hand]

    def progress(self) -> dict[str, int]:
        """Count the students whose answers to each question are still to mark."""

        def count(editor: QuestionEditor) -> int:
            graded, name = self._cache.graded, editor.question.id
            waiting = [student for student, row in editor.marks.read().items() if row.waiting]
            return sum(each in graded and name in graded[each].written for each in waiting)

        return {each.id: self._edit(each.id, count) for each in self._cache.by_hand}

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

        `saving` holds the arguments of `save` for the answer that is left, to spare a request.
        """
        stored = saving and self.save(**saving)
        if stored and stored["changed"]:
            move = "at"
        view = self._edit(question, lambda e: self._choose(e, move, answer, alone, from_files))
        if card := view["card"]:
            # Outside the transaction, so that nobody waits while the notebook is read.
            work = self._cache.work(self._cache.student_called(card["id"]))
            card |= answer_view(work, self._cache.questions[question])
        return view | {"stored": stored}

    def save(
        self,
        question: str,
        students: dict[str, str],
        was: Json,
        mark: Json,
        score: float | None = None,
    ) -> Json:
        """Store a mark, and return what was stored.

        `students` has the version of each one's work, and `score` the score, that the marker saw.
        """
        seen = {self._cache.student_called(alias): work for alias, work in students.items()}
        old, new = mark_from(was), mark_from(mark)

        def store(editor: QuestionEditor) -> Json:
            stored = editor.score(new)
            if score is not None and abs(score - (stored or 0)) > 1e-5:
                raise Conflict("Someone changed the rubric, so that wasn't saved. This is it now.")
            changed = editor.replace_mark(seen, old, new, self._marker)
            return {"changed": changed, "score": stored, "items": item_views(editor.rubric.items)}

        return self._edit(question, store)

    def item(self, question: str, was: Json | None, item: Json) -> Json:
        def change(editor: QuestionEditor) -> Json:
            moved = editor.change_item(item_from(was) if was else None, item_from(item))
            return {"items": item_views(editor.rubric.items), "rescored": len(moved)}

        return self._edit(question, change)

    def stay(self) -> None:
        transact(self._cache.course, lambda session: claims.renew(session, self._tab))

    def leave(self) -> None:
        transact(self._cache.course, lambda session: claims.release(session, self._tab))

    def find(self, text: str) -> str:
        return students.find(self._cache, text)

    def student(self, student: str) -> str:
        return students.student_view(self._cache, self._identify(student))

    def alike(self, student: str) -> str:
        return students.alike_view(self._cache, self._identify(student))

    def flag(self, student: str, flag: str, cleared: bool) -> None:
        course, name = self._cache.course, self._cache.name
        set_flag_cleared(course, name, self._identify(student), flag, self._marker, cleared=cleared)

    def _identify(self, text: str) -> str:
        self._cache.refresh_all()
        return self._cache.student_called(text) or find_students(self._cache.course, [text])[0]

    def _edit(self, name: str, work: Callable[[QuestionEditor], T]) -> T:
        cache = self._cache
        if not (question := cache.questions.get(name)):
            raise CourseError(f"There is no question {name}. Reload this page.")
        return transact(cache.course, lambda s: work(QuestionEditor(s, cache.name, question)))

    def _choose(
        self, editor: QuestionEditor, move: str, answer: str, alone: bool, from_files: bool
    ) -> Json:
        """Choose the answer to show, and claim it so that no other marker is given it."""
        cache, session, question = self._cache, editor.session, editor.question
        rows = editor.marks.read()
        groups = cache.groups(session, question, rows)
        student = cache.student_called(answer)
        held = claims.claims_of_others(session, cache.name, question.key, self._tab)

        def holder(group: list[str]) -> Claim | None:
            return next((held[each] for each in group if each in held), None)

        def is_free(group: list[str]) -> bool:
            claim = holder(group)
            return rows[group[0]].waiting and (not claim or claim.in_file and from_files)

        is_alone = move == "at" and alone and student in rows
        group = [student] if is_alone else _moved(groups, student, move, is_free)
        claims.release(session, self._tab)
        claim = holder(group)
        if not claim or claim.in_file:
            mine = Claim(self._marker, in_file=False)
            claims.claim(session, cache.name, question.key, group[:1], self._tab, mine)
        waiting = [each for each in groups if rows[each[0]].waiting]
        elsewhere = [] if group else [each for each in map(holder, waiting) if each]
        return {
            "items": item_views(editor.rubric.items),
            "schemeChanged": editor.rubric.scheme != question.scheme.digest,
            "total": len(groups),
            "left": len(waiting),
            "position": next((n for n, g in enumerate(groups, 1) if group and group[0] in g), 0),
            "comments": _comments([rows[each[0]] for each in groups]),
            "elsewhere": sorted({each.marker for each in elsewhere}),
            "inFiles": any(each.in_file for each in elsewhere),
            "card": self._card(editor, group, rows[group[0]], claim) if group else None,
        }

    def _card(
        self, editor: QuestionEditor, group: list[str], row: GradeRow, claim: Claim | None
    ) -> Json:
        cache = self._cache
        return {
            "id": cache.alias(group[0]),
            "students": {cache.alias(s): cache.version_of(s, editor.question) for s in group},
            "names": [str(cache.people[student]) for student in group],
            "mark": row.mark._asdict(),
            "marker": row.marker,
            "extra": row.extra,
            "heldBy": claim and claim.marker,
            "ungraded": row.work != cache.version_of(group[0], editor.question),
        }


def _moved(
    groups: list[list[str]], student: str, move: str, is_wanted: Callable[[list[str]], bool]
) -> list[str]:
    """Return the group to show, which is empty when there is none left to mark."""
    here = next((index for index, group in enumerate(groups) if student in group), None)
    if move == "at" and here is not None:
        return groups[here]
    if move == "forward" and groups:
        return groups[0 if here is None else (here + 1) % len(groups)]
    if move == "back" and groups:
        return groups[(here or 0) - 1]
    start = 0 if here is None else here + 1
    return next(filter(is_wanted, groups[start:] + groups[:start]), [])


def _comments(rows: list[GradeRow]) -> list[str]:
    """Return each line of the comments so far, the most used first."""
    lines = Counter(line.strip() for row in rows for line in row.mark.comment.splitlines())
    return [line for line, _ in lines.most_common(MOST_COMMENTS) if line]


def page(root: Path, assignment: str, settings: dict[str, str]) -> str:
    cache_for(root, assignment)
    return render_page(settings | {"assignment": assignment}, live=True)


def report(root: Path, assignment: str) -> str:
    cache = cache_for(root, assignment)

    def link(student: str, answer: CellKey | None = None) -> str:
        return "./#" + urlencode({"student": cache.alias(student), "show": "/".join(answer or ())})

    return report_page(Assignment(Course(root), assignment), link)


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
