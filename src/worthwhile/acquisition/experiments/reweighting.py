"""The reweighted-hypotheses estimator: an answer changes the functions' weights and nothing else.

An experiment is a channel: the chance of each of a few answers under each function. Its value is
the regret of keeping today's choice, summed over those answers (Eq. 10.2):

    value = Σ_answers [ max_t Σ_f weight(f) chance(answer | f) payoff(f, t) − that at today's t ]
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, softmax

from worthwhile.acquisition.experiments.estimator import Forecast, paid, weighted_quantiles
from worthwhile.acquisition.experiments.nodes import stratified_normals
from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.beliefs.parametric.function_classes import Hypotheses
from worthwhile.beliefs.parametric.smc import resample
from worthwhile.decisions.adoption import Adoption

HYPOTHESES = 1024
SCREENING = 256
FUTURES, DEEP_RUNS = 8, 16
AIMS = 40
ANSWERS, JOINT_ANSWERS = 24, 64
_REACH = 3.2


@dataclass(frozen=True, eq=False)
class ReweightingEstimator:
    """See `Estimator`. A `few` of the `whole` posterior's hypotheses have `weights`,
    (futures, few). In each future the one at `truths` gives the imagined answers.
    """

    whole: Hypotheses
    few: Hypotheses
    fewest: Hypotheses
    adoption: Adoption
    weights: Floats
    truths: Ints | None = None
    sweep: int = 96
    is_local: bool = False

    @classmethod
    def of(
        cls, whole: Hypotheses, adoption: Adoption, rng: np.random.Generator
    ) -> "ReweightingEstimator":
        few = whole.thinned(HYPOTHESES, rng)
        return cls(whole, few, whole.thinned(SCREENING, rng), adoption, few.weights[None])

    def measured_by(self, source: str | None) -> "ReweightingEstimator":
        """Declared classes have no related sources."""
        return self

    def after(self, pending: Floats, rng: np.random.Generator) -> "ReweightingEstimator":
        truths = resample(self.few.weights, FUTURES, rng) if self.truths is None else self.truths
        weights = np.broadcast_to(self.weights, (FUTURES, len(self.few.weights)))
        means, noises = self.few.means(pending), self.few.noises(pending)
        for n in range(len(pending)):
            at = np.full(FUTURES, n)
            weights = _answered(weights, truths, means[..., at], noises[..., at], rng)
        return replace(self, weights=weights, truths=truths)

    def payoffs(self, hypotheses: Hypotheses, settings: Floats) -> Floats:
        return paid(hypotheses.space, self.adoption, settings, hypotheses.means(settings))

    def expected(self, settings: Floats) -> Floats:
        parts = blocks(len(settings), len(self.few.weights))
        return np.hstack([self.weights @ self.payoffs(self.few, settings[part]) for part in parts])

    def aims(self, settings: Floats) -> Floats:
        """Besides the expected payoff, some hypotheses' own, whose peaks might be adopted."""
        payoffs = self.payoffs(self.few, settings)
        expected = self.weights @ payoffs
        singles = payoffs[np.linspace(0, len(payoffs) - 1, AIMS).astype(int)]
        return np.vstack([expected.mean(axis=0), expected, singles])

    def prospects(self, settings: Floats) -> tuple[Floats, Floats]:
        payoffs = self.payoffs(self.few, settings)
        chances = channel(self.few.means(settings), self.few.noises(settings), self.few.weights)
        joint = chances @ self.weights.T.astype(np.float32) + 1e-30
        centre = self.few.weights @ payoffs
        after = (chances * (payoffs - centre).T[:, None]) @ self.weights.T / joint
        return after.T + centre, joint.T

    def screen(self, settings: Floats, targets: Floats) -> Floats:
        """The EVSI itself, on fewer hypotheses while nothing is pending."""
        estimator = self
        if self.truths is None:
            estimator = replace(self, few=self.fewest, weights=self.fewest.weights[None])
        rng = np.random.default_rng(0)
        return ReweightedFantasies(estimator, settings, targets, False, rng).values().mean(axis=0)

    def fantasies(
        self,
        candidates: Floats,
        targets: Floats,
        deep: bool,
        rng: np.random.Generator,
        unproven: Flags | None = None,
    ) -> "ReweightedFantasies":
        return ReweightedFantasies(self, candidates, targets, deep, rng, unproven)

    def batch_fantasies(
        self, candidates: Floats, targets: Floats, unproven: Flags, rng: np.random.Generator
    ) -> None:
        """What an experiment shows of the parameters is not a matter of its own payoff."""

    def forecast(self, settings: Floats, jointly: bool, rng: np.random.Generator) -> Forecast:
        y = self.whole.means(settings)
        return Forecast(y, paid(self.whole.space, self.adoption, settings, y), self.whole.weights)

    def payoff_draws(self, settings: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return self.payoffs(self.few, settings), self.weights.mean(axis=0)

    def quantiles(self, settings: Floats, levels: list[float]) -> Floats:
        payoffs = self.payoffs(self.whole, settings)
        return weighted_quantiles(payoffs, self.whole.weights, levels)


class ReweightedFantasies:
    """See `Fantasies`."""

    def __init__(
        self,
        estimator: ReweightingEstimator,
        candidates: Floats,
        targets: Floats,
        deep: bool,
        rng: np.random.Generator,
        unproven: Flags | None = None,
    ) -> None:
        few, self._rng, self._prior = estimator.few, rng, estimator.few.weights
        self._means, self._noises = few.means(candidates), few.noises(candidates)
        self._channel = channel(self._means, self._noises, few.weights)
        payoffs = estimator.payoffs(few, targets)
        if np.isfinite(estimator.adoption.floor):
            payoffs = np.column_stack([payoffs, np.full(len(payoffs), estimator.adoption.floor)])
        self._payoffs, self._own = payoffs, estimator.payoffs(few, candidates)
        self._weights, self._truths = estimator.weights, estimator.truths
        if deep and estimator.truths is None:
            self._weights = np.repeat(estimator.weights, DEEP_RUNS, axis=0)
            self._truths = resample(few.weights, DEEP_RUNS, rng)
        self.count = len(self._weights)
        self._unproven = np.zeros((self.count, len(candidates)), bool)
        if unproven is not None:
            self._unproven[:] = unproven
        self._proven = np.zeros_like(self._unproven)

    def values(self, repeats: int = 1) -> Floats:
        chances = self._channel
        if repeats > 1:
            chances = channel(self._means, self._noises / np.sqrt(repeats), self._prior)
        values = np.empty((len(self._weights), len(chances)))
        for run, weights in enumerate(self._weights):
            payoffs = np.hstack([self._payoffs, self._own[:, self._proven[run]]])
            today = payoffs[:, [(weights @ payoffs).argmax()]]
            gains, own = (weights[:, None] * (p - today) for p in (payoffs, self._own))
            scale = max(np.abs(gains).max(), np.abs(own).max(), 1e-300)
            after = chances.reshape(-1, len(weights)) @ _single(gains / scale)
            best = after.max(axis=1).reshape(len(chances), -1)
            best = np.maximum(best, (chances @ _single(own.T / scale)[..., None])[..., 0])
            # A candidate that is better to adopt than any target is so without being measured.
            ahead = np.where(self._unproven[run], 0, np.maximum(own.sum(axis=0), 0))
            values[run] = np.maximum(scale * best.sum(axis=1) - ahead, 0)
        return values

    def answer(self, picks: Ints) -> None:
        assert self._truths is not None
        means, noises = self._means[..., picks], self._noises[..., picks]
        self._weights = _answered(self._weights, self._truths, means, noises, self._rng)
        picked = np.arange(self.count), picks
        self._proven[picked] |= self._unproven[picked]
        self._unproven[picked] = False


def channel(means: Floats, noises: Floats, weights: Floats) -> Floats:
    """From (outcomes, hypotheses, settings) to the chances (settings, answers, hypotheses).

    The answers are placed by the predictive distribution, and each is weighted by its share of it
    over its density. Where they are far apart for the noise, each function gives the nearest.
    """
    size, _, count = means.shape
    rng = np.random.default_rng(0)
    drawn = rng.permutation(resample(weights, SCREENING if size == 1 else JOINT_ANSWERS, rng))
    answers = (
        means[:, drawn] + noises[:, drawn] * stratified_normals(size, len(drawn), rng)[..., None]
    )
    if size == 1:
        # Quantiles, evenly spaced in normal scores, and mixed with an even grid for the rare cases.
        levels = ndtr(np.linspace(-_REACH, _REACH, ANSWERS // 2))
        low, high = (means - 2 * noises).min(axis=1)[0], (means + 2 * noises).max(axis=1)[0]
        grid = np.linspace(low, high, ANSWERS - len(levels))
        answers = np.sort(np.vstack([np.quantile(answers[0], levels, axis=0), grid]), axis=0)[None]
    centre, unit = (
        answers.mean(axis=1, keepdims=True),
        np.ptp(answers, axis=1, keepdims=True) + 1e-300,
    )
    logs = np.zeros((count, answers.shape[1], len(weights)), np.float32)
    for answer, mean, noise in zip(
        (answers - centre) / unit, (means - centre) / unit, noises / unit, strict=True
    ):
        gaps = _single(answer.T)[:, :, None] - _single(mean.T)[:, None]
        gaps *= _single(np.sqrt(0.5) / np.maximum(noise.T, 1e-7))[:, None]
        logs -= gaps * gaps
    if size == 1:
        logs += _single(np.log(np.gradient(answers[0] / unit[0], axis=0).T + 1e-12))[..., None]
    else:
        logs -= _single(np.log(noises / unit).sum(axis=0).T)[:, None]
        logs -= logs.max(axis=2, keepdims=True)
        logs -= np.log(np.exp(np.maximum(logs, -40)) @ _single(weights))[..., None]
    logs -= logs.max(axis=1, keepdims=True)
    chances = np.exp(np.maximum(logs, -40, out=logs), out=logs)
    return chances / chances.sum(axis=1, keepdims=True)


def _answered(
    weights: Floats, truths: Ints, means: Floats, noises: Floats, rng: np.random.Generator
) -> Floats:
    """Each run's weights after its truth answers. `means` is (outcomes, hypotheses, runs)."""
    runs = np.arange(len(truths))
    shocks = stratified_normals(len(means), len(runs), rng)
    y = means[:, truths, runs] + noises[:, truths, runs] * shocks
    fits = -(((y[:, None] - means) / noises) ** 2 / 2 + np.log(noises)).sum(axis=0)
    return softmax(np.log(weights + 1e-300) + fits.T, axis=1)


def _single(values: Floats) -> Floats:
    """The array as float32, without the tiny numbers that slow processors a hundredfold."""
    return np.ascontiguousarray(np.where(np.abs(values) > 1e-18, values, 0), dtype=np.float32)
