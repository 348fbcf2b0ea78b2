"""An assignment as the grader sees it, read once from source/."""

import re
from functools import cached_property
from pathlib import Path

import logitlab
from logitlab.course.folder import Course
from logitlab.course.limits import Limits
from logitlab.course.secrets import Secrets
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import SOLUTION, read_masters
from logitlab.notebook.names import names_in
from logitlab.notebook.strip import Stripped, strip
from logitlab.support.files import digest, digest_tree, read_tree


class Assignment:
    def __init__(self, course: Course, name: str) -> None:
        course.require(name)
        self.course, self.name = course, name
        self.source = course.source(name)
        self.masters = {master.name: master for master in read_masters(self.source)}
        self.support = current_support(self.source)
        self.secrets = Secrets.read(self.source, course.private)
        self.limits = course.settings(Limits)

    @cached_property
    def stripped(self) -> dict[str, Stripped]:
        return {name: strip(master, self.course.config) for name, master in self.masters.items()}

    @cached_property
    def released(self) -> dict[str, list[Cell]]:
        return {name: stripped.cells for name, stripped in self.stripped.items()}

    @cached_property
    def digest(self) -> str:
        """Changes whenever the same submission could get other marks."""
        package = Path(logitlab.__file__).parent
        grader = [read_tree(package / stage) for stage in ("grading", "marking", "sandbox")]
        held_out = read_tree(self.course.private / self.name)
        return digest(
            [
                *map(digest_tree, [self.support, held_out, *grader]),
                *(
                    f"{c.nbgrader}{c.tags}{c.source}"
                    for n in self.masters.values()
                    for c in n.cells
                ),
                self.secrets.seed,
                repr(self.limits.trait_values(config=True)),
            ]
        )

    def leading(self, notebook: str) -> list[Cell]:
        """The cells before the first one that a student can change. They run once for a class."""
        cells = self.released[notebook]
        first = (i for i, c in enumerate(cells) if c.is_code and c.is_editable)
        return cells[: next(first, len(cells))]

    @cached_property
    def defines(self) -> dict[str, dict[str, set[str]]]:
        """By notebook and grade id, the names by which a code answer can be recognised."""
        return {
            name: {
                answer: _names_to_find(answer, source) for answer, source in each.answers.items()
            }
            for name, each in self.masters.items()
        }


def current_support(source: Path) -> dict[str, bytes]:
    """Every file in the assignment's folder that isn't a notebook. All of them are public."""
    return {name: content for name, content in read_tree(source).items() if name[-6:] != ".ipynb"}


def _names_to_find(answer: str, reference: str) -> set[str]:
    binds = names_in(reference).binds
    if answer in binds:
        return {answer}
    # The reference's working variables aren't asked for, but names that the stub shows are.
    stub = SOLUTION.sub("", reference)
    return {name for name in binds if re.search(rf"\b{name}\b", stub)} or set(binds)
