"""Deciding who marks what."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from logitlab.answers.questions import Question
from logitlab.gradebook.ticks import HandMark
from logitlab.manual_grading.classwork import Classwork
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash

NAME = re.compile(r"\w[\w .'’@-]{0,59}")


@dataclass(frozen=True)
class Task:
    """One answer to mark, for all the students who wrote it."""

    question: Question
    students: list[str]
    mark: HandMark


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
    classwork: Classwork, tasks: list[Task], markers: dict[str, list[str]], by: str
) -> dict[str, list[Task]]:
    """Markers get what they asked for, and the others share the rest as evenly as it goes."""
    part_of = _parts(classwork, by)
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

    shares: dict[str, list[Task]] = {name: [] for name in markers}
    dealt: Counter[str] = Counter()
    for task in tasks:
        if team := owners.get(part := part_of(task)):
            shares[team[dealt[part] * len(team) // sizes[part]]].append(task)
            dealt[part] += 1
    return shares


def _parts(classwork: Classwork, by: str) -> Callable[[Task], str]:
    people = classwork.people
    if by == "section" and not any(person.section for person in people.values()):
        raise CourseError(
            "No student has a section. Collect again with --roster, and a sheet that has a "
            "Section or Group column."
        )
    parts: dict[str, Callable[[Task], str]] = {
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
