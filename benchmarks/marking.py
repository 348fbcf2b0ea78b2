"""The marking page in Chromium: the wait for the next answer, and against the formgrader.

    python benchmarks/marking.py [--students 200 2000] [--against 30]

The class is generated, for the signs lesson. One notebook is graded, and its outputs and marks are
stored for every student, each with written answers of their own. To spare the disk, the large
classes keep only the plots of the question that is marked.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from logitlab.answers.questions import read_questions
from logitlab.answers.work import StudentWork
from logitlab.authoring.release import build
from logitlab.authoring.samples import answered, hand_in
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.gradebook.marks import read_marks
from logitlab.grading.batch import Options, grade_class
from logitlab.notebook.cells import Cell
from logitlab.report.page import write_report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers.browser import browser_page, jupyterlab, marking_server
from helpers.marking import Writer

NAME, QUESTION, ANSWERS = "signs", "q_rates", 30
# From the key going down to the next answer being painted, by the page's own clock.
TIME_ENTER = """() => addEventListener("keydown", ({key, timeStamp}) => {
    if (key === "Enter") window.waited = new Promise((done) => setTimeout(async () => {
        await queue;
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    }));
}, true)"""
# The formgrader's keys work only once MathJax has come from the internet. This spares it that wait.
NO_MATHJAX = "window.MathJax = {Hub: {Config() {}, Startup: {signal: {Interest() {}}}}}"


def graded_notebook(course: Course) -> tuple[list[Cell], list[Cell]]:
    """Whole, and with only the outputs that the question needs."""
    assignment = Assignment(course, NAME)
    hand_in(assignment, "sample-0000", {NAME: answered(assignment, NAME, {})})
    grade_class(course, NAME, options=Options(run_all=True))
    work = StudentWork(assignment, Person("sample-0000"))
    needed = work.answer(read_questions(assignment)[f"{NAME}/{QUESTION}"]).evidence
    cells = work.cells(NAME)
    return cells, [cell if cell in needed else replace(cell, outputs=[]) for cell in cells]


def grow(course: Course, cells: list[Cell], size: int) -> None:
    writer, rng = Writer(course, NAME, cells), random.Random(size)
    words = " ".join(cell.source for cell in cells if not cell.is_code).split()
    words = [word for word in words if word.isalpha()]
    for number in range(len(course.students(NAME)), size):
        texts = {c.grade_id: " ".join(rng.choices(words, k=70)) for c in cells if c.is_manual}
        writer.hand_in(f"sample-{number:04}", **texts)


def choices(count: int) -> list[list[str]]:
    """The items that each answer meets: seven in ten."""
    rng = random.Random(0)
    return [[key for key in "123" if rng.random() < 0.7] for _ in range(count)]


def on_our_page(page: Any, course: Course, home: Path, count: int) -> tuple[float, list[float]]:
    """Seconds until the first answer shows, and the wait after each Enter."""
    start = time.perf_counter()
    with marking_server(course, NAME, home) as (address, _):
        page.goto(f"{address}#question={NAME}/{QUESTION}")
        page.wait_for_function("() => !moving")
        first, waits = time.perf_counter() - start, []
        page.evaluate(TIME_ENTER)
        for keys in choices(count):
            for key in keys:
                page.keyboard.press(key)
                page.wait_for_function("() => !pending")
            if not keys:
                page.wait_for_function("() => performance.now() - shownAt > DOUBLE_PRESS")
            page.keyboard.press("Enter")
            waits.append(page.evaluate("waited") / 1000)
        page.goto("about:blank")
    return first, waits


def in_the_formgrader(page: Any, course: Course, home: Path, count: int) -> list[float]:
    """By its quickest way: type the score, then Ctrl+. , which keeps the place in the notebook."""
    waits, field = [], page.locator(f"#{QUESTION}")
    page.add_init_script(NO_MATHJAX)
    with jupyterlab(course.root, home) as address:
        page.goto(address.replace("lab?", "formgrader?"))
        page.goto(address.replace("lab?", f"formgrader/gradebook/{NAME}/{NAME}?"))
        page.locator("a[href*='/submissions/']").first.click()
        ready = "() => !window.isLeft && window.formgrader?.comments?.loaded"
        page.wait_for_function(ready)
        for number, keys in enumerate(choices(count), 1):
            field.fill(str(len(keys)))
            page.evaluate("window.isLeft = true")
            start = time.perf_counter()
            page.keyboard.press("Control+.")
            page.wait_for_function(ready if number < count else "() => !window.isLeft")
            waits.append(time.perf_counter() - start)
    return waits


def check_marked(course: Course, count: int) -> None:
    given = [marks.cells[NAME, QUESTION].manual for marks in read_marks(course, NAME).values()]
    assert sorted(given) == sorted(map(len, choices(count))), given


def against_the_formgrader(page: Any, course: Course, home: Path, count: int) -> None:
    gradebook = course.root / "gradebook.db"
    unmarked = gradebook.read_bytes()
    theirs = sum(in_the_formgrader(page, course, home, count))
    check_marked(course, count)
    gradebook.write_bytes(unmarked)
    ours = sum(on_our_page(page, course, home, count)[1])
    check_marked(course, count)

    # Ticks tell the student what they missed. The formgrader needs a comment for that, which at
    # best is Tab, Tab, and the missed items' words.
    items = read_questions(Assignment(course, NAME))[f"{NAME}/{QUESTION}"].scheme.items
    missed = [[i.text for n, i in enumerate(items, 1) if str(n) not in k] for k in choices(count)]
    typed = sum(2 + len(" ".join(texts)) for texts in missed if texts)
    print(f"| {count} students | Keys | Seconds waiting |\n|---|--:|--:|")
    print(f"| logitlab mark | {sum(len(keys) + 1 for keys in choices(count))} | {ours:.2f} |")
    print(f"| Formgrader, scores alone | {2 * count} | {theirs:.2f} |")
    print(f"| Formgrader, saying what was missed (counted, not run) | {2 * count + typed} | |\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, nargs="*", default=[200, 2000])
    parser.add_argument("--against", type=int, default=30, help="0 leaves the formgrader out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        start_course(home / "course")
        course = Course(home / "course")
        build(course, NAME)
        whole, light = graded_notebook(course)
        with browser_page(1280, 800) as page:
            if options.against:
                grow(course, whole, options.against)
                against_the_formgrader(page, course, home, options.against)
            print("| Students | Start, s | Next answer: median, ms | Slowest, ms | Report, s |")
            print("|--:|--:|--:|--:|--:|")
            for size in sorted(options.students):
                grow(course, light, size)
                first, waits = on_our_page(page, course, home, ANSWERS)
                start = time.perf_counter()
                write_report(course, NAME, None)
                median, slowest = statistics.median(waits) * 1000, max(waits) * 1000
                report = time.perf_counter() - start
                print(f"| {size} | {first:.1f} | {median:.0f} | {slowest:.0f} | {report:.1f} |")


if __name__ == "__main__":
    main()
