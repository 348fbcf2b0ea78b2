"""Who is marking which answers, so that no two markers are given the same one."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import bindparam
from sqlalchemy.orm import Session

from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.tables import CLAIMS, about, put, rows

# An open page renews its claim well within this. One that has died soon loses it.
SECONDS = 120


@dataclass(frozen=True)
class Claim:
    marker: str
    in_file: bool


def claims_of_others(
    session: Session, assignment: str, key: CellKey, holder: str
) -> dict[str, Claim]:
    """Return, by student, the claims of all but `holder`, a browser tab or a marker's file."""
    now = time.time()
    found = rows(session, CLAIMS, **about(assignment, key))
    return {
        row.student: Claim(row.marker, row.until is None)
        for row in sorted(found, key=lambda row: row.until or 0)
        if row.holder != holder and (row.until is None or row.until > now)
    }


def in_files(session: Session, assignment: str, key: CellKey) -> dict[str, str]:
    """Return, by student, the marker in whose file their answer is."""
    found = rows(session, CLAIMS, **about(assignment, key))
    return {row.student: row.marker for row in found if row.until is None}


def claim(
    session: Session, assignment: str, key: CellKey, students: Iterable[str], holder: str, by: Claim
) -> None:
    """Claim these answers: briefly for a tab, and for a file until its marks come back."""
    until = None if by.in_file else time.time() + SECONDS
    shared = about(assignment, key) | {"holder": holder, "marker": by.marker, "until": until}
    put(session, CLAIMS, *(shared | {"student": student} for student in students))


def renew(session: Session, holder: str) -> None:
    session.execute(CLAIMS.update().filter_by(holder=holder).values(until=time.time() + SECONDS))


def release(session: Session, holder: str) -> None:
    lapsed = CLAIMS.c.until < time.time()
    session.execute(CLAIMS.delete().where((CLAIMS.c.holder == holder) | lapsed))


def release_from_files(
    session: Session, assignment: str, key: CellKey, students: Iterable[str]
) -> None:
    held = CLAIMS.delete().filter_by(until=None, **about(assignment, key))
    if chosen := [{"whose": student} for student in students]:
        session.execute(held.where(CLAIMS.c.student == bindparam("whose")), chosen)
