"""Download formats: splitting a download's files into each student's upload.

Most formats need no code, as `_by_roster` finds the student in a name at any depth. If the names
carry a time, add its pattern to `TIMES_IN_NAMES`. A format whose names carry numbers that the LMS
needs back, as Moodle's and Canvas's do, gets a function that `split_download` tries.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
from pathlib import PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.course.people import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    ILIAS,
    MOODLE,
    PLAIN,
    People,
    Person,
)
from logitlab.course.receipt import DEFAULT_GROUP, Receipt
from logitlab.lms.collect.archive import Member, UnusableUpload, unpacked_paths
from logitlab.lms.collect.student_names import StudentFinder, common_words
from logitlab.support.sheet import squash

WORK = (".ipynb", ".zip")
LISTINGS = ("index.html", ".xlsx", ".xls")
"""What Brightspace and ILIAS put beside the students' folders."""
MAX_DEPTH = 20
SMALL_NUMBER = re.compile(r"(?<!\d)\d\d?(?!\d)")

MOODLE_NAME = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?")
CANVAS_FILE = r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<id>[A-Za-z0-9]{{5}})_{CANVAS_FILE}")
CANVAS_TAIL = re.compile(rf"(?P<late>_LATE)?_(?P<id>\d+)_{CANVAS_FILE}")
CANVAS_COPY = re.compile(r"-(\d|[0-9a-f-]{36})(?=\.py$)")
BRIGHTSPACE_NAME = re.compile(r"\d+-\d+ - .+")
ILIAS_FOLDER = re.compile(r"[^_\d]+_[^_\d]+_.+_\d+")
ILIAS_LATE = re.compile(r"^(late submission|versp\w+ abgabe) - ", re.IGNORECASE)
BLACKBOARD_TYPED = re.compile(r"^Submission Field:(.*?)^Comments:(.*?)^Files:", re.M | re.S)
BLACKBOARD_NOTHING = re.compile(r"There (is|are) no student .* for this assignment\.")

DAY = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
CLOCK = r"(?P<hour>\d\d)[-.:_]?(?P<minute>\d\d)(?:[-.:_]?(?P<second>\d\d))?(?!\d)"
MONTH = r"(?P<month>[A-Za-z]{3})[a-z]*\.?"
YEAR_AND_CLOCK = r"(?P<year>\d{4}) (?P<hour>\d\d?)[:_]?(?P<minute>\d\d)(?:\s?(?P<half>[AP]M))?"
TIMES_IN_NAMES = [
    (BLACKBOARD, re.compile(rf"_attempt_{DAY}-{CLOCK}")),
    (BRIGHTSPACE, re.compile(rf" - {MONTH} (?P<day>\d\d?), {YEAR_AND_CLOCK}")),
    (BRIGHTSPACE, re.compile(rf" - (?P<day>\d\d?) {MONTH},? {YEAR_AND_CLOCK}")),
    (PLAIN, re.compile(rf"[-_ ]*{DAY}[-_ T]{CLOCK}")),
]


@dataclass(eq=False)
class Upload:
    """The files that one student handed in at one time."""

    receipt: Receipt
    members: list[Member] = field(default_factory=list)
    named: list[Person] = field(default_factory=list)
    """Those on the roster whom its name fits, in a format that has no numbers to go by."""
    problem: str = ""
    """Why it can't be told whose it is."""
    is_named_by_id: bool = False
    """Whether its name is just the student's, so that staff or nbgrader made it and no LMS."""
    earlier: list["Upload"] = field(default_factory=list)
    """The same student's other attempts, newest first."""

    @property
    def label(self) -> str:
        return self.receipt.prefix or self.receipt.name


@dataclass
class Download:
    uploads: list[Upload] = field(default_factory=list)
    strays: list[Member] = field(default_factory=list)
    """Files that are in nobody's upload."""


def split_download(
    members: list[Member], roster: People | None, known: People, assignment: Assignment
) -> Download:
    """Split a download by the first format that fits. `known` are the gradebook's students."""
    everyone = People([*known.all, *(roster.all if roster else [])])
    for download in _moodle(members), _canvas(members, everyone):
        if download.uploads and 2 * len(download.strays) <= len(members):
            return download
    if roster:
        finder = StudentFinder(roster, [assignment.name, *assignment.masters])
        download = _by_roster(members, finder)
    else:
        download = _by_id(members, known, assignment)
    return Download(_latest_attempts(download.uploads), download.strays)


