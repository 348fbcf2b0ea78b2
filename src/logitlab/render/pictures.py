"""The pictures that a Markdown cell shows, as data that a page can hold."""

import base64
import mimetypes
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from logitlab.notebook.cells import Cell
from logitlab.notebook.outputs import IMAGE_TYPES, picture_in

Files = Mapping[str, Path | bytes]


def picture_type(name: str) -> str | None:
    kind, packing = mimetypes.guess_type(f"/{name}")
    return kind if kind in IMAGE_TYPES and not packing else None


def data_url(path: Path) -> str:
    return _url(path.name, path)


def pictures_of(cell: Cell, files: Files) -> tuple[tuple[str, str], ...]:
    """Each link's target with a data URL, for its attachments and the pictures among `files`."""
    attached = ((name, picture_in(bundle)) for name, bundle in cell.attachments.items())
    urls = [(f"attachment:{name}", "data:{};base64,{}".format(*p)) for name, p in attached if p]
    if "![" in cell.source or "<" in cell.source:
        text = unquote(cell.source)
        named = (name for name in files if picture_type(name) and PurePosixPath(name).name in text)
        urls += [(name, _url(name, files[name])) for name in named]
    return tuple(urls)


def _url(name: str, file: Path | bytes) -> str:
    content = file.read_bytes() if isinstance(file, Path) else file
    return f"data:{picture_type(name)};base64,{base64.b64encode(content).decode()}"
