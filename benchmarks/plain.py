"""logitlab beside stock nbgrader on plain assignments.

`speed` grades a class with nothing skipped: on nbgrader's ps1 and those in courses/, or on any
assignments' folders. `marks` compares every mark on nbgrader's own sample and test notebooks.
"""

import argparse
import os
import random
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import nbgrader
from against_stock import run_stock, scores
from classroom import timed

PACKAGE = Path(nbgrader.__file__).parent
GUIDE, FILES = PACKAGE / "docs/source/user_guide", PACKAGE / "tests/apps/files"
SETTINGS = "c = get_config()\nc.IncludeHeaderFooter.header = 'source/header.ipynb'\n"
# The masters in nbgrader's tests, each with the submissions that those tests hand in for it.
TEST_MASTERS = {
    "submitted-unchanged": [
        "submitted-changed",
        "submitted-cheat-attempt",
        "submitted-cheat-attempt-alternative",
        "submitted-grade-cell-changed",
        "submitted-locked-cell-changed",
    ],
    "autotest-simple": ["autotest-simple-changed", "autotest-simple-unchanged"],
    "autotest-hashed": ["autotest-hashed-changed", "autotest-hashed-unchanged"],
    "autotest-hidden": ["autotest-hidden-changed-right", "autotest-hidden-changed-wrong"],
    "autotest-multi": ["autotest-multi-changed", "autotest-multi-unchanged"],
    "test": [],
    "test-hidden-tests": [],
    "test-with-output": [],
    "open_relative_file": [],
    "side-effects": [],
    "timeout": [],
    "validating-environment-variable": [],
    "validation-zero-points": [],
}


def released_by_stock(root: Path, name: str, files: list[Path], timeout: int = 5) -> None:
    (root / "source" / name).mkdir(parents=True)
    for file in files:
        (shutil.copytree if file.is_dir() else shutil.copy)(
            file, root / "source" / name / file.name
        )
    shutil.copy(GUIDE / "source" / "header.ipynb", root / "source")
    shutil.copy(FILES / "autotests.yml" if len(files) < 3 else GUIDE / "autotests.yml", root)
    (root / "nbgrader_config.py").write_text(f"{SETTINGS}c.Execute.timeout = {timeout}\n")
    timed(root, "nbgrader", "generate_assignment", name)


def hand_in(root: Path, name: str, student: str, right: float, rng: random.Random) -> None:
    """The release, with each answer filled in from the master at this rate."""
    folder = shutil.copytree(root / "release" / name, root / "submitted" / student / name)
    for path in folder.glob("*.ipynb"):
        master, notebook = (nbformat.read(p, 4) for p in (root / "source" / name / path.name, path))
        answers = (
            [cell for cell in each.cells if cell.metadata.get("nbgrader", {}).get("solution")]
            for each in (master, notebook)
        )
        for solved, cell in zip(*answers, strict=True):
            if rng.random() < right:
                # No two students draw a plot of their own alike.
                cell.source = solved.source.replace("Own title", f"By {student}")
        nbformat.write(notebook, path)


def stock_copy(root: Path) -> Path:
    """Return the folder in which stock grades the same class."""
    return root.with_name(f"{root.name}-stock")


def run_ours(root: Path, name: str) -> float:
    """Keep a copy of the class for stock, and time logitlab on the original."""
    shutil.copytree(root, stock_copy(root))
    return timed(root, "logitlab", "grade", name).seconds


def compare_marks(root: Path, name: str) -> str:
    found, expected = scores(root, name), scores(stock_copy(root), name)
    pairs = {(s, *c): (found[s][c], mark) for s, own in expected.items() for c, mark in own.items()}
    differing = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
    return f"Of {len(pairs)} marks, these differ: {differing}"


def new_class(root: Path, assignment: Path, size: int) -> None:
    """Half of the class answers everything, and the others most or half of it."""
    rng = random.Random(7)
    released_by_stock(root, assignment.name, list(assignment.iterdir()), timeout=30)
    for number in range(size):
        hand_in(root, assignment.name, f"sample-{number:03}", rng.choice([1, 1, 0.8, 0.5]), rng)


def speed(scratch: Path, assignments: list[Path], size: int) -> None:
    ours = {}
    for assignment in assignments:
        name = assignment.name
        new_class(scratch / name, assignment, size)
        ours[name] = run_ours(scratch / name, name)

    def report(name: str) -> None:
        stock = run_stock(stock_copy(scratch / name), name)
        print(
            f"{name}, {size} submissions: logitlab {ours[name]:.1f} s, stock {stock:.0f} s, "
            f"{stock / ours[name]:.1f} times. {compare_marks(scratch / name, name)}",
            flush=True,
        )

    # Stock uses one core, so each core takes a class of its own.
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        list(cores.map(report, ours))


def marks(scratch: Path) -> None:
    masters = {name: list((GUIDE / "source" / name).iterdir()) for name in ("ps1", "ps1_autotest")}
    masters |= {name: [FILES / f"{name}.ipynb", FILES / "data.txt"] for name in TEST_MASTERS}
    for name, files in masters.items():
        root = scratch / name
        released_by_stock(root, name, files)
        for student, right in {"right": 1, "partly": 0.5, "untouched": 0}.items():
            hand_in(root, name, student, right, random.Random(1))
        for other in TEST_MASTERS.get(name, []):
            folder = shutil.copytree(root / "release" / name, root / "submitted" / other / name)
            shutil.copy(FILES / f"{other}.ipynb", folder / f"{name}.ipynb")
        if name == "ps1":
            shutil.copytree(GUIDE / "submitted", root / "submitted", dirs_exist_ok=True)
        run_ours(root, name)
        run_stock(stock_copy(root), name)
        print(f"{name}: {compare_marks(root, name)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "marks"])
    own = [GUIDE / "source" / "ps1", *sorted(Path(__file__).with_name("courses").iterdir())]
    parser.add_argument("assignments", nargs="*", type=Path, default=own)
    parser.add_argument("--students", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.measure == "speed":
            speed(Path(folder), arguments.assignments, arguments.students)
        else:
            marks(Path(folder))
