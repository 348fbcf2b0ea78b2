"""What `collect` prints."""

from logitlab.course.people import PLAIN
from logitlab.lms.collect.filing import NEW, RESUBMITTED, UNCHANGED
from logitlab.lms.collect.run import Collected
from logitlab.support.listing import section


def summarise(result: Collected) -> list[str]:
    filed = result.filed
    source = "a plain folder" if result.system == PLAIN else f"a {result.system} download"
    counts = ", ".join(f"{len(filed[state])} {state}" for state in (NEW, RESUBMITTED, UNCHANGED))
    return [
        *section("New", [", ".join(person.id for person in filed[NEW])], len(filed[NEW])),
        *section("Resubmitted, with the old work in submitted/.replaced", filed[RESUBMITTED]),
        *section("To check", [f"{person}: {note}" for person, note in result.notes]),
        *section("Missing", result.missing),
        *section("Not placed", [f"{name}: {why}." for name, why in result.unplaced]),
        *result.advice,
        f"Collected from {source}: {counts}; {len(result.missing)} missing, "
        f"{len(result.unplaced)} not placed.",
    ]
