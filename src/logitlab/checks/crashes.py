"""An exception in a teacher's words, blamed on a line of the student's own."""

import dis
import re
import traceback
import unicodedata
from collections.abc import Callable
from types import FrameType

SHAPE = r"(\([\d, ]*\))"
# The first pattern that is found in "ErrorType: message" wins, and its groups fill the sentence.
EXPLANATIONS = {
    r"UnboundLocalError: .*'(\w+)'": "`{0}` is used before it has been given a value. "
    "Does the line that sets it always run first?",
    r"^in a plain value, NameError: .*?'(\w+)'": "`{0}` has no quotation marks, so Python looks "
    "for a variable of that name, and finds none. Text, such as an option's letter, needs them.",
    r"NameError: .*?'(\w+)'": "Nothing is called `{0}` here. Compare its spelling with your "
    "arguments, your variables and the notebook's functions. If you do set it, does that line run?",
    r"module '([\w.]+)' has no attribute '(\w+)'": "{0} has nothing called `{1}`. "
    "Look up what it calls the routine that you want.",
    r"No module named '([\w.]+)'": "The package {0} isn't installed here.",
    r"'NoneType'|NoneType has": "A value here is None. That is what a function without a `return` "
    "gives, and so do methods that work in place, such as append and shuffle.",
    r"truth value of an (?:empty )?array": "A whole array is used where Python needs one True or "
    "False. `if`, `and`, `or` and the built-in min and max don't work entry by entry.",
    r"bitwise_xor|for \^": "In Python, ^ is not a power: it compares the bits of whole numbers.",
    r"ufunc '(?:invert|bitwise_\w+)'|for (?:unary ~|&|\|)": "~, & and | are for True and False, "
    "and here they meet other numbers. They also bind more tightly than a comparison.",
    r"too many values to unpack \(expected (\d+)": "There are more values on the right of the = "
    "than the {0} names on its left. What exactly does the right side give?",
    r"not enough values to unpack \(expected (\d+), got (\d+)": "There are {0} names to fill, "
    "but only {1} values. What exactly does the right side give?",
    r"cannot unpack non-iterable": "Several names are to be filled from a single value.",
    r"(?:supported|operand).*'tuple'|concatenate tuple|tuple\.__format__": "A tuple is used as "
    "one number. A function that returns several values gives them all together.",
    r"(?:supported|operand).*'(?:dict|str)'|dtype\('<U": "Text or a dict is used as a number. "
    "Unpacking a dict, or looping over it, gives its keys and not its values.",
    r"(?:supported|operand).*'(?:builtin_function_or_method|method|function)'"
    r"|'(?:builtin_function_or_method|method|function)' object": "A function is used as if it "
    "were its result. It runs only when round brackets follow its name.",
    r"(?:supported|operand).*'list'|multiply sequence|concatenate list": "A list is used in "
    "arithmetic. Only a NumPy array works entry by entry.",
    rf"broadcast together with shapes {SHAPE} {SHAPE}": "Arrays of the shapes {0} and {1} are "
    "combined entry by entry, and they don't fit. Write down the shape of each part.",
    rf"(?:from|operand with) shape {SHAPE}.*shape {SHAPE}": "A result is stored in an array of "
    "another shape: {0} doesn't fit {1}.",
    rf"shapes {SHAPE} and {SHAPE} not aligned": "A matrix product of the shapes {0} and {1} "
    "doesn't fit: the last size of the first must equal the first size of the second.",
    r"mismatch in its core dimension.*size (\d+) is different from (\d+)": "The shapes in a matrix "
    "product or a linear system don't fit: a size of {1} meets a size of {0}. Write down the "
    "shape of each side.",
    r"dimension mismatch|inconsistent shapes": "The shapes of two matrices don't fit. "
    "Write down the shape of each side.",
    r"matmul: Input operand . does not have enough": "@ is given a single number, and it "
    "multiplies only vectors and matrices.",
    r"must be square|at least two-dimensional": "This routine needs a square matrix, and is "
    "given something else.",
    r"Singular matrix": "The matrix here has no inverse. Check how it was built.",
    r"cannot reshape array of size (\d+) into shape (\S+)": "An array of {0} entries can't take "
    "the shape {1}.",
    r"axis (-?\d+) is out of bounds for array of dimension (\d+)": "There is no axis {0} in an "
    "array with {1} dimension(s). Axes are counted from 0.",
    r"inhomogeneous shape|array element with a sequence": "Values of different shapes are put in "
    "one array, or a whole array in the place of one entry.",
    r"integer scalar arrays|list indices must": "A list or a range is given something other than "
    "one whole number. Only a NumPy array can be indexed by an array of positions.",
    r"arrays can be converted to Python scalars|array of size 1|with ndim > 0"
    r"|ndarray\.__format__|ndarray doesn't define __round__": "An array is used where a single "
    "number is needed. float(), round(), number formats and the math module take one number, "
    "and an array with just one entry is still an array.",
    r"slice indices must|valid indices|used as indices|float\d*' object cannot be interpreted": "A "
    "position or a size must be a whole number, and this one isn't. / always gives a float, and "
    "so does multiplying by one.",
    r"'(?:[\w.]+\.)?(\w+)' object cannot be interpreted as an integer": "A whole number is needed "
    "here, and it is given a value of the type {0}. Check how the routine takes its sizes.",
    r"Cannot interpret '.*' as a data type": "A size has landed in the place of the dtype. "
    "This routine takes the whole shape as one argument.",
    r"Cannot cast ufunc": "An operator such as -= stores floats in an array of integers.",
    r"index (-?\d+) is out of bounds.*size (\d+)": "Position {0} is asked for, along an axis that "
    "has {1} entries. Positions start at 0.",
    r"too many indices|invalid index to scalar|'(?:float|int)' object is not subscriptable": "A "
    "value is indexed along more axes than it has.",
    r"boolean index did not match": "The True/False mask isn't as long as the axis it picks from.",
    r"index out of range": "A position is asked for that this list, tuple or shape doesn't have.",
    r"KeyError: (.{1,40})": "The dict has no key {0}.",
    r"unhashable type": "An array or a list is used as a dict's key. A key that is a word needs "
    "quotation marks.",
    r"'(?:[\w.]+\.)?(\w+)' object is not callable": "A value of the type {0} is called like a "
    "function. Python doesn't read a(b) as a product, and indexing takes square brackets.",
    r"'(?:[\w.]+\.)?(\w+)' object is not iterable": "A loop needs several values, and is given one "
    "of the type {0}.",
    r"sparse array length is ambiguous": "len() doesn't work on a sparse matrix.",
    r"has no len\(\)|len\(\) of unsized": "len() is asked of a single value.",
    r"^in a library, .*?'(?:[\w.]+\.)?(\w+)' object has no attr": "A routine that it calls is "
    "handed a value of the type {0}, and can't work with that. Look up what the routine takes.",
    r"'(?:[\w.]+\.)?(\w+)' object has no attribute '(\w+)'": "`.{1}` is asked of a value of the "
    "type {0}, which has no such thing. Is it spelt rightly, and is the value what you expect?",
    r"(\w+)\(\) missing \d+ required": "{0} is called with too few arguments. "
    "Compare the call with its definition.",
    r"(\w+)\(\) (?:takes|got) ": "{0} is called with arguments that it doesn't take. "
    "Compare the call with its definition.",
    r"The '(\w+)' parameter of (\w+) must be": "{1} doesn't accept this kind of value for `{0}`. "
    "Look up what it takes.",
    r"read-only": "It writes into an array that must stay as it is.",
    r"ZeroDivisionError": "It divides by zero.",
    r"OverflowError": "A number grows too large for Python's own arithmetic.",
    r"math domain error|expected a positive input": "A root or logarithm is taken of a number "
    "that has none.",
    r"^NotImplementedError": "The stub's `raise NotImplementedError()` line is still there, and it "
    "stops your code.",
    r"\bEndless: ": "It was stopped after far more steps than the exercise needs. Does every loop "
    "end?",
    r"RecursionError": "The function calls itself without end.",
}
UNREADABLE = {
    r"expected ':'": "A line that opens a block must end with a colon.",
    r"never closed|unmatched|does not match opening": "Its brackets don't pair up.",
    r"indent|tabs": "Its indentation doesn't line up with the lines around it.",
    r"'==' ": "One = stores a value, and it can't compare two.",
    r"forgot a comma|invalid decimal literal": "Two values stand side by side, with nothing "
    "between them.",
    r"unterminated": "A quotation mark is never closed.",
    r"outside (?:function|loop)": "The statement is outside the block that it belongs to.",
}
PASTED_CHARACTER = (
    "It holds the character {}, which isn't Python. Text that is pasted from a page or a PDF "
    "often does. Type that part again."
)


