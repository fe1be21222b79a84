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
EARNING_RUNS = 1000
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
        decay = self.filters.decay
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
            picks, net = self._choices(runs, costs, length < lengths[-1])
            totals += length * np.take_along_axis(net, picks[..., None], 2)[..., 0]
            runs.read(picks, length, shock)
            waited = length
        return totals.mean(axis=1)

    def earnings(self, first: Ints, costs: Floats, later: int, rng: np.random.Generator) -> Floats:
        """Draws of what the trials at `first`, and `later` more, really pay in all: (draws,).

        Each run draws a true function from the belief, lets it drift, and sees it through noise.
        """
        count, decay = len(self.settings), self.filters.decay
        mean, covariance, settled = self.filters.lasting_and_drift(self.settings)
        runs = _Filters(np.tile(mean, (1, EARNING_RUNS, 1)), covariance, self._noise)
        truth = mean + _normals(covariance, EARNING_RUNS, rng)
        first, repeats = np.unique(first, return_counts=True)
        each, lengths = np.arange(EARNING_RUNS), np.r_[repeats, _lengths(later)]
        totals, waited = np.zeros(EARNING_RUNS), 0.0
        for step, length in enumerate(lengths):
            fade = decay ** ((waited + length) / 2) if step else 1.0
            runs.drift(fade, settled)
            truth[:, count:] *= fade
            truth[:, count:] += np.sqrt(1 - fade**2) * _normals(settled, EARNING_RUNS, rng)
            latent, true = (own[:, :count] + own[:, count:] for own in (runs.mean[0], truth))
            if step < len(first):
                picks = np.full(EARNING_RUNS, first[step])
            else:
                picks = self._choices(runs, costs, length < lengths[-1])[0][0]
            own, luck = (each, picks), rng.normal(size=(2, EARNING_RUNS))
            paid, scatter = (moment[own] for moment in self._trial_moments(true))
            totals += length * paid + np.sqrt(length) * scatter * luck[0]
            noise = self._noise(latent[own]) / length
            surprise = (true - latent)[own] + np.sqrt(noise) * luck[1]
            runs.read(picks[None], length, surprise / np.sqrt(runs.sd(0)[0][own] ** 2 + noise))
            waited = length
        return totals

    def _choices(self, runs: "_Filters", costs: Floats, explores: bool) -> tuple[Ints, Floats]:
        """Each run's next setting, and what every setting is expected to net in it."""
        count = len(self.settings)
        latent, sd = runs.mean[..., :count] + runs.mean[..., count:], runs.sd(self._extra)
        high, low = self._paid(latent + sd), self._paid(latent - sd)
        net = (high + low) / 2 - costs
        return (net + OPTIMISM * np.abs(high - low) / 2 * explores).argmax(axis=2), net

    def _noise(self, latents: Floats) -> Floats:
        """Of one trial, as a reading of the latent."""
        poisson = 1 / outcome(self.filters, latents, self.ceiling) if self.filters.counts else 0
        return self.filters.noise + poisson + np.zeros_like(latents)

    @property
    def _extra(self) -> float:
        """The noise that the table of payoffs has not averaged over."""
        return self.filters.noise * self.filters.counts

    def _trial_moments(self, latents: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of what one trial pays at these true latents."""
        nodes = np.sqrt(self._extra) * np.array([-1.0, 1.0])[:, None, None]
        means, sds = self._paid(latents + nodes), self._looked_up(latents + nodes, self._table[3])
        return means.mean(axis=0), np.sqrt(means.var(axis=0) + (sds**2).mean(axis=0))

    def _paid(self, latents: Floats) -> Floats:
        return self._looked_up(latents, self._table[2])

    def _looked_up(self, latents: Floats, table: Floats) -> Floats:
        low, step = self._table[:2]
        place = np.clip((latents - low) / step, 0, NODES - 1.001)
        node = place.astype(int)
        at = node * len(low) + np.arange(len(low))
        return table.take(at) + (place - node) * (table.take(at + len(low)) - table.take(at))

    @cached_property
    def _table(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The first of some evenly spaced latents, their step, and the mean and the standard
        deviation of each setting's payoff at them, over the outcome's scatter.
        """
        filters = self.filters
        mean, variance = filters.marginals(self.settings)
        reach = 4 * np.sqrt(
            variance + filters.lasting_and_drift(self.settings)[2].diagonal() + self._extra
        )
        low, step = mean - reach, 2 * reach / (NODES - 1)
        y = outcome(filters, low + step * np.arange(NODES)[:, None], self.ceiling)
        if not filters.counts:
            noisy = y + np.sqrt(filters.noise) * _SCORES[:, None, None]
            payoffs = self.payoff(self.settings, noisy)
            return low, step, payoffs.mean(axis=0), payoffs.std(axis=0)
        whole, is_small = np.arange(_SUPPORT)[:, None, None], y <= _SMALL_COUNT
        counts = np.where(is_small, whole, y + np.sqrt(y) * _SCORES[:, None, None])
        poisson = np.exp(xlogy(whole, y) - y - gammaln(whole + 1))
        chances = np.where(is_small, poisson, 1 / _SUPPORT)
        payoffs = self.payoff(self.settings, counts)
        mean = (chances * payoffs).sum(axis=0)
        return low, step, mean, np.sqrt((chances * (payoffs - mean) ** 2).sum(axis=0))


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


def _normals(covariance: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws with this covariance, which may be singular, and a mean of 0: (count, variables)."""
    values, vectors = np.linalg.eigh(covariance)
    return rng.normal(size=(count, len(values))) @ (vectors * np.sqrt(np.maximum(values, 0))).T


def _shocks(steps: int, rng: np.random.Generator) -> Floats:
    """(steps, runs): stratified, and in opposite pairs."""
    half = np.tile(ndtri((np.arange(RUNS // 2) + 0.5) / (RUNS // 2)), (steps, 1))
    half = rng.permuted(half / half.std(), axis=1)
    return np.hstack([half, -half])
