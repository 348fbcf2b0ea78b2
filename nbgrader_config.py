"""The course's settings, read by both logitlab and nbgrader."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "logitlab"

# These hand nbgrader's commands, and the formgrader's buttons, over to logitlab.
c.GenerateAssignment.exporter_class = "logitlab.handover.Build"
c.Autograde.exporter_class = "logitlab.handover.Grade"
c.GenerateFeedback.exporter_class = "logitlab.handover.Feedback"
c.ExchangeFactory.release_feedback = "logitlab.handover.ReleaseFeedback"

# Shown at the top of each released notebook, with its due date.
# c.Release.course_name = "Introduction to machine learning"
# Files in source/ to release although no notebook uses them.
# c.Release.include = ["signs/slides.pdf"]

# Feedback lists the rubric items that each written answer met and missed, which shows the scheme.
# c.Marking.show_rubric = False

# Limits on a student's code while it is graded. These are the defaults.
# c.Limits.seconds = 60  # for each cell and each test
# c.Limits.memory_mb = 2048
# c.Limits.file_mb = 100
# c.Limits.processes = 64

# Deadlines and the late policy; see docs/deadlines.md. By default there is no penalty.
# c.Deadlines.timezone = "Europe/London"
# c.Deadlines.due = {"signs": "2026-02-06 17:00"}
# c.Deadlines.percent_per_day = 10
# c.Deadlines.max_percent = 50
# c.Deadlines.grace_minutes = 15
# Extensions, waivers and times go in a sheet: run `logitlab late ASSIGNMENT`.
