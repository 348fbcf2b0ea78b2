"""The autograder zip, run in a folder laid out as Gradescope's."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import nbgrader
import pytest
from helpers.tiny import WRONG_SIGN, command, notebook

from logitlab.course.folder import Course
from logitlab.lms.gradescope.bundle import write_bundle

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux" or os.geteuid() != 0,
        reason="Gradescope's scripts run as root on Linux",
    ),
    pytest.mark.xdist_group("gradescope"),
]

# Runs a command as a container without Landlock would.
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="module")
def autograder(tiny_template):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        bundle = write_bundle(Course(tiny_template), "tiny", root / "bundle.zip")
        with zipfile.ZipFile(bundle) as archive:
            archive.extractall(root / "source")
            mode = archive.getinfo("run_autograder").external_attr >> 16
        bundle.unlink()
        (root / "source" / "run_autograder").rename(root / "run_autograder")
        (root / "run_autograder").chmod(mode)
        (root / "submission").mkdir()
        (root / "submission_metadata.json").write_text("{}")
        subprocess.run(["bash", root / "source" / "setup.sh"], check=True)
        yield root


def install(root, bundle):
    """Swap the assignment, and spare a second run of setup.sh."""
    shutil.rmtree(root / "source" / "course")
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(root / "source")


def results(root, content, *prefix):
    (root / "submission" / "my work.ipynb").write_text(content)
    subprocess.run([*prefix, root / "run_autograder"], cwd=root, check=True)
    return json.loads((root / "results" / "results.json").read_text())


def test_the_autograder_has_this_python_and_these_libraries(autograder):
    code = (
        "import sys, importlib.metadata as m; "
        "print(sys.version_info[:2], *map(m.version, ['numpy', 'pandas', 'scipy', 'scikit-learn']))"
    )
    pythons = sys.executable, autograder / "venv" / "bin" / "python"
    here, there = (subprocess.check_output([python, "-c", code]) for python in pythons)
    assert here == there


def test_the_autograder_marks_and_keeps_its_secrets(autograder, tiny_course, tmp_path):
    install(autograder, write_bundle(tiny_course, "tiny", tmp_path / "bundle.zip"))
    marked = results(autograder, json.dumps(notebook(tiny_course, squash=WRONG_SIGN)))
    assert [(each["score"], each["max_score"]) for each in marked["tests"]] == [
        (0, 3),
        (4, 4),
        (1, 1),
    ]
    assert "The curve should rise." in marked["tests"][0]["output"]
    assert {each["visibility"] for each in marked["tests"]} == {"after_published"}
    # What a student sees at once is the same whether or not a hidden test passed.
    needs_a_package = notebook(tiny_course, squash="def squash(z):\n    import not_installed")
    lost = results(autograder, json.dumps(needs_a_package))
    assert lost["output"] == marked["output"] and lost["extra_data"]["flags"]
    assert "not_installed" in lost["tests"][0]["output"] and "score" not in lost["tests"][0]
    assert "cut short" in results(autograder, '{"cells": [')["output"]

    # This answer is right only if Landlock is really absent and every secret is still refused.
    source = autograder / "source" / "course"
    secrets = [source / "source/tiny/tiny.ipynb", source / "private/seed.txt"]
    secrets += [autograder / "results/results.json", f"/proc/{os.getpid()}/environ"]
    snooping = f"""
import os
def opens(path):
    try:
        return bool(open(path).read(1))
    except PermissionError:
        return False
if opens("/etc/passwd") and os.getuid() and not any(map(opens, {list(map(str, secrets))})):
    def squash(z):
        return 1 / (1 + np.exp(-z))
"""
    content = json.dumps(notebook(tiny_course, squash=snooping))
    marked = results(autograder, content, sys.executable, "-c", WITHOUT_LANDLOCK)
    assert [each["score"] for each in marked["tests"]] == [3, 4, 1]


def test_a_plain_assignment_takes_its_settings_header_and_autotests_along(autograder, tmp_path):
    sample, root = Path(nbgrader.__file__).parent / "docs/source/user_guide", tmp_path / "course"
    shutil.copytree(sample / "source" / "ps1_autotest", root / "masters" / "ps1")
    (root / "masters" / "ps1" / "problem2.ipynb").unlink()
    shutil.copy(sample / "source" / "header.ipynb", root / "masters")
    shutil.copy(sample / "autotests.yml", root)
    (root / "nbgrader_config.py").write_text(
        "c.CourseDirectory.source_directory = 'masters'\n"
        "c.IncludeHeaderFooter.header = 'masters/header.ipynb'\n"
    )
    command("logitlab", "gradescope", "ps1", cwd=root)
    install(autograder, root / "exports" / "ps1-gradescope.zip")
    tests = results(autograder, (root / "masters" / "ps1" / "problem1.ipynb").read_text())["tests"]
    assert len(tests) > 3 and all(each["score"] == each["max_score"] for each in tests)
