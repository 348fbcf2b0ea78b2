"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _folder_name(typed: str | None) -> str | None:
    """Tab completion gives `source/signs/` for signs."""
    return typed and Path(typed).name


Assignment = Annotated[
    str, typer.Argument(metavar="ASSIGNMENT", callback=_folder_name, help="A folder in source/.")
]
AnyAssignment = Annotated[
    str | None,
    typer.Argument(metavar="ASSIGNMENT", callback=_folder_name, help="Default: all of them."),
]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE", dir_okay=False, help="Default: in exports/."),
]
Students = Annotated[
    list[str] | None,
    typer.Option("--student", metavar="ID", help="Only this student, by id or login. Repeatable."),
]
