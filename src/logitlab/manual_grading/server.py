"""Starting a Jupyter server that has the marking page and nothing else."""

import atexit
import os
import threading
import webbrowser
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from jupyter_core.paths import secure_write
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from traitlets.config import Config

from logitlab.gradebook.students import find_students
from logitlab.manual_grading import extension
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.extension import register
from logitlab.support.errors import CourseError


def serve(cache: AnswerCache, student: str | None, port: int | None, *, browser: bool) -> None:
    """Serve until Ctrl-C. Under JupyterHub, the user's own server has the page already."""
    course, name = cache.course, cache.name
    cache.require_graded()
    address, fragment = register(course.root, name), ""
    if student:
        [found] = find_students(course, [student])
        if found not in cache.graded:
            raise CourseError(f"There is no graded work of {student}'s for {name}.")
        fragment = "#" + urlencode({"student": cache.alias(found)})
    if prefix := os.environ.get("JUPYTERHUB_SERVICE_PREFIX"):
        hub = os.environ.get("JUPYTERHUB_PUBLIC_URL") or prefix
        print(f"Open this address on your JupyterHub: {url_path_join(hub, address)}{fragment}")
        return

    settings = Config()
    settings.ServerApp = Config(
        root_dir=str(course.root),
        default_url=f"/{address}",
        jpserver_extensions={extension.__name__: True},
        terminals_enabled=False,
        open_browser=False,
        allow_root=True,
        log_level="ERROR",
        answer_yes=True,
        **({} if port is None else {"port": port, "port_retries": 0}),
    )
    server = ServerApp.instance(config=settings)
    server.initialize(argv=[], find_extensions=False)
    token = server.identity_provider.token
    query = f"?{urlencode({'token': token})}" if token else ""
    url = url_path_join(server.connection_url, address) + query + fragment
    print(f"Marking {name} at {url}\nEvery key is saved. Press Ctrl-C here to stop.", flush=True)
    if browser:
        _open_browser(server, url)
    server.start()


def _open_browser(server: ServerApp, url: str) -> None:
    # Through a private file, as Jupyter does: other users can read a program's arguments.
    file = Path(server.browser_open_file).with_suffix(".marking.html")
    with secure_write(str(file)) as page:
        page.write(f'<meta http-equiv="refresh" content="0;url={escape(url)}">')
    atexit.register(file.unlink, missing_ok=True)
    threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
