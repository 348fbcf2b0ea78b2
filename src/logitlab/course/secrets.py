"""The course seed, and where held-out data is kept."""

from dataclasses import dataclass
from pathlib import Path

from logitlab.support.errors import CourseError

CASES_FILE = "hidden-cases.json"
BUILT = ".logitlab/built"


@dataclass(frozen=True)
class Secrets:
    source: Path
    private: Path
    seed: str

    @property
    def cases_file(self) -> Path:
        """The inputs and results of hidden calls. The course's own source/ never holds them."""
        built = self.private.parent / BUILT / self.source.name
        return (self.source if (self.source / CASES_FILE).is_file() else built) / CASES_FILE

    @classmethod
    def read(cls, source: Path, private: Path) -> "Secrets":
        file = private / "seed.txt"
        seed = file.read_text(encoding="utf-8").strip() if file.is_file() else ""
        if not seed:
            raise CourseError(f"{file} is missing or empty. It must hold some random text.")
        return cls(source, private, seed)