def _moodle(members: list[Member]) -> Download:
    uploads: dict[str, Upload] = {}
    strays = []
    for member in members:
        for depth, part in enumerate(member.parts, 1):
            if named := MOODLE_NAME.fullmatch(part):
                name, number, file = named.groups()
                prefix = "_".join(filter(None, (name, number, "assignsubmission_file")))
                receipt = Receipt(MOODLE, number or DEFAULT_GROUP, name, prefix, is_team=not number)
                inside = (*filter(None, [file]), *member.parts[depth:])
                upload = uploads.setdefault(prefix, Upload(receipt))
                upload.members.append(member.moved(*inside or member.parts[-1:]))
                break
        else:
            strays.append(member)
    return Download(list(uploads.values()), strays)


def _canvas(members: list[Member], people: People) -> Download:
    uploads: dict[str, Upload] = {}
    strays, ids = [], {person.canvas_id for person in people.all}
    # Zipping or unzipping a download often puts it all in more folders.
    home = min((member.parts[:-1] for member in members), key=len, default=())
    is_wrapped = all(member.parts[: len(home)] == home for member in members)
    if not is_wrapped or any(people.candidates(Person(folder)) for folder in home):
        home = ()
    for member in members:
        text = member.parts[-1]
        anonymous = CANVAS_ANONYMOUS.fullmatch(text)
        named = anonymous or _canvas_name(text, ids)
        # A Blackboard name can have two numbers in a row too.
        if not named or member.parts[:-1] != home or _split_name(text)[0] == BLACKBOARD:
            strays.append(member)
            continue
        new = Receipt(CANVAS, named["id"], text[: named.start()], anonymous=bool(anonymous))
        upload = uploads.setdefault(named["id"], Upload(new))
        receipt = upload.receipt
        receipt.late = receipt.late or bool(named["late"])
        if named["attachment"]:
            prefix = text[: named.end("attachment")]
            receipt.uploads[prefix] = named["file"]
            if int(named["attachment"]) > receipt.attachment:
                receipt.attachment, receipt.prefix = int(named["attachment"]), prefix
        # Canvas renames a second upload of helpers.py, which the notebook then can't import.
        upload.members.append(member.moved(CANVAS_COPY.sub("", named["file"] or named["typed"])))
    return Download(list(uploads.values()), strays)


def _canvas_name(text: str, ids: Collection[str]) -> re.Match[str] | None:
    """Read a name. Its first number is the user id, unless a later one is a known id."""
    starts = (match.start() for match in re.finditer("_", text) if match.start())
    readings = [match for start in starts if (match := CANVAS_TAIL.fullmatch(text, start))]
    return next((match for match in readings if match["id"] in ids), next(iter(readings), None))


def _by_roster(
    members: list[Member], finder: StudentFinder, depth: int = 0, among_students: bool = False
) -> Download:
    """Take each file or folder whose name fits a student, and look inside the other folders.

    `among_students` means that this may be the inside of a folder of someone not on the roster.
    """
    entries = _entries(members)
    with_work = [upload for upload in entries if _holds_work(upload.members)]
    labels = {upload.receipt.name for upload in with_work}
    if len(labels) == 1 and with_work[0].receipt.system == BLACKBOARD:
        labels.add(with_work[0].receipt.name.rpartition("_")[0])  # The title, before the username.
    common = common_words(labels)
    for upload in with_work if among_students else entries:
        receipt = upload.receipt
        upload.is_named_by_id = not receipt.modified and bool(finder.exactly(receipt.name))
        if upload.is_named_by_id or _is_folder(upload) or not among_students:
            is_generated = bool(common and receipt.modified and receipt.system != PLAIN)
            upload.named = finder.find(receipt.name, common, is_generated)
    among_students = among_students or len(with_work) > 1 and any(u.named for u in with_work)

    download = Download()
    for upload in entries:
        if _is_folder(upload) and depth < MAX_DEPTH:
            inner = _by_roster(
                upload.members, finder, depth + 1, among_students and not upload.named
            )
            if _is_container(upload, inner.uploads, is_alone=with_work == [upload]):
                download.uploads += inner.uploads
                download.strays += inner.strays
                continue
            if upload.is_named_by_id and (attempts := _dated_subfolders(upload)):
                download.uploads += attempts
                continue
        if len(upload.named) != 1:
            fits = ", ".join(map(str, upload.named))
            why = f"fits {fits}" if fits else "is not on the roster"
            upload.problem = f"that name {why}. Name it after the student's id"
        _add(download, upload)
    return download


