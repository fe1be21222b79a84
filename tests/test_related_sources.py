"""Simulators and earlier campaigns, whose relation to the truth is learned."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import worthwhile as ww
from worthwhile.beliefs.gp.regression.constants import MEAN, MEAN_VARIANCE, OFFSET_VARIANCE
from worthwhile.beliefs.gp.regression.hyperparameters import matern, roughness
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.core.belief import Observations
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.payoff import PayoffPosterior, adoption
from worthwhile.tasks.optimize.settings import DecisionKeys

SOURCES = {"rig": {"cost": 100}, "simulator": {"cost": 4, "accuracy": "learn"}}
KEYS = {"space": {"x": (0, 1)}, "belief": {"range": [0, 100]}, "decision": {"payoff": "200 * y"}}
GRID = np.linspace(0, 1, 21)
STUDY_FILE = """
[space]
x = { low = 0, high = 1 }
%s
[belief]
range = [0, 100]
%s
[sources.rig]
cost = 1
"""


def hill(x, top=0.7):
    return 10 + 60 * np.exp(-(((x - top) / 0.15) ** 2))


def measure(x, source):
    """The simulator reads high, and puts the top in the wrong place."""
    return hill(x) if source == "rig" else 15 + 1.2 * hill(x, 0.62)


def with_simulator(said, right=(0.1, 0.3, 0.5, 0.6, 0.9)):
    study = ww.Study(**KEYS, sources=SOURCES)
    study.add(pd.DataFrame({"x": GRID, "y": said, "source": "Simulator"}))
    study.add(pd.DataFrame({"x": right, "y": hill(np.array(right)), "source": "rig"}))
    return study


@pytest.fixture(scope="module")
def estimator():
    space, x = box({"x": (0, 1)}, "test"), np.array([0.1, 0.5, 0.2, 0.5, 0.8])[:, None]
    prior = GaussianProcess(space, np.array([[0.0, 100]]), x[:0], np.empty((1, 0)))
    belief = prior.update(Observations(x, hill(x), sources=[None, None, "sim", "sim", "sim"]))
    return PayoffPosterior(belief, adoption(DecisionKeys(), space, ["y"], "test")).estimator


def test_the_joint_process_is_the_textbook_one(estimator):
    processes = replace(estimator.processes, added=())
    relations = processes.related.relations
    assert 0 < relations.is_unrelated.sum() < 8
    new = np.array([[0.3, 0], [0.3, 1], [0.8, 0]])
    means, covariances = processes.joint(new[:, :1], new[:, 1].astype(int))
    x, tasks = np.vstack([processes.x, new]).T
    squares, kernel, tasks = (x[:, None] - x) ** 2, processes.kernel, tasks.astype(int)
    for n, (angle, ratio, noise) in enumerate(relations.parameters[0, :, 0]):
        is_unrelated = relations.is_unrelated[0, n]
        shared = 0 if is_unrelated else np.exp(ratio) * np.tanh(angle)
        k = kernel.signal[0, n] * matern(squares * kernel.weights[0, n])
        k += kernel.rough[0, n] * roughness(squares[None])
        k *= np.array([[1, shared], [shared, np.exp(2 * ratio)]])[tasks[:, None], tasks]
        k += MEAN_VARIANCE + (9 if is_unrelated else OFFSET_VARIANCE) * np.outer(tasks, tasks)
        noises = np.where(tasks[:5], np.exp(2 * noise), kernel.noise[0, n])
        gain = k[5:, :5] @ np.linalg.inv(k[:5, :5] + np.diag(noises))
        assert means[0, n] == pytest.approx(MEAN + gain @ (processes.latents[0, n] - MEAN))
        assert covariances[0, n] == pytest.approx(k[5:, 5:] - gain @ k[:5, 5:], abs=1e-7)
    removed = covariances[..., 0, 1] ** 2 / (covariances[..., 1, 1] + processes.noise(1))
    assert processes.revealed(new[:1, :1], 1)[2][..., 0] == pytest.approx(removed)


def test_a_simulations_value_is_what_plain_updates_give_and_less_than_the_rigs(estimator):
    rng, simulated, grid = np.random.default_rng(0), estimator.measured_by("sim"), GRID[::2, None]
    value, of_rig = (
        own.fantasies(grid[[7]], grid, False, rng).values().mean() for own in (simulated, estimator)
    )
    today = estimator.expected(grid).max(axis=1).mean()
    gains = [
        simulated.after(grid[[7]], rng).expected(grid).max(1).mean() - today for _ in range(200)
    ]
    assert value == pytest.approx(np.mean(gains), abs=3 * stats.sem(gains) + 0.05 * value)
    batches = simulated.batch_fantasies(grid[[7]], grid, np.zeros(1, bool), rng)
    in_batch = [batches.values(np.zeros((8, 1), int), np.array([1])).mean() for _ in range(20)]
    assert np.mean(in_batch) == pytest.approx(value, rel=0.15)
    assert 0 < value < of_rig


def test_a_biased_simulator_guides_the_rig_and_is_not_taken_at_its_word():
    found = ww.optimize(measure, KEYS["space"], payoff="200 * y", range=[0, 100], sources=SOURCES)
    counts = found.experiments["source"].value_counts()
    assert found.experiments["source"].iat[0] == "simulator"
    assert counts["simulator"] > counts["rig"] > 0
    truth = 200 * hill(**found.setting)
    assert truth > 200 * 67
    assert found.status.payoff_low <= truth <= found.status.payoff_high
    assert found.expected_payoff == pytest.approx(truth, rel=0.08)


def test_the_relation_is_learned_and_an_unconfirmed_setting_says_so():
    study = with_simulator(20 + hill(GRID))
    status, best = study.status(), study.decide().iloc[0]
    assert status.sources["simulator"].accuracy > 0.9
    assert status.sources["simulator"].bias == pytest.approx(20, abs=4)
    assert (best["x"], best["y_mean"]) == (pytest.approx(0.7, abs=0.04), pytest.approx(70, abs=8))
    assert not best["tried"]
    assert any(
        "has not been run by 'rig'" in own and "'simulator'" in own for own in status.warnings
    )
    assert not study.decide(pd.DataFrame({"x": [0.7]}))["tried"].iat[0]


def test_a_useless_simulator_is_found_out():
    study = with_simulator(np.random.default_rng(0).permutation(hill(GRID)), GRID[1::2])
    assert study.status().sources["simulator"].accuracy < 0.4
    assert study.decide()["x"].iat[0] == pytest.approx(0.7, abs=0.06)
    assert [query.source for query in study.ask()] in ([], ["rig"])


def test_a_simulator_that_has_left_the_study_is_still_not_the_truth():
    with ww.Study(**KEYS, sources=SOURCES, ledger="x.db") as study:
        (query,) = study.ask(source="simulator")
        study.tell(query.id, 99)
    with ww.Study(**KEYS, sources={"rig": SOURCES["rig"]}, ledger="x.db") as study:
        assert not study.decide(pd.DataFrame([query.x]))["tried"].iat[0]


def test_a_program_is_told_which_source_it_stands_for(cli):
    Path("s.toml").write_text(STUDY_FILE % ("", '[sources.sim]\ncost = 0.01\naccuracy = "learn"'))
    program = "import sys; print(70 if sys.argv[2] == '--source=sim' else 0)"
    assert cli("run", "s.toml", "--max-queries", 1, "--", sys.executable, "-c", program).status == 0
    assert ww.Study.open("s.toml").answers()[["source", "answer"]].values.tolist() == [["sim", 70]]
    assert "not 'source'" in cli("run", "s.toml", "--", sys.executable, "{x}").err
    with pytest.raises(ww.WorthwhileError, match="needs a parameter `source`"):
        ww.Study.open("s.toml").run(lambda x: 1)


def test_an_earlier_campaign_in_another_space_is_a_head_start_and_no_result(cli):
    Path("old.toml").write_text(STUDY_FILE % ('lid = ["on", "off"]', 'outcomes = ["yield"]'))
    with ww.Study.open("old.toml") as old:
        old.add(pd.DataFrame({"x": GRID, "lid": "on", "yield": 0.6 * hill(GRID)}))
    Path("sub").mkdir()
    Path("sub/new.toml").write_text(
        STUDY_FILE % ("stir = [1, 2, 3]", 'start_from = ["../old.toml"]')
    )
    study = ww.Study.open("sub/new.toml")
    status = study.status()
    assert (status.observations, status.spent, status.gain) == (0, 0, pytest.approx(0, abs=0.5))
    assert status.setting["x"] == pytest.approx(0.7, abs=0.06)
    assert "old.toml lacks 'stir'" in status.warnings[0]
    assert "the word of 'old.toml'" in status.warnings[-1]
    assert study.ask()[0].x["x"] == pytest.approx(0.7, abs=0.12)
    assert "old.toml         bias" in cli("status", "sub/new.toml").out


def test_a_campaigns_values_and_intervals_stay_within_the_limits():
    earlier = pd.DataFrame({"x": GRID, "y": np.minimum(100, 1.5 * hill(GRID))})
    belief = {"limits": [0, 100], "start_from": earlier}
    study = ww.Study(space=KEYS["space"], belief=belief, sources={"rig": {"cost": 0.1}})
    status = study.status()
    assert status.payoff_high <= 100
    assert sum(own.value for own in study.ask(24, force=True)) <= 100 - status.expected_payoff + 1


def test_a_replay_reads_each_sources_column(cli):
    pd.DataFrame({"x": GRID, "y": hill(GRID), "sim": 5 + hill(GRID)}).to_csv("t.csv", index=False)
    lines = '[data]\npool = "t.csv"\n[belief]\nrange = [0, 100]\n[sources.rig]\ncost = 9\n'
    Path("t.toml").write_text(
        f'kind = "optimize"\n{lines}[sources.sim]\ncost = 1\naccuracy = "learn"'
    )
    assert cli("replay", "t.toml", "--truth", "y", "--seeds", 1, "--policies", "evsi").status == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sources": {"sim": SOURCES["simulator"]}}, "there is none"),
        ({"sources": {"rig": {"cost": 1, "accuracy": 0.9}}}, 'or "learn"'),
        ({"belief": {"model": "bcmac"}}, "a CMAC cannot learn how 'simulator'"),
        ({"belief": {"start_from": pd.DataFrame({"z": [1], "y": [2]})}}, "shares no input"),
        ({"belief": {"start_from": "none.toml"}}, "none.toml"),
        ({"belief": {"start_from": 3}}, "DataFrame or a path"),
    ],
)
def test_bad_relations_are_refused(keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        ww.Study(**(KEYS | {"sources": SOURCES} | keys))


def test_a_study_cannot_start_from_itself(cli):
    Path("s.toml").write_text(STUDY_FILE % ("", 'start_from = "s.toml"'))
    assert "cannot start from itself" in cli("status", "s.toml").err
