"""Credit for working that is right as far as it goes."""

import numpy as np
import pytest

from logitlab.checks.watch import Notebook
from logitlab.marking.probes import detached
from logitlab.marking.working import any_match, values_held

X = np.array([1.0, 2.0, 4.0])


def works_out(body, wanted):
    namespace = {"np": np}
    exec(f"def helper(x):\n    return x\ndef answer(x):\n    {body}", namespace)
    found = detached(values_held.__code__)(Notebook(namespace), "answer", (X,))
    return any_match(found, [wanted])


@pytest.mark.parametrize(
    "body",
    [
        "return 2 * x",
        "return 1, {'doubled': [2, 4, 8]}",
        "doubled = 2 * x[:, None]",
        "doubled = 2 * x; raise NotImplementedError()",
        "print(helper(2 * x))",
    ],
)
def test_a_value_counts_wherever_the_answer_holds_it(body):
    assert works_out(body, 2 * X)


@pytest.mark.parametrize("body", ["pass", "return 3 * x", "return 2.0", "return [[2], 'a', None]"])
def test_other_values_do_not_count(body):
    assert not works_out(body, 2 * X)


@pytest.mark.parametrize("reply", [None, "text", [None, [2, 4, 8]], {"a": 1}])
def test_a_malformed_reply_matches_nothing(reply):
    assert not any_match(reply, [2 * X])