def _is_container(folder: Upload, inside: list[Upload], is_alone: bool) -> bool:
    """Return whether a folder holds students' uploads, although its name may fit one by chance."""
    if not folder.named:
        return any(each.named for each in inside)
    work = [each for each in inside if _holds_work(each.members)]
    if is_alone and not folder.is_named_by_id and len({p for u in work for p in u.named}) > 1:
        return True
    # Group 2 need not be the student 2, and nor is a student's own run_2.
    others = {p for each in work if not _fits_by_number(each) for p in each.named}
    return len(others.difference(folder.named)) > (0 if _fits_by_number(folder) else 1)


def _fits_by_number(upload: Upload) -> bool:
    numbers = SMALL_NUMBER.findall(upload.receipt.name)
    return any(not person.keys.isdisjoint(numbers) for person in upload.named)


def _dated_subfolders(folder: Upload) -> list[Upload]:
    """Return a student's attempts, if their folder holds nothing but a dated folder for each."""
    attempts = _entries(folder.members)
    if len(folder.named) > 1 or not all(_is_folder(a) and a.receipt.modified for a in attempts):
        return []
    for attempt in attempts:
        attempt.receipt.name, attempt.named = folder.receipt.name, folder.named
    return attempts


def _by_id(members: list[Member], known: People, assignment: Assignment) -> Download:
    """Take each name at the top for an id, unless it shows signs of being more."""
    own_names = [squash(name) for name in (assignment.name, *assignment.masters, "Untitled")]
    reserved = {*own_names, *map(squash, assignment.course.assignments())}
    entries = _entries(members)
    if len(entries) == 1 and not known.identify(Person(entries[0].receipt.name)):
        branches = _branches([each.parts for each in entries[0].members])
        at_top = branches.keys() <= {each.parts[0] for each in entries[0].members}
        if at_top and len(branches) > 1 and reserved.isdisjoint(branches.values()):
            entries = _entries(entries[0].members)

    work = {each for each in entries if _holds_work(each.members)}
    strangers = [each for each in entries if not known.identify(Person(each.receipt.name))]
    paths = {each: unpacked_paths(each.members) for each in strangers}
    forks = {
        each: [name for name, stem in _branches(own).items() if stem not in reserved]
        for each, own in paths.items()
    }
    # Several subfolders of work may be a class's. Several notebooks may also be one student's
    # drafts, and one subfolder a class of one, so there the other entries decide.
    classes = {each for each in strangers if sum(".ipynb" not in n for n in forks[each]) > 1}
    all_fork = all(len(forks.get(each, ())) > 1 for each in work)
    for upload in strangers:
        is_nested = all(len(parts) > 1 for parts in paths[upload] if _is_work(parts))
        names = (name for parts in paths[upload] for name in parts) if len(work) == 1 else ()
        if upload in work and (
            upload in classes
            or (is_nested and 2 * len(classes) >= len(work))
            or all_fork
            or any(_split_name(name)[0] != PLAIN for name in names)
        ):
            upload.problem = "it may hold several students' work. Give --roster to sort it out"
        elif upload.receipt.system != PLAIN or any(n in squash(upload.label) for n in own_names):
            upload.problem = "that name is no id. Give --roster, or name it after the student's id"
    download = Download()
    for upload in entries:
        upload.is_named_by_id = not upload.receipt.modified
        _add(download, upload)
    return download


