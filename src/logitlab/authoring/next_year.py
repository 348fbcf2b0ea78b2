"""Starting next year's course from this year's: its sources and settings, and no students."""

import ast
import re
import shutil
from pathlib import Path

from logitlab.authoring.template import FOLDERS, SEED_FILE, require_empty, write_seed
from logitlab.authoring.upgrade.base import BASE_FILE
from logitlab.checks.names import Statement, bound_by
from logitlab.course.config import CONFIG_FILE
from logitlab.course.folder import Course
from logitlab.notebook.master import find_lab
from logitlab.support.errors import CourseError
from logitlab.support.files import is_clutter

# Dates, students, and the places where this year's work and marks are kept.
OF_ONE_YEAR = re.compile(
    r"\.Deadlines\.(due|extensions|days_late)\b"
    r"|\.(db_url|db_assignments|db_students|student_id_exclude)\b|\.CourseDirectory\.root\b"
)
STEPS = ("release", "submitted", "autograded", "feedback")


def start_from(folder: Path, old_root: Path) -> list[str]:
    """Copy a course without its students, and return notes on the copy."""
    old = Course(old_root) if old_root.is_dir() else None
    if old is None or not old.assignments():
        raise CourseError(f"{old_root} is not a course: it has no assignments.")
    require_empty(folder)
    for step in ("source", *STEPS):
        if not (old.root / _setting(old, step)).resolve().is_relative_to(old.root):
            raise CourseError(
                f"c.CourseDirectory.{step}_directory is outside {old.root}, so both years would "
                "share it. Move it into the course first."
            )
    copied = [path for path in _sources(old) if path.exists()]
    if any(folder.resolve().is_relative_to(path) for path in copied):
        raise CourseError(f"{folder} is inside a folder that would be copied. Choose another.")
    skipped = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")
    for path in copied:
        target = folder / path.relative_to(old.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, target, ignore=skipped, dirs_exist_ok=True)
        else:
            shutil.copy(path, target)
    if (old.root / SEED_FILE).exists():
        write_seed(folder)
    notes = _forget_the_year(folder / CONFIG_FILE) if (folder / CONFIG_FILE).exists() else []
    if old.config.Exchange.get("root"):
        notes.append("Change c.CourseDirectory.course_id, or the exchange will mix the two years.")
    if any(find_lab(old.source(name)) for name in old.assignments()):
        notes.append("To take this version's lessons, run `logitlab upgrade` in the new course.")
    return notes + _left_behind(old, copied)


def _setting(course: Course, step: str) -> str:
    return getattr(course.directory, f"{step}_directory")


def _sources(old: Course) -> list[Path]:
    """Return the paths that are known to be the instructor's. A roster could be any other."""
    parts = old.config.IncludeHeaderFooter.values()
    tests = old.config.InstantiateTests.get("autotest_filename", "autotests.yml")
    names = [*FOLDERS, _setting(old, "source"), BASE_FILE, ".gitignore", "README.md", tests]
    named = [(old.root / name).resolve() for name in parts if name and isinstance(name, str)]
    return [
        *(old.root / name for name in names),
        *(path for path in named if path.is_relative_to(old.root)),
        *map(old.source, old.assignments()),
        *old.root.glob("*.py"),
    ]


def _forget_the_year(config: Path) -> list[str]:
    source = config.read_bytes()
    statements = ast.parse(source).body
    dropped = [each for each in statements if OF_ONE_YEAR.search(ast.unparse(each))]
    # A list of dates or students may have been given a name first.
    for statement in reversed(statements):
        kept = [each for each in statements if each not in dropped and each is not statement]
        binds = bound_by(statement) if isinstance(statement, ast.Assign) else set()
        if binds & _reads(dropped) and not binds & {"c", *_reads(kept)}:
            dropped.append(statement)
    gone = {n for each in dropped for n in range(each.lineno, (each.end_lineno or 0) + 1)}
    lines = enumerate(source.splitlines(keepends=True), 1)
    config.write_bytes(b"".join(line for number, line in lines if number not in gone))
    settings = {m[0].lstrip(".") for s in dropped for m in OF_ONE_YEAR.finditer(ast.unparse(s))}
    return [f"Taken out of {CONFIG_FILE}: {', '.join(sorted(settings))}."] if settings else []


def _reads(statements: list[ast.stmt]) -> set[str]:
    return {name for each in statements for name in Statement(each).reads}


def _left_behind(old: Course, copied: list[Path]) -> list[str]:
    expected = {"exports", "late", "gradebook.db", *(_setting(old, step) for step in STEPS)}
    names = [
        path.name
        for path in sorted(old.root.iterdir())
        if not (is_clutter(path.name) or path.name in expected)
        and not any(each.is_relative_to(path) for each in copied)
    ]
    return [f"Not copied: {', '.join(names)}."] if names else []
