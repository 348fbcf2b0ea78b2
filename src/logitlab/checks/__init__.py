"""Visible checks, and the table and figure code that every assignment shares.

The build packs src/logitlab/checks into each assignment's checks.pyz, so that is the one to
edit. It imports nothing from logitlab, because students don't have it.
"""

from .checker import Checker
from .exercise import Problem, named
from .figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, new_figure, show
from .pictures import Drawing, picture
from .tables import DataError, read_table
from .watch import listening

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SKY",
    "Checker",
    "DataError",
    "Drawing",
    "Problem",
    "listening",
    "named",
    "new_figure",
    "picture",
    "read_table",
    "show",
]
