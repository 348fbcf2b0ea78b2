import re
from html.parser import HTMLParser

import numpy as np
import pytest
from helpers.browser import CHROMIUM, browser_page
from helpers.lms import Grader, mark_by_hand
from helpers.marking import Marker, answer_cache, write_class
from helpers.tiny import WRONG_SIGN, configure, grade, statuses, submit
from hypothesis import given
from hypothesis import strategies as st

from logitlab.answers.questions import Question, Scheme, read_questions
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.people import Person
from logitlab.course.result import CellResult, SubmissionResult
from logitlab.gradebook.entries import Entry, State, WorkVersion
from logitlab.gradebook.marks import CellMark, Marks
from logitlab.gradebook.status import SubmissionStatus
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
    return analyse(
        read_questions(Assignment(course, "tiny")).values(), statuses(course).values(), {}
    )


def test_the_statistics_agree_with_numpy(tiny_course):
    points = np.array([3, 4, 1, 2])
    scores = np.random.default_rng(0).integers(0, points + 1, size=(25, 4))
    grader = Grader(tiny_course)
    for number, row in enumerate(scores.tolist()):
        grader.give(f"sample-{number:02}", *row)
    analysis, totals = analysis_of(tiny_course), scores.sum(axis=1)

    assert [each.key[1] for each in analysis.exercises] == ["squash", "average", "midpoint", "why"]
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
    assert [(each.key[1], each.mean) for each in analysis_of(tiny_course).hardest] == [("why", 0.5)]


def test_the_real_graders_records_give_blanks_mistakes_and_flags(tiny_course):
    submit(tiny_course, "sample-01", b"{ cut short")
    submit(tiny_course, "sample-02", squash=WRONG_SIGN)
    submit(tiny_course, "sample-03", average="")
    grade(tiny_course)
    analysis = analysis_of(tiny_course)
    blanks = {each.key[1]: len(each.blank) for each in analysis.exercises}
    assert blanks == {"squash": 0, "average": 1, "midpoint": 0, "why": 0}
    assert [(each.words, each.students) for each in analysis.exercises[0].causes] == [
        ("wrong sign", ["sample-02"])
    ]
    assert len(analysis.shares) == 2
    path = write_report(tiny_course, "tiny", None)
    assert "is cut short" in Page(path).text and "Graded2 " in Page(path).text
    links = set(re.findall(r'href="([^#"]+)#?([^"]*)"', path.read_text(encoding="utf-8")))
    assert {(re.search(r"sample-\d+", link)[0], anchor) for link, anchor in links} == {
        ("sample-01", ""),
        ("sample-02", "answer-tiny-squash"),
        ("sample-03", "answer-tiny-average"),
    }
    for link, anchor in links:
        assert f'id="{anchor}' in (path.parent / link).read_text(encoding="utf-8") or not anchor


def test_a_missing_notebook_is_blank_and_no_marked_attempt(tiny_course):
    grader = Grader(tiny_course)
    grader.give("sample-01", why=None)
    write_tree(tiny_course.submitted("sample-02", "tiny"), {"another.ipynb": b""})
    cells = "test_squash", "test_average", "test_midpoint", "why"
    grader.store("sample-02", [CellResult("tiny", cell, 0) for cell in cells])
    analysis = analysis_of(tiny_course)
    assert [len(each.blank) for each in analysis.exercises] == [1, 1, 1, 1]
    assert "why" not in [each.key[1] for each in analysis.hardest]


def test_the_items_missed_most_and_each_markers_mean(tiny_course):
    write_class(tiny_course, "One.", "Two.", "Three.")
    for name, ticks in (("a", [0, 1]), ("a", [0]), ("b", [1])):
        marker = Marker(answer_cache(tiny_course), name)
        marker.open()
        marker.give(*ticks)
    text = Page(write_report(tiny_course, "tiny", None)).text
    assert "3Misses “says that it is monotonic.”" in text
    assert "out of 2 1.25 (2) 0.50 (1)" in text


