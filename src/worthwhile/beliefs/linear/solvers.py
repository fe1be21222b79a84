"""Three routes to the same linear-Gaussian posterior (§8.3), each the cheapest at some size.

They work on whitened weights z, whose prior is N(0, I), and on Φ: the design, scaled by the
weights' prior standard deviations over the noise's. The posterior covariance is S = (I + ΦᵀΦ)⁻¹.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import cg

from worthwhile.arrays import Floats, Ints, blocks, on_cores
from worthwhile.beliefs.linear.predictor import DualFactor, Factor, PrimalFactor, SampledFactor
from worthwhile.beliefs.linear.statistics import PROBES, Rows, Sums, product, scaled
from worthwhile.errors import WorthwhileError

MOST_ITERATIONS = 5000
TUNING_PROBES = 2


class Solver(ABC):
    """The posterior of the whitened weights, computed by one of the three routes."""

    mean: Floats

    @property
    @abstractmethod
    def factor(self) -> Factor:
        """What gives the function's covariance at any rows."""

    @abstractmethod
    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws of z less its mean: (weights, count)."""

    @abstractmethod
    def log_evidence(self) -> float:
        """The log marginal likelihood of the scaled answers, without its constant."""

    @abstractmethod
    def score(self, groups: Ints) -> tuple[Floats, Floats]:
        """The gradient of the log evidence, and the average information matrix.

        Both are in the log variance of each group of weights, and last of the noise (Gilmour,
        Thompson and Cullis 1995).
        """


def solver_for(seen: Rows | Sums, prior_sds: Floats, noise: float) -> Solver:
    if isinstance(seen, Rows):
        return ByRows(seen, prior_sds, noise)
    return (ByWeights if seen.probes is None else ByIteration)(seen, prior_sds, noise)


class ByRows(Solver):
    """Solves the dual form by a Cholesky factor over the answers, for fewer rows than weights.

    Under drift the covariance of two answers halves with each half-life between them, which is what
    the Kalman filter works out step by step.
    """

    def __init__(self, rows: Rows, prior_sds: Floats, noise: float) -> None:
        self._design, self._y = scaled(rows.design, prior_sds / noise), rows.y / noise
        self._decay = 0.5**rows.ages
        self._correlations = (
            0.5 ** np.abs(rows.ages[:, None] - rows.ages) if np.ptp([0, *rows.ages]) else None
        )
        self._signal = product(self._design, self._design)
        if self._correlations is not None:
            self._signal *= self._correlations
        self._whitener = _whitener(self._signal.copy())
        self._dual = self._whitener.T @ (self._whitener @ self._y)
        self.mean = self._design.T @ (self._decay * self._dual)

    @cached_property
    def factor(self) -> Factor:
        return DualFactor(self._design, self._decay, self._whitener)

    def fitted(self) -> tuple[Floats, Floats]:
        """The scaled function's mean and variance at each answer, when it was given."""
        return self._y - self._dual, 1 - np.einsum("ij,ij->j", self._whitener, self._whitener)

    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw by Matheron's rule: a prior draw, corrected by answers simulated from it."""
        prior = rng.normal(size=(len(self.mean), count))
        simulated = self._decay[:, None] * (self._design @ prior)
        rest = self._signal - np.outer(self._decay, self._decay) * product(
            self._design, self._design
        )
        simulated += np.linalg.cholesky(rest + np.eye(len(simulated))) @ rng.normal(
            size=simulated.shape
        )
        dual = self._whitener.T @ (self._whitener @ simulated)
        return prior - self._design.T @ (self._decay[:, None] * dual)

    def log_evidence(self) -> float:
        return float(np.log(self._whitener.diagonal()).sum() - self._y @ self._dual / 2)

    def score(self, groups: Ints) -> tuple[Floats, Floats]:
        member, dual = _membership(groups), self._dual
        inverse = self._whitener.T @ self._whitener
        decayed = inverse if self._correlations is None else inverse * self._correlations
        parts, traces = np.zeros((len(dual), member.shape[1])), np.zeros(member.shape[1])
        touched, columns = np.unique(self._design.indices), self._design.tocsc()
        for part in blocks(len(touched), len(dual)):
            block, owners = columns[:, touched[part]].toarray(), member[touched[part]]
            means = (
                dual @ block
                if self._correlations is None
                else self._correlations @ (block * dual[:, None])
            )
            parts += (block * means) @ owners
            traces += np.einsum("ij,ij->j", block, decayed @ block) @ owners
        parts, traces = np.column_stack([parts, dual]), np.append(traces, inverse.trace())
        return (dual @ parts - traces) / 2, parts.T @ inverse @ parts / 2