def _entries(members: list[Member]) -> list[Upload]:
    """Return an upload for each folder at the top, and for the files that share a name and time."""
    uploads: dict[tuple[str, str, bool], Upload] = {}
    for member in members:
        top, *inside = member.parts
        system, label, time, file = _split_name(top if inside else PurePosixPath(top).stem)
        new = Receipt(system, name=label, prefix=top if inside else "", modified=time)
        if not inside and system == ILIAS:
            new.system = PLAIN
        upload = uploads.setdefault((top if inside else label, time, bool(inside)), Upload(new))
        if inside and ILIAS_LATE.match(inside[0]):
            upload.receipt.late, inside[0] = True, ILIAS_LATE.sub("", inside[0]) or "_"
        if inside or file:
            upload.members.append(member.moved(*inside or [file + PurePosixPath(top).suffix]))
        elif system == BLACKBOARD and top.endswith(".txt") and member.size < MB:
            upload.members += _typed_in_blackboard(member)
        else:
            upload.members.append(member)
    return list(uploads.values())


def _split_name(name: str) -> tuple[str, str, str, str]:
    """Return the LMS that wrote a name, the part that says whose it is, its time and the rest."""
    for system, pattern in TIMES_IN_NAMES:
        if (found := pattern.search(name)) and (time := _time(found.groupdict())):
            before, after = name[: found.start()], re.sub(r"^( - |[-_ ])", "", name[found.end() :])
            if system == PLAIN:
                return system, f"{before} {after}".strip(), time, ""
            return system, before, time, after
    return _system(name), name, "", ""


def _system(folder: str) -> str:
    if BRIGHTSPACE_NAME.fullmatch(folder):
        return BRIGHTSPACE
    return ILIAS if ILIAS_FOLDER.fullmatch(folder) else PLAIN


def _time(parts: dict[str, str | None]) -> str:
    """Return the local time in ISO form, or nothing if these parts make no real time."""
    text = " ".join(parts.get(each) or "0" for each in ("year", "month", "day", "hour", "minute"))
    text += f" {parts.get('second') or 0}{parts.get('half') or ''}"
    for month, clock in product(("%m", "%b"), ("%H %M %S", "%I %M %S%p")):
        with suppress(ValueError):
            return datetime.strptime(text, f"%Y {month} %d {clock}").isoformat()
    return ""


def _typed_in_blackboard(receipt: Member) -> list[Member]:
    """Return what the student typed, without the rest of the receipt, which changes on marking."""
    try:
        fields = BLACKBOARD_TYPED.search(receipt.read().decode(errors="replace"))
    except UnusableUpload:
        return [receipt]  # Filing reports it.
    typed = BLACKBOARD_NOTHING.sub("", "".join(fields.groups() if fields else "")).strip().encode()
    return [Member(("typed.txt",), len(typed), lambda: typed)] if typed else []


def _add(download: Download, upload: Upload) -> None:
    """Add an entry as an upload, unless it is a loose file that names nobody and is no work."""
    is_work = _is_folder(upload) or _holds_work(upload.members) or upload.receipt.modified
    if upload.receipt.name != ".." and (is_work or upload.named):
        download.uploads.append(upload)
    else:
        download.strays += [each for each in upload.members if not each.path.endswith(LISTINGS)]


def _latest_attempts(uploads: list[Upload]) -> list[Upload]:
    """Join one student's loose files, and keep the latest of attempts that differ only in time."""
    groups: dict[object, list[Upload]] = defaultdict(list)
    for upload in uploads:
        if upload.receipt.modified:
            groups[upload.receipt.name].append(upload)
        elif upload.named and not (upload.problem or _is_folder(upload)):
            groups[upload.named[0]].append(upload)
        else:
            groups[id(upload)].append(upload)
    latest = []
    for group in groups.values():
        first, *others = sorted(group, key=lambda each: each.receipt.modified, reverse=True)
        for other in others:
            if other.receipt.modified == first.receipt.modified:
                first.members += other.members
            else:
                first.earlier.append(other)
        latest.append(first)
    return latest


def _is_folder(upload: Upload) -> bool:
    return bool(upload.receipt.prefix)


def _is_work(parts: tuple[str, ...]) -> bool:
    return parts[-1].lower().endswith(WORK)


def _holds_work(members: list[Member]) -> bool:
    return any(_is_work(member.parts) for member in members)


def _branches(paths: list[tuple[str, ...]]) -> dict[str, str]:
    """Return the names at which the paths to work first part ways, each with its squashed stem."""
    for level in zip(*filter(_is_work, paths), strict=False):
        if len(set(level)) > 1:
            return {name: squash(PurePosixPath(name).stem) for name in level}
    return {}
