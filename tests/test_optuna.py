"""The Optuna sampler. Objectives state their run times, so nothing here depends on the clock."""

import datetime
import importlib
import logging
import math
import pickle
import sys
import threading
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

import worthwhile as ww
from worthwhile.optuna import Sampler, trials
from worthwhile.optuna.conditions import Conditions
from worthwhile.optuna.run_time import RunTimeModel
from worthwhile.optuna.search_space import SearchSpace

try:
    from optuna.testing import pytest_samplers as contract
except ImportError:  # older versions of Optuna do not ship their contract
    contract = None

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
needs_contract = pytest.mark.skipif(contract is None, reason="this Optuna ships no contract")
UNIT, HOUR = FloatDistribution(0, 1), 3600


def sampler(**changes):
    return Sampler(**{"value": 100, "range": (0, 1), "cost_per_hour": 2, "seed": 0, **changes})


def study_of(rows=(), direction="minimize", **changes):
    study = optuna.create_study(direction=direction, sampler=sampler(**changes))
    study.add_trials(rows)
    return study


def past(x, value=None, seconds=HOUR, **keys):
    params = x if isinstance(x, dict) else {"x": x}
    keys.setdefault("distributions", dict.fromkeys(params, UNIT))
    return create_trial(params=params, value=value, user_attrs={trials.SECONDS: seconds}, **keys)


def loss(x):
    return 2 * (x - 0.3) ** 2


def bowl(trial):
    trial.set_user_attr(trials.SECONDS, HOUR)
    return loss(trial.suggest_float("x", 0, 1))


def branches(trial):
    trial.set_user_attr(trials.SECONDS, HOUR)
    if trial.suggest_categorical("model", ["flat", "bowl"]) == "flat":
        return 0.6 + 0.1 * trial.suggest_float("a", 0, 1)
    return 3 * (trial.suggest_float("b", 0, 1) - 0.75) ** 2


def grid(count=9):
    return [past(x, loss(x)) for x in np.linspace(0, 1, count).tolist()]


def status(study):
    return study.sampler.status(study)


@pytest.fixture
def log(caplog):
    logger = logging.getLogger("optuna.worthwhile")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


# Optuna's contract. Its many other cases repeat these with other distributions, and are slow.

NUMBERS = [
    FloatDistribution(1e-7, 1, log=True),
    FloatDistribution(-10.2, 10.2, step=0.1),
    IntDistribution(1, 100, log=True),
    IntDistribution(-10, 10, step=2),
]


def unstopped():
    return Sampler(value=1, range=(-30, 30), cost_per_trial=0.01, stop=False, seed=0)


@needs_contract
def test_the_contract_for_independent_sampling():
    cases = contract.BasicSamplerTestCase()
    for own in NUMBERS:
        (cases.test_int if isinstance(own, IntDistribution) else cases.test_float)(unstopped, own)
    cases.test_categorical(unstopped, (1, "a"))
    cases.test_conditional_sample_independent(unstopped)
    cases.test_sample_single_distribution(unstopped)
    cases.test_partial_fixed_sampling(unstopped)
    contract.SingleOnlySamplerTestCase().test_raise_error_for_samplers_during_multi_objectives(
        unstopped
    )


@needs_contract
def test_the_contract_for_relative_sampling():
    contract.RelativeSamplerTestCase().test_sample_relative_mixed(unstopped, NUMBERS[2])


# The stop, and the money.


def test_it_finds_the_optimum_of_conditional_parameters_and_stops_with_a_reason(log):
    study = study_of()
    study.optimize(branches, n_trials=30)
    found = status(study)
    assert 3 <= len(study.trials) < 15
    assert study.best_value < 0.1
    assert found.setting == {"model": "bowl", "b": pytest.approx(0.75, abs=0.15)}
    assert (found.verdict, found.spent) == ("stop", 2 * len(study.trials))
    assert "The next trial would return about $" in found.reason
    assert found.reason in log.text


def test_the_recommended_setting_is_run_if_it_should_beat_the_best_trial():
    rows = [past(x, loss(x)) for x in (0, 0.05, 0.1, 0.15, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 1)]
    study = study_of(rows)
    found = status(study)
    assert (found.verdict, "recommended setting" in found.reason) == ("continue", True)
    study.optimize(bowl, n_trials=5)
    assert study.best_params == found.setting
    assert len(study.trials) == len(rows) + 1


def test_the_budget_stops_a_study_that_nothing_else_would(log):
    study = study_of(cost_per_hour=0, cost_per_trial=0.1, budget=0.3, stop=False)
    study.optimize(bowl, n_trials=10)
    assert len(study.trials) == 3
    assert "budget does not cover another trial" in log.text


