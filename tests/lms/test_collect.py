import json
import shutil
import struct
from datetime import datetime

import pytest
from helpers.lms import Grader, Sample, canvas_rows, moodle_rows, samples, write_csv, zipped
from helpers.tiny import WRONG_SIGN, cell, command, configure, notebook
from hypothesis import given
from hypothesis import strategies as st

from logitlab.course.receipt import read_receipt
from logitlab.gradebook.late.deadlines import read_timestamp
from logitlab.gradebook.students import read_students
from logitlab.lms.collect import archive
from logitlab.lms.collect.run import collect
from logitlab.lms.collect.tidy import UniquePaths
from logitlab.support.errors import CourseError
from logitlab.support.files import list_files, read_tree, write_tree

ONE, TWO, THREE = samples(3)


@pytest.fixture
def right(tiny_course):
    return json.dumps(notebook(tiny_course)).encode()


@pytest.fixture
def wrong(tiny_course):
    return json.dumps(notebook(tiny_course, squash=WRONG_SIGN)).encode()


@pytest.fixture
def run(tiny_course, tmp_path):
    def collect_zip(files, roster=None, course=tiny_course):
        sheet = roster and write_csv(tmp_path / "roster.csv", roster)
        return collect(course, "tiny", zipped(files, tmp_path / "download.zip"), sheet)

    return collect_zip


def filed(course):
    return {who: read_tree(course.submitted(who, "tiny")) for who in course.students("tiny")}


def test_canvas_work_is_filed_by_user_id_under_the_courses_name(tiny_course, run, right, wrong):
    twin, numbered = Sample(2, ONE.name, late=True), "room_12_7003_90003_2_final.ipynb"
    download = {
        ONE.canvas("tiny-1.ipynb"): right,
        ONE.canvas("helpers-2.py", 90_100): b"x = 1",
        twin.canvas("my work (1).json"): wrong,
        numbered: right,
        f"__MACOSX/._{ONE.canvas()}": b"",
        "notes.txt": b"",
    }
    result = run(download, canvas_rows([ONE, twin, THREE, Sample(4)]))
    assert filed(tiny_course) == {
        "7001": {"tiny.ipynb": right, "helpers.py": b"x = 1"},
        "7002": {"tiny.ipynb": wrong},
        "7003": {"tiny.ipynb": right},
    }
    late = [read_receipt(tiny_course.submitted(s, "tiny")).late for s in ("7001", "7002")]
    assert late == [False, True]
    assert [person.id for person in result.missing] == ["7004"]
    assert [name for name, _ in result.unplaced] == ["notes.txt"]
    assert read_students(tiny_course)["7002"].name == "sample-01"


def test_anonymous_canvas_work_is_given_to_nobody(tiny_course, run, right):
    result = run({"LATE_anon_a1B2c_5_tiny.ipynb": right}, canvas_rows([ONE]))
    assert list(filed(tiny_course)) == ["tiny-anonymous-a1B2c"]
    assert result.missing == []


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle_work_is_filed_by_the_worksheets_email(tiny_course, run, right, wrong, joint):
    twin = Sample(2, ONE.name, status="Submitted for grading - 1 day late")
    course = configure(tiny_course, 'c.Deadlines.timezone = "America/New_York"')
    download = {ONE.moodle(joint=joint): right, twin.moodle("my_copy.ipynb", joint): wrong}
    result = run(download, moodle_rows([twin, ONE, THREE]), course)
    assert {who: files["tiny.ipynb"] for who, files in filed(course).items()} == {
        ONE.email: right,
        twin.email: wrong,
    }
    assert read_timestamp(course.submitted(ONE.email, "tiny")) == datetime(2026, 2, 6, 21, 30)
    assert read_receipt(course.submitted(twin.email, "tiny")).late
    assert [person.id for person in result.missing] == [THREE.email]


def test_without_a_zone_moodles_times_are_not_used(tiny_course, run, right):
    result = run({ONE.moodle(): right}, moodle_rows([ONE]))
    assert read_timestamp(tiny_course.submitted(ONE.email, "tiny")) is None
    assert "c.Deadlines.timezone" in result.advice[0] and "collect again" in result.advice[0]


def test_a_participant_number_is_an_id_for_one_assignment_only(tiny_course, run, right):
    run({ONE.moodle(): right})
    result = run({ONE.moodle(): right}, moodle_rows([ONE]))
    assert list(filed(tiny_course)) == [f"tiny-participant-{ONE.participant}"]
    assert len(result.filed["unchanged"]) == 1 and not result.missing


