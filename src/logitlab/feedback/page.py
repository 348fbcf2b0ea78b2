"""A student's feedback as one web page."""

from functools import cache

from jinja2 import Template

from logitlab.feedback.content import StudentFeedback
from logitlab.render import cells, markup
from logitlab.support.files import list_files
from logitlab.support.sheet import number
from logitlab.support.templates import load_template

LINES_AROUND = 12


@cache
def _template() -> Template:
    return load_template(
        "logitlab.feedback",
        "page.html",
        cell=cells.cell_html,
        code=lambda source, lines=(): cells.code_html(source, tuple(lines), LINES_AROUND),
        comment=markup.comment,
        sentences=markup.sentences,
        number=number,
    )


def render_page(feedback: StudentFeedback) -> str:
    files = {**list_files(feedback.folder), **feedback.assignment.support}
    return _template().render(feedback=feedback, files=files, cell_style=cells.stylesheet())
