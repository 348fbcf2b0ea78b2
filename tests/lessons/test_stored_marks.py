"""The stored marks are fair, and a change to one needs a new marking version.

benchmarks/stored_marks.py shows that they are the marks which the grader gives.
"""

import pytest
import stored_marks
from helpers.tiny import REPOSITORY
from ranking import ranked_pairs

from logitlab.course.catalogue import read_catalogue
from logitlab.notebook.master import read_masters


def catalogued(assignment):
    """Yield each known answer with its kind, and the share of its first test that it gets."""
    _, marks = stored_marks.read_stored()
    for master in read_masters(REPOSITORY / "source" / assignment):
        catalogue = read_catalogue(REPOSITORY / "private", master)
        for kind, entries in (("right", catalogue.right), ("mistake", catalogue.mistakes)):
            for entry in entries:
                points = next(test.points for test in master.tests if test.answer == entry.exercise)
                scores = marks[f"{assignment}/{entry.exercise}/{kind}: {entry.name}"]
                yield entry, kind, float(scores.split()[0]) / points


def is_fair(entry, kind, share):
    if kind == "right" or entry.zero:
        return share == (0 if entry.zero else 1)
    return 0 < share <= 0.5 if entry.main else share < 1


@pytest.mark.parametrize("assignment", stored_marks.LESSONS)
def test_missing_the_main_job_earns_something_but_at_most_half(assignment):
    known = list(catalogued(assignment))
    assert sum(entry.main for entry, _, _ in known) > 5
    assert [each[0].name for each in known if not is_fair(*each)] == []


def test_the_better_of_two_answers_nearly_always_earns_more():
    pairs = ranked_pairs()
    assert sum(better <= worse for better, worse, _ in pairs) <= 0.05 * len(pairs)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the script where two marks are stored under version 2, and `marks` are given now."""
    monkeypatch.setattr(stored_marks, "STORED", tmp_path / "marks.txt")
    stored_marks.STORED.write_text("MARKING_VERSION = 2\nps1/a/x = 1\nsigns/b/y = 2\n")

    def run(marks, version, assignment=None, record=False):
        def mark(name, *_):
            return {key: value for key, value in marks.items() if key.startswith(name)}

        monkeypatch.setattr(stored_marks, "MARKING_VERSION", version)
        monkeypatch.setattr(stored_marks, "mark", mark)
        stored_marks.main(assignment, None, record)
        return stored_marks.read_stored()

    return run


SAME, CHANGED = {"ps1/a/x": "1", "signs/b/y": "2"}, {"ps1/a/x": "0", "signs/b/y": "2"}


@pytest.mark.parametrize("record", [False, True])
def test_a_changed_mark_is_refused_under_the_same_version(run, record):
    with pytest.raises(SystemExit, match="raise MARKING_VERSION"):
        run(CHANGED, 2, record=record)
    assert run(SAME, 2) == run(CHANGED, 2, "signs") == (2, SAME)


def test_a_new_version_is_recorded_whole(run):
    with pytest.raises(SystemExit, match="--record"):
        run(CHANGED, 3)
    with pytest.raises(SystemExit, match="every assignment"):
        run(CHANGED, 3, "ps1", record=True)
    assert run(CHANGED, 3, record=True) == (3, CHANGED)


def test_a_new_answer_needs_recording_but_no_new_version(run):
    more = SAME | {"signs/b/z": "0"}
    with pytest.raises(SystemExit, match="--record"):
        run(more, 2)
    assert run(more, 2, "signs", record=True) == (2, more)
