"""Few labels.

The error on the unlabelled rows of scikit-learn's tables, from three labels a class. 30 seeds. In
these tables each class is a cluster. Where a class is a cut through one, the unlabelled rows pull
the boundary to the wrong place.
"""

import argparse

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tasks import in_parallel, mean_and_error

from worthwhile.estimators import BayesianMixture

NAMES, EACH = ("wine", "iris", "breast_cancer"), 3


def errors(name: str, seed: int) -> list[float]:
    """On the rows that have no label."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rng, labelled = np.random.default_rng(seed), np.zeros(len(y), bool)
    for label in np.unique(y):
        labelled[rng.choice(np.flatnonzero(y == label), EACH, replace=False)] = True
    models = [
        BayesianMixture().fit(x, np.where(labelled, y, -1)),
        BayesianMixture().fit(x[labelled], y[labelled]),
        make_pipeline(StandardScaler(), LogisticRegression()).fit(x[labelled], y[labelled]),
    ]
    return [1 - model.score(x[~labelled], y[~labelled]) for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Table | With unlabelled rows | Without | Logistic regression |\n" + "| --- " * 4 + "|")
    for name in NAMES:
        runs = np.transpose(in_parallel(errors, [(name, seed) for seed in seeds]))
        print(f"| {name} | {' | '.join(map(mean_and_error, runs))} |", flush=True)


if __name__ == "__main__":
    main()
