import re
from html.parser import HTMLParser

import numpy as np
import pytest
from helpers.lms import Grader, mark_by_hand
from helpers.marking import Marker, answer_cache, write_class
from helpers.tiny import WRONG_SIGN, grade, statuses, submit

from logitlab.course.assignment import Assignment
from logitlab.course.people import Person
from logitlab.course.result import CellResult
from logitlab.gradebook.students import save_students
from logitlab.report.analysis import analyse
from logitlab.report.page import write_report
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def analysis_of(course):
    return analyse(list(statuses(course).values()))


def test_the_statistics_agree_with_numpy(tiny_course):
    points = np.array([3, 4, 1, 2])
    scores = np.random.default_rng(0).integers(0, points + 1, size=(25, 4))
    grader = Grader(tiny_course)
    for number, row in enumerate(scores.tolist()):
        grader.give(f"sample-{number:02}", *row)
    analysis, totals = analysis_of(tiny_course), scores.sum(axis=1)

    assert [each.name for each in analysis.exercises] == ["squash", "average", "midpoint", "why"]
    for exercise, own, most in zip(analysis.exercises, scores.T, points, strict=True):
        assert exercise.mean == pytest.approx(own.mean() / most)
        assert exercise.full == (own == most).sum()
        assert exercise.discrimination == pytest.approx(np.corrcoef(own, totals - own)[0, 1])
    assert analysis.bands == np.histogram(totals, np.arange(11))[0].tolist()
    assert analysis.quartiles == pytest.approx(np.percentile(totals / 10, [25, 50, 75]))


def test_unmarked_and_outdated_work_counts_as_no_score(tiny_course):
    grader = Grader(tiny_course)
    grader.give("sample-01", why=None)
    grader.give("sample-02", squash=0)
    write_tree(tiny_course.submitted("sample-02", "tiny"), {"tiny.ipynb": b"resubmitted"})
    analysis = analysis_of(tiny_course)
    assert analysis.shares == [1]
    assert [each.mean for each in analysis.exercises] == [1, 1, 1, None]
    assert {each.discrimination for each in analysis.exercises} == {None}
    assert "Left out of this report" in Page(write_report(tiny_course, "tiny", None)).text


def test_blank_answers_alone_dont_make_an_unmarked_question_look_hard(tiny_course):
    grader = Grader(tiny_course)
    grader.give("sample-01", why=0)
    grader.give("sample-02", why=None)
    analysis = analysis_of(tiny_course)
    assert analysis.hardest == [] and analysis.shares == [0.8, 1]
    mark_by_hand(tiny_course, lambda _: 2)
    assert [(each.name, each.mean) for each in analysis_of(tiny_course).hardest] == [("why", 0.5)]


def test_the_real_graders_records_give_blanks_mistakes_and_flags(tiny_course):
    submit(tiny_course, "sample-01", b"{ cut short")
    submit(tiny_course, "sample-02", squash=WRONG_SIGN)
    submit(tiny_course, "sample-03", average="")
    grade(tiny_course)
    analysis = analysis_of(tiny_course)
    blanks = {each.name: each.blank for each in analysis.exercises}
    assert blanks == {"squash": 0, "average": 1, "midpoint": 0, "why": 0}
    assert [(each.name, each.students) for each in analysis.mistakes] == [
        ("wrong sign", {"sample-02"})
    ]
    assert len(analysis.shares) == 2
    path = write_report(tiny_course, "tiny", None)
    assert "is cut short" in Page(path).text and "Graded2 " in Page(path).text
    links = re.findall(r'href="([^#"]+)"', path.read_text(encoding="utf-8"))
    assert [re.search(r"sample-\d+", link)[0] for link in links] == ["sample-02", "sample-01"]
    assert all((path.parent / link).is_file() for link in links)


def test_a_missing_notebook_is_blank_and_no_marked_attempt(tiny_course):
    grader = Grader(tiny_course)
    grader.give("sample-01", why=None)
    write_tree(tiny_course.submitted("sample-02", "tiny"), {"another.ipynb": b""})
    cells = "test_squash", "test_average", "test_midpoint", "why"
    grader.store("sample-02", [CellResult("tiny", cell, 0) for cell in cells])
    analysis = analysis_of(tiny_course)
    assert [each.blank for each in analysis.exercises] == [1, 1, 1, 1]
    assert "why" not in [each.name for each in analysis.hardest]


def test_the_items_missed_most_and_each_markers_mean(tiny_course):
    write_class(tiny_course, "One.", "Two.", "Three.")
    for name, ticks in (("a", [0, 1]), ("a", [0]), ("b", [1])):
        marker = Marker(answer_cache(tiny_course), name)
        marker.open()
        marker.give(*ticks)
    text = Page(write_report(tiny_course, "tiny", None)).text
    assert "missed most is “says that it is monotonic.” (3 students)" in text
    assert "out of 2 1.25 (2) 0.50 (1)" in text


def test_the_page_leads_with_the_hardest_exercise_and_its_mistake(tiny_course):
    grader = Grader(tiny_course)
    for number, mistake in enumerate(["rare", "wrong sign", "wrong sign"]):
        grader.give(f"sample-{number}", 0, why=2, mistake=mistake, hint=f"Hint on {mistake}.")
    grader.give("sample-3", average=3, why=2)
    text = Page(write_report(tiny_course, "tiny", None)).text
    title = Assignment(tiny_course, "tiny").masters["tiny"].titles["squash"]
    assert f"What to reteach {title}: the class earned 25% of its points, and 3 of 4 lost" in text
    assert "commonest mistake is wrong sign (2 students)" in text
    assert text.index("Hint on wrong sign.") < text.index("Hint on rare.")


def test_the_page_loads_nothing_and_keeps_text_as_text(tiny_course):
    markup = '<script src="x"></script><img src=x>'
    save_students(tiny_course, [Person("sample-01", markup)])
    Grader(tiny_course).give("sample-01", 0, flags=[markup], mistake=markup, hint=markup)
    path = write_report(tiny_course, "tiny", None)
    page = Page(path)
    assert page.text.count(markup) == 6
    assert not page.tags & {"script", "img", "link"} and "src" not in page.attributes
    assert not re.search(r"url\(|@import", path.read_text(encoding="utf-8"))


def test_a_class_with_no_marks_is_sent_to_grade(tiny_course):
    with pytest.raises(CourseError, match="logitlab grade"):
        write_report(tiny_course, "tiny", None)


def test_one_student_is_singular_and_only_a_page_is_overwritten(tiny_course):
    Grader(tiny_course).give("sample-01")
    assert "1 student scored" in Page(write_report(tiny_course, "tiny", None)).text
    with pytest.raises(CourseError, match="not a .html file"):
        write_report(tiny_course, "tiny", tiny_course.root / "gradebook.db")
