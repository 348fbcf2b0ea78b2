"""Markers' offline files, out and back."""

import json
import random
import re
import shutil
from dataclasses import replace

import pytest
from helpers.marking import WHY, Marker, Writer, answer_cache, why_marks, write_class
from helpers.tiny import cell, change_master, command, mark_by_hand

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.structure import save_structure
from logitlab.gradebook.students import save_students
from logitlab.manual_grading.importing import import_marks
from logitlab.manual_grading.sharing import share
from logitlab.notebook.cells import Cell
from logitlab.support.errors import CourseError


def page_of(course, marker):
    return course.exports / f"tiny-marking-{marker}.html"


def settings_of(course, marker):
    page = page_of(course, marker).read_text(encoding="utf-8")
    return json.loads(re.search(r'id="settings">(.*?)</script>', page)[1])


def numbers_in(course, marker):
    blocks = "".join(settings_of(course, marker)["blocks"])
    return sorted(map(int, re.findall(r"Answer (\d+)", blocks)))


def ticks_for(text):
    number = int(re.search(r"Answer (\d+)", text)[1])
    return [bit for bit in range(3) if number >> bit & 1]


def send_back(course, marker, choose=ticks_for, at=1, items=()):
    """What “Download marks” gives once all is marked."""
    settings = settings_of(course, marker)
    [question] = settings["questions"]
    marks = {}
    for answer in question["answers"]:
        chosen = choose(settings["blocks"][answer["answer"][0]])
        ticked = [[*question["items"], *items][n]["id"] for n in chosen]
        mark = answer["mark"] | {"ticked": ticked, "finished": True, "comment": f"Met {chosen}."}
        marks[answer["id"]] = {"at": at, "mark": mark}
    sent = {key: settings[key] for key in ("format", "share", "assignment", "marker", "contents")}
    sent |= {"marks": marks, "items": {WHY: [{"at": at, "item": item} for item in items]}}
    path = course.root / f"{marker}-{at}.json"
    path.write_text(json.dumps(sent))
    return path


def numbered(course, size):
    return write_class(course, *(f"Answer {number}." for number in range(1, size + 1)))


def test_four_files_for_200_students_give_the_export_of_marking_in_one_place(tiny_course, tmp_path):
    write_class(tiny_course, *(f"Answer {number % 150}." for number in range(200)))

    def copy(name):
        return Course(shutil.copytree(tiny_course.root, tmp_path / name))

    def exported(course):
        command("logitlab", "export", "tiny", "-o", "marks.csv", cwd=course.root)
        return (course.root / "marks.csv").read_bytes()

    def entries(course):
        cells = [own.cells["tiny", "why"] for own in read_marks(course, "tiny").values()]
        return [(cell.state, replace(cell.entry, marker="")) for cell in cells]

    one_place = copy("one place")
    marker = Marker(answer_cache(one_place))
    while card := marker.open():
        chosen = ticks_for(card["answer"][0])
        marker.give(*chosen, comment=f"Met {chosen}.")
    assert set(why_marks(one_place).values()) == {0, 0.5, 1, 1.5, 2}

    share(answer_cache(tiny_course), "a,b,c,d", "student")
    assert sorted(n for name in "abcd" for n in numbers_in(tiny_course, name)) == list(range(150))
    files = [send_back(tiny_course, name) for name in "abcd"]
    for seed, course in enumerate([copy("another order"), tiny_course]):
        imported = import_marks(answer_cache(course), random.Random(seed).sample(files * 2, 8))
        assert not imported.conflicts and not imported.changed
        assert entries(course) == entries(one_place)
    assert exported(tiny_course) == exported(one_place)