def test_a_groups_number_is_not_taken_for_a_students(tiny_course, run, right):
    run({Sample(1, "Team A").moodle(): right}, moodle_rows([ONE, Sample(2, group="Team A")]))
    assert list(filed(tiny_course)) == [f"tiny-participant-{ONE.participant}"]


def test_another_assignments_worksheet_is_refused(tiny_course, run, right):
    with pytest.raises(CourseError, match="this assignment's grading worksheet"):
        run({ONE.moodle(): right}, moodle_rows([Sample(9, ONE.name)]))
    assert filed(tiny_course) == read_students(tiny_course) == {}


def test_a_zip_of_the_whole_folder_leaves_only_the_students_own(tiny_course, run, right):
    own = {"tiny.ipynb": right, "deps/mine.py": b"x = 1", "plot.png": b"png"}
    junk = {".ipynb_checkpoints/tiny-checkpoint.ipynb": right, "timestamp.txt": b"2000-01-01 00:00"}
    folder = read_tree(tiny_course.release("tiny")) | own | junk
    inner = zipped({f"week 1\\tiny/{name}": content for name, content in folder.items()})
    result = run({ONE.canvas("outer.ZIP"): zipped({"inner.zip": inner})})
    assert filed(tiny_course) == {"7001": own}
    assert result.notes == []


def test_of_two_notebooks_the_fuller_gets_the_name(tiny_course, run, right):
    blank = (tiny_course.release("tiny") / "tiny.ipynb").read_bytes()
    draft = json.dumps(notebook(tiny_course, average="")).encode()
    names = {"tiny.ipynb": draft, "final.ipynb": right, "again.ipynb": right, "blank.ipynb": blank}
    result = run({ONE.canvas(name): content for name, content in names.items()})
    assert filed(tiny_course) == {"7001": {"tiny.ipynb": right, "tiny (2).ipynb": draft}}
    assert "Filed again.ipynb as tiny.ipynb, because it has the most" in result.notes[0][1]


def test_what_is_not_a_notebook_is_kept_and_pointed_out(tiny_course, run, right):
    result = run({ONE.canvas("cut.ipynb"): right[:99], TWO.canvas("work.zip"): b"PK"})
    assert filed(tiny_course) == {"7001": {"cut.ipynb": right[:99]}, "7002": {"work.zip": b"PK"}}
    assert {person.id for person, note in result.notes if "No usable" in note} == {"7001", "7002"}
    assert "cut.ipynb is cut short" in result.notes[0][1]


def test_a_resubmission_keeps_what_it_replaces(tiny_course, run, right, wrong):
    run({ONE.canvas(): wrong, ONE.canvas("old.py"): b"", TWO.canvas(): wrong})
    (tiny_course.submitted("7002", "tiny") / "tiny.ipynb").write_bytes(b"repaired")
    result = run({ONE.canvas("tiny-1.ipynb", 95_000): right, TWO.canvas(): wrong})
    assert filed(tiny_course) == {
        "7001": {"tiny.ipynb": right},
        "7002": {"tiny.ipynb": b"repaired"},
    }
    assert [person.id for person in result.filed["resubmitted"]] == ["7001"]

    result = run({ONE.canvas(): wrong})
    assert "before the work on file" in result.unplaced[0][1]
    assert filed(tiny_course)["7001"] == {"tiny.ipynb": right}
    kept = read_tree(tiny_course.root / "submitted" / ".replaced" / "7001" / "tiny")
    assert kept == {"1/tiny.ipynb": wrong, "1/old.py": b""}

    shutil.rmtree(tiny_course.submitted("7001", "tiny"))
    run({ONE.canvas(): wrong})
    assert filed(tiny_course)["7001"] == {"tiny.ipynb": wrong}


def test_a_plain_folder_is_filed_by_name(tiny_course, tmp_path, right):
    work = {
        "007/Untitled.ipynb": right,
        "sample-02.ipynb": right,
        "sample-03.zip": zipped({"tiny.ipynb": right}),
        "sample-04/tiny/tiny.ipynb": right,
        "sample-04/tiny/timestamp.txt": b"2026-02-06 12:00:00 -0500",
        "sample-05/run_1_2_a.ipynb": right,
        "tiny (1).ipynb": right,
        "sample-06/tiny.ipynb": right,
        "Sample-06.ipynb": right,
    }
    write_tree(tmp_path / "in", work)
    result = collect(tiny_course, "tiny", tmp_path / "in", None)
    assert {who: files["tiny.ipynb"] for who, files in filed(tiny_course).items()} == dict.fromkeys(
        ["007", "sample-02", "sample-03", "sample-04", "sample-05"], right
    )
    assert read_timestamp(tiny_course.submitted("sample-04", "tiny")) == datetime(2026, 2, 6, 17)
    assert sorted(name for name, _ in result.unplaced) == ["Sample-06", "sample-06", "tiny (1)"]


