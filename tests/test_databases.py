"""What a ledger must do in every database. `test_ledger.py` adds crashes and other processes."""

import os
import uuid
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from support import edit, label

import worthwhile as ww
from worthwhile.storage import databases, tokens
from worthwhile.storage.history import Event
from worthwhile.storage.ledger import Ledger

ASKED = Event(
    "asked",
    1,
    1.7e9 + 0.123456,
    "'; --",
    "ܐ",
    0.1,
    {"b": None, "a": "\0\ud7ff"},
    None,
    {"value": 1e-300},
)
TOLD = Event("told", 1, 1.8e9, cost=0.1, answer=["NOUN", {"y": 2**53 + 1}], seconds=0.25)


def test_events_come_back_exactly_and_a_failed_write_leaves_nothing(database):
    ledger, other = Ledger(database, "label"), Ledger(database, "label")
    assert (ledger.read().length, ledger.events()) == (0, [])
    ledger.write(lambda _: [ASKED, TOLD])
    with pytest.raises(ww.WorthwhileError, match="cannot use the ledger"):
        ledger.write(lambda _: [Event("undone", 1, 0.0), Event("told", 1, None)])
    assert other.events() == [ASKED, TOLD]
    assert [*other.events()[0].inputs] == ["b", "a"]
    with pytest.raises(ww.WorthwhileError, match="of kind 'label'"):
        Ledger(database, "optimize").read()


def test_a_proposal_is_made_again_if_another_writer_came_first(database):
    ledger, other = Ledger(database, "label"), Ledger(database, "label")

    def propose(history):
        if not history.length:
            other.write(lambda _: [ASKED])
        return [Event("asked", history.next_query, 0.0)]

    assert [event.query for event in ledger.write(propose)] == [2]


def test_tokens(database):
    ledger = Ledger(database, "label")
    granted = tokens.grant(ledger, [None, "a", "b"])
    assert tokens.revoke(ledger, lambda holder: holder == "a") == 1
    assert Ledger(database, "label").tokens() == {tokens.digest(granted[n]): n for n in (None, "b")}


def test_a_study_moves_to_another_database_and_back(database, study_file, cli, monkeypatch):
    monkeypatch.delenv("WORTHWHILE_LEDGER")
    with ww.Study.open(study_file) as study:
        study.undo(label(study, 5)[0].id)
        study.ask()
    before = cli("status", study_file, "--json").json
    assert cli("export", study_file, "--out", "loans.jsonl").status == 0
    monkeypatch.setenv("WORTHWHILE_LEDGER", database)
    assert [cli("import", study_file, "loans.jsonl", "--json").json["events"] for _ in "12"] == [
        12,
        0,
    ]
    assert cli("status", study_file, "--json").json == before
    cli("export", study_file, "--out", "again.jsonl")
    assert Path("again.jsonl").read_bytes() == Path("loans.jsonl").read_bytes()
    edit(Path("again.jsonl"), '"undone"', '"failed"')
    assert "holds other events" in cli("import", study_file, "again.jsonl").err
    assert "this ledger lacks" in cli("export", study_file, "--out", "again.jsonl").err
    Path("short.jsonl").write_text("".join(Path("loans.jsonl").read_text().splitlines(True)[:-1]))
    assert "should have 12 events" in cli("import", study_file, "short.jsonl").err
    edit(Path("short.jsonl"), '"cost": 0.0', '"cost": NaN')
    assert "not a finite number" in cli("import", study_file, "short.jsonl").err


def test_a_password_is_not_shown():
    server = os.environ.get("WORTHWHILE_TEST_POSTGRES")
    if not server:
        pytest.skip("set WORTHWHILE_TEST_POSTGRES to the URL of a PostgreSQL database")
    with pytest.raises(ww.WorthwhileError, match="cannot use the ledger") as caught:
        Ledger(f"postgresql://nobody:hunter2@{server.split('@')[-1]}", "label").read()
    assert "hunter2" not in str(caught.value)


@pytest.fixture
def server():
    """A PostgreSQL server's URL, with two schemas that are named after `name`."""
    if not (url := os.environ.get("WORTHWHILE_TEST_POSTGRES")):
        pytest.skip("set WORTHWHILE_TEST_POSTGRES to the URL of a PostgreSQL database")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}; CREATE SCHEMA {name}_b")
        yield url, name, connection
        connection.execute(f"DROP SCHEMA {name}, {name}_b CASCADE")
        connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def test_only_the_first_schema_of_the_search_path_is_used(server):
    url, name, _ = server
    Ledger(f"{url}?options=-csearch_path%3D{name}_b", "label").write(lambda _: [ASKED, TOLD])
    own = Ledger(f"{url}?options=-csearch_path%3D{name},{name}_b", "label")
    assert own.read().length == 0
    own.write(lambda _: [ASKED])
    assert own.events() == [ASKED]
    with pytest.raises(ww.WorthwhileError, match="no schema 'missing'"):
        Ledger(f"{url}?options=-csearch_path%3Dmissing,{name}_b", "label").read()


def test_a_stalled_writer_keeps_no_reader_waiting_and_no_writer_for_long(server, monkeypatch):
    monkeypatch.setattr(databases, "SERVER_LOCK_SECONDS", 0.2)
    url = f"{server[0]}?options=-csearch_path%3D{server[1]}"
    stalled = Ledger(url, "label")
    stalled.write(lambda _: [ASKED])

    def meanwhile(history):
        assert (Ledger(url, "label").events(), Ledger(url, "label").tokens()) == ([ASKED], {})
        with pytest.raises(ww.WorthwhileError, match="Another writer has stalled"):
            Ledger(url, "label").write(lambda _: [TOLD])
        return [TOLD]

    assert stalled.write_locked(meanwhile) == [TOLD]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding(server, encoding):
    url, name, connection = server
    connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    ledger = Ledger(f"{url.rsplit('/', 1)[0]}/{name}", "label")
    if encoding == "LATIN1":
        with pytest.raises(ww.WorthwhileError, match="whose encoding is UTF8"):
            ledger.write(lambda _: [ASKED])
    event = replace(ASKED, source="Zoë")
    ledger.write(lambda _: [event])
    assert ledger.events() == [event]


def test_a_url_with_two_hosts_or_a_socket(server):
    _, name, connection = server
    info, query = connection.info, f"?options=-csearch_path%3D{name}"
    folder = connection.execute("SHOW unix_socket_directories").fetchone()[0].split(",")[0]
    hosts = [f"{info.host}:{info.port},{info.host}:{info.port}"]
    if Path(folder, f".s.PGSQL.{info.port}").exists():
        hosts.append(f"{quote(folder, safe='')}:{info.port}")
    for number, host in enumerate(hosts, start=1):
        ledger = Ledger(
            f"postgresql://{info.user}:{info.password}@{host}/{info.dbname}{query}", "label"
        )
        ledger.write(lambda history: [replace(ASKED, query=history.next_query)])
        assert ledger.read().length == number
