"""A diagnosis as it comes from a student's process: nothing in it is taken on trust."""

import builtins
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logitlab.checks.crashes import EXPLANATIONS
from logitlab.checks.slips.edit import Pointer, Slip
from logitlab.checks.slips.search import Repair

LONGEST_TEXT = 600
MOST_REPAIRS = 4


@dataclass
class Findings:
    passed: bool = False
    unwritten: bool = False
    mistake: str = ""
    source: str = ""
    example: int | None = None
    complaint: str = ""
    label: str = ""
    """The first result of that example which is wrong."""
    crash: str = ""
    crash_line: int | None = None
    pointers: list[Pointer] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    @classmethod
    def read(cls, report: Any) -> "Findings":
        fields = report if isinstance(report, dict) else {}

        def of_type(name: str, kind: type, otherwise: Any) -> Any:
            return fields[name] if type(fields.get(name)) is kind else otherwise

        repairs = [
            Repair(each[0], _pointers(each[1]))
            for each in of_type("repairs", list, [])[:MOST_REPAIRS]
            if isinstance(each, tuple) and len(each) == 2 and isinstance(each[0], str)
        ]
        return cls(
            of_type("passed", bool, False),
            of_type("unwritten", bool, False),
            of_type("mistake", str, ""),
            of_type("source", str, ""),
            of_type("example", int, None),
            of_type("complaint", str, "")[:LONGEST_TEXT],
            of_type("label", str, ""),
            of_type("crash", str, "")[:LONGEST_TEXT],
            of_type("crash_line", int, None),
            _pointers(fields.get("pointers")),
            [repair for repair in repairs if repair.pointers],
        )

    def vetted(self, earlier: "Findings", source: str, public: str) -> "Findings":
        """Without free text that is new since `earlier`, which was heard before any test ran.

        Even a fresh process could pass on a reference, or a hidden input left in a file.
        What stands in the `public` text is no secret.
        """
        is_known = self.complaint == earlier.complaint or self.complaint in public
        complaint = self.complaint if is_known else ""
        is_safe = self.crash == earlier.crash or _is_stock_sentence(self.crash, source)
        return replace(self, complaint=complaint, crash=self.crash if is_safe else "")


def _is_stock_sentence(sentence: str, source: str) -> bool:
    """One of ours, filled in with nothing but sizes, types and the student's own names."""
    known = {*re.findall(r"\w+", source), *dir(builtins), *dir(np), "numpy"}
    for template in EXPLANATIONS.values():
        pattern = re.sub(r"\\\{\d\\\}", "(.{1,30})", re.escape(template))
        if filled := re.fullmatch(pattern, sentence):
            words = re.findall(r"\w+", " ".join(filled.groups()))
            return all(word in known or re.fullmatch(r"\d{1,3}", word) for word in words)
    return False


def _pointers(reported: Any) -> list[Pointer]:
    pointers = []
    for each in reported[:2] if isinstance(reported, list) else ():
        match each:
            case (str(slip), list(lines)) if slip in Slip.__members__:
                pointers.append((Slip[slip], tuple(n for n in lines[:12] if type(n) is int)))
    return pointers
