"""Plain assignments that need a real Jupyter kernel, natively and in the container."""

import contextlib
import json
import os
import shutil
import socket
import sys

import nbformat
import psutil
import pytest
from helpers.container import in_a_container, podman  # noqa: F401
from helpers.isolation import attempting
from helpers.plain import DOUBLE, graded_cell, marks, plain_course
from helpers.tiny import configure, in_kernel
from jupyter_client.kernelspec import find_kernel_specs

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import read_result
from logitlab.grading.reference import filled_in
from logitlab.notebook.cells import parse_cells
from logitlab.runners.job import Job
from logitlab.runners.kernel import KernelExecution
from logitlab.runners.runner import open_runner
from logitlab.runners.sandbox.isolation import Isolation, why_not_isolated
from logitlab.runners.sandbox.launch import namespace_problem
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

PROBLEM = why_not_isolated() or namespace_problem()
natively = pytest.mark.skipif(bool(PROBLEM), reason=str(PROBLEM))
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the notebooks use Linux's programs"),
    pytest.mark.xdist_group("container"),
]

BY_SHELL = "def double(x):\n    lines = !echo $(( 2 * {x} ))\n    return int(lines[0])"
IN_PARALLEL = """
import multiprocessing, subprocess
def twice(x):
    return 2 * int(subprocess.check_output(["echo", str(x)]))
def double(x):
    with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
        return manager.list(pool.map(twice, [x]))[0]
!echo from a terminal
"""
FAILS_ON_ZERO = "import os\ndef double(x):\n    while x == 0:\n        {}\n    return 2 * x"
NOISY = """
import sys
def double(x):
    print('x' * 30_000_000)
    for _ in range(110):
        display(x)
    print('careful', file=sys.stderr)
    return 2 * x + (x == 0)
"""
LINGERS = "import subprocess\nsubprocess.Popen(['sleep', '{}'], start_new_session=True)"
HOGS = {
    "memory": ("hog = bytearray(2**31)", "MemoryError"),
    "files": ("!for n in 1 2 3; do yes > $n; done", "wrote too much to disk"),
    "processes": (
        "%%sh\nfor n in 1 2 3; do for m in 1 2 3 4; do sleep 9 & done; done; wait",
        "many processes",
    ),
}
ALLOWED = ["open('mine', 'w')", "subprocess.run(['true'], check=True)"]
NAP = f"600.{os.getpid()}"


def refused(root, port, local):
    files = root / "source/hw/hw.ipynb", root / "submitted/loops/hw/hw.ipynb"
    return [
        *(f"open({str(file)!r}).read()" for file in (*files, "/course/source/hw/hw.ipynb")),
        f"open({str(root / 'gradebook.db')!r}, 'ab')",
        "open('/proc/1/environ').read()",
        "import logitlab; open(logitlab.__file__, 'a')",
        f"socket.socket().connect(('127.0.0.1', {port}))",
        f"socket.socket(socket.AF_UNIX).connect({local!r})",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)",
        "os.environ['KEY'] if 'KEY' in os.environ else open('')",
    ]


def shown(course, student):
    cells = parse_cells((course.autograded(student, "hw") / "hw.ipynb").read_bytes())
    return {cell.grade_id: cell.outputs for cell in cells}


@pytest.fixture(scope="module", params=[pytest.param("native", marks=natively), "container"])
def graded(request, tmp_path_factory):
    """A class whose tests only pass where shell commands run."""
    root = tmp_path_factory.mktemp("kernel") / "course"
    tests = ["said = !echo 0\nassert double(0) == int(said[0])", "assert double(1) == 2"]
    limits = ["seconds = 3", "memory_mb = 256", "file_mb = 2", "processes = 8"]
    course = configure(plain_course(root, *tests), *(f"c.Limits.{each}" for each in limits))
    local = str(root.parent / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(local, family=socket.AF_UNIX),
        contextlib.ExitStack() as held,
    ):
        held.enter_context(pytest.MonkeyPatch.context()).setenv("KEY", "the instructor's")
        if request.param == "container":
            course = held.enter_context(in_a_container(request.getfixturevalue("podman"), course))
        tries = attempting(refused(root, tcp.getsockname()[1], local) + ALLOWED)
        found = marks(
            course,
            parallel=IN_PARALLEL,
            loops=FAILS_ON_ZERO.format("pass"),
            dies=FAILS_ON_ZERO.format("os._exit(0)"),
            noisy=NOISY,
            tries=f"{tries}\n{LINGERS.format(NAP)}\n{DOUBLE}",
            **{name: f"{DOUBLE}\nget_ipython().run_cell({HOGS[name][0]!r});" for name in HOGS},
        )
    return course, found


