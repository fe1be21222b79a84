"""What SQLite and PostgreSQL do differently: connecting, and keeping writers apart."""

import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from worthwhile.errors import WorthwhileError, needs, quoted

LOCK_SECONDS, CONNECT_SECONDS = 300, 10


class SQLite:
    advice = (
        "Nothing was recorded. Check that the file is intact, its folder is writable and the disk "
        "has room."
    )

    def __init__(self, url: sa.URL) -> None:
        self.path = Path(url.database) if url.database not in (None, ":memory:") else None
        self.name = str(self.path or "the ledger")
        # The driver's own transaction handling is off, so that `begin` says how each begins.
        options = {"timeout": LOCK_SECONDS, "check_same_thread": False, "isolation_level": None}
        self.engine = sa.create_engine(url, poolclass=sa.StaticPool, connect_args=options)

        @sa.event.listens_for(self.engine, "connect")
        def sync_each_commit(connection: sqlite3.Connection, _: Any) -> None:
            connection.execute("PRAGMA synchronous = FULL")

    def begin(self, write: bool) -> str:
        return "BEGIN IMMEDIATE" if write else "BEGIN"

    def prepare(self) -> None:
        """SQLite does not wait for a lock when it changes the journal mode, so the wait is here."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
            except sa.exc.OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


class PostgreSQL:
    """A study has a database, or a schema, to itself."""

    advice = "Check the server and the URL, and try again: an answer told twice counts once."
    path = None

    def __init__(self, url: sa.URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg"),
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                connect_args={"connect_timeout": CONNECT_SECONDS},
            )
        except ImportError:
            raise needs("postgres", "A PostgreSQL ledger") from None

    def begin(self, write: bool) -> str:
        """Writers take turns, and a reader that comes while the tables are made waits for them."""
        lock = "pg_advisory_xact_lock" + "_shared" * (not write)
        return f"SELECT {lock}(hashtext('worthwhile ' || coalesce(current_schema(), '')))"

    def prepare(self) -> None:
        pass


def database_at(location: str | Path | None) -> SQLite | PostgreSQL:
    """A path, a URL, or None for memory."""
    try:
        is_url = isinstance(location, str) and "://" in location
        path = None if location is None else str(location)
        url = sa.make_url(str(location)) if is_url else sa.URL.create("sqlite", database=path)
    except (sa.exc.ArgumentError, ValueError):
        raise WorthwhileError(
            "ledger: this is not a database URL such as sqlite:///a.db or postgresql://host/study."
        ) from None
    if url.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
        return PostgreSQL(url)
    if url.drivername != "sqlite":
        raise WorthwhileError(
            f"ledger: only SQLite and PostgreSQL are supported, not {quoted(url.drivername)}."
        )
    return SQLite(url)
