"""The tables with a numeric outcome, and the Gaussian process that is the peer on them."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import worthwhile as ww

OUTCOMES = {"concrete": "strength", "abalone": "rings"}
# The table, and the outcome below which accepting a row loses. With none, it is to be estimated.
TASKS = [("concrete", 30.0), ("concrete", None), ("abalone", 8.5), ("abalone", None)]
GAIN, LOSS = 1, 4


@functools.cache
def table(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    rows = pd.read_csv(folder / f"{name}.csv")
    return rows.drop(columns=OUTCOMES[name]), rows[OUTCOMES[name]].to_numpy(dtype=float)


def loss_of(bar: float | None, actions: np.ndarray, y: np.ndarray) -> float:
    if bar is None:
        return float(np.abs(actions - y).mean())
    return float(np.where(y >= bar, GAIN * ~actions, LOSS * actions).mean())


def split(folder: Path, name: str, seed: int) -> tuple[pd.DataFrame, ...]:
    rows, y = table(folder, name)
    order = np.random.default_rng(seed).permutation(len(y))
    pool, test = np.split(order, [min(1000, int(0.6 * len(y)))])
    return rows.iloc[pool], y[pool], rows.iloc[test[:2000]], y[test[:2000]]


def constant_loss(folder: Path, name: str, bar: float | None) -> float:
    y = table(folder, name)[1]
    actions = [np.median(y)] if bar is None else [np.True_, np.False_]
    return min(loss_of(bar, action, y) for action in actions)


def named(bar: float | None) -> str:
    return "estimate" if bar is None else f"accept from {bar:g}"


def decision_of(bar: float | None) -> dict:
    accept, reject = f"where(y >= {bar}, 0, {-LOSS})", f"where(y >= {bar}, {-GAIN}, 0)"
    return {"loss": "absolute"} if bar is None else {"payoff": {"accept": accept, "reject": reject}}


def tested(study: ww.Study, bar: float | None, rows: pd.DataFrame, y: np.ndarray) -> float:
    actions = study.decide(rows)["action"].to_numpy()
    return loss_of(bar, actions if bar is None else actions == "accept", y)


def gaussian_process(rows: pd.DataFrame) -> Pipeline:
    """With a fitted length scale for each column, on standardised and one-hot columns."""
    words = make_column_selector(dtype_exclude="number")(rows)
    levels = OneHotEncoder(categories=[sorted(set(rows[name])) for name in words])
    columns = make_column_transformer((levels, words), remainder=StandardScaler())
    width = columns.fit_transform(rows).shape[1]
    kernel = ConstantKernel() * RBF(np.ones(width)) + WhiteKernel(0.1)
    return make_pipeline(columns, GaussianProcessRegressor(kernel, normalize_y=True))
