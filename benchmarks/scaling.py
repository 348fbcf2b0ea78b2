"""Time per submission and peak memory at 60 and 600 submissions, a rerun, and `status`."""

import sys
import tempfile
from itertools import product
from pathlib import Path

from classroom import new_course, timed

if __name__ == "__main__":
    for name, size in product(sys.argv[1:] or ["signs", "diabetes", "triage"], (60, 600)):
        with tempfile.TemporaryDirectory() as folder:
            root = new_course(Path(folder, "course"), name, size).course.root
            first = timed(root, "logitlab", "grade", name, memory=True)
            rerun = timed(root, "logitlab", "grade", name)
            status = timed(root, "logitlab", "status")
            print(
                f"{name}, {size} submissions: {first.seconds:.1f} s, "
                f"{first.seconds / size:.3f} s each, peak {first.peak_mb:.0f} MB; "
                f"rerun {rerun.seconds:.2f} s; status {status.seconds:.2f} s",
                flush=True,
            )
