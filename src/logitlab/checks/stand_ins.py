"""Finding a library routine that an answer calls in place of doing the exercise.

This follows the names in compiled code. It catches ordinary use, not concealment.
"""

import ast
import contextlib
import dis
import functools
import inspect
import re
import sys
import sysconfig
import types
from collections.abc import Collection, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .lineage import Lineage, defining_cell

# What an assignment bans, and lets through, unless its `Checker` says otherwise.
LIBRARIES = ("sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "scipy.optimize")
TEXT_TOOLS = ("CountVectorizer", "ENGLISH_STOP_WORDS", "get_stop_words", "NotFittedError")


def find_stand_in(
    namespace: dict[str, Any],
    names: Collection[str],
    banned: Collection[str],
    allowed: Collection[str],
    skip: Collection[str],
) -> str | None:
    """Return the first banned routine that `names` use, leaving out the answers in `skip`."""
    routines = {id(found): name for name in banned if (found := _lookup(name)) is not None}
    queue = [_answer(namespace, name) for name in names]
    visible = {name: value for name, value in namespace.items() if name not in skip}
    seen: dict[int, Any] = {}
    while queue:
        item = queue.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, Imported):
            name = str(item)
        elif isinstance(item, ModuleType):
            name = item.__name__
        elif isinstance(item, CodeType) or _is_own(item, namespace):
            queue += _parts(item, namespace, visible)
            continue
        else:
            queue += _wrapped(item)
            name = routines.get(id(item)) or _origin(item)
        if any(f"{name}.".startswith(f"{prefix}.") for prefix in banned) and not any(
            f".{part}." in f".{name}." for part in allowed
        ):
            return ".".join(part for part in name.split(".") if not part.startswith("_"))
    return None


class Imported(str):
    """The dotted name of something that a function imports for itself."""


def _answer(namespace: dict[str, Any], name: str) -> Any:
    """Return a function or class as it is, and for a variable the code that assigned it."""
    value = namespace.get(name)
    if callable(value):
        return value
    # Only its own cell, as a given cell above may use whatever it likes.
    cell = {"In": [defining_cell(namespace, [name]) or ""]}
    statements = [each.tree for each in Lineage(namespace | cell, [name]).statements]
    # A cell that Python can parse but not compile never ran.
    with contextlib.suppress(SyntaxError):
        return compile(ast.Module(statements, []), "<cell>", "exec")
    return None


def _is_own(item: Any, namespace: dict[str, Any]) -> bool:
    if not isinstance(item, FunctionType | type):
        return False
    if item.__module__ == namespace.get("__name__"):
        return True
    file = getattr(sys.modules.get(item.__module__), "__file__", None)
    return file is not None and _is_handed_in(Path(file).absolute())


def _is_handed_in(module: Path) -> bool:
    """Whether it lies in the notebook's folder, outside the support package and any environment."""
    if not module.is_relative_to(Path.cwd()) or module.is_relative_to(sysconfig.get_path("stdlib")):
        return False
    folders = module.relative_to(Path.cwd()).parts
    in_support = sys.modules.get(f"{folders[0]}.checks") is sys.modules[__name__.rpartition(".")[0]]
    return not in_support and "site-packages" not in folders


def _parts(item: Any, namespace: dict[str, Any], visible: dict[str, Any]) -> list[Any]:
    if isinstance(item, CodeType):
        return list(_used(item, visible, {}))
    if isinstance(item, type):
        return [*vars(item).values(), *item.__bases__]
    closure = inspect.getclosurevars(item).nonlocals.values() if item.__closure__ else ()
    scope = visible if item.__globals__ is namespace else item.__globals__
    return [*_used(item.__code__, scope, {}), *(item.__defaults__ or ()), *closure]


def _wrapped(item: Any) -> list[Any]:
    if isinstance(item, functools.partial):
        return [item.func]
    inner = ("pyfunc", "__wrapped__", "__func__")
    return [inspect.getattr_static(item, name, None) for name in inner]


def _used(code: CodeType, scope: dict[str, Any], imported: dict[str, Any]) -> Iterator[Any]:
    """Yield what each chain such as `scipy.special.expit` in the code refers to."""
    imported = dict(imported)
    current: Any = None
    module = ""
    for op in _instructions(code):
        if op.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(current, Imported):
            current = Imported(f"{current}.{op.argval}")
        elif op.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(current, ModuleType):
            current = getattr(current, op.argval, None)
        elif op.opname == "IMPORT_NAME":
            module = op.argval
            current = Imported(module.partition(".")[0])
        elif op.opname == "IMPORT_FROM":
            # `import a.b as c` also compiles to this, with the last part of the name.
            whole = module.endswith(f".{op.argval}")
            current = Imported(module if whole else f"{module}.{op.argval}")
        elif op.opname.startswith("STORE_") and isinstance(current, Imported):
            imported[op.argval] = current
            current = None
        elif op.opname not in ("EXTENDED_ARG", "SWAP", "POP_TOP"):
            if isinstance(current, Imported):
                yield _lookup(current)
            yield current
            current = None
            if op.opname.startswith(("LOAD_GLOBAL", "LOAD_NAME")):
                current = imported.get(op.argval, _resolved(scope.get(op.argval)))
            elif op.opname.startswith(("LOAD_FAST", "LOAD_DEREF")):
                current = imported.get(op.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _used(constant, scope, imported)


def _resolved(value: Any) -> Any:
    """Return what a `lazy import` stands for, or any other value as it is."""
    if type(value) is getattr(types, "LazyImportType", None):
        with contextlib.suppress(Exception):  # The answer's own run then reports it.
            return value.resolve()
    return value


@functools.lru_cache(maxsize=256)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    """Return the code's instructions. Python 3.13 joins some in pairs, which are split again."""
    single = []
    for op in dis.get_instructions(code):
        parts = re.findall("(?:LOAD|STORE)_FAST", op.opname)
        if len(parts) == 2:
            pairs = zip(parts, op.argval, strict=True)
            single += [op._replace(opname=part, argval=name) for part, name in pairs]
        else:
            single.append(op)
    return single


def _origin(item: Any) -> str:
    owner = item if isinstance(item, FunctionType | type) or inspect.ismethod(item) else type(item)
    return f"{owner.__module__}.{owner.__qualname__}"


def _lookup(dotted: str) -> Any:
    """Return the object with this name, if its module is already loaded."""
    module, _, name = dotted.rpartition(".")
    return vars(sys.modules[module]).get(name) if module in sys.modules else None
