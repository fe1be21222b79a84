"""What the report says, and the editing of a study file's money."""

import html
import re
import stat
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from support import BENCH_FILE, STUDY_FILE, edit, label, loans, make_bench, make_study

import worthwhile as ww
from worthwhile.report import page
from worthwhile.report.accounts import accounts
from worthwhile.report.advice import advice
from worthwhile.study import editing
from worthwhile.study.progress import earlier_moments
from worthwhile.study.study import engine_of
from worthwhile.study.templates.placeholders import has_placeholders
from worthwhile.study.wording import money

EDITED = """\
# Spring's loans.
kind = "label"
budget = 500    # agreed with finance

[data]
pool = "loans.csv"

[decision]   # the stakes
# uses = 20000

[[decision.scenarios]]
weight = 0.7
payoff.approve = { good = 0,   bad = -500 }  # lost principal
payoff.decline = { good = -100, bad = 0 }

[sources."the analyst"]
cost = 12   # an hour's work
"""


def said(study, content="", is_whole=False):
    written = page.overview(study, "study", content, is_whole)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", written)).split())


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_editing_keeps_comments_and_layout(line_end):
    changes = {
        ("decision", "scenarios", 0, "payoff", "approve", "bad"): "-1 200,5",
        ("sources", "the analyst", "cost"): '2 * where(region == "a", 1, 3)',
        ("decision", "uses"): "3000",
        ("budget",): " ",
    }
    found = editing.edited(EDITED.replace("\n", line_end), "label", changes)
    declared = tomllib.loads(found)
    assert (declared["decision"]["uses"], "budget" in declared) == (3000, False)
    expected = (
        EDITED.replace("-500", "-1200.5")
        .replace("= 12 ", '= "2 * where(region == \\"a\\", 1, 3)" ')
        .replace("budget =", "# budget =")
    )
    kept = [line for line in found.split(line_end) if line and line != "uses = 3000"]
    assert kept == [line for line in expected.split("\n") if line]


@pytest.mark.parametrize(
    "content", [STUDY_FILE, BENCH_FILE, BENCH_FILE.replace('[decision]\npayoff = "10 * y"', "")]
)
def test_a_budget_and_uses_can_be_added_and_removed(content):
    kind = tomllib.loads(content)["kind"]
    added = editing.edited(content, kind, {("budget",): "€5", ("decision", "uses"): "7"})
    assert (tomllib.loads(added)["budget"], tomllib.loads(added)["decision"]["uses"]) == (5, 7)
    assert "budget" not in tomllib.loads(editing.edited(added, kind, {("budget",): ""}))
    with pytest.raises(ww.WorthwhileError, match="could have a decimal mark"):
        editing.edited(content, kind, {("budget",): "1,500"})


def test_saving_keeps_a_link_its_permissions_and_its_byte_order_mark():
    (real := Path("real.toml")).write_text("budget = 1", "utf-8-sig")
    real.chmod(0o600)
    (link := Path("link.toml")).symlink_to(real)
    editing.save(link, "budget = 2")
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o600)
    assert real.read_text("utf-8") == "\ufeffbudget = 2"


@pytest.mark.parametrize(
    ("options", "old", "new"),
    [
        ("--truth risk", "bad = -100", "bad = -7"),
        ("--outcomes a,b,c,d,e,f", "mistake = 100", "mistake = 7"),
        ("--truth debt", "absolute = 1 }", "absolute = 7 }"),
        ("--kind optimize --truth debt", '"1 * ', '"7 * '),
    ],
)
def test_placeholders_are_known_until_they_are_changed(cli, options, old, new):
    loans().to_csv("loans.csv", index=False)
    cli("init", "loans.csv", *options.split())
    content = Path("loans.toml").read_text()
    assert has_placeholders(content)
    assert not has_placeholders(content.replace(old, new))


