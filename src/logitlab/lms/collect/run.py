"""Collecting one download."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import MOODLE, PLAIN, People, Person
from logitlab.course.receipt import read_receipt
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.gradebook.late.deadlines import Deadlines
from logitlab.gradebook.students import is_temporary, read_students, save_students
from logitlab.lms.collect.archive import Unpacker, Unusable, open_download
from logitlab.lms.collect.filing import file_work
from logitlab.lms.collect.identity import Identities
from logitlab.lms.collect.layout import Bundle, sort_download
from logitlab.lms.collect.tidy import Tidier
from logitlab.lms.collect.which_assignment import has_notebook, other_assignment
from logitlab.lms.collect.worksheet import read_timing
from logitlab.lms.moodle import MODIFIED
from logitlab.lms.roster import Roster, read_roster
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash
from logitlab.support.times import parse_time


@dataclass
class Collected:
    system: str
    filed: dict[str, list[Person]] = field(default_factory=lambda: defaultdict(list))
    """Students by what happened to their folder: new, resubmitted or unchanged."""
    notes: list[tuple[Person, str]] = field(default_factory=list)
    missing: list[Person] = field(default_factory=list)
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


@dataclass
class Placed:
    bundle: Bundle
    student: Person
    listed: Person | None


def collect(course: Course, assignment: str, path: Path, roster_path: Path | None) -> Collected:
    course.require(assignment)
    if course.submitted(".", ".").resolve().is_relative_to(path.resolve()):
        raise CourseError(f"{path} is or holds this course's submitted/. Give the download.")
    roster = read_roster(roster_path) if roster_path else None
    with course.exclusively(), open_download(path) as members:
        collector = Collector(course, assignment, roster)
        known = [*collector.students.all, *(roster.people.all if roster else [])]
        names = {assignment, *collector.tidier.names}
        download = sort_download(members, known, names)
        if not download.bundles:
            raise CourseError(
                f"{path} holds no work. Expected a Canvas or Moodle download, or a folder, "
                "notebook or zip for each student, named after their id."
            )
        if other := other_assignment(collector.assignment, download.bundles):
            raise CourseError(
                f"{path} looks like the assignment {other}, and none of its work is "
                f"{assignment}'s. Nothing was collected."
            )
        result = Collected(download.system)
        result.unplaced += [(each.path, "its name doesn't say whose") for each in download.strays]
        collector.file_all(collector.place(download.bundles, result), result)
        return result


class Collector:
    def __init__(self, course: Course, assignment: str, roster: Roster | None) -> None:
        self.course, self.name, self.roster = course, assignment, roster
        self.zone = Deadlines.of(course).timezone
        self.assignment = Assignment(course, assignment)
        self.tidier = Tidier(self.assignment)
        self.students = People(read_students(course).values())
        self.receipts = {
            student: read_receipt(course.submitted(student, assignment))
            for student in course.students(assignment)
        }
        people = roster.people if roster else None
        self.teams = {squash(p.group): p for p in people.all if p.group} if people else {}
        notebooks = self.tidier.names
        self.identities = Identities(assignment, notebooks, people, self.students, self.receipts)

    def place(self, bundles: list[Bundle], result: Collected) -> list[Placed]:
        placed = []
        for bundle in bundles:
            try:
                student, listed = self.identities.of(bundle)
                vouched_for = (
                    bundle.receipt.system != PLAIN or listed or self.students.identify(student)
                )
                if not (vouched_for or has_notebook(bundle)):
                    raise Unusable("it holds no notebook, and no student has that id")
                placed.append(Placed(bundle, student, listed))
            except Unusable as error:
                result.unplaced.append((_label(bundle), str(error)))
        # Case counts as no difference, because on Windows and macOS it makes none to a folder.
        claims = Counter(each.student.id.casefold() for each in placed)
        for each in placed:
            if claims[each.student.id.casefold()] > 1:
                reason = f"other work in the download is also {each.student.id}'s"
                result.unplaced.append((_label(each.bundle), reason))
        return [each for each in placed if claims[each.student.id.casefold()] == 1]

    def file_all(self, placed: list[Placed], result: Collected) -> None:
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
        matched = {each.listed for each in placed}
        listed = self.roster.people.all if self.roster and placed else []
        absent = [self.identities.on_record(each) for each in listed if each not in matched]
        save_students(self.course, [*filter(None, absent), *(each.student for each in placed)])
        for each in placed:
            try:
                self._file(each, result)
            except Unusable as error:
                result.unplaced.append((_label(each.bundle), str(error)))
        if not any(receipt.anonymous for receipt in self.receipts.values()):
            result.missing = self._missing()
        result.advice = self._advice(result.system)

    def _is_off_the_roster(self, placed: Placed) -> bool:
        receipt = placed.bundle.receipt
        explained = placed.listed or receipt.anonymous or receipt.is_team
        return bool(self.roster and not explained and squash(receipt.name) not in self.teams)

    def _file(self, placed: Placed, result: Collected) -> None:
        bundle, student = placed.bundle, placed.student.id
        if bundle.receipt.system == MOODLE and not placed.listed:
            bundle.receipt.is_team |= squash(bundle.receipt.name) in self.teams
        time = self._time(placed)
        unpacker = Unpacker()
        unpacker.add(bundle.members)
        files, choices = self.tidier.tidy(unpacker.files)
        bundle.receipt.notes += unpacker.notes
        earlier = self.receipts.get(student)
        done = file_work(self.assignment, student, files, bundle.receipt, earlier, time)
        self.receipts[student] = bundle.receipt
        result.filed[done].append(placed.student)
        result.notes += [(placed.student, note) for note in choices + bundle.receipt.notes]
        if self._is_off_the_roster(placed):
            result.notes.append((placed.student, "Not on the roster."))

    def _time(self, placed: Placed) -> datetime | None:
        receipt = placed.bundle.receipt
        if receipt.system == PLAIN:
            return self._time_in_folder(placed.bundle)
        if receipt.system == MOODLE and self.roster and self.roster.system == MOODLE:
            person = placed.listed or self.teams.get(squash(receipt.name))
            if person and person.row:
                return read_timing(self.roster.sheet, person.row, self.zone, receipt)
        return None

    def _time_in_folder(self, bundle: Bundle) -> datetime | None:
        """Take an nbgrader-style folder's own assignment and timestamp, and nothing else of it."""
        if own := [each for each in bundle.members if each.parts[:-1][:1] == (self.name,)]:
            others = set(self.course.assignments())
            rest = [each for each in bundle.members if each.parts[0] not in others]
            bundle.members = [each.moved(*each.parts[1:]) for each in own] + rest
        for member in bundle.members:
            if member.parts == (TIMESTAMP_FILE,) and member.size < 1000:
                text = member.read().decode("utf-8-sig", errors="replace").strip()
                try:
                    return parse_time(text, "UTC")
                except ValueError as error:
                    raise Unusable(f"its {TIMESTAMP_FILE}, {text[:60]!r}, {error}") from None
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

    def _advice(self, system: str) -> list[str]:
        if system != MOODLE:
            return [] if self.roster else ["Add --roster SHEET to check against the class list."]
        if not self.roster or self.roster.system != MOODLE:
            return [
                "Moodle's numbers change with each assignment, and its zip has no times. "
                "For lasting ids and lateness, give the grading worksheet as --roster."
            ]
        if self.roster.sheet.column(MODIFIED) is None:
            return ["Times were not read: that needs the worksheet in English."]
        if self.zone:
            return []
        return [
            "Times were not read: set c.Deadlines.timezone to Moodle's, "
            "then run collect again with the worksheet."
        ]


def _label(bundle: Bundle) -> str:
    return bundle.receipt.prefix or bundle.receipt.name
