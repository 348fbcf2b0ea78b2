"""A student's path and an instructor's, through a real JupyterLab."""

import pytest
from helpers.browser import (
    CHROMIUM,
    browser_page,
    code_cell,
    jupyterlab,
    open_lab,
    open_notebook,
    run_cell,
    run_command,
    type_into,
)
from helpers.tiny import configure
from playwright.sync_api import expect

from logitlab.authoring.samples import answered
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks
from logitlab.notebook.cells import dump_cells

pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="chromium isn't on PATH, nor named in CHROMIUM"
)

SIGMOID = "def calculate_sigmoid(z):\n    return 1 / (1 + np.exp({}np.clip(z, -30, 30)))"


@pytest.fixture
def classroom(tmp_path):
    exchange, student, instructor = (tmp_path / name for name in ("exchange", "student", "teacher"))
    for folder in (exchange, student, instructor):
        folder.mkdir()
    start_course(instructor / "course")
    shared = f"c.Exchange.root = {str(exchange)!r}"
    course = configure(Course(instructor / "course"), shared)
    (student / "nbgrader_config.py").write_text(
        f"c = get_config()\nc.CourseDirectory.course_id = 'logitlab'\n{shared}\n"
    )
    with (
        jupyterlab(course.root, instructor) as instructors_lab,
        jupyterlab(student, student) as students_lab,
        browser_page() as page,
    ):
        yield course, student, page, instructors_lab, students_lab


def formgrader(page, address, path):
    page.goto(address.replace("lab?", f"formgrader{path}?"))


def press(page, row, button, result):
    page.locator("tr", has_text=row).locator(f"td.{button} a").click()
    expect(page.locator("#success-modal")).to_contain_text(result)
    page.locator("#success-modal .modal-footer button").click()


def validate(page):
    page.locator(".jp-NotebookPanel:visible .validate-button").click()
    dialog = page.locator(".jp-Dialog-content", has_text="Validation Results")
    text = dialog.inner_text()
    dialog.locator("button.jp-mod-accept").click()
    return text


def work_on_the_sigmoid(page):
    check = code_cell(page, 'signs_lab.check("calculate_sigmoid")')
    locked_text, cells = check.locator(".cm-content").inner_text(), page.locator(".jp-Cell").count()
    type_into(page, check, "print('passed')")
    page.keyboard.press("Escape")
    for _ in range(2):
        page.keyboard.press("d")
    assert check.locator(".cm-content").inner_text() == locked_text
    assert page.locator(".jp-Cell").count() == cells

    run_cell(page, code_cell(page, "signs_lab.start()"))
    answer = code_cell(page, "def calculate_sigmoid")
    for sign, shown, verdict in (
        ("", "Hint:", "Hint:"),
        ("-", "calculate_sigmoid passes", "Success!"),
    ):
        type_into(page, answer, SIGMOID.format(sign))
        run_cell(page, answer)
        run_cell(page, check)
        expect(check.locator(".jp-OutputArea")).to_contain_text(shown)
        report = validate(page)
        assert verdict in report
        assert ("Success!" in report) == (sign == "-")


@pytest.mark.slow
def test_from_release_to_returned_feedback(classroom):
    course, home, page, instructors_lab, students_lab = classroom
    formgrader(page, instructors_lab, "")
    press(page, "signs", "assign", "Successfully created")
    press(page, "signs", "release", "Successfully released")

    open_lab(page, students_lab)
    run_command(page, "nbgrader:open-assignment-list")
    page.locator("#released_assignments_list button", has_text="Fetch").click()
    expect(page.locator("#fetched_assignments_list")).to_contain_text("signs")
    # Every other answer is filled in beforehand, so that Validate has just one to judge.
    assignment = Assignment(course, "signs")
    stub = next(c for c in assignment.released["signs"] if c.grade_id == "calculate_sigmoid")
    cells = answered(assignment, "signs", {stub.grade_id: stub.source})
    (home / "signs" / "signs.ipynb").write_bytes(dump_cells(cells))
    open_notebook(page, "signs/signs.ipynb")
    work_on_the_sigmoid(page)
    run_command(page, "nbgrader:open-assignment-list")
    page.locator("#fetched_assignments_list button", has_text="Submit").click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text("signs")

    formgrader(page, instructors_lab, "")
    press(page, "signs", "collect", "Successfully collected")
    [student] = course.students("signs")
    formgrader(page, instructors_lab, "/manage_submissions/signs")
    press(page, student, "autograde", "Graded 1")
    assert read_marks(course, "signs")[student].total == 85

    formgrader(page, instructors_lab, "/gradebook/signs/signs")
    page.get_by_role("link", name="Submission #1").click()
    expect(page.locator(".for-markers", has_text="Mark scheme").first).to_be_visible()
    for field, text in (("#q_rates", "2.5"), ("#q_rates-comment", "Say which rate you chose.")):
        expect(page.locator("#test_main")).to_have_attribute("placeholder", "13")
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(field).fill(text)
            page.locator(field).blur()
    formgrader(page, instructors_lab, "/manage_submissions/signs")
    press(page, student, "generate-feedback", "Successfully generated")
    press(page, student, "release-feedback", "Successfully released")

    open_lab(page, students_lab)
    run_command(page, "nbgrader:open-assignment-list")
    page.locator("#submitted_assignments_list button", has_text="Fetch Feedback").click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text("view feedback")
    [returned] = home.glob("signs/feedback/*/signs.html")
    requests = []
    page.goto("about:blank")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(returned.as_uri())
    expect(page.locator("header")).to_contain_text("87.5 / 100 so far")
    expect(page.locator("#signs-q_rates")).to_contain_text("Say which rate you chose.")
    page.locator("details.notebook > summary").click()
    assert page.locator("math").first.bounding_box()["width"] > 0
    assert page.locator("img").count() == page.locator("img[alt]:not([alt=''])").count() > 0
    assert [url for url in requests if url.startswith("http")] == []
