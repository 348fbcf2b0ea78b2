"""Which cells may run in the state that earlier tests still need."""

import pytest

from logitlab.runners.sandbox.harmless import is_harmless

NOTEBOOK = """
import os
import numpy as np
given = np.arange(3.0)
given.flags.writeable = False
own, history, rate = np.zeros(3), [], 0.1
def step(x): return x - rate * np.exp(x)
def record(x): history.append(x)
def train(x): return [record(each) for each in x]
def remembering(x, memory=[]): memory.append(x)
"""


def verdict(cell):
    namespace = {}
    exec(NOTEBOOK, namespace)
    needed = set(namespace)
    exec("later = []", namespace)
    return is_harmless(cell, namespace, needed)


@pytest.mark.parametrize(
    "cell",
    [
        "print(step(given).shape)",
        "trial = np.ones(2)\ntrial[0] = 5\ntrial += rate",
        "import math\nmath.exp(-2)",
        "print(left_over)",
        "later.append(np.array([1]))",
    ],
)
def test_a_calculation_is_harmless(cell):
    assert verdict(cell)


@pytest.mark.parametrize(
    "cell",
    [
        "own += 1",
        "history.clear()",
        "train(given)",
        "remembering(1)",
        "np.exp = abs",
        "step.__defaults__ = (1,)",
        "given.setflags(write=True)",
        "globals()['history'].clear()",
        "os.chdir('..')",
        "import sys\nsys.setrecursionlimit(50)",
        "%run other.py",
    ],
)
def test_whatever_could_alter_an_object_is_not(cell):
    assert not verdict(cell)