def test_pay_adds_up_to_the_cent_with_past_sources_and_known_answers():
    thirds = {name: {"cost": 5780.45 / 3} for name in "abc"}
    data = {"pool": loans().assign(known=["good"] * 2 + [None] * 118), "known": "known"}
    with make_study(sources=thirds, data=data, ledger="s.db") as study:
        for name in thirds:
            label(study, 1, source=name)
        study.add(pd.DataFrame({"income": [1], "debt": 2, "region": "east", "answer": "bad"}))
    sources = {"a": thirds["a"], "new": {"cost": 1, "accuracy": "learn"}}
    with make_study(sources=sources, data=data, ledger="s.db") as study:
        rows, total = accounts(study.status(), engine_of(study).history(), [*sources])
        text = said(study)
    assert [(own.name[:5], own.answers, own.is_past) for own in rows] == [
        *[("a", 1, False), ("b", 1, True), ("c", 1, True), ("Added", 1, False)],
        *[("new", 0, False), ("Alrea", 2, False)],
    ]
    assert sum(int(re.sub(r"\D", "", own.paid)) for own in rows) == 578045
    assert (total.answers, total.paid) == (6, "$5,780.45")
    assert "$5,780.45 has been spent" in text
    assert "new 0 $0.00 no answers yet" in text


def test_the_report_alone_says_what_was_spent_what_it_bought_and_what_to_do(cli, study_file):
    edit(study_file, 'kind = "label"', 'kind = "label"\nbudget = 96')
    with ww.Study.open(study_file) as study:
        assert said(study).startswith("Start: get the first labels")
        label(study, 3)
        gain = study.status().gain
        label(study, 5)
        status, moments = study.status(), earlier_moments(engine_of(study))
    assert {own.spent: own.gain for own in moments}[36] == pytest.approx(gain)
    cli("report", study_file)
    text = " ".join(re.sub(r"<[^>]*>", " ", Path("loans-report.html").read_text()).split())
    for part in (
        "Stop, and export the decisions",
        "worthwhile export loans.toml --out loans.model",
        f"spend, likely {money(status.payoff_low - status.baseline_payoff - 96, '$')} to",
        "Today's decisions for the table's rows:",
        "worthwhile decide loans.toml --out decisions.csv",
        f"Cost of mistakes before ${-status.baseline_payoff:,.0f}",
        f"Cost of mistakes now ${-status.expected_payoff:,.0f} "
        f"likely ${-status.payoff_high:,.0f} to",
        f"$96 has been spent. The answers are thought to have saved ${status.gain:,.0f}",
        "over 2,000 future decisions",
    ):
        assert part in text


def test_the_report_of_a_large_table_does_not_decide_every_row(monkeypatch):
    label(study := make_study(), 8)
    count = len(study.decide())
    monkeypatch.setattr(page, "MOST_COUNTED", count)
    assert "decisions for the table" in page.report(study, "loans")
    monkeypatch.setattr(page, "MOST_COUNTED", count - 1)
    monkeypatch.delattr(ww.Study, "decide")
    assert "decisions for the table" not in page.report(study, "loans")


def test_an_optimize_report_has_the_setting_or_says_to_keep_todays_process():
    def told(**decision):
        keys = tomllib.loads(BENCH_FILE) | {"max_experiments": 0, "units": {"heat": "°C", "y": "%"}}
        study = ww.Study(**(keys | {"decision": {"payoff": "10 * y - heat", **decision}}))
        study.add(
            pd.DataFrame({"heat": [20, 55, 85, 120], "solvent": "water", "y": [9, 80, 85, 9]})
        )
        return study

    text = said(told(), is_whole=True)
    assert re.search(
        r"Stop, and adopt this setting .* heat [\d.]+ °C .* result [\d.]+ %, give or", text
    )
    assert "never been tried" in text
    assert "The longer an input's bar" in text
    assert "The best compromises" in text
    assert "Stop, and keep today's process" in said(told(fallback=2000))


def test_an_estimates_report_shows_its_interval_closing():
    decision = {"outcomes": ["good", "bad"], "estimate": "y == 'bad'", "within": 0.2}
    data = {"pool": loans(), "id": "loan", "ignore": ["risk"]}
    study, truth = ww.Study(data=data, decision=decision, sources={"a": {"cost": 1}}), loans()
    while queries := study.ask(15):
        for query in queries:
            study.tell(query.id, truth.set_index("loan").at[query.item, "risk"])
    text = said(study, is_whole=True)
    assert text.startswith("Stop, and use this estimate")
    assert "The interval closes" in text
    assert "Payoff" not in text


def test_a_study_whose_answers_were_free_is_past_its_start():
    study = make_bench(0)
    assert advice(study.status(), "experiment").title.startswith("Start")
    study.tell(study.ask()[0].id, 50)
    assert advice(study.status(), "experiment").title == "Keep going"
