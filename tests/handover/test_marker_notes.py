"""The formgrader's Manual Grading shows a marker what no student may see."""

import re

from helpers.marking import write_class
from helpers.tiny import mark_by_hand
from nbconvert import HTMLExporter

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
    assert "Not final: 1 still to mark by hand." in page and read_tree(folder) == before
    mark_by_hand(tiny_course, "sample-01", "why", 1)
    assert "Final." in shown()
