"""Writing one student's work to its folder, and keeping whatever it replaces."""

import glob
import shutil
from datetime import datetime
from itertools import count
from pathlib import Path, PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.receipt import RECEIPT_FILE, Receipt, receipt_or_empty
from logitlab.course.submission import TIMESTAMP_FILE, Submission
from logitlab.gradebook.late.deadlines import read_timestamp
from logitlab.lms.collect.archive import UnusableUpload
from logitlab.lms.collect.tidy import UniquePaths
from logitlab.submission.match_files import match_files
from logitlab.support.errors import CourseError
from logitlab.support.files import digest_tree, read_tree, replace_tree, write_atomically

NEW, RESUBMITTED, UNCHANGED = "new", "resubmitted", "unchanged"
CARRIED = "Carried over from the replaced work, because the resubmission has none: "


def recover_folders(course: Course, assignment: str) -> None:
    """Put back any student's folder that a killed `collect` was in the middle of replacing."""
    folder = course.submitted("\0", assignment)
    for old in glob.glob(glob.escape(f"{folder.parent}/.{folder.name}.old").replace("\0", "*")):
        original = Path(old).with_name(Path(old).stem[1:])
        if original.exists():
            shutil.rmtree(old)
        else:
            Path(old).rename(original)


def file_work(
    assignment: Assignment,
    student: str,
    files: dict[str, bytes],
    receipt: Receipt,
    earlier: Receipt | None,
    time: datetime | None,
) -> str:
    """File the work unless it is older than what is there. Return NEW, RESUBMITTED or UNCHANGED."""
    course = assignment.course
    folder = course.submitted(student, assignment.name)
    replaced = course.root / course.directory.submitted_directory / ".replaced"
    replaced = replaced / student / assignment.name
    receipt.content = digest_tree(files)
    stamp = {TIMESTAMP_FILE: f"{time} UTC".encode()} if time else {}

    if earlier and not earlier.content:
        on_file = {n: c for n, c in read_tree(folder).items() if n != TIMESTAMP_FILE}
        earlier.content = digest_tree(on_file)
    if earlier and (why := _why_older(receipt, time, earlier, folder, replaced)):
        raise UnusableUpload(
            f"{why}, so what is on file was kept. Collect a fresh download or, to use this one, "
            f"move {folder} away and collect again"
        )

    # Comparing with the receipt, not the folder, lets an instructor's repairs survive.
    if earlier and earlier.content == receipt.content:
        if receipt.late is None:
            receipt.late, receipt.due = earlier.late, earlier.due
            receipt.extension = earlier.extension
        receipt.is_team |= earlier.is_team
        receipt.modified = receipt.modified or earlier.modified
        carried = (note for note in earlier.notes if note.startswith(CARRIED))
        receipt.notes = list(dict.fromkeys([*receipt.notes, *carried]))
        for name, content in (stamp | {RECEIPT_FILE: receipt.dump()}).items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != content:
                write_atomically(folder / name, content)
        return UNCHANGED

    if earlier:
        files = carry_over(assignment, files, read_tree(folder), receipt)
        _keep_version(folder, replaced)
    replace_tree(folder, files | stamp | {RECEIPT_FILE: receipt.dump()})
    return RESUBMITTED if earlier else NEW


def carry_over(
    assignment: Assignment, files: dict[str, bytes], old: dict[str, bytes], receipt: Receipt
) -> dict[str, bytes]:
    """Return `files` with the notebooks of `old` that it lacks, and what they import or name."""
    missing = [name for name in assignment.masters if f"{name}.ipynb" not in files]
    chosen = match_files(assignment, Submission(old)).chosen if missing else {}
    wanted = {f"{name}.ipynb": old[chosen[name].file] for name in missing if name in chosen}
    notebooks = b"".join(c for name, c in (files | wanted).items() if name.endswith(".ipynb"))
    for name, content in old.items():
        is_module = name.startswith("deps/") or (name.endswith(".py") and "/" not in name)
        is_named = "." in name and PurePosixPath(name).name.encode(errors="replace") in notebooks
        if is_module and chosen.keys() & missing or is_named and not name.endswith(".ipynb"):
            wanted[name] = content
    paths = UniquePaths(files)
    carried = {n: c for n, c in wanted.items() if paths.claim((*n.split("/"),)) == n}
    if carried:
        receipt.notes.append(f"{CARRIED}{', '.join(carried)}.")
    return files | carried


def _keep_version(folder: Path, replaced: Path) -> None:
    """Copy `folder` to the next number in `replaced`, unless a killed run has just done so."""
    number = next(n for n in count(1) if not (replaced / str(n)).exists())
    last, draft = replaced / str(number - 1), replaced / ".new"
    if read_tree(last) != read_tree(folder) or receipt_or_empty(last) != receipt_or_empty(folder):
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(folder, draft, symlinks=True)
        draft.rename(replaced / str(number))


def _why_older(
    receipt: Receipt, time: datetime | None, earlier: Receipt, folder: Path, replaced: Path
) -> str:
    """Return what shows that an upload came before the work in `folder`, if anything does."""
    # The LMS's own times come first: those in UTC move when c.Deadlines.timezone is corrected.
    if receipt.modified and earlier.modified:
        if receipt.modified < earlier.modified:
            ours, theirs = (each.modified.replace("T", " ") for each in (receipt, earlier))
            return f"it is dated {ours}, and the work on file is from {theirs}"
        if receipt.modified > earlier.modified:
            return ""
    elif time and (filed := _time_on_file(folder)) and time != filed:
        dates = f"it is dated {time} UTC, and the work on file is from {filed} UTC"
        return dates if time < filed else ""
    if receipt.attachment and earlier.attachment and receipt.attachment != earlier.attachment:
        older = receipt.attachment < earlier.attachment
        return "it was uploaded to Canvas before the work on file" if older else ""
    if receipt.content != earlier.content:
        for version in sorted(replaced.glob("[0-9]*/")):
            if receipt_or_empty(version).content == receipt.content:
                return f"it is version {version.name} in .replaced, which later work replaced"
    return ""


def _time_on_file(folder: Path) -> datetime | None:
    try:
        return read_timestamp(folder)
    except CourseError:
        return None  # Collecting again is how a damaged timestamp is repaired.
