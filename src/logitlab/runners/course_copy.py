"""The part of a course that hidden tests may read, for marking them away from the course."""

from logitlab.course.assignment import Assignment
from logitlab.support.files import read_tree


def course_files(assignment: Assignment, seed: str | None = None) -> dict[str, bytes]:
    """Return the files by their paths in a course with nbgrader's usual layout."""
    name = assignment.name
    folders = {"source": assignment.source, "private": assignment.course.private / name}
    files = {
        f"{step}/{name}/{file}": content
        for step, folder in folders.items()
        for file, content in read_tree(folder).items()
    }
    return files | {"private/seed.txt": (seed or assignment.secrets.seed).encode()}
