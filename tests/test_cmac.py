import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from pins import kept
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import experiment, loans, make_bench, reaction

import worthwhile as ww
from worthwhile.beliefs.cmac import belief as bcmac
from worthwhile.estimators import BCMACClassifier, BCMACRegressor, CMACRegressor

EXAMPLES = Path(__file__).parent.parent / "examples"


def wave(x):
    return np.sin(5 * x[:, 0]) + x[:, 0] * x[:, 1]


def data(rows, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 2))
    return x, rng.normal(wave(x), noise)


TEST = data(500, seed=9)[0]


def error(model):
    return np.sqrt(np.mean((model.predict(TEST) - wave(TEST)) ** 2))


@parametrize_with_checks([BCMACRegressor(), BCMACClassifier(), CMACRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_traditional_rule_moves_a_prediction_by_the_rate_times_its_error():
    model = CMACRegressor(rate=0.25, bounds=(0, 1)).partial_fit([[0.3, 0.6]], [8])
    assert model.predict([[0.3, 0.6], [0.9, 0.1]]) == pytest.approx([2, 0])
    assert model.partial_fit([[0.3, 0.6]], [8]).predict([[0.3, 0.6]]) == pytest.approx(3.5)


def test_a_single_layer_is_the_conjugate_mean_of_each_tile():
    model = BCMACRegressor(layers=1, tiles=2, bounds=(0, 1), prior=(1, 20), noise=2)
    mean, sd = model.fit([[0.1], [0.2]], [5, 9]).predict([[0.3], [0.9]], return_std=True)
    precision = 1 / 20 + 2 / 4
    assert mean == pytest.approx([(1 / 20 + 14 / 4) / precision, 1])
    assert sd**2 == pytest.approx([1 / precision + 4, 24])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "gaussian"},
        {"kernel": lambda distance: np.maximum(0, 1 - distance / 2), "tiles": 8},
        {"prior": "empirical"},
        {"prior": "wide", "tiles": 4},
    ],
)
def test_each_kernel_and_prior_learns_and_covers(options):
    model = BCMACRegressor(**options).fit(*data(400))
    x, y = data(1500, seed=1)
    mean, sd = model.predict(x, return_std=True)
    assert error(model) < 0.12
    assert 0.85 < np.mean(np.abs(y - mean) < 1.645 * sd) < 0.95


def test_the_defaults_serve_a_wide_mixed_table_with_blanks():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(900, 20))).add_prefix("n")
    rows = rows.assign(town=rng.choice([*"abcde"], 900), day=pd.date_range("2020", periods=900))
    y = np.sin(2 * rows["n0"]) + rows["n1"] * np.sign(rows["n2"]) + 2 * (rows["town"] == "c")
    rows.loc[::7, "n5"] = np.nan
    assert BCMACRegressor().fit(rows[::2], y[::2]).score(rows[1::2], y[1::2]) > 0.8


def test_it_sees_the_day_of_the_week():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400)})
    y = 10.0 * (days["day"].dt.day_of_week > 4)
    assert BCMACRegressor().fit(days[:300], y[:300]).score(days[300:], y[300:]) > 0.95


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_outcomes_unit_changes_nothing(scale):
    x, y = data(60)
    plain, scaled = (BCMACRegressor().fit(x, s * (y + 3)).predict(TEST, True) for s in (1, scale))
    assert np.array(scaled) / scale == pytest.approx(np.array(plain), rel=1e-4)


def test_partial_fit_equals_fit():
    (x, y), model = data(40), BCMACRegressor()
    for n in range(40):
        model.partial_fit(x[[n]], y[[n]])
    whole = BCMACRegressor().fit(x, y)
    assert np.array(model.predict(TEST, True)) == pytest.approx(np.array(whole.predict(TEST, True)))


def test_past_the_kept_rows_it_stays_exact_and_stops_growing(monkeypatch):
    x, y = data(3000)
    options = {"tiles": 5, "layers": 4, "bounds": (0, 1), "prior": (0, 0.3), "noise": 0.1}
    whole = BCMACRegressor(**options).fit(x, y)
    for module in ("beliefs.cmac.belief", "estimators.bcmac"):
        monkeypatch.setattr(f"worthwhile.{module}.KEPT_ROWS", 200)
    model, sizes = BCMACRegressor(**options), []
    for part in np.split(np.arange(3000), 10):
        sizes.append(len(pickle.dumps(model.partial_fit(x[part], y[part]))))
    assert sizes[-1] <= 1.01 * sizes[1]
    assert np.array(model.predict(TEST, True)) == pytest.approx(np.array(whole.predict(TEST, True)))


