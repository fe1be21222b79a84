"""Rank queries about two classes by what each adds to a plan of many answers.

One answer changes only the decisions that are nearly tied, so its EVSI favours whatever moves those
few rows. Later answers will bring other rows to the threshold. If they spread a row's score with
the standard deviation s, a further variance v gains v / 2 times the density of that spread at the
threshold, times the kink in the payoff there. That is linear in v, so it is also quick to compute.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from worthwhile.acquisition.constants import LATER_SPREAD, MEMBERS_SHARE
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.probit import ProbitLink, moment_update
from worthwhile.core.decision import Tabular

_SCORES = np.linspace(-4.75, 4.75, 3801)  # thresholds are found on this grid of standard scores


class MarginalValues:
    """Holds what the values need of the targets, whose latents have this `mean` and `variance`.

    A target's score is the standard normal quantile of its chance of the second class.
    """

    def __init__(
        self, link: ProbitLink, mean: Floats, variance: Floats, table: Tabular, weights: Floats
    ) -> None:
        self._link, fits = link, link.fits
        sds = np.sqrt(1 + variance[fits] / link.inverse_temperatures[:, None] ** 2)
        chances = link.by_member(mean, variance)[..., 1]
        scores = ndtri(link.weights @ chances)
        by_member = link.weights[:, None] * _density(ndtri(chances)) / sds
        slopes = np.eye(len(mean))[:, fits] @ by_member / _density(scores)
        spread = LATER_SPREAD * (slopes * np.sqrt(variance)).sum(axis=0) + 1e-3
        thresholds, kinks = _kinks(table)
        near = _density((thresholds[:, None] - scores) / spread) / spread
        gains = weights * (kinks * _density(thresholds) @ near) / 2
        self._unit = float(gains.max(initial=0)) or 1.0
        root = np.sqrt(gains / self._unit) * (gains > 1e-12 * self._unit)
        self._by_latent = (root * slopes).astype(np.float32)
        differences = (chances - link.weights @ chances) / _density(scores)
        self._by_member = (MEMBERS_SHARE * root * differences).astype(np.float32)

    def __call__(self, covariance: Floats, mean: Floats, variance: Floats, own: Ints) -> Floats:
        """Each query's value on the targets other than its `own`.

        `covariance` is (latents, queries, targets), and is overwritten. `mean` and `variance` are
        those of the queries' latents.
        """
        link = self._link
        joint = link.weights[:, None, None] * link.by_member(mean, variance)
        no, yes = chances = joint.sum(axis=0).T
        members = joint.T / chances[:, :, None]
        steps = moment_update(mean, variance, 1.0)[0] - moment_update(mean, variance, -1.0)[0]
        covariance *= self._by_latent[:, None]
        gaps = np.einsum("lq,lqt->qt", steps.astype(np.float32), covariance)
        gaps += (members[1] - members[0]).astype(np.float32) @ self._by_member
        gaps[np.flatnonzero(own >= 0), own[own >= 0]] = 0
        return self._unit * no * yes * np.einsum("qt,qt->q", gaps, gaps)


def _kinks(table: Tabular) -> tuple[Floats, Floats]:
    """The scores at which the best action changes, and how much the payoff's slope rises there."""
    slopes = table.payoffs[:, 1] - table.payoffs[:, 0]
    best = (table.payoffs[:, 0] + ndtr(_SCORES)[:, None] * slopes).argmax(axis=1)
    changes = np.flatnonzero(np.diff(best))
    return (_SCORES[changes] + _SCORES[changes + 1]) / 2, np.diff(slopes[best])[changes].clip(0)


def _density(scores: Floats) -> Floats:
    return np.exp(-0.5 * scores**2) / np.sqrt(2 * np.pi)