def test_enqueued_trials_are_run_before_it_stops():
    study = study_of(grid(), cost_per_hour=1000)
    for x in (0.11, 0.22):
        study.enqueue_trial({"x": x})
    study.optimize(bowl, n_trials=10)
    assert [trial.params["x"] for trial in study.trials[9:]] == [0.11, 0.22]


def test_ask_and_tell_go_on_past_the_stop_and_the_budget():
    study = study_of(grid(), budget=1)
    trial = study.ask()
    study.tell(trial, bowl(trial))
    found = status(study)
    assert (found.verdict, found.observations, found.spent, found.budget) == ("stop", 10, 20, 1)


def test_several_objectives_are_weighed_by_the_payoff():
    own = sampler(value=None, payoff="-100 * y0 - 100 * y1", range=[(0, 1), (0, 1)])
    study = optuna.create_study(directions=["minimize"] * 2, sampler=own)
    study.add_trials([past(x, values=[x**2, (1 - x) ** 2]) for x in np.linspace(0, 1, 8).tolist()])
    assert own.status(study).setting["x"] == pytest.approx(0.5, abs=0.1)


# Run times.


def test_run_time_is_learned_from_numbers_and_categories():
    space, rng = (
        SearchSpace({"x": UNIT, "c": CategoricalDistribution("ab")}),
        np.random.default_rng(0),
    )
    settings = np.column_stack([rng.random(400), rng.integers(2, size=400)])
    typical = 60 * np.exp(3 * settings[:, 0]) * np.where(settings[:, 1], 5, 1)
    seconds = typical * rng.lognormal(0, 0.6, 400)
    ratios = RunTimeModel.fit(space, settings, seconds).seconds(settings) / typical
    assert np.log(ratios).std() < 0.1
    assert ratios.mean() == pytest.approx(math.exp(0.6**2 / 2), rel=0.1)  # above the median


@pytest.mark.parametrize("slope", [6, -6])
def test_of_two_equal_prospects_the_quicker_is_tried(slope):
    rows = [past(x, 0.5, HOUR * math.exp(slope * (x - 0.5))) for x in (0.4, 0.5, 0.6)]
    assert (study_of(rows).ask({"x": UNIT}).params["x"] < 0.5) == (slope > 0)


def test_run_time_is_the_trials_own_less_the_samplers(monkeypatch):
    study = study_of(grid(2))
    clock = SimpleNamespace(perf_counter=iter([0, 600]).__next__)
    monkeypatch.setattr("worthwhile.optuna.sampler.time", clock)
    trial = study.ask({"x": UNIT})
    ended = trial.datetime_start.timestamp() + 2400
    monkeypatch.setattr(trials, "time", SimpleNamespace(time=lambda: ended))
    study.tell(trial, 0.5)
    earlier = create_trial(params={"x": 0.5}, distributions={"x": UNIT}, value=0.1)
    study.add_trial(earlier)
    earlier.datetime_start -= datetime.timedelta(seconds=90)
    study.add_trial(earlier)
    seconds = [own.seconds for own in trials.snapshot(study).trials[2:]]
    assert seconds == [pytest.approx(1800), None, 90]


# Trials with no plain result.


def test_trials_without_a_result_are_charged_and_not_learned_as_results():
    rows = [past({}, state=TrialState.FAIL), past(0.6, math.inf), past(0.7, sys.float_info.max)]
    study = study_of([*grid(3), *rows], cost_per_trial=1, stop=False)

    def objective(trial):
        bowl(trial)
        if trial.number == 6:
            raise optuna.TrialPruned
        return math.nan

    study.optimize(objective, n_trials=2)
    found = status(study)
    assert (found.observations, found.spent) == (3, 8 * 3)
    assert study.trials[6].params != study.trials[7].params


def test_a_region_that_fails_is_not_recommended():
    rows = [past(x, 1 - x) for x in (0, 0.2, 0.4, 0.6)]
    rows += [past(x, state=TrialState.FAIL) for x in (0.7, 0.85, 1)]
    assert status(study_of(rows)).setting["x"] < 0.7


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="new in Optuna 5")
def test_a_trial_that_breaks_a_constraint_has_no_result():
    rows = grid(2)
    rows[0].set_constraint("memory", 1)
    rows[1].set_constraint("memory", 0)
    assert [own.values for own in trials.snapshot(study_of(rows)).trials] == [None, (loss(1),)]


def test_a_pruned_trial_takes_the_result_of_its_place_among_the_complete():
    rows = [past(0.1 * n, 0.1 * n, intermediate_values={0: 10.0 * n}) for n in (1, 2, 3)]
    for reports in ({0: 25.0}, {0: 99.0}, {0: 1.0}, {0: math.nan}, {7: 25.0}):
        rows.append(past(0.9, state=TrialState.PRUNED, intermediate_values=reports))
    found = [own.values and own.values[0] for own in trials.snapshot(study_of(rows)).trials[3:]]
    assert found == [pytest.approx(0.25), pytest.approx(0.3), 0.1, None, None]


