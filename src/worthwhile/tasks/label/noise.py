"""From the `accuracy` and `noise` of a label study's sources to the model of how they err."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.confusion import even_confusion
from worthwhile.beliefs.annotators.measurement import Errors
from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError
from worthwhile.tasks.settings import LabelSource


def declared_errors(
    sources: Mapping[str, LabelSource], outcomes: tuple[str, ...], origin: str
) -> dict[str, Any]:
    """Each source's confusion matrix or, for a number, its entry in `Errors`."""
    found: dict[str, Any] = {}
    for name, keys in sources.items():
        place = f"{origin}: sources.{name}"
        if outcomes and keys.noise is not None:
            raise InputError(f"{place}.noise is for numbers. For classes, give `accuracy`.")
        found[name] = (
            confusion_of(keys.accuracy, outcomes, place) if outcomes else _error_of(keys, place)
        )
    return found


def measurement_errors(declared: Sequence[tuple[float, float, bool] | None]) -> Errors:
    """None stands for a source that is only in the ledger, whose errors are learned."""
    return Errors(
        *map(np.array, zip(*(own or (np.nan, np.nan, True) for own in declared), strict=True))
    )


def _error_of(keys: LabelSource, place: str) -> tuple[float, float, bool]:
    is_learned = keys.accuracy == "learn"
    if isinstance(keys.accuracy, Mapping) or (keys.noise and not is_learned and keys.accuracy < 1):
        raise InputError(
            f"{place}: for a number, give the standard deviation of its errors as `noise`, or its "
            'correlation with the truth as `accuracy`, or accuracy = "learn".'
        )
    return np.nan if is_learned else keys.accuracy, keys.noise or np.nan, is_learned


def confusion_of(accuracy: Any, outcomes: tuple[str, ...], place: str) -> Floats | None:
    """The matrix, (true classes, answers), that `accuracy` declares, or None to learn it."""
    if accuracy == "learn":
        return None
    if not isinstance(accuracy, Mapping):
        if accuracy <= 1 / len(outcomes):
            raise InputError(
                f"{place}.accuracy is no better than a guess among {len(outcomes)} outcomes. Give "
                'the share of answers that are right, or "learn".'
            )
        return even_confusion(accuracy, len(outcomes))
    names = Names.of("outcome", outcomes, len(outcomes))
    try:
        rows = dict(zip(names.positions(accuracy).tolist(), accuracy.values(), strict=True))
        return np.array(
            [
                names.chances(rows.get(n, {}), f"The answers to {y!r}")
                for n, y in enumerate(outcomes)
            ]
        )
    except InputError as error:
        raise InputError(f"{place}.accuracy: {error}") from None
