"""Flags: what a person should look at in a submission. To add one, add a `FlagKind`."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class FlagRule:
    wording: str
    is_about_upload: bool = False
    """Whether it follows from the files alone, and so tells nothing of a hidden test."""
    holds_back: bool = False
    """Whether the mark waits for a person to clear it."""


class FlagKind(enum.Enum):
    """result.json stores a kind by its name."""

    UNUSABLE_FILE = FlagRule("{detail}", is_about_upload=True)
    MERGED = FlagRule("{file} was found in {detail}, merged with another.", is_about_upload=True)
    OTHER_VERSIONS = FlagRule("{detail}.", is_about_upload=True)
    NOT_HANDED_IN = FlagRule("{file} wasn't handed in, so it gets 0.", is_about_upload=True)
    NO_MARK = FlagRule("{file} has no mark. {detail}", is_about_upload=True)
    ANSWERS_MISSING = FlagRule(
        "No cell was found for these answers: {cells}.", is_about_upload=True
    )
    ANSWERS_INFERRED = FlagRule(
        "These answers were found by their content, not in their own cells: {cells}.",
        is_about_upload=True,
    )
    ANSWERS_REPEATED = FlagRule(
        "These answers appear more than once, and were run from top to bottom: {cells}.",
        is_about_upload=True,
    )
    ANSWERS_RETYPED = FlagRule(
        "These answers' cell type was changed, and has been put back: {cells}.",
        is_about_upload=True,
    )
    GIVEN_EDITED = FlagRule(
        "These given cells were edited, and have been put back: {cells}.", is_about_upload=True
    )
    ANSWERS_MOVED = FlagRule("These answers were found in {detail}: {cells}.", is_about_upload=True)
    GIVEN_MOVED = FlagRule(
        "Given cells were moved or deleted, so added cells may have run out of turn.",
        is_about_upload=True,
    )
    ANSWERED_ELSEWHERE = FlagRule(
        "Not answered in place: {cells}. That work may be in {detail}.", is_about_upload=True
    )

    GRADER_FAILED = FlagRule("The grader failed, so there is no mark: {detail}")
    REARRANGED = FlagRule("These tests were marked {detail}: {cells}.")
    DATA_CHANGED = FlagRule("{cells} lost marks, and uses {detail}, which an added cell changes.")
    FIRST_CAUSE = FlagRule("These tests fail only because of {detail}: {cells}.")
    REFERENCE_FAILS = FlagRule("The course's own answer loses marks in {cells} too.")
    STOPPED = FlagRule("Code {detail} in: {cells}.")
    STOPPED_WITH_LOSS = FlagRule("Code {detail} in: {cells}.", holds_back=True)
    MISSING_PACKAGE = FlagRule("It imports {detail}, which grading doesn't have.", holds_back=True)
    REFUSED = FlagRule(
        "{cells} raised {detail}, so it may need a file or a right that grading doesn't offer.",
        holds_back=True,
    )
    NEEDS_KERNEL = FlagRule("It needs {detail}, which grading didn't offer.", holds_back=True)
    NEWER_PYTHON = FlagRule(
        "It uses {detail}, which the grader's Python lacks. Install logitlab on a newer Python "
        "and grade it again with --force, or mark it by hand.",
        holds_back=True,
    )
    UNGRADED_WORK = FlagRule(
        "{detail} wasn't graded, and may have answers to {cells}. If it has, copy them into the "
        "submitted notebook and grade again.",
        holds_back=True,
    )
    SEARCH_FAILED = FlagRule(
        "The search for a small slip in {cells} didn't finish, so see whether it deserves part "
        "marks.",
        holds_back=True,
    )

    MARKED_ON_OLDER_WORK = FlagRule("Marked by hand on an older version: {cells}.")
    MARKED_OUT_OF_OTHER = FlagRule("Marked by hand out of another maximum: {cells}.")
    OVERTAKEN = FlagRule("The tests now give more than the mark by hand, which stands: {cells}.")
    OLDER_COMMENT = FlagRule(
        "Commented on an older version, so the student isn't shown it: {cells}."
    )
    COLLECT_NOTE = FlagRule("{detail}")
    LATE_NOTE = FlagRule("{detail}")  # noqa: PIE796

    # Formats 1 and 2 of result.json hold only sentences.
    SENTENCE = FlagRule("{detail}")  # noqa: PIE796
    UPLOAD_SENTENCE = FlagRule("{detail}", is_about_upload=True)  # noqa: PIE796

    def __reduce_ex__(self, _protocol: object) -> tuple[Any, ...]:
        # By name, since a copy of a rule doesn't equal it.
        return getattr, (FlagKind, self.name)


@dataclass(frozen=True)
class Flag:
    kind: FlagKind
    notebook: str = ""
    """Empty where it is about the whole submission."""
    cells: tuple[str, ...] = ()
    """Grade ids."""
    detail: str = ""

    @property
    def holds_back(self) -> bool:
        return self.kind.value.holds_back

    @property
    def is_about_upload(self) -> bool:
        return self.kind.value.is_about_upload

    def words(self, titles: Mapping[str, str]) -> str:
        """Return the flag as a sentence. `titles` has what people call its cells."""
        wording, file = self.kind.value.wording, f"{self.notebook}.ipynb"
        cells = ", ".join(f"“{titles[each]}”" if each in titles else each for each in self.cells)
        sentence = wording.format(file=file, cells=cells, detail=self.detail)
        return f"{file}: {sentence}" if self.notebook and "{file}" not in wording else sentence

    def __str__(self) -> str:
        return self.words({})

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"kind": self.kind.name}

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Flag":
        kind = FlagKind[stored["kind"]]
        return cls(kind, stored["notebook"], tuple(stored["cells"]), stored["detail"])
