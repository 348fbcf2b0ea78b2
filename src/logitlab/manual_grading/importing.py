"""Taking in the files of marks that markers send back."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from logitlab.course.limits import MB
from logitlab.gradebook import claims
from logitlab.gradebook.connection import transact
from logitlab.gradebook.rubrics import Item
from logitlab.gradebook.status import Stage, read_statuses
from logitlab.gradebook.ticks import HandMark
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import Conflict, QuestionEditor, item_from, mark_from
from logitlab.manual_grading.sharing import (
    FORMAT,
    Contents,
    Share,
    SharedItem,
    SharedMark,
    read_shares,
)
from logitlab.support.errors import CourseError
from logitlab.support.listing import section
from logitlab.support.sheet import number

LARGEST_FILE = 50 * MB
UNGRADED = Stage.NOT_GRADED, Stage.CHANGED


@dataclass(frozen=True)
class MarksFile:
    path: Path
    share: Share
    """Its contents name students by alias. Those of a file from 0.2.0 are empty."""
    marks: dict[str, tuple[float, HandMark]]
    """By the answer's id in the share: when it was marked, and how."""
    items: dict[str, list[tuple[float, Item]]]


@dataclass
class ImportSummary:
    files: list[str] = field(default_factory=list)
    rubrics: list[str] = field(default_factory=list)
    rescored: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    ungraded: list[str] = field(default_factory=list)

    def lines(self, assignment: str) -> list[str]:
        lines = [
            *self.files,
            *section("Rubrics", self.rubrics),
            *section("Scores that moved with the rubric", self.rescored),
            *section("Left out, as the gradebook has another mark", self.conflicts),
            *section("Left out, as the work has changed since", self.changed),
        ]
        if self.rescored or self.conflicts or self.changed:
            lines.append(f"To look at one, run `logitlab mark {assignment} --student ID`.")
        return lines + section("Changed since grading, so run `logitlab grade`", self.ungraded)


def import_marks(cache: AnswerCache, paths: list[Path]) -> ImportSummary:
    """Take in every file, or refuse one and change nothing."""
    files, course = [_read(path, cache.name) for path in paths], cache.course

    def take_all(session: Session) -> ImportSummary:
        summary = ImportSummary()
        for file in files:
            try:
                _Importer(session, cache, file, summary).run()
            except CourseError as error:
                raise CourseError(f"{file.path}: {error} Nothing was imported.") from None
        return summary

    with course.exclusively():
        summary = transact(course, take_all)
        statuses, _ = read_statuses(cache.assignment)
    summary.ungraded = [who for who, each in statuses.items() if each.stage in UNGRADED]
    return summary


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
        contents = Contents.model_validate(sent.get("contents", {}))
        share = Share(str(sent["share"]), str(sent.get("marker")), contents)
        return MarksFile(path, share, marks, items)
    except CourseError as error:
        raise CourseError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise CourseError(unusable) from None


