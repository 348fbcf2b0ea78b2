"""What students get of an assignment, worked out from source/. Building and grading share it."""

from collections.abc import Iterable
from functools import cached_property

from nbgrader import api
from sqlalchemy import NullPool, create_engine, inspect, select

from logitlab.course.folder import Course
from logitlab.course.leaks import Leaks
from logitlab.course.secrets import Secrets
from logitlab.course.side_files import SideFiles, sort_files
from logitlab.notebook.master import Master
from logitlab.notebook.points import total_points, write_points
from logitlab.notebook.strip import Stripped, Stripper


class Handout:
    def __init__(
        self, course: Course, assignment: str, masters: Iterable[Master], secrets: Secrets
    ) -> None:
        self._course, self._assignment, self._secrets = course, assignment, secrets
        self._masters = list(masters)
        self.renews_autotests = False
        """Whether AUTOTEST lines are run again, in place of using the tests last released."""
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
        return sort_files(self._course, self._assignment, self._lab, public, hidden, self.leaks)

    @property
    def support(self) -> dict[str, bytes]:
        """The files that lie beside a notebook while it is graded."""
        return self.files.released | self.files.for_tests

    def _released_tests(self, notebook: str) -> dict[str, str]:
        """The gradebook holds them, whether logitlab or nbgrader made the release."""
        if self.renews_autotests:
            return {}
        query = (
            select(api.SourceCell.name, api.SourceCell.source)
            .join(api.Notebook, api.Notebook.id == api.SourceCell.notebook_id)
            .join(api.Assignment, api.Assignment.id == api.Notebook.assignment_id)
            .where(api.Notebook.name == notebook, api.Assignment.name == self._assignment)
        )
        with create_engine(self._course.directory.db_url, poolclass=NullPool).connect() as database:
            is_made = inspect(database).has_table("source_cell")
            return dict(database.execute(query).tuples().all()) if is_made else {}
