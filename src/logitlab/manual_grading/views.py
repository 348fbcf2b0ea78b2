"""The marking page, and its questions and answers, as HTML. What people typed stays text."""

import base64
import re
import secrets
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from logitlab.answers.questions import Question
from logitlab.answers.work import StudentWork
from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.gradebook.rubrics import Item
from logitlab.notebook.cells import Cell
from logitlab.notebook.outputs import picture_in
from logitlab.render import markup
from logitlab.render.cells import cell_html, output_html, passage_html, picture_type, stylesheet
from logitlab.support.sheet import number
from logitlab.support.templates import load_template

LARGEST_FILE = 20 * MB
# Other files, such as a second notebook, stay out of pages that are sent to markers.
DOCUMENT = re.compile(r"\.(png|jpe?g|gif|webp|heic|pdf|docx?|odt|rtf|pages|txt|md)", re.I)


@cache
def macros() -> Any:
    return load_template(
        "logitlab.manual_grading",
        "parts.html",
        comment=markup.comment,
        passage=passage_html,
        sentences=markup.sentences,
        number=number,
    ).module


def question_view(assignment: Assignment, question: Question) -> dict[str, Any]:
    render = partial(cell_html, files=assignment.support)
    return {
        "id": question.id,
        "title": question.title,
        "points": question.points,
        "brief": macros().brief(
            [render(cell) for cell in question.prompt],
            question.model and question.model.source.strip() and render(question.model),
        ),
        "notes": markup.prose(question.scheme.notes),
    }


def item_views(items: list[Item]) -> list[dict[str, Any]]:
    return [asdict(item) | {"html": markup.comment(item.text)} for item in items]


def answer_view(work: StudentWork, question: Question) -> dict[str, list[str]]:
    """Render what the student wrote, and the evidence for it, without naming them."""
    answer, render = work.answer(question), partial(own_cell, work, question.key[0])
    parts, titles = macros(), work.assignment.masters[question.key[0]].titles
    others = {"Added nearby": answer.nearby, "Added elsewhere in the notebook": answer.elsewhere}
    written = [
        *([render(answer.cell)] if answer.cell else []),
        *(parts.aside(where, map(render, cells)) for where, cells in others.items() if cells),
    ]
    return {
        "answer": [*written, *file_views(work, "".join(written))],
        "evidence": [
            *(block for cell in answer.evidence for block in _outputs(work, cell)),
            *(block for cell in answer.cited for block in plots(work, cell)),
            *(
                parts.folded(
                    f"Their answer to {titles.get(cell.grade_id, 'a question')}", render(cell)
                )
                for cell in answer.code
            ),
        ],
    }


def own_cell(work: StudentWork, notebook: str, cell: Cell) -> Markup:
    # A student who had the master could have pasted its hidden tests in.
    hidden = work.assignment.masters[notebook].hidden_part
    source = work.anonymous(hidden.sub("(left out)", cell.source))
    # Links to pictures lose the student's name too, so the pictures must be found without it.
    attachments = {work.anonymous(name): bundle for name, bundle in cell.attachments.items()}
    files = {work.anonymous(name): path for name, path in work.files.items()}
    shown = cell_html(Cell(cell.kind, source, attachments=attachments), files)
    return shown + Markup().join(_outputs(work, cell))


def file_views(work: StudentWork, shown: str) -> Iterator[Markup]:
    """Render the files that aren't in `shown`, without their names, which often are students'."""
    for path in work.files.values():
        fits = DOCUMENT.fullmatch(path.suffix) and path.stat().st_size <= LARGEST_FILE
        encoded = base64.b64encode(path.read_bytes()).decode() if fits else ""
        if not (encoded and encoded in shown):
            yield macros().file(path.suffix.lower(), picture_type(path.name), encoded)


def plots(work: StudentWork, cell: Cell) -> list[Markup]:
    return [output_html(o, work.anonymous) for o in cell.outputs if picture_in(o.get("data"))]


def _outputs(work: StudentWork, cell: Cell) -> list[Markup]:
    return list(filter(None, (output_html(output, work.anonymous) for output in cell.outputs)))


def render_page(settings: dict[str, Any], *, live: bool) -> str:
    """Render the page as one file. In a marker's own, `settings` holds their whole share."""
    scripts = ["page.js", "keys.js", *(["live.js", "students.js"] if live else ["offline.js"])]
    folder = Path(__file__).parent / "static"

    def read(*names: str) -> Markup:
        return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))

    return load_template("logitlab.manual_grading", "page.html").render(
        settings=settings,
        live=live,
        nonce=secrets.token_urlsafe(),
        style=read("page.css") + stylesheet(),
        script=read(*scripts),
    )
