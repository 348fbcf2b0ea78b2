"""Mark in Firefox with real keys, on the live page and in a marker's own file."""

import shutil
import socket
from pathlib import Path

from helpers.browser import marking_server
from helpers.marking import set_model_answer
from helpers.tiny import command, submit
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from logitlab.course.folder import Course
from logitlab.gradebook.marks import read_marks

ANSWERS = [
    r"So that $\sigma(z) = \frac{1}{1 + e^{-z}}$ lies in $(0, 1)$, and is a **probability**.",
    "It keeps the order:\n\n```mermaid\nflowchart TD\n  A[score] --> B[probability]\n```",
    "| z | squashed |\n|--:|--:|\n| 0 | 0.5 |",
]
# As keys, these would undo, give full marks, tick an item and open Firefox's Quick Find.
COMMENT = "Say why z's range is 0/1, s'il vous plaît."


def start_firefox(scratch: Path) -> Marionette:
    """Marionette's own profile turns off updates and telemetry. This one looks up no names."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(scratch),
    }
    firefox = Marionette(
        bin=shutil.which("firefox-esr") or shutil.which("firefox"),
        app="fxdesktop",
        port=port,
        headless=True,
        prefs=preferences,
        workspace=str(scratch),
        gecko_log=str(scratch / "firefox.log"),
    )
    print("Firefox", firefox.start_session()["browserVersion"], flush=True)
    firefox.set_window_rect(width=1280, height=800)
    return firefox


def expect_shown(firefox: Marionette, name: str, text: str) -> None:
    def is_shown(_: Marionette) -> bool:
        element = firefox.find_element(By.ID, name)
        shown = element.get_property("value") or element.get_property("textContent")
        return text in shown if text else not shown

    Wait(firefox, timeout=60).until(is_shown, message=f"#{name} should show {text!r}")


def press(firefox: Marionette, keys: str, **shown: str) -> None:
    """Type the keys, and wait until the elements with these ids show these texts."""
    firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()
    for name, text in shown.items():
        expect_shown(firefox, name, text)


def photograph(firefox: Marionette, file: Path) -> None:
    file.write_bytes(firefox.screenshot(format="binary", full=False))


def mark_class(firefox: Marionette, address: str, picture: Path) -> None:
    firefox.navigate(address)
    expect_shown(firefox, "position", "Answer 1")
    press(firefox, f"12c{COMMENT}{Keys.ENTER}", score="1.5", comment=COMMENT)
    photograph(firefox, picture)
    press(firefox, Keys.ENTER, position="Answer 2")
    press(firefox, f"f{Keys.ENTER}", position="Answer 3")
    press(firefox, "z", position="Answer 2", score="2")
    press(firefox, "z", score="")
    press(firefox, f"s0,25{Keys.ENTER}", position="Answer 3")
    firefox.refresh()
    expect_shown(firefox, "position", "Answer 3")
    press(firefox, f"3cwhy{Keys.ARROW_DOWN}{Keys.ENTER}", score="0.5", comment=COMMENT)
    press(firefox, Keys.ENTER, left="0 of 3 to mark")


def check_gradebook(course: Course) -> None:
    entries = [each.cells["tiny", "why"].entry for each in read_marks(course, "tiny").values()]
    stored = sorted((entry.score, entry.comment) for entry in entries if entry.finished)
    assert stored == [(0.25, ""), (0.5, COMMENT), (1.5, COMMENT)], stored


def check_live_page(firefox: Marionette, course: Course, scratch: Path, pictures: Path) -> None:
    with marking_server(course, "tiny", scratch) as (address, _):
        mark_class(firefox, address, pictures / "firefox-live.png")
        press(firefox, f"/sample-01{Keys.ENTER}", student="sample-01")
        photograph(firefox, pictures / "firefox-student.png")
        firefox.navigate(address.split("?")[0] + "report")
        photograph(firefox, pictures / "firefox-report.png")
    check_gradebook(course)
    print("The live page's marks are in the gradebook.", flush=True)


def check_markers_file(firefox: Marionette, course: Course, scratch: Path, pictures: Path) -> None:
    command("logitlab", "mark", "tiny", "--share", "Réviseur", cwd=course.root)
    [file] = course.exports.glob("*.html")
    mark_class(firefox, file.as_uri(), pictures / "firefox-file.png")
    firefox.restart(in_app=True)
    firefox.navigate(file.as_uri())
    expect_shown(firefox, "left", "0 of 3 to mark")
    firefox.find_element(By.ID, "download").click()
    saved = scratch / "tiny-marks-Réviseur.json"
    Wait(firefox, timeout=60).until(lambda _: saved.is_file() and saved.stat().st_size)
    command("logitlab", "mark", "tiny", "--import", saved, cwd=course.root)
    check_gradebook(course)
    print("A file's marks outlast a restart of Firefox, and are imported.", flush=True)


def check(root: Path, scratch: Path, pictures: Path) -> None:
    course = Course(root)
    set_model_answer(course)
    command("logitlab", "build", "tiny", "--no-trial", cwd=root)
    for number, answer in enumerate(ANSWERS, 1):
        submit(course, f"sample-{number:02}", why=answer)
    command("logitlab", "grade", "tiny", cwd=root)
    unmarked = Course(shutil.copytree(root, scratch / "copy"))
    firefox = start_firefox(scratch)
    try:
        check_live_page(firefox, course, scratch, pictures)
        check_markers_file(firefox, unmarked, scratch, pictures)
    finally:
        firefox.cleanup()
