"""From a request to its answer, with each assignment's class kept in memory between them."""

import inspect
from pathlib import Path
from typing import Any

from logitlab.manual_grading.classwork import classwork_of
from logitlab.manual_grading.desk import Desk
from logitlab.manual_grading.page import render_page
from logitlab.report.page import report_page
from logitlab.support.errors import CourseError


def page(root: Path, assignment: str, settings: dict[str, str]) -> str:
    classwork_of(root, assignment)
    return render_page(settings | {"assignment": assignment}, live=True)


def report(root: Path, assignment: str) -> str:
    classwork = classwork_of(root, assignment)
    return report_page(
        classwork.assignment, lambda student: f"./#student={classwork.alias(student)}"
    )


def respond(root: Path, assignment: str, request: str, sent: Any) -> Any:
    match sent:
        case {"marker": str(marker), "tab": str(tab), **rest} if marker.strip():
            arguments = {str(name): value for name, value in rest.items()}
            desk = Desk(classwork_of(root, assignment), marker.strip(), tab)
            try:
                method = getattr(desk, request)
                inspect.signature(method).bind(**arguments)
            except (AttributeError, TypeError):
                raise CourseError("This page is out of date. Reload it.") from None
            return method(**arguments)
    raise CourseError("Give your name at the top of the page.")
