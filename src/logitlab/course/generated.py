"""The files beside a master that the build writes: the checker, its results and copies of data."""

import json
import re
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.support.files import digest, list_files

CHECKS_LOADER, CHECKS_ARCHIVE = "checks.py", "checks.pyz"
# Up to 0.2.0 the checker was a folder, which courses and students' uploads may still hold.
GENERATED = r"checks/|(checks\.pyz?|(expected|calls|outline)\.json)$"
COPY_RECORD = ".copied.json"
"""In the assignment's folder: the digest of each copy as it was written."""


def is_generated(name: str, lab: str) -> bool:
    """Whether a path is one that the build writes in this support package."""
    return bool(lab and re.search(rf"(^|/){re.escape(lab)}/({GENERATED})", name))


def read_copy_record(source: Path) -> dict[str, str] | None:
    record = source / COPY_RECORD
    return json.loads(record.read_bytes()) if record.is_file() else None


def original_data(course: Course, assignment: str) -> dict[str, Path]:
    """Return the files in data/<assignment>/, by their paths beside the master."""
    files = list_files(course.root / "data" / assignment)
    return {f"data/{name}": path for name, path in files.items() if not name.endswith(".py")}


def stale_data(course: Course, assignment: str) -> dict[str, Path | None]:
    """Return each copy of data that a build would replace, with its original or None."""
    if not (course.root / "data" / assignment).is_dir():
        return {}
    source, originals = course.source(assignment), original_data(course, assignment)
    copies = {f"data/{name}": path for name, path in list_files(source / "data").items()}
    written = read_copy_record(source)

    def is_stale(name: str) -> bool:
        if name not in copies:
            return True
        original = originals[name].read_bytes() if name in originals else None
        if original == copies[name].read_bytes():
            return False
        wanted = None if original is None else digest([original])
        return written is None or written.get(name) != wanted

    return {name: originals.get(name) for name in sorted(originals | copies) if is_stale(name)}
