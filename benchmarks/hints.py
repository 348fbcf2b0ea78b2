"""How well wrong answers are explained and marked, by the kind of evidence for each reason.

The answers in answers/ are model-written, from the released notebooks alone, and their faulty
lines are model-labelled. Every set's misses have since been used to mend the search, so all of
them now flatter it.

    python benchmarks/hints.py SET [--no-catalogue] [--timed] [--list]
    python benchmarks/hints.py pairs
"""

import json
import random
import shutil
import sys
import tempfile
import tomllib
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import CellResult
from logitlab.grading.explain import cell_result
from logitlab.grading.reference import Reference, check_reference, filled_in, without_display
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import Runner, best_isolation, open_runner
from logitlab.support.parallel import in_parallel

PAIRS_AN_ASSIGNMENT = 40
# The first whose words are in a reason is its kind.
EVIDENCE = {
    "Edits in several places, each of which mends it": "any one of these places",
    "Two or three edits together": "Small changes in these",
    "One edit": "A small change here",
    "The line that raised": "It stops at line",
    "A catalogued mistake alone": "Hint: ",
    "A failing example alone": "",
}
TIMED_CHECK = """
import os, time
os.environ["NBGRADER_EXECUTION"], began = "", time.process_time()
{}
print(time.process_time() - began)
"""


@dataclass(frozen=True)
class Answer:
    notebook: str
    exercise: str
    source: str
    faulty_lines: frozenset[int] = frozenset()
    causes: str = ""


@dataclass
class Marked:
    answer: Answer
    results: list[CellResult]
    check_seconds: float = 0

    @property
    def score(self) -> float:
        return sum(result.score or 0 for result in self.results)

    @property
    def lost(self) -> CellResult | None:
        return next((result for result in self.results if result.hint), None)

    @property
    def points_at_fault(self) -> bool:
        return bool(self.lost and self.answer.faulty_lines & set(self.lost.lines))


def read_answers(name: str) -> list[Answer]:
    entries = json.loads((Path(__file__).parent / "answers" / f"{name}.json").read_bytes())
    return [
        Answer(
            *(entry[key] for key in ("notebook", "exercise", "source")),
            frozenset(line for fault in entry["faults"] for line in fault["lines"]),
            " ".join(fault["cause"] for fault in entry["faults"]),
        )
        for entry in entries
    ]


def mark(reference: Reference, runner: Runner, timed: bool, answer: Answer) -> Marked:
    """The reference notebook with this one answer in it, as far as that answer's tests."""
    assignment, notebook = runner.assignment, answer.notebook
    own = [t.name for t in assignment.masters[notebook].tests if t.answer == answer.exercise]
    cells = without_display(filled_in(assignment, notebook, {answer.exercise: answer.source}))
    last = max(index for index, cell in enumerate(cells) if cell.grade_id in own)
    cells = [cell for cell in cells[: last + 1] if not cell.is_test or cell.grade_id in own]
    verdicts = runner.run(Job(notebook, cells)).verdicts
    right = reference.runs[notebook].verdicts
    marked = Marked(answer, [cell_result(notebook, t, verdicts[t], right[t]) for t in own])
    if timed and answer.causes:
        first = next(index for index, cell in enumerate(cells) if cell.is_test)
        check = Cell("code", TIMED_CHECK.format(cells[first].source), "timed")
        run = runner.run(Job(notebook, [*cells[:first], check], marked=False))
        marked.check_seconds = float(run.outputs["timed"][-1]["text"].split()[-1])
    return marked


def mark_all(course: Course, answers: list[Answer], *, timed: bool = False) -> dict[Answer, Marked]:
    marked: dict[Answer, Marked] = {}
    for name in course.assignments():
        assignment = Assignment(course, name)
        if own := [answer for answer in answers if answer.notebook in assignment.masters]:
            with open_runner(assignment, best_isolation()) as runner:
                reference = check_reference(assignment, runner)
                marked |= in_parallel(partial(mark, reference, runner, timed), own)
    return {answer: marked[answer] for answer in answers}


