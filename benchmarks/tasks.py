"""The tasks of the label benchmarks, and the arguments that the benchmarks share."""

import argparse
import functools
import multiprocessing
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import worthwhile as ww

GIVEN = 10


@dataclass(frozen=True)
class Task:
    """`costs[action, class]` is what calling a row of that class `action` loses."""

    rows: pd.DataFrame
    classes: np.ndarray
    costs: np.ndarray

    def split(self, seed: int, pool: int = 1000) -> tuple["Task", "Task"]:
        """A pool of at most 60% of the rows, and the next 2,000 or fewer as the test set."""
        order = np.random.default_rng(seed).permutation(len(self.classes))
        size = min(pool, int(0.6 * len(order)))
        return self._take(order[:size]), self._take(order[size : size + 2000])

    def _take(self, rows: np.ndarray) -> "Task":
        return Task(self.rows.iloc[rows].reset_index(drop=True), self.classes[rows], self.costs)

    @property
    def constant_loss(self) -> float:
        """The loss per decision of the best constant action."""
        return float(self.costs[:, self.classes].mean(axis=1).min())

    def loss(self, actions: Any) -> float:
        return float(self.costs[np.asarray(actions, dtype=int), self.classes].mean())

    def study(self, uses: float, price: float, given: int = GIVEN, **settings: Any) -> ww.Study:
        """A study of this pool, with its first labels given and charged."""
        payoff = {a: dict(enumerate(-row)) for a, row in enumerate(self.costs)}
        study = ww.Study(
            data={"pool": self.rows, **settings.pop("data", {})},
            decision={"uses": uses, "payoff": payoff},
            sources={"oracle": {"cost": price}},
            **settings,
        )
        first = pd.DataFrame({"item": range(1, given + 1), "answer": self.classes[:given]})
        study.add(first, cost=price)
        return study

    def answer(self, study: ww.Study, force: bool = False) -> bool:
        """Ask for one label and tell it. False if the study stopped."""
        queries = study.ask(force=force)
        for query in queries:
            study.tell(query.id, self.classes[int(query.item or 0) - 1])
        return bool(queries)


# file, class column, which rows are positive, cost of a false positive, of a false negative
BINARY: dict[str, tuple[str, Callable[[pd.Series], pd.Series], float, float]] = {
    "german_credit": ("risk", lambda y: y == "bad", 1, 5),
    "spambase": ("spam", lambda y: y == 1, 10, 1),
    "mushroom": ("class", lambda y: y == "p", 1, 20),
    "abalone": ("rings", lambda y: y > 12, 1, 4),
    "pendigits": ("digit", lambda y: y.isin([1, 9]), 1, 5),
    "breast_cancer": ("target", lambda y: y == 0, 1, 10),
}
# For the promises alone, which are checked on every table.
FURTHER: dict[str, tuple[str, Callable[[pd.Series], pd.Series], float, float]] = {
    "concrete": ("strength", lambda y: y < 30, 1, 4),
    "sms_spam": ("label", lambda y: y == "spam", 10, 1),
}


@functools.cache
def binary_task(tables: Path, name: str) -> Task:
    column, is_positive, false_positive, false_negative = (BINARY | FURTHER)[name]
    if name == "breast_cancer":
        rows = load_breast_cancer(as_frame=True).frame
    else:
        rows = pd.read_csv(tables / f"{name}.csv")
    classes = is_positive(rows.pop(column)).to_numpy(dtype=int)
    return Task(rows, classes, np.array([[0, false_negative], [false_positive, 0]], dtype=float))


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("tables", type=Path, help="the folder that holds the UCI tables as CSV")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    return parser


def in_parallel(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    """One single-threaded process for each core."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as workers:
        return list(workers.map(function, *zip(*jobs, strict=True)))


def mean_and_error(values: Any, digits: int = 3) -> str:
    values = np.asarray(values, dtype=float)
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1) / np.sqrt(len(values)):.{digits}f}"
