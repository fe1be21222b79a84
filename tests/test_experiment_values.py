"""An experiment's value against closed forms and plain updates, and what follows from it."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import experiment, make_bench, reaction

import worthwhile as ww
from worthwhile.acquisition.experiments import gittins
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.demos.chemistry import STUDY_FILE
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.payoff import PayoffPosterior, adoption
from worthwhile.tasks.optimize.settings import DecisionKeys


def gamble(cost, noise=1.0, mean=0.0, **settings):
    """One process, which pays 100 × N(mean, 1), against a fallback of 0."""
    belief = {"mean": "a", "noise": noise, "priors": {"a": {"normal": [mean, 1]}}}
    decision = {"payoff": "100 * y", "fallback": 0}
    keys = {"space": {"process": ["new"]}, "belief": belief, "decision": decision}
    return make_bench(cost, **(keys | settings))


def gamble_value(noise, mean=0.0, readings=1):
    spread = 1 / np.sqrt(1 + noise**2 / readings)
    z = -abs(mean) / spread
    return 100 * spread * (stats.norm.pdf(z) + z * stats.norm.cdf(z))


@pytest.mark.parametrize(("noise", "mean"), [(1, 0), (0.01, 0), (3, 0.2), (0.5, -1), (0.5, 1)])
def test_one_reading_is_worth_the_normal_loss_integral(noise, mean):
    (query,) = gamble(0.01, noise, mean).ask()
    assert query.value == pytest.approx(gamble_value(noise, mean), rel=0.04)


def test_it_stops_where_the_cost_passes_the_value():
    value = gamble_value(0.1)
    assert gamble(0.9 * value, 0.1).status().verdict == "continue"
    assert gamble(1.1 * value, 0.1).status().verdict == "stop"
    assert gamble(1.1 * value, 0.1).ask() == []


def test_it_looks_past_a_reading_that_is_worthless_alone():
    assert gamble_value(5, -1) < 1e-4 < 16 * 0.02 < gamble_value(5, -1, 16)
    (query,) = gamble(0.02, 5, -1).ask()
    assert query.value < query.cost
    assert gamble(0.02, 5, -1, max_experiments=1).ask() == []


def test_values_scale_with_uses():
    many = gamble(1, decision={"payoff": "100 * y", "fallback": 0, "uses": 50})
    assert many.ask()[0].value == pytest.approx(50 * gamble(1).ask()[0].value)


def test_two_outcomes_that_add_up_are_valued_as_their_sum():
    belief = {
        "outcomes": ["u", "v"],
        "mean": {"u": "a", "v": "b"},
        "noise": 1,
        "priors": {"a": {"normal": [0, 1]}, "b": {"normal": [0, 1]}},
    }
    study = gamble(1, belief=belief, decision={"payoff": "100 * (u + v)", "fallback": 0})
    assert study.ask()[0].value == pytest.approx(np.sqrt(2) * gamble_value(1), rel=0.08)


@pytest.mark.parametrize("payoff", ["y", "-(y - 0.5)^2", "1 - exp(-3 * y)", "y - 0.3 * x"])
def test_the_shift_gives_the_value_that_plain_updates_do(payoff):
    space, rng = box({"x": (0, 1)}, "test"), np.random.default_rng(0)
    x, y = np.array([[0.1], [0.45], [0.9]]), np.array([[0.2, 0.7, 0.4]])
    belief = GaussianProcess(space, np.array([[0.0, 1]]), x, y)
    route = PayoffPosterior(
        belief, adoption(DecisionKeys(payoff=payoff), space, ["y"], "test")
    ).estimator
    grid, processes = np.linspace(0, 1, 11)[:, None], route.processes
    fast = route.fantasies(grid[[3, 6, 7]], grid, False, rng).values().mean(axis=0)

    def plain(setting):
        mean, variance = processes.marginals(setting)
        spread, after = np.sqrt(variance + processes.kernel.noise[..., None]), []
        for z in stats.norm.ppf((np.arange(300) + 0.5) / 300):
            latents = np.concatenate([processes.latents, mean + z * spread], axis=-1)
            updated = replace(processes, x=np.vstack([processes.x, setting]), latents=latents)
            after.append(replace(route, processes=updated).expected(grid).max(axis=1))
        return np.mean(np.mean(after, axis=0) - route.expected(grid).max(axis=1))

    slow = np.array([plain(grid[[n]]) for n in (3, 6, 7)])
    assert fast == pytest.approx(slow, abs=0.1 * slow.max())


def test_the_gittins_index_is_where_the_improvement_equals_the_cost():
    payoffs = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    for cost in (0.01, 0.4, 3):
        index = gittins.index(payoffs, np.full_like(payoffs, 1 / 4000), np.array([cost]))
        exact = optimize.brentq(
            lambda g, cost=cost: stats.norm.pdf(g) - g * stats.norm.sf(g) - cost, -9, 9
        )
        assert index[0] == pytest.approx(exact, abs=0.01)


def two_processes(payoff, **decision):
    """`risky` gives N(1.2, 1) and `safe` gives 1."""
    belief = {
        "mean": "where(process == 'risky', a, 1)",
        "noise": 0.1,
        "priors": {"a": {"normal": [1.2, 1]}},
    }
    space = {"process": ["risky", "safe"]}
    return make_bench(0.01, space=space, belief=belief, decision={"payoff": payoff, **decision})


@pytest.mark.parametrize(
    ("payoff", "process", "expected"),
    [
        ("y", "risky", 1.2),
        ("-y", "safe", -1),
        ("-(y - 1.2)^2", "safe", -0.04),
        ("-exp(-y)", "safe", -np.exp(-1)),
        (lambda y: y**2, "risky", 1.2**2 + 1),
    ],
)
def test_the_decision_takes_the_expectation_of_the_payoff(payoff, process, expected):
    best = two_processes(payoff).decide().iloc[0]
    assert best["process"] == process
    assert best["expected_payoff"] == pytest.approx(expected, rel=0.01)


def test_a_better_fallback_is_kept():
    study = two_processes("y", fallback=1.5)
    assert (study.status().setting, study.status().expected_payoff) == (None, 1.5)
    assert study.decide()["adopt"].tolist() == [False]


def test_the_optimum_has_a_posterior():
    chances = two_processes("y").optimum().set_index("process")["chance_best"]
    assert chances["risky"] == pytest.approx(stats.norm.cdf(0.2), abs=0.02)
    assert chances.sum() == pytest.approx(1)


def test_lost_production_is_charged_by_the_shortfall():
    belief = {"mean": "where(line == 'new', a, 1)", "noise": 0.1, "priors": {"a": stats.norm()}}
    study = make_bench("1 + 0.2 * shortfall", space={"line": ["old", "new"]}, belief=belief)
    (query,) = study.ask(force=True)
    assert query.x == {"line": "new"}
    assert query.cost == pytest.approx(1 + 0.2 * 10, rel=0.01)


def test_the_search_finds_what_is_cheap_after_the_last_experiment():
    study = ww.Study(**tomllib.loads(STUDY_FILE))
    first, *later = experiment(study, 4, lambda x1, x2: 0.0)
    assert first.cost == pytest.approx(10 * sum(first.x.values()))
    added = [
        (after.cost, 10 * (sum(after.x.values()) - sum(before.x.values())))
        for before, after in zip([first, *later], later, strict=False)
        if all(after.x[name] >= before.x[name] for name in after.x) and after.x != before.x
    ]
    assert added
    assert [cost for cost, _ in added] == pytest.approx([more for _, more in added])


def test_a_dear_change_of_solvent_is_made_seldom():
    cost = "2 + where(first or solvent == prev_solvent, 0, 500)"
    assert len({query.x["solvent"] for query in experiment(make_bench(cost), 5)}) == 1


def test_a_batch_spreads_out_as_single_pending_queries_do():
    together, singly = make_bench(), make_bench()
    for queries in (together.ask(4), [singly.ask()[0] for _ in range(4)]):
        x = pd.DataFrame([query.x for query in queries]).sort_values("heat")
        assert len(x) == 4
        assert x.groupby("solvent")["heat"].diff().min() > 5


@pytest.mark.parametrize("policy", ["evsi", "gittins"])
def test_a_study_finds_the_peak_and_stops_sooner_at_a_higher_price(policy):
    space = {"heat": (20, 120), "solvent": ["water", "ethanol"]}
    cheap, dear = (
        ww.optimize(reaction, space, cost=cost, payoff="10 * y", range=[0, 100], policy=policy)
        for cost in (1, 60)
    )
    assert reaction(**cheap.setting) > 88
    assert cheap.status.verdict == dear.status.verdict == "stop"
    assert 0 < len(dear.experiments) < len(cheap.experiments) < 40
