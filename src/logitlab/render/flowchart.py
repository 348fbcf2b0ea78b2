"""Mermaid flowcharts as pictures, so that a page needs no script and no network to show them.

A chart with a statement that isn't understood is shown as text: half a drawing would mislead.
"""

import base64
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from markupsafe import Markup

from logitlab.render.graph import Link, Node, draw

MAX_CHARACTERS, MAX_LINKS = 10_000, 150

HEADER = re.compile(r"(?s:\s*---\n.*?\n---)?\s*(?:flowchart|graph)(?:[ \t]+(?:TD|TB|BT|LR|RL))?\b")
END = re.compile(r"[ \t]*(?:[;\n][;\s]*|\Z)")
STYLING = re.compile(r"(?:style|classDef|class|linkStyle|click|direction)[ \t][^;\n]*")
SUBGRAPH = re.compile(r"subgraph[ \t]+(?:([^\[\n]+?)[ \t]*\[([^\n]*)\]|([^;\n]+))")
SUBGRAPH_END = re.compile(r"end(?=[ \t]*(?:[;\n]|\Z))")
NAME = re.compile(r"\s*(\w+(?:[-.]\w+)*)")
CLASS, AND = re.compile(r":::[\w-]+"), re.compile(r"[ \t]*&")
SHAPES = {
    ("(((", ")))"): "rounded",
    ("((", "))"): "rounded",
    ("([", "])"): "rounded",
    ("[[", "]]"): "box",
    ("[(", ")]"): "rounded",
    ("[/", "/]"): "box",
    ("[\\", "\\]"): "box",
    ("{{", "}}"): "diamond",
    ("[", "]"): "box",
    ("(", ")"): "rounded",
    ("{", "}"): "diamond",
    (">", "]"): "box",
}
LABELLED = {
    re.compile(rf'[ \t]*{re.escape(left)}( *"[^"]*" *|[^"\n]*?){re.escape(right)}'): shape
    for (left, right), shape in SHAPES.items()
}
ARROW = r"(?:-{2,}[>ox]|-{3,}|={2,}[>ox]|={3,}|-?\.+-[>ox]?)"
LINK = re.compile(
    rf'\s*(?P<back><)?(?:(?P<bare>{ARROW})(?:[ \t]*\|(?P<after>"[^"]*"|[^|\n]*)\|)?'
    rf'|(?:--|==|-\.)(?P<within> *"[^"]*" *|[^\n]+?)(?P<arrow>{ARROW}))'
)


class NotUnderstood(ValueError):
    pass


@dataclass
class Chart:
    nodes: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each node's label and shape, by its name."""
    links: list[tuple[str, str, str, str]] = field(default_factory=list)
    """Each link's start, its end, its label and its arrow as typed."""
    groups: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    """Each subgraph's title and nodes, by its name."""


class _Parser:
    def __init__(self, source: str) -> None:
        self._text, self._position = re.sub(r"(?m)^\s*%%.*$", "", source), 0
        self._open: list[list[str]] = []
        self.chart = Chart()
        self._need(HEADER)
        while self._need(END).end() < len(self._text):
            self._statement()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match

    def _need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self._take(pattern):
            return match
        raise NotUnderstood

    def _statement(self) -> None:
        if group := self._take(SUBGRAPH):
            self._open.append([])
            title = _label(group[2] or group[3] or "")
            self.chart.groups[(group[1] or group[3]).strip()] = title, self._open[-1]
        elif self._open and self._take(SUBGRAPH_END):
            self._open.pop()
        elif not self._take(STYLING):
            starts = list(self._nodes())
            while link := self._take(LINK):
                ends = list(self._nodes())
                if len(self.chart.links) + len(starts) * len(ends) > MAX_LINKS:
                    raise NotUnderstood
                label = _label(link["after"] or link["within"] or "")
                arrow = (link["back"] or "") + (link["bare"] or link["arrow"])
                self.chart.links += [(*pair, label, arrow) for pair in product(starts, ends)]
                starts = ends

    def _nodes(self) -> Iterator[str]:
        while True:
            name = self._need(NAME)[1]
            self.chart.nodes.setdefault(name, (name, "box"))
            for pattern, shape in LABELLED.items():
                if labelled := self._take(pattern):
                    self.chart.nodes[name] = _label(labelled[1]), shape
                    break
            self._take(CLASS)
            if self._open and not any(name in nodes for _, nodes in self.chart.groups.values()):
                self._open[-1].append(name)
            yield name
            if not self._take(AND):
                return


def parse_chart(source: str) -> Chart:
    if len(source) > MAX_CHARACTERS:
        raise NotUnderstood
    # Graded notebooks have an invisible joiner after each "<".
    return _Parser(source.replace("\u2060", "")).chart


def flowchart(source: str) -> Markup:
    """Render the chart as a picture, above its folded source."""
    text = Markup("<pre>{}</pre>").format(source)
    try:
        svg = _drawn(parse_chart(source)).encode()
    except NotUnderstood:
        return text
    # As an <img>, nothing in the drawing can run or be fetched.
    return Markup(
        '<img class="chart" alt="Flowchart" src="data:image/svg+xml;base64,{}">'
        "<details><summary>Flowchart as text</summary>{}</details>"
    ).format(base64.b64encode(svg).decode(), text)


def _label(typed: str) -> str:
    text = re.sub(r"<br\s*/?>|\\n", "\n", typed.strip().strip('"`'))
    text = html.unescape(re.sub(r"#(\w+;)", r"&\1", text))
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _drawn(chart: Chart) -> str:
    """Draw the chart from top to bottom, with a subgraph's title in each of its nodes."""
    titles = {node: f"[{title}]\n" for title, nodes in chart.groups.values() for node in nodes}
    groups = {name: nodes for name, (_, nodes) in chart.groups.items() if nodes}
    nodes = {
        name: Node(titles.get(name, "") + label, shape)
        for name, (label, shape) in chart.nodes.items()
        if name not in groups
    }
    links = []
    for start, end, label, arrow in chart.links:
        # A link with a subgraph leaves from its last node, or arrives at its first.
        start, end = groups.get(start, [start])[-1], groups.get(end, [end])[0]
        if start not in nodes or end not in nodes:
            raise NotUnderstood
        links.append(Link(nodes[start], nodes[end], label, arrow))
    if not nodes:
        raise NotUnderstood
    return draw(list(nodes.values()), links)
