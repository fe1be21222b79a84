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

OUTCOMES = {"concrete": "strength", "abalone": "rings"}


@functools.cache
def table(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    rows = pd.read_csv(folder / f"{name}.csv")
    return rows.drop(columns=OUTCOMES[name]), rows[OUTCOMES[name]].to_numpy(dtype=float)


def gaussian_process(rows: pd.DataFrame) -> Pipeline:
    """With a fitted length scale for each column, on standardised and one-hot columns."""
    words = make_column_selector(dtype_exclude="number")(rows)
    levels = OneHotEncoder(categories=[sorted(set(rows[name])) for name in words])
    columns = make_column_transformer((levels, words), remainder=StandardScaler())
    width = columns.fit_transform(rows).shape[1]
    kernel = ConstantKernel() * RBF(np.ones(width)) + WhiteKernel(0.1)
    return make_pipeline(columns, GaussianProcessRegressor(kernel, normalize_y=True))
