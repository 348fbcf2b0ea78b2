"""Finding a notebook's Jupyter kernel, and the files and variables that it needs to run."""

import os
import shutil
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path

import matplotlib
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager
from traitlets.config import Config

from logitlab.notebook.master import Master
from logitlab.runners.sandbox.isolation import Isolation, NoKernel
from logitlab.runners.sandbox.launch import IPYKERNEL, inherited
from logitlab.runners.sandbox.process import ENVIRONMENT
from logitlab.runners.sandbox.scratch import link_from_home

# Where R, Julia and pip put the libraries that a user installs for themselves.
LIBRARIES_AT_HOME = ("R", ".julia", ".local/lib")


@dataclass
class KernelSettings:
    """Those of nbgrader's settings that say how a kernel is started."""

    kernel_name: str = ""
    startup_timeout: float = 300
    extra_arguments: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, config: Config) -> "KernelSettings":
        written = {**config.get("ExecutePreprocessor", {}), **config.get("Execute", {})}
        return cls(
            **{each.name: written[each.name] for each in fields(cls) if each.name in written}
        )


def find_kernel(master: Master, settings: KernelSettings) -> KernelSpec:
    """Return the kernel that is named, or else any for the notebook's language."""
    manager = KernelSpecManager()
    installed = {name: manager.get_kernel_spec(name) for name in manager.find_kernel_specs()}
    name = str(settings.kernel_name or master.kernelspec.get("name", "")).lower()
    language = str(master.kernelspec.get("language", "")).lower()
    alike = [each for each in sorted(installed) if installed[each].language.lower() == language]
    if master.is_python:
        alike.insert(0, NATIVE_KERNEL_NAME)
    for candidate in (name, *alike):
        if candidate in installed:
            return installed[candidate]
    raise NoKernel(
        f"{master.path.name} needs the Jupyter kernel {name!r}, which isn't installed where it is "
        "graded. For a container, install it with c.Container.setup."
    )


def is_this_python(spec: KernelSpec) -> bool:
    """Whether a kernel is plain ipykernel in the grader's own environment."""
    here = _program(spec).parent == Path(sys.executable).parent
    return here and IPYKERNEL in spec.argv and not spec.env


def folders_for(spec: KernelSpec) -> list[Path]:
    """Return the folders that hold the kernel's program and libraries."""
    folders = [Path(spec.resource_dir), *(Path.home() / name for name in LIBRARIES_AT_HOME)]
    program = _program(spec)
    for prefix in {program.parent.parent, program.resolve().parent.parent}:
        if (prefix / "conda-meta").is_dir() or (prefix / "pyvenv.cfg").is_file():
            folders.append(prefix)
        else:
            folders += [prefix / name for name in ("bin", "lib", "libexec", "share/julia")]
    return [folder for folder in folders if folder.is_absolute() and folder.exists()]


def environment_for(
    spec: KernelSpec, isolation: Isolation, scratch: Path, readable: list[Path]
) -> dict[str, str]:
    """Return the kernel's variables, and make its home and temporary folders in `scratch`."""
    home, temporary = scratch / "home", scratch / "tmp"
    temporary.mkdir()
    # Matplotlib takes seconds to index the fonts.
    shutil.copytree(matplotlib.get_cachedir(), home / "matplotlib")
    programs = [_program(spec).parent, Path(sys.executable).parent]
    own = {"MPLCONFIGDIR": str(home / "matplotlib"), "TMPDIR": str(temporary)}
    if isolation is Isolation.NONE:
        base, path = dict(os.environ), os.environ.get("PATH", os.defpath)
        own["IPYTHONDIR"] = str(home)
    else:
        link_from_home(readable, Path.home(), home)
        base, path = inherited() | {"LANG": "C.UTF-8"}, f"/usr/local/bin:{os.defpath}"
        # Without a network, `pip install` should say so at once.
        own |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PIP_NO_INDEX": "1"}
    own["PATH"] = os.pathsep.join([*map(str, programs), path])
    return base | ENVIRONMENT | {"JOBLIB_MULTIPROCESSING": "1"} | own | dict(spec.env)


def _program(spec: KernelSpec) -> Path:
    # Jupyter runs a bare `python` with its own interpreter.
    bare = spec.argv[0] in ("python", "python3")
    return Path(sys.executable if bare else shutil.which(spec.argv[0]) or spec.argv[0])
