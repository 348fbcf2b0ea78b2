"""Prints logitlab's dependencies, each held at the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml gives no lower bound for {requirement}.")
    print(requirement.replace(">=", "==", 1))
