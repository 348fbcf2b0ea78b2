"""Reading the files in a zip or a folder. Sizes are checked before anything is unpacked."""

import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from logitlab.support.errors import CourseError
from logitlab.support.files import is_clutter, list_files

MAX_FILES, MAX_GIGABYTES = 200_000, 10
MAX_STUDENT_FILES, MAX_STUDENT_MEGABYTES = 5_000, 200
MAX_ZIP_DEPTH = 2
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)


class UnusableUpload(Exception):
    """One student's files can't be filed. The message says why."""


@dataclass(frozen=True)
class Member:
    """A file in a download, or in a zip inside it."""

    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    def moved(self, *parts: str) -> "Member":
        return replace(self, parts=parts)


@contextmanager
def open_download(path: Path) -> Iterator[list[Member]]:
    if path.is_dir():
        files = list_files(path).items()
        members = [Member((*name.split("/"),), f.stat().st_size, f.read_bytes) for name, f in files]
        yield _within_limits(path, members)
        return
    try:
        archive = ZipFile(path)
    except DAMAGE:
        raise CourseError(
            f"{path} is not a zip, or is cut short. Give the LMS's download, or a folder."
        ) from None
    with archive:
        yield _within_limits(path, _members(archive))


def _within_limits(path: Path, members: list[Member]) -> list[Member]:
    if len(members) > MAX_FILES or sum(each.size for each in members) > MAX_GIGABYTES << 30:
        raise CourseError(
            f"{path} holds more than {MAX_FILES:,} files or {MAX_GIGABYTES} GB, the limits for "
            "one download. Nothing was collected."
        )
    return members


def _members(archive: ZipFile) -> list[Member]:
    members = []
    for entry in archive.infolist():
        # Many zip writers use UTF-8 without saying so.
        stored = entry.filename.encode("utf-8" if entry.flag_bits & UTF8_FLAG else "cp437")
        name = stored.decode(errors="replace").replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        junk = any(is_clutter(part) and part != ".." for part in parts)
        if parts and not (junk or name.endswith("/") or stat.S_ISLNK(entry.external_attr >> 16)):
            members.append(Member(parts, entry.file_size, partial(_extract, archive, entry)))
    return members


def _extract(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.flag_bits & ENCRYPTED_FLAG:
        raise UnusableUpload(f"{entry.filename} needs a password")
    # Only these two methods let zipfile stop at the size that the entry declares.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise UnusableUpload(f"{entry.filename} is compressed by a method other than deflate")
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except DAMAGE as error:
        raise UnusableUpload(f"{entry.filename} is damaged: {error}") from None


class Unpacker:
    """Reads one student's files, and the zips among them, within the limits for one student."""

    def __init__(self) -> None:
        self.files: list[tuple[tuple[str, ...], bytes]] = []
        self.notes: list[str] = []
        self._count = self._bytes = 0

    def add(self, members: list[Member], depth: int = 0) -> None:
        self._count += len(members)
        self._bytes += sum(member.size for member in members)
        if self._count > MAX_STUDENT_FILES or self._bytes > MAX_STUDENT_MEGABYTES << 20:
            raise UnusableUpload(
                f"it unpacks to more than {MAX_STUDENT_FILES:,} files or "
                f"{MAX_STUDENT_MEGABYTES} MB, the limits for one student"
            )
        for member in members:
            if ".." in member.parts:
                self.notes.append(f"Left out {member.path}, which points outside its folder.")
                continue
            content = member.read()
            if not (member.is_zip and self._open(member, content, depth)):
                self.files.append((tuple(map(_portable, member.parts)), content))

    def _open(self, member: Member, content: bytes, depth: int) -> bool:
        if depth == MAX_ZIP_DEPTH:
            self.notes.append(f"Left {member.path} packed: it is inside {depth} other zips.")
            return False
        try:
            inner = _members(ZipFile(io.BytesIO(content)))
        except DAMAGE:
            self.notes.append(f"{member.path} is not a zip, or is cut short.")
            return False
        self.add([each.moved(*member.parts[:-1], *each.parts) for each in inner], depth + 1)
        return True


def unpacked_paths(members: list[Member]) -> list[tuple[str, ...]]:
    """Return the members' paths, with those of a zip's contents in place of its own."""
    unpacker = Unpacker()
    with suppress(UnusableUpload):  # Filing reports it.
        unpacker.add([each for each in members if each.is_zip])
    return [each.parts for each in members if not each.is_zip] + [p for p, _ in unpacker.files]


def _portable(name: str) -> str:
    """Return a name that any file system takes, under any locale."""
    encoded = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", name).encode(errors="surrogateescape")
    return os.fsdecode(encoded.decode(errors="ignore").lstrip(".").rstrip(". ").encode()) or "_"
