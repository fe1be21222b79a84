"""The hyperparameter sampler against long chains.

Each row is one random set of results. The Gaussian process's 8 draws are pooled over 100 seeds and
compared with a reference: four chains of 800 Hamiltonian Monte Carlo draws, started from the prior,
whose largest split R-hat is given. It shares the posterior's code, but not the sampler's.

Errors of the hyperparameters' means are in reference standard deviations (sd), as the root mean
square and the worst. Their sd ratios are the mean and the one furthest from 1. Forecasts are of up
to 100 held-out results: the root mean square error of their mean, in reference sds, the mean ratio
of their sd, and the change in log density for a result. The last column is that change for one fit
of 8 draws, against 8 draws of the reference.

Where R-hat is above 1.01, the reference is itself uncertain, most of all in its sds.

`cofs.csv` and `freesolv.csv` were collected by Sabanza-Gil and others (2024). Their outcome is
`accurate`, and freesolv's only input here is its `cheap` estimate.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from experiment_tasks import TABLES, Lookup, arguments, lookup
from scipy import stats
from scipy.special import logsumexp
from tasks import in_parallel

from worthwhile.beliefs.gp.regression.evidence import FittedResults, Posterior, draw_hyperparameters
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.process import DRAWS, GaussianProcess
from worthwhile.beliefs.gp.regression.warp import to_latent
from worthwhile.io.candidates import Candidates

NAMES, SIZES, HELD_OUT = (*TABLES, "cofs", "freesolv"), (10, 30, 100), 100
CHAINS, WARM_UP, LENGTH, LEAPFROG_STEPS = 4, 200, 800, 6
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Case:
    """A case is a belief that was told some of a table's results, with others held out."""

    belief: GaussianProcess
    settings: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, folder: Path, name: str, size: int, seed: int) -> "Case":
        table = read(folder, name)
        words = table.rows.select_dtypes(exclude="number")
        space = Candidates(table.rows.astype(dict.fromkeys(words, "category")), [], [], np.array)
        told, held = np.split(np.random.default_rng(seed).permutation(len(table.y)), [size])
        ranges = np.array([table.range or [np.nan, np.nan]], float)
        belief = GaussianProcess(space, ranges, space.rows[told], table.y[None, told])
        return cls(belief, space.rows[held[:HELD_OUT]], table.y[held[:HELD_OUT]])

    @property
    def data(self) -> FittedResults:
        fitted = self.belief.processes
        scaled = (self.belief.y[0] - fitted.low) / fitted.span
        return FittedResults(fitted.x, scaled, Metric.of(fitted.space))

    def forecasts(self, draws: np.ndarray) -> np.ndarray:
        """Return each draw's forecast mean, mean square and log density: (3, draws, held out)."""
        parts = np.split(draws, range(DRAWS, len(draws), DRAWS))
        return np.concatenate([self._forecasts(part) for part in parts], axis=1)

    def _forecasts(self, draws: np.ndarray) -> np.ndarray:
        kernel = Hyperparameters.of(draws[None])
        latents = np.array([[to_latent(self.data.scaled, skew)[0] for skew in kernel.skew[0]]])
        plain = replace(self.belief.processes, added=(), added_noise=None)
        fitted = replace(plain, kernel=kernel, latents=latents)
        mean, variance = fitted.marginals(self.settings)
        sd = np.sqrt(variance + kernel.noise[..., None])
        outcomes = fitted.outcomes(mean[..., None] + sd[..., None] * NODES)
        # The warp goes on straight outside 0 to 1.
        scaled, skew = (self.y - fitted.low) / fitted.span, kernel.skew[..., None]
        inside = np.clip(scaled, 0, 1)
        derivative = np.expm1(skew) / skew / (1 + np.expm1(skew) * inside)
        derivative /= np.where(scaled == inside, 1, fitted.tail_slopes)
        seen = np.log1p(np.expm1(skew) * inside) / skew + (scaled - inside) * derivative
        log_density = stats.norm.logpdf(seen, mean, sd) + np.log(derivative / fitted.span)
        moments = [outcomes**power @ WEIGHTS / WEIGHTS.sum() for power in (1, 2)]
        return np.concatenate([*moments, log_density])


def read(folder: Path, name: str) -> Lookup:
    if name in TABLES:
        return lookup(folder, name)
    table = pd.read_csv(folder / f"{name}.csv")
    rows = table[["cheap"]] if name == "freesolv" else table.drop(columns=["accurate", "cheap"])
    return Lookup(rows, table["accurate"].to_numpy(), None, None)


