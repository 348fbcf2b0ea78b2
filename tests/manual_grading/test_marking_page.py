"""The marking page in a real browser, live and as a marker's file."""

import json
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from helpers.browser import CHROMIUM, browser_page, marking_server, press, settle, visit
from helpers.marking import why_marks, write_class
from helpers.tiny import command, statuses
from playwright.sync_api import expect

from logitlab.course.people import Person
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.students import save_students
from logitlab.notebook.cells import Cell

pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="chromium isn't on PATH, nor named in CHROMIUM"
)

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
SCRIPT = "</script><script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
PICTURE_NAME = "x\"onerror=\"document.title='ran'.png"
CHART = '```mermaid\nflowchart TD\nA["Squash"]-->B{"Over $0.5$?"}\n```'
LONG = "The score is squashed so that it can be read as a chance. " * 10


@pytest.fixture
def classroom(tiny_course):
    writer = write_class(tiny_course, *(f"sample {n}. $e^x$ {LONG}" for n in range(1, 5)))
    own = Cell("markdown", f"![a](<attachment:{PICTURE_NAME}>)", "added-1")
    own.attachments = {PICTURE_NAME: {"image/png": PIXEL}}
    writer.hand_in("sample-05", ["Odd."], [own], why=f"sample 5. {SCRIPT}\n\n{CHART}")
    save_students(tiny_course, [Person("sample-05", f"Fifth {SCRIPT}", other_ids=("s5login",))])
    return SimpleNamespace(course=tiny_course, writer=writer)


def shown(page):
    """Whose answer is on the screen. Each begins with its number."""
    return "sample-0" + page.locator("#answer").inner_text().split()[1][0]


def comment(page, text):
    press(page, "c")
    page.keyboard.type(text)
    press(page, "Enter")


def check_hostile_answer(page):
    while shown(page) != "sample-05":
        press(page, "ArrowRight")
    expect(page.locator("#answer")).to_contain_text("<script>document.title='ran'</script>")
    for picture in ("#answer img.chart", "#answer aside img"):
        page.wait_for_function(f"() => document.querySelector('{picture}').naturalWidth > 0")
    assert page.locator("main script, main [onerror]").count() == 0
    assert page.title() == "Marking tiny"


def mark_with_keys(page, course):
    first = shown(page)
    assert first not in page.locator("body").inner_text() + page.url
    assert page.evaluate(
        "[document.documentElement, ...document.querySelectorAll('#marking section')]"
        ".every((part) => part.scrollHeight <= part.clientHeight)"
    )
    press(page, "1")
    assert why_marks(course)[first] == 1
    page.reload()
    settle(page)
    assert shown(page) == first
    press(page, "2")
    comment(page, SCRIPT)
    press(page, "Enter")

    second = shown(page)
    press(page, "1", "c")
    expect(page.locator("#picks")).to_have_text(SCRIPT)
    press(page, "ArrowDown", "Enter", "Enter")
    marks = read_marks(course, "tiny")
    assert [marks[each].comments["tiny", "why"] for each in (first, second)] == [SCRIPT] * 2

    page.locator(".edit").first.click()
    page.get_by_label("Points").fill("0.25")
    press(page, "Enter")
    assert [why_marks(course)[each] for each in (first, second)] == [0.75, 0.25]
    press(page, "z", "z", "z", "z")
    assert shown(page) == second
    assert [why_marks(course)[each] for each in (first, second)] == [1.5, None]


def mark_beside_another(page, address, course):
    other = visit(page.context.new_page(), address)
    assert shown(other) != shown(page)
    visit(other, page.url)
    expect(other.locator("#warning")).to_contain_text("has this answer too")
    press(page, "f")
    press(other, "2")
    expect(other.locator("#notice")).to_contain_text("changed this mark meanwhile")
    expect(other.locator("#score")).to_have_value("2")
    assert why_marks(course)[shown(page)] == 2
    other.close()
    press(page, "Enter")


