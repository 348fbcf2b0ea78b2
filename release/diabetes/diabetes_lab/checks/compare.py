"""How a result differs from the expected one: its type, then its shape, then its values."""

from typing import Any

import numpy as np

from .plain import Opaque

SHOWN = 8


def difference(got: Any, expected: Any, rtol: float, atol: float) -> str | None:
    """The rest of a sentence whose subject is the result, or None where the two agree."""
    if isinstance(expected, bool):
        return None if got is expected else "doesn't hold"
    if isinstance(expected, dict):
        if not isinstance(got, dict):
            return f"is {describe(got)}, but should be a dict"
        if got.keys() != expected.keys():
            return f"has the keys {list(got)}, but should have {list(expected)}"
        return difference([got[key] for key in expected], list(expected.values()), rtol, atol)
    if isinstance(expected, list | tuple):
        if not isinstance(got, list | tuple):
            return f"is {describe(got)}, but should be a {type(expected).__name__}"
        if len(got) == len(expected) and not any(
            difference(*pair, rtol, atol) for pair in zip(got, expected, strict=True)
        ):
            return None
        if len(got) != len(expected) and max(len(got), len(expected)) > SHOWN:
            return f"has {len(got)} entries, but should have {len(expected)}"
        for index, pair in enumerate(zip(got, expected, strict=False)):
            is_plain = index < SHOWN and np.isscalar(pair[1]) and np.isscalar(pair[0])
            if (
                not is_plain
                and len(got) == len(expected)
                and (text := difference(*pair, rtol, atol))
            ):
                return f"has an item [{index}] that {text}"
        return f"is {brief(got)}, but should be {brief(expected)}"
    if not isinstance(expected, np.ndarray | int | float):
        return None if repr(got) == repr(expected) else f"is {brief(got)}, not {brief(expected)}"
    if not isinstance(got, np.ndarray | int | float) or np.shape(got) != np.shape(expected):
        return f"is {describe(got)}, but should be {describe(expected)}"
    return _number_difference(np.asarray(got), np.asarray(expected), rtol, atol)


def _number_difference(
    got: np.ndarray, expected: np.ndarray, rtol: float, atol: float
) -> str | None:
    if got.ndim and expected.dtype.kind in "iu" and got.dtype.kind not in "iu":
        return f"holds {got.dtype} values, but should hold integers"
    ours, theirs = expected.astype(float), got.astype(float)
    with np.errstate(invalid="ignore", over="ignore"):
        # The usual case, in a fifth of allclose's time. Infinities and NaN fall through to it.
        close = (abs(theirs - ours) < atol + rtol * abs(ours)).all()
    if close or np.allclose(theirs, ours, rtol, atol, equal_nan=True):
        return None
    # Digits below the tolerance belong to the reference's epsilon, and aren't asked for.
    target = np.where(np.abs(expected) < atol, 0, expected)
    values = (
        f"{brief(got)}, but should be {'about ' * bool((target != expected).any())}{brief(target)}"
    )
    if got.size > 2 * SHOWN or max(got.shape, default=0) > SHOWN:
        at = tuple(np.argwhere(~np.isclose(theirs, ours, rtol, atol, equal_nan=True))[0].tolist())
        values = f"{brief(got[at].item())} at {list(at)}, but should be {brief(target[at].item())}"
    if np.isfinite([ours, theirs]).all() and np.count_nonzero(target) > 1:
        factor = float(np.vdot(theirs, ours) / np.vdot(ours, ours))
        if factor and np.allclose(theirs, factor * ours, rtol, atol):
            if np.isclose(factor, -1):
                return f"has the wrong sign: it is {values}"
            if 1.01 < factor < 1e6:
                return f"is {factor:.3g} times too large: {values}"
            if 1e-6 < factor < 0.99:
                return f"is {1 / factor:.3g} times too small: {values}"
    return f"is {values}"


def describe(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, int | float):
        return "a single number"
    kind = value.kind if isinstance(value, Opaque) else type(value).__name__
    return f"{'an' if kind[:1] in 'aeiou' else 'a'} {kind}"


def brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = [brief(item) for item in value[:SHOWN]] + ["…"] * (len(value) > SHOWN)
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(items))
    if isinstance(value, Opaque):
        return describe(value)
    return f"{value:.6g}" if isinstance(value, float) else repr(value)[:200]
