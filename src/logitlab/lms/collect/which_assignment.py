"""Checking, before anything is filed, that a download is this assignment's work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from logitlab.course.assignment import Assignment
from logitlab.course.submission import Submission
from logitlab.lms.collect.archive import Unpacker, Unusable
from logitlab.lms.collect.layout import Bundle
from logitlab.lms.collect.tidy import may_be_notebook
from logitlab.submission.match_files import CLEAR_LIKENESS, match_files
from logitlab.support.errors import CourseError


def has_notebook(bundle: Bundle) -> bool:
    named = any(member.path.lower().endswith(".ipynb") for member in bundle.members)
    return named or any(_notebooks(bundle))


def other_assignment(assignment: Assignment, bundles: list[Bundle]) -> str | None:
    """The assignment that a download looks like, if none of its work is this one's."""
    others: list[Assignment] | None = None
    votes: Counter[str] = Counter()
    for notebook in _readable_notebooks(bundles):
        own = _likeness(assignment, notebook)
        if own >= CLEAR_LIKENESS:
            return None
        others = list(_others(assignment)) if others is None else others
        best, name = max(((_likeness(o, notebook), o.name) for o in others), default=(0, ""))
        if best > own:
            votes[name] += 1
        elif own:
            return None
    return votes.most_common(1)[0][0] if votes else None


def _notebooks(bundle: Bundle) -> list[Submission]:
    unpacker = Unpacker()
    unpacker.add(bundle.members)
    found = filter(may_be_notebook, unpacker.files)
    return [Submission({"/".join(parts): content}) for parts, content in found]


def _readable_notebooks(bundles: list[Bundle]) -> Iterator[Submission]:
    for bundle in bundles:
        with suppress(Unusable):  # Filing reports it.
            yield from _notebooks(bundle)


def _others(assignment: Assignment) -> Iterator[Assignment]:
    for name in assignment.course.assignments():
        # Next week's half-written assignment must not stop this week's collection.
        with suppress(CourseError):
            if name != assignment.name and (other := Assignment(assignment.course, name)).released:
                yield other


def _likeness(assignment: Assignment, notebook: Submission) -> float:
    found = match_files(assignment, notebook).chosen.values()
    return max((candidate.likeness for candidate in found), default=0)