def test_an_expert_helps_when_right_and_is_overruled_when_wrong():
    few, many = data(8), data(500)
    right = BCMACRegressor(expert=lambda x: wave(x) + 0.05, expert_sd=0.1)
    assert error(right.fit(*few)) < 0.3 * error(BCMACRegressor().fit(*few))
    assert error(BCMACRegressor(expert=lambda x: 3 * x[:, 1]).fit(*many)) < 0.08
    sure, unsure = (BCMACRegressor(expert=wave, expert_sd=sd, noise=0.1) for sd in (0.01, 1))
    assert sure.fit(few[0], few[1] + 1).predict(TEST).mean() < wave(TEST).mean() + 0.2
    assert unsure.fit(few[0], few[1] + 1).predict(TEST).mean() > wave(TEST).mean() + 0.7


def test_a_posterior_is_the_next_prior():
    (x, y), options = data(80), {"tiles": 5, "bounds": (0, 1)}
    first = BCMACRegressor(**options).fit(x[:70], y[:70])
    second, whole = (
        BCMACRegressor(prior=first.belief_).fit(x[70:], y[70:]),
        BCMACRegressor(**options),
    )
    assert second.predict(TEST) == pytest.approx(whole.fit(x, y).predict(TEST))
    assert first.predict(TEST) != pytest.approx(second.predict(TEST))


def test_with_a_half_life_it_follows_a_function_that_has_turned_over():
    x, y = data(400)
    y[:200] *= -1
    assert error(BCMACRegressor(half_life=300).fit(x, y)) < 0.4 * error(BCMACRegressor().fit(x, y))


@pytest.mark.parametrize("kept", [5000, 150])
def test_the_classifier_reads_categories_and_text(monkeypatch, kept):
    monkeypatch.setattr(bcmac, "KEPT_ROWS", kept)
    rows = loans(700)
    late = np.random.default_rng(0).random(700) < 0.3
    notes = [
        f"the client number {n} paid {'late' if flag else 'early'}" for n, flag in enumerate(late)
    ]
    x, y = rows[["income", "debt", "region"]].assign(note=notes), rows["risk"].mask(late, "late")
    assert BCMACClassifier().fit(x[:500], y[:500]).score(x[500:], y[500:]) > 0.85


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kernel": "round"}, "kernel"),
        ({"tiles": 1}, "2 or more"),
        ({"tiles": 10**5}, "limit"),
        ({"groups": [[7]]}, "no input '7'"),
        ({"prior": (0, 1)}, "give `tiles`"),
        ({"expert_sd": 1}, "goes with `expert`"),
        ({"expert": lambda x: np.nan}, "not a finite number"),
        ({"half_life": -1}, "above 0"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(ww.WorthwhileError, match=words):
        BCMACRegressor(**options).fit(*data(10))


@pytest.mark.parametrize("belief", [{"model": "kcmac"}, {"model": "BCMAC", "expert": "heat / 2"}])
def test_it_can_be_an_optimize_studys_belief(belief):
    study = make_bench(belief={"range": [0, 100], **belief})
    experiment(study, 12)
    assert len(study.ask(2, force=True)) == 2
    assert reaction(**study.status().setting) > 80
    assert study.optimum()["chance_best"].sum() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("inputs", [1, 2])
def test_the_plot_shows_the_models_own_mean(inputs):
    x, y = data(60)
    model = BCMACRegressor(tiles=4).fit(x[:, :inputs], y)
    mean = ww.plot(model, "model.png").axes[0]
    assert imread("model.png").std() > 0.05
    if inputs == 1:
        grid, drawn = mean.lines[1].get_data()
        assert drawn == pytest.approx(model.predict(grid[:, None]))
    else:
        assert mean.collections[0].get_array()[0, 0] == pytest.approx(model.predict([x.min(0)])[0])


def test_reproduce_prints_the_tables_and_draws_the_figures(cli):
    found = kept("reproduce cmac", cli("reproduce", "cmac", "--runs", 1, "--json").json)
    for name, printed in found["printed"].items():
        assert found["errors"][name]["KCMAC, own tiles"] < printed["KCMAC"]
    assert all(imread(path).std() > 0.05 for path in found["figures"])
    assert "cmac" in cli("reproduce", "cmak").err


def test_the_mean_picture_is_closer_and_the_sample_is_as_rough_as_the_scene():
    found = runpy.run_path(EXAMPLES / "super_resolution.py")
    (_, shot, mean, sample), (true, _, smooth, rough) = (
        found[name].values() for name in ("errors", "textures")
    )
    assert mean < min(shot, sample)
    assert abs(rough - true) < abs(smooth - true)


def test_averaging_ends_on_one_layer_and_combining_does_better():
    top, averaged, combined = runpy.run_path(EXAMPLES / "averaging_or_combining.py")["results"][
        3000
    ]
    assert top > 0.99
    assert combined < 0.7 * averaged
