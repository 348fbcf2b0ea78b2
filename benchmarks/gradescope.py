"""One right submission through each autograder zip, on one core. Run it as root."""

import json
import subprocess
import tempfile
import zipfile
from pathlib import Path

from classroom import timed

from logitlab.authoring.release import build
from logitlab.authoring.samples import answered
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.lms.gradescope.bundle import write_bundle
from logitlab.notebook.cells import dump_cells
from logitlab.support.files import replace_tree

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        root = Path(folder, "autograder")
        start_course(Path(folder, "course"))
        course = Course(Path(folder, "course"))
        for name in course.assignments():
            build(course, name, trial=False)
            with zipfile.ZipFile(write_bundle(course, name, None)) as archive:
                replace_tree(root / "source", {n: archive.read(n) for n in archive.namelist()})
            subprocess.run(["bash", root / "source" / "setup.sh"], check=True)
            assignment = Assignment(course, name)
            work = {
                f"{n}.ipynb": dump_cells(answered(assignment, n, {})) for n in assignment.masters
            }
            replace_tree(root / "submission", work)
            run = timed(root, "taskset", "-c", "0", "bash", "source/run_autograder", memory=True)
            tests = json.loads((root / "results" / "results.json").read_text())["tests"]
            score = sum(test["score"] for test in tests)
            print(f"{name}: {score:g} points in {run.seconds:.1f} s, peak {run.peak_mb:.0f} MB")
