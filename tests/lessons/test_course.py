"""What holds for every assignment, as committed."""

import re

import pytest
from helpers.lessons import lessons_course
from helpers.tiny import REPOSITORY, command

from logitlab.authoring.release import build
from logitlab.authoring.samples import answered, hand_in
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import EXPERIMENT, Cell
from logitlab.notebook.master import SOLUTION
from logitlab.render.markup import prose
from logitlab.submission.rebuild import Rebuilt
from logitlab.support.errors import CourseError
from logitlab.support.files import differing, read_tree

COURSE = lessons_course()
ASSIGNMENTS = ["diabetes", "signs", "triage"]
PHOTOGRAPHS = REPOSITORY.parent / "shared" / "data" / "gtsrb"

every_assignment = pytest.mark.parametrize("name", ASSIGNMENTS)


def reference_total(root, name):
    course = Course(root)
    build(course, name)
    assignment = Assignment(course, name)
    hand_in(assignment, "sample-01", {n: answered(assignment, n, {}) for n in assignment.masters})
    return grade_class(course, name).marks["sample-01"].total


@every_assignment
def test_the_release_has_not_drifted(name):
    assert (
        differing(read_tree(REPOSITORY / "release" / name), read_tree(COURSE.release(name))) == []
    )


@every_assignment
def test_the_release_holds_no_secret(name):
    assignment = Assignment(COURSE, name)
    released = b"".join(read_tree(COURSE.release(name)).values()).decode(errors="ignore")
    for secret in ("BEGIN SOLUTION", "HIDDEN TESTS", "Mark scheme", "student.criterion"):
        assert secret not in released
    assert assignment.secrets.seed not in released
    for master in assignment.masters.values():
        stubs = {cell.grade_id: cell.source for cell in assignment.released[master.name]}
        for cell in filter(lambda cell: cell.is_answer, master.cells):
            assert all(
                part.strip() not in stubs[cell.grade_id] for part in SOLUTION.findall(cell.source)
            )
    for content in read_tree(COURSE.private / name).values():
        rows = [row for row in content.decode().splitlines()[1:200] if len(row) > 60]
        assert not any(f"\n{row}\n" in released for row in rows)


@every_assignment
def test_points_mark_schemes_and_formulas(name):
    cells = [cell for each in Assignment(COURSE, name).masters.values() for cell in each.cells]
    assert sum(cell.points for cell in cells if cell.is_test) == 85
    assert sum(cell.points for cell in cells if cell.is_manual) == 15
    for cell in filter(lambda cell: cell.is_manual, cells):
        items = re.findall(r"^- (1|0\.5): ", cell.source.partition("**Mark scheme**")[2], re.M)
        assert sum(map(float, items)) == cell.points, cell.id
    assert all(EXPERIMENT in c.tags for c in cells if c.is_editable and not c.is_answer)
    assert not any(cell.outputs for cell in cells)
    for cell in filter(lambda cell: cell.kind == "markdown", cells):
        assert not re.search(r"\$|\\[a-z]{2}", prose(cell.source)), cell.id


@every_assignment
def test_ordinary_answers_need_no_experiment_run(name):
    assignment = Assignment(COURSE, name)
    for master in assignment.masters:
        scratch = Cell("code", f"print({name}_lab)", "scratch")
        assert not Rebuilt([*answered(assignment, master, {}), scratch]).needs_experiments()


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "missing"), ("", "empty"), ("a,b\n1", "column")]
)
def test_a_bad_data_file_stops_the_build_by_name(tmp_path, content, cause):
    start_course(tmp_path)
    table = tmp_path / "data" / "diabetes" / "pima.csv"
    table.unlink() if content is None else table.write_text(content)
    with pytest.raises(CourseError, match=f"pima.csv.*{cause}"):
        build(Course(tmp_path), "diabetes")


def test_data_that_a_spreadsheet_has_saved_gives_the_same_marks(tmp_path):
    start_course(tmp_path)
    for table in (tmp_path / "data" / "diabetes").glob("*.csv"):
        saved = table.read_text().upper().replace(",", ";").replace(".", ",")
        table.write_text(f"A title\n\n{saved}\n", encoding="utf-8-sig", newline="\r\n")
    assert reference_total(tmp_path, "diabetes") == 85


@pytest.mark.skipif(not PHOTOGRAPHS.is_dir(), reason="there are no GTSRB photographs to try")
def test_signs_builds_and_grades_on_photographs(tmp_path):
    start_course(tmp_path)
    command("logitlab", "data", "signs", "--from", PHOTOGRAPHS, cwd=tmp_path)
    assert reference_total(tmp_path, "signs") == 85
