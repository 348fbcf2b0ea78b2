"""Writing each marker's share as a page that needs only a browser."""

import secrets
from collections import defaultdict
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from logitlab.gradebook import claims
from logitlab.gradebook.claims import Claim
from logitlab.gradebook.connection import transact
from logitlab.gradebook.rubrics import Item
from logitlab.gradebook.tables import SHARES, put
from logitlab.manual_grading.classwork import Classwork
from logitlab.manual_grading.dividing import Task, divide, read_markers
from logitlab.manual_grading.entering import Sheet
from logitlab.manual_grading.page import render_page
from logitlab.manual_grading.views import answer_view, item_views, question_view
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically

FORMAT = "logitlab marks 1"
Rubrics = dict[str, list[Item]]


def share(classwork: Classwork, typed: str, by: str, *, take_back: bool = False) -> list[str]:
    """Returns lines for the instructor. Answers in other markers' files stay with them."""
    classwork.require_graded()
    markers, course = read_markers(typed), classwork.course
    # Grading mustn't change the work between the reading of a version and of its answer.
    with course.exclusively():
        tasks, rubrics, others = transact(
            course, lambda session: _unmarked(session, classwork, set(markers), take_back)
        )
        kept = f"Answers that are with {', '.join(others)} stay there, unless you add --take-back."
        if not tasks:
            raise CourseError(
                f"{classwork.name} has no answers left to share. {kept * bool(others)}"
            )
        shares = divide(classwork, tasks, markers, by)
        lines = []
        for marker, own in shares.items():
            if own:
                path = _write(classwork, marker, own, rubrics)
                questions = ", ".join(dict.fromkeys(task.question.key[1] for task in own))
                lines.append(f"{marker}: {len(own)} to mark ({questions}) in {path}")
            else:
                lines.append(f"{marker}: nothing is left for them.")
    if unshared := len(tasks) - sum(map(len, shares.values())):
        lines.append(f"Left for nobody: {unshared}.")
    advice = f"Take in what comes back with `logitlab mark {classwork.name} --import FILE`."
    return [*lines, *[kept] * bool(others), advice]


def _unmarked(
    session: Session, classwork: Classwork, markers: set[str], take_back: bool
) -> tuple[list[Task], Rubrics, list[str]]:
    """The answers to share, their rubrics, and who has others of them."""
    tasks, rubrics, others = [], {}, set()
    for question in classwork.by_hand:
        sheet = Sheet(session, classwork, question)
        places = sheet.marks.read()
        held = claims.in_files(session, classwork.name, question.key)
        for group in classwork.groups(session, question, places):
            holders = {held[student] for student in group if student in held} - markers
            if places[group[0]].waiting and holders and not take_back:
                others |= holders
            elif places[group[0]].waiting:
                tasks.append(Task(question, group, places[group[0]].mark))
                sheet.keep_rubric()
        rubrics[question.id] = sheet.rubric.items
    return tasks, rubrics, sorted(others)


def _write(classwork: Classwork, marker: str, tasks: list[Task], rubrics: Rubrics) -> Path:
    name, share_id = classwork.name, secrets.token_hex(12)
    settings = {"format": FORMAT, "share": share_id, "assignment": name, "marker": marker}
    page = render_page(settings | _shown(classwork, tasks, rubrics), live=False)

    # Only the gradebook knows whose each answer is.
    answers = {
        str(number): {
            "question": task.question.id,
            "students": {
                student: {
                    "work": classwork.version_of(student, task.question),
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
        for question in classwork.by_hand:
            students = [s for task in tasks if task.question is question for s in task.students]
            claims.release_from_files(session, name, question.key, students)
            claims.claim(session, name, question.key, students, share_id, Claim(marker, True))

    path = classwork.course.exports / f"{name}-marking-{marker}.html"
    write_atomically(path, page.encode(errors="replace"))
    transact(classwork.course, record)
    return path


def _shown(classwork: Classwork, tasks: list[Task], rubrics: Rubrics) -> dict[str, Any]:
    """A plot that many students have is stored once, among the blocks."""
    blocks: dict[str, int] = {}
    answers: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for number, task in enumerate(tasks):
        view = answer_view(classwork.work(task.students[0]), task.question)
        answers[task.question.id].append(
            {part: [blocks.setdefault(b, len(blocks)) for b in view[part]] for part in view}
            | {
                "id": str(number),
                "students": {f"{number}.{each}": "" for each in range(len(task.students))},
                "mark": task.mark._asdict(),
            }
        )
    questions = [
        question_view(classwork.assignment, classwork.questions[question])
        | {"items": item_views(rubrics[question]), "answers": own}
        for question, own in answers.items()
    ]
    return {"questions": questions, "blocks": list(blocks)}