def test_one_students_folder_is_not_taken_for_a_class(tiny_course, run, right):
    run({"sample-01/work.ipynb": right, "sample-01/deps/mine.py": b""})
    run({"sample-01/work.ipynb": right, "sample-01/copy.ipynb": right})
    assert filed(tiny_course) == {"sample-01": {"tiny.ipynb": right}}


def test_a_name_is_placed_only_if_it_fits_one_student(tiny_course, run, right):
    roster = [["id", "name"], ["01", "twin"], ["02", "twin"], ["03", "Smith, Jr."]]
    result = run({f"all/{name}/tiny.ipynb": right for name in ("twin", "Jr Smith", "3")}, roster)
    assert list(filed(tiny_course)) == ["03"]
    assert "fits 01 (twin), 02 (twin)" in dict(result.unplaced)["twin"]
    assert "not on the roster" in dict(result.unplaced)["3"]


def test_nothing_is_written_outside_submitted(tiny_course, tmp_path, run, right):
    before = set(list_files(tmp_path))
    inner = zipped({"../../../a.py": b"", "/b.py": b"", "C:\\c.py": b"", "tiny.ipynb": right})
    result = run({ONE.moodle("w.zip"): inner, ONE.moodle("../../../d.py"): b"", "../e.py": b""})
    student = f"tiny course/submitted/tiny-participant-{ONE.participant}/tiny/"
    assert set(list_files(tmp_path)) - before == {
        "download.zip",
        *(student + name for name in ("tiny.ipynb", "b.py", "C_/c.py")),
    }
    assert sum("points outside" in note for _, note in result.notes) == 2


def declaring(size):
    """A small zip whose directory says that it unpacks to `size` bytes."""
    content = bytearray(zipped({"big.bin": b"0"}))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, size)
    return bytes(content)


def test_one_oversized_or_damaged_upload_costs_nobody_else(tiny_course, run, right):
    damaged = zipped({"tiny.ipynb": right})
    result = run(
        {
            ONE.canvas("w.zip"): declaring((archive.MAX_STUDENT_MEGABYTES << 20) + 1),
            TWO.canvas("w.zip"): damaged[:60] + b"\0" * 40 + damaged[100:],
            THREE.canvas(): right,
        }
    )
    assert list(filed(tiny_course)) == ["7003"]
    (_, oversized), (_, broken) = result.unplaced
    assert "limits for one student" in oversized and "damaged" in broken


def test_a_download_that_cant_be_used_changes_nothing(tiny_course, tmp_path, run, monkeypatch):
    (tmp_path / "cut.zip").write_bytes(zipped({ONE.canvas(): b"{}"})[:-30])
    for path, cause in [(tmp_path / "cut.zip", "cut short"), (tiny_course.root, "submitted/")]:
        with pytest.raises(CourseError, match=cause):
            collect(tiny_course, "tiny", path, None)
    with pytest.raises(CourseError, match="holds no work"):
        run({"marks.csv": b""})
    monkeypatch.setattr(archive, "MAX_FILES", 2)
    with pytest.raises(CourseError, match="limits for one download"):
        run({sample.canvas(): b"{}" for sample in samples(3)})
    assert filed(tiny_course) == {}


@given(st.lists(st.lists(st.sampled_from(["a", "A", "a (2)", "b.py"]), min_size=1, max_size=3)))
def test_no_two_files_are_given_clashing_paths(paths):
    names = UniquePaths([])
    given_out = [names.claim(tuple(parts)).casefold() for parts in paths]
    assert len(set(given_out)) == len(paths)
    assert not any(one.startswith(f"{other}/") for one in given_out for other in given_out)


def test_control_codes_in_a_name_dont_reach_the_terminal(run, right):
    printed = "\n".join(run({ONE.canvas(): right, "\x1b[2Jnotes": b""}).lines())
    assert "[2Jnotes" in printed and "\x1b" not in printed


def test_any_name_survives_an_ascii_locale(tiny_course, tmp_path, right):
    student = Sample(1, "Łucja")
    download = zipped({student.moodle(): right, student.moodle("żółw.py"): b""}, tmp_path / "d.zip")
    roster = write_csv(tmp_path / "w.csv", moodle_rows([student, Sample(2, "Łucja")]))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = "collect", "tiny", download, "--roster", roster
    printed = command("logitlab", *arguments, cwd=tiny_course.root, **ascii_only).stdout
    assert "sample-02@example.org (Łucja)" in printed
    assert sorted(filed(tiny_course)[student.email]) == ["tiny.ipynb", "żółw.py"]
    assert read_students(tiny_course)[student.email].name == "Łucja"


