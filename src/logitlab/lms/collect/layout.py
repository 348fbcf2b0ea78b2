"""Telling which system made a download, and which of its files were handed in together."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from logitlab.course.people import CANVAS, MOODLE, PLAIN, Person
from logitlab.course.receipt import DEFAULT_GROUP, Receipt
from logitlab.lms.collect.archive import Member

WORK = (".ipynb", ".zip")
MOODLE_NAME = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?")
CANVAS_FILE = r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<id>[A-Za-z0-9]{{5}})_{CANVAS_FILE}")
CANVAS_TAIL = re.compile(rf"(?P<late>_LATE)?_(?P<id>\d+)_{CANVAS_FILE}")
CANVAS_COPY = re.compile(r"-(\d|[0-9a-f-]{36})(?=\.py$)")


@dataclass
class Bundle:
    """One hand-in, before anyone knows whose it is."""

    receipt: Receipt
    members: list[Member] = field(default_factory=list)


@dataclass
class Download:
    system: str
    bundles: list[Bundle]
    strays: list[Member]


def sort_download(members: list[Member], known: list[Person], masters: Collection[str]) -> Download:
    if (moodle := _moodle(members)).bundles:
        return moodle
    # Zipping or unzipping a download often puts it all in one more folder.
    inner = [member.moved(*member.parts[1:]) for member in members]
    tops = {member.parts[0].casefold() for member in members}
    wrapped = (
        len(tops) == 1
        and all(member.parts for member in inner)
        and not any(tops & person.keys for person in known)
    )
    canvas = _canvas(inner if wrapped else members, {person.canvas_id for person in known})
    if canvas.bundles and sum(len(b.members) for b in canvas.bundles) >= len(canvas.strays):
        return canvas
    return _plain(inner if wrapped and _is_a_class(inner, masters) else members)


def _is_a_class(members: list[Member], masters: Collection[str]) -> bool:
    """Several hand-ins, and none named after the work as one student's own files would be."""
    entries = {member.parts[0] for member in members if member.path.lower().endswith(WORK)}
    return len(entries) > 1 and not any(name in entry for entry in entries for name in masters)


def _moodle(members: list[Member]) -> Download:
    bundles: dict[str, Bundle] = {}
    strays = []
    for member in members:
        for depth, part in enumerate(member.parts[:2], 1):
            if named := MOODLE_NAME.fullmatch(part):
                name, number, file = named.groups()
                prefix = "_".join(filter(None, (name, number, "assignsubmission_file")))
                receipt = Receipt(MOODLE, number or DEFAULT_GROUP, name, prefix, is_team=not number)
                bundle = bundles.setdefault(receipt.prefix, Bundle(receipt))
                inside = (*filter(None, [file]), *member.parts[depth:])
                bundle.members.append(member.moved(*inside or member.parts[-1:]))
                break
        else:
            strays.append(member)
    return Download(MOODLE, list(bundles.values()), strays)


def _canvas(members: list[Member], known: Collection[str]) -> Download:
    bundles: dict[str, Bundle] = {}
    strays = []
    for member in members:
        text = member.parts[0]
        anonymous = CANVAS_ANONYMOUS.fullmatch(text)
        named = anonymous or _canvas_name(text, known)
        if not named or len(member.parts) > 1:
            strays.append(member)
            continue
        receipt = Receipt(CANVAS, named["id"], text[: named.start()], late=False)
        receipt.anonymous = bool(anonymous)
        bundle = bundles.setdefault(named["id"], Bundle(receipt))
        bundle.receipt.late = bundle.receipt.late or bool(named["late"])
        if named["attachment"]:
            bundle.receipt.uploads[text[: named.end("attachment")]] = named["file"]
        if int(named["attachment"] or 0) > bundle.receipt.attachment:
            bundle.receipt.attachment = int(named["attachment"])
            bundle.receipt.prefix = text[: named.end("attachment")]
        # Canvas renames a second upload of helpers.py, which the notebook then can't import.
        bundle.members.append(member.moved(CANVAS_COPY.sub("", named["file"] or named["typed"])))
    return Download(CANVAS, list(bundles.values()), strays)


def _canvas_name(text: str, known: Collection[str]) -> re.Match[str] | None:
    """The first number is the user id, unless the roster shows that it ends the user's name."""
    starts = (match.start() for match in re.finditer("_", text) if match.start())
    readings = [match for start in starts if (match := CANVAS_TAIL.fullmatch(text, start))]
    return next((match for match in readings if match["id"] in known), next(iter(readings), None))


def _plain(members: list[Member]) -> Download:
    bundles: dict[str, Bundle] = {}
    strays = []
    for member in members:
        top, *inside = member.parts
        if top == ".." or not (inside or top.lower().endswith(WORK)):
            strays.append(member)
            continue
        name = top if inside else PurePosixPath(top).stem
        bundle = bundles.setdefault(name, Bundle(Receipt(PLAIN, name=name)))
        bundle.members.append(member.moved(*inside) if inside else member)
    return Download(PLAIN, list(bundles.values()), strays)
