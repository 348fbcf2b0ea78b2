"""Keeping feedback/ in step with the graded notebooks and the gradebook."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.config import refuse_unsupported
from logitlab.course.folder import Course
from logitlab.course.result import RESULT_FILE
from logitlab.course.submission import EXCHANGE_FILES
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.history import ExportedMark, ExportLog, Snapshot
from logitlab.gradebook.rubrics import Checklist, checklists_for_feedback
from logitlab.gradebook.status import SubmissionStatus, read_statuses
from logitlab.gradebook.students import find_students
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, read_tree, write_atomically
from logitlab.support.parallel import in_parallel

STAMP_FILE = ".written-from"
NO_ADDRESS = b"not-from-the-exchange-"


@dataclass(frozen=True)
class PageFacts:
    """What a student's page says, apart from what is in autograded/."""

    status: SubmissionStatus
    rubrics: dict[CellKey, Checklist]
    earlier: ExportedMark | None
    """The last export that gave this work another mark than its final one."""


def refresh_feedback(
    course: Course, assignment: str, typed: list[str] | None
) -> list[SubmissionStatus]:
    """Bring the pages up to date, and return the statuses of those who have one."""
    refuse_unsupported(course.config, "feedback")
    with course.exclusively():
        work, chosen = Assignment(course, assignment), find_students(course, typed or [])
        statuses, _ = read_statuses(work, chosen or None)
        graded = {student: each for student, each in statuses.items() if each.last_marks}
        if not graded or graded.keys() < set(chosen):
            whose = ", ".join(sorted(set(chosen) - graded.keys())) or "anyone"
            raise CourseError(
                f"There is no graded work of {whose}. Run `logitlab grade {assignment}`."
            )
        write_pages(work, graded.values())
    return list(graded.values())


def write_pages(assignment: Assignment, statuses: Collection[SubmissionStatus]) -> None:
    """Write each student's page, unless it would come out the same."""
    course, name = assignment.course, assignment.name
    titles = [repr(master.titles) for master in assignment.masters.values()]
    shared = digest([*read_tree(Path(__file__).parent).values(), *titles])
    due = {}
    for student, facts in page_facts(assignment, statuses).items():
        graded, folder = course.autograded(student, name), course.feedback(student, name)
        sources = [*graded.glob(RESULT_FILE), *sorted(graded.glob("*.ipynb"))]
        status = facts.status
        told = status.last_marks, status.withheld, status.lateness, facts.rubrics, facts.earlier
        stamp = digest([shared, repr(told), *(str(path.stat().st_mtime_ns) for path in sources)])
        pages = _pages(assignment, student)
        if _content(folder / STAMP_FILE) != _with_sizes(stamp, pages):
            due[student] = facts, pages, stamp
        _add_exchange_files(graded, folder)
    if due:
        _write(assignment, due)


def page_facts(
    assignment: Assignment, statuses: Collection[SubmissionStatus]
) -> dict[str, PageFacts]:
    """Return the facts for each student who has marks."""
    course, name = assignment.course, assignment.name
    marks = {each.student.id: each.last_marks for each in statuses if each.last_marks}
    rubrics, sent = (
        checklists_for_feedback(course, name, marks),
        ExportLog(course, name).by_student(),
    )
    facts = {}
    for status in (each for each in statuses if each.last_marks):
        student, earlier = status.student.id, None
        if status.final and student in sent:
            now = Snapshot.of(status.final)
            earlier = next((each for each in sent[student][::-1] if each.marks.differs(now)), None)
        facts[student] = PageFacts(status, rubrics.get(student, {}), earlier)
    return facts


def _write(assignment: Assignment, due: dict[str, tuple[PageFacts, list[Path], str]]) -> None:
    # Not loaded for a run that changes nothing.
    from logitlab.feedback.content import StudentFeedback
    from logitlab.feedback.page import render_page

    course = assignment.course
    mode = course.config.GenerateFeedback.get("permissions", course.directory.groupshared and 664)

    def write(student: str) -> None:
        facts, pages, stamp = due[student]
        content = render_page(StudentFeedback(assignment, facts))
        folder = course.feedback(student, assignment.name)
        for old in set(folder.glob("*.html")).difference(pages):
            old.unlink()
        for page in pages:
            write_atomically(page, content.encode(errors="replace"))
            if mode:
                page.chmod(int(str(mode), 8))
        write_atomically(folder / STAMP_FILE, _with_sizes(stamp, pages))

    list(in_parallel(write, due))


def _pages(assignment: Assignment, student: str) -> list[Path]:
    """Return the page's paths: each name that nbgrader's exchange could be asked for."""
    course, names = assignment.course, set(assignment.masters)
    if came_by_exchange(course, student, assignment.name):
        names.update(
            path.stem for path in course.submitted(student, assignment.name).glob("*.ipynb")
        )
    return [course.feedback(student, assignment.name) / f"{name}.html" for name in sorted(names)]


def _with_sizes(stamp: str, pages: list[Path]) -> bytes:
    """Add the pages' sizes, so that one that is deleted or overwritten is written again."""
    return digest([stamp, *(str(p.is_file() and p.stat().st_size) for p in pages)]).encode()


def came_by_exchange(course: Course, student: str, assignment: str) -> bool:
    return all((course.autograded(student, assignment) / name).is_file() for name in EXCHANGE_FILES)


def _add_exchange_files(graded: Path, folder: Path) -> None:
    """Give the folder the exchange's files, without which nbgrader's release stops there."""
    for name in EXCHANGE_FILES:
        present = _content(folder / name)
        # With a made-up secret, the page is released under a name that nobody can ask for.
        made_up = present if present and present.startswith(NO_ADDRESS) else None
        content = _content(graded / name) or made_up or NO_ADDRESS + secrets.token_hex().encode()
        if content != present:
            write_atomically(folder / name, content)


def copy_exchange_files(source: Path, target: Path) -> None:
    for name in EXCHANGE_FILES:
        content = _content(source / name)
        if content is None:
            (target / name).unlink(missing_ok=True)
        elif content != _content(target / name):
            write_atomically(target / name, content)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None
