"""The ledger: an append-only list of events in a database, shared safely between processes."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from worthwhile.errors import WorthwhileError, quoted
from worthwhile.jobs.history import Event, History

FORMAT = 2  # also the id of the newest Alembic revision
LOCK_SECONDS = 300

_JSON = sa.JSON(none_as_null=True)
_TYPES = {"inputs": _JSON, "answer": _JSON, "forecast": _JSON}
_FIELDS = [field.name for field in fields(Event)]
_EVENTS = sa.table("events", *(sa.column(n, _TYPES.get(n)) for n in ["position", *_FIELDS]))
_ABOUT = sa.table("about", sa.column("name"), sa.column("value"))
_VERSION = sa.table("alembic_version", sa.column("version_num"))


class Ledger:
    """The events of one study of the given `kind`, at a path or a URL, or else in memory.

    Nothing is created until the first event is written. One object serves one thread at a time;
    any number of objects and processes may share a database.
    """

    def __init__(self, location: str | Path | None, kind: str) -> None:
        self._kind = kind
        self._engine = _engine(location)
        url = self._engine.url
        self.path = Path(url.database) if url.database not in (None, ":memory:") else None
        self.name = str(self.path or "the ledger")
        self._history = History({})
        self._is_current = False

    def read(self) -> History:
        """The history as it stands, with what other processes have written."""
        if self.path and not self._is_current and not self.path.exists():
            return self._history
        with self._transaction(write=False) as connection:
            found = FORMAT if self._is_current else self._format(connection)
            if found in (0, FORMAT):
                self._is_current = found == FORMAT
                return self._catch_up(connection) if found else self._history
        self._migrate()
        return self.read()

    def write(self, propose: Callable[[History], Sequence[Event]]) -> Sequence[Event]:
        """Append what `propose` makes of the history, all or nothing, and durably.

        `propose` may be slow, so it first runs without the lock. If anyone wrote meanwhile it runs
        again, under the lock, on the longer history.
        """
        seen = self.read()
        events = propose(seen)
        if not events:
            return events
        if not self._is_current:
            self._migrate()
        with self._transaction(write=True) as connection:
            history = self._catch_up(connection)
            if history.length != seen.length:
                events = propose(history)
            if events:
                numbered = enumerate(events, start=history.length + 1)
                rows = [{"position": position, **vars(event)} for position, event in numbered]
                connection.execute(sa.insert(_EVENTS), rows)
        return events

    def close(self) -> None:
        self._engine.dispose()
        self._is_current = False
        if self.path is None:
            self._history = History({})

    def _catch_up(self, connection: sa.Connection) -> History:
        position = _EVENTS.c.position
        newer = sa.select(_EVENTS).where(position > self._history.length).order_by(position)
        self._history = self._history.after(Event(*row[1:]) for row in connection.execute(newer))
        return self._history

    def _format(self, connection: sa.Connection) -> int:
        """The format that the database holds, which is 0 while it is empty."""
        tables = set(sa.inspect(connection).get_table_names())
        if not tables:
            return 0
        if not tables >= {_VERSION.name, _EVENTS.name, _ABOUT.name}:
            raise WorthwhileError(
                f"{self.name}: this is not a Worthwhile ledger. Name another with `ledger`."
            )
        found = str(connection.scalar(sa.select(_VERSION)))
        if not found.isdecimal() or int(found) > FORMAT:
            raise WorthwhileError(
                f"{self.name}: the ledger has format {found}, and this version of Worthwhile reads "
                f"up to {FORMAT}. Upgrade Worthwhile."
            )
        kind = connection.scalar(sa.select(_ABOUT.c.value).where(_ABOUT.c.name == "kind"))
        if kind != self._kind:
            raise WorthwhileError(
                f"{self.name}: the ledger belongs to a study of kind {quoted(kind)}, "
                f"not {quoted(self._kind)}. Name another with `ledger`."
            )
        return int(found)

    def _migrate(self) -> None:
        from alembic import command, config

        with self._explained():
            _use_write_ahead_log(self._engine)
        with self._transaction(write=True) as connection:
            found = self._format(connection)
            settings = config.Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(settings, str(FORMAT))
            if not found:
                connection.execute(sa.insert(_ABOUT).values(name="kind", value=self._kind))
        self._is_current = True

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.commit()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, json.JSONDecodeError) as error:
            cause = getattr(error, "orig", error)
            raise WorthwhileError(
                f"{self.name}: cannot use the ledger ({cause}). Nothing was recorded. Check that "
                "the file is intact, its folder is writable and the disk has room."
            ) from None


def _engine(location: str | Path | None) -> sa.Engine:
    try:
        is_url = isinstance(location, str) and "://" in location
        path = None if location is None else str(location)
        url = sa.make_url(str(location)) if is_url else sa.URL.create("sqlite", database=path)
    except (sa.exc.ArgumentError, ValueError):
        raise WorthwhileError(
            "ledger: this is not a database URL such as sqlite:///a.db."
        ) from None
    if url.drivername != "sqlite":
        raise WorthwhileError(f"ledger: only SQLite is supported, not {quoted(url.drivername)}.")
    # The driver's own transaction handling is off, so that `_transaction` says how each begins.
    options = {"timeout": LOCK_SECONDS, "check_same_thread": False, "isolation_level": None}
    engine = sa.create_engine(url, poolclass=sa.StaticPool, connect_args=options)

    @sa.event.listens_for(engine, "connect")
    def sync_each_commit(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")

    return engine


def _use_write_ahead_log(engine: sa.Engine) -> None:
    """SQLite does not wait for a lock when it changes the journal mode, so the waiting is here."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
