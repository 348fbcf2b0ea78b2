"""pyproject.toml names every package that the tools import."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from helpers.tiny import REPOSITORY
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def imported_in(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(each).name) for each in project["dependencies"]}
    modules = {name for path in (REPOSITORY / "src").rglob("*.py") for name in imported_in(path)}
    providers = packages_distributions()
    # What isn't installed is for another system, such as Colab.
    others = (modules - sys.stdlib_module_names - {"logitlab"}) & providers.keys()
    assert "numpy" in others
    assert {m for m in others if declared.isdisjoint(map(canonicalize_name, providers[m]))} == set()
