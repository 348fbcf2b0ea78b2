"""Giving each person on a list the mark that is theirs, and no other."""

from collections import defaultdict
from dataclasses import dataclass, field

from logitlab.course.people import MOODLE, People, Person
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.status import Stage, SubmissionStatus
from logitlab.gradebook.students import is_temporary
from logitlab.lms.roster import Roster
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash

NO_SUBMISSION = "no submission"
NO_GROUP = "Default group"
SHARED_FOLDER = (
    "Moodle gives everyone in no group the same folder. List whose work it is in a --groups "
    f"file, under the group {NO_GROUP}"
)


@dataclass
class Recipient:
    person: Person
    submissions: list[SubmissionStatus] = field(default_factory=list)
    """Their own, or their group's."""
    group: str = ""
    doubt: str = ""
    """Why the work may not be theirs."""

    @property
    def key(self) -> str:
        """What the log of exports calls them."""
        person = self.person
        return person.id or person.participant if self.group else self.submissions[0].student.id

    @property
    def why_blank(self) -> str:
        if not self.submissions:
            return NO_SUBMISSION
        reasons = (self.doubt, *(each.withheld for each in self.submissions))
        if withheld := next(filter(None, reasons), ""):
            return withheld
        if len({round(each.marks.total, 6) for each in self.submissions if each.marks}) > 1:
            ids = " and ".join(each.student.id for each in self.submissions)
            return f"the work of {ids} has different marks; remove all but one from submitted/"
        return ""

    @property
    def marks(self) -> Marks | None:
        return None if self.why_blank else self.submissions[0].marks


@dataclass
class Allocation:
    entries: list[Recipient]
    unmatched: list[str]
    """Work, or partners, that fit nobody on the list or more than one person."""


def allocate(statuses: list[SubmissionStatus], people: People, groups: Roster | None) -> Allocation:
    entries = {person: Recipient(person) for person in people.all}
    by_id = {person.id: person for person in people.all if not person.row}
    members = group_members(groups) if groups else {}
    # Moodle names a group's folder after the group, less its punctuation.
    spellings = defaultdict(list)
    for group in members:
        spellings[squash(group)].append(group)
    teams: dict[str, list[SubmissionStatus]] = defaultdict(list)
    unmatched = []

    for status in statuses:
        student, receipt = status.student, status.receipt
        named = [receipt.name] if receipt.name in members else spellings[squash(receipt.name)]
        if receipt.system == MOODLE and len(named) == 1:
            teams[named[0]].append(status)
            entries.pop(by_id.get(student.id, student), None)
            continue
        wanted = receipt.person(student)
        found = [by_id[student.id]] if student.id in by_id else people.candidates(wanted)
        if len(found) == 1:
            entries[found[0]].submissions.append(status)
        else:
            unmatched.append(f"{student}: {_why_unmatched(found)}")

    by_number = {s.receipt.number: s.student.id for s in statuses if s.receipt.system == MOODLE}
    for group, partners in members.items():
        theirs = []
        for partner in partners:
            filed = by_id.get(by_number.get(partner.participant, partner.id))
            found = [filed] if filed in entries else people.candidates(partner)
            if len(found) == 1 and found[0] in entries:
                theirs.append(entries[found[0]])
            else:
                unmatched.append(f"{partner}, in group {partner.group}: {_why_unmatched(found)}")
        if twice := [entry.person for entry in theirs if entry.group]:
            raise CourseError(f"The groups file has {twice[0]} in two groups, under different ids.")
        # Being in no group doesn't make partners of people.
        is_crowd = group == NO_GROUP and groups and groups.system == MOODLE and len(partners) > 1
        handed_in = teams[group] + [each for entry in theirs for each in entry.submissions]
        for entry in theirs:
            if not is_crowd:
                entry.submissions, entry.group = handed_in, partners[0].group
            elif teams[group] and not entry.submissions:
                entry.submissions, entry.doubt = teams[group], SHARED_FOLDER
    for entry in entries.values():
        # Taking one of two submissions out of submitted/ is how to choose the other.
        present = [each for each in entry.submissions if each.stage is not Stage.GONE]
        entry.submissions = present or entry.submissions
    return Allocation(list(entries.values()), unmatched)


def class_list(
    students: dict[str, Person], statuses: list[SubmissionStatus], groups: Roster | None
) -> People:
    """Return everyone with work, everyone else whom the gradebook knows, and their partners."""
    listed = {student: person for student, person in students.items() if not is_temporary(student)}
    listed |= {status.student.id: status.student for status in statuses}
    people = People(listed[student] for student in sorted(listed))
    for partners in group_members(groups).values() if groups else []:
        for partner in partners:
            if partner.id and not people.candidates(partner):
                people.append(Person(partner.id, partner.name, partner.email, partner.canvas_id))
    return people


def group_members(groups: Roster) -> dict[str, list[Person]]:
    members = defaultdict(list)
    spellings: dict[str, str] = {}
    for person in groups.people.all:
        if person.group:
            group = spellings.setdefault(" ".join(person.group.casefold().split()), person.group)
            members[group].append(person)
    if not members:
        raise CourseError(
            f"{groups.sheet.path} names no groups. "
            "It needs a row for each student, under the headings student and group."
        )
    return dict(members)


def has_teams(sheet: Roster, statuses: list[SubmissionStatus]) -> bool:
    """Return whether this is the worksheet of a Moodle assignment that groups hand in."""
    names = {squash(person.group) for person in sheet.people.all if person.group}
    receipts = (each.receipt for each in statuses if each.receipt.system == MOODLE)
    return sheet.system == MOODLE and any(squash(each.name) in names for each in receipts)


def _why_unmatched(found: list[Person]) -> str:
    return f"could be {' or '.join(map(str, found))}" if found else "not on the list"
