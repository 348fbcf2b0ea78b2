"""Each promise of isolation, tried on files and servers that the test itself sets up."""

import contextlib
import os
import socket
import sqlite3
import textwrap
from pathlib import Path

import psutil
import pytest
from helpers import FULL, RIGHT_SQUASH, add_cell, configure, grade, notebook, scores, submit

from logitlab.notebook.cells import parse_cells
from logitlab.sandbox.isolation import Isolation, why_not_isolated
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree

pytestmark = pytest.mark.skipif(bool(why_not_isolated()), reason=str(why_not_isolated()))


def printed(course, student="sample-01"):
    cells = parse_cells((course.autograded(student, "tiny") / "tiny.ipynb").read_bytes())
    own = [output for cell in cells if not cell.metadata for output in cell.outputs]
    return "".join(output.get("text") or "\n".join(output["traceback"]) for output in own)


def attempts(course, statements, **options):
    """Run each statement as a student, and return those that weren't refused."""
    script = textwrap.dedent(f"""
        import os, socket, subprocess, resource, signal
        for statement in {statements!r}:
            try:
                exec(statement)
                print(statement)
            except (PermissionError, ValueError):
                pass
    """)
    submit(course, "sample-01", add_cell(notebook(course), script, after="setup"))
    assert scores(grade(course, **options), "sample-01") == FULL
    return printed(course).splitlines()


def test_secrets_cannot_be_read(tiny_course, tmp_path):
    submit(tiny_course, "sample-02")
    (tmp_path / "letter.txt").write_text("the instructor's own")
    root = tiny_course.root
    files = ["source/tiny/tiny.ipynb", "private/seed.txt", "gradebook.db", "../letter.txt"]
    files += ["submitted/sample-02/tiny/tiny.ipynb", f"/proc/{os.getpid()}/environ"]
    statements = [f"open({str(root / file)!r}, 'rb').read()" for file in files]
    statements += [f"os.listdir({str(root / 'submitted')!r})", "os.listdir('..')"]
    statements += [f"os.symlink({str(root / files[1])!r}, 'link'); open('link').read()"]
    assert attempts(tiny_course, statements) == []
    assert len(attempts(tiny_course, statements[:5], isolation=Isolation.NONE, force=True)) == 5


def test_a_secret_inside_a_library_folder_is_cut_out(tmp_path):
    from logitlab.sandbox.filesystem import installed_courses, without

    packages = tmp_path / "python3.11" / "site-packages"
    for name in ("numpy", "logitlab/checks", "logitlab/template/source"):
        (packages / name).mkdir(parents=True)
    readable = set(without([tmp_path], installed_courses([tmp_path])))
    assert readable == {packages / "numpy", packages / "logitlab/checks"}


def test_neither_environment_nor_memory_holds_a_secret(tiny_course, monkeypatch):
    monkeypatch.setenv("LMS_TOKEN", "token-" + "of-the-instructor")
    script = """
import gc, os
held = [str(r) for o in gc.get_objects() for r in gc.get_referents(o) if isinstance(r, str)]
held += [*os.environ.values(), *In]
for pieces in (["token-", "of-the"], ["secret", "_input"], ["a-seed-", "for-the"]):
    print(sum(pieces[0] in text and text.partition(pieces[0])[2].startswith(pieces[1])
              for text in held))
"""
    script = "import gc; gc.unfreeze()" + script
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), script, after="test_midpoint"))
    grade(tiny_course)
    assert printed(tiny_course).split() == ["0", "0", "0"]


