"""Building and auditing ordinary nbgrader assignments, with nbgrader's own as the oracle."""

import json
import shutil
import sys
from pathlib import Path

import nbformat
import nbgrader
import pytest
from helpers.tiny import command
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from logitlab.authoring.audit.summary import audit
from logitlab.authoring.release import build
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.notebook.cells import PYTHON, parse_cells
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

BIN = Path(sys.executable).parent
GUIDE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"


def graded(source, name, make=new_code_cell, **role):
    settings = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    return make(source, metadata={"nbgrader": settings | {"grade_id": name} | role})


def course_with(
    root, answer=DOUBLE, test="assert double(3) == 6", *extra, config="", kernel=PYTHON
):
    cells = [graded(answer, "double", solution=True), graded(test, "t", grade=True, points=2)]
    master = new_notebook(cells=[*cells, *extra], metadata={"kernelspec": kernel})
    write_tree(root, {"source/hw/hw.ipynb": nbformat.writes(master).encode()})
    if config:
        (root / "nbgrader_config.py").write_text(config)
    return Course(root)


def released(course, name="hw", notebook="hw"):
    return parse_cells((course.release(name) / f"{notebook}.ipynb").read_bytes())


def test_the_release_is_nbgraders_and_grading_uses_the_tests_that_it_made(tmp_path, monkeypatch):
    shutil.copytree(GUIDE / "source", tmp_path / "masters")
    shutil.copy(GUIDE / "autotests.yml", tmp_path)
    (tmp_path / "nbgrader_config.py").write_text(
        'c.CourseDirectory.source_directory = "masters"\n'
        'c.IncludeHeaderFooter.header = "masters/header.ipynb"\n'
        'c.ClearSolutions.code_stub = {"python": "pass  # over to you"}\n'
    )
    shutil.rmtree(tmp_path / "masters" / "ps1")
    command("nbgrader", "generate_assignment", "ps1_autotest", cwd=tmp_path, PATH=str(BIN))
    course = Course(tmp_path)

    def contents():
        notebooks = (released(course, "ps1_autotest", f"problem{n}") for n in (1, 2))
        cells = [(c.kind, c.source.rstrip(), c.grade_id) for each in notebooks for c in each]
        return cells, list(read_tree(course.release("ps1_autotest")))

    stocks = contents()
    with monkeypatch.context() as patch:
        patch.setattr("logitlab.notebook.strip.make_tests", None)
        tests = Assignment(course, "ps1_autotest").whole_tests["problem1"]
    assert "sha1" in tests["correct_squares"] and "AUTOTEST" not in tests["correct_squares"]
    build(course, "ps1_autotest")
    assert contents() == stocks
    monkeypatch.setattr("logitlab.notebook.strip.make_tests", None)
    assert build(course, "ps1_autotest").stale == []


def test_an_edited_autotest_is_made_again(tmp_path):
    shutil.copy(GUIDE / "autotests.yml", tmp_path)
    build(course_with(tmp_path, test="### AUTOTEST double(3); double(4)"), "hw", trial=False)
    course = course_with(tmp_path, test="### AUTOTEST double(3)")
    assert "double(4)" not in Assignment(course, "hw").whole_tests["hw"]["t"]


def test_a_course_needs_no_settings_and_one_bad_assignment_stops_no_other(tmp_path):
    course_with(tmp_path)
    old = json.loads((tmp_path / "source/hw/hw.ipynb").read_text()) | {"nbformat_minor": 0}
    for cell in old["cells"]:
        del cell["id"], cell["metadata"]["nbgrader"]["schema_version"]
    old["cells"] += [
        {"cell_type": "markdown", "metadata": {}, "source": "A front-end solution"}
    ] * 2
    files = {"source/hw/hw.ipynb": json.dumps(old).encode(), "source/bad/bad.ipynb": b"{"}
    write_tree(tmp_path, files)
    run = command("logitlab", "build", cwd=tmp_path / "source" / "hw", check=False)
    assert run.returncode == 1 and run.stderr.startswith("Error: bad: ")
    course = Course(tmp_path)
    assert len({cell.id for cell in released(course)}) == 4
    assert build(course, "hw").stale == []


