"""On-line choice (Eq. 6.14): every trial is paid, so what it teaches is weighed against its profit.

Each candidate starts some simulated runs to the horizon. A run moves the belief by imagined
answers, and takes what then looks best, with a little optimism. All share the random numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, ndtri, xlogy

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.linear.kalman import KalmanBank

RUNS, STEPS, NODES = 96, 12, 96
OPTIMISM = 0.5  # the standard deviations of payoff that a run adds when it chooses
_SMALL_COUNT, _SUPPORT = 15, 48
_SCORES = ndtri((np.arange(_SUPPORT) + 0.5) / _SUPPORT)
_SCORES /= _SCORES.std()

Payoff = Callable[[Floats, Floats], Floats]
"""From settings, and outcomes of shape (..., settings), to what each pays."""


def outcome(filters: KalmanBank, latents: Floats, ceiling: float) -> Floats:
    """The mean outcome. A mean count is kept under the `ceiling`, or its long tail would rule."""
    return np.exp(np.minimum(latents, np.log(ceiling))) if filters.counts else latents


@dataclass(frozen=True, eq=False)
class BanditRollout:
    """Simulated runs of a bandit, whose arms are a few `settings` under one belief."""

    filters: KalmanBank
    settings: Floats
    payoff: Payoff
    ceiling: float

    @cached_property
    def expected(self) -> Floats:
        """What each is expected to pay in the next trial."""
        return self.cases.mean(axis=0)

    @cached_property
    def cases(self) -> Floats:
        """Equally likely values of what each pays on average: (cases, settings)."""
        mean, variance = self.filters.marginals(self.settings)
        return self._paid(mean + np.sqrt(variance + self._extra) * _SCORES[:, None])

    def totals(
        self, starts: Ints, costs: Floats, pending: Ints, left: int, rng: np.random.Generator
    ) -> Floats:
        """What the `left` − 1 trials after each start, and last after none, pay less `costs`."""
        count, decay = len(self.settings), self.filters.decay
        mean, covariance, settled = self.filters.lasting_and_drift(self.settings)
        lengths = _lengths(left - 1)
        shocks = _shocks(len(pending) + 1 + len(lengths), rng)
        runs = _Filters(np.tile(mean, (len(starts) + 1, RUNS, 1)), covariance, self._noise)
        for setting, shock in zip(pending, shocks, strict=False):
            runs.read(np.full(runs.shape, setting), 1, shock)
        first = np.broadcast_to(np.append(starts, 0)[:, None], runs.shape)
        is_read = np.append(np.ones(len(starts)), 0)[:, None]
        runs.read(first, is_read, shocks[len(pending)])
        totals, waited = np.zeros(runs.shape), 1.0
        for length, shock in zip(lengths, shocks[len(pending) + 1 :], strict=True):
            runs.drift(decay ** ((waited + length) / 2), settled)
            latent, sd = runs.mean[..., :count] + runs.mean[..., count:], runs.sd(self._extra)
            high, low = self._paid(latent + sd), self._paid(latent - sd)
            net = (high + low) / 2 - costs
            optimism = OPTIMISM * np.abs(high - low) / 2 * (length < lengths[-1])
            picks = (net + optimism).argmax(axis=2)
            totals += length * np.take_along_axis(net, picks[..., None], 2)[..., 0]
            runs.read(picks, length, shock)
            waited = length
        return totals.mean(axis=1)

    def _noise(self, latents: Floats) -> Floats:
        """Of one trial, as a reading of the latent."""
        poisson = 1 / outcome(self.filters, latents, self.ceiling) if self.filters.counts else 0
        return self.filters.noise + poisson + np.zeros_like(latents)

    @property
    def _extra(self) -> float:
        """The noise that the table of payoffs has not averaged over."""
        return self.filters.noise * self.filters.counts

    def _paid(self, latents: Floats) -> Floats:
        low, step, table = self._table
        place = np.clip((latents - low) / step, 0, NODES - 1.001)
        node = place.astype(int)
        at = node * len(low) + np.arange(len(low))
        return table.take(at) + (place - node) * (table.take(at + len(low)) - table.take(at))

    @cached_property
    def _table(self) -> tuple[Floats, Floats, Floats]:
        """Each setting's payoff at evenly spaced latents, averaged over the outcome's scatter."""
        filters = self.filters
        mean, variance = filters.marginals(self.settings)
        reach = 4 * np.sqrt(
            variance + filters.lasting_and_drift(self.settings)[2].diagonal() + self._extra
        )
        low, step = mean - reach, 2 * reach / (NODES - 1)
        y = outcome(filters, low + step * np.arange(NODES)[:, None], self.ceiling)
        if not filters.counts:
            noisy = y + np.sqrt(filters.noise) * _SCORES[:, None, None]
            return low, step, self.payoff(self.settings, noisy).mean(axis=0)
        whole, is_small = np.arange(_SUPPORT)[:, None, None], y <= _SMALL_COUNT
        counts = np.where(is_small, whole, y + np.sqrt(y) * _SCORES[:, None, None])
        poisson = np.exp(xlogy(whole, y) - y - gammaln(whole + 1))
        chances = np.where(is_small, poisson, 1 / _SUPPORT)
        return low, step, (chances * self.payoff(self.settings, counts)).sum(axis=0)


class _Filters:
    """Beliefs about the lasting and the drifting parts: `mean` is (starts, runs, 2 × settings).
    Each one's covariance is a shared one less the squares of its own `moves`.
    """

    def __init__(self, mean: Floats, covariance: Floats, noise: Callable[[Floats], Floats]) -> None:
        self.mean, self._shared, self._noise = mean, covariance, noise
        self.shape, self._count = mean.shape[:2], mean.shape[2] // 2
        self._moves = np.empty((0, *mean.shape))

    def sd(self, extra: float) -> Floats:
        shared = self._whole(self._whole(self._shared).T).diagonal()
        return np.sqrt(np.maximum(shared - (self._whole(self._moves) ** 2).sum(axis=0), 0) + extra)

    def read(self, picks: Ints, trials: Floats | float, shocks: Floats) -> None:
        """So many trials at each run's pick, as one reading."""

        def own(parts: Floats) -> Floats:
            at = np.broadcast_to(picks[..., None], (*parts.shape[:-1], 1))
            return np.take_along_axis(self._whole(parts), at, -1)

        along = self._whole(self._shared).T[picks] - (own(self._moves) * self._moves).sum(axis=0)
        precision = np.asarray(trials)[..., None] / self._noise(own(self.mean))
        move = along * np.sqrt(precision / (1 + precision * np.maximum(own(along), 0)))
        self.mean = self.mean + move * shocks[:, None]
        self._moves = np.concatenate([self._moves, move[None]])

    def drift(self, decay: float, settled: Floats) -> None:
        fade = np.repeat([1, decay], self._count)
        self.mean, self._moves = self.mean * fade, self._moves * fade
        self._shared = self._shared * np.outer(fade, fade)
        self._shared[self._count :, self._count :] += (1 - decay**2) * settled

    def _whole(self, parts: Floats) -> Floats:
        return parts[..., : self._count] + parts[..., self._count :]


def _lengths(trials: int) -> Floats:
    """A run keeps each choice for longer than the last, so that a few steps reach the horizon."""
    if trials <= STEPS:
        return np.ones(trials)
    growth = brentq(lambda g: np.sum(g ** np.arange(STEPS)) - trials, 1, trials)
    return growth ** np.arange(STEPS)


def _shocks(steps: int, rng: np.random.Generator) -> Floats:
    """(steps, runs): stratified, and in opposite pairs."""
    half = np.tile(ndtri((np.arange(RUNS // 2) + 0.5) / (RUNS // 2)), (steps, 1))
    half = rng.permuted(half / half.std(), axis=1)
    return np.hstack([half, -half])
