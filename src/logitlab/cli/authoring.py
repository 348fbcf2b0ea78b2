"""Commands that set a course up."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from logitlab.cli.arguments import AnyAssignment
from logitlab.support.errors import CourseError

app = typer.Typer()
data = typer.Typer(help="Remake an assignment's data.", no_args_is_help=True)
app.add_typer(data, name="data")


@app.command()
def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A new or empty folder. Default: scratch."),
    ] = None,
) -> None:
    """Build a scratch course and grade a generated class."""
    from logitlab.authoring.demo import run_demo

    run_demo(folder or Path(tempfile.mkdtemp(prefix="logitlab-demo-")))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Start a course of your own, with a fresh course seed."""
    from logitlab.authoring.template import start_course

    start_course(folder)
    print(f"Started a course in {folder}. Change to that folder and run `logitlab build`.")


@app.command()
def build(
    assignment: AnyAssignment = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; fail if a release is out of date.")
    ] = False,
) -> None:
    """Make release/, which students get, from source/."""
    from logitlab.authoring.release import build as build_assignment
    from logitlab.course.folder import Course

    course = Course.find()
    with course.exclusively():
        for name in [assignment] if assignment else course.assignments():
            stale = build_assignment(course, name, check=check)
            if check and stale:
                raise CourseError("\n  ".join(["Run `logitlab build`. Out of date:", *stale]))
            print(f"{name}: {course.release(name)} {'is built' if stale else 'is up to date'}.")


@app.command()
def audit(
    assignment: AnyAssignment = None,
    seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Try right answers under N course seeds.")
    ] = 1,
    only: Annotated[
        Literal["right", "mistakes", "mutants"] | None, typer.Option(help="One kind of answer.")
    ] = None,
    exercise: Annotated[str | None, typer.Option(metavar="ID", help="One answer cell.")] = None,
) -> None:
    """Try the hidden tests on known answers and mutants."""
    from logitlab.authoring.audit.summary import audit as audit_assignment
    from logitlab.authoring.audit.trials import Kind
    from logitlab.authoring.release import build
    from logitlab.course.folder import Course

    course = Course.find()
    sound = True
    for name in [assignment] if assignment else course.assignments():
        # Hints are recognised from results that the build works out.
        with course.exclusively():
            build(course, name)
        kind = Kind(only) if only else None
        sound &= audit_assignment(course, name, seeds=seeds, only=kind, exercise=exercise)
    if not sound:
        raise typer.Exit(1)


@data.command()
def signs(
    photographs: Annotated[
        Path | None,
        typer.Option("--from", metavar="PATH", help="GTSRB, as a zip or a folder. Default: draw."),
    ] = None,
) -> None:
    """Remake the signs table, from drawn signs or from real photographs."""
    from logitlab.course.folder import Course
    from logitlab.signs.signs_table import rebuild

    print(rebuild(Course.find().root / "data" / "signs", photographs))
    print("Run `logitlab build signs` to put it in the release.")
