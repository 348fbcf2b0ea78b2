"""An assignment as the grader sees it, read once from source/."""

import re
from functools import cached_property
from pathlib import Path

from logitlab.checks.names import ANY_NAME, names_in
from logitlab.course.conventions import PLAIN, WITH_LAB
from logitlab.course.fingerprint import fingerprint
from logitlab.course.flags import Flag
from logitlab.course.folder import Course
from logitlab.course.handout import Handout
from logitlab.course.limits import Limits
from logitlab.course.secrets import Secrets
from logitlab.notebook.cells import Cell, as_text
from logitlab.notebook.master import Master, find_lab, read_masters
from logitlab.notebook.strip import Stripped


class Assignment:
    def __init__(self, course: Course, name: str, source: Path | None = None) -> None:
        """Read an assignment, from the copy in `source` if that has newer generated files."""
        course.require(name)
        self.course, self.name = course, name
        self.source = source or course.source(name)
        masters = read_masters(self.source, course.config, course.notebooks(name))
        self.masters = {master.name: master for master in masters}
        self.lab = find_lab(self.source)
        self.secrets = (
            Secrets(self.source, course.private, "")
            if self.is_plain
            else Secrets.read(self.source, course.private)
        )
        self.handout = Handout(course, name, masters, self.secrets)
        self.conventions = WITH_LAB if self.lab else PLAIN
        self.limits = Limits.of(course, self.conventions.seconds)
        self.students_may_edit = set(
            course.config.get("Autograde", {}).get("exclude_overwriting", {}).get(name, [])
        )
        """The released files of which a student's own version counts."""

    @property
    def is_plain(self) -> bool:
        """Whether it is an ordinary nbgrader assignment, with no visible checks of our kind."""
        return not self.lab

    @cached_property
    def support(self) -> dict[str, bytes]:
        """The files beside the notebooks."""
        return self.handout.support

    @property
    def stripped(self) -> dict[str, Stripped]:
        return self.handout.notebooks

    @cached_property
    def released(self) -> dict[str, list[Cell]]:
        return {name: stripped.cells for name, stripped in self.stripped.items()}

    @cached_property
    def whole_tests(self) -> dict[str, dict[str, str]]:
        """By notebook and grade id, each test's source with its hidden part."""
        return {
            name: {
                cell.grade_id: as_text(recorded.source)
                for cell, recorded in zip(self.released[name], each.recorded.cells, strict=True)
                if cell.is_test
            }
            for name, each in self.stripped.items()
        }

    @cached_property
    def digest(self) -> str:
        """Changes whenever the same submission could get other marks."""
        return fingerprint(self)

    def title(self, notebook: str, cell: str) -> str:
        """Return what people call the exercise with this grade id."""
        titles = self.masters[notebook].titles if notebook in self.masters else {}
        return titles.get(cell) or cell.removeprefix("test_")

    def describe(self, flag: Flag) -> str:
        """Return the flag as a sentence, with exercises' titles in place of their grade ids."""
        masters = [each for each in self.masters.values() if flag.notebook in ("", each.name)]
        return flag.words({cell: title for m in masters for cell, title in m.titles.items()})

    def leading(self, notebook: str) -> list[Cell]:
        """Return the cells above the first editable one, which run once for a class."""
        cells = [] if self.conventions.shares_folder else self.released[notebook]
        first = (i for i, c in enumerate(cells) if c.is_code and c.is_editable or c.is_test)
        return cells[: next(first, len(cells))]

    @cached_property
    def defines(self) -> dict[str, dict[str, set[str]]]:
        """By notebook and grade id, the names by which a code answer can be recognised."""
        return {
            name: {answer: _names_to_find(master, answer) for answer in master.answers}
            for name, master in self.masters.items()
        }


def _names_to_find(master: Master, answer: str) -> set[str]:
    reference = master.answers[answer] if master.is_python else ""
    binds = names_in(reference).binds - {ANY_NAME}
    if answer in binds:
        return {answer}
    # The reference's working variables aren't asked for, but names that the stub shows are.
    stub = master.solution.sub("", reference)
    if shown := {name for name in binds if re.search(rf"\b{name}\b", stub)}:
        return shown
    own = {test.name for test in master.tests if test.answer == answer}
    tested = {name for c in master.cells if c.grade_id in own for name in names_in(c.source).reads}
    return set(binds & tested or binds)
