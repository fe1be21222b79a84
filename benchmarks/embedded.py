"""What the benchmarks on text and pictures share: one interface to the product and to its peer."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import worthwhile as ww

MISTAKE, PRICE, USES = 5, 0.5, 50_000


@dataclass(frozen=True)
class Split:
    """Rows with their `vectors` and their `truth`."""

    rows: pd.DataFrame
    vectors: np.ndarray
    truth: np.ndarray

    def take(self, rows: np.ndarray) -> "Split":
        return Split(
            self.rows.iloc[rows].reset_index(drop=True), self.vectors[rows], self.truth[rows]
        )

    def study(self, seed: int, outcomes: list[str], price: float = PRICE, **data: Any) -> ww.Study:
        return ww.Study(
            seed=seed,
            data={"pool": self.rows, **data},
            decision={"outcomes": outcomes, "mistake": MISTAKE, "uses": USES},
            sources={"oracle": {"cost": price}},
        )

    def answer(self, study: ww.Study, count: int, force: bool = True) -> int:
        """Ask for a batch and tell it. Returns its size."""
        queries = study.ask(count, force=force)
        for query in queries:
            study.tell(query.id, self.truth[int(query.item or 0) - 1])
        return len(queries)

    def accuracy(self, study: ww.Study) -> float:
        return float(np.mean(study.decide(self.rows)["action"].to_numpy() == self.truth))


def margin_sampling(
    pool: Split, seed: int, sizes: list[int]
) -> Iterator[tuple[int, LogisticRegression | None, float]]:
    """After each batch: the labels so far, the peer's model, and the seconds that its round took.

    The first batch is random. The model is None while only one class has been seen.
    """
    rng, labelled = np.random.default_rng(seed), np.zeros(len(pool.truth), bool)
    margins = rng.random(len(labelled))
    for size in sizes:
        start, model = time.perf_counter(), None
        labelled[np.argsort(np.where(labelled, np.inf, margins))[:size]] = True
        if len({*pool.truth[labelled]}) > 1:
            model = LogisticRegression(C=30, max_iter=300)
            model.fit(pool.vectors[labelled], pool.truth[labelled])
            second, first = np.partition(model.predict_proba(pool.vectors), -2)[:, -2:].T
            margins = first - second
        yield int(labelled.sum()), model, time.perf_counter() - start
