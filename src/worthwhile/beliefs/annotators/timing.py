"""The annotation time model (§9.6): seconds are linear in a sentence's words and corrections."""

import numpy as np
from scipy.optimize import least_squares

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.constants import (
    BREAK_RATIO,
    LOG_TIME_SD,
    PART_SD,
    PRIOR_SECONDS,
    SPEED_SD,
)


def fit_time_model(words: Floats, corrections: Floats, seconds: Floats) -> Floats:
    """The seconds that a word, a correction and a sentence take, by robust regression.

    Log times scatter about the model by Student's t on three degrees of freedom, so that a break of
    an hour counts for next to nothing. The prior is log-normal about `PRIOR_SECONDS`.
    """
    is_timed = seconds > 0
    if not is_timed.any():
        return PRIOR_SECONDS
    design = np.column_stack([words, corrections, np.ones(len(words))])[is_timed]
    logs = np.log(seconds[is_timed])

    def coefficients(z: Floats) -> Floats:
        return PRIOR_SECONDS * np.exp(SPEED_SD * z[0] + PART_SD * z[1:])

    def residuals(z: Floats) -> Floats:
        gaps = (logs - np.log(design @ coefficients(z))) / LOG_TIME_SD
        return np.append(np.sign(gaps) * np.sqrt(4 * np.log1p(gaps**2 / 3)), z)

    start = np.median(np.append(logs - np.log(design @ PRIOR_SECONDS), 0)) / SPEED_SD
    found = coefficients(least_squares(residuals, [start, 0, 0, 0]).x)
    # That is the typical time. What is paid is the mean, though not that of the breaks.
    ratios = np.exp(logs) / (design @ found)
    return found * (ratios[ratios < BREAK_RATIO].sum() + 10) / (np.sum(ratios < BREAK_RATIO) + 10)
