"""The ledger: an append-only list of events in a database, shared safely between processes."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields
from pathlib import Path

import sqlalchemy as sa

from worthwhile.errors import LedgerError, WorthwhileError, quoted
from worthwhile.storage.databases import database_at
from worthwhile.storage.history import Event, History

FORMAT = 3  # also the id of the newest Alembic revision
_MIGRATING = threading.Lock()  # Alembic keeps its context in module globals

_JSON = sa.JSON(none_as_null=True)
_TYPES = {"inputs": _JSON, "answer": _JSON, "forecast": _JSON}
_FIELDS = [field.name for field in fields(Event)]
_EVENTS = sa.table("events", *(sa.column(n, _TYPES.get(n)) for n in ["position", *_FIELDS]))
_APPEND, _POSITION = sa.insert(_EVENTS), _EVENTS.c.position
_NEWER = sa.select(_EVENTS).where(sa.bindparam("length") < _POSITION).order_by(_POSITION)
_ABOUT = sa.table("about", sa.column("name"), sa.column("value"))
_TOKENS = sa.table("tokens", sa.column("digest"), sa.column("source"))
_VERSION = sa.table("alembic_version", sa.column("version_num"))


class Ledger:
    """The events of one study of the given `kind`, at a path or a URL, or else in memory.

    Nothing is created until the first event is written. One object serves one thread at a time;
    any number of objects and processes may share a database.

    In a history each event is as `current` makes it, with today's names. What is stored stays.
    """

    def __init__(
        self,
        location: str | Path | None,
        kind: str,
        current: Callable[[Event], Event] = lambda event: event,
    ) -> None:
        self._kind, self._rename = kind, current
        self._database = database_at(location)
        self._engine, self.path, self.name = (
            self._database.engine,
            self._database.path,
            self._database.name,
        )
        self._history = History({})
        self._is_current = False

    def read(self) -> History:
        """The history as it stands, with what other processes have written."""
        with self._explained():
            if not self._is_current and not self._database.exists():
                return self._history
        with self._transaction(write=False) as connection:
            found = FORMAT if self._is_current else self._format(connection)
            if found in (0, FORMAT):
                self._is_current = found == FORMAT
                return self._catch_up(connection) if found else self._history
        self._migrate()
        return self.read()

    @property
    def latest(self) -> History:
        """The history as it stood when this object last read or wrote."""
        return self._history

    def write(self, propose: Callable[[History], Sequence[Event]]) -> Sequence[Event]:
        """Append what `propose` makes of the history, all or nothing, and durably.

        `propose` may be slow, so it first runs without the lock. If anyone wrote meanwhile it runs
        again, under the lock, on the longer history.
        """
        seen = self.read()
        events = propose(seen)
        if not events:
            return events
        return self.write_locked(lambda now: events if now.length == seen.length else propose(now))

    def write_locked(self, propose: Callable[[History], Sequence[Event]]) -> Sequence[Event]:
        """Like `write`, for a `propose` that is quick enough to run under the lock at once."""
        with self._current(write=True) as connection:
            history = self._catch_up(connection)
            if events := propose(history):
                numbered = enumerate(events, start=history.length + 1)
                rows = [{"position": position, **vars(event)} for position, event in numbered]
                connection.execute(_APPEND, rows)
                history = self._continued(connection)
        self._history = history  # only now that it is committed
        return events

    def events(self) -> list[Event]:
        if not self.read().length:
            return []
        with self._transaction(write=False) as connection:
            rows = connection.execute(sa.select(_EVENTS).order_by(_EVENTS.c.position))
            return [Event(*row[1:]) for row in rows]

    def tokens(self) -> dict[str, str | None]:
        """The source of each token's digest, or None for the owner."""
        with self._current(write=False) as connection:
            return {row.digest: row.source for row in connection.execute(sa.select(_TOKENS))}

    def change_tokens(self, granted: Mapping[str, str | None], revoked: Sequence[str]) -> None:
        with self._current(write=True) as connection:
            connection.execute(sa.delete(_TOKENS).where(_TOKENS.c.digest.in_(revoked)))
            for digest, source in granted.items():
                connection.execute(sa.insert(_TOKENS).values(digest=digest, source=source))

    @property
    def is_in_memory(self) -> bool:
        return self.path is None and self._engine.name == "sqlite"

    def close(self) -> None:
        self._engine.dispose()
        self._is_current = False
        if self.is_in_memory:
            self._history = History({})

    def _current(self, write: bool) -> AbstractContextManager[sa.Connection]:
        if not self._is_current:
            self.read()
        if not self._is_current:
            self._migrate()
        return self._transaction(write)

    def _catch_up(self, connection: sa.Connection) -> History:
        self._history = self._continued(connection)
        return self._history

    def _continued(self, connection: sa.Connection) -> History:
        rows = connection.execute(_NEWER, {"length": self._history.length})
        return self._history.after(self._rename(Event(*row[1:])) for row in rows)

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
        with self._explained():
            self._database.prepare()
        with self._transaction(write=True) as connection:
            found = self._format(connection)
            if not found and self._database.schema:
                for statement in self._database.schema:
                    connection.exec_driver_sql(statement)
            elif found < FORMAT:
                _upgrade(connection)
            if not found:
                connection.execute(sa.insert(_ABOUT).values(name="kind", value=self._kind))
        self._is_current = True

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.connect() as connection:
            self._database.begin(connection, write)
            yield connection
            connection.commit()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (
            sa.exc.SQLAlchemyError,
            sqlite3.Error,
            json.JSONDecodeError,
            OSError,
            UnicodeError,
        ) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise LedgerError(
                f"{self.name}: cannot use the ledger ({cause}). {self._database.advice(error)}"
            ) from None


def _upgrade(connection: sa.Connection) -> None:
    with _MIGRATING:
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        scripts = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(settings, str(FORMAT))
