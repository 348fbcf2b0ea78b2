"""Choosing which of a student's uploaded files to keep, and under which names."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.generated import is_generated
from logitlab.course.submission import TIMESTAMP_FILE, Submission, escape_reserved
from logitlab.lms.collect.archive import Member, Unpacker, UnusableUpload
from logitlab.submission.match_files import CLEAR_LIKENESS, match_files
from logitlab.support.errors import CourseError

Parts = tuple[str, ...]
MAX_VERSIONS = 10
# Windows allows 260 characters, which include the course's folder and the student's id.
MAX_PATH_BYTES, SHORT_NAME_BYTES = 120, 60
LONG_PATHS = "long-paths"


@dataclass(frozen=True)
class NotebookCopy:
    """One of a student's notebooks, which is a copy of one of the course's."""

    parts: Parts
    content: bytes
    answered: int

    def __str__(self) -> str:
        return "/".join(self.parts)


class Tidier:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.names = list(assignment.masters)
        self._notebooks = [f"{name}.ipynb" for name in self.names]
        self._support = {(*name.split("/"),) for name in assignment.support}
        self._copies = {(PurePosixPath(n).name, c) for n, c in assignment.support.items() if c}

    def tidy(self, uploaded: list[tuple[Parts, bytes]]) -> tuple[dict[str, bytes], list[str]]:
        """Return the files to keep, and the choices that a person should know about."""
        versions: dict[str, list[NotebookCopy]] = defaultdict(list)
        rest: list[tuple[Parts, bytes]] = []
        unusable: list[str] = []
        own = [each for each in uploaded if not self._is_the_courses(*each)]
        notebooks = sum(map(may_be_notebook, own))
        for parts, content in own:
            if notebooks == 1 and self._notebooks == [parts[-1]]:
                # With nothing to rename or choose between, reading it is left to the grader.
                versions[parts[-1]].append(NotebookCopy(parts, content, 0))
            elif not may_be_notebook((parts, content)):
                rest.append((parts, content))
            else:
                found = match_files(self._assignment, Submission({"/".join(parts): content}))
                unusable += found.unusable
                for notebook, candidate in found.chosen.items():
                    versions[f"{notebook}.ipynb"].append(
                        NotebookCopy(parts, content, candidate.answered)
                    )
                if not found.chosen:
                    rest.append((parts, content))

        files, notes, home = {}, [], None
        for name, candidates in versions.items():
            chosen, *others = _best_first(name, candidates)
            files[name] = chosen.content
            home = home or chosen.parts[:-1]
            rest += [(other.parts, other.content) for other in others]
            if others:
                notes.append(_explain(name, chosen, others))
        if missing := " or ".join(name for name in self._notebooks if name not in files):
            notes.append(" ".join([*unusable, f"No usable file is recognisably {missing}."]))

        paths = UniquePaths([*files, TIMESTAMP_FILE])
        shortened = 0
        for parts, content in rest:
            # What lay beside the notebook stays beside it, so that imports still work.
            inside = parts[len(home) :] if home and parts[:-1][: len(home)] == home else parts
            if len(os.fsencode("/".join(inside))) > MAX_PATH_BYTES:
                end = os.fsencode(inside[-1])[-SHORT_NAME_BYTES:].decode(errors="ignore")
                inside = (LONG_PATHS, os.fsdecode(end.lstrip(".").encode()) or "_")
                shortened += 1
            # A time that came with the upload is the student's claim, not a record.
            if inside[-1].casefold() != TIMESTAMP_FILE:
                files[paths.claim(tuple(map(escape_reserved, inside)))] = content
        if shortened:
            notes.append(f"Files whose paths were too long are in {LONG_PATHS}/: {shortened}.")
        return files, notes

    def _is_the_courses(self, parts: Parts, content: bytes) -> bool:
        in_place = any(parts[start:] in self._support for start in range(len(parts)))
        in_place = in_place or is_generated("/".join(parts), self._assignment.lab)
        return "deps" not in parts and (in_place or (parts[-1], content) in self._copies)


def may_be_notebook(file: tuple[Parts, bytes]) -> bool:
    parts, content = file
    return parts[-1].lower().endswith(".ipynb") or b'"cells"' in content


def _best_first(name: str, candidates: list[NotebookCopy]) -> list[NotebookCopy]:
    """Sort by most answers, then by the course's own name. Drop repeats and unused blanks."""
    ranked = sorted(candidates, key=lambda v: (-v.answered, v.parts[-1] != name, v.parts))
    distinct: dict[bytes, NotebookCopy] = {}
    for version in ranked:
        if version.answered or not distinct:
            distinct.setdefault(version.content, version)
    if len(distinct) > MAX_VERSIONS:
        raise UnusableUpload(
            f"it holds {len(distinct)} versions of {name}. Is it several students' work?"
        )
    return list(distinct.values())


def _explain(name: str, chosen: NotebookCopy, others: list[NotebookCopy]) -> str:
    tied = others[0].answered == chosen.answered
    why = "though it has no more answers" if tied else "because it has the most answers"
    return f"Filed {chosen} as {name}, {why}. Also kept: {', '.join(map(str, others))}."


class UniquePaths:
    """Hands out paths that clash with no earlier file or folder, whatever their case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._files = {name.casefold() for name in taken}
        self._folders = {str(each) for name in self._files for each in PurePosixPath(name).parents}

    def claim(self, parts: Parts) -> str:
        path = PurePosixPath()
        for depth, part in enumerate(parts, 1):
            is_file = depth == len(parts)
            wanted = path / part
            numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in count(2))
            for path in chain([wanted], numbered):
                key = str(path).casefold()
                if key not in self._files and not (is_file and key in self._folders):
                    break
            (self._files if is_file else self._folders).add(key)
        return str(path)


def notebooks_in(members: list[Member]) -> list[Submission]:
    """Return each file that may be a notebook, as a submission of its own."""
    unpacker = Unpacker()
    unpacker.add(members)
    found = filter(may_be_notebook, unpacker.files)
    return [Submission({"/".join(parts): content}) for parts, content in found]


def other_assignment(assignment: Assignment, uploads: Iterable[list[Member]]) -> str | None:
    """Return the assignment that the uploads look like, if none of them is this one's."""
    others: list[Assignment] | None = None
    votes: Counter[str] = Counter()
    for members in uploads:
        with suppress(UnusableUpload):  # Filing reports it.
            for notebook in notebooks_in(members):
                own = _likeness(assignment, notebook)
                if own >= CLEAR_LIKENESS:
                    return None
                others = list(_others(assignment)) if others is None else others
                best, name = max(
                    ((_likeness(o, notebook), o.name) for o in others), default=(0, "")
                )
                if best > own:
                    votes[name] += 1
                elif own:
                    return None
    return votes.most_common(1)[0][0] if votes else None


def _others(assignment: Assignment) -> Iterator[Assignment]:
    for name in assignment.course.assignments():
        # Next week's half-written assignment must not stop this week's collection.
        with suppress(CourseError):
            if name != assignment.name and (other := Assignment(assignment.course, name)).released:
                yield other


def _likeness(assignment: Assignment, notebook: Submission) -> float:
    found = match_files(assignment, notebook).chosen.values()
    return max((candidate.likeness for candidate in found), default=0)
