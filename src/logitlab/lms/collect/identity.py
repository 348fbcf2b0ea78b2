"""Deciding under which student id an upload is filed."""

import re
from dataclasses import replace

from logitlab.course.people import CANVAS, MOODLE, People, Person
from logitlab.course.receipt import Receipt
from logitlab.course.submission import escape_reserved
from logitlab.gradebook.students import temporary_id
from logitlab.lms.collect.archive import UnusableUpload
from logitlab.lms.collect.formats import Upload
from logitlab.lms.collect.tidy import notebooks_in

# nbgrader puts ids into paths, glob patterns and URLs.
USABLE_ID = re.compile(r"\w[\w .,'@+=()-]{0,99}(?<![ .])")


class StudentIds:
    def __init__(
        self, assignment: str, roster: People | None, students: People, filed: dict[str, Receipt]
    ) -> None:
        self.assignment, self.roster, self.students = assignment, roster, students
        self._canvas_ids = {student.id: student.canvas_id for student in students.all}
        self._filed = {_origin(receipt): student for student, receipt in filed.items()}

    def of(self, upload: Upload) -> tuple[Person, Person | None]:
        """Return the student to file it under, and their entry on the roster if they have one."""
        if upload.problem:
            raise UnusableUpload(upload.problem)
        receipt = upload.receipt
        if receipt.anonymous:
            return Person(temporary_id(self.assignment, "anonymous", receipt.number)), None
        if receipt.system == CANVAS:
            seen = Person(receipt.number, canvas_id=receipt.number)
            listed = self.roster.identify(seen) if self.roster else None
            person = self._as_known(replace(listed or seen, canvas_id=receipt.number))
            person.name = person.name or receipt.name
        elif receipt.system == MOODLE:
            seen = Person(name=receipt.name, participant=receipt.number)
            listed = self.roster.identify(seen) if self.roster else None
            person = self._as_known(listed or seen)
            person.id = person.id or temporary_id(self.assignment, "participant", receipt.number)
        else:
            listed = next(iter(upload.named), None)
            person = self._as_known(listed or Person(receipt.name))
            if not (listed or self.students.identify(person)):
                _check_new_student(upload)
        owner = self._canvas_ids.get(person.id)
        if owner and person.canvas_id and owner != person.canvas_id:
            raise UnusableUpload(
                f"the gradebook's student {person.id} is another Canvas user, {owner}"
            )
        # Marks made by hand hang on the id, so work keeps the id that it was first filed under.
        if (
            receipt.number
            and (earlier := self._filed.get(_origin(receipt), person.id)) != person.id
        ):
            person = Person(earlier, person.name)
        if not USABLE_ID.fullmatch(person.id):
            raise UnusableUpload(
                f"{person.id!r} can't be a folder's name, so it can't be a student id"
            )
        return person, listed

    def on_record(self, listed: Person) -> Person | None:
        """Return a roster's entry as the gradebook should hold it, if it has an id that lasts."""
        person = self._as_known(listed)
        return person if USABLE_ID.fullmatch(person.id) else None

    def _as_known(self, person: Person) -> Person:
        """Return a copy, with the id that the gradebook already has for this person."""
        known = self.students.identify(replace(person, other_ids=()))
        return (
            replace(person, id=known.id, name=person.name or known.name)
            if known
            else replace(person)
        )


def _check_new_student(upload: Upload) -> None:
    """Refuse to make a student of a name that nothing vouches for, unless it can be one."""
    if escape_reserved(upload.receipt.name) != upload.receipt.name:
        raise UnusableUpload("Windows reserves that name, so it can't be a student id")
    by_name = any(member.path.lower().endswith(".ipynb") for member in upload.members)
    if not (by_name or notebooks_in(upload.members)):
        raise UnusableUpload("it holds no notebook, and no student has that id")


def _origin(receipt: Receipt) -> tuple[str, str]:
    return receipt.system, receipt.number
