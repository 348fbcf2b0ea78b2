"""The formgrader's Manual Grading shows a marker what no student may see."""

import re

from helpers.marking import write_class
from helpers.tiny import mark_by_hand
from nbconvert import HTMLExporter
from traitlets.config import LoggingConfigurable

from logitlab.course.flags import Flag, FlagKind
from logitlab.handover.formgrader import CourseAPI
from logitlab.handover.marker_notes import NotesExporter
from logitlab.support.files import read_tree


def test_the_page_has_the_scheme_the_answers_and_the_hidden_tests_and_no_file_gains_them(
    tiny_course,
):
    write_class(tiny_course, "One.")
    folder = tiny_course.autograded("sample-01", "tiny")
    before = read_tree(folder)
    exporter = NotesExporter(HTMLExporter(template_name="basic"), tiny_course.root)

    def shown():
        names = {"assignment_id": "tiny", "notebook_id": "tiny", "student": "sample-01"}
        return re.sub("<.*?>", "", exporter.from_filename(folder / "tiny.ipynb", names)[0])

    page = shown()
    for secret in ("To get a probability.", "0.5: gives the range.", "secret_input", "np.exp"):
        assert secret in page and secret.encode() not in before["tiny.ipynb"]
    assert "&lt;" not in page.partition("To get a probability.")[2]
    assert "Not final: 1 still to mark by hand." in page and read_tree(folder) == before
    mark_by_hand(tiny_course, "sample-01", "why", 1)
    assert "Final." in shown()


def test_the_lists_show_a_mark_that_is_held_back_as_needing_a_person(tiny_course):
    writer = write_class(tiny_course, "One.")
    writer.hand_in("sample-02", [Flag(FlagKind.MISSING_PACKAGE, detail="torch")], why="Two.")
    for student in ("sample-01", "sample-02"):
        mark_by_hand(tiny_course, student, "why", 1)
    api = CourseAPI(tiny_course.directory, None, LoggingConfigurable(config=tiny_course.config))
    for rows in (api.get_submissions("tiny"), api.get_notebook_submissions("tiny", "tiny")):
        waiting = {row["student"]: row["needs_manual_grade"] for row in rows}
        assert waiting == {"sample-01": False, "sample-02": True}
