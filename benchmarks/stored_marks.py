"""Mark known answers, and fail if a mark differs from the one in stored_marks.txt.

    python benchmarks/stored_marks.py [--record] [ASSIGNMENT [EXERCISE]]

The answers are those in the catalogue, answers/, pairs.json and plain_course/. They go through
the `logitlab` commands, and their marks come from nbgrader's gradebook.
"""

import argparse
import copy
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import nbformat
import nbgrader
from nbgrader.api import Gradebook

from logitlab.course.fingerprint import MARKING_VERSION

HERE = Path(__file__).parent
STORED = HERE / "stored_marks.txt"
PS1 = Path(nbgrader.__file__).parent / "docs/source/user_guide/source/ps1"
LESSONS, PLAIN = ("diabetes", "signs", "triage"), ("ps1", "weather", "words")

Notebooks = dict[str, nbformat.NotebookNode]
Marks = dict[str, str]
"""By "assignment/exercise/answer", the score in each of the tests that mark it."""


@dataclass(frozen=True)
class Answer:
    assignment: str
    exercise: str
    name: str
    source: str

    @property
    def key(self) -> str:
        return f"{self.assignment}/{self.exercise}/{self.name}"


def logitlab(folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "logitlab", *arguments]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if run.returncode:
        raise SystemExit(f"logitlab {' '.join(arguments)} failed:\n{run.stdout}{run.stderr}")


def role(cell: nbformat.NotebookNode, field: str) -> object:
    return cell.metadata.get("nbgrader", {}).get(field)


def read_notebooks(folder: Path) -> Notebooks:
    return {path.stem: nbformat.read(path, 4) for path in sorted(folder.glob("*.ipynb"))}


def new_course(root: Path, name: str) -> None:
    """Start a course and build one assignment, without the prose and pictures that mark nothing."""
    logitlab(root.parent, "init", root.name)
    (root / "private/seed.txt").write_text("benchmark")
    source = root / "source" / name
    if name in PLAIN:
        shutil.copytree(PS1 if name == "ps1" else HERE / "plain_course/source" / name, source)
    else:
        for stem, master in read_notebooks(source).items():
            master.cells = [
                cell
                for cell in master.cells
                if cell.cell_type == "code"
                and not {"picture", "experiment"} & set(cell.metadata.get("tags", []))
            ]
            nbformat.write(master, source / f"{stem}.ipynb")
    logitlab(root, "build", name, "--no-trial")


class Assignment:
    """A built assignment in a scratch course, to which work is handed in."""

    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.released = read_notebooks(root / "release" / name)
        self.solutions: dict[str, str] = {}
        self.tests: dict[str, list[str]] = defaultdict(list)
        """By answer cell, the tests beneath it."""
        for master in read_notebooks(root / "source" / name).values():
            for cell in master.cells:
                if role(cell, "solution"):
                    answer = role(cell, "grade_id")
                    self.solutions[answer] = cell.source
                elif role(cell, "grade") and cell.cell_type == "code":
                    self.tests[answer].append(role(cell, "grade_id"))

    def answered(self, changes: dict[str, str]) -> Notebooks:
        """Return the release with the course's own answers in it, apart from `changes`."""
        answers, notebooks = self.solutions | changes, copy.deepcopy(self.released)
        for notebook in notebooks.values():
            for cell in notebook.cells:
                if role(cell, "solution"):
                    source = answers[role(cell, "grade_id")]
                    cell.source = re.sub(r".*### (BEGIN|END) SOLUTION.*\n?", "", source)
        return notebooks

    def grade(self, submissions: list[Notebooks]) -> list[dict[str, float | None]]:
        """Return each submission's score in each test."""
        shutil.rmtree(self.root / "submitted", ignore_errors=True)
        students = [f"sample-{number:03}" for number in range(len(submissions))]
        for student, notebooks in zip(students, submissions, strict=True):
            folder = self.root / "submitted" / student / self.name
            folder.mkdir(parents=True)
            for stem, notebook in notebooks.items():
                (folder / f"{stem}.ipynb").write_text(json.dumps(notebook))
        logitlab(self.root, "grade", self.name)
        with Gradebook(f"sqlite:///{self.root / 'gradebook.db'}") as gradebook:
            return [
                {
                    grade.name: grade.auto_score
                    for notebook in gradebook.find_submission(self.name, student).notebooks
                    for grade in notebook.grades
                }
                for student in students
            ]


def show(scores: dict[str, float | None], tests: list[str]) -> str:
    return " ".join("none" if scores[test] is None else f"{scores[test]:.4g}" for test in tests)


def lesson_answers(lesson: Assignment) -> Iterator[Answer]:
    for notebook in lesson.released:
        path = lesson.root / "private/catalogue" / f"{notebook}.toml"
        catalogue = tomllib.loads(path.read_text(encoding="utf-8"))
        for kind in ("right", "mistake"):
            for entry in catalogue[kind]:
                source = entry.get("code") or lesson.solutions[entry["exercise"]]
                for old, new in entry.get("edits", []):
                    source = source.replace(old, new)
                yield Answer(lesson.name, entry["exercise"], f"{kind}: {entry['name']}", source)
    for path in sorted((HERE / "answers").glob("*.json")):
        for entry in json.loads(path.read_bytes()):
            if entry["notebook"] in lesson.released:
                digest = hashlib.sha256(entry["source"].encode()).hexdigest()[:8]
                name = f"{path.stem}: {digest}"
                yield Answer(lesson.name, entry["exercise"], name, entry["source"])
    for name, entry in json.loads((HERE / "pairs.json").read_bytes())["answers"].items():
        if entry["assignment"] == lesson.name:
            yield Answer(lesson.name, entry["exercise"], f"pairs: {name}", entry["source"])


