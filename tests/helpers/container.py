"""A real Podman for the tests, with a base image made from this machine's own files.

No registry is needed. The image holds this Python and its libraries, so pip has nothing to fetch.
"""

import contextlib
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from helpers.tiny import configure
from logitlab.support.files import digest

PROGRAMS = ("sh", "bash", "cat", "chmod", "cp", "echo", "ls", "sleep", "true", "yes")
# Podman's own defaults for these limits are more than some machines allow.
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
seccomp_profile = "{profile}"
netns = "host"
[engine]
runtime = "runc"
"""
PODMANS_PROFILE = Path("/usr/share/containers/seccomp.json")


@pytest.fixture(scope="session")
def podman(tmp_path_factory):
    """The settings and base image for `in_a_container`."""
    if not (shutil.which("podman") and shutil.which("runc") and PODMANS_PROFILE.exists()):
        pytest.skip("podman and runc aren't installed")
    trial = subprocess.run(["podman", "info"], capture_output=True, text=True)
    if not trial.returncode:
        settings, image = settings_without_landlock(tmp_path_factory.mktemp("podman")), base_image()
        command = ["podman", "run", "--rm", "--network=none", "--user=20000", image, "true"]
        environment = os.environ | {"CONTAINERS_CONF": str(settings)}
        trial = subprocess.run(command, env=environment, capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"podman can't start a container for this user: {trial.stderr[-200:]}")
    return settings, image


@contextlib.contextmanager
def in_a_container(podman, course):
    """The course, on a system that seems to have no Landlock."""
    settings, image = podman
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(settings))
        patch.setattr(
            "logitlab.runners.sandbox.isolation.landlock_problem", lambda: "it has no Landlock"
        )
        yield configure(course, f"c.Container.base_image = {image!r}")


def settings_without_landlock(folder):
    """A containers.conf under which Landlock's system calls fail, as on Docker Desktop."""
    profile = json.loads(PODMANS_PROFILE.read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if not name.startswith("landlock")]
    (folder / "seccomp.json").write_text(json.dumps(profile))
    (folder / "containers.conf").write_text(SETTINGS.format(profile=folder / "seccomp.json"))
    return folder / "containers.conf"


def base_image(*, with_libraries=True):
    packages = Path(sysconfig.get_path("purelib"))
    libraries = [
        path
        for path in sorted(packages.iterdir())
        if not re.search(r"logitlab|\.pth$|^(playwright|mypy|hypothesis)", path.name)
        and (with_libraries or path.name.startswith("pip"))
    ]
    version = digest(
        [inspect.getsource(_add_files), *PROGRAMS, sys.version, *(p.name for p in libraries)]
    )
    image = f"localhost/logitlab-test-base:{version[:12]}"
    if subprocess.run(["podman", "image", "exists", image]).returncode:
        command = [
            "podman",
            "import",
            "--quiet",
            "--change=ENV=PATH=/usr/local/bin:/bin",
            "-",
            image,
        ]
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as podman,
            tarfile.open(fileobj=podman.stdin, mode="w|", dereference=True) as archive,
        ):
            _add_files(archive, libraries)
        assert podman.returncode == 0
    return image


def _add_files(archive, libraries):
    def add(path, name, skip=()):
        def public(entry):
            entry.uid = entry.gid = 0
            entry.mode = 0o755
            return None if Path(entry.name).name in skip else entry

        archive.add(path, name, filter=public)

    standard = Path(sysconfig.get_path("stdlib"))
    lib = f"usr/local/lib/{standard.name}"
    site = "dist-packages" if (standard / "EXTERNALLY-MANAGED").exists() else "site-packages"
    add(sys.executable, "usr/local/bin/python3")
    add(
        standard,
        lib,
        skip=("site-packages", "test", "idlelib", "sitecustomize.py", "EXTERNALLY-MANAGED"),
    )
    for path in libraries:
        add(path, f"{lib}/{site}/{path.name}", skip=("tests",))
    programs = [shutil.which(name) for name in PROGRAMS]
    for program in programs:
        add(program, f"bin/{Path(program).name}")
    add(shutil.which("ldconfig", path="/sbin:/usr/sbin"), "sbin/ldconfig")
    add("/etc/ld.so.cache", "etc/ld.so.cache")
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    wanted = re.findall(
        r"=> (\S+/lib(?:seccomp|stdc\+\+|pthread|dl|rt|util|gcc_s)\.so\.\d)$", cache, re.M
    )
    binaries = [sys.executable, *programs, *wanted, *(standard / "lib-dynload").glob("*.so")]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    places = {}
    for library in map(Path, [*wanted, *re.findall(r"(/\S+) \(0x", linked)]):
        # Python's own libraries may be in a home folder, which the image's users can't enter.
        is_pythons = library.resolve().is_relative_to(Path(sys.base_prefix).resolve())
        places[f"lib/{library.name}" if is_pythons else str(library)] = library
    for place, library in places.items():
        add(library, place)
    for name in ("tmp", "run", "root"):
        folder = tarfile.TarInfo(name)
        folder.type, folder.mode = tarfile.DIRTYPE, 0o1777 if name == "tmp" else 0o755
        archive.addfile(folder)
