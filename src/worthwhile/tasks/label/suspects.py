"""The answers that are likeliest to be wrong, by what checking each again is worth.

An answer that the study takes as right is compared with the forecast that the others give its row.
That forecast has learned the labellers' slips too, so their rate is estimated from the surest
forecasts and taken out of it, as in confident learning (Northcutt, Jiang and Chuang 2021).
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints

if TYPE_CHECKING:
    from worthwhile.tasks.label.state import LabelState

COLUMNS = ["item", "id", "source", "answer", "suggested", "chance_wrong", "value"]
USUAL_SLIPS, USUAL_ANSWERS = 0.03, 15  # the prior rate of slips, and the answers that it counts as
SUREST, FAR = 0.3, 3.0  # the share of forecasts that show the rate; a slip's distance, in sds


def suspects(state: "LabelState") -> pd.DataFrame:
    """A row for each standing answer about the pool, the one most worth checking first."""
    task, labels, located = state.task, state.labels, state.located("answered")
    voted = {*state.answered.tolist()} - labels.of_row.keys()
    votes = [(row, own) for row, own in located if row in voted]
    told = dict(sorted(located, key=lambda pair: pair[1].answered_at))
    right = [(row, None if row in task.reader.known else told[row]) for row in labels.of_row]
    parts = []
    if right and task.has_belief:
        parts.append(_listed(state, right, [*labels.of_row.values()], *_slips(state)))
    if votes:
        rows, answers = (
            np.array([row for row, _ in votes]),
            [task.answers.stored(r) for _, r in votes],
        )
        forecasts = state.forecasts(rows, settled=True)
        if task.answers.outcomes:
            wrong = 1 - forecasts[np.arange(len(rows)), np.array(answers, int)]
        else:  # a measurement is never exact
            wrong = np.full(len(rows), np.nan)
        gains = task.decision.take(rows).evpi(forecasts)
        parts.append(_listed(state, votes, answers, forecasts, wrong, gains))
    found = pd.concat(parts) if parts else pd.DataFrame(columns=COLUMNS)
    return found.sort_values(["value", "chance_wrong"], ascending=False).reset_index(drop=True)


def _slips(state: "LabelState") -> tuple[Floats, Floats, Floats]:
    """For each right answer: its row's forecast if it is a slip, the chance of that, and what
    knowing the truth would gain on one use of the row.
    """
    task, labels = state.task, state.labels
    rows, given = np.array([*labels.of_row]), np.array([*labels.of_row.values()])
    places = {label.row: n for n, label in enumerate(labels.inside)}
    forecasts = task.fitter.left_out(labels, np.array([places[row] for row in labels.of_row]))
    others, wrong = (_of_classes if task.answers.outcomes else _of_numbers)(forecasts, given)
    decision, sure = task.decision.take(rows), task.answers.certain(given.tolist())
    regrets = decision.evpi(others) + decision.payoff(others) - decision.realized(sure, others)
    return others, wrong, wrong * np.maximum(regrets, 0)


def _of_classes(forecasts: Floats, given: Ints) -> tuple[Floats, Floats]:
    """A slip gives any other class with the same chance."""
    (count, classes), each = forecasts.shape, np.arange(len(given))
    surest = np.argsort(-forecasts.max(axis=1))[: int(SUREST * count)]
    slips = np.sum(forecasts[surest].argmax(axis=1) != given[surest])
    rate = min((slips + USUAL_SLIPS * USUAL_ANSWERS) / (len(surest) + USUAL_ANSWERS), 0.3)
    truths = np.maximum(forecasts - rate / (classes - 1), 0.2 * forecasts) + 1e-12
    if_right, truths[each, given] = (1 - rate) * truths[each, given], 0
    if_wrong = rate / (classes - 1) * (rest := truths.sum(axis=1))
    return truths / rest[:, None], if_wrong / (if_right + if_wrong)


def _of_numbers(forecasts: Floats, given: Floats) -> tuple[Floats, Floats]:
    """A slip is a draw from a Cauchy distribution that is `FAR` times as wide as the errors."""
    scores = (given - forecasts[:, 0]) / np.maximum(forecasts[:, 1], 1e-300)
    spread = 1.4826 * np.median(np.abs(scores)) if len(scores) >= USUAL_ANSWERS else 1
    scores = np.clip(scores / (spread or 1), -1e6, 1e6)
    if_right = (1 - USUAL_SLIPS) * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    if_wrong = USUAL_SLIPS / (np.pi * FAR * (1 + (scores / FAR) ** 2))
    return forecasts, if_wrong / (if_right + if_wrong)


def _listed(
    state: "LabelState",
    pairs: list[tuple[int, Any]],
    answers: list[Any],
    forecasts: Floats,
    wrong: Floats,
    gains: Floats,
) -> pd.DataFrame:
    """`pairs` are the answers' rows and records. With locked targets, a row counts once."""
    task, rows, form = state.task, [row for row, _ in pairs], state.task.answers
    weights = task.end_use.weights[rows] if task.end_use.locked is None else 1
    suggested = forecasts[:, 0]
    if form.outcomes:
        suggested = np.where(form.certain(answers) > 0, -1, forecasts).argmax(axis=1)
    columns = (
        [task.pool.items[row] for row in rows],
        [record and record.id for _, record in pairs],
        [record and record.opening.source for _, record in pairs],
        [*map(form.spelled, answers)],
        [*map(form.spelled, suggested)],
        wrong,
        weights * gains,
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
