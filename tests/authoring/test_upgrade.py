"""An upgrade keeps the instructor's edits, and next year keeps nothing of this year's students."""

import io
import itertools
import json
import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest
from helpers.tiny import (
    REPOSITORY,
    cell,
    change_master,
    command,
    configure,
    drop,
    edit_master,
    grade,
    scores,
    submit,
)
from hypothesis import given
from hypothesis import strategies as st

from logitlab.authoring.next_year import start_from
from logitlab.authoring.template import lesson_files
from logitlab.authoring.upgrade.base import BASE_FILE, dump_base
from logitlab.authoring.upgrade.merge import FileVersion, merge_lines
from logitlab.authoring.upgrade.run import undo, upgrade
from logitlab.course.folder import Course
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import dump_cells, parse_cells
from logitlab.notebook.master import Master
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_atomically, write_tree

LINES = st.lists(st.sampled_from("abcdef"), max_size=8)
EXAMPLES = "source/tiny/tiny_lab/examples.py"


def merged(base, ours, new):
    return merge_lines(base, FileVersion(ours, ours), FileVersion(new, new))


@given(LINES, LINES)
def test_a_change_on_one_side_or_the_same_on_both_is_taken_whole(base, changed):
    for sides in [(base, changed), (changed, base), (changed, changed)]:
        assert merged(base, *sides) == (changed, False)


@given(LINES, LINES)
def test_changes_in_different_places_are_both_taken(ours, new):
    assert merged(["1", "2", "3"], [*ours, "2", "3"], ["1", "2", *new]) == (
        [*ours, "2", *new],
        False,
    )


@pytest.fixture
def release(tiny_course, tmp_path):
    """The lessons that `tiny_course` came from, to be changed into a newer release."""
    root = shutil.copytree(REPOSITORY / "tests" / "tiny", tmp_path / "release")
    shutil.copy(REPOSITORY / "nbgrader_config.py", root)
    (tiny_course.root / BASE_FILE).write_bytes(dump_base(lesson_files(root), "0.1"))
    return Course(root)


def sources(course):
    master = json.loads((course.source("tiny") / "tiny.ipynb").read_text())
    return {each["id"]: "".join(each["source"]) for each in master["cells"]}


def add_note(course, name, after):
    note = {"cell_type": "markdown", "id": name, "metadata": {}, "source": name}
    change_master(
        course, lambda nb: nb["cells"].insert(nb["cells"].index(cell(nb, after)) + 1, note)
    )


def append(course, name, text):
    (course.root / name).write_text((course.root / name).read_text() + text)


@pytest.mark.parametrize("written", range(4))
def test_an_interrupted_upgrade_ends_as_an_unbroken_one(
    tiny_course, release, tmp_path, monkeypatch, written
):
    edit_master(release, "question", "Why squash?", "Why do we squash?")
    edit_master(tiny_course, "question", "Why squash?", "Pourquoi ?")
    add_note(release, "theirs", after="grid")
    append(release, EXAMPLES, "THEIRS = 1\n")
    append(tiny_course, EXAMPLES, "MINE = 1\n")
    before = read_tree(tiny_course.root)
    unbroken = Course(shutil.copytree(tiny_course.root, tmp_path / "unbroken"))
    plan, writes = upgrade(unbroken, lessons=release.root), itertools.count()

    def write(path, content):
        write_atomically(path, content)
        if next(writes) == written:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("logitlab.authoring.upgrade.run.write_atomically", write)
        upgrade(tiny_course, lessons=release.root)
    assert upgrade(tiny_course, lessons=release.root) == plan
    assert read_tree(tiny_course.root) == read_tree(unbroken.root)
    undo(tiny_course)
    assert read_tree(tiny_course.root) == before


def test_an_upgrade_keeps_edits_lists_conflicts_and_can_be_undone(tiny_course, release):
    ours = tiny_course
    edit_master(release, "test_squash", "-9, 9", "-5, 5")
    edit_master(ours, "test_squash", "Right values", "The right values")
    edit_master(release, "test_average", "(6, 3)", "(7, 3)")
    change_master(
        ours, lambda nb: cell(nb, "test_average")["metadata"]["nbgrader"].update(points=9)
    )
    edit_master(release, "question", "Why squash?", "Why do we squash?")
    edit_master(ours, "question", "Why squash?", "Pourquoi ?")
    edit_master(release, "test_midpoint", "Right value", "A right value")
    add_note(release, "on_midpoint", after="midpoint")
    drop(ours, "midpoint", "test_midpoint")
    drop(release, "squash_picture")
    add_note(release, "theirs", after="grid")
    add_note(ours, "mine", after="title")
    append(release, EXAMPLES, "THEIRS = 1\n")
    append(ours, EXAMPLES, "MINE = 1\n")
    before = read_tree(ours.root)

    plan = upgrade(ours, dry_run=True, lessons=release.root)
    assert read_tree(ours.root) == before
    assert list(plan.conflicts) == ["source/tiny/tiny.ipynb, cell question"]
    assert plan.marks == ["source/tiny/tiny.ipynb: test_average, test_squash"]

    upgrade(ours, lessons=release.root)
    after = sources(ours)
    assert " ".join(after) == (
        "title mine setup squash test_squash grid theirs average test_average long_run question why"
    )
    assert "-5, 5" in after["test_squash"] and "The right values" in after["test_squash"]
    assert "(7, 3)" in after["test_average"] and after["question"] == "Pourquoi ?"
    assert '"points": 9' in (ours.source("tiny") / "tiny.ipynb").read_text()
    assert (ours.root / EXAMPLES).read_text().endswith("THEIRS = 1\nMINE = 1\n")
    assert "+Why do we squash?" in (ours.exports / "upgrade-conflicts.txt").read_text()
    again = upgrade(ours, lessons=release.root)
    assert not again.files and not again.conflicts

    append(ours, EXAMPLES, "LATER = 1\n")
    undo(ours)
    assert read_tree(ours.root) == before
    assert "LATER" in next(ours.state.glob("replaced/**/examples.py")).read_text()
    with pytest.raises(CourseError, match="no upgrade to undo"):
        undo(ours)


