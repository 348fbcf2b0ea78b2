"""Take work from Fetch to feedback on a JupyterHub, as two local users who are then removed."""

import contextlib
import json
import os
import pwd
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from helpers import browser as lab
from helpers.marking import set_model_answer
from helpers.tiny import RIGHT_SQUASH, WRONG_SIGN, configure
from playwright.sync_api import Page, expect

from logitlab.course.folder import Course

INSTRUCTOR, STUDENT = "sample-instructor", "sample-01"
PASSWORD = secrets.token_hex()
HUB_CONFIG = """
c.JupyterHub.bind_url = "http://127.0.0.1:{ports[0]}/jupyter/"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{ports[1]}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = {password!r}
c.Authenticator.allow_all = True
c.Spawner.start_timeout = c.Spawner.http_timeout = 300
c.Spawner.args = ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]

def choose_environment(spawner):
    programs = {programs!r}[spawner.user.name]
    spawner.cmd = [programs + "/jupyterhub-singleuser"]
    spawner.environment = dict(PATH=programs + ":/usr/bin:/bin")

c.Spawner.pre_spawn_hook = choose_environment
"""
RUN_IN_A_KERNEL = """async (code) => {
  const kernel = await jupyterapp.serviceManager.kernels.startNew(), shown = [];
  const run = kernel.requestExecute({ code });
  run.onIOPub = ({ content }) => shown.push(content.text ?? content.evalue ?? "");
  await run.done;
  await kernel.shutdown();
  return shown.join("");
}"""


@contextlib.contextmanager
def local_user(name: str, home: Path) -> Iterator[None]:
    for plugin, values in lab.SETTINGS.items():
        file = home / f".jupyter/lab/user-settings/{plugin.replace(':', '/')}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    home.chmod(0o700)
    subprocess.run(["useradd", "--no-create-home", "--home-dir", home, name], check=True)
    try:
        subprocess.run(["chown", "-R", f"{name}:", home], check=True)
        yield
    finally:
        subprocess.run(["userdel", "--force", name], check=True)


@contextlib.contextmanager
def jupyterhub(folder: Path, students_python: Path) -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = [each.getsockname()[1] for each in free]
    programs = {INSTRUCTOR: str(Path(sys.executable).parent), STUDENT: str(students_python.parent)}
    folder.mkdir(mode=0o700)
    config, log = folder / "jupyterhub_config.py", folder / "log"
    config.write_text(HUB_CONFIG.format(ports=ports, password=PASSWORD, programs=programs))
    with log.open("w") as output:
        hub = subprocess.Popen([sys.executable, "-m", "jupyterhub"], cwd=folder, stderr=output)
    try:
        while "JupyterHub is now running" not in log.read_text():
            assert hub.poll() is None
            time.sleep(0.5)
        yield f"http://127.0.0.1:{ports[0]}"
    except Exception:
        print(log.read_text()[-5000:])
        raise
    finally:
        hub.terminate()
        hub.wait()


def log_in(page: Page, hub: str, name: str) -> None:
    page.goto("about:blank")
    page.context.clear_cookies()
    page.goto(f"{hub}/jupyter/hub/login")
    page.fill("#username_input", name)
    page.fill("#password_input", PASSWORD)
    page.click("#login_submit")
    page.wait_for_function("window.jupyterapp", timeout=300_000)
    page.evaluate("jupyterapp.restored.then(() => null)")


def shell(page: Page, line: str) -> str:
    """Run a command on this user's server, and return what it printed."""
    printed = page.evaluate(RUN_IN_A_KERNEL, f"!({line}) 2>&1 | cat")
    print(f"$ {line}\n{printed}", flush=True)
    return printed


def press_in_formgrader(page: Page, hub: str, button: str) -> None:
    page.goto(f"{hub}/jupyter/user/{INSTRUCTOR}/formgrader")
    page.locator(f"td.{button} a").click()
    expect(page.locator(".modal:visible")).to_contain_text("Successfully")
    print(f"The formgrader's {button} worked.", flush=True)


