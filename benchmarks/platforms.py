"""Run logitlab as its users do, on another Python, in Firefox or on a JupyterHub.

python benchmarks/platforms.py [wine python.exe]
    From download to export, with accents and long paths. The arguments start the Python to
    try, which must have logitlab. With none, this one is used.
python benchmarks/platforms.py --firefox
    The marking page, live and as a file. Needs Firefox and `pip install marionette_driver`.
python benchmarks/platforms.py --hub STUDENTS_PYTHON
    From Fetch to feedback. Needs root, Chromium and configurable-http-proxy. Both Pythons must
    have jupyterhub and be readable by all. The student's has nbgrader, but no logitlab.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

REPOSITORY = Path(__file__).parents[1]
ASSIGNMENT = "signs"
SHEET = """\
OrgDefinedId,Username,Last Name,First Name,Signs Points Grade,End-of-Line Indicator
#001,#sample-01,Générée,Ünë,,#
#002,#sample-02,Próbka,Łódź,,#
#003,#sample-03,样本,三,,#
"""
FOLDERS = [
    "71-9 - Ünë Générée - Jan 3, 2027 222 PM",
    "72-9 - Łódź Próbka - Jan 3, 2027 1159 PM",
    "73-9 - 三 样本 - Jan 4, 2027 900 AM",
]
AWKWARD_FILES = ["aux.py", "żółw.py", "ends in a dot.", "/".join(["très long" * 9] * 5) + ".txt"]
WRONG_SIGN = "def calculate_sigmoid(z):\n    e = np.exp(z)\n    return 1 / (1 + e)"


def logitlab(folder: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "logitlab", *map(str, arguments)]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if run.returncode:
        sys.exit(f"{arguments[0]} failed:\n{run.stdout}{run.stderr}")
    print(f"{arguments[0]} ran.", flush=True)
    return run.stdout


def expect(what: str, holds: object) -> None:
    if not holds:
        sys.exit(f"Not so: {what}.")
    print(f"  {what}.", flush=True)


def check_staff_commands(assignment) -> None:
    from logitlab.authoring.samples import generated
    from logitlab.notebook.cells import dump_cells

    course, root = assignment.course, assignment.course.root
    work = [generated(assignment, random.Random(0), wrong=0)] * 2 + [assignment.released]
    with ZipFile(root / "téléchargé.zip", "w") as download:
        for folder, notebooks in zip(FOLDERS, work, strict=True):
            for name, cells in notebooks.items():
                download.writestr(f"{folder}/{name} (résumé).ipynb", dump_cells(cells))
        for name in AWKWARD_FILES:
            download.writestr(f"{FOLDERS[0]}/{name}", "# Generated.")
    (root / "élèves.csv").write_text(SHEET, encoding="utf-8-sig")

    for outcome in ("3 new", "3 unchanged"):
        printed = logitlab(root, "collect", ASSIGNMENT, "téléchargé.zip", "--roster", "élèves.csv")
        expect(f"The class is {outcome}", outcome in printed)
    filed = [
        each for each in course.submitted("sample-01", ASSIGNMENT).rglob("*") if each.is_file()
    ]
    expect("Every file is kept", len(filed) == len(AWKWARD_FILES) + len(assignment.masters) + 1)

    logitlab(root, "grade", ASSIGNMENT, "--no-isolation")
    logitlab(root, "mark", ASSIGNMENT, "--share", "Réviseur,Łącznik")
    expect("Each marker has a file", len(list(root.glob("exports/**/*[éą]*.html"))) == 2)

    logitlab(root, "export", ASSIGNMENT, "--into", "élèves.csv", "--feedback")
    sheet = (course.exports / f"{ASSIGNMENT}-brightspace.csv").read_text(encoding="utf-8-sig")
    expect("Only the final mark is exported", sheet.splitlines()[1:] == ["#003,#sample-03,0,#"])
    with ZipFile(course.exports / f"{ASSIGNMENT}-feedback.zip") as pages:
        expect("Its page has the student's name", "样本" in pages.read(pages.filelist[0]).decode())


def check_students_notebook(assignment, folder: Path) -> None:
    import nbformat
    from nbclient import NotebookClient

    from logitlab.authoring.samples import answered
    from logitlab.notebook.cells import dump_cells, without_experiments
    from logitlab.support.files import read_tree, write_tree

    write_tree(folder, read_tree(assignment.course.release(ASSIGNMENT)))
    for changes in ({}, {"calculate_sigmoid": WRONG_SIGN}):
        cells = without_experiments(answered(assignment, ASSIGNMENT, changes))
        if changes:
            check = next(
                i for i, cell in enumerate(cells) if 'check("calculate_sigmoid")' in cell.source
            )
            cells = cells[: check + 1]
        notebook = nbformat.reads(dump_cells(cells).decode(), 4)
        NotebookClient(notebook, startup_timeout=600, allow_errors=True).execute(cwd=str(folder))
        shown = str([cell.get("outputs") for cell in notebook.cells])
        if changes:
            told = str(notebook.cells[-1].outputs)
            expect("A wrong answer is told its line", "✗" in told and "line 2" in told.lower())
        else:
            expect(
                "A right notebook passes", "✓" in shown and not ("✗" in shown or "ename" in shown)
            )


def check_this_python() -> None:
    from logitlab.course.assignment import Assignment
    from logitlab.course.folder import Course

    print(sys.platform, sys.version, flush=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "Année 2027", "Régression logistique (część 1)")
        logitlab(Path(scratch), "init", root)
        logitlab(root, "build", ASSIGNMENT, "--no-trial")
        assignment = Assignment(Course(root), ASSIGNMENT)
        check_students_notebook(assignment, Path(scratch, "Téléchargements", "Übung ż"))
        check_staff_commands(assignment)
    print("All passed.")


def check_in_a_browser(students_python: Path | None, pictures: Path) -> None:
    sys.path.append(str(REPOSITORY / "tests"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        root = shutil.copytree(REPOSITORY / "tests" / "tiny", scratch / "course")
        shutil.copy(REPOSITORY / "nbgrader_config.py", root)
        if students_python:
            import platforms_hub

            platforms_hub.check(root, scratch, pictures, students_python.absolute())
        else:
            import platforms_firefox

            platforms_firefox.check(root, scratch, pictures)
    print(f"All passed. Screenshots are in {pictures}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--firefox", action="store_true")
    place.add_argument("--hub", type=Path, metavar="STUDENTS_PYTHON")
    parser.add_argument("python", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.firefox or options.hub:
        check_in_a_browser(options.hub, Path(tempfile.mkdtemp(prefix="screenshots-")))
    elif options.python:
        sys.exit(subprocess.run([*options.python, __file__]).returncode)
    else:
        check_this_python()
