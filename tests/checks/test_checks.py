"""The code that goes out with every release."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from logitlab.checks import Checker, DataError, read_table
from logitlab.checks.values import decode, difference, encode

SHAPES = arrays.array_shapes(max_dims=3, max_side=3)
NUMBERS = arrays.arrays(st.sampled_from([float, np.float32, int, bool]), SHAPES)
VALUES = st.recursive(
    NUMBERS | st.floats() | st.integers(-9, 9) | st.text() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(st.text(), inner)
    ),
    max_leaves=5,
)


def kinds(value):
    if isinstance(value, dict):
        return {key: kinds(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(kinds, value))
    return (value.dtype, value.shape) if isinstance(value, np.ndarray) else type(value)


@given(VALUES)
def test_plain_data_survives_json(value):
    returned = decode(json.loads(json.dumps(encode(value))))
    np.testing.assert_equal(returned, value)
    assert kinds(returned) == kinds(value)


@given(SHAPES, SHAPES)
def test_shapes_are_never_broadcast(first, second):
    assert (difference(np.ones(first), np.ones(second), 0, 0) is None) == (first == second)


def test_a_constant_factor_is_named():
    expected = np.array([0.1, -0.2])
    assert difference(6 * expected, expected, 1e-6, 0).startswith("is 6 times too large")
    assert difference(-expected, expected, 1e-6, 0).startswith("has the wrong sign")


def stand_in(source, allowed=(), **settings):
    namespace = {"__name__": "__main__", "np": np}
    exec(source, namespace)
    checker = Checker(__file__, **settings)
    checker.exercise("earlier")
    checker.exercise("f", stand_ins=["scipy.special.expit"], allowed=allowed)
    return checker.stand_in("f", namespace)


def test_what_is_banned_is_the_assignments_own_setting():
    source = "from sklearn.linear_model import Ridge\ndef f(): return Ridge()"
    assert stand_in(source) == "sklearn.linear_model.Ridge"
    assert stand_in(source, stand_ins=[]) is None
    assert stand_in(source, allowed=["sklearn.linear_model"]) is None
    assert stand_in(source, allowed=["sklearn.metrics"])


@pytest.mark.parametrize(
    "source",
    [
        "from scipy.special import expit as e\ndef f(z): return e(z)",
        "from scipy.special import expit as f",
        "import scipy.special\ndef f(z): return scipy.special.expit(z)",
        "from scipy import special\nf = lambda z: special.expit(z)",
        "def f(z):\n    from scipy.special import expit\n    return expit(z)",
        "def f(z):\n    import scipy.special as s\n    return [s.expit(v) for v in z]",
        "def f(z):\n    from scipy.special import expit\n    return list(map(expit, z))",
        "def f(z):\n    import scipy\n    return scipy.special.expit(z)",
        "from scipy.special import expit\ndef g(z): return expit(z)\ndef f(z): return g(z)",
        "from scipy.special import expit\ndef f(z, g=expit): return g(z)",
        "from scipy.special import expit\ng = np.vectorize(expit)\ndef f(z): return g(z)",
        "def f(y, p):\n    from sklearn.metrics import log_loss\n    return log_loss(y, p)",
        "from sklearn.linear_model import LogisticRegression as L\n"
        "class f:\n    def train(self): self.model = L()",
        "from sklearn.linear_model import LogisticRegression as L\nm = L()\n"
        "def f(X): return m.fit(X)",
    ],
)
def test_ordinary_use_of_a_stand_in_is_found(source):
    assert stand_in(source)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")
def test_a_stand_in_is_found_behind_a_lazy_import():
    assert stand_in("lazy import sklearn.metrics as m\ndef f(y): return m.log_loss(y, y)")
    assert stand_in("lazy from sklearn.metrics import log_loss\ndef f(y): return log_loss(y, y)")
    assert stand_in("lazy import sklearn.metrics\ndef f(y): return y") is None


@pytest.mark.parametrize(
    "source",
    [
        "from scipy.special import expit\ndef f(z): return z\ncompared = expit(1) - f(1)",
        "def expit(z): return z\ndef f(z): return expit(z)",
        "def f(z):\n    'Not scipy.special.expit'\n    expit = z\n    return expit",
        "from scipy.special import expit as earlier\ndef f(z): return earlier(z)",
        "from scipy.special import expit\ndef earlier(z): return expit(z)\n"
        "def f(z): return earlier(z)",
        "from sklearn.feature_extraction.text import CountVectorizer\n"
        "def f(): return CountVectorizer()",
        "def f():\n    from sklearn.feature_extraction import text\n"
        "    return text.CountVectorizer()",
        "def f():\n    import sklearn.feature_extraction.text as t\n    return t.CountVectorizer()",
        "import scipy.special\ndef f(z): return scipy.special.xlogy(z, z)",
    ],
)
def test_honest_work_is_no_stand_in(source):
    assert stand_in(source) is None


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("f = expit(0)", True),
        ("a = expit(0)\nb = [a]\nf = b[0]\nprint(f)", True),
        ("f = {}\nf['w'] = expit(0)", True),
        ("f = []\nfor z in (0, 1):\n    f.append(expit(z))", True),
        ("f = expit(0)\nf += 1", True),
        ("f = expit(0)\nf = float(f)", True),
        ("def g(): return expit(0)\nf = g()", True),
        ("f = 0.5\nprint(f - expit(0))", False),
        ("theirs = expit(0)\nf = 0.5\nassert f == theirs", False),
        ("f = np.sqrt(0.25)\nnp.testing.assert_allclose(f, expit(0))", False),
        ("f = expit(0)\nprint(f)\nf = 0.5", False),
    ],
)
def test_a_value_may_be_compared_with_a_stand_in_but_not_come_from_one(cell, found):
    cell = f"from scipy.special import expit\n{cell}"
    assert bool(stand_in(f"{cell}\nIn = [{cell!r}]")) == found


COLUMNS = {"mass": float, "ClassId": bool}


@pytest.mark.parametrize(
    "text",
    [
        "mass,ClassId\n1.5,0\n2,1\n",
        "\ufeffMASS;Class Id\r\n1,5;0\r\n;\r\n2;1\r\n",
        'A title\n\n"ClassId"\t"mass"\tnote\n0\t 1.5\tx\n\n1\t2\t\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, newline="")
    table = read_table(tmp_path / "t.csv", COLUMNS)
    assert table.to_dict("list") == {"mass": [1.5, 2], "ClassId": [0, 1]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is missing"),
        (b" \n", "is empty"),
        (b"\xff\xfe\x00", "UTF-8"),
        (b"mass,ClassId\n", "no rows"),
        (b"mass\n1\n", "no column headed ClassId"),
        (b"mass,ClassId\n1,0\n2\n", "line 3: 1 values"),
        (b"mass,ClassId\nheavy,0\n", "line 2: mass is 'heavy'"),
        (b"mass;ClassId\n1,234;0\n", "line 2: mass is '1,234'"),
        (b"mass,ClassId\n1,2\n", "must be 0 or 1"),
    ],
)
def test_a_bad_table_is_refused_by_file_and_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(DataError, match=f"t.csv.*{cause}"):
        read_table(tmp_path / "t.csv", COLUMNS)
