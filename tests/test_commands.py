import io
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from pins import kept
from support import TRUTH, edit, loans

import worthwhile as ww


def read(name):
    reader = pd.read_excel if name.endswith("xlsx") else pd.read_csv
    return reader(name, dtype=str, keep_default_na=False)


def fill(name, truth=TRUTH):
    sheet = read(name)
    sheet["answer"] = [f" {truth[item].upper()}" for item in sheet["item"]]
    return sheet


def save(sheet, name):
    (sheet.to_excel if name.endswith("xlsx") else sheet.to_csv)(name, index=False)


def test_help_loads_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "worthwhile", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert {"typer", "worthwhile"} <= imported
    assert not imported & {"numpy", "scipy", "pandas", "numba", "sklearn", "matplotlib"}


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_from_a_table_to_decisions_by_sheet(cli, name):
    loans().to_csv("my loans.csv", index=False)
    found = cli("init", "my loans.csv", "--truth", "risk", "--uses", 5000, "-o", "s.toml", "--json")
    assert (found.json["id"], found.json["outcomes"]) == ("loan", ["bad", "good"])
    for _ in range(2):
        assert len(cli("ask", "s.toml", "-n", 10, "--out", name, "--json").json) == 10
        save(fill(name), name)
        assert cli("tell", "s.toml", "--file", name, "--json").json["new"] == 10
    assert cli("tell", "s.toml", "--file", name, "--json").json["repeated"] == 10
    status = cli("status", "s.toml", "--json").json
    assert (status["observations"], status["pending"], status["spent"]) == (20, 0, 20)
    decided = pd.read_csv(io.StringIO(cli("decide", "s.toml").out), dtype={"item": str})
    assert (decided["action"] == decided["item"].map(TRUTH)).mean() > 0.85


def test_one_answer_at_a_time(cli, study_file):
    edit(study_file, "bad =", "-1 =")
    (query,) = cli("ask", study_file, "--json").json
    assert set(query) >= {"id", "item", "x", "source", "value", "cost"}
    assert query["id"] in cli("ask", study_file, "--pending").out
    assert cli("tell", study_file, query["id"], "-1", "--cost", 5).status == 0
    assert cli("undo", study_file, query["id"]).status == 0
    assert "Spent            $5" in cli("status", study_file).out


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("answer", "maybe", "line 4: 'maybe' is not an outcome"),
        ("id", "q77", "line 4: This study has no query"),
        ("item", "999", "line 4: q3 is about the item"),
        ("cost", "-2", "line 4, column 'cost'"),
    ],
)
def test_a_sheet_is_all_or_nothing(cli, study_file, column, cell, message):
    cli("ask", study_file, "-n", 4, "--out", "s.csv")
    sheet = fill("s.csv").assign(cost="")
    sheet.loc[2, column] = cell
    save(sheet, "s.csv")
    result = cli("tell", study_file, "--file", "s.csv")
    assert (result.status, message in result.err, result.err.count("\n")) == (2, True, 1)
    assert cli("status", study_file, "--json").json["observations"] == 0


def test_a_sheet_that_a_spreadsheet_has_saved_again(cli, study_file):
    cli("ask", study_file, "-n", 3, "--out", "s.csv")
    sheet = fill("s.csv").assign(item=lambda s: s["item"].astype(int), Cost=[1.5, None, None])
    sheet.loc[2, "answer"] = ""
    sheet[::-1].to_csv("s.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    assert cli("tell", study_file, "--file", "s.csv", "--json").json["blank"] == 1
    assert cli("status", study_file, "--json").json["spent"] == 13.5


def test_no_output_overwrites_users_work_or_costs_a_query(cli, study_file):
    cli("ask", study_file, "-n", 2, "--out", "s.csv")
    save(fill("s.csv"), "s.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for out in ("s.csv", "loans.csv", "nowhere/s.csv", "s.doc"):
        assert cli("ask", study_file, "--out", out).status == 2
        assert cli("decide", study_file, "--out", out).status == 2
    assert cli("init", "loans.csv").status == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_cells_never_become_formulas(cli, ending):
    rows = pd.DataFrame({"id": ["=1+1", "@x"], "=head": ["=SUM(A1)", "-2+3"], "n": [-1.5, 2]})
    rows.to_csv("t.csv", index=False)
    cli("init", "t.csv", "--outcomes", "+,=a")
    cli("ask", "t.toml", "-n", 2, "--force", "--out", f"s.{ending}")
    cli("decide", "t.toml", "--out", f"d.{ending}")
    for name in (f"s.{ending}", f"d.{ending}"):
        if ending == "xlsx":
            cells = [cell for row in openpyxl.load_workbook(name).active for cell in row]
            assert {cell.data_type for cell in cells if str(cell.value)[0] in "=+@"} == {"s"}
        else:
            cells = [*read(name), *read(name).drop(columns="n", errors="ignore").to_numpy().ravel()]
            assert "'=1+1" in cells
            assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "-2"))]
    if ending == "csv":
        save(read("s.csv").assign(answer="'=a"), "s.csv")
        assert cli("tell", "t.toml", "--file", "s.csv", "--json").json["new"] == 2


