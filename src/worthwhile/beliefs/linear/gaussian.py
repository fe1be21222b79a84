"""Bayesian linear regression (§8.3): y = H w + noise, for any design matrix H."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from worthwhile.arrays import Floats, Ints, blocks, threads_for
from worthwhile.beliefs.linear.predictor import LinearPredictor, variances_of
from worthwhile.beliefs.linear.solvers import ByRows, Solver, solver_for
from worthwhile.beliefs.linear.statistics import MOST_ROWS, Rows, Sums, product, scaled
from worthwhile.beliefs.shift import Covariance
from worthwhile.core.belief import Normal
from worthwhile.errors import InputError


class LinearGaussian:
    """Bayesian linear regression, with independent normal priors on the weights.

    The priors have these `mean`s and `variance`s, one of which gives the number of weights. `noise`
    is the standard deviation of an answer about its row of H w.

    It is a value, so a posterior serves as the next prior. A design is a dense or sparse matrix
    with a column for each weight. Memory does not grow with the rows past the number of weights.
    With over 5,000 weights and over 4,000 rows, variances are estimated from 32 draws.
    """

    def __init__(self, mean: ArrayLike, variance: ArrayLike, noise: float = 1.0) -> None:
        try:
            centre, variances = np.array(np.broadcast_arrays(mean, variance), dtype=float)
        except ValueError:
            raise InputError("`mean` and `variance` must be numbers, or equally long.") from None
        usable = centre.ndim == 1 and np.isfinite([centre, variances]).all()
        if not (usable and (variances >= 0).all() and 0 < noise < np.inf):
            raise InputError(
                "Give a finite mean and a variance of 0 or more for each weight, and noise above 0."
            )
        self._prior_mean, self._prior_sds, self.noise = centre, np.sqrt(variances), float(noise)
        self._seen: Rows | Sums = Rows(sparse.csr_array((0, len(centre))), *np.empty((2, 0)))
        self._log_noise_factors = 0.0

    def update(
        self, design: Any, y: ArrayLike, *, weight: ArrayLike = 1.0, age: ArrayLike = 0.0
    ) -> "LinearGaussian":
        """The belief after these further answers. One of `weight` 4 has half the noise.

        `age` is how many half-lives ago each was given: see `aged`.
        """
        design, y = self._matrix(design), np.asarray(y, dtype=float)
        if y.shape != design.shape[:1] or not np.isfinite(y).all():
            raise InputError("Give one finite answer for each row of the design.")
        weights, ages = (
            np.broadcast_to(np.asarray(a, dtype=float), y.shape) for a in (weight, age)
        )
        if not (np.isfinite([weights, ages]).all() and (weights > 0).all() and (ages >= 0).all()):
            raise InputError("Each `weight` must be above 0, and each `age` 0 or more.")
        if ages.any():
            self._rows()
        roots = np.sqrt(weights)
        rows = Rows(
            sparse.diags_array(roots) @ design, roots * (y - design @ self._prior_mean), ages
        )
        log_noise_factors = self._log_noise_factors - float(np.log(roots).sum())
        return self._with(_seen=self._seen.plus(rows), _log_noise_factors=log_noise_factors)

    def aged(self, half_lives: float) -> "LinearGaussian":
        """The belief so many half-lives later, by the Kalman filter's prediction step.

        The weights decay toward the prior mean by G = 2^−half_lives, and gain the noise that keeps
        the prior as it is. A belief that drifts keeps its latest 4,000 answers.
        """
        if not 0 <= half_lives < np.inf:
            raise InputError("A belief can age only by a finite time of 0 or more.")
        rows = self._rows()
        return self._with(_seen=replace(rows, ages=rows.ages + half_lives))

    def with_prior(self, variance: ArrayLike, noise: float) -> "LinearGaussian":
        """The same answers under other prior variances and noise."""
        other = LinearGaussian(self._prior_mean, variance, noise)
        return self._with(_prior_sds=other._prior_sds, noise=other.noise)

    @cached_property
    def mean(self) -> Floats:
        """The posterior mean of each weight."""
        return self._prior_mean + self._prior_sds * self._solver.mean

    @property
    def log_evidence(self) -> float:
        """The log density of the answers under the prior."""
        constant = len(self._seen) * np.log(2 * np.pi * self.noise**2) / 2
        return float(self._solver.log_evidence() - constant - self._log_noise_factors)

    def predict(self, design: Any, *, noisy: bool = True) -> Normal:
        """The distribution of a new answer at each row (Eq. 8.1).

        If not `noisy`, it is that of the function there.
        """
        design = self._matrix(design)
        return self._predictor.predict(design, noisy)

    def sample(self, count: int = 1, seed: Any = 0) -> Floats:
        """Draws of the weights: (count, weights)."""
        deviations = self._solver.deviations(count, np.random.default_rng(seed))
        return self.mean + self._prior_sds * deviations.T

    def _joint(self, design: sparse.csr_array) -> tuple[Floats, Floats, Covariance]:
        """The function's mean and variance at these rows, and its covariance among them."""
        rows = scaled(design, self._prior_sds)
        parts = blocks(rows.shape[0], min(rows.shape[1], MOST_ROWS) // 2)
        factor = np.vstack([self._solver.factor(rows[part]) for part in parts])

        def covariance(columns: Ints) -> Any:
            right, prior = factor[columns].T, rows[columns]
            if not self._solver.factor.subtracts:
                return lambda some: factor[some] @ right
            return lambda some: product(rows[some], prior) - factor[some] @ right

        variances = variances_of(rows, factor, self._solver.factor.subtracts)
        return design @ self.mean, variances, covariance

    def _fitted(self, design: sparse.csr_array, weights: Floats) -> tuple[Floats, Floats]:
        """The function's mean and variance at all of its own answers, when each was given."""
        if not isinstance(self._solver, ByRows):
            found = self.predict(design, noisy=False)
            return found.mean, found.sd**2
        (mean, variance), noise = self._solver.fitted(), self.noise / np.sqrt(weights)
        return design @ self._prior_mean + noise * mean, noise**2 * np.maximum(variance, 0)

    def _score(self, groups: Ints) -> tuple[Floats, Floats]:
        """See `Solver.score`."""
        with threads_for(min(len(self._seen), len(self._prior_mean))):
            return self._solver.score(groups)

    @cached_property
    def _solver(self) -> Solver:
        with threads_for(min(len(self._seen), len(self._prior_mean))):
            return solver_for(self._seen, self._prior_sds, self.noise)

    @property
    def _predictor(self) -> LinearPredictor:
        return LinearPredictor(self.mean, self._prior_sds, self.noise, self._solver.factor)

    def _rows(self) -> Rows:
        if isinstance(self._seen, Sums):
            raise InputError("This belief has summed up its answers. Age it from the first one on.")
        return self._seen

    def _matrix(self, design: Any) -> sparse.csr_array:
        matrix = sparse.csr_array(design, dtype=float)
        if matrix.shape[1:] != self._prior_mean.shape or not np.isfinite(matrix.data).all():
            raise InputError(
                f"A design is a matrix of finite numbers, {len(self._prior_mean):,} wide."
            )
        return matrix

    def _with(self, **changes: Any) -> "LinearGaussian":
        changed = copy.copy(self)
        changed.__dict__.pop("_solver", None)
        changed.__dict__.pop("mean", None)
        changed.__dict__.update(changes)
        return changed
