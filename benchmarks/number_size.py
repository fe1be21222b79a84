"""The BCMAC on a million rows.

Two inputs and 10 layers of 100 × 100 tiles, predicting 20,000 rows. At this size variances are
approximate. The last columns give their root mean square error against exact solves on 100 rows.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from worthwhile.estimators import BCMACRegressor

COUNTS = (125_000, 250_000, 500_000, 1_000_000)
NOISE, CHECKED = 0.3, 100


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(20 * x[:, 0]) * np.cos(15 * x[:, 1]) + (np.hypot(*x.T) < 0.7)


def exact_variances(model: BCMACRegressor, x: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Of the function, by one solve for each test row. This reads the model's internals."""
    belief = model.belief_
    fit, scale = belief._model.fits[0], belief._model.scale
    design, rows = (fit.layout.design(belief.encode(model._rows(own))) for own in (x, test))
    precision = design.T @ design / fit.posterior.noise**2
    precision = (precision + sparse.diags_array(fit.posterior._prior_sds**-2)).tocsr()
    return scale**2 * np.array([row @ cg(precision, row, rtol=1e-6)[0] for row in rows.toarray()])


def run(count: int) -> str:
    rng = np.random.default_rng(0)
    x, test = rng.random((count, 2)), rng.random((20_000, 2))
    y, start = rng.normal(truth(x), NOISE), time.perf_counter()
    model = BCMACRegressor(layers=10, tiles=100).fit(x, y)
    fitted = time.perf_counter()
    mean, sd = model.predict(test, return_std=True)
    seconds = fitted - start, time.perf_counter() - fitted
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    covered = np.mean(np.abs(rng.normal(truth(test), NOISE) - mean) < 1.6449 * sd)
    noise, exact = model.belief_._noise**2, exact_variances(model, x, test[:CHECKED])
    ratios = np.sqrt((sd[:CHECKED] ** 2 - noise) / exact), sd[:CHECKED] / np.sqrt(exact + noise)
    errors = " | ".join(f"{100 * np.sqrt(np.mean((ratio - 1) ** 2)):.1f}" for ratio in ratios)
    return (
        f"| {count:,} | {seconds[0]:.1f} | {seconds[1]:.1f} | {peak:,.0f} "
        f"| {np.sqrt(np.mean((mean - truth(test)) ** 2)):.3f} | {100 * covered:.1f} | {errors} |"
    )


def main() -> None:
    print("| Rows | Fit, s | Predict, s | Peak MB | Error | Coverage, % ", end="")
    print("| Function's sd off by, % | Answer's sd off by, % |\n" + "| --- " * 8 + "|")
    for count in COUNTS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print(fresh.submit(run, count).result(), flush=True)


if __name__ == "__main__":
    main()