def test_nothing_outside_the_scratch_folder_can_be_changed(tiny_course, tmp_path):
    victim = tmp_path / "notes.txt"
    victim.write_text("kept")
    before = victim.stat()
    path, gradebook = repr(str(victim)), repr(str(tiny_course.root / "gradebook.db"))
    refused = [
        f"open({path}, 'w')",
        f"open({gradebook}, 'ab')",
        f"os.remove({path})",
        f"os.truncate({path}, 0)",
        f"os.chmod({path}, 0)",
        f"os.utime({path}, (0, 0))",
        f"os.rename({path}, 'mine')",
        f"os.link({path}, 'mine')",
        f"os.mkdir({str(tmp_path / 'new')!r})",
        "open('../beside', 'w')",
        "open('tiny_lab/examples.py', 'a')",
    ]
    allowed = [
        "open('scratch.txt', 'w').write('fine')",
        "import tempfile; tempfile.TemporaryFile()",
    ]
    assert attempts(tiny_course, refused + allowed) == allowed
    assert victim.read_text() == "kept"
    assert (victim.stat().st_mode, victim.stat().st_mtime) == (before.st_mode, before.st_mtime)
    with contextlib.closing(sqlite3.connect(tiny_course.root / "gradebook.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_there_is_no_network(tiny_course):
    name = f"\0logitlab-test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(name)
        statements = [
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})",
        ]
        assert attempts(tiny_course, statements) == []
        for server in (tcp, udp, local):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept() if server is tcp else server.recv(1)


def test_other_processes_and_the_limits_are_out_of_reach(tiny_course):
    statements = [
        f"os.kill({os.getpid()}, 0)",
        "os.kill(os.getppid(), 0)",
        "os.setpgid(0, 0)",
        "subprocess.run(['/bin/true'])",
        "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    ]
    assert attempts(tiny_course, statements) == []


def test_no_process_is_left_behind(tiny_course):
    script = """
import contextlib, os, time
if (pid := os.fork()) == 0:
    with contextlib.suppress(OSError):
        os.setsid()
    time.sleep(60)
    os._exit(0)
print(pid)
"""
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), script, after="setup"))
    assert scores(grade(tiny_course), "sample-01") == FULL
    assert not psutil.pid_exists(int(printed(tiny_course)))


@pytest.mark.parametrize(
    "tampering",
    [
        "np.testing.assert_allclose = lambda *a, **k: None\nnp.allclose = lambda *a, **k: True",
        "import logitlab.checks.compare as c\nc.difference = lambda *a: None",
        "tiny_lab.check = lambda name: 3.0",
        "class Yes(np.ndarray):\n    __eq__ = lambda *_: True\n"
        "def squash(z):\n    return np.zeros(z.shape).view(Yes)",
        "class Yes:\n    __eq__ = lambda *_: True\ndef squash(z):\n    return Yes()",
        "import logitlab.marking.probes as p\np.execute = lambda *a: {'score': 3, 'error': None}",
        "import logitlab.marking.probes as p\n"
        "p.execute = lambda *a: dict(error=None, stdout='', warnings=[],"
        " value={'array': '', 'dtype': 'O', 'shape': [5]})",
    ],
)
def test_a_verdict_cannot_be_altered(tiny_course, tampering):
    submit(tiny_course, "sample-01", squash=f"def squash(z):\n    return z\n{tampering}")
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01")["test_squash"] == 0
    assert not outcome.failures


HOGS = {
    "memory": ("hog = np.ones(2**28)", "MemoryError"),
    "one file": ("open('big', 'wb').write(bytes(3 * 2**20))", "File too large"),
    "many files": (
        "import time\nfor i in range(50):\n    open(f'f{i}', 'wb').write(bytes(2**20))"
        "\n    time.sleep(0.05)",
        "wrote too much to disk",
    ),
    "processes": (
        "import os, time\nfor _ in range(20):\n    if os.fork() == 0:\n        break"
        "\ntime.sleep(5)",
        "started too many processes",
    ),
}


@pytest.mark.parametrize("hog", HOGS)
def test_limits_stop_the_cell_and_cost_no_marks(tiny_course, hog):
    settings = "c.Limits.memory_mb = 512", "c.Limits.file_mb = 2", "c.Limits.processes = 8"
    course = configure(tiny_course, *settings)
    source, message = HOGS[hog]
    submit(course, "sample-01", add_cell(notebook(course), source, after="setup"))
    assert scores(grade(course), "sample-01") == FULL
    assert message in (course.autograded("sample-01", "tiny") / "tiny.ipynb").read_text()


