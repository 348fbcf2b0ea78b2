"""The kinds of value that an answer can give: how each is stored, described and compared.

The visible check, hidden tests, the search and feedback all go through `KINDS`. A value leaves a
student's process as JSON, and `decode` builds nothing from it but data.
"""

import base64
import datetime
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import plots

NUMERIC_KINDS = "biuf"
SHOWN = 8
MOST_PARTS = 8
MOST_SPARSE_ROWS = 10**7
WHOLE = "Gives the right results"


@dataclass(frozen=True)
class Opaque:
    """Stands for a value of no known kind. It is equal to nothing."""

    kind: str


@dataclass(frozen=True)
class Form:
    """Stands for a value of which only the description is compared."""

    description: str


@dataclass
class Part:
    """A piece of a result that can be right by itself."""

    name: str
    got: Any
    expected: Any
    form: bool = False
    """Whether it could be right with none of the work done."""


def encode(value: Any) -> Any:
    """Return the value as data that fits in JSON."""
    if type(value) in (float, int, str):
        return value
    value = _simplified(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    kind = _kind_of(value)
    return {kind.tag: kind.encode(value)}


def decode(data: Any) -> Any:
    """Undo `encode`. Data that it didn't make raises a ValueError, TypeError or LookupError."""
    if isinstance(data, list):
        return [decode(item) if isinstance(item, list | dict) else item for item in data]
    if isinstance(data, dict):
        [(tag, stored)] = data.items()
        return _BY_TAG[tag].decode(stored)
    return data


def difference(got: Any, expected: Any, rtol: float, atol: float) -> str | None:
    """Return the rest of a sentence whose subject is the result, or None where the two agree."""
    got, expected = _simplified(got), _simplified(expected)
    kind = _kind_of(expected)
    if not kind.accepts(got):
        return f"is {describe(got)}, but should be {describe(expected)}"
    return kind.difference(got, expected, rtol, atol)


def parts(got: Any, expected: Any) -> list[Part]:
    """Split a comparison for part marks. The whole is right exactly when all its parts are."""
    found = _kind_of(expected).parts(got, expected)
    return found if 1 < len(found) <= MOST_PARTS else [Part(WHOLE, got, expected)]


def describe(value: Any) -> str:
    """Return what sort of value it is, such as "an array of shape (3,)"."""
    value = _simplified(value)
    return _kind_of(value).describe(value)


def brief(value: Any) -> str:
    """Return a short text of the value itself, or its description where that says more."""
    value = _simplified(value)
    return _kind_of(value).brief(value)


def numbers(value: Any) -> np.ndarray | None:
    """Return the numbers in a value as one flat array, or None where it has none."""
    found = [np.ravel(each) for each in _leaves(value) if NUMBERS.holds(each)]
    return np.concatenate(found).astype(float) if found else None


def uncomparable(value: Any) -> str | None:
    """Describe the first thing in a value that no result could be shown to equal."""
    if isinstance(value, plots.Plot) and not value.shows_data:
        return "a plot with no points, lines, bars or image"
    kind = _kind_of(value)
    if kind is UNKNOWN:
        return describe(value)
    return next(filter(None, map(uncomparable, kind.items(value))), None)


class Kind:
    """One kind of value. These defaults suit one that is compared with `==`."""

    tag = ""

    def holds(self, value: Any) -> bool:
        raise NotImplementedError

    def accepts(self, got: Any) -> bool:
        """Return whether a result is enough like this kind to compare the two in detail."""
        return self.holds(got)

    def encode(self, value: Any) -> Any:
        raise NotImplementedError

    def decode(self, stored: Any) -> Any:
        raise NotImplementedError

    def describe(self, value: Any) -> str:
        return _with_article(type(value).__name__)

    def brief(self, value: Any) -> str:
        return self.describe(value)

    def items(self, value: Any) -> Iterable[Any]:
        """Return the values that it holds."""
        return ()

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        return None if got == expected else f"is {brief(got)}, but should be {brief(expected)}"

    def parts(self, got: Any, expected: Any) -> list[Part]:
        return []


class Constants(Kind):
    """Text, True, False and None."""

    def holds(self, value: Any) -> bool:
        return value is None or isinstance(value, str | bool)

    def describe(self, value: Any) -> str:
        return {str: "a str", bool: "True or False"}.get(type(value), "None")

    def brief(self, value: Any) -> str:
        return repr(value)[:200]


class Numbers(Kind):
    """A number, or a numeric array."""

    tag = "array"

    def holds(self, value: Any) -> bool:
        if isinstance(value, np.ndarray):
            return value.dtype.kind in NUMERIC_KINDS
        return isinstance(value, int | float)

    def encode(self, value: Any) -> Any:
        return [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]

    def decode(self, stored: Any) -> Any:
        dtype, shape, content = stored
        if np.dtype(str(dtype)).kind not in NUMERIC_KINDS:
            raise ValueError("not a numeric array")
        return np.frombuffer(base64.b64decode(content), dtype).reshape(shape).copy()

    def describe(self, value: Any) -> str:
        is_array = isinstance(value, np.ndarray)
        return f"an array of shape {value.shape}" if is_array else "a single number"

    def brief(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            return brief(value.tolist())
        return f"{value:.6g}" if isinstance(value, float) else repr(value)[:200]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        if np.shape(got) != np.shape(expected):
            return f"is {describe(got)}, but should be {describe(expected)}"
        got, expected = np.asarray(got), np.asarray(expected)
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
        about = "about " if ((target != expected) & ~np.isnan(ours)).any() else ""
        values = f"{brief(got)}, but should be {about}{brief(target)}"
        if got.size > 2 * SHOWN or max(got.shape, default=0) > SHOWN:
            wrong = ~np.isclose(theirs, ours, rtol, atol, equal_nan=True)
            at = tuple(np.argwhere(wrong)[0].tolist())
            first, right = brief(got[at].item()), brief(target[at].item())
            values = f"{first} at {list(at)}, but should be {right}"
        if np.isfinite([ours, theirs]).all() and np.count_nonzero(target) > 1:
            factor = float(np.vdot(theirs, ours) / np.vdot(ours, ours))
            if factor and np.allclose(theirs, factor * ours, min(rtol, 0.005), min(atol, 1e-6)):
                if np.isclose(factor, -1):
                    return f"has the wrong sign: it is {values}"
                if 1.01 < factor < 1e6:
                    return f"is {factor:.3g} times too large: {values}"
                if 1e-6 < factor < 0.99:
                    return f"is {1 / factor:.3g} times too small: {values}"
        return f"is {values}"


class Sequences(Kind):
    """Lists and tuples, either of which will do for the other."""

    tag = "tuple"

    def holds(self, value: Any) -> bool:
        return isinstance(value, list | tuple)

    def encode(self, value: Any) -> Any:
        return encode(list(value))

    def decode(self, stored: Any) -> Any:
        return tuple(decode(list(stored)))

    def brief(self, value: Any) -> str:
        return f"[{_listed(value)}]" if isinstance(value, list) else f"({_listed(value)})"

    def items(self, value: Any) -> Iterable[Any]:
        return value

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        both = f"is {brief(got)}, but should be {brief(expected)}"
        if len(got) != len(expected):
            is_long = max(len(got), len(expected)) > SHOWN
            return f"has {len(got)} entries, but should have {len(expected)}" if is_long else both
        agree = True
        for index, pair in enumerate(zip(got, expected, strict=True)):
            if text := difference(*pair, rtol, atol):
                if index >= SHOWN or not all(map(np.isscalar, pair)):
                    return f"has an item [{index}] that {text}"
                agree = False
        return None if agree else both

    def parts(self, got: Any, expected: Any) -> list[Part]:
        """Split a tuple into several results. A list is one."""
        if not isinstance(expected, tuple):
            return []
        fits = self.holds(got) and len(got) == len(expected)
        return [
            Part(f"Result {index + 1} is right", *((got[index], item) if fits else (got, expected)))
            for index, item in enumerate(expected)
        ]


class Dicts(Kind):
    tag = "dict"

    def holds(self, value: Any) -> bool:
        return isinstance(value, Mapping)

    def encode(self, value: Any) -> Any:
        return [[encode(key), encode(item)] for key, item in value.items()]

    def decode(self, stored: Any) -> Any:
        return dict(decode(list(stored)))

    def brief(self, value: Any) -> str:
        shown = [f"{brief(key)}: {brief(item)}" for key, item in list(value.items())[:SHOWN]]
        return f"{{{', '.join(shown)}{', …' if len(value) > SHOWN else ''}}}"

    def items(self, value: Any) -> Iterable[Any]:
        return [*value.values(), *(key for key in value if isinstance(key, Opaque))]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        if got.keys() != expected.keys():
            return f"has the keys {brief(list(got))}, but should have {brief(list(expected))}"
        for key, item in expected.items():
            if text := difference(got[key], item, rtol, atol):
                return f"has an item [{brief(key)}] that {text}"
        return None

    def parts(self, got: Any, expected: Any) -> list[Part]:
        theirs = got if self.holds(got) else {}
        found = [
            Part(
                f"{brief(key)} is right",
                *((theirs[key], item) if key in theirs else (got, expected)),
            )
            for key, item in expected.items()
        ]
        keys = set(theirs) if self.holds(got) else None
        return [*found, Part("Has the right keys", keys, set(expected), form=True)]


class Sets(Kind):
    tag = "set"

    def holds(self, value: Any) -> bool:
        return isinstance(value, set | frozenset)

    def encode(self, value: Any) -> Any:
        return [isinstance(value, frozenset), sorted(map(encode, value), key=repr)]

    def decode(self, stored: Any) -> Any:
        is_frozen, members = decode(list(stored))
        return frozenset(members) if is_frozen else set(members)

    def describe(self, value: Any) -> str:
        return "a set"

    def brief(self, value: Any) -> str:
        return f"{{{_listed(sorted(value, key=brief))}}}" if value else "set()"

    def items(self, value: Any) -> Iterable[Any]:
        return value

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        extra, missing = sorted(got - expected, key=brief), sorted(expected - got, key=brief)
        # Numbers that differ only in their last digits are the same member.
        if not difference(extra, missing, rtol, atol):
            return UNKNOWN.difference(got, expected, rtol, atol) if uncomparable(got) else None
        if missing:
            return f"is missing {_listed(missing)}"
        return f"holds {_listed(extra)}, which it shouldn't"


class Dates(Kind):
    tag = "date"

    def holds(self, value: Any) -> bool:
        return isinstance(value, datetime.date)

    def encode(self, value: Any) -> Any:
        return value.isoformat()

    def decode(self, stored: Any) -> Any:
        return (datetime.datetime if "T" in stored else datetime.date).fromisoformat(stored)

    def brief(self, value: Any) -> str:
        return str(value).removesuffix(" 00:00:00")


class Series(Kind):
    """A Series. Its labels and values count, in order. Its name and its dtype don't."""

    tag = "Series"

    def holds(self, value: Any) -> bool:
        return _is_from(value, "pandas", "Series")

    def encode(self, value: Any) -> Any:
        return [encode(_cells(value.index)), encode(_cells(value))]

    def decode(self, stored: Any) -> Any:
        import pandas as pd

        labels, cells = decode(list(stored))
        return pd.Series(cells, pd.Index(labels))

    def items(self, value: Any) -> Iterable[Any]:
        return [_cells(value)]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        return _row_difference(got, expected, rtol, atol) or _cell_difference(
            got, expected, rtol, atol
        )

    def parts(self, got: Any, expected: Any) -> list[Part]:
        ours = _with_rows_of(expected, got) if self.holds(got) else got
        labels = _blanked(got) if self.holds(got) else got
        return [
            Part("Has the right values", ours, expected),
            Part("Has the right labels", labels, _blanked(expected), form=True),
        ]


class Tables(Kind):
    """A DataFrame. Its labels and the order of its rows count, but not that of its columns."""

    tag = "DataFrame"

    def holds(self, value: Any) -> bool:
        return _is_from(value, "pandas", "DataFrame")

    def encode(self, value: Any) -> Any:
        return encode([_cells(value.index), list(value.columns), *self.items(value)])

    def decode(self, stored: Any) -> Any:
        import pandas as pd

        labels, names, *columns = decode(list(stored))
        table = pd.DataFrame(dict(enumerate(columns)), pd.Index(labels))
        return table.set_axis(pd.Index(names), axis=1)

    def items(self, value: Any) -> Iterable[Any]:
        return [_cells(column) for _, column in value.items()]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        ours, theirs = _columns(expected), _columns(got)
        if misnamed := _misnamed(got, expected, rtol, atol):
            wrong, right = _named("column", [*misnamed.values()]), _named("name", [*misnamed])
            return f"has the right values in the {wrong}, which should have the {right}"
        if missing := [name for name in ours if name not in theirs]:
            return f"is missing the {_named('column', missing)}"
        if extra := [name for name in theirs if name not in ours]:
            return f"has the {_named('column', extra)}, which it shouldn't"
        if rows := _row_difference(got, expected, rtol, atol):
            return rows
        for name, column in ours.items():
            if text := _cell_difference(theirs[name], column, rtol, atol):
                return f"has a column `{name[0]}` that {text}"
        return None

    def parts(self, got: Any, expected: Any) -> list[Part]:
        theirs = _columns(_with_rows_of(expected, got)) if self.holds(got) else {}
        for right, wrong in _misnamed(got, expected, 1e-5, 1e-8).items() if theirs else ():
            theirs[right] = theirs[wrong].rename(right[0])
        found = [
            Part(
                f"Has the right values for `{name[0]}`",
                *(
                    (theirs[name].to_frame(), column.to_frame())
                    if name in theirs
                    else (got, expected)
                ),
            )
            for name, column in _columns(expected).items()
        ]
        layout = _blanked(got) if self.holds(got) else got
        return [
            *found,
            Part("Has the right rows and columns", layout, _blanked(expected), form=True),
        ]


class SparseMatrices(Kind):
    """A sparse matrix, in any of SciPy's formats."""

    tag = "sparse"

    def holds(self, value: Any) -> bool:
        sparse = sys.modules.get("scipy.sparse")
        return bool(sparse and sparse.issparse(value) and value.dtype.kind in NUMERIC_KINDS)

    def encode(self, value: Any) -> Any:
        entries = value.tocsr().tocoo()
        return encode([entries.shape, entries.data, entries.coords])

    def decode(self, stored: Any) -> Any:
        from scipy import sparse

        shape, data, places = decode(list(stored))
        if shape[0] > MOST_SPARSE_ROWS:
            raise ValueError("too many rows")
        return sparse.csr_array((data, places), shape)

    def describe(self, value: Any) -> str:
        return f"a sparse matrix of shape {value.shape}"

    def items(self, value: Any) -> Iterable[Any]:
        return [value.tocsr().data]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        if got.shape != expected.shape:
            return f"is {describe(got)}, but should be {describe(expected)}"
        theirs, ours = (each.tocsr().astype(float) for each in (got, expected))
        excess = (abs(theirs - ours) - rtol * abs(ours)).tocoo()
        for index in np.flatnonzero(~(excess.data <= atol)):
            at = tuple(int(axis[index]) for axis in excess.coords)
            first, right = float(theirs[at]), float(ours[at])
            if difference(first, right, rtol, atol):
                return f"is {brief(first)} at {list(at)}, but should be {brief(right)}"
        return None


class Plots(Kind):
    """What a reader sees in a figure. See plots.py."""

    tag = "plot"

    def holds(self, value: Any) -> bool:
        return isinstance(value, plots.Plot)

    def encode(self, value: Any) -> Any:
        return encode([vars(panel) for panel in value.panels])

    def decode(self, stored: Any) -> Any:
        return plots.Plot([plots.Panel(**panel).checked() for panel in decode(list(stored))])

    def describe(self, value: Any) -> str:
        return "a plot"

    def items(self, value: Any) -> Iterable[Any]:
        return [[p.points, p.lines, p.images, [bar[1] for bar in p.bars]] for p in value.panels]

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        return plots.difference(got, expected, rtol, atol)

    def parts(self, got: Any, expected: Any) -> list[Part]:
        return [
            Part(f"Shows the right {aspect}", got, only, form=aspect == "labels")
            for aspect, only in plots.aspects(expected).items()
        ]


class Forms(Kind):
    tag = "form"

    def holds(self, value: Any) -> bool:
        return isinstance(value, Form)

    def accepts(self, got: Any) -> bool:
        return True

    def encode(self, value: Any) -> Any:
        return value.description

    def decode(self, stored: Any) -> Any:
        return Form(str(stored))

    def describe(self, value: Any) -> str:
        return value.description

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        return super().difference(Form(describe(got)), expected, rtol, atol)


class Unknown(Kind):
    tag = "opaque"

    def holds(self, value: Any) -> bool:
        return True

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return f"array of {value.dtype}s"
        return value.kind if isinstance(value, Opaque) else type(value).__name__

    def decode(self, stored: Any) -> Any:
        return Opaque(str(stored))

    def describe(self, value: Any) -> str:
        return _with_article(self.encode(value))

    def difference(self, got: Any, expected: Any, rtol: float, atol: float) -> str | None:
        return f"can't be compared with {uncomparable(expected)}"


CONSTANTS, NUMBERS, UNKNOWN = Constants(), Numbers(), Unknown()
KINDS = (
    *(CONSTANTS, NUMBERS, Sequences(), Dicts(), Sets(), Dates()),
    *(Series(), Tables(), SparseMatrices(), Plots(), Forms(), UNKNOWN),
)
_BY_TAG = {kind.tag: kind for kind in KINDS if kind.tag}


def _kind_of(value: Any) -> Kind:
    if type(value) in (float, int):
        return NUMBERS
    return next(kind for kind in KINDS if kind.holds(value))


def _simplified(value: Any) -> Any:
    """Turn a library's value into the built-in one, or the plot, that says the same."""
    if type(value) in (float, int, str, dict):
        return value
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "M":
            value = value.astype("datetime64[us]")
        if value.ndim == 0:
            value = float(value) if isinstance(value, np.floating) else value.item()
        elif value.dtype.kind in "UOM":
            value = value.tolist()
        return plots.read_plot(value) or value
    if _is_from(value, "pandas", "Index") or _is_from(
        value, "pandas.api.extensions", "ExtensionArray"
    ):
        return _simplified(value.to_numpy()) if value.dtype.kind in NUMERIC_KINDS else list(value)
    if any(_is_from(value, "pandas", name) for name in ("Interval", "Period", "Timedelta")):
        return str(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return list(value) if isinstance(value, range) else plots.read_plot(value) or value


def _is_from(value: Any, module: str, name: str) -> bool:
    """Do what `isinstance` does, without importing a library that nobody has used."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _leaves(value: Any) -> Iterator[Any]:
    yield value
    for item in _kind_of(value).items(value):
        yield from _leaves(item)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[:1] in 'aeiou' else 'a'} {noun}"


def _listed(items: Any) -> str:
    shown = ", ".join(map(brief, items[:SHOWN]))
    return f"{shown}, …" if len(items) > SHOWN else shown


def _named(noun: str, columns: list[tuple[Any, int]]) -> str:
    names = ", ".join(f"`{str(name)[:40]}`" for name, _ in columns[:SHOWN])
    return f"{noun}s {names}" if len(columns) > 1 else f"{noun} {names}"


def _cells(column: Any) -> Any:
    """Return a column or an index as a numeric array, or as a list with None for each gap."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMERIC_KINDS:
        return column.to_numpy()
    return [None if isinstance(c, float) and c != c else _simplified(c) for c in column]


def _columns(table: Any) -> dict[tuple[Any, int], Any]:
    """Return the columns by name, and by how many earlier ones have the same name."""
    seen: dict[Any, int] = {}
    columns = {}
    for name, column in table.items():
        seen[name] = seen.get(name, -1) + 1
        columns[name, seen[name]] = column
    return columns


def _misnamed(got: Any, expected: Any, rtol: float, atol: float) -> dict[Any, Any]:
    """Return, for each missing column, an unwanted one that holds its values."""
    if len(got) != len(expected) or got.columns.equals(expected.columns):
        return {}
    ours, theirs, found = _columns(expected), _columns(_with_rows_of(expected, got)), {}
    spare = [name for name in theirs if name not in ours]
    for right in (name for name in ours if name not in theirs):
        same = (n for n in spare if not _cell_difference(theirs[n], ours[right], rtol, atol))
        if wrong := next(same, None):
            found[right] = spare.pop(spare.index(wrong))
    return found


def _as_list(column: Any) -> list[Any]:
    """Return a form in which 1 equals 1.0 and True, and one missing value equals another."""
    cells = _cells(column)
    if isinstance(cells, np.ndarray):
        cells = cells.tolist()
    return [float("nan") if c is None else int(c) if isinstance(c, bool) else c for c in cells]


def _row_difference(got: Any, expected: Any, rtol: float, atol: float) -> str | None:
    if len(got) != len(expected):
        return f"has {len(got)} rows, but should have {len(expected)}"
    theirs, ours = _as_list(got.index), _as_list(expected.index)
    if got.index.equals(expected.index) or not difference(theirs, ours, rtol, atol):
        return None
    if sorted(map(brief, theirs)) == sorted(map(brief, ours)):
        return f"has its rows in the order {brief(theirs)}, but should have {brief(ours)}"
    return f"has rows that are labelled {brief(theirs)}, but should be labelled {brief(ours)}"


def _cell_difference(got: Any, expected: Any, rtol: float, atol: float) -> str | None:
    """Describe how two columns with the same rows differ."""
    theirs, ours = _cells(got), _cells(expected)
    rows: Iterable[int] = range(len(ours))
    if isinstance(theirs, np.ndarray) and isinstance(ours, np.ndarray):
        close = np.isclose(theirs.astype(float), ours.astype(float), rtol, atol, equal_nan=True)
        if close.all():
            return None
        rows = np.flatnonzero(~close)[:1].tolist()
    theirs, ours = _as_list(got), _as_list(expected)
    for row in rows:
        if difference(theirs[row], ours[row], rtol, atol):
            label = brief(_simplified(expected.index[row]))
            return f"is {brief(theirs[row])} in the row {label}, but should be {brief(ours[row])}"
    return None


def _blanked(table: Any) -> Any:
    """Return a table or a series with its labels, and the same value in every cell."""
    return table.isna() & False


def _with_rows_of(expected: Any, got: Any) -> Any:
    """Return the result with the right labels and order, if its rows match the right ones."""
    if len(got) != len(expected):
        return got
    if got.index.is_unique and set(got.index) == set(expected.index):
        return got.loc[list(expected.index)]
    return got.set_axis(expected.index)
