"""Dividing the unmarked answers, and writing each marker's as a page that needs only a browser."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.connection import transact
from logitlab.gradebook.rubrics import Item
from logitlab.gradebook.tables import CLAIMS, SHARES, put, rows
from logitlab.gradebook.ticks import HandMark
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import QuestionEditor
from logitlab.manual_grading.views import answer_view, item_views, question_view, render_page
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.sheet import squash

FORMAT = "logitlab marks 1"
NAME = re.compile(r"\w[\w .'’@-]{0,59}")
Rubrics = dict[str, list[Item]]


class SharedMark(BaseModel):
    work: str
    was: HandMark
    """The mark in the gradebook, as far as the marker knows."""
    at: float = 0
    """When the marker made the change that was last imported."""


class SharedItem(BaseModel):
    was: Item
    at: float = 0


class SharedAnswer(BaseModel):
    question: str
    students: dict[str, SharedMark]
    points: float | None = None
    is_in_file: bool = True
    """False once the marker has been given a newer file without it."""


class Contents(BaseModel):
    """What a marker was given. Their file holds a copy, in case the gradebook is restored."""

    answers: dict[str, SharedAnswer] = {}
    items: dict[str, dict[str, SharedItem]] = {}

    def renamed(self, rename: Callable[[str], str]) -> "Contents":
        """Return a copy with other names for its students, and without those who have none."""
        copy = self.model_copy(deep=True)
        for answer in copy.answers.values():
            answer.students = {rename(s): mark for s, mark in answer.students.items() if rename(s)}
        if not any(answer.students for answer in copy.answers.values()):
            return Contents()
        return copy

    def add_missing(self, other: "Contents") -> None:
        self.answers = other.answers | self.answers
        for question, items in other.items.items():
            self.items[question] = items | self.items.get(question, {})


@dataclass(frozen=True)
class Share:
    id: str
    """The marker's browser keeps their marks under it."""
    marker: str
    contents: Contents

    def save(self, session: Session, assignment: str) -> None:
        row = {"assignment": assignment, "id": self.id, "marker": self.marker}
        put(session, SHARES, row | {"contents": self.contents.model_dump()})


@dataclass(frozen=True)
class MarkingTask:
    """One answer to mark, for all the students who wrote it."""

    question: Question
    students: list[str]
    mark: HandMark
    holder: str
    """The marker whose file has it already, if any."""


def read_shares(session: Session, assignment: str) -> dict[str, Share]:
    return {
        row.id: Share(row.id, row.marker, Contents.model_validate(row.contents))
        for row in rows(session, SHARES, assignment=assignment)
    }


def share(cache: AnswerCache, typed: str, by: str, *, take_back: bool = False) -> list[str]:
    """Write the markers' files, and return lines for the instructor."""
    cache.require_graded()
    markers, course = read_markers(typed), cache.course
    # Grading mustn't change the work between the reading of a version and of its answer.
    with course.exclusively():
        tasks, rubrics = transact(course, lambda session: _unmarked(session, cache, take_back))
        # An answer stays in its file, where it may have a mark that hasn't been sent yet.
        spelt = {marker.casefold(): marker for marker in markers}
        holders = ", ".join(sorted({task.holder for task in tasks if task.holder}))
        kept = f"Answers that are with {holders} stay there, unless you add --take-back."
        notes = [kept] if holders else []
        tasks = [task for task in tasks if not task.holder or task.holder.casefold() in spelt]
        if not tasks:
            raise CourseError(" ".join([f"{cache.name} has no answers left to share.", *notes]))
        shares: dict[str, list[MarkingTask]] = {marker: [] for marker in markers}
        for task, dealt in zip(tasks, divide(cache, tasks, markers, by), strict=True):
            if marker := spelt.get(task.holder.casefold(), dealt):
                shares[marker].append(task)
        lines = []
        for marker, own in shares.items():
            if own:
                path = _write(cache, marker, own, rubrics)
                questions = ", ".join(dict.fromkeys(task.question.key[1] for task in own))
                lines.append(f"{marker}: {len(own)} to mark ({questions}) in {path}")
            else:
                lines.append(f"{marker}: nothing is left for them.")
    if unshared := len(tasks) - sum(map(len, shares.values())):
        lines.append(f"Left for nobody: {unshared}.")
    advice = f"Take in what comes back with `logitlab mark {cache.name} --import FILE`."
    return [*lines, *notes, advice]


def _unmarked(
    session: Session, cache: AnswerCache, take_back: bool
) -> tuple[list[MarkingTask], Rubrics]:
    tasks, rubrics = [], {}
    for question in cache.by_hand:
        editor = QuestionEditor(session, cache.name, question)
        marks = editor.marks.read()
        held = {} if take_back else claims.in_files(session, cache.name, question.key)
        for group in cache.groups(session, question, marks):
            if marks[group[0]].waiting:
                holder = next((held[student] for student in group if student in held), "")
                tasks.append(MarkingTask(question, group, marks[group[0]].mark, holder))
                editor.keep_rubric()
        rubrics[question.id] = editor.rubric.items
    return tasks, rubrics


def _write(cache: AnswerCache, marker: str, tasks: list[MarkingTask], rubrics: Rubrics) -> Path:
    own = transact(cache.course, lambda session: _share_of(session, cache.name, marker))
    answers = _add_answers(own.contents, cache, tasks)
    for question, items in rubrics.items():
        known = own.contents.items.setdefault(question, {})
        for item in items:
            known.setdefault(item.id, SharedItem(was=item)).was = item
    settings = {"format": FORMAT, "share": own.id, "assignment": cache.name, "marker": marker}
    contents = {"contents": own.contents.renamed(cache.alias).model_dump()}
    page = render_page(settings | contents | _shown(cache, answers, rubrics), live=False)

    def record(session: Session) -> None:
        own.save(session, cache.name)
        for question in cache.by_hand:
            students = [s for task in tasks if task.question is question for s in task.students]
            claims.release_from_files(session, cache.name, question.key, students)
            claims.claim(session, cache.name, question.key, students, own.id, Claim(marker, True))

    path = cache.course.exports / f"{cache.name}-marking-{marker}.html"
    write_atomically(path, page.encode(errors="replace"))
    transact(cache.course, record)
    return path


