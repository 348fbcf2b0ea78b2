"""A zip of feedback, named so that the LMS hands each file to the right student and no other."""

import io
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from logitlab.course.assignment import Assignment
from logitlab.course.people import CANVAS, MOODLE
from logitlab.course.receipt import DEFAULT_GROUP
from logitlab.feedback.writer import page_facts, write_pages
from logitlab.gradebook.status import SubmissionStatus
from logitlab.lms.export.entries import NO_GROUP, Recipient
from logitlab.lms.roster import Roster
from logitlab.support.sheet import squash

OPENABLE = (".html", ".htm", ".zip", ".ipynb")
"""The kinds of file that can hold feedback, best first."""


class FeedbackPack:
    def __init__(
        self, assignment: Assignment, statuses: list[SubmissionStatus], worksheet: Roster | None
    ) -> None:
        self.assignment, self._statuses = assignment, statuses
        self._facts = page_facts(assignment, statuses)
        self._page_name = f"{assignment.name}-feedback.html"
        self._moodle = MoodleFolders(statuses, worksheet)
        self.packed = 0
        self.notes: list[str] = []

    def zipped(self, unmarked: list[Recipient]) -> bytes:
        """Return the zip of feedback, leaving out those who are given no mark."""
        # Marking by hand, or an extension, may have changed a mark since its page was written.
        write_pages(self.assignment, self._statuses)
        skipped = {work.student.id for each in unmarked for work in each.submissions}
        content = io.BytesIO()
        with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for status in self._statuses:
                if status.final and status.student.id not in skipped:
                    files = self._files(status)
                    self.packed += bool(files)
                    for name, body in files.items():
                        archive.writestr(name, body)
        return content.getvalue()

    def _files(self, status: SubmissionStatus) -> dict[str, bytes]:
        student, receipt = status.student, status.receipt
        folder = self.assignment.course.feedback(student.id, self.assignment.name)
        path = folder / f"{next(iter(self.assignment.masters))}.html"
        if receipt.system == CANVAS and receipt.prefix:
            return self._for_canvas(status, path.read_bytes())
        folders, is_whole = (
            self._moodle.of(status) if receipt.system == MOODLE else ([student.id], True)
        )
        if not is_whole:
            why = "Moodle may not pass it to every member of the group"
            self.notes.append(f"{student}: {why}. Check, and attach {path} by hand.")
        return {f"{each}/{self._page_name}": path.read_bytes() for each in folders}

    def _for_canvas(self, status: SubmissionStatus, page: bytes) -> dict[str, bytes]:
        """Canvas gives it the name of the student's own upload, so it must be that kind of file."""
        from logitlab.feedback.as_notebook import render_notebook
        from logitlab.feedback.content import StudentFeedback

        receipt = status.receipt
        uploads = receipt.uploads or {receipt.prefix: "work.ipynb"}
        prefixes = {PurePosixPath(name).suffix.lower(): key for key, name in uploads.items()}
        suffix = next((each for each in OPENABLE if each in prefixes), "")
        if suffix == ".ipynb":
            page = render_notebook(StudentFeedback(self.assignment, self._facts[status.student.id]))
        elif suffix == ".zip":
            inner = io.BytesIO()
            with ZipFile(inner, "w") as archive:
                archive.writestr(self._page_name, page)
            page = inner.getvalue()
        elif not suffix:
            self.notes.append(f"{status.student}: they must save their feedback as .html.")
        return {f"{prefixes.get(suffix, receipt.prefix)}_feedback{suffix or '.html'}": page}


class MoodleFolders:
    """In a group assignment, newer Moodles read a folder's number as a group's, and older ones as
    a participant's. So a folder is used only where the other reading reaches nobody else.
    """

    def __init__(self, statuses: list[SubmissionStatus], worksheet: Roster | None) -> None:
        self._people = worksheet.people.all if worksheet and worksheet.system == MOODLE else []
        self._groups = {person.participant: squash(person.group) for person in self._people}
        names = set(self._groups.values())
        self._teams = {
            each.receipt.number: squash(each.receipt.name)
            for each in statuses
            if each.receipt.is_team or each.receipt.name and squash(each.receipt.name) in names
        }
        # The number of a group that handed in nothing is unknown, and could be anyone's.
        self._knows_all = names <= {*self._teams.values(), squash(NO_GROUP), ""}

    def of(self, status: SubmissionStatus) -> tuple[list[str], bool]:
        """Return the folders, and whether they reach all whose work it is in any Moodle."""
        receipt = status.receipt
        if (team := self._teams.get(receipt.number)) is None:
            return [receipt.prefix], True
        is_safe = self._people and self._groups.get(receipt.number, team) == team
        for_newer = [receipt.prefix] if is_safe and receipt.number != DEFAULT_GROUP else []
        members = [number for number, group in self._groups.items() if group == team]
        for_older = [
            f"Participant_{number}_assignsubmission_file"
            for number in members
            if self._knows_all and number not in self._teams
        ]
        return for_newer + for_older, bool(for_newer) and len(for_older) == len(members)