def test_hyperband_hides_no_trials_and_can_be_stopped():
    pruner = optuna.pruners.HyperbandPruner(max_resource=27)
    own = sampler(budget=7, stop=False)
    study = optuna.create_study(study_name="brackets", sampler=own, pruner=pruner)

    def objective(trial):
        trial.report(result := bowl(trial), 1)
        trial.should_prune()
        return result

    study.optimize(objective, n_trials=10)
    assert len(study.trials) == 3


def test_a_diverged_loss_does_not_keep_the_study_going():
    found = status(study_of([*grid(12)[:-1], past(1.0, 1e9)]))
    assert (found.verdict, found.setting["x"]) == ("stop", pytest.approx(0.3, abs=0.1))


# Parameters.


@pytest.mark.parametrize(
    "distribution",
    [
        *NUMBERS,
        FloatDistribution(1e9, 1e9 + 1e-3),
        FloatDistribution(1e-300, 1e300, log=True),
        IntDistribution(0, 2**62),
        CategoricalDistribution([None, True, "a", "A", "", 2.5, math.nan, "failed"]),
    ],
    ids=str,
)
def test_every_coordinate_decodes_to_an_allowed_value(distribution):
    space = SearchSpace({"p": distribution})
    settings = space.parameters[0].at(np.linspace(0, 1, 101))[:, None]
    rows = [*map(space.decode, space.frame(settings).to_dict("records"))]
    assert all(distribution._contains(distribution.to_internal_repr(row["p"])) for row in rows)
    assert space.encode(rows) == pytest.approx(settings, abs=1e-3)
    assert len({repr(row) for row in rows}) >= 8


def test_names_and_choices_can_be_anything():
    space = {
        "y": CategoricalDistribution(["relu", "ReLU", None, 1, True]),
        "cost": IntDistribution(1, 3),
        "constraints": UNIT,
        "learning rate": NUMBERS[0],
        "x0": CategoricalDistribution(["only"]),
    }
    rows = []
    for choice in ["relu", "ReLU", None, 1] * 2:
        params = dict(zip(space, [choice, 2, len(rows) / 8, 1e-3, "only"], strict=True))
        rows.append(past(params, 0.1 if choice == "ReLU" else 0.9, distributions=space))
    setting = status(study_of(rows)).setting
    assert (setting["y"], [*setting]) == ("ReLU", [*space][:4])


def test_conditions_are_learned_from_complete_trials():
    kinds = CategoricalDistribution(["dense", "tree"])
    space = SearchSpace({"kind": kinds, "layers": IntDistribution(1, 3), "third": UNIT, "z": UNIT})
    rows = [
        {"kind": "dense", "layers": 1, "z": 0.1},
        {"kind": "dense", "layers": 2, "z": 0.2},
        {"kind": "dense", "layers": 3, "third": 0.9, "z": 0.3},
        {"kind": "tree", "z": 0.4},
        {"kind": "dense"},  # it failed before it asked for the rest
    ]
    conditions = Conditions.learn(space, space.encode(rows), np.arange(5) < 4)
    settings = np.array([[0, 0.5, 0.2, 0.2], [0, 1, 0.2, 0.2], [1, 1, 0.2, 0.2]])
    expected = [[0, 0.5, 0.5, 0.2], [0, 1, 0.2, 0.2], [1, 0.5, 0.5, 0.2]]
    assert conditions.imputed(settings).tolist() == expected


def test_the_free_parameters_of_an_enqueued_trial_suit_the_fixed_ones():
    points = [{"a": a, "x": x} for a in (0.0, 0.5, 1.0) for x in (0.0, 0.25, 0.5, 0.75, 1.0)]
    study = study_of([past(p, 0.7 * (p["a"] - p["x"]) ** 2 + 0.3 * p["a"]) for p in points])
    study.enqueue_trial({"a": 0.9})
    assert study.ask({"a": UNIT, "x": UNIT}).params["x"] > 0.6


def test_it_maximises_within_new_bounds_and_old_results_still_count():
    rows = [past(x, 1 - loss(x)) for x in (0, 0.2, 0.4, 0.6, 0.8, 1)]
    rows.append(past(0.7, 1 - loss(0.7), distributions={"x": FloatDistribution(0.6, 1.1)}))
    found = status(study_of(rows, "maximize"))
    assert (found.observations, found.setting) == (7, {"x": pytest.approx(0.6, abs=0.02)})


