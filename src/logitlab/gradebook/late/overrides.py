"""The times, extensions and waivers in the config and the late sheet, by student."""

import difflib
import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from logitlab.course.folder import CONFIG_FILE
from logitlab.course.people import MOODLE, People, Person
from logitlab.course.receipt import Receipt
from logitlab.gradebook.late.lateness import LateOverride
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import OVERRIDE_COLUMNS, LateRow, LateSheet
from logitlab.support.errors import CourseError
from logitlab.support.times import parse_span, parse_time

YES, NO = ("yes", "y", "x", "true", "1", "waive", "waived"), ("no", "n", "false", "0")


class LateOverrides:
    def __init__(self, students: dict[str, Person], receipts: dict[str, Receipt]) -> None:
        self._students, self._receipts = students, receipts
        self.of: dict[str, LateOverride] = defaultdict(LateOverride)
        self.unknown_ids: dict[str, str] = {}
        """Each id that fits no student, with where it is written and the closest that does."""
        self.asked: set[str] = set()
        """Those who have a row on the sheet for their present work."""

    def add_settings(self, settings: Deadlines, assignment: str, due: datetime | None) -> None:
        for typed, days in settings.days_late.get(assignment, {}).items():
            self._override(self._find([str(typed)], "c.Deadlines.days_late"), days=days)
        for typed, text in settings.extensions.get(assignment, {}).items():
            student, span = self._find([str(typed)], "c.Deadlines.extensions"), parse_span(text)
            has_due = due or self._receipts.get(student, Receipt()).due
            if span is not None and not has_due and self.of[student].days is None:
                raise CourseError(
                    f"{CONFIG_FILE}: {typed} has {text} more, but {assignment} has no due date."
                )
            extension = settings.time(text, "extensions") if span is None else span
            self._override(student, extension=extension)

    def add_sheet(self, sheet: LateSheet, zone: str, due: datetime | None) -> None:
        """Add its rows. A later one overrides an earlier one, and any row overrides the config."""
        for row in sheet.rows():
            said = read_override(row, zone, due)
            student = self._find(row.ids, row.where, matters=bool(said))
            version = self._receipts.get(student, Receipt()).version
            if row.cells["version"] in ("", version):
                self.asked.add(student)
            else:
                # The work has been handed in again, at another time.
                said = {field: said[field] for field in said.keys() - {"time", "days"}}
            self._override(student, **said)

    def _override(self, student: str, **said: Any) -> None:
        self.of[student] = replace(self.of[student], **said)

    def _find(self, ids: list[str], where: str, matters: bool = True) -> str:
        for typed in ids:
            found = [self._students[typed]] if typed in self._students else []
            if len(found := found or self._people.candidates(Person(typed))) == 1:
                return found[0].id
        if matters:
            self.unknown_ids[ids[0]] = f"{ids[0]}{self._suggestion(ids[0])} in {where}"
        return ids[0]

    @cached_property
    def _people(self) -> People:
        def with_participant(person: Person) -> Person:
            receipt = self._receipts.get(person.id, Receipt())
            numbers = receipt.number, f"Participant {receipt.number}"
            if receipt.system != MOODLE or receipt.is_team:
                return person
            return replace(person, other_ids=(*person.other_ids, *numbers))

        return People(map(with_participant, self._students.values()))

    def _suggestion(self, unknown: str) -> str:
        ids = {key: person.id for person in self._people.all for key in sorted(person.keys)}
        # A login is too short to count as close to its own email address.
        spellings = {key.partition("@")[0]: student for key, student in ids.items()} | ids
        close = difflib.get_close_matches(unknown.casefold(), spellings, n=1)
        return f" (the closest is {spellings[close[0]]})" if close else ""


def read_override(row: LateRow, zone: str, due: datetime | None) -> dict[str, Any]:
    """Return the fields of a `LateOverride` that this row sets."""
    if row.cells["submitted"] and row.cells["days_late"]:
        raise CourseError(f"{row.where}: give either submitted or days_late, and not both.")
    said: dict[str, Any] = {}
    for heading in OVERRIDE_COLUMNS:
        if any(map(str.isalnum, text := row.cells[heading])):
            try:
                said |= _read_cell(heading, text, zone, due)
            except ValueError as error:
                raise CourseError(f"{row.where}: {heading} {text!r} {error}.") from None
    return said


def _read_cell(heading: str, text: str, zone: str, due: datetime | None) -> dict[str, Any]:
    if heading == "submitted":
        return {"time": parse_time(text, zone, due), "days": None}
    if heading == "days_late":
        if not (days := re.fullmatch(r"(\d{1,4}(?:[.,]\d\d?)?)(?: days?)?", text.lower())):
            raise ValueError("is not a number of days")
        return {"days": float(days[1].replace(",", ".")), "time": None}
    if heading == "extension":
        if re.fullmatch(r"[\d.,]{1,5}", text):
            raise ValueError(f"has no unit. Write '{text} days' or '{text} hours'")
        span = parse_span(text)
        return {"extension": parse_time(text, zone, due) if span is None else span}
    if text.lower() not in YES + NO:
        raise ValueError("is neither yes nor no")
    return {"waived": text.lower() in YES}
