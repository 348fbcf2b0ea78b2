"""The folder that a submission runs in: the assignment's files, and the student's own."""

import contextlib
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.support.files import write_tree


def lay_out(
    assignment: Assignment, stage: Path | None, scratch: Path, own: dict[str, bytes]
) -> None:
    """`stage` holds the assignment's files, read-only. Without one, they are copied.

    A student's files never take their place.
    """
    support = assignment.support
    if stage is None:
        shared = set()
        write_tree(scratch, support)
    elif assignment.is_plain:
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
