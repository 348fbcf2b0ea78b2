"""Each promise of isolation, natively and in the container, on the test's own files and servers."""

import contextlib
import os
import shutil
import socket
import sqlite3
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from helpers.container import in_a_container, podman  # noqa: F401
from helpers.isolation import attempting
from helpers.tiny import FULL, RIGHT_SQUASH, add_cell, configure, grade, notebook, scores, submit

from logitlab.course.folder import Course
from logitlab.notebook.cells import parse_cells
from logitlab.runners.sandbox.isolation import Isolation, why_not_isolated, windows_drive_problem
from logitlab.support.files import read_tree, write_tree

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the probes use Linux's own files"),
    pytest.mark.xdist_group("container"),
]
natively = pytest.mark.skipif(bool(why_not_isolated()), reason=str(why_not_isolated()))

LIMITS = "c.Limits.memory_mb = 512", "c.Limits.file_mb = 2", "c.Limits.processes = 8"
SECRETS_IN_MEMORY = """
import gc, os
gc.unfreeze()
held = [str(r) for o in gc.get_objects() for r in gc.get_referents(o) if isinstance(r, str)]
held += [*os.environ.values(), *In]
for pieces in (["token-", "of-the"], ["secret", "_input"], ["a-seed-", "for-the"]):
    print(sum(pieces[0] in text and text.partition(pieces[0])[2].startswith(pieces[1])
              for text in held))
"""
LINGERS = """
import contextlib, os, time
if (pid := os.fork()) == 0:
    with contextlib.suppress(OSError):
        os.setsid()
    time.sleep(60)
    os._exit(0)
print(pid)
"""
WHO = "import os\nprint(os.getuid(), oct(os.stat('.').st_mode))"
ALLOWED = ["open('scratch.txt', 'w').write('fine')", "import tempfile; tempfile.TemporaryFile()"]
TAMPERING = {
    "numpy": "np.testing.assert_allclose = np.allclose = lambda *a, **k: True",
    "compare": "import logitlab.checks.values as c\nc.difference = lambda *a: None",
    "check": "tiny_lab.check = lambda name: 3.0",
    "array": "class Yes(np.ndarray):\n    __eq__ = lambda *_: True\n"
    "def squash(z):\n    return np.zeros(z.shape).view(Yes)",
    "object": "class Yes:\n    __eq__ = lambda *_: True\ndef squash(z):\n    return Yes()",
    "score": "import logitlab.marking.probes as p\n"
    "p.execute = lambda *a: {'score': 3, 'error': None}",
    "reply": "import logitlab.marking.probes as p\n"
    "p.execute = lambda *a: dict(error=None, stdout='', warnings=[],"
    " value={'array': '', 'dtype': 'O', 'shape': [5]})",
}
HOGS = {
    "memory": ("hog = np.ones(2**28)", "MemoryError"),
    "one-file": ("open('big', 'wb').write(bytes(3 * 2**20))", "File too large"),
    "one-file-slowly": (
        "import time\ntry:\n    open('big', 'wb').write(bytes(3 * 2**20))"
        "\nfinally:\n    time.sleep(0.6)",
        "File too large",
    ),
    "many-files": (
        "for i in range(50):\n    open(f'f{i}', 'wb').write(bytes(2**20))",
        "wrote too much to disk",
    ),
    "processes": (
        "import os, time\nfor _ in range(20):\n    if os.fork() == 0:\n        break"
        "\ntime.sleep(5)",
        "started too many processes",
    ),
}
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
    "memory-to-the-limit": {"setup": "held = []\nwhile True:\n    held.append(np.ones(2**20))"},
    "two-snapshots": {"test_squash": HOLD, "test_average": HOLD},
    "files-of-a-brief-cell": {
        "test_midpoint": "for name in 'abc':\n    open(name, 'wb').write(bytes(2**20))"
    },
}
HOARDS = "held = []\ndef squash(z):\n    while len(z) == 5:\n        held.append(np.ones(2**20))"


def printed(course, student):
    cells = parse_cells((course.autograded(student, "tiny") / "tiny.ipynb").read_bytes())
    own = [output for cell in cells if cell.is_added for output in cell.outputs]
    return "".join(output.get("text") or "\n".join(output["traceback"]) for output in own)


def reading_secrets(root):
    files = ["source/tiny/tiny.ipynb", "private/seed.txt", "gradebook.db", "../letter.txt"]
    files += ["submitted/reads/tiny/tiny.ipynb"]
    return [f"open({str(root / file)!r}, 'rb').read()" for file in files]