class _BySums(Solver):
    """What the two solvers that work from sufficient statistics share."""

    def __init__(self, sums: Sums, prior_sds: Floats, noise: float) -> None:
        self._sums, self._scale = sums, prior_sds / noise
        self._moments, self._squares = self._scale * sums.moments / noise, sums.squares / noise**2

    def score(self, groups: Ints) -> tuple[Floats, Floats]:
        z, member = self.mean, _membership(groups)
        parts = member.toarray() * z[:, None]
        kept, learned = self._covariance_times(parts), self._learned() @ member
        residual_squares = max(float(self._squares - self._moments @ z - z @ z), 0.0)
        shared = z @ kept
        information = np.block(
            [[parts.T @ (parts - kept), shared[:, None]], [shared, residual_squares - shared.sum()]]
        )
        gradient = np.append(
            z @ parts - learned, residual_squares - len(self._sums) + learned.sum()
        )
        return gradient / 2, information / 2

    @abstractmethod
    def _covariance_times(self, columns: Floats) -> Floats: ...

    @abstractmethod
    def _learned(self) -> Floats:
        """The diagonal of I − S: how far the answers have settled each weight."""


class ByWeights(_BySums):
    """Solves the primal form by one Cholesky factor of the weights' precision."""

    def __init__(self, sums: Sums, prior_sds: Floats, noise: float) -> None:
        super().__init__(sums, prior_sds, noise)
        self._whitener = _whitener(sums.gram * self._scale * self._scale[:, None])
        self.mean = self._covariance_times(self._moments)

    @property
    def factor(self) -> Factor:
        return PrimalFactor(self._whitener)

    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        return self._whitener.T @ rng.normal(size=(len(self.mean), count))

    def log_evidence(self) -> float:
        residual_squares = self._squares - self._moments @ self.mean
        return float(np.log(self._whitener.diagonal()).sum() - residual_squares / 2)

    def _covariance_times(self, columns: Floats) -> Floats:
        return self._whitener.T @ (self._whitener @ columns)

    def _learned(self) -> Floats:
        return 1 - np.einsum("ij,ij->j", self._whitener, self._whitener)


class ByIteration(_BySums):
    """Solves the primal form by conjugate gradients on the sparse precision.

    The mean is exact to rounding in practice. Variances are estimated from `PROBES` draws: each is
    S (Φᵀε + η), whose covariance is S.
    """

    def __init__(self, sums: Sums, prior_sds: Floats, noise: float) -> None:
        super().__init__(sums, prior_sds, noise)
        scale = sparse.diags_array(self._scale)
        self._precision = (scale @ sums.gram @ scale + sparse.eye_array(len(prior_sds))).tocsr()

    @cached_property
    def mean(self) -> Floats:  # type: ignore[override]
        return self._covariance_times(self._moments[:, None], 1e-7)[:, 0]

    @property
    def factor(self) -> Factor:
        return SampledFactor(self._draws)

    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        """Random combinations of the `PROBES` draws, so more than a few are not independent."""
        return self._draws @ rng.normal(size=(PROBES, count)) / np.sqrt(PROBES)

    def log_evidence(self) -> float:
        raise WorthwhileError("The evidence is not worked out for so many rows and weights.")

    @cached_property
    def _draws(self) -> Floats:
        prior = np.random.default_rng(0).choice([-1.0, 1.0], (len(self._scale), PROBES))
        return self._covariance_times(self._probes(PROBES) + prior)

    def _probes(self, count: int) -> Floats:
        assert self._sums.probes is not None
        return self._scale[:, None] * self._sums.probes[:, :count]

    def _covariance_times(self, columns: Floats, tolerance: float = 1e-3) -> Floats:
        jacobi = sparse.diags_array(1 / self._precision.diagonal())

        def solve(column: Floats) -> Floats:
            return cg(self._precision, column, rtol=tolerance, maxiter=MOST_ITERATIONS, M=jacobi)[0]

        return np.column_stack(on_cores(solve, np.ascontiguousarray(columns.T)))

    def _learned(self) -> Floats:
        probes = self._probes(TUNING_PROBES)
        return (probes * self._covariance_times(probes)).mean(axis=1)


def _whitener(signal: Floats) -> Floats:
    """W with WᵀW = (I + signal)⁻¹. It takes over the memory of `signal`."""
    if not len(signal):
        return signal
    # The second term keeps the matrix positive where rounding would swamp the first.
    signal.flat[:: len(signal) + 1] += 1 + 1e-13 * signal.diagonal()
    factor = linalg.cholesky(signal.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def _membership(groups: Ints) -> sparse.csr_array:
    """The indicator matrix of each weight's group: (weights, groups)."""
    return sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
