"""The course seed, and where held-out data is kept."""

from dataclasses import dataclass
from pathlib import Path

from logitlab.support.errors import CourseError


@dataclass(frozen=True)
class Secrets:
    source: Path
    private: Path
    seed: str

    @classmethod
    def read(cls, source: Path, private: Path) -> "Secrets":
        file = private / "seed.txt"
        seed = file.read_text(encoding="utf-8").strip() if file.is_file() else ""
        if not seed:
            raise CourseError(f"{file} is missing or empty. It must hold some random text.")
        return cls(source, private, seed)
