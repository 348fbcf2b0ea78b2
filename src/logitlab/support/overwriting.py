"""Guarding the files that -o could overwrite."""

from pathlib import Path

from logitlab.support.errors import CourseError


def check_output(path: Path, suffix: str) -> None:
    if path.exists() and not (path.is_file() and path.suffix.lower() == suffix):
        raise CourseError(
            f"{path} exists and is not a {suffix} file, so it was left alone. "
            f"Give -o a name that ends in {suffix}."
        )