def test_a_file_holds_its_share_and_no_names_seed_or_hidden_tests(tiny_course):
    writer = numbered(tiny_course, 2)
    save_students(tiny_course, [Person("sample-03", "Third, Sample", "third@example.org")])
    test = next(c for c in writer.assignment.masters["tiny"].cells if c.is_test)
    own = [
        Cell("markdown", "By Sample Third, third@example.org, sample-03", "added-1"),
        Cell("code", test.source, "added-2"),
        Cell("code", 'COLLABORATORS = "sample-02"', "added-3"),
        Cell("markdown", "**Name:** S. Third", "added-4"),
    ]
    writer.hand_in("sample-03", added=own, files={"Third.pdf": b"%PDF"}, why="Answer 3.")
    share(answer_cache(tiny_course), "a,b,c", "question")
    assert sorted(numbers_in(tiny_course, name) for name in "abc") == [[1], [2], [3]]
    pages = "".join(page_of(tiny_course, name).read_text(encoding="utf-8") for name in "abc")
    assert "By STUDENT" in pages and "Open the .pdf" in pages
    for secret in ("sample-0", "Third", "third@", "HIDDEN", "logitlab.marking"):
        assert secret not in pages
    assert writer.assignment.secrets.seed not in pages


def test_dividing_by_section_and_keeping_shares_apart(tiny_course):
    numbered(tiny_course, 5)
    with pytest.raises(CourseError, match="No student has a section"):
        share(answer_cache(tiny_course), "a,b", "section")
    people = [Person(f"sample-0{n}", section=f"Lab {n % 2}") for n in range(1, 6)]
    save_students(tiny_course, people)
    work = answer_cache(tiny_course)
    share(work, "a=lab 0,b", "section")
    assert [numbers_in(tiny_course, name) for name in "ab"] == [[2, 4], [1, 3, 5]]

    live = Marker(work)
    assert live.open() is None and live.view["elsewhere"] == ["a", "b"]
    assert live.open(from_files=True)["heldBy"] in "ab"
    with pytest.raises(CourseError, match="--take-back"):
        share(work, "c", "student")
    share(work, "c", "student", take_back=True)
    assert numbers_in(tiny_course, "c") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("names", ["", "a,A", "../a", "a=nothing"])
def test_names_that_make_no_sense_are_refused(tiny_course, names):
    numbered(tiny_course, 1)
    with pytest.raises(CourseError):
        share(answer_cache(tiny_course), names, "question")
    assert not list(tiny_course.exports.glob("*.html"))


def test_conflicts_and_changed_work_are_listed_and_left_alone(tiny_course):
    writer = numbered(tiny_course, 3)
    share(answer_cache(tiny_course), "a", "question")
    mark_by_hand(tiny_course, "sample-01", "why", 0.25)
    writer.hand_in("sample-02", why="Something else.")
    file = send_back(tiny_course, "a")
    for _ in range(2):
        imported = import_marks(answer_cache(tiny_course), [file])
        assert why_marks(tiny_course) == {"sample-01": 0.25, "sample-02": None, "sample-03": 1.5}
        [conflict], [changed] = imported.conflicts, imported.changed
        assert re.match("sample-01.*a gave 1 .*formgrader gave 0.25", conflict)
        assert changed.startswith("sample-02")
    assert "Something else" in Marker(answer_cache(tiny_course)).open()["answer"][0]


def test_a_markers_later_file_wins_in_either_order_and_brings_their_items(tiny_course):
    numbered(tiny_course, 1)
    share(answer_cache(tiny_course), "a", "question")
    item = {"id": "new", "text": "No units.", "points": -0.25, "removed": False}
    first = send_back(tiny_course, "a")
    second = send_back(tiny_course, "a", lambda _: [0, 1, 3], at=2, items=[item])
    for files in ([first, second], [first]):
        assert not import_marks(answer_cache(tiny_course), files).conflicts
        assert why_marks(tiny_course) == {"sample-01": 1.25}
    assert Marker(answer_cache(tiny_course)).open("forward")["marker"] == "a"
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    import_marks(answer_cache(tiny_course), [second])
    assert why_marks(tiny_course) == {"sample-01": 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}}", "", "not a whole file"),
        ('"tiny"', '"signs"', "marks for 'signs'"),
        ('"marks": {"', '"marks": {"x', "wasn't in its share"),
        ('"points": null', '"points": 99', "from 0 to 2"),
        ('"finished": true', '"finished": 3', "not a mark"),
    ],
)
def test_one_bad_file_stops_the_import_whole(tiny_course, old, new, message):
    numbered(tiny_course, 2)
    share(answer_cache(tiny_course), "a,b", "student")
    good, bad = (send_back(tiny_course, name) for name in "ab")
    bad.write_text(bad.read_text().replace(old, new))
    with pytest.raises(CourseError, match=f"b-1.json.*{message}"):
        import_marks(answer_cache(tiny_course), [good, bad])
    assert set(why_marks(tiny_course).values()) == {None}


