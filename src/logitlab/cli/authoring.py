"""Commands that set a course up."""

import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from logitlab.cli.arguments import AnyAssignment
from logitlab.support.errors import CourseError

if TYPE_CHECKING:
    from logitlab.course.folder import Course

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
    old: Annotated[
        Path | None,
        typer.Option("--from", metavar="OLD", help="Last year's course, to start from."),
    ] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Leave out our lessons.")] = False,
) -> None:
    """Start a course of your own, with a fresh course seed."""
    if old and empty:
        raise CourseError("--from copies a course, and --empty starts with none. Give only one.")
    if old:
        from logitlab.authoring.next_year import start_from

        for note in start_from(folder, old):
            print(note)
    else:
        from logitlab.authoring.template import start_course

        start_course(folder, lessons=not empty)
    step = "logitlab new NAME" if empty else "logitlab build"
    print(f"Started a course in {folder.resolve()}. Change to that folder and run `{step}`.")


@app.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME", help="Such as week4.")]) -> None:
    """Start a small working assignment, with one coded and one written question."""
    from logitlab.authoring.generated import refresh_support
    from logitlab.authoring.template import start_assignment
    from logitlab.course.folder import Course

    course = Course.find()
    with course.exclusively():
        master = start_assignment(course, name)
        refresh_support(course, name)
    print(f"Edit {master} in JupyterLab, then run `logitlab build {name}`.")


@app.command()
def upgrade(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last upgrade.")] = False,
) -> None:
    """Bring in this version's lessons, and keep your edits."""
    from logitlab.authoring.upgrade import run
    from logitlab.course.folder import Course

    if dry_run and undo:
        raise CourseError("--undo has no dry run. Give only one of the two.")
    course = Course.find()
    with course.exclusively():
        if undo:
            run.undo(course)
        else:
            run.upgrade(course, dry_run=dry_run)


@app.command()
def build(
    assignment: AnyAssignment = None,
    check: Annotated[
        bool, typer.Option("--check", help="Release nothing; fail if a release is out of date.")
    ] = False,
    trial: Annotated[
        bool, typer.Option(help="First run and grade the solutions, if they have changed.")
    ] = True,
) -> None:
    """Make release/ and a zip for each assignment, from source/."""
    from logitlab.authoring.release import build as build_assignment

    def work(course: "Course", name: str) -> bool:
        with course.exclusively():
            built = build_assignment(course, name, check=check, trial=trial)
        if check and built.stale:
            raise CourseError("\n  ".join(["Run `logitlab build`. Out of date:", *built.stale]))
        said = f"{name}: {course.release(name)} {'is built' if built.stale else 'is up to date'}."
        if built.faults:
            said += " Put right the faults above before students get it."
        elif not check:
            said += f" Hand out {course.exports.name}/{name}.zip."
        print(said)
        return True

    _for_each(assignment, work)


def _for_each(assignment: str | None, work: Callable[["Course", str], bool]) -> None:
    """Do this for each assignment, and fail at the end if it failed for any."""
    from logitlab.course.folder import Course

    course = Course.find()
    if not course.assignments():
        raise CourseError("This course has no assignments yet. Start one with `logitlab new NAME`.")
    sound = True
    for name in [assignment] if assignment else course.assignments():
        try:
            sound &= work(course, name)
        except CourseError as error:
            print(f"Error: {name}: {error}", file=sys.stderr, flush=True)
            sound = False
    if not sound:
        raise typer.Exit(1)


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
    """Find holes in the tests, with damaged solutions and known answers."""
    from logitlab.authoring.audit.summary import audit as audit_assignment
    from logitlab.authoring.audit.trials import AnswerKind
    from logitlab.authoring.release import build
    from logitlab.notebook.master import find_lab

    def work(course: "Course", name: str) -> bool:
        # Hints are recognised from results that the build works out.
        if find_lab(course.source(name)):
            with course.exclusively():
                build(course, name)
        kind = AnswerKind(only) if only else None
        return audit_assignment(course, name, seeds=seeds, only=kind, exercise=exercise)

    _for_each(assignment, work)


@data.command()
def signs(
    photographs: Annotated[
        Path | None,
        typer.Option("--from", metavar="PATH", help="GTSRB, as a zip or a folder. Default: draw."),
    ] = None,
) -> None:
    """Remake the signs table, from drawn signs or from real photographs."""
    from logitlab.authoring.template import template
    from logitlab.course.folder import Course

    # The installed version, as a course from an earlier one doesn't have this code.
    sys.path.insert(0, str(template() / "data" / "signs"))
    print(
        importlib.import_module("make_signs").rebuild(
            Course.find().root / "data" / "signs", photographs
        )
    )
    print("Run `logitlab build signs` to put it in the release.")
