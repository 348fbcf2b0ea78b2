"""A student's feedback as one web page."""

from functools import cache, partial

from jinja2 import Template
from markupsafe import Markup

from logitlab.feedback.content import Feedback
from logitlab.notebook.outputs import IMAGE_TYPES
from logitlab.render import markup
from logitlab.render.pictures import Files
from logitlab.support.files import list_files
from logitlab.support.sheet import number
from logitlab.support.templates import load_template

LINES_AROUND = 12


@cache
def _template() -> Template:
    return load_template(
        "logitlab.feedback",
        "page.html",
        code=markup.code,
        marked=_with_marked_lines,
        markdown=markup.prose,
        sentences=markup.sentences,
        number=number,
    )


def render_page(feedback: Feedback) -> str:
    files: Files = {**list_files(feedback.folder), **feedback.assignment.support}
    prose = partial(markup.cell_prose, files=files)
    return _template().render(feedback=feedback, prose=prose, image_types=IMAGE_TYPES)


def _with_marked_lines(source: str, marked: list[int]) -> Markup:
    """Numbered as in the cell, and cut down to the part that the marked lines are in."""
    first, last = (min(marked) - LINES_AROUND, max(marked) + LINES_AROUND) if marked else (1, 10**9)
    lines = zip(source.rstrip().split("\n"), markup.code(source).split("\n"), strict=False)
    # A line that wraps hangs from its own indentation, which would otherwise mislead.
    return Markup().join(
        Markup('<{0} class="line" data-line="{1}" style="--indent:{2}ch">{3}\n</{0}>').format(
            "mark" if position in marked else "span", position, len(text) - len(text.lstrip()), html
        )
        for position, (text, html) in enumerate(lines, 1)
        if first <= position <= last
    )
