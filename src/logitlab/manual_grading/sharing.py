"""Writing each marker's share as a page that needs only a browser."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.connection import transact
from logitlab.gradebook.rubrics import Item
from logitlab.gradebook.tables import SHARES, put
from logitlab.gradebook.ticks import HandMark
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import QuestionEditor
from logitlab.manual_grading.views import answer_view, item_views, question_view, render_page
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.sheet import squash

FORMAT = "logitlab marks 1"
Rubrics = dict[str, list[Item]]
NAME = re.compile(r"\w[\w .'’@-]{0,59}")


@dataclass(frozen=True)
class MarkingTask:
    """One answer to mark, for all the students who wrote it."""

    question: Question
    students: list[str]
    mark: HandMark


def share(cache: AnswerCache, typed: str, by: str, *, take_back: bool = False) -> list[str]:
    """Returns lines for the instructor. Answers in other markers' files stay with them."""
    cache.require_graded()
    markers, course = read_markers(typed), cache.course
    # Grading mustn't change the work between the reading of a version and of its answer.
    with course.exclusively():
        tasks, rubrics, others = transact(
            course, lambda session: _unmarked(session, cache, set(markers), take_back)
        )
        kept = f"Answers that are with {', '.join(others)} stay there, unless you add --take-back."
        if not tasks:
            raise CourseError(f"{cache.name} has no answers left to share. {kept * bool(others)}")
        shares = divide(cache, tasks, markers, by)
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
    return [*lines, *[kept] * bool(others), advice]


def _unmarked(
    session: Session, cache: AnswerCache, markers: set[str], take_back: bool
) -> tuple[list[MarkingTask], Rubrics, list[str]]:
    """The answers to share, their rubrics, and who has others of them."""
    tasks, rubrics, others = [], {}, set()
    for question in cache.by_hand:
        editor = QuestionEditor(session, cache, question)
        places = editor.marks.read()
        held = claims.in_files(session, cache.name, question.key)
        for group in cache.groups(session, question, places):
            holders = {held[student] for student in group if student in held} - markers
            if places[group[0]].waiting and holders and not take_back:
                others |= holders
            elif places[group[0]].waiting:
                tasks.append(MarkingTask(question, group, places[group[0]].mark))
                editor.keep_rubric()
        rubrics[question.id] = editor.rubric.items
    return tasks, rubrics, sorted(others)


def _write(cache: AnswerCache, marker: str, tasks: list[MarkingTask], rubrics: Rubrics) -> Path:
    name, share_id = cache.name, secrets.token_hex(12)
    settings = {"format": FORMAT, "share": share_id, "assignment": name, "marker": marker}
    page = render_page(settings | _shown(cache, tasks, rubrics), live=False)

    # Only the gradebook knows whose each answer is.
    answers = {
        str(number): {
            "question": task.question.id,
            "students": {
                student: {
                    "work": cache.version_of(student, task.question),
                    "was": task.mark._asdict(),
                    "at": 0,
                }
                for student in task.students
            },
        }
        for number, task in enumerate(tasks)
    }
    items = {
        question: {item.id: {"was": vars(item), "at": 0} for item in own}
        for question, own in rubrics.items()
    }

    def record(session: Session) -> None:
        row = {"assignment": name, "id": share_id, "marker": marker}
        put(session, SHARES, row | {"contents": {"answers": answers, "items": items}})
        for question in cache.by_hand:
            students = [s for task in tasks if task.question is question for s in task.students]
            claims.release_from_files(session, name, question.key, students)
            claims.claim(session, name, question.key, students, share_id, Claim(marker, True))

    path = cache.course.exports / f"{name}-marking-{marker}.html"
    write_atomically(path, page.encode(errors="replace"))
    transact(cache.course, record)
    return path


def _shown(cache: AnswerCache, tasks: list[MarkingTask], rubrics: Rubrics) -> dict[str, Any]:
    """A plot that many students have is stored once, among the blocks."""
    blocks: dict[str, int] = {}
    answers: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for number, task in enumerate(tasks):
        view = answer_view(cache.work(task.students[0]), task.question)
        answers[task.question.id].append(
            {part: [blocks.setdefault(b, len(blocks)) for b in view[part]] for part in view}
            | {
                "id": str(number),
                "students": {f"{number}.{each}": "" for each in range(len(task.students))},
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
    """From "A,B" or "A=one+two,B": each marker, with the questions or sections asked for."""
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
) -> dict[str, list[MarkingTask]]:
    """Markers get what they asked for, and the others share the rest as evenly as it goes."""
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

    shares: dict[str, list[MarkingTask]] = {name: [] for name in markers}
    dealt: Counter[str] = Counter()
    for task in tasks:
        if team := owners.get(part := part_of(task)):
            shares[team[dealt[part] * len(team) // sizes[part]]].append(task)
            dealt[part] += 1
    return shares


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
