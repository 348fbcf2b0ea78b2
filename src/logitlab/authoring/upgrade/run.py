"""Carrying out an upgrade, and undoing one."""

import base64
import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

from logitlab.authoring.template import lesson_files, template
from logitlab.authoring.upgrade.base import BASE_FILE, dump_base, read_base, whole
from logitlab.authoring.upgrade.plan import Plan, Planner
from logitlab.course.folder import Course
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.listing import section

CONFLICTS_FILE = "exports/upgrade-conflicts.txt"
UNFINISHED = "upgrades/unfinished"
"""The backup of an upgrade that is still writing. It gets its number once that is done."""


def upgrade(course: Course, *, dry_run: bool = False, lessons: Path | None = None) -> Plan:
    """Merge a release's `lessons`, by default the installed ones, into the course."""
    lessons = lessons or template()
    if lessons.resolve() == course.root:
        raise CourseError("This course is logitlab's own repository. Upgrade it with `git pull`.")
    if (course.state / UNFINISHED).is_file():
        if dry_run:
            raise CourseError("The last upgrade was interrupted. Run `logitlab upgrade` again.")
        _take_back_unfinished(course)
    new = lesson_files(lessons)
    plan = Planner(course, read_base(course.root, version("logitlab")), new).plan()
    _print_plan(plan, dry_run)
    if not dry_run and (plan.files or plan.conflicts):
        files = dict(plan.files)
        if plan.conflicts:
            entries = (f"=== {place} ===\n{text}\n" for place, text in plan.conflicts.items())
            files[CONFLICTS_FILE] = "\n".join(entries).encode()
        files[BASE_FILE] = dump_base(new, version("logitlab"))
        backup = _back_up(course, files)
        _write(course, files)
        backup.rename(backup.with_name(f"{len(_backups(course)) + 1:04}.json"))
    return plan


def _print_plan(plan: Plan, dry_run: bool) -> None:
    if not plan.files and not plan.conflicts:
        print("The lessons are up to date.")
        return
    lines = [
        *section("Would be updated" if dry_run else "Updated", plan.updated),
        *section("Merged with your edits", plan.combined),
        *section("Conflicts, where your version stays", list(plan.conflicts)),
        *section("Not in your course, and left out", plan.absent),
        *section("Marks may change", plan.marks),
    ]
    if dry_run:
        lines.append("Nothing was changed.")
    else:
        if plan.conflicts:
            lines.append(f"{CONFLICTS_FILE} shows the new version of each conflict.")
        lines.append("Next, run `logitlab build`, and `logitlab grade` where marks may change.")
        lines.append("`logitlab upgrade --undo` puts everything back.")
    print("\n".join(lines))


def _backups(course: Course) -> list[Path]:
    return sorted((course.state / "upgrades").glob("*.json"))


def _read(course: Course, name: str) -> bytes | None:
    return (course.root / name).read_bytes() if (course.root / name).is_file() else None


def _back_up(course: Course, files: Mapping[str, bytes | None]) -> Path:
    backup = {}
    for name, content in files.items():
        before = _read(course, name)
        backup[name] = {
            "before": None if before is None else base64.b64encode(before).decode(),
            "after": whole(content or b""),
        }
    return course.keep(UNFINISHED, json.dumps(backup).encode())


def _write(course: Course, files: Mapping[str, bytes | None]) -> None:
    for name, content in files.items():
        if content is None:
            (course.root / name).unlink(missing_ok=True)
        else:
            write_atomically(course.root / name, content)


def _read_backup(backup: Path) -> Iterator[tuple[str, bytes | None, str]]:
    """Yield each file's name, its content before the upgrade, and its digest after it."""
    for name, entry in json.loads(backup.read_bytes()).items():
        before = None if entry["before"] is None else base64.b64decode(entry["before"])
        yield name, before, entry["after"]


def _take_back_unfinished(course: Course) -> None:
    """Put back what an interrupted upgrade wrote, but not a file that has been edited since."""
    backup = course.state / UNFINISHED
    for name, before, after in _read_backup(backup):
        if whole(_read(course, name) or b"") == after:
            _write(course, {name: before})
    backup.unlink()


def undo(course: Course) -> None:
    backups = [*_backups(course), *course.state.glob(UNFINISHED)]
    if not backups:
        raise CourseError("There is no upgrade to undo.")
    for name, before, after in _read_backup(backups[-1]):
        present = _read(course, name)
        if present and present != before and whole(present) != after:
            saved = course.set_aside(name, present)
            print(f"{name} was edited after the upgrade. That version is now {saved}.")
        _write(course, {name: before})
    backups[-1].unlink()
    print("The lessons are as they were before the upgrade. Run `logitlab build`.")
