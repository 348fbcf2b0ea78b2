"""Times as people write them, turned into the naive UTC that nbgrader stores."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

WRITTEN_TIME = re.compile(
    r"(?P<day>.*?\d\w*?)(?:,? +at +|,? +|T)"
    r"(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?|\d\d? ?[ap]m\b) *(?P<zone>.*)",
    re.IGNORECASE,
)
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
NUMERIC_DAYS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", *NUMERIC_DAYS)
CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I%p", "%I:%M%p", "%I:%M:%S%p")
SAME_TERM = timedelta(days=120)
EXAMPLE = "is not a date and time like '2026-01-31 23:59'"
OFFSET = re.compile(r"(?:UTC|GMT)?([+-]\d\d)(?::?(\d\d))?")
UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
SPAN = re.compile(r"\+?(\d{1,4}(?:\.\d+)?)\s*(min|minute|h|hr|hour|d|day|w|week)s?")


def parse_time(text: str, default_zone: str = "", near: datetime | None = None) -> datetime:
    """Read a written time as UTC, or raise ValueError with the rest of a sentence about it.

    Canvas shows no year, and spreadsheets reorder dates. `near` settles those that it can.
    """
    written = WRITTEN_TIME.fullmatch(" ".join(text.split()))
    if not written:
        raise ValueError(EXAMPLE)
    with suppress(ValueError):  # nbgrader's own form, for which strptime is a hundred times slower.
        return to_utc(
            datetime.fromisoformat(f"{written['day']} {written['clock']}"),
            written["zone"] or default_zone,
        )
    days = _days(written["day"], near)
    clocks = _readings(written["clock"].replace(" ", ""), CLOCKS)
    if len(days) > 1:
        raise ValueError(
            f"{EXAMPLE}: either number could be the month. Name the month, as in 'Jan 31 at 23:59'"
        )
    if not (days and clocks):
        raise ValueError("is no real time. Write it like '2026-01-31 23:59'")
    local = datetime.combine(days.pop(), clocks.pop().time())
    return to_utc(local, written["zone"] or default_zone)


def _days(text: str, near: datetime | None) -> set[datetime]:
    day = re.sub(r"[-/., ]+", " ", WEEKDAY.sub("", text)).strip()
    found = _readings(day, DAYS[:1]) or _readings(day, DAYS)
    if near is None or len(found) == 1:
        return found
    if re.fullmatch(r"[A-Za-z]+ \d\d?|\d\d? [A-Za-z]+", day):
        found = found.union(*(_readings(f"{day} {near.year + step}", DAYS) for step in (-1, 0, 1)))
    return {each for each in found if abs(each - near) <= SAME_TERM} or found


def _readings(text: str, patterns: tuple[str, ...]) -> set[datetime]:
    found = set()
    for pattern in patterns:
        with suppress(ValueError):
            found.add(datetime.strptime(text, pattern))
    return found


def to_utc(local: datetime, zone_name: str) -> datetime:
    zone = find_zone(zone_name)
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise ValueError(
            f"falls in a change of the clocks in {zone_name}. Give an offset, such as {first:%z}"
        )
    try:
        return first.astimezone(UTC).replace(tzinfo=None)
    except OverflowError:
        raise ValueError("is out of range") from None


def find_zone(name: str) -> tzinfo | None:
    advice = "Use a place, such as America/Los_Angeles, or an offset, such as -0800"
    if not name:
        raise ValueError("has no time zone. Add one, or set c.Deadlines.timezone")
    if name in ("UTC", "GMT", "Z"):
        return UTC
    try:
        if offset := OFFSET.fullmatch(name):
            return datetime.strptime(offset[1] + (offset[2] or "00"), "%z").tzinfo
        # Abbreviations are refused: CST is Chicago, Havana and Shanghai.
        if "/" in name:
            return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    raise ValueError(f"has the time zone {name!r}, which is unknown or ambiguous. {advice}")


def parse_span(text: str) -> timedelta | None:
    """Read a length of time such as '2 days'. Return None if the text is something else."""
    span = SPAN.fullmatch(text.strip().lower())
    return timedelta(**{UNITS[span[2][0]]: float(span[1])}) if span else None
