"""A release holds no secret, and a failed build changes nothing."""

import pytest
from helpers import command, edit_master

from logitlab.authoring.release import build
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("squash", "### END SOLUTION", "", "no end solution"),
        ("grid", "GRID", "### begin solution\nGRID", "begin solution"),
        ("question", "Why squash?", "Why?\n\n**Mark scheme** 2 points", "Mark scheme"),
        ("title", "A tiny", "a-seed-for-the-tiny-course", "the course seed"),
        ("test_squash", "BEGIN HIDDEN TESTS", "BEGIN HIDDEN TEST", "three statements"),
        ("test_squash", 'mark(hidden, "squash")', "np.float64(0)", "three statements"),
        ("test_squash", 'mark(hidden, "squash")', 'mark(hidden, "x")', "no answer cell's id"),
        ("test_squash", 'check("squash")', 'check("other")', "examples.py doesn't have"),
        ("squash", "np.exp", "np.missing", "reference fails the visible check"),
    ],
)
def test_a_faulty_master_is_refused_and_the_release_kept(tiny_course, name, old, new, cause):
    before = read_tree(tiny_course.release("tiny"))
    edit_master(tiny_course, name, old, new)
    with pytest.raises(CourseError, match=cause):
        build(tiny_course, "tiny")
    assert read_tree(tiny_course.release("tiny")) == before


def test_stray_files_with_secrets_are_refused(tiny_course):
    (tiny_course.private / "labels.csv").write_text("label\n1\n0\n")
    for name, text in {"notes.csv": "label\n1\n0\n", "tiny.py": "### BEGIN SOLUTION\n"}.items():
        (tiny_course.source("tiny") / name).write_text(text)
        with pytest.raises(CourseError, match=f"{name} would be released"):
            build(tiny_course, "tiny")
        (tiny_course.source("tiny") / name).unlink()


def test_a_stray_copy_of_a_notebook_is_refused(tiny_course):
    master = tiny_course.source("tiny") / "tiny.ipynb"
    master.with_name("tiny-Copy1.ipynb").write_bytes(master.read_bytes())
    with pytest.raises(CourseError, match="If one is a copy"):
        build(tiny_course, "tiny")


def test_drift_fails_the_check_until_nbgrader_or_logitlab_rebuilds(tiny_course):
    root = tiny_course.root
    edit_master(tiny_course, "title", "A tiny", "A small")
    refusal = command("logitlab", "build", "--check", cwd=root, check=False)
    assert refusal.returncode == 1 and "tiny.ipynb" in refusal.stderr
    (root / "gradebook.db").unlink()
    command("nbgrader", "generate_assignment", "tiny", cwd=root)
    assert build(tiny_course, "tiny", check=True) == []


def test_a_failed_forced_build_through_nbgrader_keeps_the_release(tiny_course):
    before = read_tree(tiny_course.release("tiny"))
    edit_master(tiny_course, "squash", "### END SOLUTION", "")
    run = command(
        "nbgrader", "generate_assignment", "tiny", "-f", cwd=tiny_course.root, check=False
    )
    assert run.returncode == 1 and "no end solution" in run.stderr
    assert read_tree(tiny_course.release("tiny")) == before