def test_a_file_comes_in_after_a_backup_from_before_it_was_shared_is_restored(tiny_course):
    numbered(tiny_course, 2)
    gradebook = tiny_course.root / "gradebook.db"
    backup, live = gradebook.read_bytes(), Marker(answer_cache(tiny_course))
    live.open()
    live.api.item(WHY, None, {"id": "new", "text": "Neat.", "points": 0.25, "removed": False})
    live.give(0, finished=False)
    share(answer_cache(tiny_course), "a", "question")
    file = send_back(tiny_course, "a", lambda text: [*ticks_for(text), 3])
    gradebook.write_bytes(backup)

    foreign = tiny_course.root / "foreign.json"
    foreign.write_text(re.sub(r'"students": {"', '"students": {"x', file.read_text()))
    with pytest.raises(CourseError, match="wasn't made from this course"):
        import_marks(answer_cache(tiny_course), [foreign])
    summary = import_marks(answer_cache(tiny_course), [file, file])
    assert why_marks(tiny_course) == {"sample-01": 1.25, "sample-02": 0.75}
    assert not summary.conflicts and "from a: 0 taken in, 2 in already" in summary.files[1]


def test_sharing_again_leaves_answers_with_their_marker_and_the_old_file_good(tiny_course):
    writer = numbered(tiny_course, 2)
    share(answer_cache(tiny_course), "a", "student")
    older = send_back(tiny_course, "a")
    for number in (3, 4):
        writer.hand_in(f"sample-0{number}", why=f"Answer {number}.")
    share(answer_cache(tiny_course), "b,a", "student")
    assert {1, 2} <= set(numbers_in(tiny_course, "a")) and numbers_in(tiny_course, "b")
    import_marks(answer_cache(tiny_course), [older])
    assert list(why_marks(tiny_course).values()) == [1, 0.5, None, None]


def test_an_import_names_each_score_that_its_rubric_moves(tiny_course):
    numbered(tiny_course, 3)
    share(answer_cache(tiny_course), "a,b,c", "student")
    item = settings_of(tiny_course, "a")["questions"][0]["items"][0] | {"points": 0.5}
    files = [
        send_back(tiny_course, n, lambda _: [0], items=[item] if n == "b" else []) for n in "abc"
    ]
    told = "\n".join(import_marks(answer_cache(tiny_course), files).lines("tiny"))
    assert set(why_marks(tiny_course).values()) == {0.5}
    assert re.findall(r"(\w) gave 1, which is now 0.5", told) == ["a", "c"]
    assert "b changed “says that it is a probability.” (1) to" in told and "add up to 1.5" in told


@pytest.mark.parametrize(
    ("change", "is_final"), [({"grade_id": "q2"}, True), ({"points": 4}, False)]
)
def test_a_file_follows_its_question_through_an_edit_to_the_master(tiny_course, change, is_final):
    numbered(tiny_course, 1)
    share(answer_cache(tiny_course), "a", "question")
    file, name = send_back(tiny_course, "a"), change.get("grade_id", "why")
    change_master(tiny_course, lambda nb: cell(nb, "why")["metadata"]["nbgrader"].update(change))
    save_structure(Assignment(tiny_course, "tiny"))
    Writer(tiny_course).hand_in("sample-01", **{name: "Answer 1."})
    import_marks(answer_cache(tiny_course), [file])
    mark = read_marks(tiny_course, "tiny")["sample-01"].cells["tiny", name]
    assert mark.manual == mark.points / 2 and mark.needs_marking != is_final
