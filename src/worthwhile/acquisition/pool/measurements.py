"""The value of one more measurement of a number, by each source about each item.

It gains three things: a better decision about its item, better forecasts of other rows, and a
better idea of the sources' biases, which shift all forecasts together.
"""

from typing import cast

import numpy as np

from worthwhile.acquisition.pool.normal import shifted
from worthwhile.acquisition.pool.source_values import BestSources, Stakes, diminished
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.items import Items
from worthwhile.beliefs.annotators.measurement import MeasurementModel
from worthwhile.core.decision import CHANCES, Decision, NormalGains
from worthwhile.core.policy import returns

TARGETS = 1000


class MeasurementValues:
    """See `SourceValues`."""

    def __init__(self, items: Items, stakes: Stakes, repeats: Flags) -> None:
        self._items, self._stakes, self._sources = items, stakes, len(repeats)
        self._model = cast(MeasurementModel, items.model)
        self._level_gain = self._gain_of_level()

    def values(self, items: Ints) -> Floats:
        gains, _, information = self._effects(items)
        return gains + self._level_gain * information / (1 + information)

    def best(self, items: Ints, prices: Floats, reach: float) -> BestSources:
        gains, resolved, information = self._effects(items)
        every, is_open = np.arange(len(items)), np.isfinite(prices)
        costs, shares = np.where(is_open, prices, 1), information / (1 + information)
        # The first pass finds the few answers that show the level. The second chooses without them.
        for _ in range(2):
            values = gains + self._level_gain * shares
            merits = returns(values + 1e-12 * resolved, costs)
            source = np.where(is_open, merits, -1).argmax(axis=1)
            chosen = every, source
            left = diminished(information[chosen], merits[chosen], 0 * source)
            shares = shares * np.minimum(1, left / np.maximum(shares[chosen], 1e-300))[:, None]
        value = gains[chosen] + self._level_gain * left
        return BestSources(source, value, value, resolved[chosen])

    def _effects(self, items: Ints) -> tuple[Floats, Floats, Floats]:
        """An answer's gain, the variance that it resolves, and its information about the level.

        Each is (items, sources). The information is its precision over what is known already.
        """
        model, stakes, sources = self._model, self._stakes, np.arange(self._sources)
        posterior = model.given_biases(self._items.priors)
        variance, loadings = posterior.variance[items], posterior.loadings[items].toarray()
        noise = variance[:, None] + model.scatters[sources] ** 2
        resolved = variance[:, None] ** 2 / noise
        gains = stakes.per_variance[items, None] * resolved

        # The answer's residual also moves with the level and the biases.
        moved, biases = loadings @ model.covariance, 1 + sources
        own = (moved * loadings).sum(axis=1, keepdims=True)
        whole = noise + own + 2 * moved[:, biases] + model.covariance[biases, biases]
        learned = (moved[:, :1] + model.covariance[0, biases]) ** 2 / whole
        usual = loadings[:, :1] * model.known_level
        learned = np.maximum(learned - usual**2 / (noise + usual * loadings[:, :1]), 0)
        share = np.minimum(learned / (model.level_variance or np.inf), 0.999)

        if stakes.weights[items].any():
            forecasts = self._items.posteriors[items]
            total = model.variances(forecasts)[:, None]
            allowed = usual * loadings[:, :1]  # for the level, in the belief's forecast already
            covariance = variance[:, None] + own - allowed + moved[:, biases]
            explained = covariance**2 / (whole - allowed) / total
            decided = _gains(stakes.decision.take(items), forecasts, explained.clip(0, 1).T)
            gains += stakes.weights[items, None] * decided.T
        return gains, resolved, share / (1 - share)

    def _gain_of_level(self) -> float:
        """What the targets would gain if the error that they share were known."""
        variance = self._model.level_variance
        if self._stakes.targets is None or not variance or not len(self._stakes.targets[2]):
            return 0.0
        decision, priors, weights = self._stakes.targets
        some = np.arange(0, len(weights), -(-len(weights) // TARGETS))
        forecasts = self._items.alone(priors[some]).posteriors
        shares = np.minimum(variance / self._model.variances(forecasts), 1)
        gains = _gains(decision.take(some), forecasts, shares[None])[0]
        return float(weights[some] @ gains) * len(weights) / len(some)


def _gains(decision: Decision, forecasts: Floats, shares: Floats) -> Floats:
    """What each row gains from an answer that explains these `shares`, (cases, rows), of it."""
    if isinstance(decision, NormalGains):
        return decision.gains(forecasts)(shares)
    actions = decision.decide(forecasts)
    regrets = [
        [decision.payoff(after) - decision.payoff_of(actions, after) for after in cases]
        for cases in (shifted(forecasts, forecasts[:, 1] * np.sqrt(own)) for own in shares)
    ]
    return CHANCES @ np.maximum(regrets, 0)
