"""Marks that an older logitlab or nbgrader itself stored are kept, and so is the work done by hand.

Each zip is the tiny course as that version left it, with generated students marked by a script.
0.2.0's also has a rubric, a cleared flag, a late sheet, an assignment from `new`, and a marker's
page that is still out, with the file of marks that comes back.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath
from zipfile import ZipFile

import nbgrader
import pytest
from helpers.lms import read_csv, zipped
from helpers.tiny import cell, change_master, command, edit_master, grade, insert_question, statuses
from nbgrader.api import Gradebook

from logitlab.authoring.release import build
from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_url, misread_path, sqlite_uri
from logitlab.feedback.writer import refresh_feedback
from logitlab.gradebook.connection import transact
from logitlab.gradebook.marks import read_marks
from logitlab.grading.batch import grade_class
from logitlab.lms.collect.run import collect
from logitlab.lms.export.run import Request, export
from logitlab.support.errors import CourseError

SAMPLE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
# sample-03 resubmitted after marking, and sample-04's unreadable upload was marked by hand.
EXPORTED = {"sample-01": "9.75", "sample-02": "9.5", "sample-03": "", "sample-04": "6"}
EXPORTED |= {"sample-05": "10"}


def old_course(root, version="0.1.1"):
    with ZipFile(Path(__file__).with_name(f"graded-by-{version}.zip")) as archive:
        archive.extractall(root)
    return Course(root)


def exported(course, assignment="tiny"):
    export(course, assignment, Request())
    rows = read_csv(course.exports / f"{assignment}-marks.csv")
    return {row["student"]: row["mark"] for row in rows}


def test_a_course_marked_under_the_first_release_keeps_its_marks_and_comments(tmp_path):
    course = old_course(tmp_path)
    # The wrong answer that was given 2.5 by hand now gets another automatic score.
    edit_master(course, "test_squash", "uniform(-9, 9", "uniform(-0, 0")
    marks = grade(course).marks
    assert marks["sample-02"].cells["tiny", "test_squash"].auto > 0
    assert exported(course) == EXPORTED
    assert marks["sample-01"].comments["tiny", "why"] == "Nearly."
    assert "Mind the sign." in (course.feedback("sample-02", "tiny") / "tiny.html").read_text()
    waiting = marks["sample-03"].cells["tiny", "why"]
    assert (waiting.manual, waiting.outdated) == (1, True)
    grade(course, force=True)
    assert exported(course) == EXPORTED


def test_a_course_stored_by_the_second_release_opens_imports_regrades_and_exports(tmp_path):
    course = old_course(tmp_path, "0.2.0")
    stored, uploaded = (tmp_path / name for name in ("gradebook.db", "exports/tiny-marks.csv"))
    before = stored.read_bytes(), uploaded.read_bytes()
    marks = read_marks(course, "tiny")
    assert {student: own.cells["tiny", "why"].manual for student, own in marks.items()} == {
        f"sample-0{n}": score for n, score in enumerate([1.5, 1, 1, 2, 2, None, None, 1, 2], 1)
    }
    assert stored.read_bytes() == before[0]

    command("logitlab", "mark", "tiny", "--import", "tiny-marks-TA1.json", cwd=tmp_path)
    outcome = grade(course, force=True)
    assert {student: status.withheld for student, status in outcome.statuses.items()} == {
        **dict.fromkeys(marks, ""),
        "sample-03": "1 to look at again",  # Resubmitted after it was marked.
        "sample-08": "1 still to mark by hand",  # Ticked, and not finished.
        "sample-09": "held back until a person clears its flag",
    }
    assert [len(outcome.statuses[each].cleared) for each in ("sample-04", "sample-09")] == [1, 0]
    totals = exported(course)
    assert [totals[f"sample-0{n}"] for n in (1, 2, 5, 6, 7)] == ["9.5", "8.5", "8", "9.25", "8.5"]
    assert [path.read_bytes() for path in course.exports.glob("earlier/*")] == [before[1]]
    assert outcome.marks["sample-01"].cells["tiny", "why"].entry.marker == "TA0"
    for student, texts in {
        "sample-01": ["Nearly.", "gives the range, 0 to 1."],
        "sample-02": ["Too short.", "Mind the sign."],
        "sample-05": ["From the formgrader.", "2 days late"],
        "sample-06": ["From the file.", "names the odds."],
    }.items():
        page = (course.feedback(student, "tiny") / "tiny.html").read_text()
        assert all(text in page for text in texts)

    build(course, "hw")
    grade_class(course, "hw")
    assert [each.final.total for each in statuses(course, "hw").values()] == [9, 9]


@pytest.mark.parametrize("version", ["0.1.1", "0.2.0"])
def test_a_question_renumbered_across_the_upgrade_takes_its_marks_along(tmp_path, version):
    course = old_course(tmp_path, version)
    change_master(course, insert_question)
    cells = grade_class(course, "tiny", ["sample-01"]).statuses["sample-01"].final.cells
    assert (cells["tiny", "why"].score, cells["tiny", "second"].score) == (0, 1.5)


def test_a_backup_from_before_the_upgrade_is_not_trusted_for_later_work(tmp_path):
    course = old_course(tmp_path, "0.2.0")
    backup = (tmp_path / "gradebook.db").read_bytes()
    path = course.submitted("sample-01", "tiny") / "tiny.ipynb"
    path.write_text(path.read_text().replace("Answer 1.", "Another."))
    grade_class(course, "tiny", ["sample-01"])
    (tmp_path / "gradebook.db").write_bytes(backup)
    status = grade_class(course, "tiny", ["sample-01"]).statuses["sample-01"]
    assert status.withheld == "1 to look at again"


def test_an_older_nbgraders_gradebook_is_sent_to_its_upgrade_and_then_completed(tmp_path):
    course = old_course(tmp_path)
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as database:
        database.execute("ALTER TABLE student DROP COLUMN lms_user_id")
        with pytest.raises(CourseError, match="older nbgrader.*`nbgrader db upgrade`"):
            read_marks(course, "tiny")
        # nbgrader's upgrade adds columns, and leaves some new tables to its next command.
        database.execute("ALTER TABLE student ADD COLUMN lms_user_id VARCHAR(128)")
        database.execute("DROP TABLE task_cells")
    assert read_marks(course, "tiny")["sample-01"].total == 9.75


def test_a_network_drives_host_goes_in_the_path_of_the_uri(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"\\host\share\a b.db")) == "file:////host/share/a%20b.db"
    assert sqlite_uri(PureWindowsPath(r"C:\course\a.db")) == "file:///C:/course/a.db"
    as_network_path = PureWindowsPath(f"/{tmp_path}/a.db")
    with pytest.raises(sqlite3.OperationalError, match="invalid uri authority"):
        sqlite3.connect(f"file:{as_network_path.as_posix()}", uri=True)
    sqlite3.connect(sqlite_uri(as_network_path), uri=True).close()
    assert os.listdir(tmp_path) == ["a.db"]


def test_work_resubmitted_across_the_upgrade_gets_a_second_look(tmp_path):
    course = old_course(tmp_path)
    for student, answer, text in [
        ("sample-01", "why", "Another."),
        ("sample-02", "squash", "def squash(z):\n    return z"),
        ("sample-03", "why", "A first answer."),
    ]:
        path = course.submitted(student, "tiny") / "tiny.ipynb"
        document = json.loads(path.read_text())
        cell(document, answer)["source"] = text
        path.write_text(json.dumps(document))
    marks = grade(course).marks
    outdated = {s: [key[1] for key, c in m.cells.items() if c.outdated] for s, m in marks.items()}
    assert {student: cells for student, cells in outdated.items() if cells} == {
        "sample-01": ["why"],
        "sample-02": ["test_squash"],
    }


@pytest.mark.parametrize("name", ["what? 2027", "My%20Course", "100% #1"])
def test_the_gradebook_is_the_one_in_the_course_whatever_its_path(tmp_path, name):
    course = old_course(tmp_path / name)
    assert read_marks(course, "tiny")["sample-01"].total == 9.75
    with Gradebook(gradebook_url(course.directory)) as gradebook:
        assert gradebook.find_submission("tiny", "sample-01").score == 9.75
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_gradebook_that_was_left_outside_is_brought_in_once(tmp_path, has_its_own):
    course = old_course(tmp_path / "what? 2027")
    own, stray = course.root / "gradebook.db", misread_path(course.directory)
    shutil.copy(own, stray)
    with closing(sqlite3.connect(stray)) as database, database:
        database.execute("UPDATE grade SET manual_score = 0.5 WHERE manual_score = 1.5")
        database.execute("UPDATE comment SET manual_comment = NULL")
        database.execute("INSERT INTO student (id) VALUES ('of-another-course')")
    if not has_its_own:
        own.unlink()
    marks = read_marks(course, "tiny")
    assert (marks["sample-01"].total, marks["sample-02"].total) == (8.75, 9.5)
    assert ("Nearly." in marks["sample-01"].comments.values()) == has_its_own
    assert own.exists() == has_its_own  # Reading has changed nothing.
    transact(course, lambda _: None)
    with Gradebook(gradebook_url(course.directory)) as gradebook:
        assert len(gradebook.students) == 5
        gradebook.find_grade("why", "tiny", "tiny", "sample-01").manual_score = 2
        gradebook.db.commit()
    assert read_marks(course, "tiny")["sample-01"].total == 10.25


def test_marks_made_by_nbgrader_alone_export_and_survive_the_first_regrade(tmp_path):
    root = tmp_path / "course"
    shutil.copytree(SAMPLE / "source" / "ps1", root / "masters" / "ps1")
    (root / "masters" / "ps1" / "problem2.ipynb").unlink()
    work = (SAMPLE / "submitted" / "hacker" / "ps1" / "problem1.ipynb").read_text()
    (root / "nbgrader_config.py").write_text(
        "c.CourseDirectory.source_directory = 'masters'\n"
        "c.CourseDirectory.directory_structure = '{nbgrader_step}/{assignment_id}/{student_id}'\n"
    )
    course = Course(root)
    students = ["sample-01", "sample-02"]
    download = {f"{student}/problem1.ipynb": work for student in students}
    collect(course, "ps1", zipped(download, tmp_path / "download.zip"), None)
    activated = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    for step in ("generate_assignment", "autograde"):
        command("nbgrader", step, "ps1", cwd=root, PATH=activated)
    with Gradebook(course.directory.db_url) as gradebook:
        for student in students:
            for mark in gradebook.find_submission_notebook("problem1", "ps1", student).grades:
                if mark.needs_manual_grade or mark.name == "squares_invalid_input":
                    mark.manual_score, mark.needs_manual_grade = 0.5, False
            comment = gradebook.find_comment("squares", "problem1", "ps1", student)
            comment.manual_comment = "Neat."
        gradebook.db.commit()
        total = f"{gradebook.find_submission('ps1', 'sample-01').score:g}"
    assert exported(course, "ps1") == dict.fromkeys(students, total)
    refresh_feedback(course, "ps1", None)
    page = (course.feedback("sample-01", "ps1") / "problem1.html").read_text()
    assert f"{total} / " in page and "Neat." in page and "not final" not in page
    assert "HIDDEN TESTS" not in page and "MARK SCHEME" not in page

    document = json.loads(work)
    for each in document["cells"]:
        if each["metadata"].get("nbgrader", {}).get("grade_id") == "sum_of_squares_equation":
            each["source"] = "Another equation."
    (course.submitted("sample-02", "ps1") / "problem1.ipynb").write_text(json.dumps(document))
    assert exported(course, "ps1") == {"sample-01": total, "sample-02": ""}
    marks = grade_class(course, "ps1").marks
    assert exported(course, "ps1") == {"sample-01": total, "sample-02": ""}
    outdated = {name for (_, name), mark in marks["sample-02"].cells.items() if mark.outdated}
    assert "sum_of_squares_equation" in outdated and "squares_invalid_input" not in outdated
    assert not marks["sample-02"].outdated_comments
