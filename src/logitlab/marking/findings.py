"""A diagnosis as it comes from a student's process: nothing in it is taken on trust."""

from dataclasses import dataclass, field
from typing import Any

from logitlab.checks.repair.edit import Pointer, Slip
from logitlab.checks.repair.search import Repair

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
            of_type("crash", str, "")[:LONGEST_TEXT],
            of_type("crash_line", int, None),
            _pointers(fields.get("pointers")),
            [repair for repair in repairs if repair.pointers],
        )


def _pointers(reported: Any) -> list[Pointer]:
    pointers = []
    for each in reported[:2] if isinstance(reported, list) else ():
        match each:
            case (str(slip), list(lines)) if slip in Slip.__members__:
                pointers.append((Slip[slip], tuple(n for n in lines[:12] if type(n) is int)))
    return pointers
