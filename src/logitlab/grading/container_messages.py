"""What the host and the container say to each other. The host reads only JSON."""

import io
import json
import marshal
import pickle
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from types import CodeType
from typing import IO, Any

from pydantic import TypeAdapter
from traitlets.config import Config

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.limits import Limits
from logitlab.marking.asserts import Asserted
from logitlab.runners.job import Abandoned, Run
from logitlab.runners.sandbox.process import HEADER
from logitlab.support.errors import CourseError

COURSE = "/course"
"""Where the container keeps its copy, which only root can read."""
START = -1


@dataclass
class Reply:
    number: int
    """The job's, or `START` for the container's first word."""
    run: Run | None = None
    error: str = ""
    abandoned: bool = False
    cores: int = 1

    def result(self) -> Run:
        if self.run is None:
            raise (Abandoned if self.abandoned else CourseError)(self.error)
        return self.run

    def dump(self) -> bytes:
        return json.dumps(self, default=_fields).encode()

    @classmethod
    def load(cls, body: bytes) -> "Reply":
        written = json.loads(body)
        reply = _REPLY.validate_python(written)
        for test, verdict in written["run"]["verdicts"].items() if reply.run else ():
            if reply.run and "nbgraders_score" in verdict:
                reply.run.verdicts[test] = _ASSERTED.validate_python(verdict)
        return reply


_REPLY, _ASSERTED = TypeAdapter(Reply), TypeAdapter(Asserted)


def _fields(value: Any) -> Any:
    return list(value) if isinstance(value, set | frozenset) else vars(value)


def send(stream: IO[bytes], body: bytes) -> None:
    stream.write(len(body).to_bytes(HEADER) + body)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    body = stream.read(size := int.from_bytes(stream.read(HEADER)))
    if not body or len(body) < size:
        raise EOFError
    return body


def _course(settings: dict[str, dict[str, Any]]) -> Course:
    course = Course(Path(COURSE))
    course.config.merge(Config(settings))
    return course


def _plain_settings(config: Config) -> dict[str, dict[str, Any]]:
    """Those that are plain data, apart from the layout of the course's folders."""

    def is_data(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_data, value))
        return isinstance(value, str | int | float | None)

    return {
        name: {key: value for key, value in section.items() if is_data(value)}
        for name, section in config.items()
        if isinstance(section, Config) and name != "CourseDirectory"
    }


def packed(assignment: Assignment) -> bytes:
    """The assignment as it was read here, as the course's config may only work on this machine."""
    places = {assignment.source: f"source/{assignment.name}", assignment.course.private: "private"}

    class Packer(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            match value:
                case PurePath():
                    return Path, (COURSE, moved(value))
                case Course():
                    return _course, (_plain_settings(value.config),)
                case Config():
                    return Config, ()
                case Limits():
                    return partial(Limits, **value.trait_values(config=True)), ()
                case CodeType():
                    return marshal.loads, (marshal.dumps(value),)
            return NotImplemented

    def moved(path: PurePath) -> str:
        for folder, place in places.items():
            if path.is_relative_to(folder):
                return f"{place}/{path.relative_to(folder).as_posix()}"
        return ""

    _ = assignment.released, assignment.whole_tests
    Packer(content := io.BytesIO()).dump(assignment)
    return content.getvalue()
