"""Passive sampling (§6.4)."""

from worthwhile.acquisition.pool.screening import Screening
from worthwhile.arrays import Floats


def scores(screening: Screening) -> Floats:
    return screening.rng.random(len(screening.state.queries))
