"""What an optimize study's trials give reason to warn of."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from worthwhile.acquisition.experiments.state import Trials
from worthwhile.errors import listed, quoted
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.costs import CostCorrection

MIXTURE_TOLERANCE = 0.02
MANY_FAILURES, MANY_FAILED_SHARE = 3, 0.25


def about_mixtures(space: Space, trials: Trials) -> Iterator[str]:
    for mixture in space.mixtures:
        sums = trials.answered[:, mixture.positions].sum(axis=1)
        if len(odd := sums[np.abs(sums / mixture.total - 1) > MIXTURE_TOLERANCE]):
            yield (
                f"In {len(odd)} of the results a mixture does not add up to {mixture.total:g}: "
                f"the first comes to {odd[0]:g}. If that is a slip, `undo` them."
            )


def about_failures(trials: Trials) -> Iterator[str]:
    failed = len(trials.failed)
    if failed >= max(MANY_FAILURES, MANY_FAILED_SHARE * (run := failed + len(trials.answered))):
        yield (
            f"{failed} of {run} experiments have failed, so a setting is adopted only if it has "
            "worked or is far from them all. If you know where they fail, add a constraint."
        )


def about_costs(corrections: Mapping[str, CostCorrection]) -> list[str]:
    return [
        f"The real cost of an experiment from {quoted(name)} has lately been "
        f"{own.billed / own.count:.3g}, against a declared {own.declared / own.count:.3g}. Its "
        "quotes now allow for that. If the price has changed for good, edit its `cost`."
        for name, own in corrections.items()
        if own.is_notable
    ]


def unconfirmed(related: Sequence[str], right: str) -> str:
    """For a best setting that no right source has run."""
    return (
        f"The best setting has not been run by {quoted(right)}, so its forecast rests in part on "
        f"the word of {listed(related)}. To confirm it, run it and `add` the result."
    )
