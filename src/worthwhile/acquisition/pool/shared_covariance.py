"""Values about classes whose scores share one covariance, at a cost that their number leaves alone.

An answer at row q explains the share ρ of the variance of an answer at target t, where ρ is their
squared correlation. It is taken to gain that share of the target's EVPI, scaled by how unsure the
answer is:

    value(q) = gain × gini(q) × Σ_t weight(t) × EVPI(t) × ρ(q, t)

This is the query's part in the gain of a plan of many answers, and not the EVSI of one answer
alone, which changes few decisions. It does not depend on what the answers turn out to be, so one
simulated run stands for all.
"""

import numpy as np

from worthwhile.acquisition import constants
from worthwhile.acquisition.pool.estimator import Effort, Estimator, preview
from worthwhile.acquisition.pool.probit_sweep import downdate
from worthwhile.acquisition.pool.state import PoolState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import diagnostics_of


class SharedCovarianceEstimator(Estimator):
    """Holds the covariance of each row that can be asked with the targets and with those rows."""

    @staticmethod
    def serves(state: PoolState) -> bool:
        return diagnostics_of(state.belief).shares_covariance

    @staticmethod
    def effort(state: PoolState) -> Effort:
        return Effort(
            pairs=2**20,
            queries=1024,
            shortlist=192,
            runs=1,
            horizon=10,
            narrows=True,
            forecast_factor=6,
        )

    def values(self) -> Floats:
        state, first, count = self._state, self._first, self._count
        between, own = self._covariance[0, :, :first], self._own[:count]
        stakes = (self._weights[0] * self._evpi / self._variance[:first]).astype(float)
        unit = stakes.max(initial=0) or 1.0
        squares = between * between
        squares[np.flatnonzero(own >= 0), own[own >= 0]] = 0
        taught = unit * (squares @ (stakes / unit).astype(np.float32)).astype(float)
        values = self._gain * self._gini[:count] * taught / self._variance[first : first + count]
        values += state.settles[state.queries.rows] * self._own_evpi[:count]
        return np.broadcast_to(values, (len(self._weights), count))

    def _start(self, runs: int) -> None:
        state, first = self._state, self._first
        rows = np.append(state.targets, self._asked)
        shift, columns = preview(state, rows)
        chances = shift.link.probabilities(shift.mean[:, columns], shift.variance[:, columns])
        self._evpi, self._own_evpi = np.split(state.decision.take(rows).evpi(chances), [first])
        gini = 1 - np.einsum("rc,rc->r", chances[first:], chances[first:])
        self._gini, self._noise, self._answers = (
            np.maximum(gini, 0),
            shift.link.noise,
            shift.link.answers,
        )
        self._variance = shift.variance[0, columns] + self._noise
        self._covariance = shift.covariance(columns)(columns[first:])

    def _forget_pending(self) -> None:
        self._covariance = np.ascontiguousarray(self._covariance[:, : self._count])

    def _condition(self, picks: Ints) -> None:
        """What an answer gains on a row is no longer to be gained there."""
        first, pick = self._first, picks[0]
        along = self._covariance[:, pick] / np.sqrt(self._variance[first + pick])
        left = np.maximum(1 - self._gain * self._gini[pick] * along[0] ** 2 / self._variance, 0)
        self._evpi, self._own_evpi = self._evpi * left[:first], self._own_evpi * left[first:]
        self._variance = np.maximum(self._variance - along[0] ** 2, self._noise)
        asked = np.ascontiguousarray(along[:, first : first + self._covariance.shape[1]])
        downdate(self._covariance, asked, along)
        self._answers += 1

    @property
    def _gain(self) -> float:
        classes, first = len(self._state.belief.outcomes), constants.FIRST_GAIN
        halfway = constants.GAIN_ANSWERS + constants.CLASS_GAIN_ANSWERS * classes
        return first + (constants.LAST_GAIN - first) * self._answers / (self._answers + halfway)
