"""From the download to the filled sheet, through the real commands and the real grader."""

import io
import os
import random
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pytest
from helpers.lms import (
    Sample,
    canvas_rows,
    mark_by_hand,
    moodle_rows,
    read_csv,
    samples,
    write_csv,
    zipped,
)
from helpers.tiny import RIGHT_SQUASH, WRONG_SIGN, add_cell, command, notebook

CLASS_SIZE = int(os.environ.get("LOGITLAB_CLASS_SIZE", 12))
SYSTEMS = {
    "canvas": (Sample.canvas, canvas_rows, "Tiny lab (501)", "SIS Login ID"),
    "moodle": (Sample.moodle, moodle_rows, "Grade", "Email address"),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_mark_reaches_the_right_person(tiny_course, tmp_path, system):
    name_in_zip, sheet_rows, mark_column, who_column = SYSTEMS[system]
    rng = random.Random(0)
    students = samples(CLASS_SIZE)
    for student, name in zip(students, ["twin", "twin", "Smith, Jr.", "Łucja"], strict=False):
        student.name = name
    absent, *present = students[::-1]

    download, automatic = {}, {}
    for student in present:
        wrong = rng.random() < 0.4
        work = notebook(tiny_course, squash=WRONG_SIGN if wrong else RIGHT_SQUASH)
        add_cell(work, f"Written by {student.login}.", after="title", kind="markdown")
        file = rng.choice(["tiny.ipynb", "tiny (1).ipynb", "work.zip"])
        download[name_in_zip(student, file)] = (
            zipped({"lab/final.ipynb": work}) if file == "work.zip" else work
        )
        automatic[student.login] = 5 if wrong else 8
    rng.shuffle(students)
    sheet = write_csv(tmp_path / "sheet.csv", sheet_rows(students))

    def logitlab(*arguments):
        return command("logitlab", *arguments, cwd=tiny_course.root).stdout

    collected = logitlab("collect", "tiny", zipped(download, tmp_path / "d.zip"), "--roster", sheet)
    assert f"{CLASS_SIZE - 1} new, 0 resubmitted, 0 unchanged; 1 missing" in collected
    logitlab("grade", "tiny")

    # The hand mark is read from the graded notebook, so it shows whose work was graded.
    def hand_mark(student):
        graded = (tiny_course.autograded(student, "tiny") / "tiny.ipynb").read_text()
        return int(graded.split("Written by sample-")[1].split(".")[0]) / 100

    mark_by_hand(tiny_course, hand_mark)
    logitlab("export", "tiny", "--into", sheet, "--feedback")

    expected = {s.login: round(automatic[s.login] + s.number / 100, 2) for s in present}
    filled = read_csv(tiny_course.root / "exports" / f"tiny-{system}.csv")
    marks = {row[who_column].split("@")[0]: row[mark_column] for row in filled if row[who_column]}
    assert marks.pop(absent.login, "") == ""
    assert {login: float(mark) for login, mark in marks.items()} == expected
    downloaded = {row[who_column]: row for row in read_csv(sheet)}
    for row in filter(lambda row: row[who_column], filled):
        assert (row | {mark_column: ""}).items() <= downloaded[row[who_column]].items()

    with ZipFile(tiny_course.root / "exports" / "tiny-feedback.zip") as pack:
        assert len(pack.namelist()) == len(present)
        for student in present:
            # Canvas will give it the name of the student's own upload.
            [upload] = (name for name in download if name.startswith(name_in_zip(student, "")))
            kind = Path(upload).suffix if system == "canvas" else ".html"
            name = f"feedback{kind}" if system == "canvas" else "tiny-feedback.html"
            page = opened(pack.read(name_in_zip(student, name)), kind)
            assert f"Written by {student.login}." in page
            assert f"{expected[student.login]:g} / 10" in page


def opened(content, kind):
    if kind == ".zip":
        return ZipFile(io.BytesIO(content)).read("tiny-feedback.html").decode()
    if kind == ".ipynb":
        nbformat.validate(nbformat.reads(content.decode(), 4))
    return content.decode()
