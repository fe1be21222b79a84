"""Mistakes in a belief, a decision or a source of one's own get a message that names them."""

import numpy as np
import pandas as pd
import pytest

import worthwhile as ww
from worthwhile.beliefs import Categorical, Normal
from worthwhile.decisions import Decision
from worthwhile.sources import Source

CLASSES = ("a", "b")


def belief(predict=None, update=lambda self, seen: self, outcomes=CLASSES):
    predict = predict or (lambda self, x: Categorical(CLASSES, np.full((len(x), 2), 0.5)))
    return type("Own", (), {"outcomes": outcomes, "predict": predict, "update": update})()


def decision(**members):
    working = {
        "outcomes": CLASSES,
        "decide": lambda self, forecasts: forecasts[:, 0],
        "payoff_of": lambda self, actions, forecasts: -((actions - forecasts[:, 0]) ** 2),
    }
    return type("Own", (Decision,), working | members)()


def ask(**keys):
    keys = {
        "belief": belief(),
        "decision": {"payoff": decision()},
        "sources": {"s": {"cost": 1}},
    } | keys
    return ww.Study(data={"pool": pd.DataFrame({"size": range(5)})}, **keys).ask(force=True)


class Mutating:
    outcomes, count = CLASSES, 2

    def update(self, observations):
        self.count += 1
        return self

    def predict(self, x):
        return Categorical(CLASSES, np.tile([1, self.count - 1], (len(x), 1)) / self.count)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (belief(lambda _, x: np.full((len(x), 2), 0.5)), "must return a `Categorical`"),
        (
            belief(lambda _, x: Categorical(("b", "a"), np.eye(2)[[0] * len(x)])),
            "list the outcomes",
        ),
        (belief(lambda _, x: Categorical(CLASSES, np.full((2, len(x)), 0.5))), "for each row"),
        (belief(lambda _, x: Categorical(CLASSES, np.ones((len(x), 2)))), "add up to 1"),
        (belief(update=lambda self, seen: None), "must return the new belief"),
        (Mutating(), "leave the old one as it was"),
        (Mutating, "an instance"),
        (belief(lambda _, x: Normal(np.zeros(len(x)), -1), outcomes=()), "sd of 0 or more"),
    ],
)
def test_a_belief(own, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        ask(belief=own, **({} if own.outcomes else {"decision": {"loss": "squared"}}))


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (decision(outcomes=("b", "a")), "Give them one order"),
        (decision(outcomes=(0, 1)), "are strings"),
        (decision(reads=("size",)), "must be a method"),
        (decision(decide=lambda self, _: self.cells["size"]), "list it in `reads`"),
        (decision(payoff_of=lambda *_: 0.0), r"array of \(rows,\)"),
        (object(), "subclass of `Decision`"),
    ],
)
def test_a_decision(own, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        ask(decision={"payoff": own})


def test_a_decision_that_reads_a_column_is_valued_row_by_row():
    def payoff_of(self, actions, forecasts):
        return -self.cells["size"] * (actions**2 - 2 * actions * forecasts[:, 0] + forecasts[:, 0])

    (query,) = ask(decision={"payoff": decision(reads=lambda _: ["size"], payoff_of=payoff_of)})
    assert (query.x["size"], query.value) == (4, pytest.approx(4 * 0.25))


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (type("Own", (Source,), {"quote": lambda _, x: np.ones(2)})(), r"shape \(5,\)"),
        (type("Own", (Source,), {"quote": lambda *_: 1, "accuracy": np.eye(2)})(), "such as 0.9"),
        (object(), "subclass of `Source`"),
    ],
)
def test_a_source(own, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        ask(sources={"s": own})
