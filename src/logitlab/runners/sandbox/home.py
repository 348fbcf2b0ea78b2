"""The home folder that student code sees."""

import contextlib
from collections.abc import Iterable
from pathlib import Path


def link_from_home(folders: Iterable[Path], real_home: Path, home: Path) -> None:
    """Let `~/name` find those of `folders` that are in the instructor's own home."""
    for folder in folders:
        if real_home in folder.parents and folder.exists():
            link = home / folder.relative_to(real_home)
            # A file of the student's, or another of these folders, may be there already.
            with contextlib.suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(folder)
