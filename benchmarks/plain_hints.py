"""How often a one-slip answer to a plain assignment is told its faulty line, and how often another.

Each file in plain_answers/ lists assignments, with wrong answers and their model-labelled lines.
The rules for edits were written with both in view, so only a new file measures unseen answers.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import nbformat

from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import read_result
from logitlab.grading.batch import grade_class
from logitlab.support.files import write_tree

KERNEL = {"name": "python3", "language": "python", "display_name": "Python 3"}


def graded_cell(source: str, name: str, *, is_test: bool) -> nbformat.NotebookNode:
    settings = {"grade_id": name, "schema_version": 3, "solution": not is_test}
    settings |= {"grade": is_test, "locked": is_test} | ({"points": 1} if is_test else {})
    return nbformat.v4.new_code_cell(source, metadata={"nbgrader": settings})


def write_course(root: Path, described: dict) -> Course:
    cells = [nbformat.v4.new_code_cell(described["setup"])]
    for each in described["exercises"]:
        answer = f"### BEGIN SOLUTION\n{each['solution']}\n### END SOLUTION"
        test = f"{each['visible']}\n### BEGIN HIDDEN TESTS\n{each['hidden']}\n### END HIDDEN TESTS"
        cells.append(nbformat.v4.new_markdown_cell(each["prompt"]))
        cells.append(graded_cell(answer, each["id"], is_test=False))
        cells.append(graded_cell(test, f"test_{each['id']}", is_test=True))
    master = nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL}))
    files = {"source/hw/hw.ipynb": master.encode(), "nbgrader_config.py": b"c = get_config()"}
    write_tree(root, files)
    return Course(root)


def outcome(told: set[int], true: set[int]) -> str:
    return "no line" if not told else "true line" if told & true else "misled"


def measure(root: Path, described: dict, shown: list[str]) -> Counter[str]:
    course = write_course(root, described)
    assignment, counts = Assignment(course, "hw"), Counter[str]()
    pairs = [(each["id"], wrong) for each in described["exercises"] for wrong in each["wrong"]]
    students = {f"sample-{number:02}": pair for number, pair in enumerate(pairs)}
    for student, (exercise, wrong) in students.items():
        cells = answered(assignment, "hw", {exercise: wrong["source"]})
        hand_in(assignment, student, {"hw": cells})
    grade_class(course, "hw")
    for student, (exercise, wrong) in students.items():
        results = read_result(course, student, "hw").results
        own = next(each for each in results if each.cell == f"test_{exercise}")
        is_other_blamed = any(each.lines for each in results if each is not own)
        found = "misled" if is_other_blamed else outcome({*own.lines}, {*wrong["lines"]})
        counts[found] += 1
        if found in shown:
            print(f"\n{found}: {wrong['fault']} {wrong['lines']}\n{wrong['source']}\n{own.hint}")
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    own = sorted(Path(__file__).with_name("plain_answers").glob("*.json"))
    parser.add_argument("files", nargs="*", type=Path, default=own)
    parser.add_argument("--show", nargs="*", default=[], choices=["true line", "no line", "misled"])
    arguments = parser.parse_args()
    for file in arguments.files:
        total = Counter[str]()
        for described in json.loads(file.read_text(encoding="utf-8")):
            with tempfile.TemporaryDirectory() as folder:
                counts = measure(Path(folder), described, arguments.show)
            print(f"{described['name']}: {dict(counts)}", flush=True)
            total += counts
        shares = (f"{name} {n} ({n / total.total():.0%})" for name, n in total.most_common())
        print(f"{file.name}, {total.total()} answers: {', '.join(shares)}")
