"""What to do in each LMS with the files that `export` wrote."""

from pathlib import Path

from logitlab.course.people import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE
from logitlab.lms.export.fill import Filled
from logitlab.lms.roster import Roster
from logitlab.support.listing import printable

MARKS = {
    CANVAS: "In Grades, choose Import, upload {}, and save the changes that it lists.",
    MOODLE: (
        "On the assignment's Submissions page, choose Upload grading worksheet, and upload {}. "
        "If marks or feedback were entered since you downloaded the worksheet, tick “Allow "
        "updating records that have been modified more recently”, or Moodle skips those students."
    ),
    BRIGHTSPACE: "In Grades, under Enter Grades, choose Import, upload {}, and check the preview.",
    BLACKBOARD: (
        "In the gradebook, choose Upload (under Work Offline in the Original view), upload {}, "
        "and confirm its one column."
    ),
}
FEEDBACK = {
    CANVAS: "On the assignment's page, choose Re-Upload Submissions, and upload {}.",
    MOODLE: (
        "Only now, choose Upload multiple feedback files in a zip, and upload {}. "
        "If it goes first, Moodle skips every mark in the worksheet."
    ),
}
BY_HAND = "Unzip {}, and attach each student's page to their submission."
# Recent Moodles import a grade only if PHP finds the number true, however it is written.
ZEROS = "Recent Moodles skip a mark of 0. Check these, and type it in where it is missing: {}."


def upload_steps(
    sheet: Roster, filled: Filled, marks_file: Path, feedback_zip: Path | None
) -> list[str]:
    """Return the numbered steps for the sheet's LMS, or nothing if there is nothing to upload."""
    system = sheet.system
    if system not in MARKS or not filled.written:
        return []
    steps = [MARKS[system].format(marks_file)]
    if system == MOODLE and filled.zeros:
        steps.append(ZEROS.format(printable(", ".join(map(str, filled.zeros)))))
    if feedback_zip:
        steps.append(FEEDBACK.get(system, BY_HAND).format(feedback_zip))
    steps.append("Compare a few students' marks there with the file.")
    return [f"Next, in {system}:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))]
