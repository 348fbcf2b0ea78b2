"""A scratch course with a generated class, and a way to time a command in it."""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from logitlab.authoring.release import build
from logitlab.authoring.samples import answered, hand_in, mixed_class
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import KnownAnswer
from logitlab.course.folder import Course
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner

PROGRAMS = Path(sys.executable).parent
ANSWERS = Path(__file__).with_name("answers")
SCRATCH = [
    "a = np.array([1.0, 2.0, 3.0])\nprint(a.shape, a @ a)",
    "# Trying it by hand\ntrial = np.arange(6).reshape(2, 3)\ntrial.mean(axis=0)",
    "print({name})",
    "print(left_over)",
    "import math\nmath.exp(-2)",
]
SLOW = re.compile(r"\bfor\b|\bwhile\b|\bmap\(|toarray|todense|vectorize\(|apply_along_axis")


@dataclass
class Timing:
    seconds: float
    peak_mb: float = 0


def new_course(root: Path, name: str, size: int, messy: bool = False) -> Assignment:
    """Each submission holds saved outputs, as a real one does.

    A `messy` class has scratch cells, and answers that were written without seeing the catalogue.
    """
    start_course(root)
    course = Course(root)
    build(course, name)
    assignment = Assignment(course, name)
    with open_runner(assignment, best_isolation()) as runner:
        saved = {
            master: runner.run(Job(master, answered(assignment, master, {}))).outputs
            for master in assignment.masters
        }
    references = {k: v for each in assignment.masters.values() for k, v in each.answers.items()}

    def keeps_within_limits(entry: KnownAnswer) -> bool:
        # Python loops and dense matrices would run past stock nbgrader's 30 s in the experiments.
        return len(SLOW.findall(entry.source)) <= len(SLOW.findall(references[entry.exercise]))

    make = messy_class if messy else mixed_class
    for student, notebooks in make(assignment, size, random.Random(7), keeps_within_limits):
        for master, cells in notebooks.items():
            cells[:] = [replace(cell, outputs=saved[master].get(cell.id, [])) for cell in cells]
        hand_in(assignment, student, notebooks)
    return assignment


def messy_class(assignment, size, rng, usable):
    """A quarter are right, a half make one mistake, and a quarter make two to four."""
    written = [
        each for path in sorted(ANSWERS.glob("*.json")) for each in json.loads(path.read_text())
    ]
    homes = {
        answer: name for name, master in assignment.masters.items() for answer in master.answers
    }
    pools = defaultdict(list)
    for each in written:
        entry = KnownAnswer(each["exercise"], each["kind"], each["source"])
        if homes.get(entry.exercise) == each["notebook"] and usable(entry):
            pools[entry.exercise, each["kind"] == "right"].append(entry.source)
    for number in range(size):
        wrong = rng.sample(list(homes), [0, 1, 1, rng.randint(2, 4)][number % 4])
        choices = {answer: pools[answer, answer not in wrong] for answer in homes}
        changes = {answer: rng.choice(pool) for answer, pool in choices.items() if pool}
        notebooks = {name: answered(assignment, name, changes) for name in assignment.masters}
        for name, cells in notebooks.items():
            for count in range(rng.randint(1, 3)):
                answer = rng.choice(list(assignment.masters[name].answers))
                place = [cell.grade_id for cell in cells].index(answer) + rng.choice([1, 2])
                scratch = rng.choice(SCRATCH).format(name=answer)
                cells.insert(place, Cell("code", scratch, f"scratch-{count}"))
        yield f"sample-{number:03}", notebooks


def start(root: Path, *command: str) -> subprocess.Popen[bytes]:
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}"}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    with (root.parent / "log.txt").open("a") as log:
        return subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log)


def timed(root: Path, *command: str, memory: bool = False) -> Timing:
    """With `memory`, also the peak of the proportional set sizes of all its processes, summed."""
    began, peak = time.perf_counter(), 0
    process = start(root, *command)
    while memory and process.poll() is None:
        peak = max(peak, _family_memory(process.pid))
        time.sleep(0.5)
    if process.wait():
        raise SystemExit(f"{command} failed:\n{(root.parent / 'log.txt').read_text()[-2000:]}")
    return Timing(time.perf_counter() - began, peak / 2**20)


def _family_memory(pid: int) -> int:
    try:
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return 0
    total = 0
    for process in family:
        try:
            total += process.memory_full_info().pss
        except psutil.Error:
            continue
    return total
