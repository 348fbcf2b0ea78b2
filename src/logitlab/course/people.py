"""Students, and looking them up by id or name. A match counts only if it fits exactly one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from logitlab.support.sheet import Row, squash

CANVAS, MOODLE, PLAIN = "Canvas", "Moodle", "plain"
BLACKBOARD, BRIGHTSPACE, ILIAS = "Blackboard", "Brightspace", "ILIAS"

# The headings under which sheets name a student.
OWN_IDS = ("id", "student id", "student")
OTHER_IDS = (
    *("username", "login", "login id", "SIS Login ID", "SIS User ID", "user id", "ID number"),
    *("OrgDefinedId", "GitHub username", "matriculation number", "Benutzername", "Matrikelnummer"),
)
CANVAS_IDS = ("canvas_user_id", "lms_user_id")
EMAILS = ("email", "email address")
ID_COLUMNS = (*OWN_IDS, *OTHER_IDS, *CANVAS_IDS, *EMAILS, "identifier")


@dataclass(eq=False)
class Person:
    id: str = ""
    """The same in every assignment. Empty where the source has no such id."""
    name: str = ""
    """As the source wrote it, or "last, first" where it has the two apart."""
    email: str = ""
    canvas_id: str = ""
    participant: str = ""
    """Moodle's number for this person in one assignment."""
    other_ids: tuple[str, ...] = ()
    group: str = ""
    row: Row | None = None
    section: str = ""

    @property
    def keys(self) -> set[str]:
        keys = (self.id, self.email, self.canvas_id, *self.other_ids)
        return {key.casefold() for key in keys if key}

    def __str__(self) -> str:
        label = self.id or f"participant {self.participant}"
        return f"{label} ({self.name})" if self.name and self.name != label else label


class People:
    def __init__(self, people: Iterable[Person], unnamed: str = "Participant") -> None:
        """Index the people. `unnamed` is what Moodle calls everyone in anonymous marking."""
        self.all = list(people)
        self._unnamed = squash(unnamed)
        self._index: dict[str, dict[str, list[Person]]] = defaultdict(lambda: defaultdict(list))
        for person in self.all:
            self._add(person)

    def _add(self, person: Person) -> None:
        entries = [("key", key) for key in person.keys] + [
            ("canvas", person.canvas_id),
            ("participant", person.participant),
            ("mailbox", (person.email or person.id).casefold().rpartition("@")[0]),
            ("name", _words(person.name)),
        ]
        for kind, value in entries:
            if value:
                self._index[kind][value].append(person)

    def append(self, person: Person) -> None:
        self.all.append(person)
        self._add(person)

    def candidates(self, wanted: Person) -> list[Person]:
        """Return everyone whom `wanted` fits, by the surest kind of id that both sides have."""
        if wanted.participant and self._index["participant"]:
            found = self._index["participant"].get(wanted.participant, [])
            # A group's folder carries the group's number, which may also be someone's own.
            return [person for person in found if self._same_name(wanted.name, person.name)]
        if found := self._index["canvas"].get(wanted.canvas_id, []):
            return found
        by_key = (
            person for key in sorted(wanted.keys) for person in self._index["key"].get(key, [])
        )
        # Two Canvas ids that differ are two people, whatever else happens to be equal.
        return [each for each in dict.fromkeys(by_key) if not (wanted.canvas_id and each.canvas_id)]

    def identify(self, wanted: Person) -> Person | None:
        found = self.candidates(wanted)
        return found[0] if len(found) == 1 else None

    def answering_to(self, typed: str) -> list[Person]:
        """Look up by id, else by any other id, else by an email address up to its @."""
        key = typed.strip().casefold()
        found = self._index["key"].get(key) or self._index["mailbox"].get(key, [])
        return [person for person in found if person.id == typed] or found

    def named(self, name: str) -> list[Person]:
        return self._index["name"].get(_words(name), [])

    def _same_name(self, ours: str, theirs: str) -> bool:
        if not (ours and theirs) or squash(ours) == self._unnamed:
            return True
        # Moodle drops punctuation from file names, and may put a group's name in front.
        return squash(ours).endswith(squash(theirs)) or _words(ours) == _words(theirs)


def _words(name: str) -> str:
    return " ".join(sorted(filter(None, map(squash, name.replace(",", " ").split()))))
