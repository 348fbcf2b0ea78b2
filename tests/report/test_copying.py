"""Evidence of copying, on a model-written corpus."""

import random
import re
import tomllib
from pathlib import Path

import pytest
from helpers.marking import SCHEME, Writer, set_model_answer
from helpers.tiny import command, grade, submit

from logitlab.answers.questions import read_questions
from logitlab.course.assignment import Assignment
from logitlab.course.people import Person
from logitlab.gradebook.marks import read_marks
from logitlab.report.copying.evidence import find_copying
from logitlab.report.copying.likeness import alike_code, alike_prose
from logitlab.report.copying.passages import Given, Passage
from logitlab.report.page import write_report
from logitlab.support.files import read_tree

CORPUS = Path(__file__).with_name("copying_corpus.toml")
QUESTIONS = tomllib.loads(CORPUS.read_text(encoding="utf-8"))["question"]
UNUSUAL = """def average(z):
    total, carry, seen = 0.0, 0.0, 0
    for position, value in enumerate(np.nditer(np.asarray(z, dtype=float))):
        bent = np.tanh(value / 2) * 0.5 + 0.5 - carry
        fresh = total + bent
        carry = (fresh - total) - bent
        total, seen = fresh, position + 1
    if seen == 0:
        raise ValueError("nothing to average")
    return float(total / seen)"""


def pairs(question, answers, model="", teams=None):
    passages = {student: Passage(text) for student, text in answers.items()}
    matches = alike_prose(passages, Passage(model), Given([question["asked"]]), teams or {})
    return {frozenset({match.student, match.other}) for match in matches}


def originals(question):
    return {f"own {number}": text for number, text in enumerate(question["answers"])}


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda each: each["part"])
def test_every_reworded_copy_is_shown_and_no_independent_answer(question):
    assert pairs(question, originals(question)) == set()
    copies = {f"copy {number}": text for number, text in question["copies"]}
    planted = {frozenset({f"own {n}", f"copy {n}"}) for n, _ in question["copies"]}
    assert pairs(question, originals(question) | copies) == planted
    for number, copy in question["copies"]:
        others = originals(question)
        model = others.pop(f"own {number}")
        assert pairs(question, others | {"copy": copy}, model) == {frozenset({"copy", None})}


def test_quoting_the_question_and_short_answers_are_no_evidence():
    question = QUESTIONS[0]
    quoting = {name: f"{question['asked']} {text}" for name, text in originals(question).items()}
    short = dict.fromkeys("abc", "The steps are too large, so it overshoots.")
    assert pairs(question, quoting | short) == set()


def test_a_text_that_went_round_half_the_class_is_shown_for_each_of_them():
    question, rng = QUESTIONS[0], random.Random(0)
    words = question["answers"][7].split()
    ring = {f"ring {n}": " ".join(w for w in words if rng.random() > 0.08) for n in range(20)}
    shown = set().union(*pairs(question, originals(question) | ring))
    assert shown - {"own 7"} == ring.keys()


def test_partners_are_exempt_but_not_whoever_copies_them():
    question, teams = QUESTIONS[0], {"a": "one", "b": "one"}
    same = dict.fromkeys("ab", question["answers"][2])
    assert pairs(question, same, teams=teams) == set()
    found = pairs(question, same | {"c": same["a"]}, teams=teams)
    assert found == {frozenset("ac"), frozenset("bc")}


def test_code_counts_when_it_is_long_unusual_and_shared_by_few():
    def found(*sources, known=""):
        answers = {str(n): Passage(source, True) for n, source in enumerate(sources)}
        matches = alike_code(answers, Passage(known, True).runs, {})
        return {student for match in matches for student in (match.student, match.other)}

    renamed = re.sub("total", "acc", UNUSUAL).replace("bent", "s").replace(":\n", ":  # Mine.\n")
    short = "def average(z):\n    return float(np.sum(1 / (1 + np.exp(-z))) / len(z))"
    assert found(UNUSUAL, renamed, short, short) == {"0", "1"}
    assert found(UNUSUAL, renamed, known=UNUSUAL) == set()
    assert found(*[UNUSUAL] * 10) == set()


def cases_in(course):
    assignment = Assignment(course, "tiny")
    written = [each for each in read_questions(assignment).values() if not each.is_test]
    cases = find_copying(assignment, written, [Person(s) for s in course.students("tiny")])
    return {(c.student, c.other): [each.title for each in c.comparisons] for c in cases}


def test_the_master_handed_in_is_shown_to_staff_alone_and_changes_no_mark(tiny_course):
    set_model_answer(
        tiny_course, SCHEME.replace("gives the range", "gives the range, from 0 up to 1")
    )
    master = (tiny_course.source("tiny") / "tiny.ipynb").read_bytes()
    submit(tiny_course, "sample-01", master)
    submit(tiny_course, "sample-02", re.sub(rb"### (BEGIN|END)[A-Z ]+", b"", master))
    submit(tiny_course, "sample-03")
    grade(tiny_course)
    cases = cases_in(tiny_course)
    traces = {f"The master’s {what}" for what in ("hidden tests", "mark schemes")}
    assert set(cases["sample-01", None]) == traces | {"The master’s solution delimiters"}
    assert set(cases["sample-02", None]) == traces
    assert not any("sample-03" in pair for pair in cases)

    def shown_to_students():
        return read_marks(tiny_course, "tiny"), read_tree(tiny_course.root / "feedback")

    before = shown_to_students()
    assert "the instructor’s version" in write_report(tiny_course, "tiny", None).read_text("utf-8")
    assert shown_to_students() == before


def test_the_report_remembers_who_are_partners(tiny_course):
    writer = Writer(tiny_course)
    for student in ("sample-01", "sample-02"):
        writer.hand_in(student, why=QUESTIONS[0]["answers"][2], average=UNUSUAL)
    assert len(cases_in(tiny_course)["sample-01", "sample-02"]) == 2
    (tiny_course.root / "groups.csv").write_text("student,group\nsample-01,A\nsample-02,A\n")
    command("logitlab", "report", "tiny", "--groups", "groups.csv", cwd=tiny_course.root)
    assert cases_in(tiny_course) == {}
