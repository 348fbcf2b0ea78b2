"""The released folders in a real kernel, as students use and misuse them.

benchmarks/student_setups.py runs this file against other installations too.
"""

import json
import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers.lessons import lessons_course
from helpers.tiny import REPOSITORY, command
from jupyter_client.manager import start_new_kernel

from logitlab.authoring.release import write_zip
from logitlab.authoring.samples import answered
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import dump_cells
from logitlab.support.files import read_tree, write_tree

COURSE = lessons_course()
NOTEBOOKS = {"signs": "signs", "ridge": "diabetes", "diabetes": "diabetes", "triage": "triage"}
WITHOUT_THE_TOOLS = "import sys; sys.modules['logitlab'] = sys.modules['nbgrader'] = None"
# As on Colab, an upload is saved in the working folder, and returned by name.
COLAB = """
import pathlib, sys, types
uploads = []
def upload():
    chosen = pathlib.Path(uploads.pop(0))
    pathlib.Path(chosen.name).write_bytes(chosen.read_bytes())
    return {chosen.name: chosen.read_bytes()}
sys.modules["google"] = types.ModuleType("google")
sys.modules["google.colab"] = types.SimpleNamespace(files=types.SimpleNamespace(upload=upload))
sys.modules["google.colab._message"] = types.SimpleNamespace(
    blocking_request=lambda _: {"ipynb": open_in_colab}
)
"""

every_notebook = pytest.mark.parametrize("name", NOTEBOOKS)


class Shown(str):
    """A cell's output as text. `stopped` says whether Run All would have ended there."""

    stopped: bool
    outputs: list[dict]


def text_of(output):
    data = output.get("data", {})
    if data.get("text/plain", "").startswith(("✓", "✗", "○")):
        return data["text/plain"] + "\n"
    return output.get("text") or "\n".join(output.get("traceback", []))


class Session:
    def __init__(self, folder, cells):
        self.folder, self.notebook = folder, dump_cells(cells)
        self.cells = {cell.id: cell.source for cell in cells if cell.is_code}
        self.kernel, self.client = start_new_kernel(cwd=folder, startup_timeout=120)
        self.type(WITHOUT_THE_TOOLS)

    def type(self, source, interrupt_at=None):
        outputs = []

        def keep(message):
            if message["msg_type"] in ("stream", "display_data", "error"):
                outputs.append(message["content"])
                if interrupt_at and interrupt_at in message["content"].get("text", ""):
                    self.kernel.interrupt_kernel()

        reply = self.client.execute_interactive(
            source, output_hook=keep, timeout=300, stop_on_error=False
        )
        text = "".join(map(text_of, outputs))
        shown = Shown(re.sub(r"\x1b\[[\d;]*m", "", text))
        shown.stopped, shown.outputs = reply["content"]["status"] != "ok", outputs
        return shown

    def run(self, *names):
        return [self.type(self.cells[name]) for name in names][-1]

    def run_all(self):
        return {name: self.run(name) for name in self.cells}


@pytest.fixture
def open_notebook(tmp_path):
    sessions = []

    def start(name, *, solved=True, beside_its_files=True):
        assignment, folder = Assignment(COURSE, NOTEBOOKS[name]), tmp_path / "my work"
        folder.mkdir(exist_ok=True)
        if beside_its_files:
            shutil.copytree(COURSE.release(assignment.name), folder, dirs_exist_ok=True)
        cells = answered(assignment, name, {}) if solved else assignment.released[name]
        sessions.append(Session(folder, cells))
        return sessions[-1]

    yield start
    for session in sessions:
        session.client.stop_channels()
        session.kernel.shutdown_kernel(now=True)


def checks_among(shown):
    return [text for name, text in shown.items() if name.startswith("test_")]


@every_notebook
def test_an_untouched_release_says_what_is_not_written(open_notebook, name):
    shown = open_notebook(name, solved=False).run_all()
    assert all("isn't written yet" in text for text in checks_among(shown))
    assert [cell for cell, text in shown.items() if text.stopped] == []
    assert shown["check_all"].count("○ unwritten") == len(checks_among(shown))
    assert "○ blank" in shown["check_all"] and "✓" not in shown["check_all"]


