"""What `status`, `grade` and `export` say has changed, and what they keep of earlier uploads."""

import shutil
from zipfile import ZipFile

import pytest
from helpers.lms import Grader, canvas_rows, read_csv, samples, write_csv
from helpers.tiny import (
    WRONG_SIGN,
    command,
    configure,
    edit_master,
    grade,
    mark_by_hand,
    statuses,
    submit,
)

from logitlab.course.flags import Flag, FlagKind
from logitlab.feedback.writer import refresh_feedback
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.status import set_flag_cleared
from logitlab.grading.overview import overview
from logitlab.grading.summary import print_summary
from logitlab.lms.export.run import Request, export
from logitlab.lms.export.term import export_term
from logitlab.report.page import write_report
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

LATE = 'c.Deadlines.due = {"tiny": "2026-02-06 17:00 UTC"}', "c.Deadlines.percent_per_day = 10"


def run(course, **options):
    return "\n".join(export(course, "tiny", Request(**options)))


def written(course, name="tiny-marks.csv"):
    return {row["student"]: row["mark"] for row in read_csv(course.exports / name)}


def page(course, student="sample-01"):
    refresh_feedback(course, "tiny", [student])
    return (course.feedback(student, "tiny") / "tiny.html").read_text()


def progress(course):
    """The figures from Collected on, and the next command."""
    lines = overview(course, "tiny")
    return [int(each) for each in lines[1].split()[-6:]], lines[-1].removeprefix("Next: logitlab ")


def test_a_dry_run_lists_what_a_real_one_then_changes_and_the_student_is_told(tiny_course, capsys):
    course = tiny_course
    # Right for the examples and the hidden inputs, until those reach further.
    submit(course, "sample-01", squash="def squash(z):\n    return 1 / (1 + np.exp(-z.clip(-9)))")
    submit(course, "sample-02")
    edit_master(course, "test_squash", "uniform(-9, 9", "uniform(-8, 8")
    grade(course)
    for student in ("sample-01", "sample-02"):
        mark_by_hand(course, student, "why", 2)
    run(course)
    uploaded = (course.exports / "tiny-marks.csv").read_bytes()
    edit_master(course, "test_squash", "uniform(-8, 8", "uniform(-12, -10")
    with pytest.raises(CourseError, match="left as it is.*logitlab grade tiny"):
        run(course)
    assert (course.exports / "tiny-marks.csv").read_bytes() == uploaded

    before = read_tree(course.root)
    printed = command("logitlab", "grade", "tiny", "--dry-run", cwd=course.root).stdout
    assert read_tree(course.root) == before
    outcome = grade(course)
    print_summary(outcome)
    now = f"{outcome.marks['sample-01'].total:g}"
    [line] = (line for line in printed.splitlines() if "→" in line)
    assert line.startswith(f"  sample-01: 10 → {now} (") and "squash 3 → " in line and now != "10"
    assert "Marks that would change (1)" in printed and line in capsys.readouterr().out

    assert line in run(course, changed=True) and written(course) == {"sample-01": now}
    assert [path.read_bytes() for path in course.exports.glob("earlier/*")] == [uploaded]
    shown = page(course)
    assert "This mark was 10 / 10 on" in shown and "the tests or the grader were changed" in shown
    assert "This mark was" not in page(course, "sample-02")
    assert "nothing was written" in run(course, changed=True) and written(course)


def test_the_page_gives_the_reason_for_each_change(tiny_course):
    give = Grader(tiny_course).give
    give("sample-01", why=None, written="first")
    mark_by_hand(tiny_course, "sample-01", "why", 2)
    run(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 1)
    assert "from 2 to 1, because a marker changed the mark" in page(tiny_course)
    give("sample-01", why=None, written="second")
    give("sample-02")
    assert "sample-01: 10 → no final mark" in run(tiny_course, changed=True)
    assert written(tiny_course) == {"sample-02": "8"}
    mark_by_hand(tiny_course, "sample-01", "why", 0.5)
    (tiny_course.submitted("sample-01", "tiny") / "timestamp.txt").write_text("2026-02-07 12:00")
    shown = page(configure(tiny_course, *LATE))
    assert "from 2 to 0.5, because another answer was handed in" in shown
    assert "Late penalty went from 0 to 0.85." in shown


