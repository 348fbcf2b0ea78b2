"""The repository's own course, built outside the checkout."""

import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from helpers.tiny import REPOSITORY
from logitlab.authoring.release import build
from logitlab.authoring.template import SEED_FILE, lesson_files
from logitlab.course.folder import Course
from logitlab.support.files import digest, digest_tree, read_tree, replace_tree, write_tree


@cache
def lessons_course():
    """A built copy, with the repository's seed. Every test shares it, so none may change it.

    It outlasts the test run, since working out the checks' results is slow.
    """
    root = Path(tempfile.gettempdir(), f"logitlab-lessons-{digest([str(REPOSITORY)])[:12]}")
    files = lesson_files(REPOSITORY) | {SEED_FILE: (REPOSITORY / SEED_FILE).read_bytes()}
    state = digest_tree(files | read_tree(REPOSITORY / "src"))
    record = root / ".logitlab" / "copied-from"
    with FileLock(root.with_suffix(".lock")):
        if not (record.is_file() and record.read_text() == state):
            earlier = read_tree(root / "release") or read_tree(REPOSITORY / "release")
            replace_tree(root, files)
            write_tree(root / "release", earlier)
            for name in Course(root).assignments():
                build(Course(root), name, trial=False)
            record.write_text(state)
    return Course(root)
