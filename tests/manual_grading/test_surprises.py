"""In a real browser: no key changes a mark that the marker hasn't seen, and no typing is lost."""

import shutil
from itertools import count
from types import SimpleNamespace

import pytest
from helpers.browser import CHROMIUM, browser_page, marking_server, press, settle, visit
from helpers.marking import WHY, Marker, answer_cache, why_marks, write_class
from playwright.sync_api import expect

from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.students import save_students
from logitlab.manual_grading.sharing import share

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="chromium isn't on PATH, nor named in CHROMIUM"),
    pytest.mark.xdist_group("surprises"),
]
NUMBERS = count(3)
COMMENT = "fizz, 1 of 2: say why"


@pytest.fixture(scope="module")
def served(tiny_template, tmp_path_factory):
    home = tmp_path_factory.mktemp("surprises")
    course = Course(shutil.copytree(tiny_template, home / "course"))
    writer = write_class(course, "One.", "Two.")
    (course.root / "nbgrader_config.py").rename(home / "not needed.py")
    with browser_page(1024, 700) as page, marking_server(course, "tiny", home) as (address, _):
        visit(page, address)
        yield course, type(writer)(Course(course.root)), page.context, address.partition("?")[0]


@pytest.fixture
def own(served):
    """A new student, whose answer is open in a new tab."""
    course, writer, context, address = served
    student, page, errors = f"sample-{next(NUMBERS):02}", context.new_page(), []
    writer.hand_in(student, why=f"The answer of number {student[-2:]}.")
    alias = answer_cache(writer.course).alias(student)
    page.on("pageerror", errors.append)
    visit(page, f"{address}#question={WHY}&answer={alias}")

    def other_marker():
        marker = Marker(answer_cache(writer.course), "other")
        marker.open("at", answer=alias)
        return marker

    yield SimpleNamespace(
        page=page,
        course=writer.course,
        writer=writer,
        student=student,
        other_marker=other_marker,
        mark=lambda cell="why": read_marks(course, "tiny")[student].cells["tiny", cell],
        comment=lambda: read_marks(course, "tiny")[student].comments.get(("tiny", "why")),
        open_student=lambda: visit(page, f"{address}#student={alias}", "#about"),
    )
    page.close()
    assert errors == []


def test_an_answer_that_swaps_in_isnt_confirmed_until_the_notice_is_dismissed(own):
    own.writer.hand_in(own.student, why="Handed in again.")
    press(own.page, "f", "Enter", "f", "Enter")
    expect(own.page.locator("#answer")).to_contain_text("Handed in again.")
    assert own.mark().outdated
    press(own.page, "Escape", "1", "Enter")
    assert (own.mark().manual, own.mark().needs_marking) == (1, False)


def test_a_second_click_or_press_doesnt_finish_the_next_answer(own):
    press(own.page, "1")
    before = why_marks(own.course)
    own.page.locator("#next").click()
    settle(own.page)
    own.page.locator("#next").dispatch_event("click", {"detail": 2})
    own.page.evaluate("() => { shownAt = performance.now(); run('enter') }")
    settle(own.page)
    assert why_marks(own.course) == before and not own.mark().needs_marking


@pytest.mark.parametrize(("typed", "stored"), [("25", None), ("1,5", 1.5), ("1x", None)])
def test_a_score_is_saved_as_typed_or_not_at_all(own, typed, stored):
    press(own.page, "s")
    own.page.keyboard.type(typed)
    own.page.locator("#next").click()
    settle(own.page)
    assert (own.mark().manual, own.mark().needs_marking) == (stored, stored is None)


def test_a_tick_on_an_item_that_was_removed_is_refused(own):
    press(own.page, "2")
    other = own.other_marker()
    other.change_item(0, removed=True)
    press(own.page, "1", "Enter")
    expect(own.page.locator("#notice")).to_contain_text("changed the rubric")
    expect(own.page.locator("#score")).to_have_value("0.5")
    expect(own.page.locator("#warning")).to_contain_text("add up to 1, but")
    press(own.page, "Escape", "2", "Enter")
    expect(own.page.locator("#status")).to_contain_text("1 / 2, saved")
    assert own.mark().manual == 1
    other.change_item(0, removed=False)


