"""Commands for the people who mark."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from logitlab.cli.arguments import Assignment, Output
from logitlab.support.errors import CourseError

app = typer.Typer()


class By(StrEnum):
    question = "question"
    student = "student"
    section = "section"


@app.command()
def mark(
    assignment: Assignment,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", dir_okay=False, help="The files for --import."),
    ] = None,
    student: Annotated[
        str | None, typer.Option(metavar="ID", help="Open at this student, by id or login.")
    ] = None,
    share: Annotated[
        str | None,
        typer.Option(metavar="NAME,NAME", help="Write an offline page for each of these markers."),
    ] = None,
    by: Annotated[By, typer.Option(help="How --share divides the answers.")] = By.question,
    take_back: Annotated[
        bool, typer.Option("--take-back", help="Also share what is in other markers' files.")
    ] = False,
    importing: Annotated[
        bool, typer.Option("--import", help="Take in the files that markers sent back.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8888, if free.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Mark written answers, one question at a time, and deal with flags."""
    if importing != bool(files):
        raise CourseError(
            f"Name markers' files like this: logitlab mark {assignment} --import FILE"
        )
    if importing + (share is not None) + (student is not None) > 1:
        raise CourseError("Give only one of --share, --import and --student.")
    from logitlab.course.folder import Course
    from logitlab.manual_grading.cache import cache_for

    cache = cache_for(Course.find().root, assignment)
    if files:
        from logitlab.manual_grading.importing import import_marks

        print(*import_marks(cache, files).lines(assignment), sep="\n")
    elif share is not None:
        from logitlab.manual_grading import sharing

        print(*sharing.share(cache, share, by, take_back=take_back), sep="\n")
    else:
        from logitlab.manual_grading.server import serve

        serve(cache, student, port, browser=not no_browser)


@app.command()
def report(
    assignment: Assignment,
    output: Output = None,
    groups: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of student and group. Partners may be alike."),
    ] = None,
) -> None:
    """Write a page on how the class did, what to reteach, and whose work is alike."""
    from logitlab.course.folder import Course
    from logitlab.report.page import write_report

    course = Course.find()
    if groups:
        from logitlab.gradebook.partners import save_partners
        from logitlab.lms.export.entries import group_members
        from logitlab.lms.roster import read_roster

        course.require(assignment)
        save_partners(course, assignment, group_members(read_roster(groups)))
    print(f"Wrote {write_report(course, assignment, output)}.")
