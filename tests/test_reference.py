"""Values that are known exactly."""

import numpy as np
import pandas as pd
import pytest
from support import Hypotheses

import worthwhile as ww
from worthwhile.decisions import PayoffTable

OIL = {"buy": {"oil": 9, "dry": -1}, "pass": {"oil": 0, "dry": 0}}
SITE, SURVEY = pd.DataFrame({"at": [0]}), pd.DataFrame({"at": [1]})
# At the survey, the answer "oil" is a positive reading.
FIELD = Hypotheses(
    ("oil", "dry"), np.array([0.6, 0.4]), np.array([[[1, 0], [0.95, 0.05]], [[0, 1], [0.2, 0.8]]])
)


def study_of(belief, payoff, pool, cost):
    return ww.Study(
        data={"pool": pool, "targets": SITE},
        decision={"payoff": payoff},
        sources={"test": {"cost": cost}},
        belief=belief,
    )


def test_the_oil_survey_is_worth_less_than_it_costs():
    study = study_of(FIELD, OIL, SURVEY, 0.1)
    assert study.ask() == []
    status = study.status()
    assert (status.verdict, status.expected_payoff) == ("stop", pytest.approx(5))
    assert status.reason == "The next label would return about $0.050 and cost $0.10."
    (survey,) = study.ask(force=True)
    assert (survey.value, survey.value - survey.cost) == pytest.approx((0.05, -0.05))
    study.tell(survey.id, "oil")
    assert study.decide()["p_oil"].item() == pytest.approx(57 / 65)
    assert PayoffTable.of(OIL).evpi([0.6, 0.4]) == pytest.approx(0.4)


def test_a_mushroom_that_is_probably_edible_is_left():
    table = PayoffTable.of(
        {"eat": {"edible": 0.5, "poisonous": -0.95}, "leave": {"edible": -0.1, "poisonous": -0.1}}
    )
    assert table.expected([0.51, 0.49]) == pytest.approx([-0.2105, -0.1])
    assert table.actions[table.best([0.51, 0.49])] == "leave"


def test_the_wildcatter_tests_first():
    readings = np.array([[0.1, 0.3, 0.6], [0.3, 0.4, 0.3], [0.5, 0.4, 0.1]])
    outcomes = ("dry", "wet", "soaking")
    belief = Hypotheses(
        outcomes, np.array([0.5, 0.3, 0.2]), np.stack([np.eye(3), readings], axis=1)
    )
    payoff = {"drill": {"dry": -70, "wet": 50, "soaking": 200}, "leave": dict.fromkeys(outcomes, 0)}
    study = study_of(belief, payoff, SURVEY, 10)
    assert study.status().expected_payoff == pytest.approx(20)
    assert study.ask()[0].value == pytest.approx(12.5)


def test_a_query_worth_nothing_alone_is_asked_when_its_plan_pays():
    weak = np.array([[[1, 0], [0.7, 0.3]], [[0, 1], [0.3, 0.7]]])
    belief = Hypotheses(FIELD.outcomes, np.array([0.75, 0.25]), weak)
    payoff = {"oil": {"oil": 1, "dry": 0}, "dry": {"oil": 0, "dry": 1}}
    assert study_of(belief, payoff, SURVEY, 0.001).ask() == []
    study = study_of(belief, payoff, pd.concat([SURVEY] * 12), 0.001)
    assert study.status().verdict == "continue"
    assert study.ask()[0].value == pytest.approx(0, abs=1e-12)
