"""Drawing a small directed graph as SVG, in layers from top to bottom (Sugiyama's method)."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from html import escape
from itertools import pairwise
from statistics import fmean

COLUMNS, LETTER, LINE, GAP, SWEEPS = 44, 7.4, 16, 16, 12
STYLE = """<style>text { font: 13px sans-serif; text-anchor: middle; fill: #1c2127 }
path { fill: none; stroke: #444 } rect, polygon { fill: #eef2ff; stroke: #5b6bb5 }
.label { fill: #fff; stroke: none }</style>
<marker id="head" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto-start-reverse">
<path d="M1 1L8 4L1 7" style="fill: #444"/></marker>"""


@dataclass(eq=False)
class Node:
    """A box. The points that a link passes through, one in each layer, have the shape "label"."""

    text: str = ""
    shape: str = "label"
    layer: int = 0
    x: float = 0
    y: float = 0
    depth: float = 0
    """How far its layer reaches above and below it."""
    neighbours: list["Node"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = [part for s in self.text.splitlines() for part in textwrap.wrap(s, COLUMNS)]
        self.width = LETTER * max(map(len, self.lines), default=0)
        self.height = float(LINE * len(self.lines))
        if self.shape == "diamond":
            self.width, self.height = 1.5 * self.width + 30, 2.6 * self.height + 6
        elif self.shape != "label":
            self.width, self.height = self.width + 20, self.height + 10

    def port(self, towards: "Node") -> tuple[float, float]:
        """Return the point on the outline at which a link to another layer is attached."""
        reach = 0 if self.shape == "label" else self.width / 3
        across = max(-reach, min(reach, (towards.x - self.x) / 2))
        down = self.height * (0.5 - abs(across) / self.width if self.shape == "diamond" else 0.5)
        return self.x + across, self.y + (down if towards.layer > self.layer else -down)


@dataclass(frozen=True)
class Link:
    start: Node
    end: Node
    label: str
    arrow: str
    """As it is typed in Mermaid, such as "-->", "<-.->" or "---"."""


def draw(nodes: list[Node], links: list[Link]) -> str:
    _assign_layers(nodes, links)
    routes = [_route(link) for link in links]
    everything = [*nodes, *(point for route in routes for point in route[1:-1])]
    layers: dict[int, list[Node]] = defaultdict(list)
    for node in sorted(everything, key=lambda node: node.layer):
        layers[node.layer].append(node)
    for sweep in range(SWEEPS):
        for layer in list(layers.values())[:: -1 if sweep % 2 else 1]:
            _arrange(layer)
    height = 0.0
    for layer in layers.values():
        tallest = max(node.height for node in layer)
        for node in layer:
            node.y, node.depth = height + tallest / 2, tallest / 2 + 3
        height += tallest + GAP
    left = min(node.x - node.width / 2 for node in everything) - 4
    width = max(node.x + node.width / 2 for node in everything) + 4 - left
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{left:.0f} -4 {width:.0f} {height:.0f}">{STYLE}'
        f"{''.join(map(_path, links, routes))}{''.join(map(_shape, everything))}</svg>"
    )


def _assign_layers(nodes: list[Node], links: list[Link]) -> None:
    """Put each node two layers below what leads to it, ignoring the links that close a loop."""
    above: dict[Node, list[Node]] = {}

    def visit(path: list[Node]) -> None:
        above[path[-1]] = []
        for end in (link.end for link in links if link.start is path[-1] and link.end not in path):
            if end not in above:
                visit([*path, end])
            above[end].append(path[-1])

    for node in sorted(nodes, key={link.end for link in links}.__contains__):
        if node not in above:
            visit([node])
    for node in TopologicalSorter(above).static_order():
        node.layer = max((each.layer + 2 for each in above[node]), default=0)


def _route(link: Link) -> list[Node]:
    """Return a link's ends, with a new point for each layer between. The first holds its label."""
    start, end = link.start.layer, link.end.layer
    step = -1 if end < start else 1
    between = range(start + step, end, step) or [start + 1, start + 1]
    points = [Node("" if n else link.label, layer=layer) for n, layer in enumerate(between)]
    route = [link.start, *points, link.end]
    for one, other in pairwise(route):
        one.neighbours.append(other)
        other.neighbours.append(one)
    return route


def _arrange(layer: list[Node]) -> None:
    """Move a layer's nodes towards their neighbours, and then apart until none overlap."""
    for node in layer:
        node.x = fmean(each.x for each in node.neighbours or [node])
    layer.sort(key=lambda node: node.x)
    gaps = [(one.width + other.width) / 2 + GAP for one, other in pairwise(layer)]
    rightwards, leftwards = [node.x for node in layer], [node.x for node in layer]
    for n, gap in enumerate(gaps):
        rightwards[n + 1] = max(rightwards[n + 1], rightwards[n] + gap)
    for n, gap in reversed(list(enumerate(gaps))):
        leftwards[n] = min(leftwards[n], leftwards[n + 1] - gap)
    for node, right, left in zip(layer, rightwards, leftwards, strict=True):
        node.x = (right + left) / 2


def _path(link: Link, route: list[Node]) -> str:
    """Draw a link. It moves sideways only between layers, so it never crosses a node."""
    points = []
    for one, other in pairwise(route):
        side = 1 if other.layer > one.layer else -1
        (x1, y1), (x2, y2) = one.port(other), other.port(one)
        points += [(x1, y1), (x1, one.y + side * one.depth)]
        points += [(x2, other.y - side * other.depth), (x2, y2)]
    looks = ' stroke-dasharray="4"' if "." in link.arrow else ""
    looks += ' marker-start="url(#head)"' if link.arrow[0] == "<" else ""
    looks += "" if link.arrow[-1] in "-=" else ' marker-end="url(#head)"'
    return f'<path d="M{"L".join(f"{x:.0f} {y:.0f}" for x, y in points)}"{looks}/>'


def _shape(node: Node) -> str:
    x, y = node.width / 2, node.height / 2
    if node.shape == "diamond":
        outline = f'<polygon points="{-x},0 0,{-y} {x},0 0,{y}"/>'
    else:
        corners = ' rx="12"' if node.shape == "rounded" else ""
        size = f'x="{-x}" y="{-y}" width="{2 * x}" height="{2 * y}"'
        outline = f'<rect class="{node.shape}" {size}{corners}/>'
    top = 12 - LINE * len(node.lines) / 2
    text = (f'<text y="{top + LINE * n}">{escape(s)}</text>' for n, s in enumerate(node.lines))
    return f'<g transform="translate({node.x:.0f} {node.y:.0f})">{outline}{"".join(text)}</g>'
