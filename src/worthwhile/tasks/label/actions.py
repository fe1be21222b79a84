"""What a decision does on forecasts, and what that pays, whichever form it has."""

from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.state import Decision
from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable


def act(decision: Decision, forecasts: Floats, draws: Floats) -> tuple[Any, Floats, dict[str, Any]]:
    """Each row's action, its expected payoff, and under a mixed strategy each action's chance.

    `draws` are uniform, one for each row.
    """
    if not isinstance(decision, PayoffTable):
        return *decision.decide(forecasts), {}
    chances, names = decision.chances(forecasts), decision.actions
    taken = np.minimum((chances.cumsum(axis=1) <= draws[:, None]).sum(axis=1), len(names) - 1)
    shown = {f"chance_{name}": p for name, p in zip(names, chances.T, strict=True)}
    is_mixed = decision.strategy == "mixed"
    return np.take(names, taken), decision.payoff(forecasts), shown if is_mixed else {}


def paid(decision: Decision, forecasts: Floats, truths: Floats) -> Floats:
    """What acting on `forecasts` pays on average, if `truths` are the right forecasts."""
    if isinstance(decision, PayoffTable):
        return (decision.chances(forecasts) * decision.expected(truths)).sum(axis=1)
    return decision.payoff_of(decision.decide(forecasts)[0], truths)


def regrets(decision: Decision, actions: Any, truths: Floats) -> Floats:
    """What `actions` pay less than the best ones under `truths`."""
    if not isinstance(decision, PayoffTable):
        return decision.payoff(truths) - decision.payoff_of(actions, truths)
    payoffs, taken = decision.expected(truths), pd.Index(decision.actions).get_indexer(actions)
    return payoffs.max(axis=1) - payoffs[np.arange(len(taken)), taken]
