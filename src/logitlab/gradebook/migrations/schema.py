"""Creating the gradebook's tables, and bringing an older gradebook up to date."""

from nbgrader import api
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import Inspector, inspect, select, text
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.gradebook.migrations.stamps import convert_stamps
from logitlab.gradebook.migrations.stray import take_in_stray
from logitlab.gradebook.tables import GRADED, OWN_TABLES, STUDENT_DETAILS
from logitlab.support.errors import CourseError


def upgrade(course: Course, session: Session) -> None:
    """Add any missing tables, and convert what an older version stored. Usually does nothing."""
    connection = session.connection()
    inspector = inspect(connection)
    present = set(inspector.get_table_names())
    if present >= {*api.Base.metadata.tables, *OWN_TABLES.tables}:
        return
    _refuse_older_nbgrader(inspector, present)
    api.Base.metadata.create_all(connection)
    OWN_TABLES.create_all(connection)
    if not present:
        _set_alembic_version(session)
    if not any(name.startswith("logitlab_") for name in present):
        take_in_stray(course, session)
    if GRADED.name not in present:
        convert_stamps(course, session, present)
        _remove_rows_with_their_student(session)


def _refuse_older_nbgrader(inspector: Inspector, present: set[str]) -> None:
    for name in sorted(present & api.Base.metadata.tables.keys()):
        columns = {column["name"] for column in inspector.get_columns(name)}
        if not columns.issuperset(api.Base.metadata.tables[name].columns.keys()):
            raise CourseError(
                "The gradebook is from an older nbgrader. Back it up, then run "
                "`nbgrader db upgrade` in the course's folder."
            )


def _set_alembic_version(session: Session) -> None:
    # nbgrader asks the `alembic` on PATH for this, which fails outside an activated environment.
    from alembic.script import ScriptDirectory

    head = ScriptDirectory(ALEMBIC_DIR).get_current_head()
    session.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)"))
    session.execute(text("INSERT INTO alembic_version VALUES (:head)"), {"head": head})


def _remove_rows_with_their_student(session: Session) -> None:
    """Delete our rows of students who are gone, now and whenever nbgrader removes another."""
    columns = [table.c.student for table in OWN_TABLES.sorted_tables if "student" in table.c]
    for column in (*columns, STUDENT_DETAILS.c.id):
        table = column.table
        session.execute(table.delete().where(column.not_in(select(api.Student.id))))
        # nbgrader leaves SQLite's foreign keys off, so they can't do this.
        if session.connection().dialect.name == "sqlite":
            session.connection().exec_driver_sql(
                f"CREATE TRIGGER IF NOT EXISTS {table.name}_removal AFTER DELETE ON student "
                f"BEGIN DELETE FROM {table.name} WHERE {column.name} = old.id; END"
            )
