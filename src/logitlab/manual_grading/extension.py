"""The Jupyter Server extension. Every Jupyter loads it, so the real work is imported on use."""

import asyncio
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from getpass import getuser
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_core.paths import jupyter_data_dir
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from logitlab.support.errors import CourseError
from logitlab.support.files import digest, write_atomically

PREFIX = "logitlab/mark"
# One request at a time, and none of them holds up the rest of Jupyter.
_worker = ThreadPoolExecutor(1)


class MarkingHandler(JupyterHandler):
    auth_resource = "contents"

    @web.authenticated
    @authorized(action="write")  # type: ignore[untyped-decorator]
    async def get(self, course: str, assignment: str, request: str) -> None:
        from logitlab.manual_grading import api

        self.set_header("Cache-Control", "no-store")
        if request == "report":
            await self._answer(course, lambda root: api.report(root, assignment))
        else:
            hub_user = self.current_user.username if "JUPYTERHUB_USER" in os.environ else ""
            settings = {"marker": hub_user or getuser(), "xsrf": self.xsrf_token.decode()}
            await self._answer(course, lambda root: api.page(root, assignment, settings))

    @web.authenticated
    @authorized(action="write")  # type: ignore[untyped-decorator]
    async def post(self, course: str, assignment: str, request: str) -> None:
        from logitlab.manual_grading import api

        sent = self.get_json_body()
        self.set_header("Content-Type", "application/json")
        await self._answer(
            course, lambda root: json.dumps(api.respond(root, assignment, request, sent))
        )

    async def _answer(self, course: str, work: Callable[[Path], str]) -> None:
        try:
            if not (root := registered(course)):
                raise CourseError("Run `logitlab mark` in the course's folder for its address.")
            content = await asyncio.get_running_loop().run_in_executor(_worker, work, root)
        except CourseError as error:
            self.set_status(409)
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            content = str(error)
        # Not awaited, as that raises if the marker has left the page.
        self.finish(content.encode(errors="replace"))


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    route = url_path_join(server.base_url, PREFIX, r"([0-9a-f]+)/([^/]+)/([a-z]*)")
    server.web_app.add_handlers(".*$", [(route, MarkingHandler)])


def register(root: Path, assignment: str) -> str:
    """Let the server open this course, and return the page's address relative to the server's.

    Opening a course runs its nbgrader_config.py, so a link must not be able to name any folder.
    """
    name = digest([str(root)])[:12]
    write_atomically(_folder() / name, str(root).encode())
    return f"{PREFIX}/{name}/{quote(assignment, safe='')}/"


def registered(name: str) -> Path | None:
    file = _folder() / name
    return Path(file.read_text(encoding="utf-8")) if file.is_file() else None


def _folder() -> Path:
    return Path(jupyter_data_dir(), "logitlab", "courses")
