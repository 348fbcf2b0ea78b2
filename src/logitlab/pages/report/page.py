"""Writing the report."""

from pathlib import Path

from logitlab.course.folder import Course
from logitlab.gradebook.standing import Standing, read_standings
from logitlab.gradebook.students import read_students
from logitlab.pages.report.analysis import FEWEST_FOR_DISCRIMINATION, analyse
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.overwriting import check_output
from logitlab.support.templates import load_template


def write_report(course: Course, assignment: str, output: Path | None) -> Path:
    course.require(assignment)
    output = output or course.exports / f"{assignment}-report.html"
    check_output(output, ".html")
    with course.exclusively():
        standings, warnings = read_standings(course, assignment, read_students(course))
        if not any(standing.marks for standing in standings.values()):
            raise CourseError(f"{assignment} has no current marks. Run `logitlab grade` first.")
        page = render(assignment, list(standings.values()), warnings)
        write_atomically(output, page.encode(errors="replace"))
    return output


def render(assignment: str, standings: list[Standing], warnings: list[str]) -> str:
    template = load_template("logitlab.pages.report", "page.html.jinja", percent="{:.0%}".format)
    return template.render(
        assignment=assignment,
        analysis=analyse(standings),
        graded=[each for each in standings if each.marks],
        to_mark=sum(bool(each.marks and each.marks.to_mark) for each in standings),
        late=sum(each.is_late for each in standings),
        attention=[each for each in standings if each.flags or not each.marks],
        warnings=warnings,
        fewest=FEWEST_FOR_DISCRIMINATION,
    )
