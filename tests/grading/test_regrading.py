"""Resubmissions, changed tests and interruptions lose nothing and leave no old mark behind."""

import contextlib
import errno
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time

import psutil
import pytest
from helpers.tiny import (
    FULL,
    WRONG_SIGN,
    cell,
    command,
    configure,
    edit_master,
    grade,
    mark_by_hand,
    notebook,
    scores,
    statuses,
    submit,
)

from logitlab.authoring.release import build
from logitlab.gradebook.marks import read_marks
from logitlab.support.errors import CourseError


def due(course):
    return [student for student, status in statuses(course).items() if not status.marks]


def test_only_what_changed_is_regraded(tiny_course):
    for student in ("sample-01", "sample-02"):
        submit(tiny_course, student)
    assert grade(tiny_course).graded == ["sample-01", "sample-02"]
    assert grade(tiny_course).graded == []

    submit(tiny_course, "sample-02", squash=WRONG_SIGN)
    assert due(tiny_course) == ["sample-02"]
    outcome = grade(tiny_course)
    assert (outcome.graded, scores(outcome, "sample-02")["test_squash"]) == (["sample-02"], 0)

    for change in (
        lambda: edit_master(tiny_course, "test_squash", "uniform(-9, 9", "uniform(-8, 8"),
        lambda: (tiny_course.source("tiny") / "tiny_lab" / "more.py").write_text("x = 1"),
        lambda: (tiny_course.private / "seed.txt").write_text("another seed altogether"),
        lambda: (tiny_course.root / "gradebook.db").unlink(),
    ):
        change()
        assert len(grade(tiny_course).graded) == 2


def test_only_what_can_change_a_mark_makes_work_due(tiny_course, monkeypatch):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    edit_master(tiny_course, "question", "Why squash?", "Why do we squash?")
    edit_master(tiny_course, "why", "a probability", "a chance")
    edit_master(tiny_course, "test_squash", "def hidden(student):", "def hidden(student):  # Hm.")
    with (tiny_course.source("tiny") / "tiny_lab" / "examples.py").open("a") as examples:
        examples.write("# A remark.\n")
    build(tiny_course, "tiny")
    assert due(tiny_course) == []
    monkeypatch.setattr("logitlab.course.fingerprint.MARKING_VERSION", 0)
    assert due(tiny_course) == ["sample-01"]


def test_a_courses_outdated_checks_never_let_a_library_through(tiny_course):
    (tiny_course.source("tiny") / "tiny_lab" / "checks.pyz").write_bytes(b"outdated")
    submit(tiny_course, "sample-01", squash="from scipy.special import expit as squash")
    assert scores(grade(tiny_course), "sample-01") == FULL | {"test_squash": 0}


