"""What SQLite and PostgreSQL do differently: connecting, and keeping writers apart."""

import re
import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from worthwhile.errors import LedgerError, WorthwhileError, needs, quoted

LOCK_SECONDS, CONNECT_SECONDS = 300, 10
SERVER_LOCK_SECONDS, STALLED_SECONDS = 60, 600  # that a writer waits, and may hold the lock idle
_POSTGRES = ("postgresql", "postgres", "postgresql+psycopg")
_NO_URL = "ledger: this is not a database URL such as sqlite:///a.db or postgresql://host/study."
_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",  # macOS otherwise leaves a commit in the drive's own cache
    "wal_autocheckpoint = 1",  # so that the .db file has every commit even without its -wal
)


class SQLite:
    # What the migrations make of an empty database. Running them takes far longer.
    schema: tuple[str, ...] = (
        "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, "
        "CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))",
        "CREATE TABLE about (name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (name))",
        'CREATE TABLE events (position INTEGER NOT NULL, kind TEXT NOT NULL, "query" INTEGER NOT '
        "NULL, time DOUBLE NOT NULL, item TEXT, source TEXT, cost DOUBLE NOT NULL, inputs JSON, "
        "answer JSON, forecast JSON, fingerprint TEXT, seconds DOUBLE, PRIMARY KEY (position))",
        "CREATE TABLE tokens (digest TEXT NOT NULL, source TEXT, PRIMARY KEY (digest))",
        "INSERT INTO alembic_version VALUES ('3')",
    )

    def __init__(self, url: sa.URL) -> None:
        is_file = url.database not in (None, "", ":memory:")
        # Absolute, since the program may change its folder while the study is open.
        self.path = Path(url.database or "").absolute() if is_file else None
        self.name = str(url.database if is_file else "the ledger")
        url = url.set(database=str(self.path)) if is_file else url
        # The driver's own transaction handling is off, so that `begin` says how each begins.
        options = {"timeout": LOCK_SECONDS, "check_same_thread": False, "isolation_level": None}
        self.engine = sa.create_engine(url, poolclass=sa.StaticPool, connect_args=options)

        @sa.event.listens_for(self.engine, "connect")
        def sync_each_commit(connection: sqlite3.Connection, _: Any) -> None:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")

    def advice(self, error: Exception) -> str:
        return (
            "Nothing was recorded. Check that the file is intact, its folder is writable and the "
            "disk has room."
        )

    def exists(self) -> bool:
        """A write-ahead log without its database is refused, since SQLite would delete it."""
        if self.path is None:
            return True
        log = self.path.with_name(f"{self.path.name}-wal")
        has_log = _size(log) > 0
        if _size(self.path):
            return True
        if has_log:
            raise LedgerError(
                f"{self.name} is missing or empty, but {log.name} beside it holds a part of a "
                "ledger. Put the ledger back beside it or, to start afresh, delete that file."
            )
        return False

    def begin(self, connection: sa.Connection, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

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
    """A study has a database, or a schema, to itself. `options` are libpq's, beside the URL."""

    path = None
    schema: tuple[str, ...] = ()  # left to the migrations

    def __init__(self, url: sa.URL, name: str, options: dict[str, Any]) -> None:
        self.name = name
        usual = {"connect_timeout": CONNECT_SECONDS, "client_encoding": "utf8"}
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg"),
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                connect_args={n: own for n, own in usual.items() if n not in url.query} | options,
            )
        except ImportError:
            raise needs("postgres", "A PostgreSQL ledger") from None
        sa.event.listen(self.engine, "connect", self._configure, insert=True)

    def advice(self, error: Exception) -> str:
        state = getattr(getattr(error, "orig", None), "sqlstate", None)
        if state == "55P03":  # lock_not_available
            return "Another writer has stalled. Try again: an answer told twice counts once."
        if state == "22P05":  # untranslatable_character
            return "Move the study to a database whose encoding is UTF8, by `export` and `import`."
        return "Check the server and the URL, and try again: an answer told twice counts once."

    def exists(self) -> bool:
        return True

    def begin(self, connection: sa.Connection, write: bool) -> None:
        """Writers take turns. Readers need no lock, since they see only whole transactions."""
        if write:
            name = "'worthwhile ' || coalesce(current_schema(), '')"
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock(hashtext({name}))")

    def prepare(self) -> None:
        pass

    def _configure(self, connection: Any, _: Any) -> None:
        """Keep to the first schema of the search path, and limit waits unless the user has."""
        path, source, schema = connection.execute(
            "SELECT setting, source, current_schema() FROM pg_settings WHERE name = 'search_path'"
        ).fetchone()
        first = re.split(r""",(?=(?:[^"]*"[^"]*")*[^"]*$)""", path)[0].strip()
        wanted = first[1:-1] if first.startswith('"') else first.lower()
        if source == "client" and wanted not in (schema, "$user"):
            connection.close()
            raise LedgerError(
                f"{self.name}: there is no schema {quoted(wanted)} that this user may use. Create "
                "it first: Worthwhile does not go on to the next in `search_path`."
            )
        connection.execute("SELECT set_config('search_path', quote_ident(current_schema()), false)")
        limit = (
            "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = %s AND setting = '0'"
        )
        connection.execute(limit, [f"{SERVER_LOCK_SECONDS}s", "lock_timeout"])
        connection.execute(limit, [f"{STALLED_SECONDS}s", "idle_in_transaction_session_timeout"])
        connection.commit()


def database_at(location: str | Path | None) -> SQLite | PostgreSQL:
    """A path, a URL, or None for memory."""
    if not (isinstance(location, str) and "://" in location):
        return SQLite(sa.URL.create("sqlite", database=None if location is None else str(location)))
    scheme, _, rest = location.partition("://")
    if scheme in _POSTGRES and re.match(r"(?:[^@]*@)?[^@/?]*[,%][^@/?]*(?:[/?]|$)", rest):
        return _by_libpq(f"postgresql://{rest}")
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise WorthwhileError(_NO_URL) from None
    if url.drivername in _POSTGRES:
        return PostgreSQL(url, url.set(query={}).render_as_string(hide_password=True), {})
    if url.drivername != "sqlite":
        raise WorthwhileError(
            f"ledger: only SQLite and PostgreSQL are supported, not {quoted(url.drivername)}."
        )
    return SQLite(url)


def _by_libpq(location: str) -> PostgreSQL:
    """For several hosts, or a socket's folder, which SQLAlchemy's URLs cannot hold as the host."""
    try:
        import psycopg.conninfo
    except ImportError:
        raise needs("postgres", "A PostgreSQL ledger") from None
    try:
        options = psycopg.conninfo.conninfo_to_dict(location)
    except psycopg.Error:  # its message could show the password
        raise WorthwhileError(_NO_URL) from None
    name = f"postgresql://{options.get('host', '')}/{options.get('dbname', '')}"
    return PostgreSQL(sa.URL.create("postgresql"), name, options)


def _size(path: Path) -> int:
    """0 for a file that is not there. A log can go at any moment, as another process closes."""
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return 0
