"""A run that starts from the state before a cell ends as a run from the top would."""

import sys
from dataclasses import replace

import pytest
from helpers.plain import plain_course

from logitlab.course.assignment import Assignment
from logitlab.grading.reference import filled_in
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
STAMP = "import os, random, threading, time\nprint(time.time_ns())"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    tests = "assert double(1) == 2", "assert double(2) == 4"
    course = plain_course(tmp_path_factory.mktemp("course"), *tests, files={"lines.txt": b"1\n2"})
    with open_runner(Assignment(course, "hw"), best_isolation()) as opened:
        yield opened


def job_with(runner, above, answer):
    cells = filled_in(runner.assignment, "hw", {"double": answer})
    return Job("hw", [Cell("code", f"{STAMP}\n{above}", "above"), *cells])


@pytest.mark.parametrize(
    ("above", "answer", "is_run_once"),
    [
        ("items = [1]", "items.append(2)\nprint(items)", True),
        ("random.seed(3)", "print(random.random())", True),
        ("", "os.mkdir('made')\nprint('made')", False),
        ("open('log', 'w').close()", "print(open('log').read(), file=open('log', 'a'))", False),
        ("lines = open('lines.txt')", "print(lines.readline())", False),
        (
            "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
            "print(threading.active_count())",
            False,
        ),
    ],
)
def test_each_rerun_finds_the_state_that_a_whole_run_does(runner, above, answer, is_run_once):
    job = job_with(runner, above, f"{answer}\nprint(sum(map(os.path.getsize, os.listdir())))")
    whole, rerunner = runner.run(job), runner.rerunner(job)
    again = [rerunner.run(job, 1) for _ in range(3)]
    assert all(run.outputs[job.cells[1].id] == whole.outputs[job.cells[1].id] for run in again)
    assert (again[1].outputs["above"] == again[2].outputs["above"]) == is_run_once


def test_a_rerun_that_ends_python_leaves_the_state_for_the_next(runner):
    crashing = job_with(runner, "", "def double(x):\n    return 4 if x == 2 else os._exit(1)")
    rerunner = runner.rerunner(crashing)
    first = rerunner.run(crashing, 1)
    second = rerunner.run(job_with(runner, "", "def double(x):\n    return 2 * x"), 1)
    assert (first.lost, second.lost) == (["test_0"], [])
    assert first.outputs["above"] == second.outputs["above"]


def test_a_run_ends_at_the_first_test_that_it_is_to_stop_at(runner):
    job = job_with(runner, "", "double = abs")
    assert list(runner.run(replace(job, stop_at={"test_0"})).verdicts) == ["test_0"]
    assert list(runner.run(job).verdicts) == ["test_0", "test_1"]
