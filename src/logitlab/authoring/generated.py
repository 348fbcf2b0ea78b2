"""Putting the generated files beside the masters, so that an instructor can run them."""

import json
import shutil

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.generated import (
    COPY_RECORD,
    is_generated,
    original_data,
    read_copy_record,
    stale_data,
)
from logitlab.grading.prepare import prepare
from logitlab.notebook.master import find_lab
from logitlab.support.files import digest, list_files, read_tree, write_if_changed


def refresh_support(course: Course, assignment: str) -> Assignment:
    """Update the checker, its results and the data in source/, and return the assignment."""
    source = course.source(assignment)
    if not (lab := find_lab(source)):
        return Assignment(course, assignment)
    # The data comes first, so that a master which fails can be run and put right.
    stale = stale_data(course, assignment)
    _save_edits(course, assignment, [*stale, *_older_checks(course, assignment, lab)])
    shutil.rmtree(source / lab / "checks", ignore_errors=True)
    for name, original in stale.items():
        write_if_changed(source / name, original.read_bytes() if original else None)
    originals = {n: path.read_bytes() for n, path in original_data(course, assignment).items()}
    for name, content in originals.items():
        if (source / name).read_bytes() != content:
            print(f"{assignment}: keeping your own version of {name}.")
    digests = {name: digest([content]) for name, content in originals.items()}
    write_if_changed(source / COPY_RECORD, json.dumps(digests, indent=1).encode())

    try:
        return prepare(course, assignment)
    finally:
        built = read_tree(course.built(assignment) / lab)
        for name in built.keys() | list_files(source / lab).keys():
            if built and is_generated(f"{lab}/{name}", lab):
                write_if_changed(source / lab / name, built.get(name))


def _older_checks(course: Course, assignment: str, lab: str) -> list[str]:
    """Return the checker's files as 0.2.0 copied them, which would hide the archive."""
    folder = course.source(assignment) / lab / "checks"
    return [f"{lab}/checks/{name}" for name in list_files(folder)]


def _save_edits(course: Course, assignment: str, replaced: list[str]) -> None:
    """Keep any of these copies that is no longer as the build wrote it."""
    source, release = course.source(assignment), course.release(assignment)
    present = {name: (source / name).read_bytes() for name in replaced if (source / name).is_file()}
    if (written := read_copy_record(source)) is None:
        # Without a record, the last release shows what was written.
        released = (name for name in present if (release / name).is_file())
        written = {name: digest([(release / name).read_bytes()]) for name in released}
    edited = [name for name, content in present.items() if written.get(name) != digest([content])]
    for name in edited:
        course.set_aside(f"{assignment}/{name}", present[name])
    if edited:
        print(
            f"{assignment}: replaced {', '.join(edited)} with newer versions. In case you edited "
            f"them, the old ones are in {course.state.name}/replaced/{assignment}/."
        )