def test_text_cannot_steer_the_terminal(cli):
    Path("t.csv").write_text("id,note\n1,[bold]a\x1b[2Jb\n2,[bold]a\x1b[2Jb\n")
    cli("init", "t.csv")
    shown = cli("ask", "t.toml", "--force").out
    assert ("[bold]a" in shown, "\x1b" in shown) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("uses =", "usess =", "unknown key 'decision.usess'. Did you mean 'uses'?"),
        ("cost =", "cots =", "Did you mean 'cost'?"),
        ("cost = 12", "cost = 12\nbudget = 5", "It belongs at the top"),
        ("cost = 12", "cost = -1", "sources.analyst.cost"),
        ("cost = 12", "cost = 12,5", "line 16"),
        ("cost = 12", 'cost = "debt - 20"', "for loans.csv, line"),
        ("cost = 12", 'cost = "debt.tofile(1)"', "sources.analyst.cost: a formula may hold only"),
        ("cost = 12", 'cost = 12\nexpires = "soon"', "24 hours"),
        ("cost = 12", "cost = 12\naccuracy = 80", "such as 0.9"),
        ("bad = -500", "bad = -inf", "approve.bad must be a finite number"),
        ("uses = 2000", "uses = nan", "decision.uses"),
        ('"risk"', '"rsik"', "Did you mean 'risk'?"),
        ("loans.csv", "gone.csv", "cannot read"),
        ("[sources.analyst]\ncost = 12", "", "sources is missing"),
    ],
)
def test_a_mistake_in_the_study_file_gets_one_message(cli, study_file, old, new, message):
    edit(study_file, old, new)
    result = cli("ask", study_file.name)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not study_file.with_suffix(".db").exists()


@pytest.mark.parametrize("uses", ["uses = 2000", ""])
def test_replay_compares_policies_at_equal_spend(cli, study_file, uses):
    edit(study_file, "uses = 2000", uses)
    edit(study_file, "cost = 12", "cost = 900" if uses else "cost = 70")
    options = ["--truth", "RISK", "--seeds", 2, "--policies", "evsi,random", "--json"]
    result = kept("replay", cli("replay", study_file, *options).json)
    evsi, random = result["policies"]
    assert (result["stopped"], evsi["spent"]) == (2, random["spent"])
    assert 0 < evsi["labels"] < 60
    assert evsi["total"] == pytest.approx(evsi["loss"] + evsi["spent"])
    assert Path("loans-replay.png").read_bytes().startswith(b"\x89PNG")
    assert not study_file.with_suffix(".db").exists()


def test_the_demo_leaves_a_real_study_and_a_plot(cli):
    result = kept("demo", cli("demo", "--runs", 2, "--json").json)
    totals = {row["policy"]: row["total"] for row in result["policies"]}
    assert totals["evsi"] < totals["everything"] < totals["nothing"]
    assert Path(result["plot"]).stat().st_size > 10_000
    with ww.Study.open(result["study"]) as study:
        assert (study.status().verdict, study.status().reason) == ("stop", result["reason"])


@pytest.mark.parametrize(("name", "column"), [("german_credit", "risk"), ("sms_spam", "label")])
def test_real_tables(cli, tables, name, column):
    truth = pd.read_csv(tables / f"{name}.csv")[column].rename(lambda row: str(row + 1))
    cli("init", tables / f"{name}.csv", "--truth", column, "--uses", 10_000, "--out", "s.toml")
    cli("ask", "s.toml", "-n", 40, "--out", "s.csv")
    save(fill("s.csv", truth), "s.csv")
    cli("tell", "s.toml", "--file", "s.csv")
    assert cli("status", "s.toml", "--json").json["observations"] == 40
    actions = [row["action"] for row in cli("decide", "s.toml", "--json").json]
    assert (truth == actions).mean() > (0.93 if name == "sms_spam" else 0.6)


def test_ask_says_why_it_has_nothing(cli, study_file):
    edit(study_file, "cost = 12", "cost = 12\n\n[sources.partner]\ncost = 1e9")
    assert "should continue" in cli("ask", study_file, "--source", "partner").out
    edit(study_file, "cost = 12", "cost = 1e9")
    assert cli("ask", study_file).out.startswith("Stop. The next")
