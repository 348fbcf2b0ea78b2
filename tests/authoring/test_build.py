"""A release holds no secret and can be done, and a failed build changes nothing."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from helpers.tiny import (
    cell,
    change_master,
    command,
    configure,
    drop,
    edit_master,
    grade,
    notebook,
    scores,
    submit,
)

from logitlab.authoring.release import build
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, replace_tree, write_tree


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("squash", "### END SOLUTION", "", "cell squash: no end solution"),
        ("grid", "GRID", "### begin solution\nGRID", "cell grid .*begin solution"),
        ("question", "Why squash?", "Why?\n\n**Mark scheme** 2 points", "Mark scheme"),
        ("title", "A tiny", "a-seed-for-the-tiny-course", "the course seed"),
        ("test_squash", "BEGIN HIDDEN TESTS", "BEGIN HIDDEN TEST", "under `@mark`"),
        ("test_squash", 'mark(hidden, "squash")', "np.float64(0)", "under `@mark`"),
        ("test_squash", 'mark(hidden, "squash")', 'mark(hidden, "x")', "no answer cell's id"),
        ("test_squash", 'check("squash")', 'check("other")', "examples.py doesn't have"),
        ("squash", "np.exp", "np.missing", "reference fails the visible check"),
        ("test_squash", "expit(secret", "exit_(secret", "cell test_squash: NameError.*exit_"),
        ("test_squash", "scipy.special", "scipi", "cell test_squash: ModuleNotFoundError"),
        ("test_midpoint", ".mean()", ".sum()", "cell test_midpoint: the reference answer gets 0"),
        ("test_squash", "from logitlab.marking import mark", "", "cell test_squash: add `from"),
        ("test_squash", 'check("squash")', 'check("squash"', "cell test_squash: SyntaxError"),
        ("test_squash", 'check("squash")', 'check("squash(1")', "test_squash: Syn.*squash.1`"),
        ("why", "### END SOLUTION", "### END SOLUTION\n- 2: Bounds.", "cell why: its mark scheme"),
        ("long_run", "average(", "mean(", "cell long_run: NameError: name 'mean'"),
    ],
)
def test_a_faulty_master_is_refused_and_the_release_kept(tiny_course, name, old, new, cause):
    before = read_tree(tiny_course.release("tiny"))
    edit_master(tiny_course, name, old, new)
    with pytest.raises(CourseError, match=cause) as refusal:
        build(tiny_course, "tiny")
    assert "Traceback" not in str(refusal.value) and "/tmp" not in str(refusal.value)
    assert read_tree(tiny_course.release("tiny")) == before


@pytest.mark.parametrize(
    ("name", "change", "advice"),
    [
        ("test_squash", {"source": 'tiny_lab.check("squash")'}, "a blank notebook would earn"),
        ("test_squash", {"metadata": {}}, "set its type to Autograder tests"),
        ("squash", {"metadata": {}}, "an Autograded answer, with the id squash"),
        (
            "squash",
            {"metadata": {"nbgrader": {"solution": True, "grade_id": "cell-a2efd815d6fb32ab"}}},
            "Change the id of the cell cell-a2efd815d6fb32ab to squash",
        ),
    ],
)
def test_a_cell_that_is_set_up_wrongly_is_refused_with_what_to_do(
    tiny_course, name, change, advice
):
    change_master(tiny_course, lambda nb: cell(nb, name).update(change))
    with pytest.raises(CourseError, match=advice):
        build(tiny_course, "tiny")


def test_an_unchanged_build_runs_nothing(tiny_course, capsys, monkeypatch):
    monkeypatch.setattr("logitlab.authoring.trial.open_runner", None)
    monkeypatch.setattr("logitlab.grading.prepare.open_runner", None)
    assert build(tiny_course, "tiny").stale == []
    assert capsys.readouterr().out == ""


def test_changed_points_scale_the_criteria(tiny_course):
    change_master(
        tiny_course, lambda nb: cell(nb, "test_average")["metadata"]["nbgrader"].update(points=10)
    )
    build(tiny_course, "tiny")
    submit(tiny_course, "right")
    submit(tiny_course, "partly", average="def average(z):\n    return float(squash(z[:1])[0])")
    outcome = grade(tiny_course)
    assert scores(outcome, "right")["test_average"] == 10
    assert scores(outcome, "partly")["test_average"] == 2.5


def test_an_exercise_is_dropped_without_pruning_the_catalogue_or_the_examples(tiny_course):
    drop(tiny_course, "average", "test_average", "long_run", "midpoint", "test_midpoint")
    assert "Out of date" not in command("logitlab", "audit", cwd=tiny_course.root).stdout


def test_only_files_that_are_meant_for_students_are_released(tiny_course, capsys):
    source = tiny_course.source("tiny")
    with zipfile.ZipFile(source / "tiny.zip", "w") as archive:
        archive.write(source / "tiny.ipynb", "tiny.ipynb")
    strays = ["marking.pdf", "notes.csv", "tiny.py", "old/tiny.ipynb", "tiny_lab/backup.zip"]
    write_tree(source, dict.fromkeys([*strays, "curve.png", "slides.pdf", "staff.txt"], b"x"))
    edit_master(tiny_course, "question", "Why", "![](curve.png) See tiny.zip and staff.txt. Why")
    course = configure(
        tiny_course, 'c.Release.include = ["*slides*"]', 'c.CourseDirectory.ignore = ["staff*"]'
    )
    build(course, "tiny")
    released = {name for name in read_tree(course.release("tiny")) if "_lab/" not in name}
    assert released == {"tiny.ipynb", "curve.png", "slides.pdf"}
    shown = capsys.readouterr().out
    assert all(name in shown for name in [*strays, "tiny.zip"]) and "staff.txt" not in shown


def test_a_file_that_students_need_is_refused_where_it_holds_a_secret(tiny_course):
    source = tiny_course.source("tiny")
    (tiny_course.private / "labels.csv").write_text("label\n1\n0\n")
    with zipfile.ZipFile(tiny_course.root / "extras.zip", "w") as archive:
        archive.write(source / "tiny.ipynb", "a.ipynb")
    edit_master(tiny_course, "question", "Why", "Use notes.csv, tools.py and extras.zip. Why")
    files = {
        "notes.csv": b"label\n1\n0\n",
        "tools.py": b"### BEGIN SOLUTION\n",
        "extras.zip": (tiny_course.root / "extras.zip").read_bytes(),
    }
    for name, content in files.items():
        (source / name).write_bytes(content)
        with pytest.raises(CourseError, match=f"{name} would be released"):
            build(tiny_course, "tiny", trial=False)
        (source / name).unlink()


def test_a_stray_copy_of_a_notebook_is_refused(tiny_course):
    master = tiny_course.source("tiny") / "tiny.ipynb"
    master.with_name("tiny-Copy1.ipynb").write_bytes(master.read_bytes())
    with pytest.raises(CourseError, match="If one is a copy"):
        build(tiny_course, "tiny")


def test_the_zip_holds_the_release_with_the_course_and_its_due_date(tiny_course):
    course = configure(
        tiny_course,
        'c.Release.course_name = "Stats <b>*101*"',
        'c.Deadlines.timezone = "Europe/London"',
        'c.Deadlines.due = {"tiny": "2099-06-05 17:00"}',
    )
    build(course, "tiny")
    release = read_tree(course.release("tiny"))
    with zipfile.ZipFile(course.exports / "tiny.zip") as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert packed == {f"tiny/{name}": content for name, content in release.items()}
    notice = json.loads(release["tiny.ipynb"])["cells"][0]
    assert notice["source"][0].startswith(
        r"**Stats &lt;b&gt;\*101\*** · Due Friday 5 June 2099, 17:00 (Europe/London)"
    )
    handed_in = notebook(course)
    handed_in["cells"].insert(0, notice)
    submit(course, "sample-01", handed_in)
    assert not grade(course).flags.get("sample-01")


def test_drift_fails_the_check_until_nbgrader_or_logitlab_rebuilds(tiny_course):
    root = tiny_course.root
    edit_master(tiny_course, "title", "A tiny", "A small")
    refusal = command("logitlab", "build", "--check", cwd=root, check=False)
    assert refusal.returncode == 1 and "tiny.ipynb" in refusal.stderr
    (root / "gradebook.db").unlink()
    command("nbgrader", "generate_assignment", "tiny", cwd=root)
    assert build(tiny_course, "tiny", check=True).stale == []


def test_a_failed_forced_build_through_nbgrader_keeps_the_release(tiny_course):
    before = read_tree(tiny_course.release("tiny"))
    edit_master(tiny_course, "squash", "### END SOLUTION", "")
    run = command(
        "nbgrader", "generate_assignment", "tiny", "-f", cwd=tiny_course.root, check=False
    )
    assert run.returncode == 1 and "no end solution" in run.stderr
    assert read_tree(tiny_course.release("tiny")) == before


@pytest.mark.parametrize("failing", [{1}, {2}, {2, 3}])
def test_a_folder_outlives_any_failure_to_replace_it(tmp_path, monkeypatch, failing):
    folder, renames = tmp_path / "release", []
    write_tree(folder, {"a": b"old"})

    def rename(path, target):
        renames.append(path)
        if len(renames) in failing:
            raise PermissionError
        os.rename(path, target)

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(PermissionError):
        replace_tree(folder, {"a": b"new"})
    assert [path.read_bytes() for path in tmp_path.glob("*/a")] == [b"old"]
    replace_tree(folder, {"b": b"newer"})
    assert list(tmp_path.iterdir()) == [folder] and read_tree(folder) == {"b": b"newer"}
