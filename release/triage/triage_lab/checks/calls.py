"""Public examples that are written in the test cell itself, as in `check("mean([1, 2, 6])")`."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from .exercise import Exercise

CALLS_FILE = "calls.json"


def read_calls(folder: Path) -> dict[str, list[str]]:
    """Every exercise in the notebooks' order, with the calls that the build found for it."""
    file = folder / CALLS_FILE
    return json.loads(file.read_bytes()) if file.exists() else {}


def exercise_named(text: str) -> str:
    """The exercise that an id, or a call of its function, stands for."""
    return re.split(r"[(.]", text)[0].strip()


def add_calls(exercise: Exercise, calls: list[str]) -> None:
    for call in calls:

        def result(nb: Any, call: str = call) -> dict[str, Any]:
            return {"the result": eval(call, {"np": np, **vars(nb)})}

        exercise.example(call)(result)