def handle_a_request(page, course):
    page.keyboard.press("/")
    expect(page.locator("#found")).to_contain_text("Odd.")
    page.keyboard.type("s5login\n")
    page.get_by_role("button", name="Clear flag").first.click()
    expect(page.get_by_role("button", name="Raise again")).to_be_visible()
    test = page.locator("[id='tiny/test_squash']")
    test.locator("summary").click()
    expect(test).to_contain_text("def squash")
    test.get_by_label("Override").fill("1.5")
    test.get_by_role("button").click()
    expect(test).to_contain_text("overridden")
    status = statuses(course)["sample-05"]
    assert status.marks.cells["tiny", "test_squash"].score == 1.5
    assert "Odd." not in map(str, status.flags) and page.title() == "Marking tiny"


def test_marking_live_loses_and_misplaces_nothing(classroom, tmp_path):
    course = classroom.course
    with browser_page(1280, 800) as page:
        errors = []
        page.on("pageerror", errors.append)
        with marking_server(course, "tiny", tmp_path) as (address, server):
            bare = address.partition("?")[0]
            assert "/login" in page.request.get(bare).url
            assert page.request.post(f"{bare}find", data={}).status == 403
            mark_with_keys(visit(page, address), course)
            mark_beside_another(page, address, course)

            student = shown(page)
            server.kill()
            server.wait()
            for key in ("3", "Enter", "1", "Enter"):
                page.keyboard.press(key)
            expect(page.locator("#notice")).to_contain_text("Not saved yet")
        with marking_server(course, "tiny", tmp_path, urlsplit(address).port):
            settle(page)
            press(page, "Escape")
            assert why_marks(course)[student] == 0.5
            assert list(why_marks(course).values()).count(None) == 2
            check_hostile_answer(page)

            classroom.writer.hand_in("sample-05", ["Odd."], why="sample 5. Handed in again.")
            press(page, "3")
            expect(page.locator("#answer")).to_contain_text("Handed in again.")
            expect(page.locator("#notice")).to_be_visible()
            assert read_marks(course, "tiny")["sample-05"].cells["tiny", "why"].needs_marking
            press(page, "Escape")
            handle_a_request(page, course)

            page.goto(f"{bare}report")
            assert "Markers" in page.locator("main").inner_text()
        assert errors == []


def test_a_markers_file_survives_a_closed_tab_and_comes_back(classroom):
    course = classroom.course
    command("logitlab", "mark", "tiny", "--share", "a", cwd=course.root)
    address = (course.exports / "tiny-marking-a.html").as_uri()
    with browser_page(1280, 800) as page:
        context, requests, expected = page.context, [], {}
        context.on("request", lambda request: requests.append(request.url))
        check_hostile_answer(visit(page, address))
        press(page, "1", "a")
        page.keyboard.type(SCRIPT)
        page.keyboard.press("Tab")
        page.keyboard.type("-0.25\n")
        settle(page)
        comment(page, "Good.")
        expect(page.locator("#items")).to_contain_text(SCRIPT)
        page.close()

        page = visit(context.new_page(), address)
        for keys, score in (("12", 1.5), ("", 0), ("f", 2), ("23z", 0.5), ("3", 0.5)):
            student = shown(page)
            keys, expected[student] = ("", 0.75) if student == "sample-05" else (keys, score)
            page.wait_for_function("() => performance.now() - shownAt > DOUBLE_PRESS")
            press(page, *keys, "Enter")
        expect(page.locator("#done")).to_contain_text("your whole share")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download marks").click()
        returned = course.root / download.value.suggested_filename
        download.value.save_as(returned)
        assert not [url for url in requests if url.startswith("http")]

    assert len(json.loads(returned.read_bytes())["marks"]) == 5
    run = command("logitlab", "mark", "tiny", "--import", returned, returned, cwd=course.root)
    assert "from a: 5 taken in" in run.stdout and "5 in already" in run.stdout
    assert why_marks(course) == expected
    assert read_marks(course, "tiny")["sample-05"].comments["tiny", "why"] == "Good."
