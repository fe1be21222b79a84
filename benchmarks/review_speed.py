"""Reviewing 50,000 rows in 1,000 classes.

ImageNet's predictions, at a price of 0.2. A batch is one `ask` for 100 rows, as the median of five,
after so many answers. The peer fits scikit-learn's logistic regression of being right, on the
confidence's logit and the predicted class, to the same answers or to all the truth, and then sorts
the pool. Memory is the process's peak, with `status` and then with `decide` on the whole pool.
"""

import resource
import time
import timeit

import numpy as np
import pandas as pd
from review import study_of
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from tasks import arguments


def peer_seconds(rows: pd.DataFrame, answered: np.ndarray) -> float:
    classes = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows["prediction"])))
    x = sparse.hstack([logit(rows[["confidence"]].clip(1e-4, 1 - 1e-4)), classes], format="csr")
    is_right = (rows["truth"] == rows["prediction"]).to_numpy()

    def fit_and_sort() -> np.ndarray:
        model = LogisticRegression(max_iter=1000).fit(x[answered], is_right[answered])
        return np.argsort(model.decision_function(x))

    return float(np.median(timeit.repeat(fit_and_sort, number=1, repeat=5)))


def main() -> None:
    rows = pd.read_csv(arguments(__doc__).parse_args().tables / "imagenet.csv")
    study, truth, answered = study_of(rows, 0.2), rows["truth"].to_numpy(), []

    def batch(size: int) -> float:
        start = time.perf_counter()
        queries, seconds = study.ask(size), time.perf_counter() - start
        for query in queries:
            answered.append(int(query.item or 0) - 1)
            study.tell(query.id, truth[answered[-1]])
        return seconds

    print("| Answers | A batch, s | Peer on those, s | Ratio | Peer on all, s | Ratio |")
    print("| --- " * 6 + "|")
    for count in (100, 2100, 10_100):
        while len(answered) < count:
            batch(min(1000, count - len(answered)))
        ours = np.median([batch(100) for _ in range(5)])
        peers = (peer_seconds(rows, own) for own in (np.array(answered), np.arange(len(rows))))
        cells = " | ".join(f"{own:.3f} | {ours / own:.1f}" for own in peers)
        print(f"| {count:,} | {ours:.3f} | {cells} |")
    peaks = []
    for call in (study.status, study.decide):
        call()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
    print(f"\nThe peak memory is {peaks[0]:.2f} GB, and then {peaks[1]:.2f} GB.")


if __name__ == "__main__":
    main()
