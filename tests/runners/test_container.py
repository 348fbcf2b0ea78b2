"""Grading on a system that can't isolate: choosing the container, its image, and its end."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from helpers.container import in_a_container, podman  # noqa: F401
from helpers.plain import DOUBLE, marks, plain_course
from helpers.tiny import FULL, WRONG_SIGN, add_cell, configure, grade, notebook, scores, submit
from packaging.requirements import Requirement

from logitlab.course.assignment import Assignment
from logitlab.course.result import read_result
from logitlab.grading.grader import Grader
from logitlab.runners.runner import best_isolation
from logitlab.runners.sandbox.image import build_files, versions_of
from logitlab.runners.sandbox.isolation import Isolation, why_not_isolated
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

pytestmark = pytest.mark.xdist_group("container")

# The command line as on Windows, as far as our own code can tell.
ON_WINDOWS = """
import sys
import logitlab.runners.sandbox.isolation as isolation, logitlab.support.parallel as parallel
import logitlab.runners.sandbox.process as process, logitlab.grading.batch as batch
from logitlab.runners import kernel, runner
from types import SimpleNamespace
ours = [module for name, module in sys.modules.items() if name.startswith("logitlab")]
for module in ours:
    assert not {"resource", "fcntl", "termios", "pwd"} & vars(module).keys(), module
assert not {"py_landlock", "pyseccomp"} & sys.modules.keys()
for module in (isolation, parallel, process, runner):
    module.sys = SimpleNamespace(platform="win32")
import os
del os.fork
from logitlab.cli import main
main()
"""


@pytest.fixture
def course(request, tiny_course):
    with in_a_container(request.getfixturevalue("podman"), tiny_course) as course:
        yield course


def as_on_windows(course):
    command = [sys.executable, "-c", ON_WINDOWS, "grade", "tiny"]
    return subprocess.Popen(command, cwd=course.root, stderr=subprocess.PIPE, text=True)


def containers():
    command = ["podman", "ps", "--all", "--quiet", "--filter=name=^logitlab-"]
    return set(subprocess.check_output(command, text=True).split())


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def test_a_host_that_cannot_fork_gets_the_same_records_with_no_flag(course):
    answers = {"right": {}, "wrong": {"squash": WRONG_SIGN}, "dies": {"squash": "exit()"}}
    for student, changes in answers.items():
        submit(course, student, **changes)

    def records():
        return [asdict(read_result(course, student, "tiny")) for student in answers]

    grading = as_on_windows(course)
    assert grading.communicate() and grading.returncode == 0
    from_the_container = records()
    assert {path.stat().st_uid for path in course.root.rglob("*")} == {os.getuid()}
    assert scores(grade(course, isolation=best_isolation(), force=True), "right") == FULL
    assert records() == from_the_container


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_container_and_nothing_half_written(course, ending):
    submit(course, "quick")
    submit(course, "slow", add_cell(notebook(course), "import time; time.sleep(50)", after="setup"))
    others = containers()
    grading = as_on_windows(course)
    wait_until(lambda: grading.poll() is not None or read_result(course, "quick", "tiny"))
    assert containers() - others
    grading.send_signal(ending)
    assert "Traceback" not in grading.communicate()[1]
    if ending == signal.SIGKILL:
        wait_until(lambda: not containers() - others)
    assert not containers() - others
    assert not read_tree(course.root / "autograded" / "slow")


@pytest.mark.parametrize("place", ["native", "container"])
def test_shared_data_can_be_read_and_not_changed(place, request, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
    # A user's own Podman keeps its images there.
    monkeypatch.setenv(
        "XDG_DATA_HOME", os.environ.get("XDG_DATA_HOME", f"{Path.home()}/.local/share")
    )
    write_tree(tmp_path, {"home/corpus/a.txt": b"1", "data/b.txt": b"1"})
    files = f"[os.path.expanduser('~/corpus/a.txt'), {str(tmp_path / 'data/b.txt')!r}]"
    test = f"import os\nassert double(1) == sum(int(open(file).read()) for file in {files})"
    course = plain_course(tmp_path / "course", test)
    course = configure(course, f"c.SharedData.folders = ['~/corpus', {str(tmp_path / 'data')!r}]")
    answers = {
        "fast": f"{DOUBLE}\nopen({str(tmp_path / 'data/b.txt')!r}, 'w')",
        "kernel": "def double(x):\n    said = !echo 2\n    return int(said[0])",
    }
    if place == "container":
        with in_a_container(request.getfixturevalue("podman"), course) as course:
            monkeypatch.setenv("HOME", str(tmp_path / "home"))
            found = marks(course, **answers)
    elif best_isolation() is Isolation.FULL:
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        found = marks(course, **answers)
    else:
        pytest.skip(why_not_isolated() or "there are no namespaces")
    assert found == {"fast": [2], "kernel": [2]}


@pytest.mark.parametrize("folder", ["", "..", "source", "missing"])
def test_shared_data_is_never_the_course(tiny_course, folder):
    course = configure(tiny_course, f"c.SharedData.folders = [{str(tiny_course.root / folder)!r}]")
    submit(course, "sample-01")
    with pytest.raises(CourseError, match="c.SharedData.folders has"):
        grade(course, isolation=best_isolation())


@pytest.mark.parametrize(
    ("programs", "advice"), [({}, "Install Docker"), ({"docker": b"#!/bin/sh\nexit 1"}, "Start it")]
)
def test_without_an_engine_the_message_says_what_to_do(
    tiny_course, tmp_path, monkeypatch, programs, advice
):
    write_tree(tmp_path / "bin", programs)
    for name in programs:
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("logitlab.grading.container.why_not_isolated", lambda _: "no Landlock")
    submit(tiny_course, "sample-01")
    with pytest.raises(CourseError, match=f"no Landlock.*{advice}.*--no-isolation"):
        grade(tiny_course)


def test_an_image_that_cannot_be_built_says_why(course):
    submit(course, "sample-01")
    with pytest.raises(CourseError, match="(?s)couldn't be built.*no such compiler"):
        grade(configure(course, "c.Container.setup = ['echo no such compiler; exit 1']"))


def test_the_image_has_this_machines_versions_what_the_course_imports_and_no_solution(tmp_path):
    course = plain_course(tmp_path, "assert double(1) == 2", given=["import hypothesis, os"])
    files = build_files(Assignment(configure(course, "c.Container.packages = ['sympy']"), "hw"))
    assert f"numpy=={version('numpy')}" in files["grader.txt"].decode().split()
    assert f"hypothesis=={version('hypothesis')}" in files["course.txt"].decode().split()
    assert "sympy" in files["more.txt"].decode().split()
    assert "logitlab/cli/container.py" in files
    assert not [name for name in files if name.endswith(".ipynb")]


def test_an_image_for_windows_gets_the_packages_of_linux_on_that_processor(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "AMD64")
    needs = {"numpy": ['scipy; platform_machine == "x86_64"', 'rich; platform_machine == "AMD64"']}
    monkeypatch.setattr("importlib.metadata.requires", needs.get)
    pinned, _ = versions_of([Requirement("numpy")])
    assert {each.partition("==")[0] for each in pinned} == {"numpy", "scipy"}


def test_little_memory_means_fewer_workers(tiny_course, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1500 * 2**20))
    monkeypatch.setattr(Grader, "grade", lambda *_: time.sleep(0.1) or os.getpid())
    grader = Grader(Assignment(tiny_course, "tiny"), runner=None, reference=None)
    assert len({worker for _, worker in grader.grade_all(str, range(6))}) == 1
