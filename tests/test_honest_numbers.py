"""A label study's interval, baseline, limits and warnings hold on noisy data as on clean."""

import numpy as np
import pandas as pd
import pytest
from support import TRUTH, label, loans, make_study

import worthwhile as ww
from worthwhile.core.forecast import Futures
from worthwhile.core.stop import Plan
from worthwhile.report.status import status_lines

LITTLE = "the inputs seem to say little"


def noisy(signal, seed, answers, kind="classes", uses=1000):
    """A study with so many given answers, and 1,000 further rows with theirs."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1200, 4))
    y = signal * x[:, 0] + rng.normal(size=1200)
    decision = {"loss": "squared"}
    if kind == "classes":
        y = np.where(y > 0, "b", "a")
        decision = {"payoff": {"a": {"a": 0, "b": -1}, "b": {"a": -1, "b": 0}}}
    rows = pd.DataFrame(x).add_prefix("x")
    study = ww.Study(
        data={"pool": rows[:200]}, decision={"uses": uses, **decision}, sources={"lab": {"cost": 2}}
    )
    study.add(pd.DataFrame({"item": range(1, answers + 1), "answer": y[:answers]}), cost=2)
    return study, rows[200:], y[200:]


def real_payoff(study, rows, y):
    actions = study.decide(rows)["action"].to_numpy()
    return -float(np.sum((actions - y) ** 2 if y.dtype == float else actions != y))


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_the_interval_holds_the_real_payoff_whatever_the_signal(kind):
    covered, widths, ratios = [], [], []
    for seed, signal in enumerate([0, 0.5, 1, 4] * 5):
        study, rows, y = noisy(signal, seed, 40, kind)
        status, real = study.status(), real_payoff(study, rows, y)
        covered.append(status.payoff_low <= real <= status.payoff_high)
        widths.append((status.payoff_high - status.payoff_low) / -status.baseline_payoff)
        ratios.append(status.expected_payoff / real)
    assert sum(covered) >= 16
    assert np.mean(widths) < 0.85
    assert 0.85 < np.median(ratios) < 1.25
    assert min(ratios) > 0.5


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_status_says_when_the_inputs_say_little(kind):
    for signal, warned in (0, True), (2, False):
        statuses = [noisy(signal, seed, 120, kind)[0].status() for seed in range(3)]
        assert (sum(LITTLE in " ".join(own.warnings) for own in statuses) >= 2) == warned
        assert (np.median([own.net_gain for own in statuses]) < 0) == warned


def test_with_nothing_bought_the_baseline_is_the_expected_payoff():
    status = make_study().status()
    assert status.baseline_payoff == pytest.approx(status.expected_payoff)
    assert status.net_gain == pytest.approx(0, abs=1e-6)


def test_the_baseline_is_the_best_constant_action_as_judged_today():
    label(study := make_study(), 40)
    status, share = study.status(), study.decide(loans())["p_good"].mean()
    assert status.baseline_payoff == pytest.approx(-100 * 2000 * share)
    assert status.net_gain == pytest.approx(status.expected_payoff - status.baseline_payoff - 480)
    lines = "\n".join(status_lines(status))
    assert f"-${-status.baseline_payoff:,.0f} with nothing bought" in lines
    assert f"Net of spend     ${status.net_gain:,.0f}" in lines


def test_a_pool_that_is_all_answered_has_no_doubt_left():
    study = make_study(decision={"uses": None})
    study.add(pd.DataFrame({"loan": [*TRUTH], "answer": [*TRUTH.values()]}))
    status = study.status()
    assert (status.payoff_low, status.expected_payoff, status.payoff_high) == (0, 0, 0)
    assert status.baseline_payoff == pytest.approx(-100 * (loans()["risk"] == "good").sum())


def test_fewer_uses_leave_more_to_luck():
    few, many = (noisy(1, 0, 60, uses=uses)[0].status() for uses in (10, 100_000))
    assert (few.payoff_high - few.payoff_low) / 10 > 1.5 * (
        many.payoff_high - many.payoff_low
    ) / 1e5


@pytest.mark.parametrize("answers", [0, 30])
def test_no_value_or_forecast_exceeds_perfect_information(answers):
    label(study := make_study(100), answers)
    evpi = -study.status().expected_payoff * 1.001  # a right action loses nothing
    assert 0 < study.forecast().gain.high <= evpi
    assert sum(query.value for query in study.ask(30, force=True)) <= evpi


@pytest.mark.parametrize("cost", [300, 2000, 20_000])
def test_the_forecast_agrees_with_the_verdict(cost):
    label(study := make_study(cost), 12)
    forecast = study.forecast()
    if study.status().verdict == "continue":
        assert forecast.queries.low > 0
        assert forecast.gain.median > forecast.cost.median
    else:
        assert forecast.queries.high == 0


def test_a_lone_source_that_is_right_is_not_taken_for_one_that_guesses():
    """The study asks about rows of one class, which its belief does not yet expect."""
    label(study := make_study(sources={"analyst": {"cost": 12, "accuracy": "learn"}}), 25)
    assert study.status().sources["analyst"].accuracy > 0.8
    rows = loans(500, seed=5)
    assert np.mean((study.decide(rows)["action"] == "approve") == (rows["risk"] == "good")) > 0.8


def test_a_forecast_counts_on_the_early_answers_as_the_stop_does():
    """Until there are 40, each answer is taken to gain at least 1% of the EVPI."""
    label(study := make_study(20), 12)
    evpi = -study.status().expected_payoff  # a right action loses nothing
    medians = [band.median for _, band in study.forecast().curve]
    assert medians[28] - medians[18] > 0.09 * evpi
    assert medians[38] - medians[28] < 0.06 * evpi


def test_a_forecast_of_the_verdicts_plan_costs_what_its_queries_do():
    plan = Plan(steps=2, gain=50, cost=28, stretch=30 / 28)
    futures = Futures(np.zeros((4, 3)), np.full((4, 3), 15.0), plan, evpi=1000)
    forecast = futures.forecast(0, None, "$", "label")
    assert (forecast.queries.median, forecast.cost.median) == pytest.approx((2, 30))


def test_unchecked_votes_widen_the_interval_but_leave_it_of_use():
    study, sure = make_study(sources={"analyst": {"cost": 12, "accuracy": "learn"}}), make_study()
    for own in study, sure:
        for query in own.ask(50, force=True):
            own.tell(query.id, TRUTH[query.item])
    widths = [own.payoff_high - own.payoff_low for own in (sure.status(), study.status())]
    assert widths[0] < widths[1] < -1.5 * sure.status().baseline_payoff


def test_a_dozen_answers_that_show_no_signal_do_not_end_a_study():
    """A label costs 0.4% of the constant action's loss."""
    for seed in range(3):
        assert noisy(0, seed, 12)[0].status().verdict == "continue"
