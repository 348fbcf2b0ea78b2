"""Building one assignment. The release changes only if all of it can be built."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass

from nbgrader.converters import GenerateAssignment
from traitlets import TraitError

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.lint import refuse_slips
from logitlab.authoring.packing import refuse_leaks, release_files, write_zip
from logitlab.authoring.trial import try_out
from logitlab.course.assignment import Assignment
from logitlab.course.config import CONFIG_FILE, refuse_unsupported
from logitlab.course.folder import Course
from logitlab.gradebook.structure import save_structure
from logitlab.notebook.document import SILENT
from logitlab.support.errors import CourseError
from logitlab.support.files import differing, is_tooling, read_tree, replace_tree

MOST_NAMED = 20


@dataclass
class Built:
    stale: list[str]
    """The files of the release that were out of date."""
    faults: list[str]
    """What the trial found that doesn't stop a release."""


def build(course: Course, name: str, *, check: bool = False, trial: bool = True) -> Built:
    """Update the release. With `check`, only find what is out of date."""
    course.require(name)
    converter = _converter(course)
    if not check:
        _call_hook(converter, "pre_convert_hook", course, name)
    refuse_slips(course, name)
    assignment = refresh_support(course, name)
    assignment.handout.is_for_release = True
    _tell(name, _withheld(assignment))
    _tell(name, refuse_leaks(assignment.handout, plain=assignment.is_plain))
    files, target = release_files(course, name, assignment.handout), course.release(name)
    ours = {part for file in files for part in file.split("/")}
    stale = differing(read_tree(target, lambda part: is_tooling(part) and part not in ours), files)
    faults = try_out(assignment) if trial and not check else []
    _tell(name, faults)
    if not check:
        save_structure(assignment)
        assignment.handout.note_release()
        if stale:
            replace_tree(target, files)
        write_zip(course.exports / f"{name}.zip", files)
        converter.set_permissions(name, ".")
        _call_hook(converter, "post_convert_hook", course, name)
    return Built([str(target / file) for file in stale], faults)


def _tell(assignment: str, notes: list[str]) -> None:
    for note in notes:
        print(f"{assignment}: {note}", flush=True)


def _converter(course: Course) -> GenerateAssignment:
    """Return nbgrader's converter, which holds the settings for hooks and permissions."""
    refuse_unsupported(course.config, "build")
    try:
        return GenerateAssignment(course.directory, config=course.config, log=SILENT)
    except (TraitError, ImportError, AttributeError) as error:
        raise CourseError(f"{CONFIG_FILE}: {error}") from None


def _call_hook(converter: GenerateAssignment, setting: str, course: Course, name: str) -> None:
    if hook := getattr(converter, setting):
        try:
            with contextlib.chdir(course.root):
                hook(assignment=name, student=".", notebooks=list(map(str, course.notebooks(name))))
        except Exception as error:
            raise CourseError(f"c.GenerateAssignment.{setting} raised {error!r}") from error


def _withheld(assignment: Assignment) -> list[str]:
    by_reason = defaultdict(list)
    for name, why in assignment.handout.files.withheld.items():
        by_reason[why].append(name)
    lines = ["not released:"]
    for why, names in by_reason.items():
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        lines.append(f"{', '.join(names[:MOST_NAMED])}{more}: {why}.")
    lines.append('To release a file, set c.Release.include = ["its name"] in nbgrader_config.py.')
    return ["\n  ".join(lines)] if by_reason else []