def test_another_language_with_its_own_delimiters_and_a_task(tmp_path):
    task = "Draw it.\n=== BEGIN MARK SCHEME ===\n![](attachment:key.png)\n=== END MARK SCHEME ==="
    scheme = graded(task, "task", new_markdown_cell, task=True, locked=True, points=1)
    scheme.attachments = {"key.png": {"image/png": "c2VjcmV0"}}
    course = course_with(
        tmp_path,
        "# <<<\ndouble <- function(x) 2 * x\n# >>>",
        "stopifnot(TRUE)\n# BEGIN HIDDEN TESTS\nstopifnot(double(1) == 2)\n# END HIDDEN TESTS",
        scheme,
        config='c.ClearSolutions.begin_solution_delimeter = "# <<<"\n'
        'c.ClearSolutions.end_solution_delimeter = "# >>>"\n'
        "c.ClearMarkScheme.check_attachment_leakage = False\n",
        kernel={"name": "ir", "language": "R", "display_name": "R"},
    )
    build(course, "hw", trial=False)
    sources = [cell.source for cell in released(course)]
    assert sources == ["# YOUR CODE HERE\nfail()", "stopifnot(TRUE)", "Draw it."]
    text = (course.release("hw") / "hw.ipynb").read_text()
    assert '"ir"' in text and "python" not in text and "c2VjcmV0" not in text


def test_data_and_modules_go_out_and_a_tests_own_files_reach_only_the_grader(tmp_path, capsys):
    hidden = "### BEGIN HIDDEN TESTS\nfrom hidden_cases import X\nassert double(X) == 4\n### END HIDDEN TESTS"  # noqa: E501
    course = course_with(tmp_path, DOUBLE, hidden, new_code_cell("open('raw/x-ubyte').close()"))
    public = {"tools.py": b"", "table.csv.gz": b"", "img/a.png": b"", "raw/x-ubyte": b""}
    private = {"hidden_cases.py": b"X = 2", "export.py": DOUBLE.encode(), "hw.pdf": b""}
    write_tree(course.source("hw"), public | private | {"answers.csv": b"", "all.zip": b""})
    build(course, "hw")
    assert read_tree(course.release("hw")).keys() == {"hw.ipynb", *public}
    assert Assignment(course, "hw").support.keys() == {"hidden_cases.py", *public}
    shown = capsys.readouterr().out
    assert all(f"{name}: " in shown for name in [*private, "answers.csv", "all.zip"])


def test_grading_has_every_file_that_nbgrader_released(tmp_path):
    course = course_with(tmp_path)
    for folder in (course.source("hw"), course.release("hw")):
        write_tree(folder, {"model.weights": b"1"})
    assert Assignment(course, "hw").support == {"model.weights": b"1"}


def test_a_stub_may_say_where_the_solution_begins(tmp_path):
    stub = "# Begin solution\npass\n# End solution"
    course = course_with(tmp_path, config=f"c.ClearSolutions.code_stub = {{'python': {stub!r}}}")
    build(course, "hw", check=True)
    assert not (tmp_path / "gradebook.db").exists()
    build(course, "hw", trial=False)
    assert "# Begin solution" in released(course)[0].source


def test_tests_that_fail_the_solution_or_pass_a_blank_are_named_on_every_build(tmp_path):
    long = f"import numpy as np\nnp.testing.assert_equal(double(1), 3, '{'long ' * 30}end')"
    tests = {"free": "assert callable(double)", "long": long, "same": "assert duble(1) == 2"}
    extra = [graded(source, name, grade=True, points=1) for name, source in tests.items()]
    course = course_with(tmp_path, DOUBLE, "assert duble(1) == 2", *extra)
    failing, free = build(course, "hw").faults
    assert "fail 3 of its 4 tests" in failing and "t, same: NameError: name 'duble'" in failing
    assert "long end ACTUAL: 2" in failing and "untouched release earns points from free." in free
    shown = command("logitlab", "build", cwd=tmp_path).stdout
    assert failing in shown and "Put right the faults" in shown and "Hand out" not in shown


@pytest.mark.parametrize(
    ("name", "code"), [("Untitled", "2 * x"), ("idea", "def double(x): x + x")]
)
def test_a_scratch_notebook_is_released_only_if_it_is_listed(tmp_path, name, code):
    course = course_with(tmp_path)
    nbformat.write(new_notebook(cells=[new_code_cell(code)]), course.source("hw") / f"{name}.ipynb")
    with pytest.raises(CourseError, match=f"{name}.ipynb would be released"):
        build(course, "hw", trial=False)
    build(course_with(tmp_path, config=f"c.Release.include = ['{name}*']"), "hw", trial=False)
    assert (course.release("hw") / f"{name}.ipynb").is_file()


def test_a_listed_file_is_released_from_a_tools_folder_or_the_reason_is_given(tmp_path, capsys):
    listed = [".github/workflows/classroom.yml", "feedback/form.csv"]
    course = course_with(tmp_path, config=f"c.Release.include = {listed}")
    write_tree(course.source("hw"), dict.fromkeys([*listed, ".github/other.yml"], b"1"))
    build(course, "hw", trial=False)
    assert read_tree(course.release("hw"), lambda _: False).keys() == {"hw.ipynb", listed[0]}
    assert "form.csv: it is in c.CourseDirectory.ignore" in capsys.readouterr().out
    assert build(course, "hw", trial=False).stale == []


