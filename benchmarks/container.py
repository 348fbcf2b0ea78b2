"""One class graded natively, and in a container whose image is built. Needs podman and runc."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from against_stock import scores
from classroom import new_course, timed

from logitlab.course.folder import CONFIG_FILE

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers.container import base_image, settings_without_landlock

WITHOUT_LANDLOCK = """
import logitlab.runners.sandbox.isolation
logitlab.runners.sandbox.isolation.landlock_problem = lambda: "it has no Landlock"
from logitlab.cli import main
main()
"""


def compare(scratch: Path, name: str, size: int) -> None:
    native = new_course(scratch / "native", name, size).course.root
    contained = Path(shutil.copytree(native, scratch / "contained"))
    os.environ["CONTAINERS_CONF"] = str(settings_without_landlock(scratch))
    with (contained / CONFIG_FILE).open("a") as config:
        config.write(f"\nc.Container.base_image = {base_image()!r}\n")
    grade = sys.executable, "-c", WITHOUT_LANDLOCK, "grade", name

    # This builds the image, in a copy so that the timed run starts from nothing too.
    first = Path(shutil.copytree(contained, scratch / "first"))
    timed(first, *grade, "--student", min(os.listdir(first / "submitted")))
    outside = timed(native, "logitlab", "grade", name).seconds
    inside = timed(contained, *grade).seconds
    expected, found = scores(native, name), scores(contained, name)
    differing = [student for student in expected if found[student] != expected[student]]
    print(
        f"{name}, {size} submissions: native {outside:.1f} s, container {inside:.1f} s, "
        f"{inside / outside:.2f} times as long; students whose marks differ: {differing}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=["signs"])
    parser.add_argument("--students", type=int, default=60)
    arguments = parser.parse_args()
    for assignment in arguments.assignments:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), assignment, arguments.students)
