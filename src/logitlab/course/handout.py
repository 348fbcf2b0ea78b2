"""What students get of an assignment, worked out from source/. Building and grading share it."""

from collections.abc import Iterable
from functools import cached_property

from nbgrader import api
from sqlalchemy import select

from logitlab.course.folder import Course
from logitlab.course.generated import is_generated
from logitlab.course.gradebook_url import stored_rows
from logitlab.course.leaks import Leaks
from logitlab.course.secrets import Secrets
from logitlab.course.side_files import SideFiles, sort_files
from logitlab.notebook.master import Master
from logitlab.notebook.points import total_points, write_points
from logitlab.notebook.strip import Stripped, Stripper
from logitlab.support.files import digest, digest_tree, list_files, read_tree


class Handout:
    def __init__(
        self, course: Course, assignment: str, masters: Iterable[Master], secrets: Secrets
    ) -> None:
        self._course, self._assignment, self._secrets = course, assignment, secrets
        self._masters = list(masters)
        self.is_for_release = False
        """Whether it is being built, and so takes nothing over from an earlier release."""
        self._record = f"autotests/{assignment}"
        self._lab = self._masters[0].lab

    @cached_property
    def notebooks(self) -> dict[str, Stripped]:
        stripper = Stripper(self._course.config, self._course.root, self._released_tests)
        documents = {master: stripper.read(master.path) for master in self._masters}
        total = sum(map(total_points, documents.values()))
        for document in documents.values():
            # Figures in a plain assignment may count work that is marked elsewhere.
            write_points(document, total, correct=bool(self._lab))
        return {each.name: stripper.strip(documents[each], each.path) for each in self._masters}

    @cached_property
    def leaks(self) -> Leaks:
        return Leaks(self._masters, self._secrets, self._course.config)

    @cached_property
    def files(self) -> SideFiles:
        given = [cell for each in self.notebooks.values() for cell in each.document.cells]
        solutions = [source for master in self._masters for source in master.answers.values()]
        public = "\n".join([*(cell.source for cell in given), *solutions])
        recorded = [cell for each in self.notebooks.values() for cell in each.recorded.cells]
        hidden = "\n".join(c.source for c in recorded if c.cell_type == "code" and not self._lab)
        files = sort_files(self._course, self._assignment, self._lab, public, hidden, self.leaks)
        if self._lab:
            for name, path in list_files(self._secrets.source).items():
                if is_generated(name, self._lab):
                    files.released[name] = path.read_bytes()
        elif not self.is_for_release:
            # nbgrader releases every file, and students' work may use any that they were given.
            source, release = (
                f(self._assignment) for f in (self._course.source, self._course.release)
            )
            given = [name for name in files.withheld if (release / name).is_file()]
            files.for_tests |= {name: (source / name).read_bytes() for name in given}
        return files

    @property
    def support(self) -> dict[str, bytes]:
        """The files that lie beside a notebook while it is graded."""
        return self.files.released | self.files.for_tests

    def note_release(self) -> None:
        """Remember what the AUTOTESTs that are now in the gradebook were made from."""
        if "_autotest_sources" in vars(self):
            self._course.keep(self._record, self._autotest_sources.encode())

    @cached_property
    def _autotest_sources(self) -> str:
        shared = [path.read_bytes() for path in sorted(self._course.root.glob("*.yml"))]
        code = [cell.source for master in self._masters for cell in master.cells if cell.is_code]
        files = read_tree(self._course.source(self._assignment))
        beside = {name: content for name, content in files.items() if not name.endswith(".ipynb")}
        return digest([*code, digest_tree(beside), *shared])

    def _released_tests(self, notebook: str) -> dict[str, str]:
        """Return the tests that the gradebook holds, unless their sources have changed."""
        sources, record = self._autotest_sources, self._course.state / self._record
        if (record.read_text() != sources) if record.is_file() else self.is_for_release:
            return {}
        query = (
            select(api.SourceCell.name, api.SourceCell.source)
            .join(api.Notebook, api.Notebook.id == api.SourceCell.notebook_id)
            .join(api.Assignment, api.Assignment.id == api.Notebook.assignment_id)
            .where(api.Notebook.name == notebook, api.Assignment.name == self._assignment)
        )
        return {row.name: row.source for row in stored_rows(self._course.directory, query)}
