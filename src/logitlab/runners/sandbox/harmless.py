"""Telling, before a cell runs, that it can alter no object which an earlier test needs."""

import dis
import warnings
from collections.abc import Container
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

CALCULATORS = ("numpy", "math")
BACK_DOORS = {"__import__", "delattr", "eval", "exec", "globals", "setattr", "setflags", "vars"}


def is_harmless(source: str, namespace: dict[str, Any], needed: Container[str]) -> bool:
    """`needed` has the names that waiting tests saw. Any doubt counts against the cell."""
    try:
        with warnings.catch_warnings(action="ignore"):
            codes = [compile(source, "<cell>", "exec")]
    except Exception:
        return False
    seen: set[str] = set()
    for code in codes:
        steps = list(dis.get_instructions(code))
        if BACK_DOORS.intersection(code.co_names) or any(map(_reaches_further, steps)):
            return False
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        for name in {s.argval for s in steps if s.opname in ("LOAD_NAME", "LOAD_GLOBAL")} - seen:
            seen.add(name)
            value = namespace.get(name)
            if isinstance(value, FunctionType) and value.__globals__ is namespace:
                codes.append(value.__code__)
                value = value.__closure__, value.__defaults__, value.__kwdefaults__
            is_new_data = name not in needed and isinstance(value, list | dict | np.ndarray)
            if not (is_new_data or _is_fixed(value)):
                return False
    return True


def _reaches_further(step: dis.Instruction) -> bool:
    if step.opname == "IMPORT_NAME":
        return step.argval not in CALCULATORS
    return step.opname in ("STORE_ATTR", "DELETE_ATTR")


def _is_fixed(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in CALCULATORS
    if type(value) is np.ndarray:
        return not (value.size and (value.flags.writeable or value.dtype.hasobject))
    if type(value) is tuple:
        return all(map(_is_fixed, value))
    return value is None or isinstance(value, int | float | str | np.number)
