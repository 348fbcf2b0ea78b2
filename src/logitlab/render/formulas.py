"""LaTeX in Markdown, found as JupyterLab finds it and laid out as MathML."""

import html
import re
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markupsafe import escape

MAX_FORMULA = 5000
ENVIRONMENTS = (
    r"(?:equation|align(?:ed|at)?|gather(?:ed)?|multline|eqnarray|split|cases|array|\wmatrix)\*?"
)
CODE_OR_FORMULA = re.compile(
    rf"```.*?```|`[^`\n]*`|\\\$|\$\$(?P<dollars>.{{1,{MAX_FORMULA}}}?)\$\$"
    rf"|\$(?:[^$\n]|\n(?!\n)){{1,{MAX_FORMULA}}}\$"
    r"|\\\\\[(?P<brackets>(?:(?!\\\\\[|\n\n).)+?)\\\\\]|\\\\\((?P<inline>(?:(?!\\\\\().)+?)\\\\\)"
    rf"|(?P<bare>\\begin\{{(?P<name>{ENVIRONMENTS})\}}(?:(?!\\begin\{{(?P=name)\}}).)*?"
    r"\\end\{(?P=name)\})",
    re.DOTALL,
)
# The converter knows only some of amsmath, so the rest is put in terms of that.
REWRITES = [
    (r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\nonumber|\\notag", ""),
    (r"\\tag\{([^{}]*)\}", r"\\quad(\\text{\1})"),
    (r"\\begin\{alignat\*?\}\{\d+\}", r"\\begin{align*}"),
    (r"\\(begin|end)\{(?:align(?:ed|at)?|split)\*?\}", r"\\\1{align*}"),
    (r"\\begin\{eqnarray\*?\}", r"\\begin{array}{rcl}"),
    (r"\\begin\{(?:gather(?:ed)?|multline)\*?\}", r"\\begin{array}{c}"),
    (r"\\end\{(?:eqnarray|gather(?:ed)?|multline)\*?\}", r"\\end{array}"),
]
TAGS = {"math", "mrow", "mi", "mo", "mn", "mtext", "mspace", "mstyle", "mpadded", "mphantom"}
TAGS |= {"mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"}
TAGS |= {"mtable", "mtr", "mtd", "menclose"}
ATTRIBUTES = {"display", "displaystyle", "scriptlevel", "mathvariant", "mathcolor", "mathsize"}
ATTRIBUTES |= {"stretchy", "fence", "form", "accent", "movablelimits", "minsize", "maxsize"}
ATTRIBUTES |= {"lspace", "rspace", "width", "linethickness", "notation", "columnalign"}


def with_dollars(source: str) -> str:
    """Put each display formula between $$ and on one line, where Markdown can't break it."""

    def rewrite(found: re.Match[str]) -> str:
        if latex := found["dollars"] or found["brackets"] or found["bare"]:
            return "$${}$$".format(re.sub(r"(?<!\\)%[^\n]*\n|\n(?:> )?", " ", latex).strip())
        return f"${found['inline'].strip()}$" if found["inline"] else found[0]

    return CODE_OR_FORMULA.sub(rewrite, source)


def formula(latex: str, options: dict[str, Any]) -> str:
    try:
        if len(latex) > MAX_FORMULA:
            raise ValueError("too long to lay out")
        known = latex
        for pattern, replacement in REWRITES:
            known = re.sub(pattern, replacement, known)
        math = convert_to_element(known, display="block" if options["display_mode"] else "inline")
    except Exception:
        return f"<code>{escape(latex)}</code>"
    # The converter's own output leaves text unescaped and lets \href through.
    for element in math.iter():
        element.attrib = {name: value for name, value in element.items() if name in ATTRIBUTES}
        element.text = element.text and html.unescape(element.text)
        if element.text in ("ln", "log", "exp"):
            element.text += "\u2009"
        if (side := element.get("columnalign")) in ("left", "right"):
            element.set("style", f"text-align:-webkit-{side}")  # Chromium ignores the attribute.
    return ElementTree.tostring(math, encoding="unicode", short_empty_elements=False)
