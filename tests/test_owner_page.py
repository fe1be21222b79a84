"""The owner's page in Chromium, and the routes behind it."""

import re
from pathlib import Path

import pandas as pd
import pytest
from browsing import answers, check_accessibility, downloaded, shows
from playwright.sync_api import expect
from support import TRUTH, edit, label, loans

import worthwhile as ww
from worthwhile.study.editing import fields
from worthwhile.study.study import engine_of
from worthwhile.web.service import Service


def test_from_placeholders_to_a_link_and_the_stop(serve, visit, cli):
    loans().to_csv("loans.csv", index=False)
    cli("init", "loans.csv", "--truth", "risk", "--budget", 2)
    written = (path := Path("loans.toml")).read_text()
    server = serve(path)
    page = visit(server.links[None], permissions=["clipboard-read", "clipboard-write"])
    verdict = page.locator("#overview .verdict h2")
    expect(verdict).to_have_text("First, put in your own prices")

    page.get_by_role("button", name="Put in your prices").click()
    page.get_by_label("“good” when the truth is “bad”").fill("-$1,250.50")
    page.get_by_label("Price from labeller").fill("cost_of(")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("cannot read the formula")
    expect(page.get_by_role("button", name="Save to")).to_be_disabled()
    for price, title in (("9", "Stop"), ("0,75", "Start")):
        page.get_by_label("Price from labeller").fill(price)
        page.keyboard.press("Enter")
        expect(page.locator("#preview b")).to_contain_text(title)
    check_accessibility(page)
    assert path.read_text() == written
    page.get_by_role("button", name="Save to").click()
    expect(page.locator("#preview")).to_contain_text("Saved.")
    saved = written.replace("bad = -100", "bad = -1250.5").replace("cost = 1 ", "cost = 0.75 ")
    assert path.read_text() == saved

    page.get_by_role("button", name="Overview").click()
    page.get_by_role("button", name="Get a link").click()
    page.get_by_role("button", name="Create a link for labeller").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    check_accessibility(page)
    work = visit(page.evaluate("navigator.clipboard.readText()"))
    for query in ("q1", "q2"):
        shows(work, query)
        work.keyboard.press("1")
    expect(work.locator("#message")).to_contain_text("Nothing more")
    for name in ("Revoke this link", "Press again to revoke"):
        page.get_by_role("button", name=name).click()
    expect(page.locator("#holders")).to_contain_text("1 link works")
    work.reload()
    expect(work.locator("#notice")).to_contain_text("revoked")

    page.get_by_role("button", name="Answers", exact=True).click()
    page.get_by_role("button", name="Most worth checking again").click()
    expect(page.locator("#rows li").first).to_contain_text("A check is worth")
    page.get_by_label("The answer to q2").fill("Good")
    page.keyboard.press("Enter")
    expect(page.locator("#rows")).to_contain_text("Saved.")
    check_accessibility(page)
    assert answers(path)[["answer", "cost"]].to_numpy().tolist() == [["bad", 0.75], ["good", 0.75]]

    model = downloaded(page, "Model")
    assert (model.name, ww.Model.load(model).observations) == ("loans.model", 2)
    page.route("**/download/*", lambda route: route.abort())
    page.get_by_role("button", name="Ledger").click()
    expect(page.locator("#downloads [role=alert]")).to_contain_text("could not be downloaded")
    page.unroute("**/download/*")

    path.write_text(saved + "[broken")
    page.reload()
    expect(page.locator("#problem")).to_contain_text("not valid TOML")
    expect(verdict).to_have_text("Stop, and download the decisions")
    expect(page.locator("#overview figure img")).to_be_visible()
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the result").click()
    assert download.value.suggested_filename == "loans-decisions.csv"
    path.write_text(saved.replace("budget = 2", "budget = 20"))
    expect(verdict).to_have_text("Keep going")
    expect(page.locator("#problem")).to_be_hidden()


def test_edits_are_taken_up_while_serving_and_a_broken_one_loses_nothing(serve, study_file):
    edit(study_file, "cost = 12", "cost = 1")
    server = serve(study_file)
    owner, analyst = server.client(), server.client("analyst")
    (first,), old = analyst.post("ask").json(), owner.get("prices").json()
    change = {"version": old["version"], "changes": [{"key": ["budget"], "value": "5"}]}

    edit(study_file, "cost = 1", 'cost = "two"')
    assert owner.post("prices", json=change).status_code == 409
    assert owner.get("prices").json() == old
    assert "no column 'two'" in owner.get("changes").json()["problem"]
    assert analyst.post("tell", json={"id": first["id"], "answer": "good"}).status_code == 200

    edit(study_file, 'cost = "two"', "cost = 2\n[sources.intern]\ncost = 9")
    assert owner.get("prices").json()["version"] != old["version"]
    assert owner.get("changes").json()["problem"] == ""
    assert owner.post("prices", json=change).status_code == 409
    assert owner.post("ask", json={"source": "analyst"}).json()[0]["cost"] == 2
    assert [own["source"] for own in owner.get("links").json()] == ["analyst", "intern", None]

    away = study_file.rename("away.toml")
    owner.get("prices")
    assert "cannot read" in owner.get("changes").json()["problem"]
    away.rename(study_file)
    owner.get("prices")
    assert owner.get("changes").json()["problem"] == ""

    assert owner.post("correct", json={"id": first["id"], "answer": "bad"}).status_code == 200
    assert "owner has corrected" in analyst.post("undo", json={"id": first["id"]}).text

    edit(study_file, 'kind = "label"', 'kind = "label"\nledger = "other.db"')
    owner.get("prices")
    assert "started again" in owner.get("changes").json()["problem"]
    assert owner.get("status").json()["observations"] == 1


