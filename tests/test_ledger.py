"""The ledger under crashes, crowds, edits and later versions."""

import re
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from forking import Forked
from support import TRUTH, edit, label, loans, make_study

import worthwhile as ww
from worthwhile.storage.databases import SQLite

WORKER = """
import sys, worthwhile as ww
with ww.Study.open(sys.argv[1]) as study:
    while queries := study.ask(int(sys.argv[2]), force=True):
        for query in queries:
            study.tell(query.id, "good" if query.x["debt"] < 21 else "bad")
            print(query.id, query.item, flush=True)
"""


def worker(study_file, batch):
    return Forked(WORKER, study_file, batch)


def sql(study_file, statement):
    with closing(sqlite3.connect(study_file.with_suffix(".db"))) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
def test_acknowledged_answers_survive_kill_9(study_file, database):
    acknowledged = set()
    for count in (3, 11):
        process = worker(study_file, 30)
        lines = [process.stdout.readline() for _ in range(count)]
        process.kill()
        acknowledged |= {line.split()[1] for line in lines + process.communicate()[0].splitlines()}
    with ww.Study.open(study_file) as study:
        assert len(acknowledged) >= 14
        assert study.decide()["p_bad"][sorted(acknowledged)].isin([0, 1]).all()
        assert study.status().spent == 12 * study.status().observations


def test_processes_share_a_new_ledger_without_loss_or_repeats(study_file, database):
    edit(study_file, 'kind = "label"', "budget = 720")
    processes = [worker(study_file, batch) for batch in (1, 2, 3)]
    told = [line.split() for process in processes for line in process.communicate()[0].splitlines()]
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert len(told) == len({id for id, _ in told}) == len({item for _, item in told}) == 60
    with ww.Study.open(study_file) as study:
        assert (study.status().observations, study.status().spent) == (60, 720)


def test_threads_share_a_study(study_file, database):
    with ww.Study.open(study_file) as study, ThreadPoolExecutor(4) as threads:
        asked = [q.item for part in threads.map(label, [study] * 4, [4] * 4) for q in part]
        assert len(set(asked)) == study.status().observations == 16


def test_a_resumed_study_does_what_an_uninterrupted_one_would(study_file, monkeypatch):
    with ww.Study.open(study_file) as study:
        straight = label(study, 22)
    monkeypatch.setenv("WORTHWHILE_LEDGER", f"sqlite:///{study_file.parent}/other.db")
    resumed = []
    for count in (1, 6, 12, 3):
        with ww.Study.open(study_file) as study:
            resumed += label(study, count)
    assert resumed == straight


def test_reading_creates_no_ledger(study_file):
    with ww.Study.open(study_file) as study:
        assert study.status().verdict == "continue"
    assert not study_file.with_suffix(".db").exists()


def test_edited_payoffs_and_prices_take_effect_at_once(study_file):
    with ww.Study.open(study_file) as study:
        label(study, 15)
        before = study.decide()
    edit(study_file, "bad = -500", "bad = -50")
    edit(study_file, "cost = 12", "cost = 1e6")
    with ww.Study.open(study_file) as study:
        after, status = study.decide(), study.status()
    assert after["p_bad"].tolist() == before["p_bad"].tolist()
    assert (after["action"] == "approve").sum() > (before["action"] == "approve").sum()
    assert (status.verdict, status.spent) == ("stop", 180)


@pytest.mark.parametrize("has_id", [True, False])
def test_answers_follow_their_rows_when_the_pool_is_sorted_extended_and_saved_again(
    study_file, has_id
):
    if not has_id:
        edit(study_file, 'id = "loan"\nignore = ["risk"]', 'ignore = ["risk", "loan"]')
    with ww.Study.open(study_file) as study:
        asked = study.ask(9, force=True)
        names = [f"{int(query.item):03}" for query in asked]
        for query, name in zip(asked[:8], names, strict=False):
            study.tell(query.id, TRUTH[name])
    twins = loans().assign(loan=lambda rows: "new" + rows["loan"])
    pool = pd.concat([twins, loans()]).sort_values("debt", kind="stable").assign(extra=1)
    pool.to_csv("loans.csv", index=False, sep=";", decimal=",")
    with ww.Study.open(study_file) as study:
        study.tell(asked[8].id, TRUTH[names[8]])
        bad = study.decide()["p_bad"].set_axis(pool["loan"])
    assert bad[bad.isin([0, 1])].to_dict() == {name: TRUTH[name] == "bad" for name in names}


@pytest.mark.parametrize(
    ("id_line", "change", "message"),
    [
        ('id = "loan"', lambda rows: rows.assign(loan=rows["loan"] + "x"), "no longer in the pool"),
        ('id = "loan"', lambda rows: rows[::-1].assign(loan=list(rows["loan"])), "other rows"),
        ('id = "loan"', lambda rows: loans(seed=4), "other rows"),
        ("", lambda rows: rows.assign(debt=rows["debt"] + 1), "edited or removed"),
    ],
)
def test_a_pool_that_cannot_be_matched_is_refused_until_it_is_restored(
    study_file, id_line, change, message
):
    edit(study_file, 'id = "loan"', id_line)
    with ww.Study.open(study_file) as study:
        for query in study.ask(5):
            study.tell(query.id, "good")
    change(loans()).to_csv("loans.csv", index=False)
    with pytest.raises(ww.WorthwhileError, match=message), ww.Study.open(study_file) as study:
        study.ask()
    loans().to_csv("loans.csv", index=False)
    with ww.Study.open(study_file) as study:
        assert study.status().observations == 5


