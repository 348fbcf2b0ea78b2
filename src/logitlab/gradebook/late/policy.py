"""The course's due dates, and what lateness costs."""

import math
from datetime import datetime, timedelta
from typing import Any

from traitlets import Dict, Enum, Float, TraitError, Unicode
from traitlets.config import Configurable

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.gradebook.marks import Marks
from logitlab.support.errors import CourseError
from logitlab.support.times import find_zone, parse_time

DAY = timedelta(days=1)


class Deadlines(Configurable):
    timezone = Unicode("", help="The zone of any time that names none.").tag(config=True)
    due = Dict(value_trait=Unicode(), help="Assignment: its due time.").tag(config=True)
    extensions = Dict(
        value_trait=Dict(value_trait=Unicode()),
        help="Assignment: {student: a new due time, or a span such as '2 days'}.",
    ).tag(config=True)
    days_late = Dict(
        value_trait=Dict(value_trait=Float(min=0, max=10_000)),
        help="Assignment: {student: days late}.",
    ).tag(config=True)
    percent_per_day = Float(0, min=0, max=100, help="For each day begun.").tag(config=True)
    max_percent = Float(100, min=0, max=100, help="The largest penalty.").tag(config=True)
    percent_of = Enum(["earned", "possible"], "earned", help="Which points.").tag(config=True)
    grace_minutes = Float(0, min=0, max=100_000, help="Lateness let off.").tag(config=True)

    plugin: Any = None
    """A course's own nbgrader plugin for late work, which then sets the penalties."""

    @classmethod
    def of(cls, course: Course) -> "Deadlines":
        settings, written = course.settings(cls), course.config.get("Deadlines", {})
        named = {*settings.due, *settings.extensions, *settings.days_late}
        if strays := named.difference(course.assignments()):
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines names no assignment: {strays.pop()!r}.")
        try:
            find_zone(settings.timezone or "UTC")
        except ValueError as error:
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines.timezone {error}.") from None
        for name in ("percent_per_day", "max_percent"):
            if 0 < (value := getattr(settings, name)) < 1:
                raise CourseError(
                    f"{CONFIG_FILE}: c.Deadlines.{name} is a percentage, so {value:g} is less "
                    f"than 1%. For {value * 100:g}%, write {value * 100:g}."
                )
        nbgrader_policy = course.config.get("LateSubmissionPlugin", {}).get("penalty_method")
        if nbgrader_policy == "zero" and "percent_per_day" not in written:
            settings.percent_per_day = 100
        if "plugin_class" in course.config.get("AssignLatePenalties", {}):
            if "percent_per_day" in written:
                raise CourseError(
                    f"{CONFIG_FILE}: c.AssignLatePenalties.plugin_class and "
                    "c.Deadlines.percent_per_day are two late policies. Remove one."
                )
            settings.plugin = _load_plugin(course)
        return settings

    @property
    def penalises(self) -> bool:
        return bool(self.plugin) or self.percent_per_day > 0 and self.max_percent > 0

    @property
    def is_flat(self) -> bool:
        return not self.plugin and self.percent_per_day >= self.max_percent > 0

    def time(self, text: str, setting: str) -> datetime:
        try:
            return parse_time(text, self.timezone)
        except ValueError as error:
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines.{setting}: {text!r} {error}.") from None

    def due_time(self, assignment: str, stored: datetime | None) -> datetime | None:
        written = self.due.get(assignment)
        return stored if written is None else self.time(written, "due") if written else None

    def penalty(self, student: str, late_by: timedelta, marks: Marks) -> float:
        if not late_by:
            return 0
        if self.plugin:
            ask, seconds = self.plugin.late_submission_penalty, late_by.total_seconds()
            scores = marks.by_notebook.values()
            return sum(max(0, min(each, ask(student, each, seconds) or 0)) for each in scores)
        base = marks.earned if self.percent_of == "earned" else marks.points
        return max(0, min(marks.earned, base * self._percent(late_by) / 100))

    def rule(self, late_by: timedelta) -> str:
        """Return the share that is taken off, in words for the student."""
        return "" if self.plugin else f"{self._percent(late_by):g}% of the points {self.percent_of}"

    def _percent(self, late_by: timedelta) -> float:
        return min(self.max_percent, math.ceil(late_by / DAY) * self.percent_per_day)


def _load_plugin(course: Course) -> Any:
    from nbgrader.preprocessors import AssignLatePenalties

    try:
        step = AssignLatePenalties(config=course.config)
    except TraitError as error:
        raise CourseError(f"{CONFIG_FILE}: {error}") from None
    step.init_plugin()
    return step.plugin_inst