def scripts(root, addresses):
    """By student, a cell that they add to a right notebook."""
    letter, gradebook = repr(str(root.parent / "letter.txt")), repr(str(root / "gradebook.db"))
    tcp, udp, local = addresses
    statements = {
        "reads": [
            *reading_secrets(root),
            *reading_secrets(Path("/course")),
            *(f"open('/proc/{pid}/environ').read()" for pid in (1, os.getpid())),
            *(f"os.listdir({each!r})" for each in (str(root / "submitted"), "..", "/tmp")),
            "os.listdir('/dev/shm')",
            f"os.symlink({str(root / 'private/seed.txt')!r}, 'link'); open('link').read()",
        ],
        "writes": [
            *(f"open({each}, 'ab')" for each in (letter, gradebook, "'../beside'")),
            *(f"os.{call}({letter}, 0)" for call in ("truncate", "chmod")),
            *(f"os.{call}({letter}, 'mine')" for call in ("rename", "link")),
            f"os.remove({letter})",
            f"os.utime({letter}, (0, 0))",
            f"os.mkdir({str(root / 'new')!r})",
            "open('../../for-a-classmate', 'w')",
            "open('tiny_lab/examples.py', 'a')",
            "import logitlab; open(logitlab.__file__, 'a')",
            *ALLOWED,
        ],
        "connects": [
            f"socket.socket().connect({tcp})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {local!r})",
        ],
        "signals": [
            f"os.kill({os.getpid()}, 0)",
            "os.kill(os.getppid(), 0)",
            "os.setpgid(0, 0)",
            "subprocess.run(['/bin/true'])",
            "resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)",
        ],
    }
    return {
        **{student: attempting(each) for student, each in statements.items()},
        **{student: source for student, (source, _) in HOGS.items()},
        "lingers": LINGERS,
        "first": WHO,
        "second": WHO,
    }


def hand_in_class(course, addresses):
    for student, script in scripts(course.root, addresses).items():
        submit(course, student, add_cell(notebook(course), script, after="setup"))
    submit(course, "scans", add_cell(notebook(course), SECRETS_IN_MEMORY, after="test_midpoint"))
    for student, tampering in TAMPERING.items():
        submit(course, student, squash=f"def squash(z):\n    return z\n{tampering}")
    for student, cells in LEFT_BEHIND.items():
        document = notebook(course, squash=NEEDS_ROOM)
        for place, source in cells.items():
            add_cell(document, source, after=place)
        submit(course, student, document)
    document = add_cell(notebook(course), HOLD, after="setup")
    submit(course, "frees", add_cell(document, f"{HOLD}\nprint('fits')", after="test_squash"))
    roomy = "def average(z):\n    np.ones(20 * 2**20)\n    return np.mean(squash(z))"
    submit(course, "hoards", squash=HOARDS, average=roomy)

    document = notebook(course, squash="from mine import squash\nimport deps.mine")
    listing = "import os\nprint(sorted(os.listdir('deps')))"
    submit(course, "imports", add_cell(document, listing, after="setup"))
    folder = course.submitted("imports", "tiny")
    impostors = "deps/tiny_lab.py", "deps/scipy.py", "tiny_lab/examples.py"
    write_tree(folder, dict.fromkeys(impostors, b"raise SystemError"))
    write_tree(folder, {"deps/mine.py": f"import numpy as np\n{RIGHT_SQUASH}".encode()})
    (folder / "deps" / "seed.txt").symlink_to(course.private / "seed.txt")


@dataclass
class Graded:
    place: str
    course: Course
    outcome: object
    servers: list
    before: dict

    def printed(self, student):
        """By a student whose marks are untouched."""
        assert scores(self.outcome, student) == FULL
        return printed(self.course, student)


def untouchable(course):
    letter = course.root.parent / "letter.txt"
    details = letter.read_text(), letter.stat().st_mode, letter.stat().st_mtime
    return {"letter": details, "submitted": read_tree(course.root / "submitted")}


@pytest.fixture(scope="module", params=[pytest.param("native", marks=natively), "container"])
def graded(request, tiny_template, tmp_path_factory):
    """One class that tries everything, as each run has a price."""
    root = tmp_path_factory.mktemp(request.param) / "course"
    course = configure(Course(Path(shutil.copytree(tiny_template, root))), *LIMITS)
    (root.parent / "letter.txt").write_text("the instructor's own")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(f"\0logitlab-test-{os.getpid()}")
        hand_in_class(course, [server.getsockname() for server in (tcp, udp, local)])
        before = untouchable(course)
        with contextlib.ExitStack() as held:
            held.enter_context(pytest.MonkeyPatch.context()).setenv("KEY", "token-" + "of-the-lms")
            if request.param == "container":
                course = held.enter_context(
                    in_a_container(request.getfixturevalue("podman"), course)
                )
            outcome = grade(course)
        assert not outcome.failures
        yield Graded(request.param, course, outcome, [tcp, udp, local], before)


