"""File operations that leave either the old state or the new one."""

import hashlib
import io
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

CLUTTER = {"__pycache__", "__MACOSX", "Thumbs.db"}
TOOLING = re.compile(
    r"\.(git.*|ipynb_checkpoints|DS_Store|_.*|v?env|idea|vscode|.*_cache|copied\.json)"
)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER


def is_tooling(name: str) -> bool:
    """Whether a program left this file. Other hidden files may be a test's data."""
    return name in CLUTTER or bool(TOOLING.fullmatch(name))


def list_files(folder: Path, skip: Callable[[str], bool] = is_clutter) -> dict[str, Path]:
    """Return regular files by relative path. Links are left out: they can point anywhere."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not skip(name)]
        for name in names:
            path = Path(parent, name)
            if not skip(name) and not path.is_symlink() and path.is_file():
                found[path.relative_to(folder).as_posix()] = path
    return dict(sorted(found.items()))


def read_tree(folder: Path, skip: Callable[[str], bool] = is_clutter) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in list_files(folder, skip).items()}


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes | None) -> None:
    """Give a file this content, or remove it for None. One that is right already is untouched."""
    if content is None:
        path.unlink(missing_ok=True)
    elif not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)


def replace_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make `folder` hold exactly `files`. The old ones stay until the new ones are all written."""
    draft, old = (folder.with_name(f".{folder.name}.{state}") for state in ("new", "old"))

    def settle() -> None:
        """Finish or undo a replacement that was stopped, and delete its leftovers."""
        shutil.rmtree(draft, ignore_errors=True)
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(old, ignore_errors=True)

    settle()
    try:
        write_tree(draft, files)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        settle()


def update_tree(folder: Path, files: dict[str, bytes]) -> None:
    """Like `replace_tree`, but a folder that is right already is untouched."""
    if read_tree(folder, CLUTTER.__contains__) != files:
        replace_tree(folder, files)


def zip_files(files: Mapping[str, bytes], *, compressed: bool, comment: bytes = b"") -> bytes:
    """Return a zip that holds no times, and nothing about the system that made it."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.comment = comment
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # Unix, rw-r--r--
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED if compressed else None)
    return packed.getvalue()


def differing(old: dict[str, bytes], new: dict[str, bytes]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        content = part.encode(errors="replace") if isinstance(part, str) else part
        total.update(b"%d:" % len(content))
        total.update(content)
    return total.hexdigest()


def digest_tree(files: Mapping[str, bytes]) -> str:
    return digest(part for name in sorted(files) for part in (name, files[name]))
