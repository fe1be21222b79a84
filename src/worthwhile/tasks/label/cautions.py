"""Reasons not to trust a label study's figures, as sentences."""

from typing import Any

import numpy as np

from worthwhile.errors import listed
from worthwhile.storage.history import History
from worthwhile.tasks.label.labels import LabelBook, Labels
from worthwhile.tasks.slips import FAR, LEAST_SEEN

ANSWERS_TO_MISS_AN_OUTCOME = 10
RECENT = 20  # answers scored
MOST_STRAY = 0.3


def about_the_belief(belief: Any, labels: Labels, history: History, book: LabelBook) -> list[str]:
    if belief.outcomes:
        if getattr(belief, "stray", 0) <= MOST_STRAY or labels.count < ANSWERS_TO_MISS_AN_OUTCOME:
            return []
        return [
            "The answers do not follow the clouds that the rows form, so the mixture suits this "
            "table badly. Remove `model` under [belief]: no answer is lost."
        ]
    if not getattr(belief, "has_scale", True):
        return [
            "Too few answers have differed, so the forecasts and the expected payoff rest on a "
            "guess at the outcome's scale. Give the plausible outcomes as `range` under [belief]."
        ]
    return _outliers(labels, history, book) or _misses(history, book)


def about_the_answers(labels: Labels, book: LabelBook, known: str | None) -> list[str]:
    found, seen = [], set(labels.seen)
    unseen = [name for n, name in enumerate(book.answers.outcomes) if n not in seen]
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


def _outliers(labels: Labels, history: History, book: LabelBook) -> list[str]:
    seen = np.array(labels.seen)
    if len(seen) < LEAST_SEEN:
        return []
    gaps = np.abs(seen - np.median(seen))
    if not gaps.max() > FAR * np.quantile(gaps, 0.75) > 0:
        return []
    odd = seen[gaps.argmax()]
    ids = [r.id for r in history.having("answered") if book.answers.stored(r) == odd]
    return [
        f"The answer {odd:g} ({ids[0] if ids else 'in the `known` column'}) is far from the "
        "others, and widens every forecast. If it is a slip, correct it, by `undo` if told. "
        "If such answers are real, tell logarithms."
    ]


def _misses(history: History, book: LabelBook) -> list[str]:
    """A query with no value was asked before there was a scale, so its forecast was a guess."""
    scores = np.abs(
        [
            (book.answers.stored(record) - forecast["mean"]) / forecast["sd"]
            for record in history.having("answered")
            if (forecast := record.opening.forecast or {}).get("sd") and forecast["value"]
        ][-RECENT:]
    )
    if not len(scores) or (size := np.sqrt(np.mean(scores**2))) < 1.5 + 2 / np.sqrt(len(scores)):
        return []
    return [
        f"Recent answers missed their forecasts by {size:,.1f} times what was expected, so do not "
        "trust the values or the stop. Check the answers' unit, and any `expert_sd`, `noise` or "
        "`start_from` under [belief]."
    ]
