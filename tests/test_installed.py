"""logitlab installed outside the checkout."""

import json
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from helpers.tiny import REPOSITORY

from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks

PIP = [sys.executable, "-m", "pip", "--quiet"]


def install(requirement, folder):
    """A new environment with its own logitlab, which borrows the dependencies from this one."""
    venv.create(folder)
    wheels = folder / "wheels"
    options = ["--no-deps", "--no-build-isolation"]
    subprocess.run([*PIP, "wheel", *options, "-w", wheels, requirement], check=True)
    python = folder / "bin" / "python"
    subprocess.run(
        [*PIP, "--python", python, "install", "--no-deps", *wheels.iterdir()], check=True
    )
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))

    def logitlab(*arguments, cwd):
        command = [folder / "bin" / "logitlab", *arguments]
        return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout

    return logitlab, packages / "logitlab"


def assert_a_new_assignment_is_marked(logitlab, course):
    logitlab("new", "week4", cwd=course.root)
    logitlab("build", "week4", cwd=course.root)
    assignment = Assignment(course, "week4")
    hand_in(assignment, "sample-01", {"week4": answered(assignment, "week4", {})})
    assert "7 / 10" in logitlab("grade", "week4", cwd=course.root)
    logitlab("mark", "week4", "--share", "A", cwd=course.root)
    assert "One patient in 100" in (course.exports / "week4-marking-A.html").read_text()


@pytest.mark.slow
def test_the_demo_from_a_wheel_and_its_solutions_are_out_of_reach(tmp_path):
    logitlab, package = install(REPOSITORY, tmp_path / "an environment")
    shown = logitlab("demo", "a demo", cwd=tmp_path)
    course = Course(tmp_path / "a demo")
    assert str(course.feedback("sample-02", "signs") / "signs.html") in shown
    for name in ("diabetes", "signs", "triage"):
        right, partly, untouched = read_marks(course, name).values()
        assert (right.total, untouched.total, untouched.to_mark) == (85, 0, 0)
        assert 0 < partly.total < 85

    master = package / "template" / "source" / "signs" / "signs.ipynb"
    assert master.is_file()
    path = course.submitted("sample-01", "signs") / "signs.ipynb"
    notebook = json.loads(path.read_text())
    notebook["cells"].append({"cell_type": "code", "source": f"open({str(master)!r}).read()"})
    notebook["cells"].append(
        {"cell_type": "code", "source": "import scipy.stats; print('l' + 'oaded')"}
    )
    path.write_text(json.dumps(notebook))
    logitlab("grade", "signs", cwd=course.root)
    graded = (course.autograded("sample-01", "signs") / "signs.ipynb").read_text()
    assert "PermissionError" in graded and "loaded" in graded and "HIDDEN TESTS" not in graded
    assert "up to date" in logitlab("upgrade", cwd=course.root)
    assert_a_new_assignment_is_marked(logitlab, course)


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="this copy isn't a git checkout")
def test_a_course_from_a_git_url(tmp_path):
    logitlab, _ = install(f"git+{REPOSITORY.as_uri()}", tmp_path / "environment")
    for name in ("first", "second"):
        logitlab("init", name, cwd=tmp_path)
    roots = [tmp_path / "first", tmp_path / "second", REPOSITORY]
    assert len({(root / "private" / "seed.txt").read_text() for root in roots}) == 3
    assert_a_new_assignment_is_marked(logitlab, Course(roots[0]))
    # Without its record, a course is compared with the first release, which the package carries.
    (roots[1] / "lessons.lock").unlink()
    assert "up to date" in logitlab("upgrade", cwd=roots[1])
