"""Copying the checks and the data into an assignment, without losing an edit to a copy."""

import json

from logitlab.course.folder import Course
from logitlab.support.files import digest, read_tree, write_atomically

# In the assignment's folder: the digest of each copy as it was written.
WRITTEN = ".copied.json"


def update_copies(course: Course, assignment: str, copies: dict[str, dict[str, bytes]]) -> None:
    """`copies` has the files for each folder. An edited one stays until its original changes."""
    source = course.source(assignment)
    record = source / WRITTEN
    written = json.loads(record.read_bytes()) if record.is_file() else None
    wanted = {folder + n: c for folder, files in copies.items() for n, c in files.items()}
    present = {folder + n: c for folder in copies for n, c in read_tree(source / folder).items()}
    digests = {name: digest([content]) for name, content in wanted.items()}
    saved, released = [], course.release(assignment)
    for name in sorted(wanted.keys() | present.keys()):
        if present.get(name) == wanted.get(name):
            continue
        if name in present:
            if written is not None and written.get(name) == digests.get(name):
                print(f"{assignment}: keeping your own version of {name}.")
                continue
            # Without a record, the last release shows what was written.
            is_released = (released / name).is_file() and written is None
            was = digest([(released / name).read_bytes()]) if is_released else None
            if (written or {}).get(name, was) != digest([present[name]]):
                saved.append(name)
                course.set_aside(f"{assignment}/{name}", present[name])
        if name in wanted:
            write_atomically(source / name, wanted[name])
        else:
            (source / name).unlink()
    if saved:
        print(
            f"{assignment}: replaced {', '.join(saved)} with newer versions. In case you edited "
            f"them, the old ones are in {course.state.name}/replaced/{assignment}/."
        )
    if written != digests:
        write_atomically(record, json.dumps(digests, indent=1).encode())
