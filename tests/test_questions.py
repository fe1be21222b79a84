"""One-off questions, models' values of information, and teaching a table."""

import numpy as np
import pytest
from pins import kept
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

import worthwhile as ww
from worthwhile import plans

OIL = """\
prior = { oil = 0.6, dry = 0.4 }

[payoff]
buy = { oil = 9, dry = -1 }
pass = { oil = 0, dry = 0 }

[tests.survey]
cost = 0.1
likelihood = { oil = { pos = 0.95, neg = 0.05 }, dry = { pos = 0.2, neg = 0.8 } }
"""
PARAMETERS, TAKE = {"p1": (1, 1), "p2": (0, 2)}, {"leave": 0, "take": "p1 - p2"}


@pytest.fixture
def oil(tmp_path):
    (path := tmp_path / "oil.toml").write_text(OIL)
    return path


def test_the_oil_survey(cli, oil):
    found = kept("value", cli("value", oil, "--json").json)
    assert (found["expected_payoff"], found["evpi"], found["plan_value"]) == (5, 0.4, 5)
    assert found["tests"]["survey"] == {"evsi": 0.05, "cost": 0.1, "net": -0.05}
    assert "0.05" in cli("value", oil).out


def test_a_cheap_survey_is_repeated_after_bad_news_unless_it_cannot_be(cli, oil):
    oil.write_text(OIL.replace("cost = 0.1", "cost = 0.01"))
    plan = cli("value", oil, "--horizon", 2, "--json").json["plan"]
    assert plan["results"]["pos"]["belief"]["oil"] == pytest.approx(57 / 65)
    assert (plan["results"]["pos"]["action"], plan["results"]["neg"]["test"]) == ("buy", "survey")
    assert "`- neg (35%): test survey" in cli("value", oil, "--horizon", 2).out
    oil.write_text(oil.read_text() + "repeatable = false\nsurcharge = { neg = 0.1 }\n")
    assert cli("value", oil, "--horizon", 2, "--json").json["plan_value"] == 5.005


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dry = 0.4", "dry = 0.5", "add up"),
        ("pos = 0.2", "pos = 0.3", "tests.survey.likelihood"),
        ("cost =", "cots =", "cost"),
        ("pos = 0.2", "poss = 0.2", "look like one result"),
        ("{ oil = 9, dry = -1 }", "{ oil = 9 }", "dry"),
    ],
)
def test_a_mistake_in_the_question_is_named(cli, oil, old, new, message):
    oil.write_text(OIL.replace(old, new))
    result = cli("value", oil)
    assert result.status == 2
    assert message in result.err
    assert "oil.toml" in result.err


def test_the_wildcatter():
    prior = {"dry": 0.5, "wet": 0.3, "soaking": 0.2}
    readings = [(0.1, 0.3, 0.6), (0.3, 0.4, 0.3), (0.5, 0.4, 0.1)]
    likelihood = {
        state: dict(zip(("closed", "open", "diffuse"), own, strict=True))
        for state, own in zip(prior, readings, strict=True)
    }
    payoff = {"drill": {"dry": -70, "wet": 50, "soaking": 200}, "leave": dict.fromkeys(prior, 0)}
    found = plans.value(prior, payoff, {"seismic": {"cost": 10, "likelihood": likelihood}})
    figures = found.expected_payoff, found.tests["seismic"]["evsi"], found.plan_value, found.evpi
    assert figures == (20, 12.5, 22.5, 35)


def figures(model):
    perfect = [model.evpi(), model.evpi("p1"), model.evpi("p2")]
    return perfect + [model.evsi("p1", n, 1) for n in (10, 100, 1000)]


def test_a_gaussian_model_is_exact_and_a_simulated_one_near():
    exact = [0.479811, 0.083315, 0.395593, 0.072325, 0.082118, 0.083195]
    assert figures(plans.GaussianModel(PARAMETERS, TAKE)) == pytest.approx(exact, abs=5e-7)
    rng = np.random.default_rng(0)
    draws = {name: rng.normal(*own, 50_000) for name, own in PARAMETERS.items()}
    assert figures(plans.SimulatedModel(draws, TAKE)) == pytest.approx(exact, abs=0.012)


def test_correlation_and_three_actions_agree_with_simulation():
    ties, payoff = [[1, -0.6], [-0.6, 1]], TAKE | {"half": "0.5 * p1 + 0.3"}
    z = np.random.default_rng(0).multivariate_normal([0, 0], ties, 50_000)
    simulated = plans.SimulatedModel({"p1": 1 + z[:, 0], "p2": 2 * z[:, 1]}, payoff)
    exact = plans.GaussianModel(PARAMETERS, payoff, correlation=ties)
    assert figures(exact) == pytest.approx(figures(simulated), abs=0.015)


def test_the_best_sample_size_beats_every_other():
    model = plans.GaussianModel(PARAMETERS, TAKE, uses=5000)
    best = model.best_sample_size("p1", 2, 1.0, fixed_cost=20)
    assert best.n == max(range(1, 420), key=lambda n: model.evsi("p1", n, 2) - n)
    assert model.best_sample_size("p1", 2, 1.0, fixed_cost=400).n == 0


def test_a_gaussian_model_refuses_a_curved_payoff():
    with pytest.raises(ww.WorthwhileError, match="not linear"):
        plans.GaussianModel(PARAMETERS, {"leave": 0, "take": "p1 * p2"})


@pytest.mark.parametrize("student", [None, KNeighborsClassifier(1)])
def test_a_few_rows_teach_a_table(student):
    rows, labels = load_iris(return_X_y=True, as_frame=True)
    lesson = plans.teach_table(rows, labels, 4, student=student)
    assert set(lesson["label"]) == {0, 1, 2}
    assert lesson["payoff"].iloc[-1] > 0.9
    if student:
        student.fit(rows.loc[lesson.index], lesson["label"])
        assert student.score(rows, labels) == pytest.approx(lesson["payoff"].iloc[-1])


def test_the_figures_of_chapters_5_and_6(cli, tmp_path):
    assert kept("reproduce oil", cli("reproduce", "oil", "--json").json)["evsi"] == 0.05
    priors = kept("reproduce priors", cli("reproduce", "5.1", "--json").json)
    assert (priors["5.1"]["ties"], priors["5.2"]["ties"]) == ([0.5], [-1])
    errors = kept("reproduce lookahead", cli("reproduce", "lookahead", "--runs", 1, "--json").json)[
        "errors"
    ]
    assert all(own[-1] < own[0] / 4 for own in errors.values())
    assert {path.name for path in tmp_path.iterdir()} == {
        f"figure-{number}.png" for number in ("5.1", "5.2", "6.12", "6.13")
    }
