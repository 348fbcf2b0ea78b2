"""Draw the signs again. For photographs, use `logitlab data signs --from PATH`."""

from pathlib import Path

from logitlab.signs.signs_table import rebuild

if __name__ == "__main__":
    print(rebuild(Path(__file__).parent, photographs=None))
