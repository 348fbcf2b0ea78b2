"""Code that an older NumPy runs with a warning, and a newer one refuses."""

import warnings

# How each warning begins, for what NumPy 2.6 refuses. Newer deprecations don't belong here: an
# older NumPy is silent about them, so a student there would get no notice.
EXPIRED = (
    "Conversion of an array with ndim > 0 to a scalar",
    "The truth value of an empty array",
    r"Calling (np\.sum\(generator\)|nonzero on 0d arrays)",
    r"`(trapz|in1d|row_stack|newshape|np\.lib\.math|np\.chararray)`",
    r"Converting `np\.\w+`.* to a dtype",
    r"In future, it will be an error for 'np\.bool' scalars",
    "Non-integer input passed to bincount",
    "Out of bound index found",
    "Arrays of 2-dimensional vectors",
    "the `interpolation=` argument",
    "bias and ddof have no effect",
    "inexact matches and case insensitive matches",
    "Passing booleans as partition index",
    "The 'economic' option",
    "The binary mode of fromstring",
    r"tostring\(\) is deprecated",
    r"loadtxt\(\): Parsing an integer via a float",
    r"finfo\(\) dtype cannot be None",
    "Data type alias 'a'",
    "'style' argument is deprecated",
)
NOT_A_LIBRARY = r"(?!(matplotlib|pandas|scipy|sklearn)\b)"


def refuse_expired() -> None:
    """Make such code fail on every NumPy, so that a check at home agrees with the mark."""
    warnings.filterwarnings("error", "|".join(EXPIRED), DeprecationWarning, NOT_A_LIBRARY)
