"""The confidences that sources state with their votes, as evidence for the crowd's calibration.

A stated confidence is not a probability, so only its rank among its source's others counts. The
rank's normal score (van der Waerden's) times a learned slope is added to the log odds of the class
that was voted for. A source that always states the same confidence has scores of 0.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.annotators.items import Votes

MOST_SLOPES = 4  # the busiest sources have one each, and the others share the last
LOWEST_SCORE = -1.6  # so that, before any check, no vote counts against its own class


def stated_evidence(
    votes: Votes, is_learned: Flags, weights: Floats, classes: int
) -> Floats | None:
    """The sum of the votes' scores times their `weights`: (items, classes, slopes).

    It is None unless a source that `is_learned` has stated a confidence.
    """
    if votes.confidence is None:
        return None
    some = np.flatnonzero(is_learned[votes.source] & ~np.isnan(votes.confidence))
    if not len(some):
        return None
    sources, counts = votes.source[some], np.bincount(votes.source[some])
    ranks = pd.Series(votes.confidence[some]).groupby(sources).rank().to_numpy()
    scores = ndtri(ranks / (counts[sources] + 1)).clip(LOWEST_SCORE)
    slopes = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), MOST_SLOPES - 1)[sources]
    found = np.zeros((votes.items, classes, slopes.max() + 1))
    np.add.at(found, (votes.item[some], votes.label[some], slopes), weights[some] * scores)
    return found
