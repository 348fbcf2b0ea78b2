"""Keeping feedback/ in step with the graded notebooks and the gradebook."""

from collections.abc import Mapping
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.record import RECORD_FILE, read_record
from logitlab.course.submission import EXCHANGE_FILES
from logitlab.gradebook.deadlines import settled_marks
from logitlab.gradebook.marks import Marks
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, read_tree, write_atomically
from logitlab.support.parallel import in_parallel

STAMP_FILE = ".written-from"


def refresh_feedback(course: Course, assignment: str, chosen: list[str] | None) -> int:
    """Returns how many students have a page."""
    course.require(assignment)
    with course.exclusively():
        marks, _ = settled_marks(course, assignment)
        graded = {
            student: marks[student]
            for student in chosen or marks
            if student in marks and read_record(course, student, assignment)
        }
        if not graded or len(graded) < len(set(chosen or ())):
            raise CourseError(f"That work isn't graded yet. Run `logitlab grade {assignment}`.")
        write_feedback(course, assignment, graded)
    return len(graded)


def write_feedback(course: Course, assignment: str, marks: Mapping[str, Marks]) -> None:
    """Write the pages of these students, apart from those that would come out the same."""
    renderer = digest(read_tree(Path(__file__).parent).values())
    stamps = {}
    for student, own in marks.items():
        graded = course.autograded(student, assignment)
        folder = course.feedback(student, assignment)
        if not (graded / RECORD_FILE).is_file():
            continue
        notebooks = sorted(graded.glob("*.ipynb"))
        changed = [str(path.stat().st_mtime_ns) for path in (graded / RECORD_FILE, *notebooks)]
        stamp = digest([renderer, repr(own), *changed]).encode()
        whole = all((folder / f"{notebook.stem}.html").is_file() for notebook in notebooks)
        if not whole or _content(folder / STAMP_FILE) != stamp:
            stamps[student] = stamp
        copy_exchange_files(graded, folder)
    if stamps:
        _write_pages(course, assignment, marks, stamps)


def _write_pages(
    course: Course, assignment: str, marks: Mapping[str, Marks], stamps: dict[str, bytes]
) -> None:
    from logitlab.pages.feedback.page import (
        render_page,  # Not loaded for a run that changes nothing.
    )

    def write(student: str) -> None:
        folder = course.feedback(student, assignment)
        if record := read_record(course, student, assignment):
            for notebook in course.autograded(student, assignment).glob("*.ipynb"):
                page = render_page(notebook, student, record, marks[student])
                write_atomically(folder / f"{notebook.stem}.html", page.encode(errors="replace"))
            write_atomically(folder / STAMP_FILE, stamps[student])

    list(in_parallel(write, stamps))


def copy_exchange_files(source: Path, target: Path) -> None:
    for name in EXCHANGE_FILES:
        content = _content(source / name)
        if content is None:
            (target / name).unlink(missing_ok=True)
        elif content != _content(target / name):
            write_atomically(target / name, content)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None
