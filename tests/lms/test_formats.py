"""Downloads in which a roster tells whose each file is, and sheets of the LMSs that make them."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from helpers.lms import Grader, Sample, moodle_rows, samples, write_csv, zipped
from helpers.tiny import WRONG_SIGN, configure, notebook
from hypothesis import given
from hypothesis import strategies as st

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import People, Person
from logitlab.course.receipt import RECEIPT_FILE, read_receipt
from logitlab.course.submission import TIMESTAMP_FILE, read_submission
from logitlab.lms.collect.archive import Member
from logitlab.lms.collect.formats import split_download
from logitlab.lms.collect.run import collect
from logitlab.lms.export.run import Request, export
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree

CLASS = [
    Person("ab", "Ab, Cd", other_ids=("1",)),
    Person("ab-ef", "Ef, Ab", other_ids=("2",)),
    Person("g_h", "Güh, Ïj Kl", other_ids=("3",)),
    Person("sample-04", "Mn-Op, Qr", other_ids=("17",)),
]
STRANGERS = [
    Person("ab-zz", "Zz, Ab"),
    Person("yy-ab", "Ab, Yy Cd"),
    Person("xx", "Xx, Ww"),
]
SHAPES = {
    "ILIAS": "Lab 3/Submissions/{last}_{first}_{id}_17/work.ipynb",
    "Brightspace": "2-80551 - {first} {last} - Jan 3, 2027 222 PM/work.ipynb",
    "Brightspace, flat": "1-80551 - {first} {last} - 3 January 2027 1422 - work.ipynb",
    "Blackboard": "Lab_3_1_{id}_attempt_2027-01-03-14-22-00_work_1_2_ab.ipynb",
    "repositories": "all/tiny-{id}/src/work.ipynb",
    "sections": "a/b/{section}/{id}/work.ipynb",
    "files": "{section}/hw1 {first} {last}.ipynb",
}


def path_of(person, shape):
    last, first = person.name.split(", ")
    section = "AB"[len(person.id) % 2] + " group"
    return SHAPES[shape].format(id=person.id, last=last, first=first, section=section)


@pytest.fixture(scope="module")
def split(tiny_template):
    assignment = Assignment(Course(tiny_template), "tiny")

    def owners(paths, roster=CLASS):
        """Return the id that each placed path is given."""
        members = [Member((*path.split("/"),), 0, path.encode) for path in paths]
        download = split_download(members, roster and People(roster), People([]), assignment)
        return {
            member.read().decode(): upload.named[0].id if roster else upload.receipt.name
            for upload in download.uploads
            for member in upload.members
            if not upload.problem
        }

    return owners


@pytest.mark.parametrize("shape", SHAPES)
def test_each_path_goes_to_the_student_whom_it_names(split, shape):
    expected = {path_of(person, shape): person.id for person in CLASS}
    assert split([*expected, "index.html"]) == expected
    for path, student in expected.items():
        assert split([path]) == {path: student}


@given(
    shape=st.sampled_from(list(SHAPES)),
    present=st.lists(st.sampled_from(CLASS + STRANGERS), min_size=3, unique=True),
)
def test_no_path_goes_to_another_student(split, shape, present):
    truth = {path_of(person, shape): person.id for person in present}
    assert split(truth).items() <= truth.items()


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"files"}))
@pytest.mark.parametrize("size", [2, 4])
def test_without_a_roster_no_student_is_guessed(split, shape, size):
    assert split([path_of(person, shape) for person in CLASS[:size]], None) == {}


@pytest.mark.parametrize(
    "paths",
    [
        ["A/s1.ipynb", "A/s2.ipynb", "B/s3.ipynb", "B/s4.ipynb"],
        ["A/s1/tiny.ipynb", "A/s2/tiny.ipynb", "B/s3/tiny.ipynb"],
        ["Lab/Submissions/Ab_Cd_ab_17/tiny.ipynb"],
        ["Lab/tiny.ipynb", "Lab/s1.ipynb", "Lab/s2.ipynb"],
    ],
)
def test_without_a_roster_a_class_is_never_one_student(split, paths):
    assert split(paths, None) == {}


def test_without_a_roster_a_students_own_drafts_and_subfolders_are_theirs(split):
    paths = ["s1/draft.ipynb", "s1/final.ipynb", "s2/my work/tiny.ipynb", "s3/tiny.ipynb"]
    paths += ["s3/old/tiny.ipynb"]
    assert split(paths, None) == {path: path[:2] for path in paths}


def test_a_strangers_files_and_a_pairs_folder_go_to_nobody(split):
    own = {"ab/tiny.ipynb": "ab", "ab/g_h.ipynb": "ab", "late/sample-04/tiny.ipynb": "sample-04"}
    others = ["xx/tiny_2.ipynb", "xx/data/3/a.png", "g_h and ab-ef/tiny.ipynb"]
    assert split([*own, *others]) == own


def test_a_numbered_folder_is_not_the_student_of_that_number(split):
    groups = {f"Group {1 + n // 2}/tiny-{p.id}/tiny.ipynb": p.id for n, p in enumerate(CLASS[::-1])}
    assert split(groups) == groups
    runs = {"sample-04/run_1.ipynb": "sample-04", "sample-04/2/tiny.ipynb": "sample-04"}
    assert split(runs) == runs


def test_the_latest_of_a_students_dated_folders_counts(split):
    paths = [f"ab/2027-01-0{day}_09-30/tiny.ipynb" for day in (1, 3, 2)]
    assert split(paths) == {paths[1]: "ab"}


ONE, TWO, THREE = samples(3)
BRIGHTSPACE = [
    ["OrgDefinedId", "Username", "Last Name", "First Name"]
    + ["Quiz Points Grade <Numeric MaxPoints:5>"]
    + ["Tiny lab Points Grade <Numeric MaxPoints:20 Weight:5>", "End-of-Line Indicator"],
    *([f"#{s.sis_id}", f"#{s.login}", s.login, "Generated", "4", "", "#"] for s in samples(3)),
]
BLACKBOARD = [
    ["Last Name", "First Name", "Username", "Student ID", "Availability"]
    + ["Total [Total Pts: up to 15 Score] |1", "Tiny lab [Total Pts: 10 Score] |12"],
    *([s.login, "Generated", s.login, s.sis_id, "Yes", "4", "Needs Grading"] for s in samples(3)),
]


@pytest.fixture
def right(tiny_course):
    return json.dumps(notebook(tiny_course)).encode()


@pytest.fixture
def run(tiny_course, tmp_path):
    def collect_zip(files, roster=None, course=tiny_course):
        sheet = roster and write_csv(tmp_path / "sheet.csv", roster)
        return collect(course, "tiny", zipped(files, tmp_path / "download.zip"), sheet)

    return collect_zip


def test_the_latest_brightspace_attempt_is_filed_with_its_time(tiny_course, tmp_path, run, right):
    wrong = notebook(tiny_course, squash=WRONG_SIGN)
    download = {
        "index.html": b"",
        "55-9 - Generated sample-01 - Jan 3, 2027 1159 AM/tiny.ipynb": wrong,
        "55-9 - Generated sample-01 - Jan 3, 2027 111 PM/tiny.ipynb": right,
        "55-9 - Generated sample-01 - Dec 30, 2026 222 PM/tiny.ipynb": wrong,
        "56-9 - Generated sample-02 - Jan 3, 2027 1205 AM/tiny.ipynb": right,
        "56-9 - Generated sample-02 - Jan 3, 2027 1210 AM/plot.png": b"png",
    }
    course = configure(tiny_course, "c.Deadlines.percent_per_day = 10")
    with pytest.raises(CourseError, match="c.Deadlines.timezone"):
        run(download, BRIGHTSPACE, course)
    course = configure(course, 'c.Deadlines.timezone = "America/New_York"')
    for state in ("new", "unchanged"):
        result = run(download, BRIGHTSPACE, course)
        assert len(result.filed[state]) == 2 and not result.unplaced
        assert [person.id for person in result.missing] == [THREE.login]
    assert [read_tree(course.submitted(each.login, "tiny")) for each in (ONE, TWO)] == [
        {"tiny.ipynb": right, TIMESTAMP_FILE: b"2027-01-03 18:11:00 UTC"},
        {"tiny.ipynb": right, "plot.png": b"png", TIMESTAMP_FILE: b"2027-01-03 05:10:00 UTC"},
    ]

    Grader(course).give(ONE.login)
    request = Request(tmp_path / "sheet.csv", scale=True)
    assert "Next, in Brightspace:" in export(course, "tiny", request)
    assert (course.exports / "tiny-brightspace.csv").read_text().splitlines() == [
        f"OrgDefinedId,Username,{BRIGHTSPACE[0][5]},End-of-Line Indicator",
        "#000001,#sample-01,16,#",
    ]


def test_blackboards_receipt_is_kept_only_for_what_was_typed(tiny_course, tmp_path, run, right):
    receipt = "Current Grade: 3\nSubmission Field:\n{}\nComments:\n{}\nFiles:\n"
    nothing = "There are no student comments for this assignment."
    download = {}
    for student, typed in [(ONE, ""), (TWO, "It saturates.")]:
        name = f"Lab 1_{student.login}_attempt_2027-01-03-14-22-05"
        download |= {f"{name}_a.ipynb": right, f"{name}.txt": receipt.format(typed, nothing)}
    result = run(download, BLACKBOARD)
    assert "a Blackboard download: 2 new" in result.lines()[-1] and "timezone" in result.advice[0]
    assert [read_tree(tiny_course.submitted(each.sis_id, "tiny")) for each in (ONE, TWO)] == [
        {"tiny.ipynb": right},
        {"tiny.ipynb": right, "typed.txt": b"It saturates."},
    ]

    Grader(tiny_course).give(ONE.sis_id)
    printed = export(tiny_course, "tiny", Request(tmp_path / "sheet.csv"))
    assert not any("replaces" in line for line in printed)
    assert (tiny_course.exports / "tiny-blackboard.csv").read_text().splitlines() == [
        f"Last Name,First Name,Username,Student ID,{BLACKBOARD[0][6]}",
        "sample-01,Generated,sample-01,000001,8",
    ]
    percent = [[*BLACKBOARD[0][:-1], "Tiny [Total Pts: 10 Percentage] |12"], *BLACKBOARD[1:]]
    with pytest.raises(CourseError, match="as Percentage"):
        export(tiny_course, "tiny", Request(write_csv(tmp_path / "sheet.csv", percent)))


def test_ilias_says_who_is_late_and_a_student_doesnt(tiny_course, run, right):
    folder = "Lab/Submissions/Ab_Cd_sample-01_5"
    download = {f"{folder}/Late Submission - mine.py": b"", f"{folder}/tiny.ipynb": right}
    download |= {f"{folder}/{TIMESTAMP_FILE}": b"2000-01-01 00:00", "Lab/Lab.xlsx": b""}
    assert not run(download, [["login"], [ONE.login]]).unplaced
    filed = tiny_course.submitted(ONE.login, "tiny")
    assert read_tree(filed).keys() == {"tiny.ipynb", "mine.py"} and read_receipt(filed).late


def test_moodles_steps_put_the_marks_first_and_name_each_zero(tiny_course, tmp_path, run, right):
    students = [ONE, TWO, Sample(3, grade="0.00")]
    run({each.moodle(): right for each in students}, moodle_rows(students))
    give = Grader(tiny_course).give
    give(ONE.email)
    for each in students[1:]:
        give(each.email, squash=0, average=0, midpoint=0)
    printed = export(tiny_course, "tiny", Request(tmp_path / "sheet.csv", feedback=True))
    marks, zeros, feedback, _ = printed[printed.index("Next, in Moodle:") + 1 :]
    assert "tiny-moodle.csv" in marks and "tiny-feedback.zip" in feedback
    assert [each.email in zeros for each in students] == [False, True, False]


def test_long_paths_and_reserved_names_are_filed_as_any_system_can(tiny_course, run, right):
    deep = "/".join(["é" * 100] * 30)
    files = {"tiny.ipynb": right, f"{deep}/a.png": b"png", "aux.py": b"1", "NUL/con.tar.gz": b"2"}
    download = {f"s1/{name}": content for name, content in files.items()}
    result = run(download | {"s2/tiny.ipynb": right, "prn/tiny.ipynb": right})
    assert [person.id for person in result.filed["new"]] == ["s1", "s2"]
    assert "Windows reserves" in dict(result.unplaced)["prn"]
    filed = read_tree(tiny_course.submitted("s1", "tiny"))
    assert filed.keys() == {"tiny.ipynb", "long-paths/a.png", "aux_.py", "NUL_/con_.tar.gz"}
    beside = read_submission(Assignment(tiny_course, "tiny"), "s1").beside("tiny.ipynb")
    assert beside["aux.py"] == b"1" and beside["NUL/con.tar.gz"] == b"2"


def test_a_folder_that_cant_be_written_costs_nobody_else(tiny_course, run, right):
    blocked = tiny_course.submitted("s1", "tiny").parent
    blocked.parent.mkdir()
    blocked.touch()
    result = run({"s1/tiny.ipynb": right, "s2/tiny.ipynb": right})
    assert tiny_course.students("tiny") == ["s2"] and "can't be filed" in result.unplaced[0][1]


def test_a_killed_collect_run_again_ends_as_an_unbroken_one(tiny_course, tmp_path, run, right):
    run({ONE.canvas(): right, ONE.canvas("mine.py"): b"x"})
    download = {ONE.canvas("notes.txt", 95_000): b"notes", TWO.canvas(): right}
    submitted, before = tiny_course.root / "submitted", tmp_path / "before"
    shutil.copytree(submitted, before)

    # A copy taken before each change to the disk is what a kill at that moment leaves.
    copies, copying = count(), []

    def snapshot_before(function):
        def changed(*arguments, **options):
            if not copying:
                copying.append(True)
                shutil.copytree(submitted, tmp_path / "killed" / str(next(copies)))
                copying.clear()
            return function(*arguments, **options)

        return changed

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in [(os, "rename"), (os, "unlink"), (Path, "write_bytes")]:
            patch.setattr(owner, name, snapshot_before(getattr(owner, name)))
        patch.setattr(shutil, "copyfile", snapshot_before(shutil.copyfile))
        run(download)
    unbroken = read_tree(submitted, skip=lambda _: False)
    assert "7001/tiny/mine.py" in unbroken and next(copies) > 10
    for killed in (tmp_path / "killed").iterdir():
        shutil.rmtree(submitted)
        killed.rename(submitted)
        assert not run(download).unplaced
        assert read_tree(submitted, skip=lambda _: False) == unbroken


@pytest.mark.parametrize("damage", [b"{", b"[]", b'{"notes": 5}', b'{"due": "soon"}'])
def test_a_damaged_receipt_costs_its_student_a_flag(tiny_course, run, right, damage):
    download = {each.canvas(): right for each in (ONE, TWO)}
    run(download)
    give = Grader(tiny_course).give
    give(ONE.canvas_id)
    give(TWO.canvas_id)
    (tiny_course.submitted(ONE.canvas_id, "tiny") / RECEIPT_FILE).write_bytes(damage)
    printed = export(tiny_course, "tiny", Request())
    [flag] = [line for line in printed if "is damaged" in line]
    assert ONE.canvas_id in flag and "for 2 of 2 students" in "".join(printed)
    assert len(run(download).filed["unchanged"]) == 2
    assert read_receipt(tiny_course.submitted(ONE.canvas_id, "tiny")).number == ONE.canvas_id