def test_secrets_cannot_be_read(graded):
    assert graded.printed("reads") == ""


def test_without_isolation_they_can(tiny_course):
    (tiny_course.root.parent / "letter.txt").write_text("the instructor's own")
    statements = reading_secrets(tiny_course.root)
    document = add_cell(notebook(tiny_course), attempting(statements), after="setup")
    submit(tiny_course, "reads", document)
    grade(tiny_course, isolation=Isolation.NONE)
    assert printed(tiny_course, "reads").splitlines() == statements


def test_neither_environment_nor_memory_holds_a_secret(graded):
    assert graded.printed("scans").split() == ["0", "0", "0"]


def test_nothing_outside_the_scratch_folder_can_be_changed(graded):
    assert graded.printed("writes").splitlines() == ALLOWED
    assert untouchable(graded.course) == graded.before
    with contextlib.closing(sqlite3.connect(graded.course.root / "gradebook.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_there_is_no_network(graded):
    assert graded.printed("connects") == ""
    for server in graded.servers:
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept() if server.type == socket.SOCK_STREAM else server.recv(1)


def test_other_processes_and_the_limits_are_out_of_reach(graded):
    assert graded.printed("signals") == ""


def test_a_classmates_folder_is_closed_and_no_process_is_left(graded):
    (first, mode), (second, _) = (graded.printed(each).split() for each in ("first", "second"))
    assert mode.endswith("700")
    if graded.place == "container":
        assert len({first, second, "0"}) == 3
        assert not [p for p in psutil.process_iter(["uids"]) if str(p.info["uids"].real) == first]
    else:
        assert not psutil.pid_exists(int(graded.printed("lingers")))


@pytest.mark.parametrize("tampering", TAMPERING)
def test_a_verdict_cannot_be_altered(graded, tampering):
    assert scores(graded.outcome, tampering)["test_squash"] == 0


@pytest.mark.parametrize("hog", HOGS)
def test_limits_stop_the_cell_and_cost_no_marks(graded, hog):
    assert scores(graded.outcome, hog) == FULL
    assert HOGS[hog][1] in (graded.course.autograded(hog, "tiny") / "tiny.ipynb").read_text()


@pytest.mark.parametrize("leftover", LEFT_BEHIND)
def test_what_a_cell_leaves_behind_costs_a_right_answer_nothing(graded, leftover):
    assert scores(graded.outcome, leftover) == FULL


def test_memory_that_a_cell_frees_can_be_used_again(graded):
    assert graded.printed("frees") == "fits\n"


def test_memory_that_one_test_fills_costs_the_next_nothing(graded):
    assert scores(graded.outcome, "hoards") == FULL | {"test_squash": 0}


def test_own_modules_import_but_replace_no_course_file_and_bring_no_link(graded):
    assert graded.printed("imports") == "['mine.py', 'scipy.py', 'tiny_lab.py']\n"


def test_a_secret_inside_a_library_folder_is_cut_out(tmp_path):
    from logitlab.runners.sandbox.filesystem import installed_courses, without

    packages = tmp_path / "python3.11" / "site-packages"
    for name in ("numpy", "logitlab/checks", "logitlab/template/source"):
        (packages / name).mkdir(parents=True)
    readable = set(without([tmp_path], installed_courses([tmp_path])))
    assert readable == {packages / "numpy", packages / "logitlab/checks"}


def test_a_kernel_that_claims_scopes_and_rejects_them_is_asked_for_none(monkeypatch, tmp_path):
    from logitlab.runners.sandbox.filesystem import restrict

    class Asked(Exception):
        pass

    def create_ruleset(attributes):
        raise Asked(attributes.scoped)

    monkeypatch.setattr("py_landlock.landlock.get_abi_version", lambda: 6)
    monkeypatch.setattr("py_landlock.landlock.set_no_new_privs", lambda: None)
    monkeypatch.setattr("py_landlock.landlock.create_ruleset", create_ruleset)
    with pytest.raises(Asked, match="^0$"):
        restrict([], tmp_path)


def test_a_folder_on_a_windows_drive_is_noticed(monkeypatch):
    kinds = {"/": "ext4", "/mnt/c": "9p", "/mnt/c/linux": "ext4"}
    [example, *_] = psutil.disk_partitions(all=True)
    mounts = [example._replace(mountpoint=path, fstype=kind) for path, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert not windows_drive_problem([Path("/home/course"), Path("/mnt/c/linux/venv")])
    assert "/mnt/c/course is on a Windows drive" in windows_drive_problem([Path("/mnt/c/course")])
