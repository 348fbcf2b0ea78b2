"""The line that the build puts at the top of a released notebook: the course and the due date."""

import html
import re

MARK = "<!-- written by logitlab -->"


def notice_text(course_name: str, due: str) -> str:
    name = re.sub(r"([\\`*_\[\]$])", r"\\\1", html.escape(" ".join(course_name.split()), False))
    parts = [f"**{name}**" if name else "", f"Due {due}" if due else ""]
    return f"{' · '.join(filter(None, parts))} {MARK}" if any(parts) else ""


def is_notice(source: str) -> bool:
    """Whether a cell is that line, going by its text, since editors drop ids."""
    return source.endswith(MARK) and "\n" not in source
