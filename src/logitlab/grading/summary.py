"""What `grade` prints at its end: the marks, those that changed, and the flags."""

from logitlab.gradebook.history import Snapshot, changes, describe_change
from logitlab.gradebook.status import SubmissionStatus
from logitlab.grading.batch import ClassResult
from logitlab.support.listing import printable, section, table
from logitlab.support.sheet import count, number


def print_summary(outcome: ClassResult) -> None:
    assignment, statuses = outcome.assignment, outcome.statuses.values()
    rows = [("Student", "Mark", "Late penalty", "To mark by hand"), *map(_row, statuses)]
    print(f"\n{assignment.name}", *table(rows), sep="\n")

    attention = [("?", warning) for warning in outcome.warnings]
    for status in statuses:
        for flag in status.flags:
            held = " Held back until you clear this." if flag.holds_back else ""
            attention.append((printable(str(status.student)), assignment.describe(flag) + held))
    if attention:
        width = max(len(who) for who, _ in attention)
        print("\nNeeds your attention")
        print(*(f"{who:<{width}}  {printable(why)}" for who, why in attention), sep="\n")

    changed = list(filter(None, (_change(outcome, student) for student in outcome.graded)))
    if changed:
        title = "Marks that would change" if outcome.dry_run else "Marks that changed"
        print("", *section(title, changed), sep="\n")
    graded, unchanged = len(outcome.graded), len(statuses) - len(outcome.graded)
    if outcome.dry_run:
        new = sum(not outcome.before[student].last_marks for student in outcome.graded)
        print(
            f"\nWould grade {graded}, {new} for the first time, and change "
            f"{count(len(changed), 'mark')}. Nothing was recorded."
        )
    else:
        feedback = assignment.course.feedback("<student>", assignment.name)
        print(f"\nGraded {graded}; {unchanged} unchanged. Feedback is in {feedback}.")


def _row(status: SubmissionStatus) -> tuple[str, str, str, str]:
    marks = status.marks
    if not (marks and status.has_mark):
        return str(status.student), "no mark", "", ""
    # As on the student's page, a mark that waits for a marker doesn't count yet.
    waiting = sum(cell.score or 0 for cell in marks.cells.values() if cell.needs_marking)
    return (
        str(status.student),
        f"{number(max(0, marks.total - waiting))} / {number(marks.points)}",
        number(marks.penalty) if marks.penalty else "",
        str(marks.to_mark or ""),
    )


def _change(outcome: ClassResult, student: str) -> str:
    """Return the student's line among the changed marks, or "" if nothing has moved."""
    before, status = outcome.before[student].last_marks, outcome.statuses[student]
    if not (before and status.marks):
        return ""
    old, new = Snapshot.of(before), Snapshot.of(status.marks)
    if not status.has_mark:
        had_mark = any(cell.score is not None for cell in before.cells.values())
        return f"{status.student}: {number(old.total)} → no mark" if had_mark and old != new else ""
    was_outdated = {key for key, cell in before.cells.items() if cell.outdated}
    again = [k for k, cell in status.marks.cells.items() if cell.outdated and k not in was_outdated]
    if not (again or changes(outcome.assignment, old, new)):
        return ""
    titles = ", ".join(outcome.assignment.title(*key) for key in again)
    line = f"{status.student}: {describe_change(outcome.assignment, old, new)}"
    return f"{line}; to look at again: {titles}" if again else line
