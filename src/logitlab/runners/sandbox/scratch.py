"""The folder that a submission runs in: the assignment's files, and the student's own."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from logitlab.course.limits import MB
from logitlab.support.files import write_tree

if TYPE_CHECKING:
    from logitlab.course.assignment import Assignment


def lay_out(
    assignment: "Assignment", stage: Path | None, scratch: Path, own: dict[str, bytes]
) -> None:
    """Fill `scratch` with the assignment's files, and the student's `own` where they don't clash.

    `stage` holds the assignment's files, read-only. Without one, they are copied.
    """
    support = assignment.support
    if stage is None:
        shared = set()
        write_tree(scratch, support)
    elif assignment.conventions.shares_folder:
        # Its notebooks may write anywhere in their folder, so only large files are shared.
        shared = {n for n, c in support.items() if len(c) > MB} - assignment.students_may_edit
        write_tree(scratch, {name: support[name] for name in support.keys() - shared})
    else:
        shared = {name.partition("/")[0] for name in support}
    for name in shared:
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).symlink_to((stage or scratch) / name)
    fixed = support.keys() - assignment.students_may_edit
    for name, content in own.items():
        if name not in fixed and name.partition("/")[0] not in shared:
            # Where the course has a folder of this name, or a file in place of its folder.
            with contextlib.suppress(IsADirectoryError, FileExistsError, NotADirectoryError):
                write_tree(scratch, {name: content})


def link_from_home(folders: Iterable[Path], real_home: Path, home: Path) -> None:
    """Let `~/name` find those of `folders` that are in the instructor's own home."""
    for folder in folders:
        if real_home in folder.parents and folder.exists():
            link = home / folder.relative_to(real_home)
            # A file of the student's, or another of these folders, may be there already.
            with contextlib.suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(folder)