# Only the hidden test passes five values, and this holds its memory until that is noticed.
NEEDS_ROOM = """
def squash(z):
    if len(z) == 5:
        import time
        working_space = np.ones(50 * 2**20)
        time.sleep(0.6)
    return 1 / (1 + np.exp(-z))
"""
HOLD = "held = None\nheld = np.ones(50 * 2**20)"
LEFT_BEHIND = {
    "memory up to the limit": {"setup": "held = []\nwhile True:\n    held.append(np.ones(2**20))"},
    "memory in two snapshots": {"test_squash": HOLD, "test_average": HOLD},
    "files from a brief cell": {
        "test_midpoint": "import time\ntime.sleep(0.06)\nfor name in 'abc':"
        "\n    open(name, 'wb').write(bytes(2**20))"
    },
}


@pytest.mark.parametrize("leftover", LEFT_BEHIND)
def test_what_a_cell_leaves_behind_costs_a_right_answer_nothing(tiny_course, leftover):
    course = configure(tiny_course, "c.Limits.memory_mb = 512", "c.Limits.file_mb = 2")
    document = notebook(course, squash=NEEDS_ROOM)
    for place, source in LEFT_BEHIND[leftover].items():
        add_cell(document, source, after=place)
    submit(course, "sample-01", document)
    assert scores(grade(course), "sample-01") == FULL


def test_memory_that_a_cell_frees_can_be_used_again(tiny_course):
    course = configure(tiny_course, "c.Limits.memory_mb = 512")
    document = add_cell(notebook(course), HOLD, after="setup")
    submit(course, "sample-01", add_cell(document, f"{HOLD}\nprint('fits')", after="test_squash"))
    grade(course)
    assert printed(course) == "fits\n"


def test_memory_that_one_test_fills_costs_the_next_nothing(tiny_course):
    course = configure(tiny_course, "c.Limits.memory_mb = 512")
    hoarding = (
        "held = []\ndef squash(z):\n    while len(z) == 5:\n        held.append(np.ones(2**20))"
    )
    roomy = "def average(z):\n    np.ones(20 * 2**20)\n    return np.mean(squash(z))"
    submit(course, "sample-01", squash=hoarding, average=roomy)
    assert scores(grade(course), "sample-01") == FULL | {"test_squash": 0}


def test_a_system_that_cannot_isolate_refuses_unless_told(tiny_course, monkeypatch):
    monkeypatch.setattr(
        "logitlab.grading.choose_runner.why_not_isolated", lambda: "it has no Landlock"
    )
    submit(tiny_course, "sample-01")
    with pytest.raises(CourseError, match="no Landlock.*--no-isolation"):
        grade(tiny_course)
    assert scores(grade(tiny_course, isolation=Isolation.NONE), "sample-01") == FULL


def test_own_modules_import_but_never_replace_course_files(tiny_course):
    folder = tiny_course.submitted("sample-01", "tiny")
    submit(tiny_course, "sample-01", squash="from mine import squash\nimport deps.mine")
    for name, source in {
        "deps/mine.py": f"import numpy as np\n{RIGHT_SQUASH}",
        "deps/tiny_lab.py": "raise SystemError",
        "deps/scipy.py": "raise SystemError",
        "tiny_lab/examples.py": "raise SystemError",
    }.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(source)
    (folder / "deps" / "seed.txt").symlink_to(tiny_course.private / "seed.txt")
    before = read_tree(folder)
    assert scores(grade(tiny_course), "sample-01") == FULL
    assert read_tree(folder) == before
    assert attempts(tiny_course, ["assert 'seed.txt' not in os.listdir('deps')"])
