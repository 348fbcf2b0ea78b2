"""Markdown, formulas and code as HTML that needs no script and no network."""

import html
import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

MAX_FORMULA = 5000
SAFE_ATTRIBUTE = re.compile(r"(?!on|href|style|src|xlink)[a-z]+")


def _formula(latex: str, options: dict[str, Any]) -> str:
    try:
        if len(latex) > MAX_FORMULA:
            raise ValueError("too long to lay out")
        math = convert_to_element(latex, display="block" if options["display_mode"] else "inline")
    except Exception:
        return f"<code>{escape(latex)}</code>"
    # The converter's own output leaves text unescaped and lets \href through.
    for element in math.iter():
        element.attrib = {k: v for k, v in element.items() if SAFE_ATTRIBUTE.fullmatch(k)}
        element.text = element.text and html.unescape(element.text)
        if element.text in ("ln", "log", "exp"):
            element.text += "\u2009"
    return ElementTree.tostring(math, encoding="unicode")


def _image(renderer: Any, tokens: Any, index: int, options: Any, pictures: Any) -> str:
    """Only pictures that came with the work are shown. Nothing is fetched."""
    token = tokens[index]
    link = token.attrGet("src")
    # Colab pastes pictures in as data. The parser has already refused any that aren't images.
    source = link if link.startswith("data:") else pictures.get(unquote(link).removeprefix("./"))
    if source is None:
        return str(escape(f"[picture: {token.content}]"))
    return str(Markup('<img alt="{}" src="{}">').format(token.content, source))


_markdown = MarkdownIt("js-default").use(
    dollarmath_plugin, renderer=_formula, double_inline=True, allow_labels=False
)
_markdown.add_render_rule("image", _image)
_lexer, _formatter = PythonLexer(), HtmlFormatter(nowrap=True)


@lru_cache(maxsize=512)
def prose(source: str, pictures: tuple[tuple[str, str], ...] = ()) -> Markup:
    """`pictures` pairs a link's target with a data URL."""
    return Markup(_markdown.render(source.replace("\u2060", ""), dict(pictures)))


@lru_cache(maxsize=512)
def code(source: str) -> Markup:
    return Markup(highlight(source, _lexer, _formatter))
