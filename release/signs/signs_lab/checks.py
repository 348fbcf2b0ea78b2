"""Imports the visible checks from checks.pyz, the archive beside this file."""

import importlib
import importlib.util
import os
import pkgutil
import sys
import zipimport
from pathlib import Path

if os.environ.get("NBGRADER_EXECUTION") == "autograde":
    # The grader has loaded the same code already, and its hidden tests must share it.
    package = sys.modules[__name__] = importlib.import_module("logitlab.checks")
    for module in pkgutil.walk_packages(package.__path__, "logitlab.checks."):
        alias = module.name.replace("logitlab.checks", __name__)
        sys.modules[alias] = importlib.import_module(module.name)
else:
    spec = zipimport.zipimporter(str(Path(__file__).with_suffix(".pyz"))).find_spec(__name__)
    assert spec and spec.loader
    sys.modules[__name__] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[__name__])