def mark_groups(lesson: Assignment, groups: list[list[Answer]]) -> Marks:
    """Mark each group of answers, which are to different exercises, as one submission."""
    submissions = [lesson.answered({a.exercise: a.source for a in group}) for group in groups]
    return {
        answer.key: show(scores, lesson.tests[answer.exercise])
        for group, scores in zip(groups, lesson.grade(submissions), strict=True)
        for answer in group
    }


def mark_lesson(lesson: Assignment, exercise: str | None, stored: Marks) -> Marks:
    """Mark the answers several to a notebook, and then alone where that isn't the stored mark.

    So a recorded mark never depends on which answers shared its notebook.
    """
    answers = [answer for answer in lesson_answers(lesson) if exercise in (None, answer.exercise)]
    if not answers:
        raise SystemExit(f"{lesson.name} has no known answers to {exercise}.")
    columns = [[answer for answer in answers if answer.exercise == name] for name in lesson.tests]
    marks = mark_groups(lesson, [list(filter(None, row)) for row in zip_longest(*columns)])
    alone = [[answer] for answer in answers if marks[answer.key] != stored.get(answer.key)]
    if alone and not exercise:
        marks |= mark_groups(lesson, alone)
    return marks


def _scratch_cells(cells: list) -> list:
    scratch = nbformat.v4.new_code_cell("print(left_over)")
    return [each for cell in cells for each in (cell, scratch | {"id": f"after-{cell.id}"})]


MESSES = {
    "cells in reverse": lambda cells: cells[::-1],
    "cells twice": lambda cells: cells + cells,
    "no metadata": lambda cells: [cell | {"metadata": {}} for cell in cells],
    "answers alone": lambda cells: [cell for cell in cells if role(cell, "solution")],
    "scratch cells that raise": _scratch_cells,
    "tests tagged to be skipped": lambda cells: [
        cell | {"metadata": cell.metadata | {"tags": ["skip-execution"]}} for cell in cells
    ],
}


def mark_plain(assignment: Assignment) -> Marks:
    """Mark each known answer alone, and then right and wrong work in each kind of mess."""
    known = tomllib.loads((HERE / "plain_course/answers.toml").read_text())[assignment.name]
    submissions = {"all/untouched": assignment.released}
    for exercise, answers in known.items():
        for name, source in answers.items():
            submissions[f"{exercise}/{name}"] = assignment.answered({exercise: source})
    last_answers = {exercise: list(answers.values())[-1] for exercise, answers in known.items()}
    for label, changes in {"right": {}, "mixed": last_answers}.items():
        tidy = submissions[f"all/{label}"] = assignment.answered(changes)
        submissions[f"all/{label}, renamed"] = {f"{stem} (1)": nb for stem, nb in tidy.items()}
        for mess, rearrange in MESSES.items():
            submissions[f"all/{label}, {mess}"] = {
                stem: nb | {"cells": rearrange(nb.cells)} for stem, nb in tidy.items()
            }
    tests = [test for each in assignment.tests.values() for test in each]
    graded = zip(submissions, assignment.grade(list(submissions.values())), strict=True)
    return {f"{assignment.name}/{key}": show(scores, tests) for key, scores in graded}


def mark(name: str, exercise: str | None, stored: Marks) -> Marks:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "course")
        new_course(root, name)
        assignment = Assignment(root, name)
        return (
            mark_plain(assignment) if name in PLAIN else mark_lesson(assignment, exercise, stored)
        )


def read_stored() -> tuple[int, Marks]:
    marks = dict(line.rsplit(" = ", 1) for line in STORED.read_text("utf-8").splitlines())
    return int(marks.pop("MARKING_VERSION")), marks


def write_stored(marks: Marks) -> None:
    lines = [("MARKING_VERSION", MARKING_VERSION), *sorted(marks.items())]
    STORED.write_text("".join(f"{key} = {value}\n" for key, value in lines), "utf-8")


def main(assignment: str | None, exercise: str | None, record: bool) -> None:
    version, stored = read_stored()
    if record and assignment and version != MARKING_VERSION:
        raise SystemExit("MARKING_VERSION has changed, so record every assignment.")
    scope = "".join(f"{part}/" for part in (assignment, exercise) if part)
    marks = {key: value for key, value in stored.items() if not key.startswith(scope)}
    for name in [assignment] if assignment else LESSONS + PLAIN:
        marks |= mark(name, exercise, stored)

    differing = sorted({key for key, _ in marks.items() ^ stored.items()})
    for key in differing:
        print(f"{key}: {stored.get(key, 'new')} → {marks.get(key, 'gone')}")
    changed = [key for key in differing if key in marks and key in stored]
    print(f"{len(changed)} of {sum(key.startswith(scope) for key in marks)} marks have changed.")
    if changed and version >= MARKING_VERSION:
        raise SystemExit("If that is meant, raise MARKING_VERSION and run this with --record.")
    if record:
        write_stored(marks)
    elif differing or version != MARKING_VERSION:
        raise SystemExit(f"{STORED.name} is out of date. Run this with --record.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("assignment", nargs="?", choices=LESSONS + PLAIN)
    parser.add_argument("exercise", nargs="?", help="one answer cell of a lesson")
    parser.add_argument("--record", action="store_true", help=f"rewrite {STORED.name}")
    main(**vars(parser.parse_args()))
