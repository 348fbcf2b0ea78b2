"""Everything about an assignment and the grader that can change a mark, as one digest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from logitlab.checks.names import without_layout
from logitlab.course.catalogue import read_catalogue
from logitlab.course.generated import is_generated
from logitlab.support.files import digest, digest_tree, read_tree

if TYPE_CHECKING:
    from logitlab.course.assignment import Assignment

MARKING_VERSION = 3
"""Raise this in any release that can give the same work another mark. Courses then regrade."""

ROLES = ("grade_id", "grade", "solution", "locked", "task")


def fingerprint(assignment: "Assignment") -> str:
    return digest(
        [
            str(MARKING_VERSION),
            *_notebooks(assignment),
            *_files(assignment),
            digest_tree(read_tree(assignment.course.private / assignment.name)),
            assignment.secrets.seed,
            repr(assignment.limits.trait_values(config=True)),
            *sorted(assignment.students_may_edit),
        ]
    )


def _notebooks(assignment: "Assignment") -> Iterator[str]:
    for name, master in assignment.masters.items():
        yield name
        tidy = without_layout if master.is_python else str
        for cell in assignment.released[name]:
            # Prose decides nothing, and nor does a written question's model answer.
            if cell.is_code or cell.is_manual:
                yield f"{[cell.nbgrader.get(key) or None for key in ROLES]}{cell.points}{cell.tags}"
            if cell.is_code or cell.is_answer:
                yield tidy(assignment.whole_tests[name].get(cell.grade_id, cell.source))
        if not assignment.is_plain:
            # A reference takes the place of a failed answer. A known mistake can limit the credit.
            yield from map(without_layout, master.answers.values())
            mistakes = read_catalogue(assignment.course.private, master).mistakes
            yield from (f"{each.exercise}{each.source}" for each in mistakes if each.zero)
            yield from (f"main {each.exercise}{each.source}" for each in mistakes if each.main)


def _files(assignment: "Assignment") -> Iterator[str | bytes]:
    for name, content in assignment.support.items():
        # The grader writes the generated files itself, so its version stands for them.
        if not (is_generated(name, assignment.lab) or name.endswith("README.md")):
            yield name
            yield without_layout(content.decode("latin-1")) if name.endswith(".py") else content
