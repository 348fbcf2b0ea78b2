"""The table that ends a grading run."""

from logitlab.course.folder import Course
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.students import read_students
from logitlab.grading.batch import ClassResult
from logitlab.support.listing import printable
from logitlab.support.sheet import number


def print_summary(course: Course, assignment: str, outcome: ClassResult) -> None:
    known = read_students(course)
    names = {s: printable(str(known.get(s, s))) for s in [*outcome.marks, *outcome.flags]}
    rows = [("Student", "Mark", "Late penalty", "To mark by hand")]
    rows += [
        (names[student], *_figures(marks, student in outcome.unmarked))
        for student, marks in outcome.marks.items()
    ]
    # Laid out by hand: Rich takes over a second for a few hundred rows.
    width = max(len(row[0]) for row in rows)
    print(f"\n{assignment}")
    for student, mark, penalty, to_mark in rows:
        print(f"{student:<{width}}  {mark:>12}  {penalty:>12}  {to_mark:>15}".rstrip())

    if outcome.flags:
        print("\nNeeds your attention")
    for student, reasons in outcome.flags.items():
        for reason in reasons:
            print(f"{names[student]:<{width}}  {printable(outcome.assignment.describe(reason))}")
    unchanged = len(outcome.marks) - len(outcome.graded)
    print(
        f"\nGraded {len(outcome.graded)}; {unchanged} unchanged. "
        f"Feedback is in {course.feedback('<student>', assignment)}."
    )


def _figures(marks: Marks, unmarked: bool) -> tuple[str, str, str]:
    if unmarked:
        return "no mark", "", ""
    return (
        f"{number(marks.total)} / {number(marks.points)}",
        number(marks.penalty) if marks.penalty else "",
        str(marks.to_mark or ""),
    )
