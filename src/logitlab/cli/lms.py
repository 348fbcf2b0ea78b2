"""Commands for the trip from an LMS download to uploaded marks."""

from pathlib import Path
from typing import Annotated

import typer

from logitlab.cli.arguments import AnyAssignment, Assignment, Output, Students
from logitlab.support.errors import CourseError
from logitlab.support.listing import section

app = typer.Typer()


@app.command()
def collect(
    assignment: Assignment,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="Your LMS's zip, or a folder of work.")
    ],
    roster: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Your LMS's sheet of marks, or a class list."),
    ] = None,
) -> None:
    """File the work in an LMS download under submitted/."""
    from logitlab.course.folder import Course
    from logitlab.lms.collect.run import collect as collect_download

    result = collect_download(Course.find(), assignment, path, roster)
    print(*result.lines(), sep="\n")
    if result.unplaced:
        raise typer.Exit(1)


@app.command()
def export(
    assignment: AnyAssignment = None,
    into: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Fill in a copy of this sheet from your LMS."),
    ] = None,
    output: Output = None,
    column: Annotated[
        str | None,
        typer.Option(metavar="TITLE", help="Default: the one named after the assignment."),
    ] = None,
    scale: Annotated[
        bool, typer.Option("--scale", help="Scale the marks to the sheet's maximum.")
    ] = False,
    groups: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of student and group. Partners share a mark."),
    ] = None,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Also zip the feedback pages for upload.")
    ] = False,
    changed: Annotated[
        bool, typer.Option("--changed", help="Only marks that are new since the last export.")
    ] = False,
    questions: Annotated[
        bool, typer.Option("--questions", help="Add a column for each question.")
    ] = False,
) -> None:
    """Write the marks as CSV, or into the sheet from your LMS. With no ASSIGNMENT, term totals."""
    from logitlab.course.folder import Course
    from logitlab.lms.export.run import Request
    from logitlab.lms.export.run import export as export_marks
    from logitlab.lms.export.term import export_term

    if assignment:
        request = Request(into, output, column, scale, groups, feedback, changed, questions)
        lines = export_marks(Course.find(), assignment, request)
    elif into or column or scale or feedback or changed or questions:
        raise CourseError("Name an assignment. The term's totals take only -o and --groups.")
    else:
        lines = export_term(Course.find(), output, groups)
    print(*lines, sep="\n")


@app.command()
def late(
    assignment: Assignment,
    sheet: Annotated[
        Path | None,
        typer.Argument(metavar="[SHEET]", help="Your own CSV file, to add to the course's."),
    ] = None,
) -> None:
    """List late work, and write the sheet for times, extensions and waivers."""
    from logitlab.course.folder import Course
    from logitlab.lms.late import update_late_sheet

    print(*update_late_sheet(Course.find(), assignment, sheet), sep="\n")


@app.command()
def feedback(assignment: Assignment, students: Students = None) -> None:
    """Update the feedback pages after marking by hand."""
    from logitlab.course.folder import Course
    from logitlab.feedback.writer import refresh_feedback

    course = Course.find()
    statuses = refresh_feedback(course, assignment, students)
    waiting = [f"{each.student}: {each.withheld}" for each in statuses if each.withheld]
    closing = f"Feedback for {len(statuses)} is in {course.feedback('<student>', assignment)}."
    print(*section("Not final, as their pages say", waiting), closing, sep="\n")


@app.command()
def gradescope(
    assignment: Assignment,
    output: Output = None,
) -> None:
    """Write an autograder zip for Gradescope."""
    from logitlab.authoring.release import build
    from logitlab.course.folder import Course
    from logitlab.lms.gradescope.bundle import write_bundle

    course = Course.find()
    with course.exclusively():
        build(course, assignment)
    print(f"Wrote {write_bundle(course, assignment, output)}. It holds the solutions.")
