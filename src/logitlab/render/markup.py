"""Markdown, formulas and code as HTML that needs no script and no network."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from logitlab.notebook.cells import Cell
from logitlab.render import formulas
from logitlab.render.flowchart import flowchart
from logitlab.render.pictures import Files, pictures_of

HTML_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "article", "aside", "footer", "header", "nav"}
ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width", "height", "style"},
    "ol": {"start"},
    **{cell: {"colspan", "rowspan", "style"} for cell in ("td", "th")},
    **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES | {"style"}),
}
EMBEDDED = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,")


@dataclass
class Pictures:
    """Only pictures that came with the work are shown. Nothing is fetched."""

    by_link: dict[str, str]

    def source(self, link: str) -> str | None:
        # Colab pastes pictures in as data.
        return link if EMBEDDED.match(link) else self.by_link.get(unquote(link).removeprefix("./"))

    def check(self, tag: str, attribute: str, value: str) -> str | None:
        if attribute == "href":
            return value if re.match(r"https?:|mailto:|#", value) else None
        return self.source(value) if attribute == "src" else value


def _image(renderer: Any, tokens: Any, index: int, options: Any, state: Any) -> str:
    token = tokens[index]
    source = state["pictures"].source(token.attrGet("src"))
    if source is None:
        return str(escape(f"[picture: {token.content}]"))
    return str(Markup('<img alt="{}" src="{}">').format(token.content, source))


def _tag(renderer: Any, tokens: Any, index: int, options: Any, state: Any) -> str:
    """A tag that the sanitiser would drop, such as <script>, is shown as text instead."""
    text = tokens[index].content
    name = re.match(r"</?([\w-]*)", text)
    if not (text.startswith("<!--") or name and name[1].lower() in HTML_TAGS):
        return str(escape(text))
    state["has_html"] = True
    return text


def _fence(renderer: Any, tokens: Any, index: int, options: Any, state: Any) -> str:
    if tokens[index].info.strip() == "mermaid":
        return str(flowchart(tokens[index].content))
    return str(Markup("<pre><code>{}</code></pre>\n").format(tokens[index].content))


# Without HTML blocks, each tag is a token of its own, and formulas between tags are still found.
_markdown = MarkdownIt("js-default", {"html": True}).disable("html_block")
_markdown.use(
    dollarmath_plugin,
    renderer=formulas.formula,
    double_inline=True,
    allow_labels=False,
    allow_digits=False,
)
for _rule, _render in (("image", _image), ("html_inline", _tag), ("fence", _fence)):
    _markdown.add_render_rule(_rule, _render)
_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


@lru_cache(maxsize=512)
def prose(source: str, pictures: tuple[tuple[str, str], ...] = ()) -> Markup:
    """`pictures` pairs a link's target with a data URL."""
    state: dict[str, Any] = {"pictures": Pictures(dict(pictures))}
    html = _markdown.render(formulas.with_dollars(source.replace("\u2060", "")), state)
    if "has_html" in state:
        html = nh3.clean(
            html,
            tags=HTML_TAGS | formulas.TAGS,
            attributes=ATTRIBUTES,
            attribute_filter=state["pictures"].check,
            url_schemes={"http", "https", "mailto", "data", "attachment"},
            allowed_classes={"img": {"chart"}},
            filter_style_properties={"width", "height", "max-width", "text-align"},
        )
    return Markup(html)


def cell_prose(cell: Cell, files: Files) -> Markup:
    """A Markdown cell, with its attachments and the pictures among `files` that it links to."""
    return prose(cell.source, pictures_of(cell, files))


@lru_cache(maxsize=512)
def code(source: str) -> Markup:
    return Markup(highlight(source, _lexer, _formatter))


def sentences(text: str) -> Markup:
    """Plain text, with `code` in backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
