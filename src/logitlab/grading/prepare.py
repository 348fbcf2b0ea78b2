"""A copy of an assignment with all that its notebooks need to run, kept in .logitlab/built/.

Grading runs from this copy, so it changes nothing in source/. The build takes its files from it.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from nbgrader.preprocessors import ClearSolutions

import logitlab.checks
from logitlab.checks.calls import CALLS_FILE, Check
from logitlab.checks.known import RESULTS_FILE
from logitlab.checks.summary import OUTLINE_FILE, Outline
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.course.generated import CHECKS_ARCHIVE, CHECKS_LOADER
from logitlab.course.secrets import CASES_FILE, Secrets
from logitlab.course.side_files import source_files
from logitlab.grading.reference import brief, filled_in
from logitlab.marking.asserts import error_in
from logitlab.notebook.cells import PICTURE, Cell, without_experiments
from logitlab.notebook.document import cell_name
from logitlab.notebook.master import Master, find_lab, read_masters
from logitlab.notebook.outputs import ANSI_COLOUR
from logitlab.runners.job import Job, Run
from logitlab.runners.runner import open_runner
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree, read_tree, update_tree, zip_files

# For the reference and all of an exercise's catalogued mistakes.
SECONDS_PER_CELL = 300


def prepare(course: Course, name: str) -> Assignment:
    """Return the assignment, ready to run. A plain one is read from source/ as it is."""
    course.require(name)
    source, built = course.source(name), course.built(name)
    if not (lab := find_lab(source)):
        return Assignment(course, name)
    masters = read_masters(source, course.config, course.notebooks(name))
    files = {file: path.read_bytes() for file, path in source_files(course, name).items()}
    files |= {f"{lab}/{file}": content for file, content in _checker_files(masters).items()}
    # The digest is released. Without the seed, a quiz's answers could be found by trying each.
    seed = Secrets.read(source, course.private).seed
    inputs = digest([seed, *(repr(_inputs(course, each)) for each in masters), digest_tree(files)])
    files |= {master.path.name: master.path.read_bytes() for master in masters}
    outlines = {master.path.name: asdict(_outline(course, master)) for master in masters}
    files[f"{lab}/{OUTLINE_FILE}"] = json.dumps(
        {"assignment": name, "notebooks": outlines}
    ).encode()

    # By file, the digest that a copy holds if it is up to date.
    keys = {f"{lab}/{RESULTS_FILE}": inputs}
    if any(test.calls for master in masters for test in master.tests):
        # Their inputs are pickled.
        keys[CASES_FILE] = digest([inputs, version("numpy"), version("pandas")])
    # Reusing results is quicker, and keeps their last digits from differing by machine.
    stored: dict[str, bytes] = {}
    for folder, file in product((source, built, course.release(name)), keys):
        content = (folder / file).read_bytes() if (folder / file).is_file() else b""
        if keys[file].encode() in content:
            stored.setdefault(file, content)
    course.hide_state()
    if stored.keys() != keys.keys():
        update_tree(built, files)
        public = _record_results(Assignment(course, name, built))
        hidden = {"calls": public.pop("calls")}
        for file, key in keys.items():
            recorded = {"inputs": key, **(hidden if file == CASES_FILE else public)}
            stored.setdefault(file, json.dumps(recorded).encode() + b"\n")
    update_tree(built, files | stored)
    return Assignment(course, name, built)


def _checker_files(masters: list[Master]) -> dict[str, bytes]:
    """Return the checker, the same bytes on every machine, and what test cells give it."""

    def with_unix_lines(content: bytes) -> bytes:
        return content.replace(b"\r\n", b"\n")

    code = read_tree(Path(logitlab.checks.__file__).parent)
    modules = {f"checks/{n}": with_unix_lines(c) for n, c in code.items() if n.endswith(".py")}
    files = {
        CHECKS_LOADER: with_unix_lines(Path(__file__).with_name("checks_loader.py").read_bytes()),
        # What compression gives depends on the machine's zlib.
        CHECKS_ARCHIVE: zip_files(modules, compressed=False),
    }
    checks: dict[str, Check] = {}
    for test in (test for master in masters for test in master.tests):
        for exercise, check in test.checks.items():
            earlier = checks.get(exercise, Check())
            checks[exercise] = Check(earlier.calls + check.calls, earlier.options or check.options)
    files[CALLS_FILE] = json.dumps(checks, default=asdict).encode()
    return files


def _outline(course: Course, master: Master) -> Outline:
    """Return what a notebook's last cell needs to tell which answers are still blank."""
    clearing = ClearSolutions(config=course.config)
    stubs = "\n".join([*clearing.code_stub.values(), clearing.text_stub])
    answers, given = [cell for cell in master.cells if cell.is_answer], {}
    for cell in answers:
        # Without delimiters, the whole cell is the solution.
        kept = master.solution.sub("", cell.source) if master.solution_regions(cell.source) else ""
        given[cell.grade_id] = sorted({line.strip() for line in f"{kept}\n{stubs}".split("\n")})
    return Outline(
        {exercise: test.answer for test in master.tests for exercise in test.checks},
        {cell.grade_id: master.titles[cell.grade_id] for cell in answers if cell.is_manual},
        given,
    )


