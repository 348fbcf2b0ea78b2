"""The page itself: one HTML file, with nothing to fetch."""

import secrets
from pathlib import Path
from typing import Any

from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from logitlab.support.templates import load_template


def render_page(settings: dict[str, Any], *, live: bool) -> str:
    """`settings` is for the script, and in a marker's file it holds all of their share."""
    scripts = ["page.js", "keys.js", *(["live.js", "students.js"] if live else ["offline.js"])]
    folder = Path(__file__).parent / "static"

    def read(*names: str) -> Markup:
        return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))

    return load_template("logitlab.manual_grading", "page.html").render(
        settings=settings,
        live=live,
        nonce=secrets.token_urlsafe(),
        style=read("page.css") + Markup(HtmlFormatter().get_style_defs(".code")),
        script=read(*scripts),
    )
