"""Ten classes.

Pendigits under 0–1 loss, with a pool of 2,000 and 10 seeds. The mean is over 10 to 150 labels. The
first two rows are Worthwhile's policies; the third uses logistic regression.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from tasks import GIVEN, Task, arguments, in_parallel, mean_and_error

POOL, MOST = 2000, 150
PEER = "scikit-activeml margin"


def errors(tables: Path, method: str, seed: int) -> list[float]:
    rows = pd.read_csv(tables / "pendigits.csv")
    pool, test = Task(rows.drop(columns="digit"), rows["digit"].to_numpy(), 1 - np.eye(10)).split(
        seed, POOL
    )
    if method == PEER:
        return peer_errors(pool, test, seed)
    study, found = pool.study(10_000, 1, seed=seed, policy=method), []
    for _ in range(GIVEN, MOST + 1):
        found.append(test.loss(study.decide(test.rows)["action"]))
        pool.answer(study, force=True)
    return found


def peer_errors(pool: Task, test: Task, seed: int) -> list[float]:
    scaler = StandardScaler().fit(pool.rows)
    x, unseen = scaler.transform(pool.rows), scaler.transform(test.rows)
    y, found = np.where(np.arange(POOL) < GIVEN, pool.classes, np.nan), []
    model = SklearnClassifier(
        LogisticRegression(max_iter=1000), classes=list(range(10)), random_state=seed
    )
    strategy = UncertaintySampling(method="margin_sampling", random_state=seed)
    for _ in range(GIVEN, MOST + 1):
        found.append(test.loss(model.fit(x, y).predict(unseen)))
        (row,) = strategy.query(x, y, model, fit_clf=False)
        y[row] = pool.classes[row]
    return found


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Method | Mean error | Error at 150 labels |\n| --- | --- | --- |")
    for method in ("evsi", "margin", PEER):
        curves = np.array(in_parallel(errors, [(options.tables, method, seed) for seed in seeds]))
        print(f"| {method} | {mean_and_error(curves.mean(1))} | {mean_and_error(curves[:, -1])} |")


if __name__ == "__main__":
    main()
