"""A scratch course with a generated class, and a way to time a command in it."""

import os
import random
import re
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from logitlab.authoring.release import build
from logitlab.authoring.samples import answered, hand_in, mixed_class
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import KnownAnswer
from logitlab.course.folder import Course
from logitlab.grading.choose_runner import best_isolation, open_runner
from logitlab.grading.job import Job

PROGRAMS = Path(sys.executable).parent
SLOW = re.compile(r"\bfor\b|\bwhile\b|\bmap\(|toarray|todense|vectorize\(|apply_along_axis")


@dataclass
class Timing:
    seconds: float
    peak_mb: float = 0


def new_course(root: Path, name: str, size: int) -> Assignment:
    """Each submission holds saved outputs, as a real one does."""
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

    for student, notebooks in mixed_class(assignment, size, random.Random(7), keeps_within_limits):
        for master, cells in notebooks.items():
            cells[:] = [replace(cell, outputs=saved[master].get(cell.id, [])) for cell in cells]
        hand_in(assignment, student, notebooks)
    return assignment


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