def test_the_page_leads_with_the_hardest_exercise_and_its_mistake(tiny_course):
    grader = Grader(tiny_course)
    for number, mistake in enumerate(["rare", "wrong sign", "wrong sign"]):
        grader.give(f"sample-{number}", 0, why=2, mistake=mistake, hint=f"Hint: On {mistake}.")
    grader.give("sample-3", average=3, why=2)
    text = Page(write_report(tiny_course, "tiny", None)).text
    title = Assignment(tiny_course, "tiny").masters["tiny"].titles["squash"]
    assert f"What to reteach {title}: the class earned 25% of its points, and 3 of 4 lost" in text
    assert re.search("2wrong sign They were told: On wrong sign. ?sample-1 · sample-2", text)
    assert text.index("On wrong sign.") < text.index("On rare.")


def test_the_page_loads_nothing_and_keeps_text_as_text(tiny_course):
    markup = '<script src="x"></script><img src=x>'
    save_students(tiny_course, [Person("sample-01", markup)])
    Grader(tiny_course).give("sample-01", 0, flags=[markup], mistake=markup, hint=f"Hint: {markup}")
    path = write_report(tiny_course, "tiny", None)
    page = Page(path)
    assert page.text.count(markup) == 9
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


def status_with(student, score, flags=(), extra=None, **found):
    """A student who was graded on one test of 2 points."""
    entry = Entry(extra=extra)
    marks = Marks({TEST.key: CellMark(2, score, entry, State.FINAL, WorkVersion("work"))})
    result = SubmissionResult("x", [CellResult(*TEST.key, score, "work", **found)], list(flags))
    return SubmissionStatus(Person(student), marks, result=result)


TEST = Question(("nb", "test"), "Sum", 2, [], None, Scheme([], ""), "answer", is_test=True)
CRITERIA = [("Shape", 1, False), ("Values", 1, False)]
CLASS = [
    status_with("a", 0, mistake="catalogued", cause="another"),
    *(status_with(name, 1, cause="a sign is flipped") for name in "bcd"),
    status_with("e", 0, criteria=CRITERIA, untested=["Values"]),
    status_with("f", 0, criteria=CRITERIA, untested=["Shape", "Values"]),
    status_with("g", 0, extra=5),
]


@given(st.permutations(CLASS))
def test_every_cause_counts_in_one_order_without_unjudged_criteria_or_extra_credit(class_):
    [exercise] = analyse([TEST], class_, {}).exercises
    assert [(each.words, sorted(each.students)) for each in exercise.causes] == [
        ("a sign is flipped", ["b", "c", "d"]),
        ("Fails “Sum”", ["g"]),
        ("Misses “Shape”", ["e"]),
        ("The code didn't run to its end", ["f"]),
        ("catalogued", ["a"]),
    ]
    assert exercise.mean == pytest.approx(3 / 14)


def test_a_test_that_the_instructors_solution_fails_is_left_out():
    unfair = status_with("a", 0, [Flag(FlagKind.REFERENCE_FAILS, "nb", ("test",))])
    analysis = analyse([TEST], [unfair, status_with("b", 2)], {})
    assert (analysis.unfair, analysis.hardest, analysis.shares) == ([TEST], [], [])


def test_late_students_are_named_and_the_page_prints_whole(tiny_course):
    for student, day in (("sample-01", 6), ("sample-02", 8)):
        Grader(tiny_course).give(student, squash=0)
        (tiny_course.submitted(student, "tiny") / "timestamp.txt").write_text(
            f"2026-02-0{day} 12:00"
        )
    due = 'c.Deadlines.due = {"tiny": "2026-02-06 17:00 UTC"}'
    path = write_report(
        configure(tiny_course, due, "c.Deadlines.percent_per_day = 10"), "tiny", None
    )
    assert "Late work sample-02: 2 days, 1 off Work that" in Page(path).text
    if not CHROMIUM:
        pytest.skip("chromium isn't on PATH, nor named in CHROMIUM")
    with browser_page(680) as page:  # The printable width of A4.
        page.goto(path.as_uri())
        page.emulate_media(media="print")
        assert page.evaluate(
            "[...document.querySelectorAll('main *')].every((part) =>"
            " part.checkVisibility() && part.getBoundingClientRect().right <= innerWidth)"
        )
