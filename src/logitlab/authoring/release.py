"""Building one assignment. Nothing changes unless all of it can be built."""

from logitlab.authoring.leaks import refuse_leaks
from logitlab.course.folder import Course
from logitlab.course.secrets import Secrets
from logitlab.gradebook.structure import save_structure
from logitlab.marking.generated import fresh_support, write_support
from logitlab.notebook.master import read_masters
from logitlab.notebook.strip import strip
from logitlab.support.files import differing, read_tree, replace_tree


def build(course: Course, assignment: str, *, check: bool = False) -> list[str]:
    """Update the release and name the files that were stale. With `check`, only name them."""
    course.require(assignment)
    source, target = course.source(assignment), course.release(assignment)
    masters = read_masters(source)
    stripped = {master.name: strip(master, course.config) for master in masters}
    support = fresh_support(course, assignment, masters)
    release = support | {f"{name}.ipynb": each.released for name, each in stripped.items()}
    refuse_leaks(release, masters, Secrets.read(source, course.private))

    stale = differing(read_tree(target), release)
    if not check:
        save_structure(course, assignment, {name: s.recorded for name, s in stripped.items()})
        write_support(source, support)
        if stale:
            replace_tree(target, release)
    return [str(target / name) for name in stale]
