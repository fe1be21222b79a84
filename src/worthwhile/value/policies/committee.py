"""Query by committee: the row on whose class draws from the belief disagree most (§6.7)."""

import numpy as np
from scipy.special import entr

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.shift import Shifting
from worthwhile.errors import WorthwhileError
from worthwhile.value.survey import Survey

MEMBERS = 15


def scores(survey: Survey) -> Floats:
    belief, x, rows = survey.situation.belief, survey.situation.x, survey.situation.candidates
    if not isinstance(belief, Shifting):
        raise WorthwhileError('The policy "committee" needs the default belief, to draw members.')
    disagreement = []
    for part in blocks(len(rows), MEMBERS * len(belief.outcomes) * 16):
        shift = belief.gaussian_shift(x.take(rows[part]))
        noise = survey.rng.standard_normal((MEMBERS, *shift.mean.shape))
        members = shift.mean + noise * np.sqrt(shift.variance)
        votes = shift.link.probabilities(members, np.zeros_like(members)).argmax(axis=2)
        shares = (votes[..., None] == np.arange(len(belief.outcomes))).mean(axis=0)
        disagreement.append(entr(shares).sum(axis=1))
    return np.concatenate(disagreement)
