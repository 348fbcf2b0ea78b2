"""Telling, before a cell runs, that it can reach no object which it could alter."""

import dis
import sys
import warnings
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

CALCULATORS = ("numpy", "math")
BACK_DOORS = {"delattr", "eval", "exec", "globals", "locals", "setattr", "setflags", "vars"}
ON_ATTRIBUTES = {dis.opmap["STORE_ATTR"], dis.opmap["DELETE_ATTR"]}


def is_harmless(source: str, namespace: dict[str, Any]) -> bool:
    """Any doubt, such as an attribute that shares a variable's name, counts against it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            codes = [compile(source, "<cell>", "exec")]
    except Exception:
        return False
    seen: set[str] = set()
    for code in codes:
        if BACK_DOORS.intersection(code.co_names) or ON_ATTRIBUTES.intersection(code.co_code[::2]):
            return False
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        for name in set(code.co_names) - seen:
            seen.add(name)
            value = namespace.get(name, sys.modules.get(name))
            if isinstance(value, FunctionType) and value.__globals__ is namespace:
                codes.append(value.__code__)
                value = value.__closure__, value.__defaults__, value.__kwdefaults__
            if not _is_fixed(value):
                return False
    return True


def _is_fixed(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in CALCULATORS
    if type(value) is np.ndarray:
        return not (value.size and (value.flags.writeable or value.dtype.hasobject))
    if type(value) is tuple:
        return all(map(_is_fixed, value))
    return value is None or isinstance(value, int | float | str | np.number)
