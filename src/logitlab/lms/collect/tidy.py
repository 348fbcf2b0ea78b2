"""From what a student uploaded to the folder that is graded."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.generated import is_generated
from logitlab.course.submission import TIMESTAMP_FILE, Submission
from logitlab.lms.collect.archive import Unusable
from logitlab.submission.match_files import match_files

Parts = tuple[str, ...]
MAX_VERSIONS = 10


@dataclass(frozen=True)
class Version:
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
        """The files to keep, and the choices that a person should know about."""
        versions: dict[str, list[Version]] = defaultdict(list)
        rest: list[tuple[Parts, bytes]] = []
        unusable: list[str] = []
        own = [each for each in uploaded if not self._is_the_courses(*each)]
        notebooks = sum(map(may_be_notebook, own))
        for parts, content in own:
            if notebooks == 1 and self._notebooks == [parts[-1]]:
                # With nothing to rename or choose between, reading it is left to the grader.
                versions[parts[-1]].append(Version(parts, content, 0))
            elif not may_be_notebook((parts, content)):
                rest.append((parts, content))
            else:
                found = match_files(self._assignment, Submission({"/".join(parts): content}))
                unusable += found.unusable
                for notebook, candidate in found.chosen.items():
                    versions[f"{notebook}.ipynb"].append(
                        Version(parts, content, candidate.merit[0])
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

        taken = FreeNames([*files, TIMESTAMP_FILE])
        for parts, content in rest:
            # What lay beside the notebook stays beside it, so that imports still work.
            inside = parts[len(home) :] if home and parts[:-1][: len(home)] == home else parts
            # A time that came with the upload is the student's claim, not a record.
            if inside[-1].casefold() != TIMESTAMP_FILE:
                files[taken.free(inside)] = content
        return files, notes

    def _is_the_courses(self, parts: Parts, content: bytes) -> bool:
        in_place = any(parts[start:] in self._support for start in range(len(parts)))
        in_place = in_place or is_generated("/".join(parts), self._assignment.lab)
        return "deps" not in parts and (in_place or (parts[-1], content) in self._copies)


def may_be_notebook(file: tuple[Parts, bytes]) -> bool:
    parts, content = file
    return parts[-1].lower().endswith(".ipynb") or b'"cells"' in content


def _best_first(name: str, candidates: list[Version]) -> list[Version]:
    """Most answers first, then the course's own name. Repeats and unused blanks are dropped."""
    ranked = sorted(candidates, key=lambda v: (-v.answered, v.parts[-1] != name, v.parts))
    distinct: dict[bytes, Version] = {}
    for version in ranked:
        if version.answered or not distinct:
            distinct.setdefault(version.content, version)
    if len(distinct) > MAX_VERSIONS:
        raise Unusable(
            f"it holds {len(distinct)} versions of {name}. Is it several students' work?"
        )
    return list(distinct.values())


def _explain(name: str, chosen: Version, others: list[Version]) -> str:
    tied = others[0].answered == chosen.answered
    why = "though it has no more answers" if tied else "because it has the most answers"
    return f"Filed {chosen} as {name}, {why}. Also kept: {', '.join(map(str, others))}."


class FreeNames:
    """Hands out paths that clash with no earlier file or folder, whatever their case."""

    def __init__(self, files: list[str]) -> None:
        self._files = {name.casefold() for name in files}
        self._folders: set[str] = set()

    def free(self, parts: Parts) -> str:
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