def pairs_of_mistakes(course: Course, name: str) -> list[tuple[Answer, Answer, Answer]]:
    """Two catalogued mistakes in different parts of one answer: each alone, and both."""
    pairs = []
    for notebook, master in Assignment(course, name).masters.items():
        text = (course.private / "catalogue" / f"{notebook}.toml").read_text(encoding="utf-8")
        mistakes = [each for each in tomllib.loads(text)["mistake"] if "edits" in each]
        for first, second in combinations(mistakes, 2):
            if first["exercise"] == second["exercise"]:
                right = Answer(notebook, first["exercise"], master.answers[first["exercise"]])
                one, other = first["edits"], second["edits"]
                versions = [edited(right, each) for each in (one, other, one + other, other + one)]
                if all(versions) and versions[2] == versions[3]:
                    pairs.append(tuple(versions[:3]))
    return random.Random(0).sample(pairs, min(len(pairs), PAIRS_AN_ASSIGNMENT))


def edited(answer: Answer, edits: list[list[str]]) -> Answer | None:
    for old, new in edits:
        if answer.source.count(old) != 1:
            return None
        answer = replace(answer, source=answer.source.replace(old, new))
    return answer


def share(label: str, outcomes: list[bool]) -> None:
    if outcomes:
        print(
            f"  {label}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})"
        )


def evidence(result: CellResult) -> str:
    return next(kind for kind, words in EVIDENCE.items() if words in result.hint)


def summarise(marked: list[Marked]) -> None:
    wrong = [each for each in marked if each.answer.causes]
    caught = [(each, each.lost) for each in wrong if each.lost]
    share("Right answers with full marks", [not m.lost for m in marked if not m.answer.causes])
    share("Wrong answers that lose marks", [bool(each.lost) for each in wrong])
    named = [each.points_at_fault or "Hint: " in result.hint for each, result in caught]
    share("Of those, with a faulty line or a named mistake", named)
    elsewhere = [bool(r.lines) and not m.points_at_fault for m, r in caught]
    share("With only other lines marked (read these with --list)", elsewhere)
    for kind in EVIDENCE:
        own = [each.points_at_fault for each, result in caught if evidence(result) == kind]
        share(f"  {kind}, with a faulty line", own)
    share("Given 0", [each.score == 0 for each in wrong])
    if seconds := sorted(each.check_seconds for each in wrong if each.check_seconds):
        middle, longest = seconds[len(seconds) // 2], seconds[-1]
        print(f"  CPU time of a visible check: median {middle:.2f} s, longest {longest:.2f} s")


def list_hints(marked: list[Marked]) -> None:
    for each in (each for each in marked if each.lost):
        lines = sorted(each.answer.faulty_lines)
        print(f"\n{each.answer.exercise}, {each.score:g} points. {lines}: {each.answer.causes}")
        print("    " + each.lost.hint.replace("\n", "\n    "))


def prepared(folder: Path, *, catalogue: bool) -> Course:
    start_course(folder)
    (folder / "private" / "seed.txt").write_text("benchmark")
    if not catalogue:
        shutil.rmtree(folder / "private" / "catalogue")
    course = Course(folder)
    for name in course.assignments():
        refresh_support(course, name)
    return course


def measure_pairs(course: Course) -> None:
    pairs = [pair for name in course.assignments() for pair in pairs_of_mistakes(course, name)]
    marked = mark_all(course, list(dict.fromkeys(answer for pair in pairs for answer in pair)))
    above = [marked[both].score > min(marked[a].score, marked[b].score) for a, b, both in pairs]
    share("Pairs of catalogued mistakes that score more than the worse alone", above)


def main(subject: str = "held_out", *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        course = prepared(Path(folder), catalogue="--no-catalogue" not in options)
        if subject == "pairs":
            return measure_pairs(course)
        marked = list(mark_all(course, read_answers(subject), timed="--timed" in options).values())
        summarise(marked)
        if "--list" in options:
            list_hints(marked)


if __name__ == "__main__":
    main(*sys.argv[1:])