def fetch_and_submit(page: Page, pictures: Path) -> None:
    assert "No module named logitlab" in shell(page, "python -m logitlab")
    lab.run_command(page, "nbgrader:open-assignment-list")
    page.locator("#released_assignments_list button", has_text="Fetch").click()
    expect(page.locator("#fetched_assignments_list")).to_contain_text("tiny")
    lab.open_notebook(page, "tiny/tiny.ipynb")
    lab.run_cell(page, lab.code_cell(page, "tiny_lab.start()"))
    answer, check = lab.code_cell(page, "def squash"), lab.code_cell(page, 'check("squash")')
    for name, source, told in (("wrong", WRONG_SIGN, "✗"), ("right", RIGHT_SQUASH, "✓")):
        lab.type_into(page, answer, source)
        lab.run_cell(page, answer)
        lab.run_cell(page, check)
        expect(check.locator(".jp-OutputArea")).to_contain_text(told)
        page.screenshot(path=pictures / f"hub-{name}-answer.png")
    written = page.locator(".jp-MarkdownCell", has_text="YOUR ANSWER HERE")
    written.dblclick()
    lab.type_into(page, written, "To get a probability.")
    lab.run_command(page, "docmanager:save")
    lab.run_command(page, "nbgrader:open-assignment-list")
    page.locator("#fetched_assignments_list button", has_text="Submit").click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text("tiny")
    print("The student fetched, checked and submitted.", flush=True)


def grade_and_mark(page: Page, hub: str, pictures: Path) -> None:
    printed = shell(page, "logitlab grade tiny && logitlab mark tiny")
    lab.visit(page, hub + printed.split()[-1], "#items li")
    expect(page.locator("#marker")).to_have_value(INSTRUCTOR)
    lab.press(page, "1", "2")
    page.screenshot(path=pictures / "hub-marking.png")
    lab.press(page, "Enter")
    expect(page.locator("#left")).to_have_text("0 of 1 to mark")


def read_feedback(page: Page, pictures: Path) -> None:
    lab.run_command(page, "nbgrader:open-assignment-list")
    page.locator("#submitted_assignments_list button", has_text="Fetch Feedback").click()
    page.locator("#submitted_assignments_list a", has_text="view feedback").click()
    home = Path(pwd.getpwnam(STUDENT).pw_dir)
    [file] = home.glob("tiny/feedback/*/tiny.html")
    lab.run_command(page, "docmanager:open", path=str(file.relative_to(home)))
    expect(page.frame_locator(".jp-HTMLViewer iframe").locator("header")).to_contain_text(
        "4.5 / 10"
    )
    page.screenshot(path=pictures / "hub-feedback.png")
    print("The student has their feedback.", flush=True)


def check(root: Path, scratch: Path, pictures: Path, students_python: Path) -> None:
    """The course's folder is the instructor's home, where their server starts."""
    if os.geteuid():
        sys.exit("Run this as root, on a machine where two users may be added for a few minutes.")
    exchange, students_home = scratch / "exchange", scratch / STUDENT
    exchange.mkdir()
    exchange.chmod(0o777)
    scratch.chmod(0o755)
    setting = f"c.Exchange.root = {str(exchange)!r}"
    set_model_answer(configure(Course(root), setting))
    students_home.mkdir()
    (students_home / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.course_id = 'logitlab'\n{setting}\n"
    )
    with (
        local_user(INSTRUCTOR, root),
        local_user(STUDENT, students_home),
        jupyterhub(scratch / "hub", students_python) as hub,
        lab.browser_page() as page,
    ):
        log_in(page, hub, INSTRUCTOR)
        press_in_formgrader(page, hub, "assign")
        press_in_formgrader(page, hub, "release")
        log_in(page, hub, STUDENT)
        fetch_and_submit(page, pictures)
        log_in(page, hub, INSTRUCTOR)
        press_in_formgrader(page, hub, "collect")
        lab.open_lab(page, f"{hub}/jupyter/user/{INSTRUCTOR}/lab")
        grade_and_mark(page, hub, pictures)
        press_in_formgrader(page, hub, "release-feedback")
        log_in(page, hub, STUDENT)
        read_feedback(page, pictures)
