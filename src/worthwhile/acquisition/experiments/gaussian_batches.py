"""The value of a whole batch under Gaussian processes: the batch knowledge gradient, by sampling.

With L the Cholesky factor of the batch's covariance, the results move the means by C L⁻ᵀ z, where C
is the covariance of the settings with the results and z is standard normal. The first k columns of
C L⁻ᵀ are those of the first k experiments, so one factorisation values every size of batch.
"""

import numpy as np
from scipy.linalg import solve_triangular

from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.nodes import ladder
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression.posterior import Processes
from worthwhile.decisions.adoption import Adoption

DESIGN_DRAWS, VALUE_DRAWS = 128, 48  # from each process


def measured_with(
    processes: Processes, settings: Floats, count: int, task: int
) -> tuple[Floats, Floats, int]:
    """The joint mean and covariance of the truth at the settings and of the task at the first
    `count` of them, and the position at which the latter start. For task 0 that is 0.
    """
    if not task:
        return *processes.joint(settings), 0
    tasks = np.repeat([0, task], [len(settings), count])
    return *processes.joint(np.vstack([settings, settings[:count]]), tasks), len(settings)


class GaussianBatches:
    """See `BatchFantasies`. Each process is one future. Arrays lead with (outcomes, futures)."""

    def __init__(
        self,
        processes: Processes,
        adoption: Adoption,
        task: int,
        candidates: Floats,
        targets: Floats,
        unproven: Flags,
        rng: np.random.Generator,
    ) -> None:
        self._processes, self._adoption, self._rng = processes, adoption, rng
        self._settings, self._count = np.vstack([candidates, targets]), len(candidates)
        self._mean, self._covariance, self._first = measured_with(
            processes, self._settings, self._count, task
        )
        self._noise = processes.noise(task)[..., None]
        self._unproven = np.tile(np.pad(unproven, (0, len(targets))), (self._mean.shape[1], 1))

    def improvements(self) -> Floats:
        own, measured = slice(self._count), slice(self._first, self._first + self._count)
        of_results = self._covariance[..., measured, measured].copy()
        np.einsum("...ii->...i", of_results)[...] += self._noise
        shared = self._covariance[..., own, measured].diagonal(0, -2, -1)
        slopes = shared / of_results.diagonal(0, -2, -1)
        root = np.linalg.cholesky(of_results).swapaxes(-1, -2)
        moves = self._shocks(DESIGN_DRAWS, self._count) @ root * slopes[:, :, None]
        after = self._expected(moves, slopes * shared)
        today = np.maximum(self._today().max(axis=1), self._adoption.floor)
        return np.maximum(after - today[:, None, None], 0)

    def values(self, picks: Ints, sizes: Ints) -> Floats:
        """Each size adds the regret of keeping the choice that the size before it would lead to."""
        shifts = self._shifts(picks)[..., : len(self._settings)]
        shocks, unproven = self._shocks(VALUE_DRAWS, picks.shape[1]), self._unproven.copy()
        moves = np.zeros((*shocks.shape[:3], len(self._settings)))
        removed = np.zeros(moves[:, :, 0].shape)
        choices = self._with_fallback(self._today()).argmax(axis=1)[:, None, None]
        gains = []
        for part in map(slice, [0, *sizes[:-1]], sizes):
            moves += shocks[..., part] @ shifts[:, :, part]
            removed += (shifts[:, :, part] ** 2).sum(axis=2)
            if not self._first:
                np.put_along_axis(unproven, picks[:, part], False, axis=1)
            after = np.where(unproven[:, None], -np.inf, self._expected(moves, removed))
            after = self._with_fallback(after)
            kept = np.take_along_axis(after, choices, axis=2)[..., 0]
            gains.append((after.max(axis=2) - kept).mean(axis=1))
            choices = after.argmax(axis=2, keepdims=True)
        return np.cumsum(gains, axis=0).T

    def answer(self, picks: Ints) -> None:
        shifts = self._shifts(picks)
        self._mean += (self._rng.normal(size=(*shifts.shape[:2], 1, picks.shape[1])) @ shifts)[
            :, :, 0
        ]
        self._covariance -= shifts.swapaxes(-1, -2) @ shifts
        if not self._first:
            np.put_along_axis(self._unproven, picks, False, axis=1)

    def _shifts(self, picks: Ints) -> Floats:
        """How far each result in turn moves each mean: (outcomes, futures, picks, settings)."""
        shifts = np.empty((*self._mean.shape[:2], picks.shape[1], self._mean.shape[2]))
        for outcome, future in np.ndindex(self._mean.shape[:2]):
            at = self._first + picks[future]
            rows = self._covariance[outcome, future, at]
            root = np.linalg.cholesky(rows[:, at] + self._noise[outcome, future] * np.eye(len(at)))
            shifts[outcome, future] = solve_triangular(root, rows, lower=True, check_finite=False)
        return shifts

    def _shocks(self, draws: int, size: int) -> Floats:
        """Standard normal draws in opposite pairs: (outcomes, futures, draws, size)."""
        half = self._rng.normal(size=(*self._mean.shape[:2], draws // 2, size))
        return np.concatenate([half, -half], axis=2)

    def _today(self) -> Floats:
        """The expected payoff of each setting that could be adopted now: (futures, settings)."""
        nothing = np.zeros((*self._mean.shape[:2], len(self._settings)))
        return np.where(self._unproven, -np.inf, self._expected(nothing[:, :, None], nothing)[:, 0])

    def _with_fallback(self, payoffs: Floats) -> Floats:
        fallback = np.full((*payoffs.shape[:-1], 1), self._adoption.floor)
        return np.concatenate([payoffs, fallback], axis=-1)

    def _expected(self, moves: Floats, removed: Floats) -> Floats:
        """The expected payoffs of the first settings, (futures, draws, settings), once their means
        have made these `moves` and so much of their variance has been `removed`.
        """
        own, processes = slice(moves.shape[-1]), self._processes
        variance = self._covariance.diagonal(0, -2, -1)[..., own] - removed
        mean, sd = self._mean[:, :, None, own] + moves, np.sqrt(np.maximum(variance, 0))[:, :, None]
        nodes, weights = ladder(len(mean))[1]
        total = np.zeros(moves.shape[1:])
        for node, weight in zip(nodes.T, weights, strict=True):
            y = processes.outcomes(mean + sd * node.reshape(-1, 1, 1, 1))
            total += weight * paid(processes.space, self._adoption, self._settings[own], y)
        return total
