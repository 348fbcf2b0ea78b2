"""A real JupyterLab on the loopback address, and Chromium to use it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TIMEOUT = 60_000
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}


@contextlib.contextmanager
def jupyterlab(root, home):
    """Serve `root` as a user whose home is `home`, and yield the address with its token."""
    settings = home / "lab-settings"
    for plugin, values in SETTINGS.items():
        file = settings / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    programs = Path(sys.executable).parent
    environment = os.environ | {
        "HOME": str(home),
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(settings),
    }
    arguments = [programs / "jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    arguments += ["--port=0", "--LabApp.expose_app_in_browser=True"]
    arguments += ["--LabApp.extension_manager=readonly"]
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(arguments, cwd=root, env=environment, stdout=log, stderr=log)
    try:
        while not (files := [f for f in home.glob("runtime/jpserver-*.json") if f.stat().st_size]):
            assert server.poll() is None, (home / "server.log").read_text()
            time.sleep(0.1)
        details = json.loads(files[0].read_text())
        yield f"{details['url']}lab?token={details['token']}"
    finally:
        server.terminate()
        server.wait()


@contextlib.contextmanager
def browser_page(width=1280, height=900):
    expect.set_options(timeout=TIMEOUT)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        context = browser.new_context(viewport={"width": width, "height": height})
        context.set_default_timeout(TIMEOUT)
        context.route(
            lambda url: "//127.0.0.1" not in url and url[:4] == "http", lambda r: r.abort()
        )
        yield context.new_page()


def open_lab(page, address):
    page.goto(address)
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => null)")


def run_command(page, name, **arguments):
    script = "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)"
    page.evaluate(script, [name, arguments])


def open_notebook(page, path):
    run_command(page, "docmanager:open", path=path)
    kernel = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'")


def code_cell(page, text):
    editor = page.locator(".jp-InputArea-editor", has_text=text)
    return page.locator(".jp-NotebookPanel:visible .jp-CodeCell", has=editor).first


def type_into(page, cell, text):
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(text)


def run_cell(page, cell):
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")


@contextlib.contextmanager
def marking_server(course, assignment, home, port=0):
    """Run `logitlab mark`, and yield the address that it prints and its process."""
    arguments = [sys.executable, "-m", "logitlab", "mark", assignment, "--no-browser"]
    environment = os.environ | {"HOME": str(home), "JUPYTER_TOKEN": "for-this-test"}
    with subprocess.Popen(
        [*arguments, f"--port={port}"],
        cwd=course.root,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield server.stdout.readline().split()[-1].replace("localhost", "127.0.0.1"), server
        finally:
            server.kill()


def settle(page):
    """Wait until the marking page has nothing more to ask."""
    page.wait_for_function("() => !moving && !pending")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def visit(page, address, awaited="body"):
    page.goto(address)
    page.wait_for_selector(awaited)
    settle(page)
    return page
