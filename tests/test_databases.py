"""What a ledger must do in every database. `test_ledger.py` adds crashes and other processes."""

import os
from pathlib import Path

import pytest
from support import edit, label

import worthwhile as ww
from worthwhile.jobs.history import Event
from worthwhile.study import tokens
from worthwhile.study.ledger import Ledger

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