def test_lessons_are_not_replaced_by_older_ones_or_added_to_another_course(tiny_course, release):
    (tiny_course.root / BASE_FILE).write_bytes(dump_base(lesson_files(release.root), "99"))
    with pytest.raises(CourseError, match="Install a newer logitlab"):
        upgrade(tiny_course, lessons=release.root)
    (tiny_course.root / BASE_FILE).unlink()
    with pytest.raises(CourseError, match="none of logitlab's lessons"):
        upgrade(tiny_course)


def test_a_renamed_assignment_whose_cells_lost_their_ids_is_still_upgraded(tiny_course, release):
    edit_master(release, "long_run", "5.0", "6.0")
    change_master(tiny_course, lambda nb: [each.pop("id") for each in nb["cells"]])
    tiny_course.source("tiny").rename(tiny_course.source("week1"))
    assert not upgrade(tiny_course, lessons=release.root).conflicts
    assert tiny_course.assignments() == ["week1"]
    tiny_course.source("week1").rename(tiny_course.source("tiny"))
    assert sources(tiny_course) == sources(release)


def test_a_course_of_the_first_release_gets_the_new_lessons_and_its_notebooks_still_pass(tmp_path):
    folders = ["source", "data", "private", "notebooks", "release/signs", "nbgrader_config.py"]
    first = subprocess.run(
        ["git", "archive", "4546bb4", *folders], cwd=REPOSITORY, capture_output=True
    )
    if first.returncode:
        pytest.skip("this copy doesn't have the first release in its git history")
    with tarfile.open(fileobj=io.BytesIO(first.stdout)) as archive:
        archive.extractall(tmp_path, filter="data")
    course = Course(tmp_path)
    answers = Master(course.source("signs") / "signs.ipynb").answers
    cells = parse_cells((course.release("signs") / "signs.ipynb").read_bytes())
    solved = [replace(each, source=answers.get(each.grade_id, each.source)) for each in cells]
    write_tree(course.submitted("sample-01", "signs"), {"signs.ipynb": dump_cells(solved)})

    assert not upgrade(course).conflicts

    def lessons(root):
        return {
            name: [(c.id, c.source.rstrip(), c.points, c.tags) for c in parse_cells(content)]
            if name.endswith(".ipynb")
            else content
            for name, content in lesson_files(root).items()
        }

    assert lessons(tmp_path) == lessons(REPOSITORY)
    marks = grade_class(Course(tmp_path), "signs").marks["sample-01"]
    assert (marks.total, marks.to_mark) == (85, 0)


def test_next_year_has_the_sources_and_settings_and_no_students_or_dates(tiny_course, tmp_path):
    old = configure(
        tiny_course,
        "c.Deadlines.percent_per_day = 10",
        'EXTRA = {\n    "sample-01": "2 days",\n}',
        'c.Deadlines.due = {"tiny": "2026-02-06 17:00"}',
        'c.Deadlines.extensions = {"tiny": EXTRA}',
        f'c.CourseDirectory.db_url = "sqlite:///{tiny_course.root}/gradebook.db"',
    )
    submit(old, "sample-01")
    (old.root / "roster.csv").write_text("sample-01")
    notes = start_from(tmp_path / "next", old.root)
    new = Course(tmp_path / "next")
    assert "Not copied: roster.csv." in notes
    assert dict(new.config.Deadlines) == {"percent_per_day": 10}
    assert "EXTRA" not in (new.root / "nbgrader_config.py").read_text()
    assert str(new.root) in new.directory.db_url
    assert {path.name for path in new.root.iterdir()} == {"source", "private", "nbgrader_config.py"}
    assert read_tree(new.source("tiny")) == read_tree(old.source("tiny"))
    assert (new.private / "seed.txt").read_text() != (old.private / "seed.txt").read_text()
    submit(new, "sample-02")
    assert sum(scores(grade(new), "sample-02").values()) == 8


def test_a_new_assignment_builds_and_passes_its_audit_in_any_course(tmp_path):
    (tmp_path / "nbgrader_config.py").touch()
    command("logitlab", "new", "4-errors", cwd=tmp_path)
    assert "100.0%" in command("logitlab", "audit", cwd=tmp_path).stdout
    released = (tmp_path / "release" / "4-errors" / "4-errors.ipynb").read_text()
    assert "Error rate (7 points)" in released and "**10**" in released
    assert "is taken" in command("logitlab", "new", "4-errors", cwd=tmp_path, check=False).stderr
