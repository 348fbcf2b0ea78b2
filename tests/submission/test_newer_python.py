import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.submission.newer_python import backport, newer_features

on_3_11 = pytest.mark.skipif(sys.version_info >= (3, 12), reason="This Python has the features")
NAMES = {"d": {"a": 1.5, "it's": 2, "}": 3}, "w": 6}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ('f"{d["a"]:.2f} {{x}}"', "1.50 {x}"),
        ("f'{d['a']!r:>{w}}' 'b'", "   1.5b"),
        ('''f"it's {d["it's"]} {d["}"]}"''', "it's 2 3"),
        (r'f"{"\n".join(["a", "#"])}\n"', "a\n#\n"),
        (r'rf"\d{d["a"] != 1}"', r"\dTrue"),
        ('f"{f"{w:02}"} {f"{d["a"]}"}"', "06 1.5"),
        ('f"{w +  # The width.\n 1}" + str(d["a"])', "71.5"),
    ],
)
def test_an_f_string_gives_what_a_newer_python_gives(source, value):
    names = dict(NAMES)
    rewritten = backport(f"# It's below.\nresult = {source}\nlast = 1")
    exec(rewritten, names)
    assert names["result"] == value and not newer_features(rewritten)
    assert rewritten.count("\n") == source.count("\n") + 2


@given(st.text(), st.sampled_from("'\""))
def test_any_string_keeps_its_value_inside_an_f_string(text, quote):
    assert eval(backport(f"f{quote}{{ {text!r} }}{quote}")) == text


@given(st.lists(st.sampled_from(['f"', "f'", *"\"'{}[]:!#\\\n x", '"""']), max_size=12))
def test_any_text_is_read_and_keeps_its_lines(pieces):
    source = "".join(pieces)
    assert backport(source).count("\n") == source.count("\n")
    assert all("Python 3.1" in feature for feature in newer_features(source))


@on_3_11
@pytest.mark.parametrize(
    ("source", "version"),
    [
        ("type Rows = list[float]", "3.12"),
        ("from itertools import chain, batched", "3.12"),
        ('f"{f"{f"{w}"}"}"', "3.12"),
        ("def g(a):\n    return math.fma(a, a, a)", "3.13"),
        ("try: pass\nexcept KeyError, ValueError: pass", "3.14"),
        ('print(t"{w}")', "3.14"),
        ("lazy import math", "3.15"),
        ("flat = [*row for row in rows]", "3.15"),
        ("low = math.fmin(a, b)", "3.15"),
    ],
)
def test_other_new_features_are_named(source, version):
    [feature] = newer_features(backport(source))
    assert version in feature


@pytest.mark.parametrize(
    "source",
    [
        'f"{w"',
        'f"{w +}"',
        'f"{}"',
        "def g[x]:\n    pass",
        "# math.fma\n1",
        'print("at t", w',
        "it's",
    ],
)
def test_a_plain_mistake_is_left_as_it_is(source):
    assert backport(source) == source and not newer_features(source)
