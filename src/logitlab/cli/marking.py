"""Commands for the people who mark."""

import typer

from logitlab.cli.arguments import Assignment, Output

app = typer.Typer()


@app.command()
def report(assignment: Assignment, output: Output = None) -> None:
    """Write a page on how the class did and what to reteach."""
    from logitlab.course.folder import Course
    from logitlab.pages.report.page import write_report

    print(f"Wrote {write_report(Course.find(), assignment, output)}.")
