"""Gaussian process regression of several outputs that share one kernel, and so one covariance.

    mean(x) = k(x, basis) weights
    covariance(x, z) = k(x, z) − (R k(basis, x)) · (R k(basis, z))

Up to `MOST_BASIS` answers it is exact. Past that, some answers' rows are inducing points (FITC,
Snelson and Ghahramani 2006).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, get_blas_funcs, get_lapack_funcs

from worthwhile.arrays import Floats, Ints, blocks

MOST_BASIS = 5000
JITTER = 1e-3


@dataclass(frozen=True, eq=False)
class Kernel:
    """The squared exponential kernel, exp(−`decay` × distance² / 2), plus a `constant`."""

    decay: float
    constant: float = 0.0

    def __call__(self, left: Floats, right: Floats, halves: Floats | None = None) -> Floats:
        """(left's rows, right's rows). `halves` are `half_squares(right)`, if they are at hand."""
        found = left @ right.T
        found -= half_squares(left)[:, None]
        found -= half_squares(right) if halves is None else halves
        found *= self.decay
        np.exp(found, out=found)
        return found + self.constant if self.constant else found


def half_squares(vectors: Floats) -> Floats:
    return np.einsum("rc,rc->r", vectors, vectors) / 2


@dataclass(frozen=True, eq=False)
class Answers:
    """Rows `x` with their outputs `y`, (rows, outputs), and the variance of each one's `noise`.

    Where the function drifts, `ages` are the half-lives since each was given.
    """

    x: Floats
    y: Floats
    noise: Floats
    ages: Floats | None = None

    def between(self, kernel: Kernel, rows: Ints | slice, columns: Ints | slice) -> Floats:
        found = kernel(self.x[rows], self.x[columns])
        if self.ages is not None:
            found *= 0.5 ** np.abs(self.ages[rows, None] - self.ages[columns])
        return found


@dataclass(frozen=True, eq=False)
class Posterior:
    """`weights` is (basis, outputs), and `whitener` is the lower triangular R, (basis, basis).

    Both are about the present. `left_out` is each answer's mean from all the others. Leaving it out
    multiplies its row's variance by its `inflation`, which is 1 + that variance over its `noise`.
    `evidence` has the two terms of the marginal likelihood: log det K and y' K⁻¹ y, where K is the
    answers' covariance.
    """

    kernel: Kernel
    basis: Floats
    weights: Floats
    whitener: Floats
    left_out: Floats
    noise: Floats
    inflation: Floats
    evidence: tuple[float, float]

    def whitened(self, between: Floats) -> Floats:
        """R times each row of `between`, the kernel of some rows with the basis."""
        return _times_triangle(self.whitener, between)

    def variances(self, whitened: Floats) -> Floats:
        return np.maximum(1 + self.kernel.constant - 2 * half_squares(whitened), 1e-6)


def posterior(kernel: Kernel, answers: Answers) -> Posterior:
    """The posterior after these answers, in their precision."""
    count = len(answers.x)
    basis = np.linspace(0, count - 1, min(count, MOST_BASIS)).round().astype(int)
    solve = _exact if count <= MOST_BASIS else _sparse
    weights, whitener, means, noise, inflation, evidence = solve(kernel, answers, basis)
    if answers.ages is not None:
        kept = 0.5 ** answers.ages[basis]
        weights, whitener = weights * kept[:, None], whitener * kept
    left_out = answers.y - (answers.y - means) * inflation[:, None]
    return Posterior(
        kernel, answers.x[basis], weights, whitener, left_out, noise, inflation, evidence
    )


Solved = tuple[Floats, Floats, Floats, Floats, Floats, tuple[float, float]]
"""The weights, the whitener, the answers' fitted means, noises and inflations, and the evidence."""


def _exact(kernel: Kernel, answers: Answers, basis: Ints) -> Solved:
    """Rasmussen and Williams 2006, Algorithm 2.1 and Eq. 5.12."""
    y, noise = answers.y, answers.noise
    whitener = _inverse_root(answers.between(kernel, slice(None), slice(None)), noise)
    whitened = _times_triangle(whitener, y.T)
    weights = _times_triangle(whitener, whitened, transposed=True).T
    inflation = 1 / (noise * 2 * half_squares(whitener.T))
    evidence = -2 * np.log(whitener.diagonal()).sum(), 2 * half_squares(whitened).sum()
    return weights, whitener, y - noise[:, None] * weights, noise, inflation, evidence


def _sparse(kernel: Kernel, answers: Answers, basis: Ints) -> Solved:
    """Bayesian linear regression on the features whose products give the kernel at the basis."""
    y, size, dtype = answers.y, len(basis), answers.x.dtype
    to_features = _inverse_root(answers.between(kernel, basis, basis), JITTER)
    parts, noise = [*blocks(len(y), size // 8)], answers.noise.copy()

    def features(rows: slice) -> Floats:
        return _times_triangle(to_features, answers.between(kernel, rows, basis))

    precision, moments = np.zeros((size, size), dtype), np.zeros((size, y.shape[1]), dtype)
    for rows in parts:
        own = features(rows)
        noise[rows] += np.maximum(1 + kernel.constant - 2 * half_squares(own), 0)
        moments += own.T @ (y[rows] / noise[rows, None])
        own /= np.sqrt(noise[rows, None])
        precision += own.T @ own
    root = _inverse_root(precision, 1.0)
    explained = root @ moments
    solution, means, leverages = root.T @ explained, np.empty_like(y), np.empty_like(noise)
    for rows in parts:
        own = features(rows)
        means[rows] = own @ solution
        leverages[rows] = 2 * half_squares(_times_triangle(root, own)) / noise[rows]
    evidence = (
        np.log(noise).sum() - 2 * np.log(root.diagonal()).sum(),
        (2 * half_squares(y) / noise).sum() - 2 * half_squares(explained).sum(),
    )
    # A root of the identity less the weights' covariance. Reversed, its transpose is lower too.
    learned = -(root.T @ root)
    learned.flat[:: size + 1] += 1 + 1e-5
    whitener = cholesky(learned[::-1, ::-1], check_finite=False)[::-1, ::-1] @ to_features
    inflation = 1 / np.maximum(1 - leverages, 1e-3)
    return to_features.T @ solution, whitener, means, noise, inflation, evidence


def _inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The inverse of the Cholesky factor of the matrix plus a diagonal. The matrix is lost."""
    if not len(matrix):
        return matrix
    matrix.flat[:: len(matrix) + 1] += diagonal
    root = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return get_lapack_funcs("trtri", (root,))(root, lower=True, overwrite_c=True)[0]


def _times_triangle(lower: Floats, rows: Floats, transposed: bool = False) -> Floats:
    """Each of the `rows` multiplied by the matrix `lower`, or by its transpose."""
    if not rows.size:
        return rows
    return get_blas_funcs("trmm", (lower, rows))(1, lower, rows.T, lower=True, trans_a=transposed).T
