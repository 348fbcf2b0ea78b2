"""nbgrader's own commands give logitlab's marks, and its exchange still works."""

import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from helpers.browser import jupyterlab
from helpers.tiny import WRONG_SIGN, command, configure, grade, mark_by_hand, notebook, submit
from nbgrader.api import Gradebook

from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks
from logitlab.support.files import write_tree


def totals(course):
    with Gradebook(course.directory.db_url) as gradebook:
        return {each.student_id: each.score for each in gradebook.assignment_submissions("tiny")}


def test_nbgrader_autograde_uses_the_runner(tiny_course):
    submit(tiny_course, "sample-01", name="tiny (1).ipynb")
    submit(tiny_course, "sample-02", name="lab/tiny.ipynb", squash="import os; os._exit(1)")
    submit(tiny_course, "sample-03", b"{")
    command("nbgrader", "autograde", "tiny", "--student", "sample-02", cwd=tiny_course.root)
    assert totals(tiny_course) == {"sample-02": 5}
    submit(tiny_course, "sample-02", name="lab/tiny.ipynb")
    run = command("nbgrader", "autograde", "tiny", cwd=tiny_course.root)
    assert totals(tiny_course) == {"sample-01": 8, "sample-02": 8, "sample-03": 0}
    assert "cut short" in run.stderr
    assert read_marks(tiny_course, "tiny")["sample-03"].to_mark == 4


def test_nbgrader_with_an_empty_config_gives_the_same_marks(tiny_course):
    submit(tiny_course, "sample-01", squash=WRONG_SIGN)
    (tiny_course.root / "nbgrader_config.py").write_text("")
    (tiny_course.root / "gradebook.db").unlink()
    activated = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    for step in (["generate_assignment", "--force"], ["autograde"]):
        command("nbgrader", *step, "tiny", cwd=tiny_course.root, PATH=activated)
    assert totals(tiny_course) == {"sample-01": 5}


def test_the_exchange_carries_work_out_and_feedback_back(tiny_course, tmp_path):
    exchange, home = tmp_path / "exchange", tmp_path / "student"
    exchange.mkdir(mode=0o777)
    home.mkdir()
    settings = [f"c.Exchange.root = {str(exchange)!r}", f"c.Exchange.cache = {str(home / '.c')!r}"]
    release = 'c.ExchangeFactory.release_feedback = "logitlab.handover.ReleaseFeedback"'
    course = configure(tiny_course, *settings, release)
    student_settings = ["c = get_config()", "c.CourseDirectory.course_id = 'logitlab'", *settings]
    (home / "nbgrader_config.py").write_text("\n".join(student_settings))

    command("nbgrader", "release_assignment", "tiny", cwd=course.root)
    command("nbgrader", "fetch_assignment", "tiny", cwd=home)
    (home / "tiny" / "tiny.ipynb").unlink()
    (home / "tiny" / "mine.ipynb").write_text(json.dumps(notebook(course, squash=WRONG_SIGN)))
    command("nbgrader", "submit", "tiny", cwd=home)
    command("nbgrader", "collect", "tiny", cwd=course.root)
    [student] = course.students("tiny")
    submit(course, "placed-by-hand")
    grade(course)
    mark_by_hand(course, student, "why", 1.5, "Marked after the page was written.")
    released = command("nbgrader", "release_feedback", "tiny", cwd=course.root).stderr
    assert "placed-by-hand didn't use the exchange" in released
    command("nbgrader", "fetch_feedback", "tiny", cwd=home)
    [returned] = (path.read_text() for path in home.glob("tiny/feedback/*/mine.html"))
    assert "The curve should rise." in returned and "secret_input" not in returned
    assert "Marked after the page was written." in returned and "not final" not in returned


def test_the_formgrader_follows_logitlab_with_no_line_in_the_config(tiny_course, tmp_path):
    root, exchange = tiny_course.root.rename(tmp_path / "what? 2027"), tmp_path / "exchange"
    exchange.mkdir()
    (root / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(exchange)!r}")
    policy = (
        'c.Deadlines.due = {"tiny": "2026-02-06 17:00 UTC"}',
        "c.Deadlines.percent_per_day = 10",
    )
    course = configure(Course(root), "c.CourseDirectory.course_id = 'logitlab'", *policy)
    submit(course, "sample-01")
    sent = {"timestamp.txt": b"2026-02-07 12:00:00 UTC", "submission_secret.txt": b"secret"}
    write_tree(course.submitted("sample-01", "tiny"), sent)
    grade(course)
    submit(course, "sample-02", name="lab/mine.ipynb")

    with jupyterlab(root, tmp_path / "home") as address:
        server, token = address.split("lab?token=")

        def ask(method, path, body=None):
            headers = {"Authorization": f"token {token}"}
            data = json.dumps(body).encode() if method != "GET" else None
            request = Request(f"{server}formgrader/api/{path}", data, headers, method=method)
            with build_opener(ProxyHandler({})).open(request) as response:
                return json.load(response)

        assert ask("POST", "submission/tiny/sample-02/autograde")["success"]
        [work] = ask("GET", "student_notebook_submissions/sample-01/tiny")
        grades = ask("GET", f"grades?submission_id={work['id']}")
        [why] = (each for each in grades if each["name"] == "why")
        ask("PUT", f"grade/{why['id']}", {"manual_score": 1.5})
        assert [each["score"] for each in ask("GET", "submissions/tiny")] == [8.55, 8]
        assert ask("POST", "assignment/tiny/release_feedback")["success"]
    [released] = exchange.glob("logitlab/feedback/*.html")
    assert "8.55 / 10" in released.read_text()
    assert "1 day late: 10% of the points earned" in released.read_text()
