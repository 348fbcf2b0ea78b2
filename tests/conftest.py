import os
import shutil
import signal
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

from logitlab.authoring.release import build
from logitlab.course.folder import Course

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def tiny_template(tmp_path_factory):
    root = tmp_path_factory.mktemp("template") / "course"
    shutil.copytree(REPOSITORY / "tests" / "tiny", root)
    shutil.copy(REPOSITORY / "nbgrader_config.py", root)
    build(Course(root), "tiny")
    return root


@pytest.fixture
def tiny_course(tiny_template, tmp_path):
    """A built `Course` with one assignment, `tiny`: 8 automatic points and a written answer, `why`,
    worth 2. `helpers.submit` hands work in."""
    return Course(Path(shutil.copytree(tiny_template, tmp_path / "tiny course")))
