"""Writing the report."""

import os
from functools import cache
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from logitlab.answers.questions import read_questions
from logitlab.course.assignment import Assignment
from logitlab.course.flags import FlagKind
from logitlab.course.folder import Course
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.partners import read_partners
from logitlab.gradebook.rubrics import read_checklists
from logitlab.gradebook.status import read_statuses
from logitlab.render.cells import passage_html, stylesheet
from logitlab.render.markup import comment
from logitlab.report.analysis import FEWEST_FOR_DISCRIMINATION, analyse
from logitlab.report.copying.evidence import find_copying
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.overwriting import check_output
from logitlab.support.sheet import count, number
from logitlab.support.templates import load_template


class Linker(Protocol):
    def __call__(self, student: str, answer: CellKey | None = None) -> str:
        """Return the address of a student's work, or of one answer in it."""


def write_report(course: Course, assignment: str, output: Path | None) -> Path:
    course.require(assignment)
    output = output or course.exports / f"{assignment}-report.html"
    check_output(output, ".html")

    @cache
    def address(student: str) -> str:
        """Return that of their feedback page, which has all their work, or else of their files."""
        pages = sorted(course.feedback(student, assignment).glob("*.html"))
        work = pages[0] if pages else course.submitted(student, assignment)
        if not output.resolve().is_relative_to(course.root):
            return work.as_uri()
        return quote(Path(os.path.relpath(work, output.resolve().parent)).as_posix())

    def link(student: str, answer: CellKey | None = None) -> str:
        return address(student) + (f"#answer-{quote('-'.join(answer))}" if answer else "")

    page = report_page(Assignment(course, assignment), link)
    write_atomically(output, page.encode(errors="replace"))
    return output


def report_page(assignment: Assignment, link: Linker) -> str:
    course, name = assignment.course, assignment.name
    questions = read_questions(assignment).values()
    with course.exclusively():
        statuses, warnings = read_statuses(assignment)
        marks = {student: each.marks for student, each in statuses.items() if each.marks}
        if not marks:
            raise CourseError(f"{name} has no current marks. Run `logitlab grade` first.")
        by_hand = [each for each in questions if not each.is_test]
        copying = find_copying(assignment, by_hand, [statuses[each].student for each in marks])
    # A test that the instructor's solution fails is named once, and not for every student.
    flags = {
        student: [
            assignment.describe(f) for f in each.flags if f.kind is not FlagKind.REFERENCE_FAILS
        ]
        for student, each in statuses.items()
    }
    template = load_template(
        "logitlab.report",
        "page.html.jinja",
        percent="{:.0%}".format,
        number=number,
        count=count,
        comment=comment,
        passage=passage_html,
    )
    return template.render(
        assignment=name,
        analysis=analyse(questions, statuses.values(), read_checklists(course, name, marks)),
        statuses=statuses,
        attention={who: own for who, own in flags.items() if own or not statuses[who].has_mark},
        warnings=warnings,
        copying=copying,
        has_partners=bool(read_partners(course, name)),
        titles=_titles(assignment),
        link=link,
        fewest=FEWEST_FOR_DISCRIMINATION,
        cell_style=stylesheet(),
    )


def _titles(assignment: Assignment) -> dict[CellKey, str]:
    several = len(assignment.masters) > 1
    return {
        (name, cell): f"{title} ({name})" if several else title
        for name, master in assignment.masters.items()
        for cell, title in master.titles.items()
    }