def test_a_broken_resubmission_does_not_keep_the_old_marks(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    submit(tiny_course, "sample-01", b"{")
    assert set(scores(grade(tiny_course), "sample-01").values()) == {None}


def test_marks_by_hand_are_kept_and_flagged_once_the_answer_changes(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 1.5, "Nearly.")
    mark_by_hand(tiny_course, "sample-01", "test_squash", 2.5)
    outcome = grade(tiny_course, force=True)
    assert (outcome.marks["sample-01"].total, outcome.flags) == (9, {})

    submit(tiny_course, "sample-01", squash=WRONG_SIGN)
    for outcome in (grade(tiny_course), grade(tiny_course, force=True)):
        marks = outcome.marks["sample-01"]
        assert (marks.total, marks.to_mark, marks.comments["tiny", "why"]) == (9, 1, "Nearly.")
        assert list(map(str, outcome.flags["sample-01"])) == [
            "tiny.ipynb: Marked by hand on an older version: test_squash."
        ]


def test_marks_by_hand_count_again_when_the_marked_work_comes_back(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    for mistaken in (notebook(tiny_course, why="Another answer."), b"{"):
        submit(tiny_course, "sample-01", mistaken)
        assert grade(tiny_course).marks["sample-01"].cells["tiny", "why"].outdated
    submit(tiny_course, "sample-01")
    marks = grade(tiny_course).marks["sample-01"]
    assert (marks.total, marks.to_mark) == (10, 0)


@pytest.mark.parametrize(
    "slip",
    ["Deadline.grace_minutes = 1", "limits.seconds = 1", "Limits.secs = 1", "Limits.seconds = ''"],
)
def test_a_slip_in_the_settings_is_refused(tiny_course, slip):
    submit(tiny_course, "sample-01")
    with pytest.raises(CourseError, match="nbgrader_config.py"):
        grade(configure(tiny_course, f"c.{slip}"))


def test_a_test_added_after_grading_began_keeps_marks_by_hand(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    path = tiny_course.source("tiny") / "tiny.ipynb"
    master = json.loads(path.read_text())
    extra = json.loads(json.dumps(cell(master, "test_squash")).replace("test_squash", "test_more"))
    master["cells"].append(extra)
    path.write_text(json.dumps(master))
    command("nbgrader", "generate_assignment", "tiny", "--force", cwd=tiny_course.root)
    assert "test_more" in (tiny_course.release("tiny") / "tiny.ipynb").read_text()
    outcome = grade(tiny_course)
    assert (outcome.marks["sample-01"].total, outcome.marks["sample-01"].to_mark) == (13, 0)

    master["cells"].remove(cell(master, "why"))
    path.write_text(json.dumps(master))
    with pytest.raises(CourseError, match="why is gone.*sample-01"):
        build(tiny_course, "tiny")
    assert read_marks(tiny_course, "tiny")["sample-01"].total == 13


def test_a_test_that_fails_the_reference_marks_nobody(tiny_course):
    submit(tiny_course, "sample-01")
    edit_master(tiny_course, "test_squash", "expit(secret_input)", "-expit(secret_input)")
    with pytest.raises(CourseError, match="test_squash: the reference answer gets 0 of 3"):
        grade(tiny_course)
    assert read_marks(tiny_course, "tiny") == {}


def test_a_failure_of_the_grader_is_no_zero_and_is_retried(tiny_course, monkeypatch):
    submit(tiny_course, "sample-01")
    submit(tiny_course, "sample-02", b"")
    with monkeypatch.context() as patch:
        patch.setattr("logitlab.grading.grader.rebuild", lambda *_: 1 / 0)
        outcome = grade(tiny_course)
    assert outcome.failures == ["sample-01"]
    assert set(scores(outcome, "sample-01").values()) == {None}
    assert "The grader failed" in str(outcome.flags["sample-01"][0])
    outcome = grade(tiny_course)
    assert (outcome.graded, scores(outcome, "sample-01")) == (["sample-01"], FULL)


def test_a_full_disk_keeps_the_old_state_and_a_rerun_carries_on(tiny_course, monkeypatch):
    submit(tiny_course, "sample-01", squash=WRONG_SIGN)
    grade(tiny_course)
    submit(tiny_course, "sample-01")

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in (
        "grading.grader.replace_tree",
        "runners.sandbox.pool.write_tree",
        "grading.batch.save_result",
    ):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(f"logitlab.{step}", full)
            grade(tiny_course)
        assert read_marks(tiny_course, "tiny")["sample-01"].total in (5, 8)
        assert due(tiny_course) == ["sample-01"]
    assert scores(grade(tiny_course), "sample-01") == FULL


def test_a_locked_gradebook_is_waited_for(tiny_course, capsys):
    submit(tiny_course, "sample-01")
    url = f"{tiny_course.directory.db_url}?timeout=0.05"
    tiny_course.directory.db_url = url
    other = sqlite3.connect(tiny_course.root / "gradebook.db", check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    threading.Timer(2, other.close).start()
    assert scores(grade(tiny_course), "sample-01") == FULL
    assert "Waiting" in capsys.readouterr().out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_running_and_a_rerun_carries_on(tiny_course, stop):
    students = [f"sample-{number:02}" for number in range(8)]
    document = notebook(tiny_course)
    cell(document, "squash")["source"] += "\nimport time; time.sleep(0.5)"
    for student in students:
        submit(tiny_course, student, document)
    arguments = [sys.executable, "-m", "logitlab", "grade", "tiny"]
    run = subprocess.Popen(arguments, cwd=tiny_course.root, stderr=subprocess.PIPE, text=True)
    # A result is written before its marks are, so the first is stored once there is a second.
    while len(list(tiny_course.root.glob("autograded/[!.]*/tiny/result.json"))) < 2:
        assert run.poll() is None
        time.sleep(0.02)
    family = psutil.Process(run.pid).children(recursive=True)
    os.kill(run.pid, stop)
    assert "Traceback" not in run.communicate()[1]
    for process in psutil.wait_procs(family, timeout=5)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE

    assert {marks.total for marks in read_marks(tiny_course, "tiny").values()} == {8}
    outcome = grade(tiny_course)
    assert 0 < len(outcome.graded) < len(students)
    assert [scores(outcome, student) for student in students] == [FULL] * len(students)