def test_an_older_worksheet_moves_no_time_back(tiny_course, run, right, wrong):
    course = configure(tiny_course, 'c.Deadlines.timezone = "UTC"')
    saturday = "Saturday, 7 February 2026, 4:30 PM"
    late = Sample(1, status="Submitted for grading - 1 day late", time=saturday)
    folder = course.submitted(ONE.email, "tiny")
    run({ONE.moodle(): right}, moodle_rows([late]), course)
    for work in (right, wrong):
        result = run({ONE.moodle(): work}, moodle_rows([ONE]), course)
        assert "on file was kept" in result.unplaced[0][1]
        assert read_timestamp(folder) == datetime(2026, 2, 7, 16, 30) and read_receipt(folder).late
        assert (folder / "tiny.ipynb").read_bytes() == right

    course = configure(course, 'c.Deadlines.timezone = "Europe/Paris"')
    assert not run({ONE.moodle(): right}, moodle_rows([late]), course).unplaced
    assert read_timestamp(folder) == datetime(2026, 2, 7, 15, 30)


def test_replaced_work_comes_back_only_with_a_newer_time(tiny_course, run, right, wrong):
    def hand_in(work, day=None):
        stamp = {"s1/timestamp.txt": f"2026-02-0{day} 12:00"} if day else {}
        run({"s1/tiny.ipynb": work, **stamp})
        return filed(tiny_course)["s1"]["tiny.ipynb"]

    assert hand_in(wrong, 2) == wrong
    assert hand_in(right, 1) == wrong
    assert hand_in(right, 3) == right
    assert hand_in(wrong) == hand_in(wrong, 3) == right
    assert hand_in(wrong, 4) == wrong


def add_lesson(course, assignment):
    """Write a second notebook into source/, and return a student's copy of it."""
    text = (course.source("tiny") / "tiny.ipynb").read_text()
    master = json.loads(text)
    answer = cell(master, "squash")
    answer["source"] = "def other(z):\n    ### BEGIN SOLUTION\n    return z\n    ### END SOLUTION"
    answer["id"] = answer["metadata"]["nbgrader"]["grade_id"] = "other"
    master["cells"] = [answer]
    write_tree(course.source(assignment), {"extra.ipynb": json.dumps(master).encode()})
    answer["source"] = "def other(z):\n    return z"
    return json.dumps(master).encode()


@pytest.mark.parametrize("name", ["extra.ipynb", "tiny.ipynb"])
def test_another_assignments_download_is_refused(tiny_course, run, right, name):
    other = add_lesson(tiny_course, "later")
    run({ONE.canvas(): right})
    with pytest.raises(CourseError, match="looks like the assignment later"):
        run({each.canvas(name, 95_000): other for each in (ONE, TWO)})
    assert filed(tiny_course) == {"7001": {"tiny.ipynb": right}}
    assert list(read_students(tiny_course)) == ["7001"]
    assert run({TWO.canvas(name): other, THREE.canvas(): right}).filed["new"]


def test_a_notebook_left_out_of_a_resubmission_is_carried_over(tiny_course, run, right):
    extra = add_lesson(tiny_course, "tiny")
    run({ONE.canvas("extra.ipynb"): extra, ONE.canvas("mine.py"): b"", ONE.canvas("a.txt"): b""})
    for state in ("resubmitted", "unchanged"):
        result = run({ONE.canvas(attachment=95_000): right})
        assert result.filed[state] and "Carried over" in result.notes[-1][1]
        assert filed(tiny_course) == {
            "7001": {"tiny.ipynb": right, "extra.ipynb": extra, "mine.py": b""}
        }


def test_a_file_that_a_resubmission_names_is_carried_over(tiny_course, run, right):
    run({ONE.canvas(): right, ONE.canvas("answers.pdf"): b"%PDF", ONE.canvas("old.txt"): b"x"})
    naming = right.replace(b"Why squash?", b"Why squash? See answers.pdf.")
    assert "answers.pdf" in run({ONE.canvas(attachment=95_000): naming}).notes[-1][1]
    assert filed(tiny_course) == {"7001": {"tiny.ipynb": naming, "answers.pdf": b"%PDF"}}


def test_a_folder_with_no_notebook_makes_no_student(tiny_course, run, right):
    result = run({"data/rows.csv": b"1,2", "s1/work.json": right})
    assert "no notebook" in dict(result.unplaced)["data"]
    assert list(read_students(tiny_course)) == ["s1"]


def test_a_student_can_be_removed_as_documented(tiny_course):
    Grader(tiny_course).give("s1")
    command("nbgrader", "db", "student", "remove", "s1", "--force", cwd=tiny_course.root)
    assert read_students(tiny_course) == {}
