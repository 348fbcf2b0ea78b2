"""Code that an older NumPy runs with a warning, and a newer one refuses."""

import warnings

# How each warning begins. A deprecation that no NumPy has acted on yet doesn't belong here.
EXPIRED = (
    "Conversion of an array with ndim > 0 to a scalar",
    "The truth value of an empty array",
    r"Calling np\.sum\(generator\)",
)
NOT_A_LIBRARY = r"(?!(matplotlib|pandas|scipy|sklearn)\b)"


def refuse_expired() -> None:
    """Make such code fail on every NumPy, so that a check at home agrees with the mark."""
    warnings.filterwarnings("error", "|".join(EXPIRED), DeprecationWarning, NOT_A_LIBRARY)
