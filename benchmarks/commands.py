"""The time of each command that doesn't depend on the size of a class."""

import tempfile
from pathlib import Path

from classroom import timed

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "course")
        root.mkdir()
        for command in (
            "--help",
            "--version",
            "demo ../demo",
            "init .",
            "build",
            "build",
            "upgrade --dry-run",
            "new mine",
            "build mine",
            "audit mine",
            "gradescope signs",
            "data signs",
            "build signs",
        ):
            print(f"logitlab {command}: {timed(root, 'logitlab', *command.split()).seconds:.2f} s")
