"""Finding the one student on a roster whom a file's or folder's name mentions."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from logitlab.course.people import People, Person

WORD = re.compile(r"[^\W_]+")
LONGEST_MENTION = 8
# ILIAS writes Müller as Mueller.
GERMAN = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class StudentFinder:
    """A mention is a run of whole words that spells an id, login, email address or full name."""

    def __init__(self, roster: People, work_names: Iterable[str]) -> None:
        self._roster = roster
        self._work_words = {word for name in work_names for word in _words(name)}
        self._ids: dict[tuple[str, ...], set[Person]] = defaultdict(set)
        self._names: dict[tuple[str, ...], set[Person]] = defaultdict(set)
        for person in roster.all:
            for key in {*person.keys, person.email.partition("@")[0]}:
                self._ids[tuple(_words(key))].add(person)
            for spelling in _spellings(person.name):
                self._names[tuple(sorted(spelling))].add(person)

    def exactly(self, label: str) -> list[Person]:
        """Return those whose id or full name is the whole label."""
        return self._roster.candidates(Person(label)) or self._roster.named(label)

    def find(self, label: str, common: Collection[str], is_generated: bool) -> list[Person]:
        """Return the student whom `label` names, all whom it might name, or nobody.

        `common` holds the words that most of the labels beside it have, such as a title.
        `is_generated` means that an LMS wrote it, and so has no words but those and the student's.
        """
        if found := self.exactly(label):
            return found
        words = _words(label)
        mentions = self._mentions(words)
        # Words of the title, and the LMS's own numbers, can be someone's id by chance.
        specific = [span for span in mentions if not all(words[i] in common for i in span)]
        lettered = [span for span in specific if not all(words[i].isdigit() for i in span)]
        for spans in filter(None, (list(mentions), specific, lettered)):
            if people := set.intersection(*(mentions[span] for span in spans)):
                return [
                    person
                    for person in sorted(people, key=str)
                    if any(self._is_sure(person, label, s, common, is_generated) for s in spans)
                ]
        return sorted({person for span in specific for person in mentions[span]}, key=str)

    def _mentions(self, words: list[str]) -> dict[range, set[Person]]:
        """Return whom each run of words spells, leaving out runs that lie within a longer one."""
        mentions, covered = {}, 0
        for start in range(len(words)):
            for stop in range(min(start + LONGEST_MENTION, len(words)), max(start, covered), -1):
                run = words[start:stop]
                by_id = self._ids.get(tuple(run), set())
                if people := by_id | self._names.get(tuple(sorted(run)), set()):
                    mentions[range(start, stop)], covered = people, stop
                    break
        return mentions

    def _is_sure(
        self, person: Person, label: str, span: range, common: Collection[str], is_generated: bool
    ) -> bool:
        """Return whether the rest of the label rules out someone who isn't on the roster."""
        words, gaps = _words(label), WORD.split(_fold(label))
        name = {word for spelling in _spellings(person.name) for word in spelling}
        known = {*name, *common, *self._work_words, *_words(" ".join(person.keys))}
        unknown = {i for i, word in enumerate(words) if word not in known}
        mention = [words[i] for i in span]
        is_id = person in self._ids.get(tuple(mention), ())
        strange = {i for i in unknown if words[i].isalpha()}
        if is_generated and name and strange:
            return False
        # An unknown word that is joined on makes another login or name: ann-lee, Mary Ann Lee.
        joiners = ("-", ".", "'", "_") if is_generated else ("-", ".", "'")
        for side, gap in (span.start - 1, gaps[span.start]), (span.stop, gaps[span.stop]):
            extends_name = side in strange and gap == " " and not is_id
            if extends_name or (side in unknown and gap in joiners):
                return False
        # Beside a stranger's name, a login such as ann says nothing, and a number needs a name.
        if is_id and strange and name and len(mention) == 1:
            return not name.isdisjoint(words) if mention[0].isdigit() else mention[0] not in name
        return True


def common_words(labels: set[str]) -> set[str]:
    """Return the words that more than half of the labels have, if there are several labels."""
    counts = Counter(word for label in labels for word in set(_words(label)))
    return {word for word, count in counts.items() if count > max(1, len(labels) / 2)}


def _fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _words(text: str) -> list[str]:
    return WORD.findall(_fold(text))


def _spellings(name: str) -> list[list[str]]:
    return [_words(name), _words(name.casefold().translate(GERMAN))]