def reference(posterior: Posterior, rng: np.random.Generator) -> np.ndarray:
    """Run long chains, written apart from the sampler: (chains, draws, hyperparameters).

    Warm-up tunes the step size, first with the prior's covariance and then with the chains' own.
    """
    size = len(posterior.centre)
    ends, root = rng.normal(size=(CHAINS, size)), np.eye(size)
    for length in (WARM_UP // 2, WARM_UP // 2):
        runs = [chain(posterior, end, root, 0.2, length, rng, adapts=True) for end in ends]
        ends = [draws[-1] for draws, _ in runs]
        settled = np.vstack([draws[length // 3 :] for draws, _ in runs])
        root, step_size = np.linalg.cholesky(np.cov(settled.T)), np.median([s for _, s in runs])
    chains = [chain(posterior, end, root, step_size, LENGTH, rng, adapts=False)[0] for end in ends]
    return posterior.centre + np.array(chains) @ posterior.root.T


def chain(
    posterior: Posterior,
    position: np.ndarray,
    root: np.ndarray,
    step_size: float,
    length: int,
    rng: np.random.Generator,
    adapts: bool,
) -> tuple[np.ndarray, float]:
    """Return one chain's draws, (length, hyperparameters), and the last step size."""
    (energy, gradient), draws = posterior.energy(position), []
    for _ in range(length):
        momentum, step = rng.normal(size=len(position)), step_size * rng.uniform(0.3, 1.3)
        before, proposal, new_gradient = energy + momentum @ momentum / 2, position, gradient
        for _ in range(LEAPFROG_STEPS):
            momentum = momentum - step / 2 * (new_gradient @ root)
            proposal = proposal + step * (root @ momentum)
            new_energy, new_gradient = posterior.energy(proposal)
            momentum = momentum - step / 2 * (new_gradient @ root)
        acceptance = np.exp(min(0, before - new_energy - momentum @ momentum / 2))
        if rng.random() < acceptance:
            position, energy, gradient = proposal, new_energy, new_gradient
        if adapts:
            step_size *= np.exp(0.2 * (acceptance - 0.85))
        draws.append(position)
    return np.array(draws), step_size


def split_r_hat(chains: np.ndarray) -> float:
    """Return the largest R-hat over the hyperparameters, with each chain cut in two."""
    halves = np.concatenate(np.split(chains, 2, axis=1))
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(0, ddof=1)
    return float(np.sqrt(1 - 1 / halves.shape[1] + between / within).max())


def mixed(forecasts: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Return the pooled forecast's mean, sd and log density, and the density of 8 draws alone."""
    mean, square = forecasts[:2].mean(axis=1)
    pooled, single = (
        (logsumexp(forecasts[2].reshape(-1, count, len(mean)), axis=1) - np.log(count)).mean()
        for count in (forecasts.shape[1], DRAWS)
    )
    return mean, np.sqrt(square - mean**2), pooled, single


def compared(
    draws: np.ndarray, forecasts: np.ndarray, exact: np.ndarray, exact_forecasts: np.ndarray
) -> list[float]:
    """Return the table's figures, from the error of the means onward."""
    errors = np.abs(draws.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)
    ratios = draws.std(axis=0) / exact.std(axis=0)
    mean, sd, pooled, single = mixed(forecasts)
    exact_mean, exact_sd, exact_pooled, exact_single = mixed(exact_forecasts)
    return [
        np.sqrt(np.mean(errors**2)),
        errors.max(),
        ratios.mean(),
        ratios[np.abs(np.log(ratios)).argmax()],
        np.sqrt(np.mean(((mean - exact_mean) / exact_sd) ** 2)),
        np.mean(sd / exact_sd),
        pooled - exact_pooled,
        single - exact_single,
    ]


def row(folder: Path, name: str, size: int, seeds: range) -> str:
    case, rng = Case.of(folder, name, size, seeds[0]), np.random.default_rng([seeds[0], size])
    chains = reference(Posterior(case.data), rng)
    exact = rng.permutation(np.vstack(chains))
    draws = np.vstack(
        [draw_hyperparameters(case.data, DRAWS, np.random.default_rng(seed)) for seed in seeds]
    )
    figures = compared(draws, case.forecasts(draws), exact, case.forecasts(exact[::2]))
    cells = "{:.2f} ({:.2f}) | {:.2f} ({:.2f}) | {:.3f} | {:.3f} | {:+.3f} | {:+.3f}"
    return f"| {name} | {size} | {split_r_hat(chains):.3f} | {cells.format(*figures)} |"


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=100)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [(options.tables, name, size, seeds) for name in NAMES for size in SIZES]
    print(
        "| Table | Results | R-hat | Error of means (worst) | Sd ratio (worst) "
        "| Forecast's error | Forecast's sd ratio | Log density | In one fit |"
    )
    print("| --- " * 9 + "|", *in_parallel(row, jobs), sep="\n")


if __name__ == "__main__":
    main()
