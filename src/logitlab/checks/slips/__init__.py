"""Finding the faulty line of an answer, by trying small edits of its own code."""

from .edit import Edit, Slip
from .edits import small_edits
from .scope import Clues

__all__ = ["Clues", "Edit", "Slip", "small_edits"]
