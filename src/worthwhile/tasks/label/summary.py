"""What a label study reports: its payoff with an interval, its baseline, and its warnings."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from worthwhile.acquisition.pool.interval import DecidedRows, belief_variance
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.core.decision import CHANCES, SCORES
from worthwhile.tasks.base import NO_SCALE, Summary
from worthwhile.tasks.label import warnings
from worthwhile.tasks.label.audit import audit_result

if TYPE_CHECKING:
    from worthwhile.tasks.label.state import LabelState

LITTLE_EXPLAINED, ANSWERS_TO_JUDGE_INPUTS = 0.05, 15
MOST_SETTLED_CELLS = 2**21  # rows × outcomes


def summarise(state: "LabelState") -> Summary:
    task, labels, use = state.task, state.labels, state.task.end_use
    rows, factors, is_answered = _end_use(state)
    positions = state.first_target + rows
    decided = DecidedRows(
        task.decision.take(positions),
        state.end_use_forecasts(positions),
        use.weights[rows],
        factors,
        task.settings.decision.uses,
    )
    payoff, variance = decided.expected_payoff, _votes_variance(state, decided)
    if task.has_belief:
        belief, x = state.belief, state.x
        variance += belief_variance(decided, belief, x, positions, ~is_answered, labels.count)
    low, high = decided.interval(variance)
    found = state.warnings() + warnings.about_the_answers(
        labels, task.reader, task.pool.known, state.diagnostics.knows_names
    )
    found += _about_the_inputs(state, decided, is_answered)
    found += warnings.about_the_payoffs(decided.decision, decided.forecasts, decided.totals, payoff)
    abilities = labels.items.model.abilities().tolist() if labels.items else []
    return Summary(
        labels.count,
        payoff,
        found,
        audit_result(state),
        abilities=dict(zip(labels.sources, abilities, strict=True)),
        no_forecast=None if state.diagnostics.has_scale else NO_SCALE,
        payoff_low=low,
        payoff_high=high,
        baseline_payoff=_baseline(state, decided, positions),
    )


def _end_use(state: "LabelState") -> tuple[Ints, Floats, Flags]:
    """Targets that stand for the whole end use, how many each stands for, and which are settled.

    A settled row stands for itself, unless there are too many to hold each one's forecast.
    """
    rows, factors = state.task.subsample.targets, state.task.subsample.factors
    if not state.task.end_use.answers_settle:
        return rows, factors, np.zeros(len(rows), bool)
    is_open = ~np.isin(rows, state.answered)
    cells = len(state.answered) * len(state.task.answers.outcomes)
    settled = state.answered[:: 1 + cells // MOST_SETTLED_CELLS]
    rows, each = np.append(rows[is_open], settled), len(state.answered) / max(1, len(settled))
    factors = np.append(factors[is_open], np.full(len(settled), each))
    return rows, factors, np.arange(len(rows)) >= is_open.sum()


def _baseline(state: "LabelState", decided: DecidedRows, positions: Ints) -> float:
    """The better of the best constant action and the prior's decisions, by today's forecasts."""
    payoffs = [decided.payoff_on(decided.pooled())]
    if state.task.has_belief:
        payoffs.append(decided.payoff_on(state.task.fitter.prior_forecasts(positions)))
    return max(payoffs)


def _votes_variance(state: "LabelState", decided: DecidedRows) -> float:
    """The variance that is added by what is not known of how often the votes mislead.

    One shift in the log odds of being wrong scales every row's expected loss, as far as a guess's.
    So it moves the rows that rest on votes, or on a belief that learned from them, together.
    """
    items = state.labels.items
    if items is None or not items.log_odds_sd:
        return 0.0
    guess = 1 - 1 / decided.forecasts.shape[1]
    wrong = ((1 - decided.forecasts.max(axis=1)) / guess).clip(1e-12, 1 - 1e-12)
    losses = [
        decided.evpi @ (expit(logit(wrong) + score * items.log_odds_sd) / wrong) for score in SCORES
    ]
    return float(CHANCES @ (np.array(losses) - decided.evpi.sum()) ** 2)


def _about_the_inputs(state: "LabelState", decided: DecidedRows, is_answered: Flags) -> list[str]:
    is_open = np.flatnonzero(~is_answered)
    if not state.task.has_belief or min(state.labels.count, len(is_open)) < ANSWERS_TO_JUDGE_INPUTS:
        return []
    if len({label.answer for label in state.labels.inside + state.labels.outside}) < 2:
        return []
    forecasts, ones = decided.forecasts[is_open], np.ones(len(is_open))
    share = DecidedRows(decided.decision, forecasts, ones, ones, None).explained_share()
    if share >= LITTLE_EXPLAINED:
        return []
    return [
        "So far the inputs seem to say little about the outcome: they explain under "
        f"{LITTLE_EXPLAINED:.0%} of its variance, so most rows get much the same forecast. Better "
        "columns may help more than more labels."
    ]
