"""An author's slips, and secrets in a release, that can be seen without running anything."""

import io
import re
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatch

from logitlab.checks.names import parsed
from logitlab.course.folder import Course
from logitlab.course.handout import Handout
from logitlab.course.side_files import Release
from logitlab.notebook.cells import Cell
from logitlab.notebook.document import cell_name
from logitlab.notebook.hidden_part import IMPORT_OF_MARK
from logitlab.notebook.master import Master, read_masters
from logitlab.support.errors import CourseError

USES_MARK = re.compile(r"^(?:@mark\b|mark\()", re.MULTILINE)
SCRATCH_NAME = re.compile(r"(?i)^(?:untitled|scratch|tmp|temp\b)|(?<![a-z])(?:solutions?|copy\d*)$")
DEFINED = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
# A heading for one, or an item as the rubric reads it.
MARK_SCHEME = re.compile(
    r"(?im)^[\W_]*(?:mark(?:ing)?[ -]?(?:scheme|guide)|rubric|model answer)\b"
    r"|^ *[-*+] +\**[\d.]+ *(?:points?|pts?|marks?)?\**:"
)


def refuse_slips(course: Course, assignment: str) -> None:
    """Raise one error that names every slip, each with what to do."""
    masters = read_masters(course.source(assignment), course.config, course.notebooks(assignment))
    slips = list(_scratch_notebooks(course, assignment, masters))
    for master in masters:
        for cell in master.cells:
            if slip := _in_question(master, cell) or _in_test(master, cell):
                slips.append(f"{master.path.name}, cell {cell_name(cell)}: {slip}")
    if slips:
        raise CourseError("\n  ".join(slips))


def _scratch_notebooks(course: Course, assignment: str, masters: list[Master]) -> Iterator[str]:
    """Yield a slip for each ungraded notebook that seems to be the author's own."""
    graded = [m for m in masters if any(c.is_answer or c.is_test or c.is_manual for c in m.cells)]
    asked = {
        name
        for master in graded
        for source in master.answers.values()
        for name in DEFINED.findall(source)
    }
    listed = course.settings(Release).include
    for master in masters if graded else ():
        file = master.path.name
        if master in graded or any(
            fnmatch(n, p) for p in listed for n in (file, f"{assignment}/{file}")
        ):
            continue
        code = "\n".join(cell.source for cell in master.cells if cell.is_code)
        solved = sorted(asked.intersection(DEFINED.findall(code)))
        if solved or SCRATCH_NAME.search(master.name):
            why = (
                f"defines {solved[0]}, which students must write"
                if solved
                else "looks like scratch"
            )
            yield (
                f"{file} would be released, and it {why}. Move it out of the folder, or list it "
                "in c.Release.include if students should have it."
            )


def _in_question(master: Master, cell: Cell) -> str:
    *solved, below = master.solution.split(cell.source)
    if cell.is_manual and solved and MARK_SCHEME.search(below):
        return (
            "its mark scheme is below END SOLUTION, so students would get it. Move it above that "
            "line, or into the question's own cell if they should see it."
        )
    return ""


def _in_test(master: Master, cell: Cell) -> str:
    if not (master.lab and cell.is_code):
        return ""
    hidden, is_imported = master.hidden_part.search(cell.source), IMPORT_OF_MARK in cell.source
    if not cell.is_test:
        is_meant = hidden or is_imported
        return "it holds a hidden test, so set its type to Autograder tests." if is_meant else ""
    if USES_MARK.search(cell.source) and not is_imported:
        return f"add `{IMPORT_OF_MARK}` below BEGIN HIDDEN TESTS, or nobody can pass this test."
    tree = parsed(cell.source)
    only_checks = tree and all(
        re.match(rf"import |from |{master.lab}\.check\(", line)
        for line in (cell.source.split("\n")[each.lineno - 1] for each in tree.body)
    )
    if only_checks and cell.points and not is_imported:
        return (
            "the visible check never fails a cell, so a blank notebook would earn these points. "
            f'Between BEGIN and END HIDDEN TESTS, write `{IMPORT_OF_MARK}` and `mark("a call")`.'
        )
    return ""


def refuse_leaks(handout: Handout, *, plain: bool) -> list[str]:
    """Raise for a secret in the release. Return the solutions that a plain one shows."""
    notes = []
    for where, name, content in _texts(handout):
        if secret := handout.leaks.secret_in(name, content):
            raise CourseError(f"{where} would be released with {secret}.")
        if solution := handout.leaks.solution_in(name, content):
            if not plain:
                raise CourseError(f"{where} would be released with {solution}.")
            notes.append(f"{where} shows {solution}.")
    return notes


def _texts(handout: Handout) -> Iterator[tuple[str, str, bytes]]:
    """Yield each part of the release: where it is, its file's name and its content."""
    for name, stripped in handout.notebooks.items():
        for cell in stripped.document.cells:
            yield f"{name}.ipynb, cell {cell_name(cell)}", f"{name}.ipynb", cell.source.encode()
    for name, content in handout.files.released.items():
        yield name, name, content
        if name.lower().endswith(".zip") and zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for member in archive.infolist():
                    # An encrypted member can't be read, by us or by students.
                    if not member.flag_bits & 1:
                        yield f"{member.filename} in {name}", member.filename, archive.read(member)
