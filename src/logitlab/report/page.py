"""Writing the report."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import quote

from logitlab.answers.questions import read_questions
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.partners import read_partners
from logitlab.gradebook.status import read_statuses
from logitlab.render.markup import sentences
from logitlab.report.analysis import FEWEST_FOR_DISCRIMINATION, analyse, hand_marking, is_graded
from logitlab.report.copying.evidence import find_copying
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.overwriting import check_output
from logitlab.support.templates import load_template


def write_report(course: Course, assignment: str, output: Path | None) -> Path:
    course.require(assignment)
    output = output or course.exports / f"{assignment}-report.html"
    check_output(output, ".html")

    @cache
    def link(student: str) -> str:
        """Their feedback page, which has all their work, or else what they handed in."""
        pages = sorted(course.feedback(student, assignment).glob("*.html"))
        work = pages[0] if pages else course.submitted(student, assignment)
        if not output.resolve().is_relative_to(course.root):
            return work.as_uri()
        return quote(Path(os.path.relpath(work, output.resolve().parent)).as_posix())

    page = report_page(Assignment(course, assignment), link)
    write_atomically(output, page.encode(errors="replace"))
    return output


def report_page(assignment: Assignment, link: Callable[[str], str]) -> str:
    """`link` gives the address of a student's work."""
    course, name = assignment.course, assignment.name
    questions = [each for each in read_questions(assignment).values() if not each.is_test]
    with course.exclusively():
        standings, warnings = read_statuses(assignment)
        marks = {student: each.marks for student, each in standings.items() if each.marks}
        if not marks:
            raise CourseError(f"{name} has no current marks. Run `logitlab grade` first.")
        copying = find_copying(assignment, questions, [standings[each].student for each in marks])
    everyone = list(standings.values())
    graded = list(filter(is_graded, everyone))
    template = load_template(
        "logitlab.report", "page.html.jinja", percent="{:.0%}".format, sentences=sentences
    )
    return template.render(
        assignment=name,
        analysis=analyse(everyone),
        marking=hand_marking(course, name, marks, {question.key for question in questions}),
        copying=copying,
        has_partners=bool(read_partners(course, name)),
        titles=_titles(assignment),
        people={student: each.student for student, each in standings.items()},
        link=link,
        describe=assignment.describe,
        graded=graded,
        is_graded=is_graded,
        to_mark=sum(bool(each.marks and each.marks.to_mark) for each in graded),
        late=sum(each.is_late for each in everyone),
        attention=[each for each in everyone if each.flags or not is_graded(each)],
        warnings=warnings,
        fewest=FEWEST_FOR_DISCRIMINATION,
    )


def _titles(assignment: Assignment) -> dict[CellKey, str]:
    several = len(assignment.masters) > 1
    return {
        (name, cell): f"{title} ({name})" if several else title
        for name, master in assignment.masters.items()
        for cell, title in master.titles.items()
    }
