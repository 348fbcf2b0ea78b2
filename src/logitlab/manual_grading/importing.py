"""Taking in the files that markers send back.

For each answer and item, the gradebook keeps what the marker last knew of it (`was`), and when
they made the change that was last taken in (`at`). So an old file changes nothing, and a newer one
changes only what nobody else has touched.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from logitlab.course.limits import MB
from logitlab.gradebook import claims
from logitlab.gradebook.connection import transact
from logitlab.gradebook.rubrics import Item
from logitlab.gradebook.status import Stage, read_statuses
from logitlab.gradebook.tables import SHARES, put, rows
from logitlab.gradebook.ticks import GradeRow, HandMark
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import Conflict, QuestionEditor, item_from, mark_from
from logitlab.manual_grading.sharing import FORMAT
from logitlab.support.errors import CourseError
from logitlab.support.listing import section

LARGEST_FILE = 50 * MB


@dataclass(frozen=True)
class MarksFile:
    path: Path
    share: str
    marks: dict[str, tuple[float, HandMark]]
    """By the answer's number in the share: when it was marked, and how."""
    items: dict[str, list[tuple[float, Item]]]


@dataclass
class ImportSummary:
    files: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    ungraded: list[str] = field(default_factory=list)

    def lines(self, assignment: str) -> list[str]:
        advice = f"To settle one, run `logitlab mark {assignment} --student ID`."
        return [
            *self.files,
            *section("Left out, as the gradebook has another mark", self.conflicts),
            *section("Left out, as the work has changed since", self.changed),
            *[advice] * bool(self.conflicts or self.changed),
            *section("Changed since grading, so run `logitlab grade`", self.ungraded),
        ]


def import_marks(cache: AnswerCache, paths: list[Path]) -> ImportSummary:
    """Either every file is taken in, or one is refused and nothing changes."""
    files, course = [_read(path, cache.name) for path in paths], cache.course

    def take_all(session: Session) -> ImportSummary:
        imported = ImportSummary()
        for file in files:
            try:
                _Importer(session, cache, file, imported).run()
            except CourseError as error:
                raise CourseError(f"{file.path}: {error} Nothing was imported.") from None
        return imported

    with course.exclusively():
        imported = transact(course, take_all)
        statuses, _ = read_statuses(cache.assignment)
        imported.ungraded = [who for who, each in statuses.items() if each.stage is Stage.CHANGED]
    return imported


def _read(path: Path, assignment: str) -> MarksFile:
    unusable = f"{path} is not a whole file of marks. Ask for the one that “Download marks” gives."
    if path.stat().st_size > LARGEST_FILE:
        raise CourseError(unusable)
    try:
        sent = json.loads(path.read_bytes())
        if sent["format"] != FORMAT:
            raise CourseError("It is from another version of logitlab.")
        if sent["assignment"] != assignment:
            raise CourseError(f"It has marks for {sent['assignment']!r}, not for {assignment}.")
        marks = {
            n: (float(each["at"]), mark_from(each["mark"])) for n, each in sent["marks"].items()
        }
        items = {
            question: [(float(each["at"]), item_from(each["item"])) for each in changes]
            for question, changes in sent["items"].items()
        }
        return MarksFile(path, str(sent["share"]), marks, items)
    except CourseError as error:
        raise CourseError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise CourseError(unusable) from None


class _Importer:
    def __init__(
        self, session: Session, cache: AnswerCache, file: MarksFile, imported: ImportSummary
    ) -> None:
        self._session, self._cache, self._file, self._imported = (
            session,
            cache,
            file,
            imported,
        )
        stored = rows(session, SHARES, assignment=cache.name, id=file.share)
        if not stored:
            raise CourseError("Its page wasn't made from this course's gradebook.")
        self._share = stored[0]._asdict()
        self._marker, self._answers = self._share["marker"], self._share["contents"]["answers"]
        self._new = self._known = 0

    def run(self) -> None:
        marks: dict[str, list[tuple[Any, float, HandMark]]] = defaultdict(list)
        for number, (at, mark) in self._file.marks.items():
            if number not in self._answers:
                raise CourseError("It marks an answer that wasn't in its share.")
            if not mark.outdated:
                answer = self._answers[number]
                marks[answer["question"]].append((answer["students"], at, mark))
        for name in dict.fromkeys([*marks, *self._file.items]):
            if question := self._cache.questions.get(name):
                editor = QuestionEditor(self._session, self._cache, question)
                self._take_items(editor, self._file.items.get(name, []))
                self._take_marks(editor, marks[name])
            else:
                self._imported.changed.append(f"{name} is no longer a question.")
        put(self._session, SHARES, self._share)
        finished = {n for n, (_, mark) in self._file.marks.items() if mark.finished}
        self._imported.files.append(
            f"{self._file.path.name}, from {self._marker}: {self._new} taken in, "
            f"{self._known} in already, {len(self._answers.keys() - finished)} still to mark."
        )

    def _take_items(self, editor: QuestionEditor, changes: list[tuple[float, Item]]) -> None:
        known = self._share["contents"]["items"].setdefault(editor.question.id, {})
        for at, item in {item.id: (at, item) for at, item in changes}.values():
            last = known.get(item.id, {"was": None, "at": 0})
            if at > last["at"]:
                try:
                    editor.change_item(last["was"] and Item(**last["was"]), item)
                    known[item.id] = {"was": vars(item), "at": at}
                except Conflict:
                    self._imported.conflicts.append(
                        f"{editor.question.title}: {self._marker} changed an item to "
                        f"“{item.text}” ({item.points:g}), and someone else changed it too."
                    )

    def _take_marks(self, editor: QuestionEditor, marks: list[tuple[Any, float, HandMark]]) -> None:
        places, describe = editor.marks.read(), partial(_described, editor)
        seen = {s: last["work"] for students, _, _ in marks for s, last in students.items()}
        changed = set(editor.changed_work(seen)) | seen.keys() - places.keys()
        accepted: dict[HandMark, dict[str, GradeRow]] = defaultdict(dict)
        for students, at, mark in marks:
            for student, last in students.items():
                person = self._cache.people.get(student, student)
                entry = f"{person}, {editor.question.title}: {self._marker} gave {describe(mark)}"
                if at <= last["at"]:
                    self._known += 1
                elif student in changed:
                    self._imported.changed.append(entry)
                elif (place := places[student]).mark in (mark_from(last["was"]), mark):
                    accepted[mark][student] = place
                    last.update(was=mark._asdict(), at=at)
                    self._new += 1
                else:
                    other = place.marker or "the formgrader"
                    self._imported.conflicts.append(f"{entry}; {other} gave {describe(place.mark)}")
        for mark, own in accepted.items():
            editor.write({student: seen[student] for student in own}, own, mark, self._marker)
        returned = [student for students, _, mark in marks if mark.finished for student in students]
        claims.release_from_files(self._session, self._cache.name, editor.question.key, returned)


def _described(editor: QuestionEditor, mark: HandMark) -> str:
    score = mark.score(editor.rubric.items, editor.question.points)
    said = "no score" if score is None else f"{score:g}"
    return f"{said} (“{mark.comment}”)" if mark.comment else said
