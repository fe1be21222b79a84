"""Query by committee: the row on whose answer draws from the belief disagree most (§6.7)."""

from typing import Any

import numpy as np
from scipy.special import entr

from worthwhile.acquisition.pool.screening import Screening
from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.shift import NormalLink, Shifting
from worthwhile.core.belief import Reweighting
from worthwhile.errors import WorthwhileError

MEMBERS = 15


def scores(screening: Screening) -> Floats:
    belief, x, rows = screening.state.belief, screening.state.x, screening.state.queries.rows
    parts = blocks(len(rows), MEMBERS * max(4, len(belief.outcomes)) * 16)
    return np.concatenate([_disagreement(belief, x.take(rows[p]), screening.rng) for p in parts])


def _disagreement(belief: Any, x: Any, rng: np.random.Generator) -> Floats:
    """The entropy of the members' votes, or the variance of their numbers."""
    if isinstance(belief, Reweighting):
        votes = belief.hypotheses(x).argmax(axis=2)
    elif isinstance(belief, Shifting):
        shift = belief.gaussian_shift(x)
        if isinstance(shift.link, NormalLink):
            return shift.variance[0]
        noise = rng.standard_normal((MEMBERS, *shift.mean.shape))
        members = shift.mean + noise * np.sqrt(shift.variance)
        votes = shift.link.probabilities(members, np.zeros_like(members)).argmax(axis=2)
    else:
        raise WorthwhileError('The policy "committee" cannot draw members from this belief.')
    return entr((votes[..., None] == np.arange(votes.max() + 1)).mean(axis=0)).sum(axis=1)