@every_notebook
def test_a_filled_in_notebook_runs_on_colab_from_its_zip(open_notebook, name, tmp_path):
    session, assignment = open_notebook(name, beside_its_files=False), NOTEBOOKS[name]
    archive = tmp_path / f"{assignment}.zip"
    write_zip(archive, read_tree(COURSE.release(assignment)))
    session.type(f"{COLAB}\nuploads.append({str(archive)!r})")
    session.type(f"open_in_colab = {json.loads(session.notebook)!r}")
    shown = session.run_all()

    assert shown["check_all"].startswith("✓") and "Download .ipynb" in shown["check_all"]
    assert f"Upload {assignment}.zip" in shown["setup"]
    assert all(text.startswith("✓") for text in checks_among(shown))
    assert [cell for cell, text in shown.items() if text.stopped or "○" in text] == []
    outputs = [output for text in shown.values() for output in text.outputs]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert pictures and all(len(each["metadata"]["image/png"]["alt"]) > 20 for each in pictures)

    # Neither a second run nor a restarted session, which keeps the files, asks again.
    assert session.run("setup").startswith("✓ Ready")
    session.type("os.chdir('..')")
    assert session.run("setup").startswith("✓ Ready")


def test_a_moved_notebook_and_a_wrong_upload_say_what_to_put_back(open_notebook, tmp_path):
    session = open_notebook("signs", beside_its_files=False)
    shown = session.run("setup")
    assert shown.stopped and "AssertionError: Put this notebook beside signs_lab" in shown

    (tmp_path / "signs.ipynb").write_text("{}")
    session.type(f"{COLAB}\nuploads.append({str(tmp_path / 'signs.ipynb')!r})")
    assert "signs.ipynb is not a zip file" in session.run("setup")

    # Once the notebook is back, Jupyter restarts its kernel in the old folder with the new path.
    home = shutil.copytree(COURSE.release("signs"), tmp_path / "signs")
    session.type(f"del sys.modules['google.colab']\nos.environ['JPY_SESSION_NAME'] = '{home}/a'")
    assert session.run("setup").startswith("✓ Ready")


