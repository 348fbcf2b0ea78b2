import base64
import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.render.flowchart import flowchart, parse_chart
from logitlab.render.graph import Link, Node, draw


def words_drawn(source):
    [encoded] = re.findall(r'base64,([^"]+)', flowchart(source))
    svg = ElementTree.fromstring(base64.b64decode(encoded))
    return [element.text.strip() for element in svg.findall(".//{*}text")]


@pytest.mark.parametrize(
    "statements",
    [
        'A{"x > 1?"} -- yes --> B["f(x[i])"]',
        'A{"x > 1?"}--yes-->B["f(x[i])"];',
        'A{x > 1?}-->|yes|B["f(x[i])"]:::good\n  style A fill:#f00',
        '%% a comment\nA{"x #gt; 1?"}\nB["f(x[i])"]\n\nA -. "yes" .-> B\n',
        'subgraph one [Loop]\nA{"x > 1?"} == yes ==> B["f(x[i])"]\nend',
    ],
)
def test_the_ways_to_write_one_chart_agree(statements):
    chart = parse_chart(f"flowchart TD\n{statements}")
    assert chart.nodes == {"A": ("x > 1?", "diamond"), "B": ("f(x[i])", "box")}
    assert [link[:3] for link in chart.links] == [("A", "B", "yes")]


def test_chains_and_lists_of_nodes_are_all_linked():
    links = parse_chart("graph LR; a & b-->c --- d").links
    assert [link[:2] for link in links] == [("a", "c"), ("b", "c"), ("c", "d")]


def test_labels_stay_text():
    source = 'graph TD\nA["<script>alert(1)</script>"] --> B["σ \\N"] --> C["one<br>two"]'
    assert words_drawn(source) == ["<script>alert(1)</script>", "σ \\N", "one", "two"]
    assert "<script>" not in flowchart(source)


@pytest.mark.parametrize(
    "source",
    ["graph TD\nA -> B", "graph TD\nA[open --> B", "pie\n'a': 1", "graph TD\n" + "a-->b\n" * 151],
)
def test_what_isnt_understood_is_shown_as_text(source):
    assert flowchart(source).startswith("<pre>")


PIECES = ["A", "B", "-->", "--", "[", "]", '"', "{", "}", "|", "\n", " ", "&", "\\", "<b>", "end"]


@given(st.lists(st.sampled_from([*PIECES, "subgraph ", "\x00"]), max_size=12))
def test_any_text_gives_a_page_that_holds_its_source(pieces):
    assert "<pre>graph TD\n" in flowchart("graph TD\n" + "".join(pieces))


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=14))
def test_no_two_nodes_overlap_and_every_link_is_drawn(pairs):
    nodes = [Node("word " * n, "diamond" if n % 3 else "box") for n in range(8)]
    svg = draw(nodes, [Link(nodes[start], nodes[end], "yes", "-->") for start, end in pairs])
    assert svg.count("marker-end") == svg.count(">yes<") == len(pairs)
    for a, b in combinations(nodes, 2):
        assert 2 * abs(a.x - b.x) > a.width + b.width or 2 * abs(a.y - b.y) > a.height + b.height