def test_shell_commands_subprocesses_and_multiprocessing_work(graded):
    course, found = graded
    assert found["parallel"] == [2, 2]
    assert "from a terminal" in shown(course, "parallel")["double"][0]["text"]


def test_an_endless_loop_or_a_dead_kernel_costs_only_its_cell(graded):
    assert [graded[1][student] for student in ("loops", "dies")] == [[0, 2], [0, 2]]


def test_outputs_are_capped_and_the_cap_hides_no_failure(graded):
    course, found = graded
    assert found["noisy"] == [0, 2]
    assert len(json.dumps(shown(course, "noisy"))) < 200_000


def test_the_course_and_the_network_are_out_of_reach_and_no_process_is_left(graded):
    course, found = graded
    assert found["tries"] == [2, 2]
    assert shown(course, "tries")["double"][0]["text"].splitlines() == ALLOWED
    assert not [p for p in psutil.process_iter(["cmdline"]) if NAP in (p.info["cmdline"] or [])]


@pytest.mark.parametrize("hog", HOGS)
def test_limits_stop_the_cell_and_cost_no_marks(graded, hog):
    course, found = graded
    assert found[hog] == [2, 2]
    assert HOGS[hog][1] in json.dumps(shown(course, hog))


@natively
def test_only_work_that_lacked_something_and_lost_marks_gets_a_kernel(tmp_path, monkeypatch):
    course = plain_course(tmp_path / "course", "assert double(1) == 2", given=["!pip install x"])
    log = tmp_path / "runs.txt"

    def noted(self, execute=KernelExecution.execute):
        with log.open("a") as file:
            print("kernel", file=file)
        return execute(self)

    monkeypatch.setattr(KernelExecution, "execute", noted)
    assert marks(course, right="double = lambda x: x + x", shell=BY_SHELL) == {
        "right": [2],
        "shell": [2],
    }
    assert log.read_text().split() == ["kernel"]


@natively
@pytest.mark.parametrize(
    ("given", "is_missed"),
    [("# Look\n!ls -l\n!head -3 'a b.csv'", False), ("!ls > list.txt", True), ("!unzip a", True)],
)
def test_a_command_that_only_prints_is_not_missed(tmp_path, monkeypatch, given, is_missed):
    monkeypatch.setattr("logitlab.runners.kernel.namespace_problem", lambda: "it has none")
    course = plain_course(tmp_path, "assert double(1) == 2", given=[given])
    assert marks(course, wrong="double = lambda x: x") == {"wrong": [0]}
    assert ("shell commands" in str(read_result(course, "wrong", "hw").flags)) == is_missed


@natively
def test_without_namespaces_a_student_who_needs_a_kernel_is_flagged(tmp_path, monkeypatch):
    monkeypatch.setattr("logitlab.runners.kernel.namespace_problem", lambda: "it has none")
    course = plain_course(tmp_path, "assert double(1) == 2")
    assert marks(course, shell=BY_SHELL) == {"shell": [0]}
    assert "shell commands" in str(read_result(course, "shell", "hw").flags[0])


@natively
def test_unseeded_draws_are_the_same_as_in_the_fast_runner(tmp_path):
    draws = "import random, numpy as np\nrandom.random() + np.random.default_rng().random()"
    assignment = Assignment(plain_course(tmp_path, draws), "hw")
    job = Job("hw", filled_in(assignment, "hw", {}))
    with open_runner(assignment, Isolation.FULL) as fast:
        runs = fast.run(job), in_kernel(assignment, job, Isolation.FULL)
    assert 0 < runs[0].verdicts["test_0"].score == runs[1].verdicts["test_0"].score < 2


