"""Policies rank a pool's queries. Each is a module here with `scores(screening)`, highest first.

`evsi` is the product's own. The rest are baselines: their queries are valued, and their stop is
judged, in the same way, but by following their ranking.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.core.decision import Decision

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The part of a `Screening` that needs no belief, which is all that most baselines read."""

    forecasts: Floats
    decision: Decision
    rng: np.random.Generator


def load_policy(name: str) -> Callable[[Any], Floats]:
    return importlib.import_module(f"{__name__}.{name}").scores
