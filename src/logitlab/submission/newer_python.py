"""Students' code that was written for a newer Python than the grader's.

Since Python 3.12, an f-string's braces may hold its own quotes, backslashes and line breaks.
Students write those without noticing, so they are rewritten. Other new features are only named.
"""

import ast
import re
import sys
from contextlib import suppress
from functools import lru_cache

from logitlab.checks.names import parsed, statements, statements_in

STRING = r"""(?P<prefix>(?<!\w)[rbuftRBUFT]{1,2})?(?P<quote>'''|\"\"\"|'|")"""
TOKEN = re.compile(rf"{STRING}|#.*|!=|[][(){{}}!:\n]")
F_STRING = re.compile(r"""\b(?:f|fr|rf)['"]""", re.IGNORECASE)
NEW_SYNTAX = [
    (12, "type parameters", r"^[ \t]*(?:def +\w+\[.+\] *\(|class +\w+\[.+\] *[(:])"),
    (12, "a type statement", r"^[ \t]*type +\w+(?:\[.+\])? *="),
    (14, "except without brackets", r"^[ \t]*except +[\w.]+ *,[\w., ]+:"),
    (15, "a lazy import", r"^lazy +(?:import|from) +\w"),
    (15, "unpacking in a comprehension", r"[\[({] *\*\*?[\w(\[{][^\n,]* for +[\w(, )]+ in "),
]
NEW_NAMES = {
    12: ["itertools.batched", "math.sumprod", "random.binomialvariate", "typing.override"],
    13: ["copy.replace", "math.fma", "statistics.kde", "typing.TypeIs", "warnings.deprecated"],
    14: ["functools.Placeholder", "heapq.heapify_max", "operator.is_none"],
    15: ["math.fmax", "math.fmin", "math.isnormal", "math.issubnormal", "math.signbit"],
}


class NeedsNewerPython(Exception):
    """Its arguments are the minor version of Python that is needed, and the feature."""


@lru_cache(maxsize=512)
def backport(source: str) -> str:
    """Return the code with its f-strings as this Python can read them. No line is renumbered."""
    if sys.version_info < (3, 12) and F_STRING.search(source) and not parsed(source):
        with suppress(NeedsNewerPython, RecursionError):
            return _code(source, 0, "")[0]
    return source


def backport_modules(files: dict[str, bytes]) -> dict[str, bytes]:
    """Return the files with `backport` applied to each module."""
    texts = {n: c.decode(errors="surrogateescape") for n, c in files.items() if n.endswith(".py")}
    return files | {n: backport(text).encode(errors="surrogateescape") for n, text in texts.items()}


def newer_features(source: str) -> list[str]:
    """Return what the code uses and this Python lacks, each with the version that has it."""
    found: list[tuple[int, str]] = []
    if statements(source):
        for version, names in NEW_NAMES.items():
            for module, name in (each.split(".") for each in names):
                used = rf"\b{module}(?:\.| import .*\b){name}\b"
                if name in source and re.search(used, "\n".join(statements_in(source))):
                    found.append((version, f"{module}.{name}"))
    else:
        found += [(v, what) for v, what, pattern in NEW_SYNTAX if re.search(pattern, source, re.M)]
        try:
            with suppress(RecursionError):
                _code(source, 0, "")
        except NeedsNewerPython as error:
            found.append(error.args)
    return [f"{what} (Python 3.{v})" for v, what in found if sys.version_info < (3, v)]


def _code(source: str, position: int, quotes: str) -> tuple[str, int]:
    """Rewrite code up to the end of the source, or of an expression in braces, and say where.

    `quotes` are those of the f-strings around it. Raises ValueError where no Python could read it.
    """
    parts, depth = [], 0
    while token := TOKEN.search(source, position):
        parts.append(source[position : token.start()])
        text, position = token[0], token.end()
        if token["quote"] and quotes:
            text, position = _string(source, token, quotes)
        elif token["quote"]:
            with suppress(ValueError):  # Python will report it.
                text, position = _string(source, token, quotes)
        elif quotes and not depth and text in ("}", "!", ":"):
            return "".join(parts), token.start()
        elif quotes and text[0] in "#\n":
            text = " "
        else:
            depth += (text in "([{") - (text in ")]}")
        parts.append(text)
    if quotes:
        raise ValueError
    return "".join(parts) + source[position:], len(source)


def _string(source: str, opening: re.Match[str], quotes: str) -> tuple[str, int]:
    """Rewrite one string so that it can stand inside `quotes`, and say where it ends."""
    prefix, quote = (opening["prefix"] or "").lower(), opening["quote"]
    if "t" in prefix:
        raise NeedsNewerPython(14, "a t-string")
    free = next((each for each in "'\"" if each not in quotes), quote) if quotes else quote
    body, end = _contents(source, opening.end(), quote, quotes + free if "f" in prefix else "")
    original = source[opening.start() : end]
    if not quotes and ("f" not in prefix or parsed(original)):
        return original, end
    if "f" not in prefix:
        return _plain_string(original, "" if free[0] in quotes else free), end
    if not parsed(text := f"{prefix}{free}{body}{free}"):
        if F_STRING.search(body):
            raise NeedsNewerPython(12, "f-strings inside each other")
        raise ValueError
    lost_lines = 0 if quotes else original.count("\n") - text.count("\n")
    return "\\\n" * lost_lines + text, end


def _contents(source: str, position: int, closing: str, quotes: str) -> tuple[str, int]:
    """Rewrite a string's text up to `closing`, and say where that ends. Braces need `quotes`."""
    special = re.compile(rf"{re.escape(closing)}|\\N\{{|\\[^{{}}]|\{{\{{?|\n")
    parts = []
    while (token := special.search(source, position)) and (token[0] != "\n" or len(closing) > 1):
        parts.append(source[position : token.start()])
        text, position = token[0], token.end()
        if text == closing:
            return "".join(parts), position
        if text == "{" and quotes:
            expression, position = _code(source, position, quotes)
            if not parsed(f"({expression.rstrip().removesuffix('=')})"):
                raise ValueError
            form, position = _contents(source, position, "}", quotes)
            text = f"{{{expression}{form}}}"
        parts.append(text)
    raise ValueError


def _plain_string(literal: str, quote: str) -> str:
    """Return an expression for a string that has no backslash, and no quote but the one given."""
    if not parsed(literal):
        raise ValueError
    value = ast.literal_eval(literal)
    if isinstance(value, bytes):
        return f"bytes({list(value)})"
    if quote and value.isprintable() and not re.search(r"""['"\\#]""", value):
        return f"{quote}{value}{quote}"
    return f"bytes({list(value.encode())}).decode()"
