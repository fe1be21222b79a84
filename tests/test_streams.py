"""Rows that come by one at a time, and forecasts of the rest of a study."""

import time

import numpy as np
import pandas as pd
import pytest
from support import TRUTH, experiment, label, loans, make_bench, make_study

import worthwhile as ww
from worthwhile.beliefs import Dirichlets

ARRIVING = loans(300, seed=1).assign(loan=lambda rows: "new" + rows["loan"])
ROWS = ARRIVING.drop(columns="risk").to_dict("records")


def follow(study, rows, **options):
    """Whether each was asked about."""
    asked = []
    for n in rows:
        if query := study.offer(ROWS[n], **options).query:
            study.tell(query.id, ARRIVING["risk"][n])
        asked.append(bool(query))
    return asked


def test_a_value_is_this_rows_gain_and_the_later_rows():
    table = {"yes": {"a": 1, "b": 0}, "no": {"a": 0, "b": 1}}
    study = ww.Study(
        data={"pool": pd.DataFrame({"x": [0, 0]})},
        decision={"payoff": table, "uses": 10},
        sources={"oracle": {"cost": 0.6}},
        belief=Dirichlets(1, "ab", column="x"),
    )
    last = study.offer({"x": 0}, remaining=0)
    assert (last.query, last.value, last.expected_payoff) == (None, 0.5, 0.5)
    first = study.offer({"x": 0})
    assert first.query.value == pytest.approx(0.5 + 10 * (2 / 3 - 1 / 2))
    assert (first.action_for("A"), first.action_for("b")) == ("yes", "no")


def test_it_asks_less_as_it_learns_and_acts_as_decide_does():
    study = make_study(cost=60)
    asked = follow(study, range(120))
    assert sum(asked[:30]) > 2 * sum(asked[-30:])
    assert study.status().spent == 60 * sum(asked)
    offers = [study.offer(row, remaining=0) for row in ROWS[200:210]]
    decided = study.decide(pd.DataFrame(ROWS[200:210]))
    assert [offer.action for offer in offers] == decided["action"].tolist()


def test_first_labels_that_pay_only_together_are_bought():
    payoff = {"approve": {"good": 100, "bad": -400}, "decline": {"good": 0, "bad": 0}}
    offer = make_study(cost=60, decision={"payoff": payoff}).offer(ROWS[0], remaining=100)
    assert offer.query
    assert not make_study(cost=900, decision={"payoff": payoff}).offer(ROWS[0], remaining=100).query


def test_under_drift_it_keeps_asking(monkeypatch):
    def late_rate(belief):
        study, asked = make_study(cost=70, belief=belief), []
        for n in range(75):
            monkeypatch.setattr(time, "time", lambda n=n: 1.8e9 + 86400 * n)
            asked += follow(study, [n], remaining=200)
        return np.mean(asked[25:50]), np.mean(asked[50:])

    drifting, still = late_rate({"half_life": "12 days"}), late_rate({"model": "bcmac"})
    assert drifting[1] > 0.5 * drifting[0] > 0
    assert sum(drifting) > 1.5 * sum(still)


def test_a_row_keeps_its_query_and_then_its_answer_across_a_restart(study_file):
    with ww.Study.open(study_file) as study:
        query = study.offer(ROWS[0]).query
    with ww.Study.open(study_file) as study:
        assert study.offer(ROWS[0]).query == query == study.pending()[0]
        assert study.offer(ROWS[1]).query.id != query.id
        study.tell(query.id, "bad")
        again = study.offer(ROWS[0])
        assert (again.query, again.action, again.value) == (None, "decline", 0)
        assert study.ask()
        assert study.status().observations == 1


def test_an_offer_keeps_to_the_budget_and_to_sources_that_have_not_failed():
    study = make_study(sources={"cheap": {"cost": 1}, "dear": {"cost": 5}}, budget=6)
    study.fail(study.offer(ROWS[0]).query.id)
    assert study.offer(ROWS[0]).query.source == "dear"
    assert study.offer(ROWS[1]).query is None


def test_an_item_of_the_pool_can_be_offered():
    study = make_study()
    study.tell(study.offer("007").query.id, TRUTH["007"])
    assert study.decide().loc["007", f"p_{TRUTH['007']}"] == 1


def test_a_stream_of_numbers():
    pool = loans().drop(columns=["loan", "risk", "debt"])
    study = ww.Study(
        data={"pool": pool},
        decision={"loss": "absolute", "uses": 50},
        belief={"range": [0, 100]},
        sources={"lab": {"cost": 8}},
    )
    asked = []
    for n, row in enumerate(ARRIVING[["income", "region"]][:25].to_dict("records")):
        asked.append(bool((offer := study.offer(row, remaining=24 - n)).query))
        if offer.query:
            study.tell(offer.query.id, row["income"])
    assert asked[0]
    assert not any(asked[12:20])
    assert offer.action == pytest.approx(row["income"], abs=6)


@pytest.mark.parametrize(
    ("row", "message"),
    [("nobody", "no item"), (ARRIVING[:2], "one row"), ({"income": 3}, "debt")],
)
def test_a_bad_offer_is_named(row, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        make_study().offer(row)


def test_max_labels_ends_a_study():
    study = make_study(max_labels=3)
    assert len(study.ask(10)) == 3
    assert study.ask(force=True) == []
    assert study.offer(ROWS[0]).query is None


def test_a_forecast_asks_nothing_and_follows_the_price_the_budget_and_the_target():
    def forecast(target=None, **keys):
        study = make_study(**keys)
        study.add(loans()[:12].rename(columns={"risk": "answer"})[["loan", "answer"]])
        found = study.forecast(target)
        assert not study.pending()
        return found

    cheap, dear = forecast(cost=40), forecast(cost=600)
    assert 0 < dear.queries.median < cheap.queries.median
    assert cheap.cost.median == 40 * cheap.queries.median
    assert cheap.gain.low < cheap.gain.median < cheap.gain.high <= -cheap.expected_payoff * 4
    assert forecast(cost=40, budget=200).queries.high == 5
    assert forecast(cost=1e6).queries.high == 0
    near = forecast(cheap.expected_payoff + cheap.gain.median / 3, cost=40)
    assert 0 < near.queries.median < cheap.queries.median
    assert forecast(1000, cost=40).chance == 0


def test_a_forecast_of_experiments():
    study = make_bench()
    experiment(study, 4)
    found = study.forecast()
    assert found.queries.median > 0
    assert found.cost.median == 5 * found.queries.median < found.gain.median


def test_the_forecast_command(cli, study_file, tmp_path):
    with ww.Study.open(study_file) as study:
        label(study, 6)
    assert cli("forecast", study_file, "--json").json["queries"]["median"] > 0
    assert "80% bands" in cli("forecast", study_file).out
    assert (tmp_path / "loans-forecast.png").stat().st_size
    assert cli("forecast", study_file, "--payoff", "nan").status == 2
