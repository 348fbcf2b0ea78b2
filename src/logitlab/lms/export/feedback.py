"""A zip of feedback pages, named so that the LMS hands each to the right student."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from logitlab.course.folder import Course
from logitlab.course.people import CANVAS, MOODLE
from logitlab.gradebook.standing import Standing
from logitlab.pages.feedback.writer import write_feedback


def pack_feedback(
    course: Course, assignment: str, standings: list[Standing]
) -> tuple[bytes, int, list[str]]:
    """The zip, how many students are in it, and who is left out though their mark is final."""
    final = {each.student.id: each.final for each in standings if each.final}
    # Marking by hand, or an extension, may have changed a mark since its page was written.
    write_feedback(course, assignment, final)
    content, packed, left_out = io.BytesIO(), 0, []
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for standing in (each for each in standings if each.final):
            student, receipt = standing.student, standing.receipt
            pages = sorted(course.feedback(student.id, assignment).glob("*.html"))
            if not pages:
                left_out.append(f"{student}: there is no feedback page")
                continue
            folder = {
                CANVAS: f"{receipt.prefix}_",
                MOODLE: f"{receipt.prefix}/",
            }.get(receipt.system if receipt.prefix else "", f"{student.id}/")
            for page in pages:
                archive.write(page, f"{folder}{page.stem}-feedback.html")
            packed += 1
    return content.getvalue(), packed, left_out
