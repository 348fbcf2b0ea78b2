"""The commands that grade a class, and say where each assignment stands."""

from typing import Annotated

import typer

from logitlab.cli.arguments import AnyAssignment, Assignment, Students

app = typer.Typer()


@app.command()
def grade(
    assignment: Assignment,
    students: Students = None,
    force: Annotated[bool, typer.Option("--force", help="Also regrade unchanged work.")] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="List the marks that would change. Record nothing."),
    ] = False,
    run_all: Annotated[
        bool, typer.Option("--run-all", help="Also run the experiment cells. Marks don't change.")
    ] = False,
    no_isolation: Annotated[
        bool, typer.Option("--no-isolation", help="Let students' code run with your own rights.")
    ] = False,
) -> None:
    """Grade submitted/, write feedback pages and list the marks."""
    from logitlab.runners.sandbox.process import start_ahead

    start_ahead()

    from logitlab.course.folder import Course
    from logitlab.grading.batch import Options, grade_class
    from logitlab.grading.summary import print_summary
    from logitlab.runners.sandbox.isolation import Isolation

    course = Course.find()
    options = Options(Isolation.NONE if no_isolation else Isolation.FULL, force, run_all, dry_run)
    outcome = grade_class(course, assignment, students, options)
    print_summary(outcome)
    if outcome.failures:
        raise typer.Exit(1)


@app.command()
def status(assignment: AnyAssignment = None) -> None:
    """Show where each assignment stands, and what to run next. It changes nothing."""
    from logitlab.course.folder import Course
    from logitlab.grading.overview import overview

    print(*overview(Course.find(), assignment), sep="\n")
