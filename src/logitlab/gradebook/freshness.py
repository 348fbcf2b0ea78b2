"""Whether the gradebook's marks are those of the work and the tests as they now stand."""

from concurrent.futures import ThreadPoolExecutor
from itertools import compress

from logitlab.course.assignment import Assignment
from logitlab.course.record import read_record
from logitlab.course.submission import read_submission
from logitlab.gradebook.marks import Marks

READERS = 3


def outdated(assignment: Assignment, students: list[str], marks: dict[str, Marks]) -> list[str]:
    """Those whose submission isn't graded, or has changed since, as may have the tests."""

    def is_due(student: str) -> bool:
        return student not in marks or not _is_graded(assignment, student, marks[student])

    # Most of this is reading and hashing, which threads can share.
    with ThreadPoolExecutor(READERS) as readers:
        return list(compress(students, readers.map(is_due, students)))


def _is_graded(assignment: Assignment, student: str, marks: Marks) -> bool:
    record = read_record(assignment.course, student, assignment.name)
    if record is None:
        return False
    # The gradebook may have been replaced, or written by nbgrader's own autograder, since.
    recorded = {(result.notebook, result.cell): result.score for result in record.results}
    if any(recorded.get(key, "absent") != cell.auto for key, cell in marks.cells.items()):
        return False
    return record.inputs == read_submission(assignment, student).inputs(assignment)
