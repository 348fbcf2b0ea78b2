"""A student's feedback as a notebook, for an LMS that hands it back under a notebook's name."""

from dataclasses import replace

from logitlab.feedback.content import ExerciseFeedback, StudentFeedback
from logitlab.notebook.cells import Cell, dump_cells
from logitlab.render.markup import as_markdown
from logitlab.support.sheet import number


def render_notebook(feedback: StudentFeedback) -> bytes:
    opening = [f"# {feedback.assignment.name}: your feedback", f"## {feedback.total}"]
    opening += ["\n".join(f"- {what}: {figure}" for what, figure in feedback.sum_lines)]
    cells = [_text(*opening, *map(as_markdown, [*feedback.what_changed, *feedback.notes]))]
    for exercise in feedback.to_read:
        cells += _explained(exercise)
    for notebook in feedback.notebooks:
        cells += [
            _text(f"### {title}", as_markdown(comment)) for title, comment in notebook.remarks
        ]
    marks = (f"- {each.title}: {each.score}" for each in feedback.exercises)
    cells.append(_text("## All marks", "\n".join(marks)))
    for notebook in (each for each in feedback.notebooks if each.cells):
        cells += [_text("---", f"# {notebook.name}.ipynb, as it was graded"), *notebook.cells]
    # Without nbgrader's metadata, it isn't taken for work if it is handed in by mistake.
    return dump_cells([replace(cell, id=f"cell-{n}", metadata={}) for n, cell in enumerate(cells)])


def _explained(exercise: ExerciseFeedback) -> list[Cell]:
    rubric = (
        f"{'✓' if met and points > 0 else '✗'} {as_markdown(text)} ({number(points * met)})"
        for text, points, met in exercise.rubric
    )
    cells = [
        _text(
            f"### {exercise.title}: {exercise.score}",
            *map(as_markdown, exercise.reasons),
            *(
                f"**Your marker's comment**\n\n{as_markdown(comment)}"
                for comment in exercise.comments
            ),
            "\n".join(f"- {line}" for line in (*map(as_markdown, exercise.checklist), *rubric)),
        )
    ]
    if exercise.answer and exercise.answer.is_code:
        lines = enumerate(exercise.answer.source.split("\n"), 1)
        code = "\n".join(f"{s}  # <-- look here" if n in exercise.lines else s for n, s in lines)
        cells.append(_text(f"````python\n{code}\n````"))
    elif exercise.answer:
        cells.append(exercise.answer)
    return cells


def _text(*paragraphs: str) -> Cell:
    return Cell("markdown", "\n\n".join(filter(None, paragraphs)))