def _share_of(session: Session, assignment: str, marker: str) -> Share:
    """Return the marker's share, so that a new file shows the marks that their browser has."""
    claimed = Counter(row.holder for row in rows(session, CLAIMS, assignment=assignment))
    shares = read_shares(session, assignment).values()
    own = [each for each in shares if each.marker.casefold() == marker.casefold()]
    new = Share(secrets.token_hex(12), marker, Contents())
    return max(own, key=lambda each: claimed[each.id], default=new)


def _add_answers(
    contents: Contents, cache: AnswerCache, tasks: list[MarkingTask]
) -> dict[str, MarkingTask]:
    """Return the tasks by id. One keeps its id if neither its work nor its mark has changed."""
    earlier = {}
    for name, answer in contents.answers.items():
        answer.is_in_file = False
        for student, last in answer.students.items():
            earlier[answer.question, student, last.work, last.was] = name
    answers: dict[str, MarkingTask] = {}
    for task in tasks:
        question, new = task.question, secrets.token_hex(6)
        answer = SharedAnswer(question=question.id, students={}, points=question.points)
        for student in task.students:
            work = cache.version_of(student, question)
            name = earlier.get((question.id, student, work, task.mark), new)
            if name == new or contents.answers[name].points not in (None, question.points):
                name = new
                contents.answers[name] = answer
                answer.students[student] = SharedMark(work=work, was=task.mark)
            contents.answers[name].is_in_file = True
            answers.setdefault(name, replace(task, students=[])).students.append(student)
    return answers


def _shown(cache: AnswerCache, tasks: dict[str, MarkingTask], rubrics: Rubrics) -> dict[str, Any]:
    """Return what the page shows. A plot that many students have is stored once."""
    blocks: dict[str, int] = {}
    answers: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for name, task in tasks.items():
        view = answer_view(cache.work(task.students[0]), task.question)
        answers[task.question.id].append(
            {part: [blocks.setdefault(b, len(blocks)) for b in view[part]] for part in view}
            | {
                "id": name,
                "students": {f"{name}.{each}": "" for each in range(len(task.students))},
                "mark": task.mark._asdict(),
            }
        )
    questions = [
        question_view(cache.assignment, cache.questions[question])
        | {"items": item_views(rubrics[question]), "answers": own}
        for question, own in answers.items()
    ]
    return {"questions": questions, "blocks": list(blocks)}


def read_markers(typed: str) -> dict[str, list[str]]:
    """Read "A,B" or "A=one+two,B" as markers, each with the questions or sections asked for."""
    markers: dict[str, list[str]] = {}
    for entry in filter(str.strip, typed.split(",")):
        name, _, wanted = (part.strip() for part in entry.partition("="))
        if not NAME.fullmatch(name):
            raise CourseError(f"{name!r} can't be part of a file's name. Use letters and digits.")
        if name.casefold() in map(str.casefold, markers):
            raise CourseError(f"--share names {name} twice.")
        markers[name] = [part.strip() for part in wanted.split("+") if part.strip()]
    if not markers:
        raise CourseError("Give --share the markers' names, with commas between them.")
    return markers


def divide(
    cache: AnswerCache, tasks: list[MarkingTask], markers: dict[str, list[str]], by: str
) -> list[str]:
    """Return each task's marker, or "". Those who asked for nothing share the rest evenly."""
    part_of = _parts(cache, by)
    sizes = Counter(map(part_of, tasks))
    owners = _asked_for(markers, set(sizes), by)
    loads = {name: 0 for name, wanted in markers.items() if not wanted}
    rest = [part for part, _ in sizes.most_common() if part not in owners]
    for part in rest if loads else []:
        owners[part] = [least := min(loads, key=loads.__getitem__)]
        loads[least] += sizes[part]
    # With more markers than parts, the largest parts are split.
    for idle in (name for name in loads if rest and not loads[name]):
        owners[max(rest, key=lambda part: sizes[part] / len(owners[part]))].append(idle)

    chosen, dealt = [], Counter[str]()
    for part in map(part_of, tasks):
        team = owners.get(part, [""])
        chosen.append(team[dealt[part] * len(team) // sizes[part]])
        dealt[part] += 1
    return chosen


def _parts(cache: AnswerCache, by: str) -> Callable[[MarkingTask], str]:
    people = cache.people
    if by == "section" and not any(person.section for person in people.values()):
        raise CourseError(
            "No student has a section. Collect again with --roster, and a sheet that has a "
            "Section or Group column."
        )
    parts: dict[str, Callable[[MarkingTask], str]] = {
        "question": lambda task: task.question.key[1],
        "student": lambda task: task.students[0],
        "section": lambda task: people[task.students[0]].section,
    }
    return parts[by]


def _asked_for(markers: dict[str, list[str]], parts: set[str], by: str) -> dict[str, list[str]]:
    spelt = {squash(part): part for part in parts}
    owners: dict[str, list[str]] = {}
    for name, wanted in markers.items():
        for part in wanted:
            if squash(part) not in spelt:
                known = ", ".join(sorted(filter(None, parts))[:20])
                raise CourseError(f"No {by} {part!r} has answers to share. These have: {known}.")
            owners.setdefault(spelt[squash(part)], []).append(name)
    return owners
