"""Audits: rows drawn at random, and an interval for their mean payoff that needs no belief."""

from collections.abc import Container

import numpy as np
from scipy.special import stdtrit

from worthwhile.acquisition.active_inference import Draws
from worthwhile.acquisition.constants import MISSED_TERMS
from worthwhile.arrays import Floats, log_sum_exp

_STAKES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])


def draw_audit(
    prices: Floats, chosen: Container[int], count: int, money: float, rng: np.random.Generator
) -> dict[int, int]:
    """Draw rows until `count` of them need a new query, or the next one does not fit in `money`.

    Rows that the study has `chosen` before are the hard ones, so they are drawn like any other. But
    they have their answers already, and alone would make the audit look bad. So each row drawn is
    mapped to a new row, itself or the next, whose answer it waits for.
    """
    drawn: dict[int, int] = {}
    waiting, last = [], None
    for row in rng.permutation(len(prices)).tolist():
        if row in chosen:
            waiting.append(row)
        elif np.isfinite(prices[row]):
            money -= prices[row]
            if money < 0:  # going on to a cheaper row would bias the sample
                break
            drawn |= dict.fromkeys([*waiting, row], row)
            waiting, last, count = [], row, count - 1
            if not count:
                break
    return drawn if last is None else drawn | dict.fromkeys(waiting, last)


def mean_interval(
    sample: Floats, low: float, high: float, confidence: float
) -> tuple[float, float]:
    """An interval for the mean of payoffs that lie from `low` to `high`, and Student's if they are
    not bounded.

    It is found by betting (Waudby-Smith and Ramdas 2024): a mean is ruled out once a gambler who
    bets against it has grown rich. That is unlikely ever to happen to the true mean, so it
    stays valid however often it is looked at while the sample grows.
    """
    if not np.isfinite(high - low):
        error = sample.std(ddof=1) / np.sqrt(len(sample))
        reach = stdtrit(len(sample) - 1, (1 + confidence) / 2) * error
        return max(low, sample.mean() - reach), min(high, sample.mean() + reach)
    if high <= low:
        return low, high
    scaled, miss = np.clip((sample - low) / (high - low), 0, 1), (1 - confidence) / 2
    return (
        low + (high - low) * _lower_bound(scaled, miss),
        high - (high - low) * _lower_bound(1 - scaled, miss),
    )


def fixed_size_interval(
    sample: Floats, controls: Floats, low: float, high: float, confidence: float
) -> tuple[float, float]:
    """A narrower interval for the same mean, if the sample's size did not depend on what it showed.

    It is that of an estimate (active_inference.py), with rows drawn at equal chances.
    """
    ones, missed = np.ones(len(sample)), MISSED_TERMS * (high - low)
    totals, controls = np.column_stack([sample, ones]), np.column_stack([controls, 0 * ones])
    draws = Draws(totals, controls, ones, missed if np.isfinite(missed) else 0.0)
    least, most = np.clip(draws.interval(confidence), low, high)
    return float(least), float(most)


def _lower_bound(sample: Floats, miss: float) -> float:
    from scipy.optimize import brentq  # loading it would cost every command 0.2 s

    def excess_wealth(mean: float) -> float:
        growth = np.log1p(_STAKES[:, None] * (sample / mean - 1)).sum(axis=1)
        return float(log_sum_exp(growth) - np.log(len(_STAKES) / miss))

    least = 1e-12
    return 0.0 if excess_wealth(least) <= 0 else float(brentq(excess_wealth, least, 1))
