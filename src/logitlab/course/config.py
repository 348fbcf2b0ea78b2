"""Reading nbgrader's settings from where it reads them, and refusing those that would be lost."""

import contextlib
import sys
from pathlib import Path
from typing import Any, Literal

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, JSONFileConfigLoader, PyFileConfigLoader
from traitlets.config.loader import LazyConfigValue

from logitlab.support.errors import CourseError

CONFIG_FILE = "nbgrader_config.py"
LOADERS = {CONFIG_FILE: PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}

Stage = Literal["every command", "build", "grade", "feedback"]

OUTDATED_SECTIONS = {
    "NbGraderConfig": "CourseDirectory",
    "BasicConfig": "CourseDirectory",
    "BaseNbGraderApp": "CourseDirectory",
    "BaseApp": "CourseDirectory",
    "TransferApp": "Exchange",
    "BaseNbConvertApp": "BaseConverter",
    "Assign": "GenerateAssignment",
    "AssignApp": "GenerateAssignment",
    "Feedback": "GenerateFeedback",
}
MOVED_TO_DIRECTORY = (
    *("course_id", "db_url", "ignore", "directory_structure", "source_directory"),
    *("release_directory", "submitted_directory", "autograded_directory", "feedback_directory"),
)
ON_FAILURE = {"allow_errors": True, "error_on_timeout": None, "interrupt_on_timeout": True}
OWN_STEPS = "logitlab has its own steps for this"


def _are_nbgraders(steps: Any) -> bool:
    listed = steps.get_value([]) if isinstance(steps, LazyConfigValue) else steps
    names = (step if isinstance(step, str) else step.__module__ for step in listed)
    return all(name.startswith(("nbgrader.", "nbconvert.")) for name in names)


# By the stage that it would change: a setting, its harmless value or a test for one, and a remedy.
UNSUPPORTED: dict[Stage, dict[str, tuple[object, str]]] = {
    "every command": {
        "CourseDirectory.student_id": ("*", "Use --student"),
        "CourseDirectory.notebook_id": ("*", "List other notebooks in c.CourseDirectory.ignore"),
        "NbGrader.course_directory": (None, "Write c.CourseDirectory.root"),
    },
    "build": {
        "GenerateAssignment.no_database": (False, "Grading needs the gradebook"),
        "GenerateAssignment.create_assignment": (True, "`build` adds a new assignment"),
        "GenerateAssignmentApp.source_with_tests": (False, "The gradebook holds those tests"),
    },
    "grade": {
        "Autograde.create_student": (True, "List others in c.CourseDirectory.student_id_exclude"),
        "Autograde.sanitize_preprocessors": (None, OWN_STEPS),
        "Autograde.autograde_preprocessors": (None, OWN_STEPS),
        **{
            f"{section}.{name}": (value, "A cell that fails or runs too long costs only its tests")
            for section in ("Execute", "ExecutePreprocessor")
            for name, value in ON_FAILURE.items()
        },
    },
    "feedback": {
        "GenerateFeedback.pre_convert_hook": (None, "Run it before `logitlab feedback`"),
        "GenerateFeedback.post_convert_hook": (None, "Run it after `logitlab feedback`"),
        "GenerateFeedback.preprocessors": (_are_nbgraders, "Take out the steps that are your own"),
    },
}


def load_config(folders: list[Path]) -> Config:
    """Return the system's and the user's settings, overridden by those in `folders`."""
    config = Config()
    for folder in [*map(Path, reversed(jupyter_config_path())), *folders]:
        config.merge(read_config(folder))
    # nbgrader still reads it here, and so do many courses' settings.
    if "course_id" in config.Exchange:
        config.CourseDirectory.course_id = config.Exchange.pop("course_id")
    _refuse_outdated(config)
    return config


def _refuse_outdated(config: Config) -> None:
    renamed = [
        (old, name, new) for old, new in OUTDATED_SECTIONS.items() for name in config.get(old, {})
    ]
    renamed += [
        ("NbGrader", name, "CourseDirectory")
        for name in MOVED_TO_DIRECTORY
        if name in config.NbGrader
    ]
    if renamed:
        changes = ", and ".join(f"c.{new}.{name} for c.{old}.{name}" for old, name, new in renamed)
        raise CourseError(f"{CONFIG_FILE} uses names that nbgrader has replaced. Write {changes}.")


def read_config(folder: Path) -> Config:
    config = Config()
    for name, loader in LOADERS.items():
        if not (folder / name).is_file():
            continue
        # As under nbgrader, the settings can name modules and files that lie beside them.
        if any(folder.glob("*.py")) and str(folder) not in sys.path:
            sys.path.append(str(folder))
        try:
            with contextlib.chdir(folder):
                config.merge(loader(name, str(folder)).load_config())
        except Exception as error:
            raise CourseError(f"{folder / name}: {error}") from error
    return config


def refuse_unsupported(config: Config, stage: Stage) -> None:
    for setting, (harmless, remedy) in UNSUPPORTED[stage].items():
        section, name = setting.split(".")
        if name not in config.get(section, {}):
            continue
        value = config[section][name]
        if not (harmless(value) if callable(harmless) else value == harmless):
            raise CourseError(f"{CONFIG_FILE}: logitlab can't honour c.{setting}. {remedy}.")
