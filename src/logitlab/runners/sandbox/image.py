"""What goes into the container's image: this logitlab, and this machine's library versions."""

import platform
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from traitlets import List, Unicode
from traitlets.config import Configurable

import logitlab
from logitlab.course.assignment import Assignment
from logitlab.support.files import read_tree

PYTHON = "{}.{}".format(*sys.version_info)
LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
# What Linux calls the processors that Windows and macOS name differently.
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)

# What works together here is copied as it is, even where pip would choose otherwise.
COPY_VERSIONS = "python3 -m pip install --no-deps --ignore-requires-python -r"
CONTAINERFILE = """\
FROM {base}
USER 0
RUN python3 -c "import sys; sys.version_info[:2] == {version} or sys.exit('{mismatch}')"
ENV PIP_BREAK_SYSTEM_PACKAGES=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
ENV MPLCONFIGDIR=/opt/matplotlib
COPY grader.txt /opt/
RUN {copy} /opt/grader.txt
{setup}
COPY course.txt more.txt /opt/
RUN {copy} /opt/course.txt && python3 -m pip install -c /opt/grader.txt -r /opt/more.txt \\
    && python3 -c "import matplotlib.font_manager"
COPY logitlab /opt/logitlab
RUN cd $(python3 -c "import site; print(site.getsitepackages()[0])") \\
    && cp -r /opt/logitlab . && python3 -m compileall -q logitlab && chmod -R a+rX logitlab
"""


class Container(Configurable):
    base_image = Unicode(
        f"docker.io/library/python:{PYTHON}-slim", help="It needs this version of Python, and pip."
    ).tag(config=True)
    packages = List(Unicode(), help="More for pip to install.").tag(config=True)
    setup = List(Unicode(), help="Shell commands that install anything else.").tag(config=True)


def build_files(assignment: Assignment) -> dict[str, bytes]:
    """Return the folder that the image is built from. Nothing of the course is in it."""
    settings = assignment.course.settings(Container)
    own = required_by("logitlab", {""})
    grader, linux_only = versions_of(own)
    course, others = versions_of(map(Requirement, imported_by(assignment)))
    texts = {
        "Containerfile": CONTAINERFILE.format(
            base=settings.base_image,
            copy=COPY_VERSIONS,
            version=sys.version_info[:2],
            mismatch=f"c.Container.base_image must have Python {PYTHON}, as logitlab has here.",
            setup="\n".join(f"RUN {command}" for command in settings.setup),
        ),
        "grader.txt": "\n".join(sorted(grader)),
        "course.txt": "\n".join(sorted(course - grader)),
        "more.txt": "\n".join([*sorted(linux_only | others), *settings.packages]),
    }
    package = read_tree(Path(logitlab.__file__).parent)
    # Student code can read the installed package, so the course inside it stays out.
    code = {f"logitlab/{n}": c for n, c in package.items() if not n.startswith("template/")}
    return code | {name: text.encode() for name, text in texts.items()}


def versions_of(requirements: Iterable[Requirement]) -> tuple[set[str], set[str]]:
    """Return these and all that they need on Linux: those installed here, pinned, and the rest."""
    pinned, missing, seen, waiting = set(), set(), set(), list(requirements)
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if (key := (name, *sorted(wanted.extras))) in seen:
            continue
        seen.add(key)
        try:
            pinned.add(f"{name}=={Version(metadata.version(name)).public}")
            waiting += required_by(name, {"", *wanted.extras})
        except metadata.PackageNotFoundError:
            missing.add(f"{name}{wanted.specifier}")
    return pinned, missing


def required_by(name: str, extras: set[str]) -> list[Requirement]:
    machine = platform.machine().lower()
    linux = LINUX | {"platform_machine": MACHINES.get(machine, machine)}
    return [
        each
        for each in map(Requirement, metadata.requires(name) or [])
        if not each.marker or any(each.marker.evaluate(linux | {"extra": x}) for x in extras)
    ]


def imported_by(assignment: Assignment) -> set[str]:
    """Return the installed packages that the assignment's notebooks and modules import."""
    masters = assignment.masters.values()
    sources = [cell.source for master in masters for cell in master.cells if cell.is_code]
    sources += [
        c.decode(errors="replace") for n, c in assignment.support.items() if n[-3:] == ".py"
    ]
    modules = {module for source in sources for module in IMPORT.findall(source)}
    providers = metadata.packages_distributions()
    names = {name for module in modules - {"logitlab"} for name in providers.get(module, [])}
    # pip can't fetch by name what came from a folder or a URL. conda marks its own in that way too.
    return {name for name in names if _is_from_an_index(metadata.distribution(name))}


def _is_from_an_index(installed: metadata.Distribution) -> bool:
    return not installed.read_text("direct_url.json") or "conda" in (
        installed.read_text("INSTALLER") or ""
    )