def _inputs(course: Course, master: Master) -> Any:
    """Return all in a notebook and its catalogue on which the stored results depend."""
    cells = [cell for cell in without_experiments(master.cells) if cell.is_code]
    return (
        [(cell.grade_id, "" if cell.is_test else cell.source) for cell in cells],
        [(test.answer, test.checks, test.calls) for test in master.tests],
        [asdict(mistake) for mistake in read_catalogue(course.private, master).mistakes],
    )


def _record_results(assignment: Assignment) -> dict[str, Any]:
    """Run the solved notebooks, and return what marking/expected.py records in them."""
    results: dict[str, Any] = {"exercises": {}, "pictures": {}, "calls": {}}
    with (
        tempfile.TemporaryDirectory() as folder,
        open_runner(assignment, Isolation.NONE) as runner,
    ):
        file = Path(folder, RESULTS_FILE)
        for name in assignment.masters:
            cells = [*_recording_cells(assignment, name), _recorder("save", str(file))]
            run = runner.run(Job(name, cells, seconds=SECONDS_PER_CELL, marked=False))
            recorded = json.loads(file.read_bytes())
            causes = {cell.id: cause for cell, cause in failures(cells, run)}
            problems = recorded.pop("problems")
            # A picture that fails is merely not stored.
            for cell in (cell for cell in cells if PICTURE not in cell.tags):
                if cause := causes.get(cell.id) or problems.get(cell.grade_id):
                    raise CourseError(f"{name}.ipynb, cell {cell_name(cell)}: {cause}")
            for kind, entries in recorded.items():
                results[kind] |= entries
    return results


def _recording_cells(assignment: Assignment, notebook: str) -> Iterator[Cell]:
    """Yield the solved notebook, with the recorder before each answer and for each test."""
    master = assignment.masters[notebook]
    tests = {test.name: test for test in master.tests if test.checks}
    mistakes = read_catalogue(assignment.course.private, master).mistakes
    for cell in without_experiments(filled_in(assignment, notebook, {})):
        if cell.grade_id in {test.answer for test in tests.values()}:
            stub = master.solution.sub("", cell.source)
            yield _recorder("note_answer", cell.grade_id, master.lab, cell.source, stub)
        if test := tests.get(cell.grade_id):
            request = {
                "exercises": list(test.checks),
                "mistakes": [asdict(each) for each in mistakes if each.exercise == test.answer],
                "calls": test.calls,
                "is_choice": any(check.options for check in test.checks.values()),
                "seed": assignment.secrets.seed,
            }
            yield _recorder("record", test.name, master.lab, test.answer, request)
        elif not cell.is_test:
            yield cell


def _recorder(function: str, name: str, *arguments: Any) -> Cell:
    """Return a cell that calls marking/expected.py, and binds no name in the notebook."""
    module = '__import__("importlib").import_module("logitlab.marking.expected")'
    source = f"{module}.{function}(*{(name, *arguments)!r})"
    return Cell("code", source, digest([source]), {"nbgrader": {"grade_id": name}})


def failures(cells: list[Cell], run: Run) -> Iterator[tuple[Cell, str]]:
    """Yield each cell that was stopped, or raised but not on purpose, with the cause."""
    for cell in cells:
        error = error_in(run.outputs.get(cell.id, []))
        if cell.id in run.stopped:
            yield cell, f"it {run.stopped[cell.id]}"
        elif error and "raises-exception" not in cell.tags:
            lines = error.get("traceback") or [f"{error.get('ename')}: {error.get('evalue')}"]
            yield cell, brief(ANSI_COLOUR.sub("", "\n".join(lines)))
