import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import TRUTH, Hypotheses, make_study, pool_state

from worthwhile.acquisition.pool.refit import RefitEstimator
from worthwhile.acquisition.pool.reweighting import ReweightingEstimator
from worthwhile.beliefs import Mixture, Observations
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.clustering import best_clustering
from worthwhile.estimators import BayesianMixture

X, Y = make_blobs(150, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)


@parametrize_with_checks([BayesianMixture()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_wine, load_iris])
def test_unlabelled_rows_help(load):
    (x, y), errors = load(return_X_y=True), []
    for start in (0, 10, 20):
        few = np.concatenate([np.flatnonzero(y == label)[start : start + 3] for label in range(3)])
        some = np.where(np.isin(np.arange(len(y)), few), y, -1)
        models = BayesianMixture().fit(x, some), BayesianMixture().fit(x[few], y[few])
        errors.append([1 - model.score(x, y) for model in models])
    together, alone = np.mean(errors, axis=0)
    assert together < min(0.06, 0.7 * alone)


def test_with_no_labels_it_knows_which_rows_share_a_class_but_not_its_name():
    model = BayesianMixture().fit(X)
    assert adjusted_rand_score(Y, model.cluster(X)) == adjusted_rand_score(Y, model.predict(X)) == 1
    assert np.abs(model.same_class_proba(X) - (Y[:, None] == Y)).mean() < 0.02
    assert Mixture(pd.DataFrame(X), "abc").predict(pd.DataFrame(X)).probabilities.max() < 0.7


def test_the_payoff_moves_the_clustering():
    x, _ = make_blobs(80, centers=[[0, 0], [3, 0]], random_state=0)
    model = BayesianMixture(2).fit(x)
    counts = [model.cluster(x, joined=cost).max() + 1 for cost in (1e-4, 1, 30)]
    assert counts[0] == 1 < counts[1] < counts[2]


@pytest.mark.parametrize("seed", range(6))
def test_the_clustering_is_the_best_of_all_on_a_small_problem(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.2] * 3, (5, 5))
    same, joined = np.einsum("dio,djo->ij", chances, chances) / 5, rng.uniform(0.3, 2)

    def cost(clusters):
        together = np.equal.outer(clusters, clusters)
        return np.triu(np.where(together, joined * (1 - same), same), 1).sum()

    least = min(map(cost, itertools.product(range(5), repeat=5)))
    assert cost(best_clustering(chances, joined, 1)) == pytest.approx(least)


def test_rows_chosen_for_their_oddness_do_not_distort_the_model_of_the_inputs():
    """§6.5. Counted again, the rare class's 60 rows would give it a share of 0.26."""
    x, y = make_blobs([340, 60], centers=[[0], [8]], random_state=0)
    rows = pd.DataFrame(x)
    belief = Mixture(rows, ["common", "rare"]).update(Observations(rows[y == 1], y[y == 1]))
    draws = belief._draws
    assert np.exp(draws.log_weights[draws.owners == 1]).mean() == pytest.approx(0.15, abs=0.02)


class Drawn(Hypotheses):
    def hypotheses(self, x):
        return self.tables[:, x["at"].to_numpy(dtype=int)]


@pytest.mark.parametrize("strategy", ["pure", "mixed"])
@pytest.mark.parametrize("settles", [False, True])
def test_reweighting_equals_update_and_decide(strategy, settles):
    rng, rows = np.random.default_rng(0), pd.DataFrame({"at": range(6)})
    belief = Drawn(tuple("abc"), np.full(8, 1 / 8), rng.dirichlet([0.3] * 3, (8, 6)))
    decision = PayoffTable(tuple("wxyz"), belief.outcomes, rng.normal(size=(4, 3)), strategy)
    problem = pool_state(belief, decision, rows, [0, 1, 2, 3], [2, 3, 4, 5], settles, pending=[4])
    assert ReweightingEstimator.sweep(problem) == pytest.approx(RefitEstimator.sweep(problem))
    fast, plain = (
        r(problem, 3, np.random.default_rng(1)) for r in (ReweightingEstimator, RefitEstimator)
    )
    for runs in (fast, plain):
        runs.answer(np.array([0, 2, 2]))
    assert plain.values().max() > 0.01
    assert fast.values() == pytest.approx(plain.values())


def test_a_study_with_the_mixture_needs_few_labels():
    names = list("abc")
    payoff = {a: {o: -100 * (a != o) for o in names} for a in names}
    data = {"pool": pd.DataFrame(X), "id": None, "ignore": []}
    study = make_study(50, data, {"payoff": payoff}, belief={"model": "mixture"})
    while queries := study.ask():
        study.tell(queries[0].id, names[Y[int(queries[0].item) - 1]])
    assert study.status().observations <= 12
    assert (study.decide()["action"] == np.take(names, Y)).all()


def test_a_study_finds_out_when_classes_do_not_follow_the_clouds():
    data = {"pool": pd.DataFrame(X).assign(risk=np.tile(["good", "bad", ""], 50)), "known": "risk"}
    status = make_study(
        data=data | {"id": None, "ignore": []}, belief={"model": "mixture"}
    ).status()
    assert "suits this table badly" in status.warnings[0]
    assert status.expected_payoff < -0.7 * 2000 * 50


@pytest.mark.parametrize(("model", "right"), [("mixture", 0.7), ("bcmac", 0.8), ("kcmac", 0.8)])
def test_each_model_can_label_a_mixed_table(model, right):
    """These loans are one cluster with a line through it, which suits a mixture badly."""
    study = make_study(
        belief={"model": model}, policy="committee" if model == "mixture" else "evsi"
    )
    for _ in range(3):
        for query in study.ask(8, force=True):
            study.tell(query.id, TRUTH[query.item])
    decided = study.decide()
    assert ((decided["p_bad"] > 0.5) == (pd.Series(TRUTH) == "bad")).mean() > right
