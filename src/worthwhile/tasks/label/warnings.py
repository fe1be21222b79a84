"""Reasons not to trust a label study's figures, as sentences."""

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.core.decision import Decision
from worthwhile.errors import listed
from worthwhile.storage.history import History
from worthwhile.tasks.label.labels import LabelReader, Labels
from worthwhile.tasks.slips import FAR, LEAST_SEEN

ANSWERS_TO_MISS_AN_OUTCOME = 10
RECENT, CHECKED_ROWS = 20, 200  # answers whose forecasts are scored; rows whose EVPI is looked at


def about_the_answers(labels: Labels, reader: LabelReader, known: str | None) -> list[str]:
    found, seen = [], set(labels.seen)
    unseen = [name for n, name in enumerate(reader.answers.outcomes) if n not in seen]
    if unseen and labels.count >= ANSWERS_TO_MISS_AN_OUTCOME:
        found.append(
            f"No answer so far is {listed(unseen)}, so the model cannot recognise that. If you "
            "know of such rows, `add` a few."
        )
    if labels.overruled:
        found.append(
            f"The pool's column {known!r} overrules the answers to {listed(labels.overruled)}."
        )
    return found


def about_the_payoffs(
    decision: Decision, forecasts: Floats, weights: Floats, payoff: float
) -> list[str]:
    """A warning if no value of a number would change any action."""
    rows = np.flatnonzero((weights > 0) & (forecasts[:, 1] > 0))[:CHECKED_ROWS]
    if decision.outcomes or not len(rows):
        return []
    if decision.take(rows).evpi(forecasts[rows]).max() > 1e-9 * abs(payoff) / weights.sum():
        return []
    return [
        "One action pays most whatever the outcome may be, so no label can help. Check the payoffs."
    ]


def about_the_numbers(
    labels: Labels, history: History, reader: LabelReader, fallible: set[str]
) -> list[str]:
    """A warning about an outlier, or else about right answers that missed their forecasts."""
    return _outliers(labels, history, reader) or _misses(history, reader, fallible)


def _outliers(labels: Labels, history: History, reader: LabelReader) -> list[str]:
    answered = history.having("answered")
    told = [*map(reader.answers.stored, answered)]
    seen = np.array([*reader.known.values(), *told] if labels.items else labels.seen)
    if len(seen) < LEAST_SEEN:
        return []
    gaps = np.abs(seen - np.median(seen))
    if not gaps.max() > FAR * np.quantile(gaps, 0.75) > 0:
        return []
    odd = seen[gaps.argmax()]
    where = answered[told.index(odd)].id if odd in told else "in the `known` column"
    return [
        f"The answer {odd:g} ({where}) is far from the "
        "others, and widens every forecast. If it is a slip, correct it, by `undo` if told. "
        "If such answers are real, tell logarithms."
    ]


def _misses(history: History, reader: LabelReader, fallible: set[str]) -> list[str]:
    scores = np.abs(
        [
            (reader.answers.stored(record) - note["mean"]) / note["sd"]
            for record in history.having("answered")
            if record.opening.source not in fallible
            and (note := record.opening.forecast or {}).get("sd")
            and record.was_forecast_with_scale
        ][-RECENT:]
    )
    if not len(scores) or (size := np.sqrt(np.mean(scores**2))) < 1.5 + 2 / np.sqrt(len(scores)):
        return []
    return [
        f"Recent answers missed their forecasts by {size:,.1f} times what was expected, so do not "
        "trust the values or the stop. Check the answers' unit, and any `expert_sd`, `noise` or "
        "`start_from` under [belief]."
    ]