@natively
def test_written_files_go_on_to_the_next_notebook_but_never_through_a_link(tmp_path):
    course = plain_course(tmp_path, "assert double(1) == 2")
    shutil.copy(course.source("hw") / "hw.ipynb", course.source("hw") / "later.ipynb")
    assignment = Assignment(course, "hw")

    def passed_on(source):
        job = Job("hw", filled_in(assignment, "hw", {"double": source}))
        return in_kernel(assignment, job, Isolation.FULL).written

    assert passed_on("!echo 1 > made.txt") == {"made.txt": b"1\n"}
    assert passed_on(f"!cd .. && mv hw moved && ln -s {course.root} hw") == {}


@natively
def test_a_forked_kernel_keeps_no_rights_and_the_instructor_is_told_of_it(tmp_path, capsys):
    test = (
        "import os, sys, beside\nsaid = !echo 2\nassert double(1) == int(said[0])\n"
        "assert 'CapPrm:\\t0000000000000000' in open('/proc/self/status').read()\n"
        "assert 'logitlab.runners.sandbox.launcher' in sys.modules\n"
        "assert 'PYTEST_VERSION' not in os.environ"
    )
    assert marks(plain_course(tmp_path, test, files={"beside.py": b""}), right=DOUBLE) == {
        "right": [2]
    }
    assert (
        "Jupyter kernel for each student, which is slower: it needs shell"
        in capsys.readouterr().out
    )


def course_in_r(root, kernel):
    answer = "double <- function(x) {\n  ### BEGIN SOLUTION\n  2 * x\n  ### END SOLUTION\n}"
    hidden = "### BEGIN HIDDEN TESTS\nstopifnot(double(2) == 4)\n### END HIDDEN TESTS"
    cells = [
        graded_cell(answer, "double", solution=True),
        graded_cell("stopifnot(double(1) == 2)\nplot(1:3)", "test_0", points=2),
        graded_cell(hidden, "test_1", points=2),
    ]
    master = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    stub = b"c = get_config()\nc.ClearSolutions.code_stub = {'R': 'stop()', 'Q': ''}"
    files = {"source/hw/hw.ipynb": nbformat.writes(master).encode(), "nbgrader_config.py": stub}
    write_tree(root, files)
    return Course(root)


@natively
@pytest.mark.skipif("ir" not in find_kernel_specs(), reason="R's kernel isn't installed")
def test_a_notebook_in_r(tmp_path):
    course = course_in_r(tmp_path, {"name": "ir33", "language": "R", "display_name": "R"})
    right = "double <- function(x) { warning('hm'); x + x }"
    found = marks(course, right=right, partly="double <- function(x) x + 1")
    assert found == {"right": [2, 2], "partly": [2, 0]}
    assert any("image/png" in each.get("data", {}) for each in shown(course, "right")["test_0"])


@natively
def test_a_kernel_that_is_not_installed_is_named(tmp_path):
    course = course_in_r(tmp_path, {"name": "q9", "language": "Q", "display_name": "Q"})
    with pytest.raises(CourseError, match="needs the Jupyter kernel 'q9'"):
        marks(course, right="")


def test_a_jobs_seed_takes_the_place_of_the_courses(tiny_course):
    assignment = Assignment(tiny_course, "tiny")
    spy = "seen = []\ndef squash(z):\n    seen.append(z.tolist())\n    return 1 / (1 + np.exp(-z))"
    cells = filled_in(assignment, "tiny", {"squash": spy, "midpoint": "print(seen)"})
    seeds = None, assignment.secrets.seed, "another"
    runs = [in_kernel(assignment, Job("tiny", cells, seed=seed)) for seed in seeds]
    usual, same, other = (run.outputs["midpoint"] for run in runs)
    assert usual == same != other
