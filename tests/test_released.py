"""What programs and stored files rely on: routes, study-file keys, forecasts and `--json`.

`test_public_names.py` has the Python names and the commands. The slow commands' fields are checked
where those commands are tested, with `kept`.
"""

import json
import shutil
import sqlite3
import sys
import typing
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pins import NAMES, kept, names_in
from pydantic import BaseModel
from support import BENCH_FILE, STUDY_FILE, TRUTH, edit

import worthwhile as ww
from worthwhile.demos import pricing
from worthwhile.plans.question import Question
from worthwhile.reproduce import utility
from worthwhile.tasks.annotate.settings import AnnotateSettings
from worthwhile.tasks.optimize.settings import Blend, OptimizeSettings, Range
from worthwhile.tasks.settings import LabelBelief, LabelSettings

SECTIONS = {
    "label": LabelSettings,
    "label belief": LabelBelief,
    "optimize": OptimizeSettings,
    "optimize range": Range,
    "optimize mixture": Blend,
    "annotate": AnnotateSettings,
    "problem": Question,
}
NUMBER_FILE = STUDY_FILE.split("[decision.payoff]")[0].replace('["risk"]', '["risk", "debt"]') + (
    'loss = "absolute"\n[belief]\nrange = [0, 40]\n[sources.analyst]\ncost = 1\n'
)


def keys_of(annotation):
    """The keys that a section takes, nested as its own sections are."""
    if typing.get_args(annotation):
        return [*map(keys_of, typing.get_args(annotation))]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {name: keys_of(own.annotation) for name, own in annotation.model_fields.items()}
    return None


def check_ledger(cli, study, what):
    assert cli("export", study, "--out", "events.jsonl").status == 0
    header, *events = map(json.loads, Path("events.jsonl").read_text().splitlines())
    kept("ledger header", header)
    by_kind = {own["kind"]: [e for e in events if e["kind"] == own["kind"]] for own in events}
    kept(f"ledger {what}", by_kind)


def test_a_pin_passes_an_added_name_and_fails_a_removed_one():
    query = dict.fromkeys(NAMES["tell"])
    kept("tell", query | {"new": 1})
    with pytest.raises(AssertionError, match=r"has lost \['answer'\]"):
        kept("tell", {"id": "q1", "new": 1})
    assert names_in({"a": [{"b": 1}, {"c": {"d": 2}}]}) == {"a", "a.b", "a.c", "a.c.d"}


@pytest.mark.parametrize("name", SECTIONS)
def test_study_file_keys(name):
    kept(f"keys {name}", keys_of(SECTIONS[name]))
    required = [key for key, own in SECTIONS[name].model_fields.items() if own.is_required()]
    assert {*required} <= {*NAMES[f"keys {name}"]}


@pytest.mark.parametrize(
    "prior",
    [
        *({family: [1, 2]} for family in ("uniform", "loguniform", "beta", "gamma", "choice")),
        *({family: [1, 2], "low": 1, "high": 3} for family in ("normal", "lognormal")),
    ],
    ids=lambda prior: next(iter(prior)),
)
def test_the_keys_of_priors_and_constraints(prior):
    study = ww.Study(
        space={"x": {"low": 0, "high": 1}, "constraints": ["x > 0.5"]},
        belief={"mean": "a * x", "noise": 1, "priors": {"a": prior}},
        sources={"bench": {"cost": 1}},
    )
    assert study.decide()["x"].item() > 0.5


def test_the_fields_of_a_label_study(cli, study_file):
    def check(what, *arguments):
        return kept(what, cli(what.split()[0], *arguments, "--json").json)

    check("init", "loans.csv", "--truth", "risk", "--out", "other.toml")
    first, *others = check("ask", study_file, "-n", 4, "--audit", "--out", "todo.csv")
    check("tell", study_file, first["id"], TRUTH[first["item"]], "--seconds", 3)
    check("tell sheet", study_file, "--file", "todo.csv")
    check("fail", study_file, others[0]["id"])
    check("undo", study_file, others[0]["id"])
    assert cli("cancel", study_file, others[1]["id"], "--json").json == [others[1]["id"]]
    Path("more.csv").write_text("income,debt,region,answer\n1,2,east,bad\n")
    assert cli("add", study_file, "more.csv", "--json").json == ["q5"]
    for command in ("status", "decide", "forecast", "report"):
        check(command, study_file)
    check("export", study_file, "--out", "backup.jsonl")
    check("import", study_file, "backup.jsonl")
    check("revoke", study_file, "--all")
    check_ledger(cli, study_file, "classes")


def test_the_fields_of_a_study_of_numbers(cli, study_file):
    study_file.write_text(NUMBER_FILE)
    (query,) = cli("ask", study_file, "--audit", "--json").json
    cli("tell", study_file, query["id"], 20)
    kept("decide numbers", cli("decide", study_file, "--json").json)
    check_ledger(cli, study_file, "numbers")


def test_the_fields_of_an_optimize_study(cli):
    (path := Path("bench.toml")).write_text(BENCH_FILE)
    program = "--", sys.executable, "-S", "-c", "print(5)"
    kept("run", cli("run", path, "--max-experiments", 1, "--json", *program).json)
    kept("ask experiment", cli("ask", path, "--json").json)
    cli("tell", path, "q2", 7, "--at", "heat=33.3")
    kept("decide optimum", cli("decide", path, "--optimum", "--json").json)
    for command in ("decide", "experiments", "plot"):
        kept(f"{command} experiment", cli(command, path, "--json").json)
    check_ledger(cli, path, "experiments")


