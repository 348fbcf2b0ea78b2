"""Notebook cells as HTML, for feedback, the marking page and the report. cells.css styles them."""

import base64
import mimetypes
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from logitlab.notebook.cells import Cell, Output, as_dict, as_text
from logitlab.notebook.outputs import IMAGE_TYPES, picture_in
from logitlab.render.markup import prose

Files = Mapping[str, Path | bytes]
LINE = Markup('<{0} class="line" data-line="{1}" style="--indent:{2}ch">{3}\n</{0}>')
_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


@cache
def stylesheet() -> Markup:
    return Markup(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))


def cell_html(cell: Cell, files: Files) -> Markup:
    """Render a cell and its outputs. Markdown may link to the pictures among `files`."""
    if not cell.is_code:
        return prose(cell.source, _pictures(cell, files))
    return code_html(cell.source) + Markup().join(map(output_html, cell.outputs))


@lru_cache(maxsize=512)
def code_html(source: str, marked: tuple[int, ...] = (), context: int | None = None) -> Markup:
    """Render numbered code with `marked` lines highlighted, and `context` lines around them."""
    texts = source.rstrip().split("\n")
    first, last = 1, len(texts)
    if marked and context is not None:
        first, last = min(marked) - context, max(marked) + context
    coloured = Markup(highlight(source, _lexer, _formatter)).split("\n")
    # A line that wraps hangs from its own indentation, which would otherwise mislead.
    lines = (
        LINE.format("mark" if n in marked else "span", n, len(text) - len(text.lstrip()), html)
        for n, (text, html) in enumerate(zip(texts, coloured, strict=False), 1)
        if first <= n <= last
    )
    return Markup('<pre class="code">{}</pre>').format(Markup().join(lines))


def output_html(output: Output, censor: Callable[[str], str] = str) -> Markup:
    """Render an output as a picture or as plain text, with its words passed through `censor`."""
    data = as_dict(output.get("data"))
    if picture := picture_in(data):
        alt = as_dict(as_dict(output.get("metadata")).get(picture[0])).get("alt", "A plot")
        image = Markup('<img class="plot" alt="{}" src="data:{};base64,{}">')
        return image.format(censor(alt), *picture)
    text = as_text(output.get("text") or data.get("text/plain"))
    text = (text or "\n".join(output.get("traceback", []))).strip("\n")
    if not text.strip():
        return Markup()
    kind = "output error" if output.get("output_type") == "error" else "output"
    return Markup('<pre class="{}">{}</pre>').format(kind, censor(text))


def passage_html(pieces: Iterable[tuple[str, bool]], is_code: bool) -> Markup:
    """Render a cell's source from its pieces, highlighting those that are paired with True."""
    text = (Markup("<mark>{}</mark>" if marked else "{}").format(each) for each, marked in pieces)
    kind = "passage" if is_code else "passage words"
    return Markup('<pre class="{}">{}</pre>').format(kind, Markup().join(text))


def picture_type(name: str) -> str | None:
    """Return a file's MIME type, if it is a picture that pages may show."""
    kind, packing = mimetypes.guess_type(f"/{name}")
    return kind if kind in IMAGE_TYPES and not packing else None


def _pictures(cell: Cell, files: Files) -> tuple[tuple[str, str], ...]:
    """Pair the cell's attachments, and the pictures that it names, with their data URLs."""
    attached = ((name, picture_in(bundle)) for name, bundle in cell.attachments.items())
    urls = [(f"attachment:{name}", "data:{};base64,{}".format(*p)) for name, p in attached if p]
    if "![" in cell.source or "<" in cell.source:
        text = unquote(cell.source)
        for name, file in files.items():
            if (kind := picture_type(name)) and PurePosixPath(name).name in text:
                content = file.read_bytes() if isinstance(file, Path) else file
                urls.append((name, f"data:{kind};base64,{base64.b64encode(content).decode()}"))
    return tuple(urls)
