"""Working an answer that is a value out again, by the student's own code, on other data."""

import contextlib
from typing import Any

import numpy as np
from IPython.utils.capture import capture_output

from .lineage import Lineage
from .values import encode
from .watch import Notebook, restore, seed_generators


def rerun(nb: Notebook, *names: str, **changed: np.ndarray) -> tuple[Any, ...]:
    """Return what these variables would hold had the given arrays been the `changed` ones.

    The notebook's own variables are left as they were.
    """
    return _replay(nb, Lineage(vars(nb), names), names, changed)


def depends_on(nb: Notebook, *names: str, **changed: np.ndarray) -> bool:
    """Whether these variables would come out differently with the `changed` arrays."""
    lineage = Lineage(vars(nb), names)
    if not lineage.reads & changed.keys():
        return False
    # Both are run afresh, as a random start would differ from the notebook's own.
    usual, other = (encode(_replay(nb, lineage, names, each)) for each in ({}, changed))
    return repr(usual) != repr(other)


def _replay(
    nb: Notebook, lineage: Lineage, names: tuple[str, ...], changed: dict[str, np.ndarray]
) -> tuple[Any, ...]:
    namespace = vars(nb)
    before = dict(namespace)
    originals: dict[str, Any] = {}
    try:
        namespace |= changed
        seed_generators(0)
        with capture_output():
            for statement in lineage.statements:
                # A line that fails didn't stop the notebook's later cells either.
                with contextlib.suppress(Exception, SystemExit):
                    exec(statement.code, namespace)
                    for name in statement.replaces & changed.keys():
                        originals.setdefault(name, namespace[name])
                    # Data that is loaded again, under any name, is changed again.
                    for name in statement.replaces:
                        for given, new in changed.items():
                            if _is_same(namespace[name], originals.get(given, before.get(given))):
                                namespace[name] = new
                                break
        return tuple(getattr(nb, name) for name in names)
    finally:
        restore(namespace, before)


def _is_same(value: Any, original: Any) -> bool:
    return isinstance(value, np.ndarray) and np.array_equal(value, original)
