"""The command line. Commands import their work when they run, so that --help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from logitlab.cli import authoring, grading, lms, marking
from logitlab.support.errors import CourseError

app = typer.Typer(
    help="Build, grade and return an nbgrader course. Run it in a course's folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (authoring.app, grading.app, marking.app, lms.app):
    app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"logitlab {version('logitlab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    prepare_process()
    try:
        app(prog_name="logitlab")
    except CourseError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file operation failed'}: {error.strerror or error}")


def prepare_process() -> None:
    # Workers already fill every core.
    for threads in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[threads] = "1"
    # jsonschema spends over a second building this optional URL grammar, which notebooks don't use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Start-up makes millions of lasting objects, which the collector would scan again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