def test_a_corrected_cell_is_accepted_but_a_few_renumbered_rows_are_not(study_file):
    with ww.Study.open(study_file) as study:
        study.add(loans()[::4].rename(columns={"risk": "answer"}))
    loans().replace({"debt": {loans()["debt"][0]: 99}}).to_csv("loans.csv", index=False)
    with ww.Study.open(study_file) as study:
        assert study.status().observations == 30
    loans().drop(index=110).assign(loan=list(TRUTH)[:-1]).to_csv("loans.csv", index=False)
    with pytest.raises(ww.WorthwhileError, match="other rows"), ww.Study.open(study_file) as study:
        study.decide()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE alembic_version SET version_num = '99'", "Upgrade Worthwhile"),
        ("UPDATE about SET value = 'optimize'", "kind 'optimize'"),
        ("DROP TABLE about", "not a Worthwhile ledger"),
        ("DELETE FROM events WHERE kind = 'asked'", "damaged"),
        (None, "not a database"),
    ],
)
def test_a_ledger_that_cannot_be_used_is_refused(study_file, damage, message):
    with ww.Study.open(study_file) as study:
        label(study, 1)
    if damage:
        sql(study_file, damage)
    else:
        study_file.with_suffix(".db").write_text("x" * 500)
    with pytest.raises(ww.WorthwhileError, match=message), ww.Study.open(study_file) as study:
        study.status()


def test_the_forecast_is_recorded_before_the_answer(study_file):
    with ww.Study.open(study_file) as study:
        label(study, 1)
    read = (
        "SELECT kind, json_extract(forecast, '$.probabilities.bad') FROM events ORDER BY position"
    )
    assert sql(study_file, read) == [("asked", 0.5), ("told", None)]


def test_a_study_stored_in_format_1_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parent / "formats" / "1", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect("loans.db")) as connection:
        connection.executescript(Path("loans.sql").read_text())
    with ww.Study.open("loans.toml") as study:
        status = study.status()
        assert (status.observations, status.pending, status.spent) == (8, 1, 108)
        assert status.audit.rows >= 2
        assert study.ask(force=True)[0].id == "q14"


def test_a_study_keeps_its_ledger_when_the_program_changes_folder(study_file, monkeypatch):
    with ww.Study.open("loans.toml") as study:
        label(study, 2)
    studies = ww.Study.open("loans.toml"), make_study(ledger="sqlite:///loans.db")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert [len(study.answers()) for study in studies] == [2, 2]
    assert not [*Path().iterdir()]


def test_a_renamed_study_file_is_pointed_to_its_ledger(study_file, cli):
    with ww.Study.open(study_file) as study:
        label(study, 2)
    shutil.copy(study_file, "second.toml")
    assert cli("status", "second.toml", "--json").json["warnings"] == []
    renamed = study_file.rename("spring.toml")
    assert "loans.db holds 2 answers and belongs to no study file" in cli("ask", renamed).err
    edit(renamed, 'kind = "label"', 'ledger = "loans.db"')
    assert [cli("status", own).err for own in (renamed, "second.toml")] == ["", ""]


def test_an_emptied_ledger_is_warned_of_and_its_log_is_kept(study_file, cli):
    Path("loans.db").touch()
    assert "is an empty file" in cli("status", study_file, "--json").json["warnings"][0]
    Path("loans.db-wal").write_bytes(b"the last answers")
    assert "loans.db-wal beside it" in cli("ask", study_file).err
    assert Path("loans.db-wal").exists()


def test_a_copy_of_an_open_ledger_is_whole_without_its_log(study_file):
    with ww.Study.open(study_file) as study:
        label(study, 3)
        subprocess.run(["cp", "loans.db", "copy.db"], check=True)
    assert len(make_study(ledger="copy.db").answers()) == 3


def test_a_new_ledger_is_what_the_migrations_would_make(monkeypatch):
    def made(path):
        with make_study(ledger=path) as study:
            study.add(pd.DataFrame({"loan": ["001"], "answer": "good"}))
        with closing(sqlite3.connect(path)) as connection:
            lines = [line for line in connection.iterdump() if 'INTO "events"' not in line]
        return [re.findall(r"\w+|\S", line) for line in lines]

    direct = made("direct.db")
    monkeypatch.setattr(SQLite, "schema", ())
    assert direct == made("migrated.db")


def test_threads_make_many_ledgers_at_once(monkeypatch):
    monkeypatch.setattr(SQLite, "schema", ())  # so that Alembic makes them

    def count(number):
        with make_study(ledger=f"{number}.db") as study:
            study.add(pd.DataFrame({"loan": ["001"], "answer": "good"}))
            return len(study.answers())

    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(count, range(40))] == [1] * 40


def test_an_answer_after_an_undone_skip_is_paid_for():
    study = make_study()
    (query,) = study.ask()
    study.fail(query.id, cost=0)
    study.undo(query.id)
    study.tell(query.id, "good")
    assert study.status().spent == 12