def test_only_changed_marks_go_into_a_sheet_whatever_else_was_exported(tiny_course, tmp_path):
    give, sheet = Grader(tiny_course).give, write_csv(tmp_path / "s.csv", canvas_rows(samples(3)))

    def uploaded():
        run(tiny_course, into=sheet, changed=True, feedback=True)
        rows = read_csv(tiny_course.exports / "tiny-canvas.csv")
        with ZipFile(tiny_course.exports / "tiny-feedback.zip") as pack:
            assert {name.split("/")[0] for name in pack.namelist()} == {r["ID"] for r in rows[2:]}
        return {row["ID"]: row["Tiny lab (501)"] for row in rows[2:]}

    give("7001")
    give("7002")
    run(tiny_course)
    assert uploaded() == {"7001": "8", "7002": "8"}
    backup = (tiny_course.root / "gradebook.db").read_bytes()
    mark_by_hand(tiny_course, "7002", "why", 1)
    give("7003")
    run(tiny_course)
    assert uploaded() == {"7002": "9", "7003": "8"}
    (tiny_course.root / "gradebook.db").write_bytes(backup)
    assert uploaded() == {"7002": "8"}


def test_the_terms_totals_are_recorded_too(tiny_course):
    Grader(tiny_course).give("sample-01")
    export_term(tiny_course, None, None)
    mark_by_hand(tiny_course, "sample-01", "why", 1)
    assert "  sample-01: 8 → 9" in export_term(tiny_course, None, None)
    assert len(list(tiny_course.exports.glob("earlier/term-marks-*.csv"))) == 1


def test_each_question_can_have_a_column(tiny_course):
    Grader(tiny_course).give("sample-01", squash=1.5)
    Grader(tiny_course).give("sample-02", why=None)
    run(tiny_course, questions=True)
    first, second = (
        list(row.items())[8:] for row in read_csv(tiny_course.exports / "tiny-marks.csv")
    )
    assert dict(first) == {
        "test_squash (3)": "1.5",
        "test_average (4)": "4",
        "test_midpoint (1)": "1",
        "why (2)": "0",
    }
    assert {score for _, score in second} == {""}


def test_status_follows_an_assignment_from_its_build_to_a_corrected_mark(tiny_course):
    course, give = tiny_course, Grader(tiny_course).give
    assert progress(course) == ([0, 0, 0, 0, 0, 0], "collect tiny DOWNLOAD")
    write_tree(course.submitted("sample-01", "tiny"), {"tiny.ipynb": b"work"})
    assert progress(course) == ([1, 0, 0, 0, 0, 0], "grade tiny")
    missing = Flag(FlagKind.MISSING_PACKAGE, "tiny", detail="seaborn")
    give("sample-01", why=None, flags=[missing])
    assert progress(course) == ([1, 1, 1, 1, 0, 0], "mark tiny")
    mark_by_hand(course, "sample-01", "why", 1)
    assert progress(course) == ([1, 1, 0, 1, 0, 0], "mark tiny --student sample-01")
    assert "held back" in run(course) and "This mark is not final" in page(course)

    key = statuses(course)["sample-01"].flag_key(missing)
    set_flag_cleared(course, "tiny", "sample-01", key, "TA", cleared=True)
    assert progress(course) == ([1, 1, 0, 0, 0, 0], "export tiny")
    run(course)
    assert progress(course) == ([1, 1, 0, 0, 1, 0], "report tiny")
    mark_by_hand(course, "sample-01", "why", 2)
    assert progress(course) == ([1, 1, 0, 0, 1, 1], "export tiny --changed")
    give("sample-01", why=None, flags=[missing], files="with another module")
    assert progress(course)[0][3] == 1


def test_status_says_whether_the_release_is_current_and_survives_a_broken_master(tiny_course):
    def built():
        return overview(tiny_course, None)[1].split()[1]

    assert built() == "yes"
    edit_master(tiny_course, "question", "Why squash?", "Why do we squash?")
    assert built() == "outdated"
    shutil.rmtree(tiny_course.release("tiny"))
    write_tree(tiny_course.source("unreadable"), {"work.ipynb": b"{"})
    lines = overview(tiny_course, None)
    assert (built(), lines[-1]) == ("no", "Next: logitlab build tiny")
    assert any(line.startswith("unreadable: ") for line in lines)


def test_reading_changes_nothing(tiny_course, tmp_path):
    submit(tiny_course, "sample-01", squash=WRONG_SIGN)
    (tiny_course.submitted("sample-01", "tiny") / "timestamp.txt").write_text("yesterday")
    grade(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 1, "Entered since our last write.")
    course = configure(tiny_course, *LATE)
    before = read_tree(course.root)
    overview(course, None)
    write_report(course, "tiny", tmp_path / "report.html")
    assert read_tree(course.root) == before
    refresh_feedback(course, "tiny", None)
    after = read_tree(course.root)
    assert [name for name in after if after[name] != before.get(name)] == [
        "feedback/sample-01/tiny/tiny.html"
    ]
    (course.root / "gradebook.db").unlink()
    assert read_marks(course, "tiny") == {} and not (course.root / "gradebook.db").exists()
