"""Putting one student's work in its folder, and keeping whatever it replaces."""

import shutil
from datetime import datetime
from itertools import count

from logitlab.course.assignment import Assignment
from logitlab.course.receipt import RECEIPT_FILE, Receipt
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.lms.collect.archive import Unusable
from logitlab.lms.collect.carry import CARRIED, carried_over
from logitlab.lms.collect.versions import replaced_folder, why_older
from logitlab.support.files import digest_tree, replace_tree, write_atomically

NEW, RESUBMITTED, UNCHANGED = "new", "resubmitted", "unchanged"


def file_work(
    assignment: Assignment,
    student: str,
    files: dict[str, bytes],
    receipt: Receipt,
    earlier: Receipt | None,
    time: datetime | None,
) -> str:
    course = assignment.course
    folder = course.submitted(student, assignment.name)
    replaced = replaced_folder(course) / student / assignment.name
    receipt.content = digest_tree(files)
    stamp = {TIMESTAMP_FILE: f"{time} UTC".encode()} if time else {}

    if earlier and (why := why_older(receipt, time, earlier, folder, replaced)):
        raise Unusable(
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
        receipt.notes += [note for note in earlier.notes if note.startswith(CARRIED)]
        for name, content in (stamp | {RECEIPT_FILE: receipt.dump()}).items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != content:
                write_atomically(folder / name, content)
        return UNCHANGED

    if earlier:
        if carried := carried_over(assignment, files, folder):
            files = files | carried
            receipt.notes.append(f"{CARRIED}{', '.join(carried)}.")
        versions = (replaced / str(n) for n in count(1))
        shutil.copytree(folder, next(v for v in versions if not v.exists()), symlinks=True)
    replace_tree(folder, files | stamp | {RECEIPT_FILE: receipt.dump()})
    return RESUBMITTED if earlier else NEW
