"""Times as people write them, turned into the naive UTC that nbgrader stores."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

WRITTEN_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T]+(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)\s*(.*)")
OFFSET = re.compile(r"(?:UTC|GMT)?([+-]\d\d)(?::?(\d\d))?")
SPAN = re.compile(r"\+?(\d{1,4}(?:\.\d+)?) *(minute|hour|day|week)s?")


def parse_time(text: str, default_zone: str = "") -> datetime:
    """Raises ValueError with the rest of a sentence about the text."""
    written = WRITTEN_TIME.fullmatch(text.strip())
    if not written:
        raise ValueError("is not a date and time like '2026-01-31 23:59 Europe/London'")
    day, clock, zone = written.groups()
    try:
        local = datetime.fromisoformat(f"{day} {clock if clock[2] == ':' else '0' + clock}")
    except ValueError as error:
        raise ValueError(f"is no real time: {error}") from None
    return to_utc(local, zone or default_zone)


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
    """A length of time such as '2 days', or None if the text is something else."""
    span = SPAN.fullmatch(text.strip())
    return timedelta(**{f"{span[2]}s": float(span[1])}) if span else None
