"""How long an annotator takes over a sentence: §9.6's model, learned from recorded times."""

import numpy as np
from scipy.optimize import least_squares

from worthwhile.arrays import Floats

USUAL = np.array([3.795, 5.387, 12.57])  # seconds a word, a correction and a sentence
SPEED_SD, PART_SD, SCATTER = 0.8, 0.5, 0.4
BREAK = 10  # times the expected time


def fit_time_model(words: Floats, corrections: Floats, seconds: Floats) -> Floats:
    """The three coefficients. Times scatter by a factor, with tails so heavy (Student's, on three
    degrees of freedom) that a break of an hour counts for next to nothing.
    """
    is_timed = seconds > 0
    if not is_timed.any():
        return USUAL
    work = np.column_stack([words, corrections, np.ones(len(words))])[is_timed]
    logs = np.log(seconds[is_timed])

    def pace(z: Floats) -> Floats:
        return USUAL * np.exp(SPEED_SD * z[0] + PART_SD * z[1:])

    def misfit(z: Floats) -> Floats:
        gaps = (logs - np.log(work @ pace(z))) / SCATTER
        return np.append(np.sign(gaps) * np.sqrt(4 * np.log1p(gaps**2 / 3)), z)

    start = np.median(np.append(logs - np.log(work @ USUAL), 0)) / SPEED_SD
    found = pace(least_squares(misfit, [start, 0, 0, 0]).x)
    # That is the typical time. What is paid is the mean, though not that of the breaks.
    ratios = np.exp(logs) / (work @ found)
    return found * (ratios[ratios < BREAK].sum() + 10) / (np.sum(ratios < BREAK) + 10)