class _Importer:
    """Takes in one file. An old file changes nothing, and a newer one what nobody else has."""

    def __init__(
        self, session: Session, cache: AnswerCache, file: MarksFile, summary: ImportSummary
    ) -> None:
        self._session, self._cache, self._file, self._summary = session, cache, file, summary
        stored = read_shares(session, cache.name).get(file.share.id)
        self._share = stored or Share(file.share.id, file.share.marker, Contents())
        self._marker, self._contents = self._share.marker, self._share.contents
        # A gradebook that was restored from a backup may know less of the share than the file does.
        self._contents.add_missing(file.share.contents.renamed(cache.student_called))
        self._new = self._known = 0

    def run(self) -> None:
        answers, marks = self._contents.answers, self._file.marks
        if not answers:
            raise CourseError(
                "Its page wasn't made from this course's gradebook. If you restored a backup "
                "since, go back to the newer gradebook."
            )
        if marks.keys() - answers.keys():
            raise CourseError("It marks an answer that wasn't in its share.")
        for name in dict.fromkeys([*(answers[each].question for each in marks), *self._file.items]):
            if editor := self._editor_for(name):
                shown = self._take_items(editor, name)
                self._take_marks(editor, [n for n in marks if answers[n].question == name], shown)
            else:
                self._summary.changed.append(f"{name} is no longer a question.")
        self._share.save(self._session, self._cache.name)
        left = [n for n, each in answers.items() if each.is_in_file and n not in marks]
        left += [n for n, (_, mark) in marks.items() if not mark.finished]
        self._summary.files.append(
            f"{self._file.path.name}, from {self._marker}: {self._new} taken in, "
            f"{self._known} in already, {len(left)} still to mark."
        )

    def _editor_for(self, name: str) -> QuestionEditor | None:
        """Find a question by the work that was shared for it, as its id may have changed."""
        cache = self._cache
        answers = [each for each in self._contents.answers.values() if each.question == name]
        shared = [(who, last.work) for each in answers for who, last in each.students.items()]
        found = Counter({name: 0} if name in cache.questions else {})
        for question in cache.by_hand:
            found.update(question.id for s, work in shared if cache.version_of(s, question) == work)
        if not found:
            return None
        [(best, _)] = found.most_common(1)
        return QuestionEditor(self._session, cache.name, cache.questions[best])

    def _take_items(self, editor: QuestionEditor, name: str) -> list[Item]:
        """Apply the marker's changes to the rubric, and return the rubric as their page had it."""
        known, title = self._contents.items.setdefault(name, {}), editor.question.title
        shown = {key: each.was for key, each in known.items()}
        for item in (item for item in shown.values() if not editor.item(item.id)):
            editor.change_item(None, item)
        before, rubric = editor.marks.read(), editor.rubric
        latest = {item.id: (at, item) for at, item in self._file.items.get(name, [])}
        for at, item in latest.values():
            last = known.get(item.id)
            if last and at <= last.at:
                continue
            shown[item.id], was = item, last.was if last else None
            change = f"{title}: {self._marker} {_change_in_words(was, item)}"
            try:
                editor.change_item(was, item)
            except Conflict:
                self._summary.conflicts.append(f"{change}, and someone else changed it too.")
            else:
                known[item.id] = SharedItem(was=item, at=at)
                self._summary.rubrics.append(f"{change}.")
        if editor.rubric != rubric:
            offered = sum(max(each.points, 0) for each in editor.rubric.items if not each.removed)
            if number(offered) != number(editor.question.points):
                self._summary.rubrics.append(
                    f"{title}: the items now add up to {number(offered)}, "
                    f"but it is worth {number(editor.question.points)}."
                )
            for student, row in editor.marks.read().items():
                self._note_move(editor, student, row.marker, before[student].manual, row.manual)
        return list(shown.values())

    def _take_marks(self, editor: QuestionEditor, numbers: list[str], shown: list[Item]) -> None:
        question, rows = editor.question, editor.marks.read()
        accepted: dict[str, SharedMark] = {}
        returned: list[str] = []
        for each in sorted(numbers, key=lambda each: self._file.marks[each][0]):
            (at, mark), answer = self._file.marks[each], self._contents.answers[each]
            if mark.outdated:
                continue
            if answer.points not in (None, question.points):
                mark = mark._replace(outdated=editor.score(mark) is not None)
            returned += answer.students if mark.finished else []
            for student, last in answer.students.items():
                row, entry = rows.get(student), self._entry(editor, student, self._marker, mark)
                graded = self._cache.version_of(student, question)
                if at <= last.at:
                    self._known += 1
                elif not row or last.work not in (row.work, graded):
                    self._summary.changed.append(entry)
                elif row.mark in (last.was, mark, HandMark()):
                    accepted[student], last.was, last.at = last, mark, at
                    self._new += 1
                    given = mark.score(shown, answer.points or question.points)
                    self._note_move(editor, student, self._marker, given, editor.score(mark))
                else:
                    other = f"{row.marker or 'the formgrader'} gave {_in_words(editor, row.mark)}"
                    self._summary.conflicts.append(f"{entry}; {other}")
        by_mark: dict[HandMark, dict[str, str]] = defaultdict(dict)
        for student, last in accepted.items():
            by_mark[last.was][student] = last.work
        for mark, seen in by_mark.items():
            editor.write(seen, mark, self._marker)
        claims.release_from_files(self._session, self._cache.name, question.key, returned)

    def _entry(self, editor: QuestionEditor, student: str, marker: str, mark: HandMark) -> str:
        person = self._cache.people.get(student, student)
        return f"{person}, {editor.question.title}: {marker} gave {_in_words(editor, mark)}"

    def _note_move(
        self, editor: QuestionEditor, student: str, by: str, old: float | None, new: float | None
    ) -> None:
        if old is not None and new is not None and number(old) != number(new):
            entry = self._entry(editor, student, by, HandMark(points=old))
            self._summary.rescored.append(f"{entry}, which is now {number(new)}")


def _in_words(editor: QuestionEditor, mark: HandMark) -> str:
    score = editor.score(mark)
    said = "no score" if score is None else number(score)
    return f"{said} (“{mark.comment}”)" if mark.comment else said


def _change_in_words(was: Item | None, item: Item) -> str:
    new = f"“{item.text}” ({number(item.points)})"
    if item.removed:
        return f"removed {new}"
    return f"changed “{was.text}” ({number(was.points)}) to {new}" if was else f"added {new}"