def explain_crash(error: BaseException) -> str:
    """Return what went wrong in a sentence or two, or nothing if Python's words are the best."""
    if isinstance(error, SyntaxError):
        if odd := refused_character(error):
            return PASTED_CHARACTER.format(character_name(odd))
        return _look_up(UNREADABLE, error.msg)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = [frame.f_globals.get("__name__") for frame in frames]
    where = "in a library, " if "__main__" in modules and modules[-1] != "__main__" else ""
    steps = " ".join(step.opname for f in frames[-1:] for step in dis.get_instructions(f.f_code))
    if "STORE_NAME" in steps and not re.search("CALL|BINARY|UNARY|COMPARE|ATTR|ITER", steps):
        where = "in a plain value, "
    return _look_up(EXPLANATIONS, f"{where}{type(error).__name__}: {str(error)[:500]}")


def refused_character(error: SyntaxError) -> str:
    """Return the character that Python stopped at, if it stopped for one that isn't Python."""
    found = re.search(r"^invalid .*character.*U\+([0-9A-F]+)", error.msg)
    return chr(int(found[1], 16)) if found else ""


def character_name(character: str) -> str:
    name = unicodedata.name(character, "invisible").lower().replace("no-break", "non-breaking")
    shown = f"{character} " if character.isprintable() else ""
    return f"{shown}U+{ord(character):04X} ({name})"


def unwritten_function(error: BaseException) -> str | None:
    """Return the notebook function whose stub raised this. Libraries raise the same error too."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, NotImplementedError) and frames[-1].f_globals["__name__"] == "__main__":
        return frames[-1].f_code.co_qualname.partition(".<")[0]
    return None


def blamed_line(error: BaseException, is_own: Callable[[FrameType], bool]) -> int | None:
    """Return the last line of the answer that ran. What it calls was only handed bad input."""
    if isinstance(error, SyntaxError):
        return error.lineno
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if is_own(frame)]
    return lines[-1] if lines else None


def _look_up(sentences: dict[str, str], text: str) -> str:
    for pattern, sentence in sentences.items():
        if found := re.search(pattern, text, re.DOTALL):
            return sentence.format(*found.groups())
    return ""
