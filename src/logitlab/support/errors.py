"""The one error that the command line shows without a traceback."""


class CourseError(Exception):
    """Something the instructor can put right. The message names the file and the cause."""