def test_a_comment_typed_through_a_conflict_is_added_to_the_other_markers(own):
    own.other_marker().give(0, comment="Theirs.")
    press(own.page, "c")
    own.page.keyboard.type(COMMENT, delay=30)
    settle(own.page)
    expect(own.page.locator("#notice")).to_contain_text("other changed this mark")
    press(own.page, "Escape")
    assert (own.mark().manual, own.comment()) == (1, f"Theirs.\n{COMMENT}")


def test_a_comment_typed_in_an_outage_goes_to_the_answer_that_was_showing(own):
    own.page.route("**/open", lambda route: route.abort())
    own.page.keyboard.type(f"1\nc{COMMENT}")
    expect(own.page.locator("#notice")).to_contain_text("Not saved yet")
    own.page.unroute("**/open")
    settle(own.page)
    assert (own.mark().manual, own.comment()) == (1, COMMENT)


def test_a_comment_outlasts_a_reload_in_an_outage(own):
    own.page.on("dialog", lambda dialog: dialog.accept())
    own.page.route("**/save", lambda route: route.abort())
    own.page.keyboard.type(f"c{COMMENT}")
    own.page.reload()
    expect(own.page.locator("#comment")).to_have_value(COMMENT)
    own.page.unroute("**/save")
    settle(own.page)
    assert own.comment() == COMMENT


def test_keys_on_a_students_page_change_nothing_out_of_sight(own):
    save_students(own.course, [Person("sample-01", "Łz-Sámple, Fırst")])
    press(own.page, "1", "Enter")
    own.open_student()
    before = read_marks(own.course, "tiny")
    press(own.page, "z")
    own.page.keyboard.type("/lz-sample first")
    expect(own.page.locator("#found")).to_contain_text("Sámple")
    expect(own.page.locator("#find")).to_have_value("lz-sample first")
    assert read_marks(own.course, "tiny") == before


def test_saving_one_override_keeps_what_is_typed_in_another(own):
    page = own.open_student()
    rows = [page.locator(f"[id='tiny/test_{name}']") for name in ("squash", "average")]
    for row, typed in zip(rows, ("1,5", "25"), strict=True):
        row.locator("summary").click()
        row.get_by_label("Override").fill(typed)
    for row in reversed(rows):
        row.get_by_role("button").click()
        settle(page)
    expect(rows[1].get_by_label("Override")).to_have_value("25")
    assert [own.mark(cell).manual for cell in ("test_squash", "test_average")] == [1.5, None]
    press(page, "z")
    assert own.mark("test_squash").manual is None
    expect(rows[1].get_by_label("Override")).to_have_value("25")


def test_every_key_has_a_button_and_the_page_fits(own):
    buttons = own.page.locator("[data-key]:visible").evaluate_all(
        "all => all.map(b => b.dataset.key)"
    )
    assert set(buttons) == set(own.page.evaluate("Object.keys(commands)"))
    assert own.page.evaluate(
        "[document.documentElement, ...document.querySelectorAll('header, section, .bar')]"
        ".every((part) => part.scrollWidth <= part.clientWidth)"
    )


def test_a_new_file_for_a_marker_shows_their_unsent_marks(own):
    file = (own.course.exports / "tiny-marking-a.html").as_uri()
    share(answer_cache(own.course), "a", "question", take_back=True)
    press(visit(own.page, file), "2")
    place = own.page.url
    own.writer.hand_in("sample-00", why="Late.")
    share(answer_cache(own.course), "a,b", "student")
    own.page.goto("about:blank")
    expect(visit(own.page, place).locator("#score")).to_have_value("0.5")
    expect(own.page.locator("#forgetful")).to_be_hidden()

    own.page.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        " Object.defineProperty(window, name, {get() { throw new Error('denied') }})"
    )
    own.page.reload()
    expect(own.page.locator("#forgetful")).to_be_visible()
    press(own.page, "1")
    expect(own.page.locator("#score")).to_have_value("1")
