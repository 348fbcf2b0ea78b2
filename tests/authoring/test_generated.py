"""The checker's archive and the other generated files, and that grading needs none in source/."""

import shutil
import subprocess
import sys
import zipfile

from helpers.tiny import FULL, add_cell, grade, notebook, scores, submit

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.release import build
from logitlab.course.assignment import Assignment
from logitlab.course.submission import read_submission
from logitlab.support.files import read_tree, write_tree

AS_A_STUDENT = """
import sys, traceback
sys.modules["logitlab"] = None
from tiny_lab.checks import named
from tiny_lab.checks.rerun import rerun
try:
    named(1, "a", "b")
except Exception:
    traceback.print_exc(file=sys.stdout)
"""


def test_the_checker_is_one_archive_that_needs_no_logitlab(tiny_course):
    release = tiny_course.release("tiny")
    expected = {"__init__.py", "examples.py", "checks.py", "checks.pyz"}
    assert {name for name in read_tree(release / "tiny_lab") if ".json" not in name} == expected
    with zipfile.ZipFile(release / "tiny_lab" / "checks.pyz") as archive:
        stamps = {(m.date_time, m.compress_type, m.create_system) for m in archive.infolist()}
    assert stamps == {((1980, 1, 1, 0, 0, 0), zipfile.ZIP_STORED, 3)}
    shown = subprocess.check_output([sys.executable, "-c", AS_A_STUDENT], cwd=release, text=True)
    assert "checks.pyz/checks/exercise.py" in shown and "raise Problem(" in shown


def test_grading_an_unbuilt_course_leaves_source_alone_and_loads_one_checker(tiny_course):
    source = tiny_course.source("tiny")
    shutil.rmtree(tiny_course.state)
    shutil.rmtree(tiny_course.release("tiny"))
    for name in ("checks.py", "checks.pyz", "expected.json"):
        (source / "tiny_lab" / name).unlink()
    write_tree(source, {"tiny_lab/checks/__init__.py": b"raise ImportError('as 0.2.0 left it')"})
    write_tree(tiny_course.root, {"data/tiny/new.csv": b"fresh" + b"-data"})
    before = read_tree(source, lambda name: False)
    look = (
        "import logitlab.checks.watch as ours, tiny_lab.checks.watch as theirs\n"
        "print('one copy' if ours is theirs else 'two', open('data/new.csv').read())"
    )
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), look, after="test_midpoint"))
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01") == FULL
    graded = tiny_course.autograded("sample-01", "tiny") / "tiny.ipynb"
    assert "one copy fresh-data" in graded.read_text()
    assert read_tree(source, lambda name: False) == before
    # Other commands read source/ as it is, and must find these marks up to date.
    assert Assignment(tiny_course, "tiny").digest == outcome.assignment.digest


def test_the_folder_of_an_older_checker_is_replaced_and_an_edit_to_it_saved(tiny_course, capsys):
    write_tree(tiny_course.source("tiny"), {"tiny_lab/checks/figures.py": b"OURS = 'teal'"})
    build(tiny_course, "tiny", trial=False)
    assert not (tiny_course.source("tiny") / "tiny_lab" / "checks").exists()
    assert "replaced tiny_lab/checks/figures.py" in capsys.readouterr().out
    assert "teal" in next(tiny_course.state.glob("replaced/**/figures.py")).read_text()


def test_an_older_release_that_is_handed_back_is_not_the_students_work(tiny_course):
    submit(tiny_course, "sample-01")
    write_tree(tiny_course.submitted("sample-01", "tiny"), {"tiny/tiny_lab/checks/plain.py": b"#"})
    assert list(read_submission(Assignment(tiny_course, "tiny"), "sample-01").files) == [
        "tiny.ipynb"
    ]


def test_an_edited_copy_of_data_stays_until_its_original_changes(tiny_course):
    copy = tiny_course.source("tiny") / "data" / "table.csv"
    write_tree(tiny_course.root, {"data/tiny/table.csv": b"first"})
    refresh_support(tiny_course, "tiny")
    copy.write_bytes(b"edited")
    assert Assignment(tiny_course, "tiny").support["data/table.csv"] == b"edited"
    write_tree(tiny_course.root, {"data/tiny/table.csv": b"second"})
    assert Assignment(tiny_course, "tiny").support["data/table.csv"] == b"second"
    refresh_support(tiny_course, "tiny")
    assert copy.read_bytes() == b"second"
    assert next(tiny_course.state.glob("replaced/**/table.csv")).read_bytes() == b"edited"
