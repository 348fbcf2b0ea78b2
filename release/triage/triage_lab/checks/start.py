"""What the first cell of a notebook sets up."""

import importlib
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING

from IPython import get_ipython

from .cell_errors import explain_cell_errors
from .deprecations import refuse_expired
from .watch import seed_generators

if TYPE_CHECKING:
    from .checker import Checker


def prepare_notebook(checker: "Checker", grading: bool) -> None:
    if "deps" not in sys.path:
        sys.path.append("deps")
    explain_cell_errors(checker)
    if shell := get_ipython():
        refuse_expired()
        if grading:
            # Each cell then draws the same numbers, whichever cells before it were skipped.
            shell.events.register("pre_run_cell", lambda _: seed_generators(0))
        else:
            # Python remembers that `deps` was missing, and would never look again.
            shell.events.register("pre_run_cell", lambda _: importlib.invalidate_caches())
    packages = ("numpy", "pandas", "matplotlib", "scikit-learn")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"✓ Ready: Python {sys.version.split()[0]}, {versions}.")