def test_what_the_last_cell_packs_is_collected_and_graded_whole(open_notebook, tmp_path):
    session, diabetes = open_notebook("ridge"), Assignment(COURSE, "diabetes")
    helped = "from mine import squash\n\ndef sigmoid(z):\n    return squash(z)"
    work = {
        "ridge.ipynb": session.notebook,
        "diabetes.ipynb": dump_cells(answered(diabetes, "diabetes", {"sigmoid": helped})),
        "deps/mine.py": b"import numpy as np\nsquash = lambda z: 1 / (1 + np.exp(-z))",
    }
    write_tree(session.folder, work)
    session.run("setup", "load", "poly_transform", "k_val_ind", "candidates")
    shown = session.run(*diabetes.masters["ridge"].answers, "check_all")
    assert shown.startswith("✓") and "Upload diabetes-upload.zip" in shown
    with ZipFile(session.folder / "diabetes-upload.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == work

    course = Course(shutil.copytree(COURSE.root, tmp_path / "course"))
    (tmp_path / "download" / "sample-01").mkdir(parents=True)
    shutil.copy(session.folder / "diabetes-upload.zip", tmp_path / "download" / "sample-01")
    command("logitlab", "collect", "diabetes", tmp_path / "download", cwd=course.root)
    # The Assignment List hands in the whole folder, with the zip in it.
    shutil.copytree(session.folder, course.submitted("sample-02", "diabetes"))
    outcome = grade_class(course, "diabetes")
    assert [marks.total for marks in outcome.marks.values()] == [85, 85] and not outcome.flags

    session.type("os.environ['NBGRADER_EXECUTION'] = 'autograde'")
    assert session.run("check_all") == ""


@every_notebook
def test_after_a_restart_any_cell_says_what_to_run(open_notebook, name):
    session = open_notebook(name)
    given = [cell for cell, source in session.cells.items() if re.match(r"import \w+_lab", source)]
    assert len(given) > 10
    for cell in reversed(given):
        shown = session.run(cell)
        assert not shown.stopped, shown
        assert "✗" not in shown, shown
    assert "cells above" in session.run(given[-2])


def test_a_students_own_name_error_is_shown_as_it_is(open_notebook):
    session = open_notebook("ridge", solved=False)
    session.run_all()
    assert "needs l_best. Finish and run the cells above" in session.type(
        "diabetes_lab.plot_points(l_best, 1)"
    )
    for source in ("theta = Phi_train.T", "l_best = theta", "def f():\n    return plain\nf()"):
        shown = session.type(source)
        assert shown.stopped and "NameError" in shown and "above" not in shown


def test_the_usual_mess_in_signs(open_notebook):
    session = open_notebook("signs")
    answers = Assignment(COURSE, "signs").masters["signs"].answers
    session.run("setup", "load", *answers)

    session.type("X = np.array([[2, 1], [0, 1], [1, 5]])\ny = np.array([1, 0, 1])")
    for cell in ("split_picture", "scale_picture", "overfit_picture", "try_rates"):
        shown = session.run(cell)
        assert not shown.stopped and any("data" in output for output in shown.outputs), shown

    for body in ("print(z)", "return 1 / z.nothing", "return 1 / (1 + np.exp(z))"):
        session.type(f"def calculate_sigmoid(z):\n    {body}")
        shown = session.run("test_calculate_sigmoid", "sigmoid_picture")
        assert not shown.stopped and "calculate_sigmoid, which didn't pass its check" in shown
    assert session.run("calculate_sigmoid", "test_calculate_sigmoid", "sigmoid_picture") == ""

    session.type("y_signs = None")
    shown = session.run("split_picture")
    assert shown.stopped and "reuses a name" in shown and len(shown.splitlines()) < 6
    assert "plot_split" in session.type("%tb")

    session.type("def predict_proba():\n    print('on', flush=True)\n    np.sort(np.ones(10**7))")
    session.type("def main(path, shuffle, seed):\n    while True: predict_proba()")
    shown = session.type(session.cells["run_in_order"], interrupt_at="on")
    assert shown.stopped and "while it ran main." in shown and len(shown.splitlines()) < 5

    assert "ModuleNotFoundError" in session.type("import mine")
    (session.folder / "deps").mkdir()
    (session.folder / "deps" / "mine.py").write_text("print('found')")
    assert session.type("import mine") == "found\n"

    (session.folder / "data" / "img_features.csv").unlink()
    assert "Keep the data folder beside the notebook" in session.run("load")


def test_the_check_refuses_what_a_newer_numpy_would(open_notebook):
    session = open_notebook("diabetes")
    session.run("setup", "sigmoid")
    loss = "def logistic_loss(A, Y):\n    L = -(Y @ np.log(A).T + (1 - Y) @ np.log(1 - A).T)\n"
    session.type(f"{loss}    return float(L) / Y.size")
    assert session.run("test_logistic_loss").startswith("✗")
    session.type(f"{loss}    return L.item() / Y.size")
    assert session.run("test_logistic_loss").startswith("✓")

    for source in (
        "float(np.ones((1, 1)))",
        "np.zeros(2)[0] = np.ones(1)",
        "not np.array([])",
        "np.sum(x for x in (1, 2))",
        "np.row_stack([[1], [2]])",
        "np.in1d([1], [2])",
        "np.ones(2).astype(np.integer)",
        "[0, 1][np.True_]",
    ):
        assert session.type(source).stopped, source


def test_the_primer_hides_its_answers_and_refuses_a_lucky_one(tmp_path):
    cells = json.loads(Path(REPOSITORY, "notebooks", "numpy_primer.ipynb").read_bytes())["cells"]
    code = {cell["id"]: "".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"}
    assert not re.search(r"\[11, 12\]|0\.8\b|-20\b", "".join(code.values()))

    def verdict(answer):
        printed = []
        exec(code["setup"] + "\n" + code["a3"].replace("...", answer), {"print": printed.append})
        return printed[0][0]

    wrong = ["guesses.mean()", "truth.mean()", "1 - truth.mean()", "np.mean(guesses != truth)"]
    assert {verdict(answer) for answer in wrong} == {"✗"}
    assert verdict("sum(guesses == truth) / 5") == "✓"
