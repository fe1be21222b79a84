"""What an optimize study may ask for, and the declarations that it refuses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import experiment, make_bench

import worthwhile as ww
from worthwhile.tasks.optimize.box import box


def asked(space, count=6, **settings):
    study = make_bench(space=space, **settings)
    queries = experiment(study, count - 3, lambda **x: 10.0 + len(str(x)) % 7)
    return pd.DataFrame([query.x for query in queries + study.ask(3, force=True)])


def test_each_input_keeps_to_its_declaration():
    x = asked(
        {
            "dose": {"low": 1e-4, "high": 10, "log": True},
            "heat": {"low": 20, "high": 30, "step": 2.5},
            "passes": {"low": 1, "high": 9, "integer": True},
            "mesh": [40, 80, 200],
            "base": ["KOH", "NaOH"],
            "lid": "on",
        }
    )
    assert x["dose"].between(1e-4, 10).all()
    assert set(x["heat"]) <= {20, 22.5, 25, 27.5, 30}
    assert x["passes"].dtype == int
    assert x["passes"].between(1, 9).all()
    assert set(x["mesh"]) <= {40, 80, 200}
    assert set(x["base"]) <= {"KOH", "NaOH"}
    assert set(x["lid"]) == {"on"}


def test_a_log_input_is_sampled_evenly_by_decade():
    space = box({"dose": {"low": 1e-4, "high": 1, "log": True}}, "test")
    doses = [space.cells(row)["dose"] for row in space.sample(2000, np.random.default_rng(0))]
    assert np.histogram(np.log10(doses), 4, (-4, 0))[0] == pytest.approx(500, rel=0.15)


def test_ten_components_add_up_within_their_bounds():
    names = list("abcdefghij")
    blend = {"components": names, "total": 100, "step": 0.5}
    x = asked({"blend": blend, "a": {"low": 10, "high": 20}})
    assert x[names].sum(axis=1).tolist() == [100] * len(x)
    assert x["a"].between(10, 20).all()
    assert (x[names] >= 0).all(axis=None)
    assert (x[names] % 0.5 == 0).all(axis=None)


@given(st.integers(2, 12), st.sampled_from([1, 0.3, 100]), st.integers(0, 99))
def test_every_move_in_a_mixture_keeps_its_total(size, total, seed):
    space = box({"mix": {"components": [f"c{n}" for n in range(size)], "total": total}}, "test")
    rng = np.random.default_rng(seed)
    sample = space.sample(20, rng)
    for settings in (sample, space.near(sample, rng), space.blended(sample, sample[0], rng)):
        amounts = pd.DataFrame(map(space.cells, settings))
        assert amounts.sum(axis=1).to_numpy() == pytest.approx(total)
        assert (amounts >= 0).all(axis=None)


@pytest.mark.parametrize("rule", ["a + b <= 0.2", lambda a, b: a + b <= 0.2])
def test_a_constraint_binds_the_queries_and_the_decision(rule):
    study = make_bench(space={"a": (0, 1), "b": (0, 1), "constraints": [rule]})
    queries = experiment(study, 5, lambda a, b: 400 * (a + b))
    sums = [sum(x.values()) for x in [*(q.x for q in queries), study.status().setting]]
    assert max(sums) <= 0.2 + 1e-12
    assert sums[-1] > 0.17


def candidates():
    return pd.DataFrame(
        {"name": list("pqrs"), "heat": [20, 50, 80, 110], "cost": [4, 3, 2, 1]},
    )


def test_a_table_is_priced_by_its_cost_column_and_each_row_is_run_once():
    study = make_bench(space={}, data={"pool": candidates(), "id": "name"}, sources={"lab": {}})
    queries = experiment(study, 4, lambda heat: heat / 2)
    assert {q.item: q.cost for q in queries} == {"p": 4, "q": 3, "r": 2, "s": 1}
    assert study.ask(force=True) == []
    assert study.decide()["item"].tolist() == ["s"]


def test_results_in_the_table_are_free_and_not_asked_again():
    pool = candidates().assign(result=[10, None, 70, None])
    study = make_bench(space={}, data={"pool": pool, "id": "name", "known": "result"})
    assert (study.status().observations, study.status().spent) == (2, 0)
    assert {query.item for query in study.ask(4, force=True)} == {"q", "s"}


DECLARED = {"mean": "a * heat", "noise": 1, "priors": {"a": {"normal": [0, 1]}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"space": {}}, "no inputs"),
        ({"space": {"a": {"low": 3, "high": 3}}}, "space.a is empty"),
        ({"space": {"a": {"low": 1.2, "high": 1.8, "integer": True}}}, "space.a is empty"),
        ({"space": {"a": {"low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"space": {"a": {"low": 0, "high": float("inf")}}}, "space.a.high"),
        ({"space": {"a": {"low": 0, "high": 1, "step": 2}}}, "the step"),
        ({"space": {"a": []}}, "lists 0 values"),
        ({"space": {"a": ["KOH", "koh"]}}, "letter case"),
        ({"space": {"a": (0, 1), "constraints": ["a > 2"]}}, "a > 2"),
        ({"space": {"a": (0, 1), "constraints": ["b > 0"]}}, "'b'"),
        ({"space": {"m": {"components": ["a", "b"]}, "a": (0, 0.2), "b": (0, 0.3)}}, "add up"),
        ({"space": {f"x{n}": (0, 1) for n in range(301)}}, "1 to 300"),
        ({"space": {"s": ["dmf", "thf"], "constraints": ["s != 'tfh'"]}}, "cannot be 'tfh'"),
        ({"cost": "1 + ('watr' == prev_solvent)"}, "cannot be 'watr'"),
        ({"decision": {"payoff": "10 * yield"}}, "no name 'yield'"),
        ({"cost": -1}, "cost"),
        ({"cost": "50 - heat"}, "0 or more"),
        ({"cost": "heat - prev_heat"}, "after"),
        ({"cost": "haet"}, "heat"),
        ({"sources": {"bench": {}}}, "cost is missing"),
        ({"decision": {"payoff": "10 * yeild"}}, "yeild"),
        ({"decision": {"payoff": "log(-1 - y)"}}, "not a finite number"),
        ({"belief": {"range": [100, 0]}}, "low below high"),
        ({"belief": {"outcomes": ["a", "b"]}, "decision": {}}, "payoff is missing"),
        ({"belief": {"priors": DECLARED["priors"]}}, "go with a `mean`"),
        ({"belief": DECLARED | {"mean": "b * heat"}}, "'b'"),
        ({"belief": DECLARED | {"noise": "heat - 50"}}, "noise"),
        ({"belief": DECLARED | {"priors": {"a": {"normal": [0, -1]}}}}, "normal takes"),
        ({"policy": "margin"}, "no policy"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        make_bench(**keys)
