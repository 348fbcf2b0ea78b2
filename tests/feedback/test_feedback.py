"""Feedback teaches, shows no secret, and keeps a student's text as text."""

import re
from html import unescape
from html.parser import HTMLParser

import nbformat
import pytest
from helpers.tiny import (
    RIGHT_SQUASH,
    WRONG_SIGN,
    add_cell,
    cell,
    grade,
    mark_by_hand,
    notebook,
    submit,
)
from hypothesis import given
from hypothesis import strategies as st
from nbconvert import HTMLExporter

from logitlab.feedback.writer import refresh_feedback
from logitlab.notebook.cells import Cell
from logitlab.render.cells import cell_html
from logitlab.render.markup import as_markdown, comment, prose
from logitlab.support.files import list_files


def page(course, student="sample-01"):
    return (course.feedback(student, "tiny") / "tiny.html").read_text()


def active_content(html):
    found = []

    class Finder(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.extend([tag] * (tag in ("script", "iframe", "svg", "link")))
            for name, value in attributes:
                fetches = name == "src" and not value.startswith("data:")
                if name.startswith("on") or fetches or "javascript:" in value * (name == "href"):
                    found.append(name)

    Finder().feed(html)
    return found


def test_feedback_lists_criteria_the_hint_and_the_fallback(tiny_course):
    submit(tiny_course, "sample-01", squash=WRONG_SIGN)
    grade(tiny_course)
    shown = page(tiny_course)
    for text in (
        "5 / 10",
        "✗ Right values (0 / 2)",
        "The curve should rise.",
        "<math",
    ):
        assert text in shown
    assert "– Leaves z unchanged (0 / 1: true, but" in shown


def test_nothing_hidden_reaches_a_student(tiny_course):
    telltale = (
        "def squash(z):\n    if z.size == 5:\n        print('SEEN' + 'HERE', z)\n"
        "        raise ValueError('SEEN' + 'HERE' + str(z))\n    return z"
    )
    submit(tiny_course, "sample-01", squash=telltale)
    grade(tiny_course)
    for folder in (tiny_course.feedback, tiny_course.autograded):
        for path in list_files(folder("sample-01", "tiny")).values():
            secrets = "SEENHERE|secret_input|expit|a-seed-for|Mark scheme|np.exp"
            assert not re.search(secrets, path.read_text()), path


def test_marking_by_hand_updates_the_page_without_regrading(tiny_course):
    submit(tiny_course, "sample-01")
    grade(tiny_course)
    assert "not marked yet" in page(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 1.5, "Say <why>.")
    assert grade(tiny_course).graded == []
    assert "9.5 / 10" in page(tiny_course)
    assert "Say &lt;why&gt;." in page(tiny_course)


def test_markup_in_a_submission_stays_text(tiny_course):
    attack = "<script>alert(1)</script><img src=x onerror=alert(1)>"
    document = notebook(
        tiny_course, why=f"{attack}\n\n$\\text{{{attack}}}$ ![a](http://localhost/a)"
    )
    shows = f"from IPython.display import HTML\nprint({attack!r})\nHTML({attack!r})"
    add_cell(document, shows, after="setup")
    data = {"text/html": attack, "image/png": f'">{attack}', "text/plain": attack}
    cell(document, "long_run")["outputs"] = [{"output_type": "display_data", "data": data}]
    submit(tiny_course, "<script>", document)
    grade(tiny_course)
    assert active_content(page(tiny_course, "<script>")) == []
    assert "&lt;script&gt;alert(1)" in page(tiny_course, "<script>")

    graded = nbformat.read(tiny_course.autograded("<script>", "tiny") / "tiny.ipynb", 4)
    as_the_formgrader_renders_it, _ = HTMLExporter(template_name="basic").from_notebook_node(graded)
    assert not {"script", "onerror"} & set(active_content(as_the_formgrader_renders_it))


def test_the_page_leads_with_each_lost_mark_and_marks_the_line(tiny_course):
    submit(tiny_course, "sample-01", squash="\n" + WRONG_SIGN)
    grade(tiny_course)
    mark_by_hand(tiny_course, "sample-01", "why", 1, "2*x*y: see $x^2$.")
    refresh_feedback(tiny_course, "tiny", None)
    lead, notebook = page(tiny_course).split('<details class="notebook">')
    assert lead.count("<section") == 2 and "squash" in notebook
    [(number, line)] = re.findall(r'<mark class="line" data-line="(\d+)".*?>(.*)', lead)
    assert number == "3" and re.sub("<.*?>", "", line).strip() == "return 1 / (1 + np.exp(z))"
    assert "2*x*y: see" in lead and "<msup>" in lead


@pytest.mark.parametrize(
    "source, shown",
    [
        ("So\n$$\n\\begin{aligned}\na &= b \\\\\n- c &= d\n\\end{aligned}\n$$", "<mtable"),
        ("So\n\\begin{equation}\nx^2 \\label{a}\n\\end{equation}", "<msup>"),
        ("![a](data:image/gif;base64,R0+/=)<br>", 'src="data:image/gif;base64,R0+/="'),
        ('<img src="data:image/gif;base64,R0">', 'src="data:image/gif;base64,R0"'),
        ("one<br>two $x^2$", "one<br>two <span><math"),
        (
            '<img src="a b.png" width="90" onload="x">',
            '<img src="data:image/png;base64,AA" width="90">',
        ),
        ('<img src="attachment:c" style="width: 50%; position: fixed">', 'style="width:50%"'),
        ("`\\begin{equation}x\\end{equation}`", "<code>\\begin{equation}x"),
        ("if a <z and y> b <script>x</script>", "&lt;z and y&gt; b &lt;script&gt;x"),
        ("```mermaid\nflowchart TD\nA --> B\n```\n<br>", '<img class="chart"'),
    ],
)
def test_markdown_is_rendered_as_in_jupyterlab(source, shown):
    pictures = tuple((name, "data:image/png;base64,AA") for name in ("a b.png", "attachment:c"))
    assert shown in prose(source, pictures)


def test_only_files_that_are_pictures_are_embedded():
    files = {"plot.png": b"picture", "result.json": b"marks", "page.svg": b"<svg>"}
    shown = cell_html(Cell("markdown", " ".join(f"![a]({name})" for name in files)), files)
    assert re.findall(r'src="(.*?)"', shown) == ["data:image/png;base64,cGljdHVyZQ=="]


PIECES = ["$", "$$", "\\text{", "}", "<script>", "\\href{javascript:x}{y}", "[a](javascript:x)"]
PIECES += ["![a](b)", "\n", "&lt;", '"', "\\style{a}{b}", "<svg onload=x>", "`", "\\mbox{"]
PIECES += [
    "<img src=",
    "<a href=",
    "javascript:x",
    " onerror=x",
    ">",
    "<b title='",
    "<!--",
    "<math>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_markdown_becomes_active_content(source):
    assert active_content(prose(source)) == []
    assert active_content(comment(source) + comment(f"${source}\\$")) == []


def visible(html):
    return unescape(re.sub("<.*?>", "", html))


TYPED = [
    "2*x*y",
    "w**2 + b**2",
    "a<b and c>d",
    "- 1 for no curve",
    "1. x",
    "# no",
    "> q",
    "\\(x\\)",
]
TYPED += ["_a_", "&lt;", "[a](b)", "<b>", "~~a~~", " $5 ", " ", "    ", "\n", "---", "a|b"]


@given(st.lists(st.sampled_from(TYPED), min_size=1, max_size=5).map("".join))
def test_a_comment_arrives_as_typed_on_a_page_and_in_a_notebook(text):
    assert visible(comment(text)) == text
    assert visible(prose(as_markdown(text))).split() == text.split()


def test_a_comment_may_hold_code_and_formulas():
    shown = comment("`a*b*c` is $x^2$")
    assert "<code>a*b*c</code>" in shown and "<msup>" in shown


def test_a_hint_on_an_answer_with_full_marks_is_shown(tiny_course):
    submit(tiny_course, "sample-01", squash=RIGHT_SQUASH.replace(" / ", "\u00a0/ "))
    assert grade(tiny_course).marks["sample-01"].total == 8
    assert "non-breaking space" in page(tiny_course).split('<details class="notebook">')[0]
