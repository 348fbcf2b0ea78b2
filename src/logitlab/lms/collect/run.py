"""The `collect` command: from one download to the folders under submitted/."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import mode

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import BRIGHTSPACE, ILIAS, MOODLE, PLAIN, People, Person
from logitlab.course.receipt import receipt_or_empty
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.students import is_temporary, read_students, save_students
from logitlab.lms import moodle
from logitlab.lms.collect.archive import Unpacker, UnusableUpload, open_download
from logitlab.lms.collect.filing import (
    NEW,
    RESUBMITTED,
    UNCHANGED,
    carry_over,
    file_work,
    recover_folders,
)
from logitlab.lms.collect.formats import Upload, split_download
from logitlab.lms.collect.identity import StudentIds
from logitlab.lms.collect.tidy import Tidier, other_assignment
from logitlab.lms.roster import Roster, read_roster
from logitlab.support.errors import CourseError
from logitlab.support.listing import section
from logitlab.support.sheet import squash
from logitlab.support.times import parse_time, to_utc

SOURCES = {PLAIN: "a plain folder", ILIAS: "an ILIAS download"}


@dataclass
class CollectResult:
    system: str
    filed: dict[str, list[Person]] = field(default_factory=lambda: defaultdict(list))
    """Students by what happened to their folder: new, resubmitted or unchanged."""
    notes: list[tuple[Person, str]] = field(default_factory=list)
    missing: list[Person] = field(default_factory=list)
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """Return what `collect` prints."""
        filed = self.filed
        source = SOURCES.get(self.system, f"a {self.system} download")
        counts = ", ".join(f"{len(filed[each])} {each}" for each in (NEW, RESUBMITTED, UNCHANGED))
        return [
            *section("New", [", ".join(person.id for person in filed[NEW])], len(filed[NEW])),
            *section("Resubmitted, with the old work in submitted/.replaced", filed[RESUBMITTED]),
            *section("To check", [f"{person}: {note}" for person, note in self.notes]),
            *section("Missing", self.missing),
            *section("Not placed", [f"{name}: {why}." for name, why in self.unplaced]),
            *self.advice,
            f"Collected from {source}: {counts}; {len(self.missing)} missing, "
            f"{len(self.unplaced)} not placed.",
        ]


@dataclass
class IdentifiedUpload:
    upload: Upload
    student: Person
    listed: Person | None
    """Their entry on the roster."""


def collect(course: Course, assignment: str, path: Path, roster_path: Path | None) -> CollectResult:
    course.require(assignment)
    if course.submitted(".", ".").resolve().is_relative_to(path.resolve()):
        raise CourseError(f"{path} is or holds this course's submitted/. Give the download.")
    roster = read_roster(roster_path) if roster_path else None
    with course.exclusively(), open_download(path) as members:
        recover_folders(course, assignment)
        collector = Collector(course, assignment, roster)
        work, people = collector.assignment, roster.people if roster else None
        download = split_download(members, people, collector.students, work)
        if not download.uploads:
            raise CourseError(
                f"{path} holds no work. Expected an LMS's download, or a folder, notebook or zip "
                "for each student."
            )
        if other := other_assignment(work, (each.members for each in download.uploads)):
            raise CourseError(
                f"{path} looks like the assignment {other}, and none of its work is "
                f"{assignment}'s. Nothing was collected."
            )
        result = CollectResult(mode(each.receipt.system for each in download.uploads))
        result.unplaced += [(each.path, "its name doesn't say whose") for each in download.strays]
        collector.file_all(collector.identify(download.uploads, result), result)
        return result


class Collector:
    def __init__(self, course: Course, assignment: str, roster: Roster | None) -> None:
        self.course, self.name, self.roster = course, assignment, roster
        self.deadlines = Deadlines.of(course)
        self.zone = self.deadlines.timezone
        self.assignment = Assignment(course, assignment)
        self.tidier = Tidier(self.assignment)
        self.students = People(read_students(course).values())
        self.receipts = {
            student: receipt_or_empty(course.submitted(student, assignment))
            for student in course.students(assignment)
        }
        people = roster.people if roster else None
        self.teams = {squash(p.group): p for p in people.all if p.group} if people else {}
        self.ids = StudentIds(assignment, people, self.students, self.receipts)

    def identify(self, uploads: list[Upload], result: CollectResult) -> list[IdentifiedUpload]:
        """Return the uploads that each belong to one student, and report the others."""
        placed = []
        for upload in uploads:
            try:
                placed.append(IdentifiedUpload(upload, *self.ids.of(upload)))
            except UnusableUpload as error:
                result.unplaced.append((upload.label, str(error)))
        # Case counts as no difference, because on Windows and macOS it makes none to a folder.
        claims = Counter(each.student.id.casefold() for each in placed)
        for each in placed:
            if claims[each.student.id.casefold()] > 1:
                reason = f"other work in the download is also {each.student.id}'s"
                result.unplaced.append((each.upload.label, reason))
        return [each for each in placed if claims[each.student.id.casefold()] == 1]

    def file_all(self, placed: list[IdentifiedUpload], result: CollectResult) -> None:
        if self.roster and placed and all(map(self._is_off_the_roster, placed)):
            sheet = (
                "this assignment's grading worksheet"
                if result.system == MOODLE
                else "the gradebook"
            )
            raise CourseError(
                f"Nobody in the download is on {self.roster.sheet.path}, so nothing was collected. "
                f"Give {sheet} from {result.system} as the roster."
            )
        has_times = result.system != MOODLE and any(each.upload.receipt.modified for each in placed)
        if has_times and self.deadlines.penalises and not self.zone:
            raise CourseError(
                "The times in this download name no zone, and late work costs marks. Set "
                "c.Deadlines.timezone to that of the LMS. Nothing was collected."
            )
        matched = {each.listed for each in placed}
        listed = self.roster.people.all if self.roster and placed else []
        absent = [self.ids.on_record(each) for each in listed if each not in matched]
        save_students(self.course, [*filter(None, absent), *(each.student for each in placed)])
        for each in placed:
            try:
                self._file(each, result)
            except UnusableUpload as error:
                result.unplaced.append((each.upload.label, str(error)))
            except OSError as error:
                result.unplaced.append((each.upload.label, f"it can't be filed: {error}"))
        if not any(receipt.anonymous for receipt in self.receipts.values()):
            result.missing = self._missing()
        result.advice = self._advice(result.system, has_times)

    def _is_off_the_roster(self, placed: IdentifiedUpload) -> bool:
        receipt = placed.upload.receipt
        explained = placed.listed or receipt.anonymous or receipt.is_team
        return bool(self.roster and not explained and squash(receipt.name) not in self.teams)

    def _file(self, placed: IdentifiedUpload, result: CollectResult) -> None:
        upload, student = placed.upload, placed.student.id
        if upload.receipt.system == MOODLE and not placed.listed:
            upload.receipt.is_team |= squash(upload.receipt.name) in self.teams
        time = self._time(placed)
        files, choices = self._tidied(upload)
        for attempt in upload.earlier:
            with suppress(UnusableUpload):
                files = carry_over(self.assignment, files, self._tidied(attempt)[0], upload.receipt)
        earlier = self.receipts.get(student)
        done = file_work(self.assignment, student, files, upload.receipt, earlier, time)
        self.receipts[student] = upload.receipt
        result.filed[done].append(placed.student)
        result.notes += [(placed.student, note) for note in choices + upload.receipt.notes]
        if self._is_off_the_roster(placed):
            result.notes.append((placed.student, "Not on the roster."))

    def _tidied(self, upload: Upload) -> tuple[dict[str, bytes], list[str]]:
        unpacker = Unpacker()
        unpacker.add(upload.members)
        upload.receipt.notes += unpacker.notes
        return self.tidier.tidy(unpacker.files)

    def _time(self, placed: IdentifiedUpload) -> datetime | None:
        """Return when the work was handed in, in UTC, if the download or the roster says."""
        receipt = placed.upload.receipt
        if placed.upload.is_named_by_id:
            return self._time_in_folder(placed.upload)
        if receipt.modified and self.zone:
            try:
                return to_utc(datetime.fromisoformat(receipt.modified), self.zone)
            except ValueError as error:
                receipt.notes.append(f"Its time, {receipt.modified}, {error}.")
        if receipt.system == MOODLE and self.roster and self.roster.system == MOODLE:
            person = placed.listed or self.teams.get(squash(receipt.name))
            if person and person.row:
                return moodle.read_timing(self.roster.sheet, person.row, self.zone, receipt)
        return None

    def _time_in_folder(self, upload: Upload) -> datetime | None:
        """Take an nbgrader-style folder's own assignment and timestamp, and nothing else of it."""
        if own := [each for each in upload.members if each.parts[:-1][:1] == (self.name,)]:
            others = set(self.course.assignments())
            rest = [each for each in upload.members if each.parts[0] not in others]
            upload.members = [each.moved(*each.parts[1:]) for each in own] + rest
        for member in upload.members:
            if member.parts == (TIMESTAMP_FILE,) and member.size < 1000:
                text = member.read().decode("utf-8-sig", errors="replace").strip()
                try:
                    return parse_time(text, "UTC")
                except ValueError as error:
                    raise UnusableUpload(f"its {TIMESTAMP_FILE}, {text[:60]!r}, {error}") from None
        return None

    def _missing(self) -> list[Person]:
        if not self.roster:
            if any(map(is_temporary, self.receipts)):
                return []
            lasting = (each for each in self.students.all if not is_temporary(each.id))
            return [each for each in lasting if each.id not in self.receipts]
        people = self.roster.people
        known = read_students(self.course)
        filed = (receipt.person(known.get(s) or Person(s)) for s, receipt in self.receipts.items())
        present = set(map(people.identify, filed))
        teams = {squash(r.name) for r in self.receipts.values() if r.system == MOODLE}
        present |= {each for each in people.all if each.group and squash(each.group) in teams}
        return [each for each in people.all if each not in present]

    def _advice(self, system: str, has_times: bool) -> list[str]:
        if has_times and not self.zone:
            return ["Times were not read: set c.Deadlines.timezone, then run collect again."]
        if system != MOODLE:
            if system == BRIGHTSPACE and self.roster and not self.roster.people.all[0].name:
                return ["Brightspace's download gives names, so export the sheet with them."]
            return [] if self.roster else ["Add --roster SHEET to check against the class list."]
        if not self.roster or self.roster.system != MOODLE:
            return [
                "Moodle's numbers change with each assignment, and its zip has no times. "
                "For lasting ids and lateness, give the grading worksheet as --roster."
            ]
        if self.roster.sheet.column(moodle.MODIFIED) is None:
            return ["Times were not read: that needs the worksheet in English."]
        if self.zone:
            return []
        return [
            "Times were not read: set c.Deadlines.timezone to Moodle's, "
            "then run collect again with the worksheet."
        ]