def test_a_plan_that_the_bounds_refuse_counts_as_a_setting_that_fails():
    study = study_of(grid(), stop=False)
    trial = study.ask()
    study.tell(trial, loss(trial.suggest_float("x", 0.99, 1)))
    study.add_trial(grid()[0])  # the latest bounds are wide again
    assert trial.relative_params["x"] == pytest.approx(0.3, abs=0.04)
    assert status(study).setting["x"] == pytest.approx(0.25, abs=0.02)


# Running trials, threads and storage.


def test_running_trials_are_pending():
    study = study_of(grid(3))
    asked = [study.ask({"x": UNIT}).params["x"] for _ in range(2)]
    found = status(study)
    assert (found.pending, found.reserved, found.spent) == (2, pytest.approx(4), 6)
    assert abs(asked[0] - asked[1]) > 0.03


def test_threads_try_different_settings_and_stop(monkeypatch, log):
    monkeypatch.setattr("secrets.randbits", lambda _: 1)
    study, together = study_of(grid(2), cost_per_hour=6), threading.Barrier(3, timeout=60)

    def objective(trial):
        result = bowl(trial)
        if trial.number < 5:
            together.wait()
        return result

    study.optimize(objective, n_trials=40, n_jobs=3)
    assert len({trial.params["x"] for trial in study.trials[2:5]}) == 3
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE}
    assert len(study.trials) < 25
    assert len({id(own) for own in log.records if "Stopping" in own.message}) == 1


def test_with_no_range_it_does_not_stop_while_the_first_results_are_awaited():
    running = [past(x, state=TrialState.RUNNING) for x in np.linspace(0, 1, 10).tolist()]
    study = study_of(running, range=None)
    study.optimize(bowl, n_trials=2)
    assert len(study.trials) == 12


def journal():
    from optuna.storages.journal import JournalFileBackend

    return optuna.storages.JournalStorage(JournalFileBackend("journal.log"))


def test_a_resumed_study_does_what_an_uninterrupted_one_would():
    whole = study_of(stop=False)
    whole.optimize(branches, n_trials=2)
    for storage in (lambda: "sqlite:///trials.db", journal):
        for _ in range(2):
            keys = {"study_name": "kept", "storage": storage(), "load_if_exists": True}
            resumed = optuna.create_study(sampler=sampler(stop=False), **keys)
            resumed.optimize(branches, n_trials=1)
        assert [own.params for own in resumed.trials] == [own.params for own in whole.trials]


def test_a_pickled_sampler_agrees_until_it_is_reseeded():
    study = study_of(grid(2))
    copy, reseeded = (pickle.loads(pickle.dumps(study)) for _ in range(2))
    reseeded.sampler.reseed_rng()
    first, same, other = (
        own.ask({"x": UNIT, "new": UNIT}).params for own in (study, copy, reseeded)
    )
    assert first == same != other


# Mistakes.


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"value": None}, "either `value`"),
        ({"payoff": "y"}, "either `value`"),
        ({"value": -5}, "`value` must be"),
        ({"value": 0}, "above 0"),
        ({"cost_per_hour": 0}, "Free trials"),
        ({"cost_per_trial": "3"}, "`cost_per_trial` must be"),
        ({"budget": math.nan}, "`budget` must be"),
        ({"range": (1, 0)}, "low below high"),
        ({"range": 5}, "low below high"),
        ({"seed": -1}, "`seed` must be"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        sampler(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"range": None}, "needs a `payoff`"),
        ({"value": None, "payoff": "y0 - y1"}, "for each objective"),
        ({"value": None, "range": None, "payoff": "y0 - speed"}, "no name 'speed'"),
    ],
)
def test_mistakes_about_objectives_are_raised_even_if_errors_are_caught(changes, message):
    study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler(**changes))
    with pytest.raises(ww.WorthwhileError, match=message):
        study.optimize(lambda trial: (bowl(trial), 1), n_trials=5, catch=Exception)
    assert [trial.state.is_finished() for trial in study.trials] == [True]


def test_a_bad_run_time_is_reported_and_the_measured_one_stands(log):
    study = study_of()
    trial = study.ask({"x": UNIT})
    trial.set_user_attr(trials.SECONDS, "an hour")
    study.tell(trial, 0.5)
    assert "'an hour'" in log.text
    assert isinstance(trials.snapshot(study).trials[0].seconds, float)


def test_status_before_any_trial():
    with pytest.raises(ww.WorthwhileError, match="Run a trial first"):
        status(study_of())


def test_without_optuna_the_error_names_the_extra(monkeypatch):
    assert ww.optuna.Sampler is Sampler
    monkeypatch.setitem(sys.modules, "optuna", None)
    monkeypatch.delitem(sys.modules, "worthwhile.optuna")
    with pytest.raises(ww.WorthwhileError, match=r"\.\[optuna\]"):
        importlib.import_module("worthwhile.optuna")