def test_the_fields_of_an_annotate_study_and_of_a_consensus(cli):
    Path("tales.txt").write_text("the fox ran\na dog sat\n")
    kept("init corpus", cli("init", "tales.txt", "--kind", "annotate", "--json").json)
    kept("ask sentence", cli("ask", "tales.toml", "--json").json)
    cli("tell", "tales.toml", "q1", "DET", "NOUN", "VERB")
    kept("decide words", cli("decide", "tales.toml", "--json").json)
    kept("export", cli("decide", "tales.toml", "--out", "best.conllu", "--json").json)
    check_ledger(cli, "tales.toml", "sentences")
    Path("votes.csv").write_text("item,annotator,label\n1,a,x\n1,b,x\n2,a,y\n2,b,y\n")
    kept("aggregate", cli("aggregate", "votes.csv", "--json").json)


def test_routes_with_their_bodies_and_replies(serve, study_file):
    edit(study_file, "cost = 12", "cost = 0.01")
    server = serve(study_file)
    kept("serve", server.printed)
    owner, analyst = server.client(), server.client("analyst")

    def check(client, route, body=None, status=200, what=None):
        response = client.get(route) if body is None else client.post(route, json=body)
        assert response.status_code == status, response.text
        return kept(f"/api/{what or route}", response.json())

    first, second, third = check(owner, "ask", {"n": 3, "source": "analyst", "worker": "w"})
    check(owner, "pending")
    check(analyst, "form")
    told = {"id": first["id"], "answer": "good", "seconds": 1, "at": None, "cost": 2}
    check(owner, "tell", told)
    check(analyst, "skip", {"id": second["id"]})
    check(analyst, "fail", {"id": third["id"]})
    check(analyst, "undo", {"id": third["id"]})
    check(analyst, "tell", {"id": third["id"], "answer": "bad"})
    check(owner, "status")
    check(owner, "decide")
    check(
        owner, "decide", {"rows": [{"income": 1, "debt": 2, "region": "east"}]}, what="decide rows"
    )
    for route in ("ask", "decide"):  # their bodies are optional
        assert owner.post(route).json()
    check(analyst, "status", status=403, what="refusal")
    check(analyst, "tell", {"id": third["id"], "answer": "good"}, 400, "refusal")
    check(analyst, "tell", {}, 422, "refusal")
    assert "<section" in owner.get("overview", params={"forecast": False}).text
    for name, start in (("decisions.csv", "item,action"), ("ledger.jsonl", '{"worthwhile_ledger"')):
        assert owner.get(f"download/{name}").content.decode("utf-8-sig").startswith(start)
    described = owner.get("openapi.json").json()["paths"]["/api/download/{name}"]["get"]
    downloads = described["parameters"][0]["schema"]["enum"]
    kept("/api/download", dict.fromkeys(downloads))
    described = owner.get("openapi.json").json()["paths"]["/api/picture"]["get"]
    kept("/api/picture", {own["name"]: None for own in described["parameters"]})


def test_the_routes_of_the_owners_page(serve, study_file):
    server = serve(study_file)
    owner, analyst = server.client(), server.client("analyst")

    def check(method, route, body=None, client=owner):
        response = client.request(method, route, json=body)
        assert response.status_code == 200, response.text
        return kept(f"{method} /api/{route}", response.json())

    (query,) = analyst.post("ask").json()
    check("POST", "note", {"id": query["id"], "note": "Blurred.", "proposed": ""}, analyst)
    analyst.post("tell", json={"id": query["id"], "answer": "good"})
    check("POST", "correct", {"id": query["id"], "answer": "bad"})
    for route in ("answers", "changes", "links"):
        check("GET", route)
    link = check("POST", "links", {"source": "analyst"})
    assert check("POST", "revoke", {"ids": [link["id"]]}) == {"revoked": 1}
    change = {"key": ["sources", "analyst", "cost"], "value": "3"}
    editing = {"version": check("GET", "prices")["version"], "changes": [change]}
    for route in ("preview", "prices"):
        check("POST", route, editing)


def test_a_plate_study_stored_in_format_3_opens_whole(cli):
    shutil.copytree(Path(__file__).parent / "formats" / "3", ".", dirs_exist_ok=True)
    with closing(sqlite3.connect("screen.db")) as connection:
        connection.executescript(Path("screen.sql").read_text("utf-8"))
    check_ledger(cli, "screen.toml", "plates")
    assert (
        Path("events.jsonl").read_text().splitlines()[1:]
        == (Path("screen.jsonl").read_text().splitlines()[1:])
    )
    with ww.Study.open("screen.toml") as study:
        status, seen = study.status(), study.experiments().set_index("id")
        assert (status.observations, status.pending, status.spent) == (4, 1, 71)
        assert seen.loc["q1", ["yield", "impurity", "impurity (bound)", "well"]].tolist() == (
            [61.5, 0.5, "<", "A1"]
        )
        assert study.import_ledger("screen.jsonl") == 0
        assert study.ask(force=True)[0].id == "q8"


def test_the_fields_of_the_pricing_demo_and_of_figure_6_15(cli, monkeypatch):
    monkeypatch.setattr(utility, "COUNTS", (10, 11))
    kept("reproduce utility", cli("reproduce", "utility", "--runs", 1, "--json").json)
    monkeypatch.setattr(pricing, "STUDY_FILE", pricing.STUDY_FILE.replace("= 100", "= 3"))
    kept("demo pricing", cli("demo", "pricing", "--runs", 1, "--json").json)


def test_a_later_key_of_the_decision_can_still_name_an_action():
    study = ww.Study(
        data={"pool": pd.DataFrame({"size": [1, 2]})},
        decision={"payoff": {"estimate": "y", "choose": 0, "mistake": -1}},
        sources={"analyst": {"cost": 1}},
    )
    assert {*study.decide()["action"]} <= {"estimate", "choose"}
