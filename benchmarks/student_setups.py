"""Run the released notebooks where students do: in a new environment that has no logitlab.

python benchmarks/student_setups.py guide                     the student guide's install command
python benchmarks/student_setups.py colab --python python3.13  Colab's library versions
python benchmarks/student_setups.py oldest                    the oldest supported NumPy
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
GUIDE = (REPOSITORY / "docs" / "students.md").read_text(encoding="utf-8")
LIBRARIES = ["matplotlib", "scikit-learn", "tqdm"]
PACKAGES = {
    "guide": shlex.split(re.findall(r"python -m pip install (.*)", GUIDE)[0]),
    "colab": ["numpy==2.1.3", "pandas==2.2.3", "ipython==7.34.0", "ipykernel<7", *LIBRARIES],
    "oldest": ["numpy==2.0.*", "pandas", "ipykernel", *LIBRARIES],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("setup", choices=PACKAGES)
    parser.add_argument("--python", default=sys.executable, help="the student's interpreter")
    options, for_pytest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "bin", "python")
        for command in (
            [options.python, "-m", "venv", folder],
            [python, "-m", "pip", "install", "--quiet", *PACKAGES[options.setup]],
            [python, "-m", "ipykernel", "install", "--prefix", folder],
            [python, "-c", "import IPython, numpy; print(IPython.__version__, numpy.__version__)"],
        ):
            subprocess.run(command, check=True)
        tests = subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "-q",
                "tests/lessons/test_released_notebooks.py",
                *for_pytest,
            ],
            cwd=REPOSITORY,
            env=os.environ | {"JUPYTER_PATH": str(Path(folder, "share", "jupyter"))},
        )
    sys.exit(tests.returncode)
