"""The catalogue of right answers and named mistakes, one TOML file for each notebook."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from logitlab.notebook.master import Master
from logitlab.support.errors import CourseError


@dataclass(frozen=True)
class KnownAnswer:
    exercise: str
    name: str
    source: str
    hint: str = ""
    zero: bool = False
    """The answer must get no credit at all."""
    main: bool = False
    """The mistake misses the exercise's main job, so it is no slip, whatever edit mends it."""


@dataclass
class Catalogue:
    right: list[KnownAnswer] = field(default_factory=list)
    mistakes: list[KnownAnswer] = field(default_factory=list)
    equivalent: set[tuple[str, str]] = field(default_factory=set)
    """Mutants that are still right answers, as an exercise and the mutant's description."""
    outdated: list[str] = field(default_factory=list)
    """Entries that no longer apply to the notebook, with the reason."""


def read_catalogue(private: Path, master: Master) -> Catalogue:
    path = private / "catalogue" / f"{master.name}.toml"
    catalogue = Catalogue()
    if not path.is_file():
        return catalogue
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for kind, entries in (("right", catalogue.right), ("mistake", catalogue.mistakes)):
            for raw in document.get(kind, []):
                exercise, name = raw["exercise"], raw["name"]
                # An instructor who drops an exercise needn't prune its entries.
                if exercise not in master.answers:
                    continue
                source = raw.get("code") or _edit(master.answers[exercise], raw["edits"])
                if source is None:
                    catalogue.outdated.append(f"{exercise}/{name} doesn't fit the reference answer")
                    continue
                hint = " ".join(raw["hint"].split()) if kind == "mistake" else ""
                zero, main = raw.get("zero", False), raw.get("main", False)
                entries.append(KnownAnswer(exercise, name, source, hint, zero, main))
        for raw in document.get("equivalent", []):
            catalogue.equivalent |= {(raw["exercise"], mutant) for mutant in raw["mutants"]}
    except KeyError as error:
        raise CourseError(f"{path}: an entry has no {error}.") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise CourseError(f"{path}: {error}") from None
    return catalogue


def _edit(source: str, edits: list[list[str]]) -> str | None:
    for old, new in edits:
        if source.count(old) != 1:
            return None
        source = source.replace(old, new)
    return source
