"""Reasons not to trust a label study's figures, as sentences."""

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.crowd import CrowdModel
from worthwhile.core.decision import Decision
from worthwhile.errors import listed, quoted
from worthwhile.storage.history import History
from worthwhile.tasks.label.labels import LabelReader, Labels
from worthwhile.tasks.slips import FAR, LEAST_SEEN

ANSWERS_TO_MISS_AN_OUTCOME = 10
RECENT, CHECKED_ROWS = 20, 200  # answers whose forecasts are scored; rows whose EVPI is looked at


def about_the_answers(
    labels: Labels, reader: LabelReader, known: str | None, knows_names: bool
) -> list[str]:
    """If the belief `knows_names`, it can recognise an outcome that no answer has had."""
    found, seen = [], set(labels.seen)
    unseen = [name for n, name in enumerate(reader.answers.outcomes) if n not in seen]
    enough = max(ANSWERS_TO_MISS_AN_OUTCOME, len(reader.answers.outcomes))
    if unseen and labels.count >= enough and not knows_names:
        found.append(
            f"No answer so far is {listed(unseen)}, so the model cannot recognise that. If you "
            "know of such rows, `add` a few."
        )
    if labels.overruled:
        found.append(
            f"The pool's column {known!r} overrules the answers to {listed(labels.overruled)}."
        )
    if labels.items and isinstance(crowd := labels.items.model, CrowdModel):
        mend = "Put them in the `known` column, or `add` them with no source."
        found += [f"{warning} {mend}" for warning in crowd.warnings(labels.items.priors)]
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


def about_the_numbers(labels: Labels, history: History, reader: LabelReader) -> list[str]:
    """A warning about an outlier, or else about a source, or else about missed forecasts."""
    answered, votes = history.having("answered"), labels.items and labels.items.model.votes
    fallible = {labels.sources[n] for n in np.unique(votes.source)} if votes else set()
    groups: dict[str | None, list[tuple[float, str]]] = {
        None: [(y, "in the `known` column") for y in reader.known.values()]
    }
    for record in answered:
        source = record.opening.source if record.opening.source in fallible else None
        if record.id not in labels.overruled:
            groups.setdefault(source, []).append((reader.answers.stored(record), record.id))
    found = [warning for own in groups.values() for warning in _outliers(own)]
    return found or _about_the_sources(labels) or _misses(history, reader, fallible)


def _outliers(answers: list[tuple[float, str]]) -> list[str]:
    """Each answer comes with where it is to be found."""
    seen = np.array([y for y, _ in answers])
    if len(seen) < LEAST_SEEN:
        return []
    gaps = np.abs(seen - np.median(seen))
    if not gaps.max() > FAR * np.quantile(gaps, 0.75) > 0:
        return []
    odd, where = answers[gaps.argmax()]
    return [
        f"The answer {odd:g} ({where}) is far from the others, and widens every forecast. If it is "
        "a slip, correct it, by `undo` if told. If such answers are real, tell logarithms."
    ]


def _about_the_sources(labels: Labels) -> list[str]:
    """Warnings about fallible sources whose answers contradict the model of their errors."""
    if (items := labels.items) is None:
        return []
    votes, found = items.model.votes, []
    truths = np.where(items.priors[:, 1] == 0, items.priors[:, 0], np.nan)[votes.item]
    for n, (*_, bias, scatter) in enumerate(items.model.abilities()):
        is_own, name = votes.source == n, quoted(labels.sources[n])
        answers = pd.Series(votes.label[is_own])
        errors = (answers - bias - truths[is_own]).dropna()
        repeats = answers.groupby(votes.item[is_own]).agg(["size", "nunique"]).query("size > 1")
        if len(answers) >= LEAST_SEEN and answers.nunique() == 1:
            found.append(
                f"Every answer from {name} is the same, and the figures rest on them. "
                "If it is stuck, `undo` them."
            )
        elif len(repeats) >= LEAST_SEEN and (repeats["nunique"] == 1).all():
            found.append(
                f"{name} has given the same answer whenever it was asked again, yet each counts as "
                "new evidence. Remove its `repeats`, and `undo` the repeated answers."
            )
        elif len(errors) and _is_too_large(
            size := np.sqrt(np.mean(errors**2)) / scatter, len(errors)
        ):
            found.append(
                f"On the rows whose number is known, {name} is off by {size:,.1f} times what "
                "was expected, so do not trust the figures. Replace its `noise` or `accuracy` with "
                'accuracy = "learn".'
            )
    return found


def _is_too_large(root_mean_square: float, count: int) -> bool:
    """Whether so many standard scores are too large to be chance."""
    return bool(root_mean_square >= 1.5 + 2 / np.sqrt(count))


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
    if not len(scores) or not _is_too_large(size := np.sqrt(np.mean(scores**2)), len(scores)):
        return []
    return [
        f"Recent answers missed their forecasts by {size:,.1f} times what was expected, so do not "
        "trust the values or the stop. Check the answers' unit, and any `expert_sd`, `noise` or "
        "`start_from` under [belief]."
    ]