def test_a_source_cannot_undo_a_correction_that_lands_while_it_asks(study_file, request):
    service, other = Service(study_file), Service(study_file)
    for own in (service, other):
        request.addfinalizer(own.study.close)
    (query,) = service.study.ask(force=True)
    service.study.tell(query.id, "good")
    ledger = engine_of(service.study).ledger
    write = ledger.write

    def corrected_first(propose):
        other.correct(query.id, "bad")
        return write(propose)

    ledger.write = corrected_first
    with pytest.raises(ww.WorthwhileError, match="owner has corrected"):
        service.undo("analyst", query.id)
    assert [*other.study.answers()["answer"]] == ["bad"]


def test_only_the_owner_manages_the_study(serve, study_file):
    with ww.Study.open(study_file) as study:
        study.add(loans()[:25].rename(columns={"risk": "answer"}))
        (asked,) = label(study, 1)
    server = serve(study_file)
    owner, analyst = server.client(), server.client("analyst")
    version = owner.get("prices").json()["version"]
    bodies = {
        "prices": {"version": version, "changes": []},
        "preview": {"version": version, "changes": []},
        "links": {"source": None},
        "revoke": {"ids": []},
        "correct": {"id": "q1", "answer": "bad"},
    }
    refused = [analyst.post(route, json=body) for route, body in bodies.items()]
    refused += map(analyst.get, ("prices", "links", "answers", "suspects", "changes"))
    refused += [analyst.post("note", json={"id": "q1", "note": "not mine"})]
    assert {own.status_code for own in refused} == {403}
    assert not re.search(r"cost|payoff|500", analyst.get("form").text)

    before = study_file.read_text()
    for key, value in ((["data", "pool"], "x.csv"), (["decision", "uses"], "-1")):
        body = {"version": version, "changes": [{"key": key, "value": value}]}
        assert owner.post("prices", json=body).status_code == 400
    assert study_file.read_text() == before

    assert owner.post("correct", json={"id": asked.id, "answer": "maybe"}).status_code == 400
    assert answers(study_file).at[asked.id, "answer"] == TRUTH[asked.item]
    pages = [owner.get("answers", params=own).json() for own in ({}, {"start": 20})]
    assert [len(own["rows"]) for own in pages] == [20, 6]
    found = owner.get("answers", params={"search": "NORTH bad"}).json()
    assert {(own["x"]["region"], own["answer"]) for own in found["rows"]} == {("north", "bad")}

    notes = [{"id": asked.id, "note": f"note {n}"} for n in (0, *range(21))]
    assert [analyst.post("note", json=own).status_code for own in notes] == [200] * 21 + [400]
    Path("all.jsonl").write_bytes(owner.get("download/ledger.jsonl").content)
    Path("copy.toml").write_text(before)
    assert ww.Study.open("copy.toml").import_ledger("all.jsonl") == 25 + 2 + 20


@pytest.mark.parametrize("answer", ["DET NOUN", "yield=<1 purity=9"])
def test_tags_and_several_outcomes_are_corrected_as_they_are_listed(serve, cli, answer):
    if "=" in answer:
        lines = '[space]\nx = [1, 2]\n[belief]\noutcomes = ["yield", "purity"]\nrange = [0, 9]\n'
        Path("s.toml").write_text(f'{lines}[decision]\npayoff = "yield"\n[sources.a]\ncost = 2')
    else:
        Path("s.txt").write_text("she ran\n")
        cli("init", "s.txt", "--kind", "annotate")
    with ww.Study.open("s.toml") as study:
        study.tell(study.ask(force=True)[0].id, "yield=3" if "=" in answer else "PRON VERB")
    paid, owner = answers("s.toml")["cost"], serve("s.toml").client()
    assert owner.post("correct", json={"id": "q1", "answer": answer}).status_code == 200
    assert owner.get("answers").json()["rows"][0]["answer"].removesuffix(".0") == answer
    pd.testing.assert_series_equal(answers("s.toml")["cost"], paid)


def test_a_formula_of_several_lines_is_offered_on_one():
    content = '[decision]\npayoff = """y if y > 1 and\n  x > 2 else 0"""'
    assert fields(content, "optimize")[0].value == "y if y > 1 and x > 2 else 0"
