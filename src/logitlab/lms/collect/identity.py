"""Deciding whose a hand-in is, and under which id it is filed."""

import re
from collections.abc import Collection
from dataclasses import replace

from logitlab.course.people import CANVAS, MOODLE, People, Person
from logitlab.course.receipt import Receipt
from logitlab.gradebook.students import temporary_id
from logitlab.lms.collect.archive import Unusable
from logitlab.lms.collect.layout import Bundle
from logitlab.support.sheet import squash

# nbgrader puts ids into paths, glob patterns and URLs.
USABLE_ID = re.compile(r"\w[\w .,'@+=()-]{0,99}(?<![ .])")


class Identities:
    def __init__(
        self,
        assignment: str,
        notebooks: Collection[str],
        roster: People | None,
        students: People,
        filed: dict[str, Receipt],
    ) -> None:
        self.assignment, self.roster, self.students = assignment, roster, students
        self._not_names = [squash(name) for name in (assignment, *notebooks, "Untitled")]
        self._canvas_ids = {student.id: student.canvas_id for student in students.all}
        self._filed = {_origin(receipt): student for student, receipt in filed.items()}

    def of(self, bundle: Bundle) -> tuple[Person, Person | None]:
        """The student to file it under, and their entry on the roster if they have one."""
        receipt = bundle.receipt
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
            listed = self._by_file_name(bundle)
            person = self._as_known(listed or Person(receipt.name))
        owner = self._canvas_ids.get(person.id)
        if owner and person.canvas_id and owner != person.canvas_id:
            raise Unusable(f"the gradebook's student {person.id} is another Canvas user, {owner}")
        # Marks made by hand hang on the id, so work keeps the id that it was first filed under.
        if (
            receipt.number
            and (earlier := self._filed.get(_origin(receipt), person.id)) != person.id
        ):
            person = Person(earlier, person.name)
        if not USABLE_ID.fullmatch(person.id):
            raise Unusable(f"{person.id!r} can't be a folder's name, so it can't be a student id")
        return person, listed

    def on_record(self, listed: Person) -> Person | None:
        """A roster's entry as the gradebook should hold it, if it has an id that lasts."""
        person = self._as_known(listed)
        return person if USABLE_ID.fullmatch(person.id) else None

    def _as_known(self, person: Person) -> Person:
        """A copy, with the id that the gradebook already has for this person."""
        known = self.students.identify(replace(person, other_ids=()))
        return (
            replace(person, id=known.id, name=person.name or known.name)
            if known
            else replace(person)
        )

    def _by_file_name(self, bundle: Bundle) -> Person | None:
        name = bundle.receipt.name
        if self.roster:
            found = self.roster.candidates(Person(name)) or self.roster.named(name)
            if len(found) != 1:
                fits = f"fits {', '.join(map(str, found))}" if found else "is not on the roster"
                raise Unusable(f"that name {fits}. Name it after the student's id")
            return found[0]
        about_the_work = any(word in squash(name) for word in self._not_names)
        if about_the_work and not self.students.identify(Person(name)):
            raise Unusable("that is the name of the work. Name it after the student's id")
        return None


def _origin(receipt: Receipt) -> tuple[str, str]:
    return receipt.system, receipt.number
