"""Markdown, and text that markers type, as HTML that needs no script and no network."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from logitlab.render import formulas
from logitlab.render.flowchart import flowchart

HTML_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "article", "aside", "footer", "header", "nav"}
ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width", "height", "style"},
    "ol": {"start"},
    **{cell: {"colspan", "rowspan", "style"} for cell in ("td", "th")},
    **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES | {"style"}),
}
EMBEDDED = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[\w+/=]*")
# The dollars in "$5 and $6" or "5$ or 6$" are money.
SPAN = re.compile(r"(`[^`\n]+`|\$\$[^$]+\$\$|(?<![\w\\])\$[^$`\n]+\$(?!\d))")
MARKDOWN_SIGN = re.compile(r"[-+*_=<>#&|~`\[\\]|(?<=\d)[.)](?= )|^[ \t](?=[ \t])", re.MULTILINE)


@dataclass
class Pictures:
    """The pictures that came with the work. No other is shown, so nothing is fetched."""

    by_link: dict[str, str]

    def source(self, link: str) -> str | None:
        return self.by_link.get(unquote(link).removeprefix("./"))

    def lift(self, embedded: re.Match[str]) -> str:
        """Return a short link for a picture that Colab pasted in, which would be slow to parse."""
        link = f"embedded-{len(self.by_link)}"
        self.by_link[link] = embedded[0]
        return link

    def check(self, tag: str, attribute: str, value: str) -> str | None:
        if attribute == "href":
            return value if re.match(r"https?:|mailto:|#", value) else None
        if attribute == "src" and not EMBEDDED.fullmatch(value):
            return self.source(value)
        return value


def _image(renderer: Any, tokens: Any, index: int, options: Any, state: Any) -> str:
    token = tokens[index]
    source = state["pictures"].source(token.attrGet("src"))
    if source is None:
        return str(escape(f"[picture: {token.content}]"))
    return str(Markup('<img alt="{}" src="{}">').format(token.content, source))


def _tag(renderer: Any, tokens: Any, index: int, options: Any, state: Any) -> str:
    """Render a tag, as text if the sanitiser would drop it, as it would <script>."""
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


@lru_cache(maxsize=512)
def prose(source: str, pictures: tuple[tuple[str, str], ...] = ()) -> Markup:
    """Render Markdown. `pictures` pairs a link's target with a data URL."""
    state: dict[str, Any] = {"pictures": Pictures(dict(pictures))}
    source = EMBEDDED.sub(state["pictures"].lift, source)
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


def sentences(text: str) -> Markup:
    """Render plain text, with `code` in backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def comment(text: str) -> Markup:
    """Render text exactly as it was typed, apart from `code` and $formulas$."""
    parts = SPAN.split(text)
    parts[::2] = map(escape, parts[::2])
    parts[1::2] = map(_span, parts[1::2])
    return Markup(f'<span class="typed">{"".join(parts)}</span>')


def _span(typed: str) -> str:
    if typed.startswith("`"):
        return sentences(typed)
    return formulas.formula(typed.strip("$"), {"display_mode": typed.startswith("$$")})


def as_markdown(text: str) -> str:
    """Escape text so that a notebook's Markdown cell shows what `comment` would."""
    parts = SPAN.split(text)
    # Jupyter looks for formulas even between escaped dollars, but not across elements.
    parts[::2] = (
        MARKDOWN_SIGN.sub(lambda sign: f"&#{ord(sign[0])};", part).replace("$", "<span>\\$</span>")
        for part in parts[::2]
    )
    return "".join(parts).replace("\n", "  \n")