def test_hidden_files_go_to_whoever_names_them(tmp_path, capsys):
    test = "open('.given/a')\n# BEGIN HIDDEN TESTS\nopen('.ref')\n# END HIDDEN TESTS"
    course = course_with(tmp_path, test=test)
    write_tree(course.source("hw"), dict.fromkeys([".given/a", ".ref", ".x/b.csv", ".git/c"], b"1"))
    build(course, "hw", trial=False)
    assert Assignment(course, "hw").support.keys() == {".given/a", ".ref"}
    assert {path.name for path in course.release("hw").iterdir()} == {".given", "hw.ipynb"}
    assert ".x/b.csv: no cell names it" in capsys.readouterr().out
    assert build(course, "hw", trial=False).stale == []


@pytest.mark.parametrize(
    "setting", ["GenerateAssignment.no_database = True", 'CourseDirectory.notebook_id = "p1"']
)
def test_a_setting_that_would_be_lost_is_refused_by_name(tmp_path, setting):
    with pytest.raises(CourseError, match=f"can't honour c.{setting.split()[0]}"):
        build(course_with(tmp_path, config=f"c.{setting}"), "hw")


@pytest.mark.parametrize(
    ("old", "new"),
    [("Assign.force", "GenerateAssignment.force"), ("NbGrader.db_url", "CourseDirectory.db_url")],
)
def test_an_obsolete_name_of_a_setting_is_refused_with_the_new_one(tmp_path, old, new):
    with pytest.raises(CourseError, match=f"Write c.{new} for c.{old}"):
        course_with(tmp_path, config=f"c.{old} = 'x'")


def test_a_course_can_start_with_none_of_our_lessons(tmp_path):
    command("logitlab", "init", "ours", "--empty", cwd=tmp_path)
    files = read_tree(tmp_path / "ours")
    assert files.keys() == {"nbgrader_config.py", "lessons.lock", "private/seed.txt"}
    assert Course.find(tmp_path / "ours" / "source").assignments() == []


def test_a_copy_of_a_course_never_works_on_the_original(tmp_path):
    course_with(tmp_path / "original")
    course_with(tmp_path / "copy", config=f"c.CourseDirectory.root = '{tmp_path / 'original'}'")
    with pytest.raises(CourseError, match="c.CourseDirectory.root"):
        Course.find(tmp_path / "copy")


def test_the_users_settings_a_custom_step_and_a_hook_are_honoured(tmp_path, monkeypatch):
    root = tmp_path / "course"
    course_with(root)
    (root / "our_steps.py").write_text(
        "from nbgrader.preprocessors import NbGraderPreprocessor\n"
        "class Sign(NbGraderPreprocessor):\n"
        "    def preprocess_cell(self, cell, resources, index):\n"
        "        cell.source += '  # signed'\n"
        "        return cell, resources\n"
    )
    (root / "nbgrader_config.py").write_text(
        'c.GenerateAssignment.preprocessors.append("our_steps.Sign")\n'
        "c.GenerateAssignment.post_convert_hook = lambda **given: print(1 / 0)\n"
    )
    write_tree(tmp_path, {"home/nbgrader_config.py": f"c.CourseDirectory.root = '{root}'".encode()})
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "home"))
    course = Course.find(tmp_path)
    with pytest.raises(CourseError, match="post_convert_hook .*ZeroDivisionError"):
        build(course, "hw", trial=False)
    assert course.root == root and released(course)[1].source.endswith("# signed")


def test_a_notebook_is_tried_and_audited_with_the_files_that_earlier_ones_wrote(tmp_path, capsys):
    course = course_with(tmp_path, test="assert double(0) == int(open('zero.txt').read())")
    first = new_notebook(cells=[new_code_cell("print(0, file=open('zero.txt', 'w'), flush=True)")])
    nbformat.write(first, course.source("hw") / "first.ipynb")
    build(course, "hw")
    assert "Error" not in capsys.readouterr().out
    assert not audit(course, "hw")
    assert "Survivor: double: 2 * x → 3 * x" in capsys.readouterr().out


def test_the_audit_names_the_holes_in_plain_tests(tmp_path, capsys):
    answer = DOUBLE.replace("    return", "    %time pass\n    return")
    assert not audit(course_with(tmp_path, answer, "assert double(0) == 0"), "hw")
    assert "Survivor: double: 2 * x → 3 * x" in capsys.readouterr().out
    assert not audit(course_with(tmp_path, answer, "assert callable(double)"), "hw")
    assert "Points for nothing: double" in capsys.readouterr().out
    assert audit(course_with(tmp_path, answer, "assert double(3) == 6"), "hw")
