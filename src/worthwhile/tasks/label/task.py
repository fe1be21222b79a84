"""A label study's settings, assembled into its pool, its belief, its decision and its sources."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from worthwhile.acquisition.pool.policies import NAMES
from worthwhile.arrays import Floats, threads_for
from worthwhile.core.decision import Decision
from worthwhile.core.policy import policy_name
from worthwhile.core.problem import Budget
from worthwhile.errors import InputError, WorthwhileError, warn
from worthwhile.io.columns import Conventions
from worthwhile.io.numbers import is_finite
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.asking import Request
from worthwhile.tasks.base import FAILED, NOUNS, Addition, Entry
from worthwhile.tasks.label.additions import additions
from worthwhile.tasks.label.answers import Answers, Classes, Numbers
from worthwhile.tasks.label.audit import audit_events
from worthwhile.tasks.label.chats import chat_model
from worthwhile.tasks.label.choosing import ChoiceState, OptionPayoffs
from worthwhile.tasks.label.end_use import end_use
from worthwhile.tasks.label.estimating import EstimateState
from worthwhile.tasks.label.goals import Choice, Mean, goal_of, row_decision
from worthwhile.tasks.label.labels import LabelReader, Labels
from worthwhile.tasks.label.moments import MomentForecaster
from worthwhile.tasks.label.outcomes import listed_outcomes
from worthwhile.tasks.label.payoffs import decision_of, on_rows
from worthwhile.tasks.label.posterior import BeliefFitter
from worthwhile.tasks.label.priors import Prior
from worthwhile.tasks.label.state import LabelState
from worthwhile.tasks.label.subsample import Subsample, sizes_for
from worthwhile.tasks.label.votes import VoteReader
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.renaming import final_names
from worthwhile.tasks.settings import LabelSettings
from worthwhile.tasks.slips import number_slips
from worthwhile.tasks.sources import sources_of

if TYPE_CHECKING:
    from worthwhile.tasks.label.outside import TargetSample

MOST_CONFUSIONS = 10**7  # cells in the confusion matrices of all the sources


class LabelTask:
    """See `Task` in tasks/base.py. Messages about the settings name `origin`.

    The rows of `fitter.x` and of `decision` are the pool's, and then any locked targets. `prices`
    is (sources, the pool's rows). Without `has_belief`, rows tell nothing about each other.
    """

    noun, space, max_batch = NOUNS["label"], None, 1000

    def __init__(self, settings: LabelSettings, origin: str, cache: Cache | None = None) -> None:
        self.settings, self._origin = settings, origin
        self.policy = policy_name(settings.policy, NAMES, origin)
        self.conventions = Conventions(settings.data.decimal, encoding=settings.data.encoding)
        self.pool = pool = Pool(settings.data, cache, _predicted_classes(settings))

        listed, place = settings.decision.outcomes, f"{origin}: decision.outcomes"
        self.descriptions = {} if listed is None else listed_outcomes(listed, place)
        names = [*self.descriptions]
        if _is_about_the_pool(settings):
            decision = row_decision(names, origin)
        else:
            decision = decision_of(settings.decision, names, pool, origin)
        renamed = final_names(settings.decision.renamed, decision.outcomes, origin)
        prior = Prior(
            settings,
            pool,
            decision.outcomes,
            origin,
            cache or Cache(),
            self.descriptions,
            renamed,
        )
        if settings.data.show is None:  # a labeller who sees the model's answer leans toward it
            pool.show = [name for name in pool.show if name not in prior.model_columns]
        decision, self.plausible = decision.ordered(prior.outcomes), prior.range
        self.goal = goal_of(settings, decision.outcomes, pool, origin)
        self.has_prediction = bool(prior.model_columns)
        self.answers: Answers = (
            Classes(decision.outcomes, renamed) if decision.outcomes else Numbers(self.conventions)
        )
        self.answer_columns = {"answer": [*decision.outcomes]}
        self.reader = LabelReader(pool, self.answers, prior.half_life)

        self.end_use = use = end_use(settings, pool, prior.half_life is not None, origin)
        self.targets = pool.table if use.locked is None else use.locked
        tables = [pool.table] if use.inputs is None else [pool.table, self.targets]
        self.decision = on_rows(decision, pool, *tables)
        self._sizes = sizes_for(prior.is_least_squares, len(prior.outcomes), use.answers_settle)
        self.fitter = BeliefFitter(prior, pool, use.inputs, self._sizes.whole)
        self.target_sample: TargetSample | None = None  # shared by the offers under one belief
        doubts = [note for term in self.goal.terms for note in term.notes][:3] if self.goal else []
        warn(*doubts)
        self.notes = (*pool.notes, *self.targets.notes, *doubts)

        self.sources = sources_of(settings.sources, pool.formula, origin)
        self.prices = self.sources.quotes(pool.by_name(pool.table))
        self.chats = {
            name: chat_model(
                keys.chat, pool, self.answers, self.descriptions, f"{origin}: sources.{name}.chat"
            )
            for name, keys in settings.sources.items()
            if keys.chat
        }
        cells = len(self.sources) * len(decision.outcomes) ** 2
        if cells > MOST_CONFUSIONS and not self.sources.are_right.all():
            raise InputError(
                f"{origin}: with {len(decision.outcomes):,} outcomes and a source that can be "
                f"wrong, the limit is {MOST_CONFUSIONS // len(decision.outcomes) ** 2:,} sources."
            )
        if self.goal and (prior.half_life or not self.sources.are_right.any()):
            raise InputError(
                f"{origin}: a decision for the whole pool needs a source that is always right, "
                "and a belief with no `half_life`."
            )
        if isinstance(self.goal, Mean) and not self.moments.counts.any():
            raise InputError(f"{origin}: decision.importance is 0 for every row that could count.")
        is_crowd = decision.outcomes and use.answers_settle and not self.sources.are_right.all()
        self.has_belief = bool(pool.kinds or settings.belief or self.goal or not is_crowd)
        if self.policy == "committee" and not self.has_belief:
            raise InputError(f'{origin}: the policy "committee" needs a pool that has inputs.')
        right = {name for name, source in self.sources.items() if source.is_right}
        fitter = self.fitter if self.has_belief else None
        self._votes = VoteReader(self.reader, settings.sources, right, fitter, origin)

    def state(self, history: History, now: float, money: float) -> LabelState:
        states = {Mean: EstimateState, Choice: ChoiceState, type(None): LabelState}
        return states[type(self.goal)](self, history, now, money)

    def require_rows(self, what: str) -> None:
        """Refuse the call or argument `what`, unless each row has a decision of its own."""
        if self.goal:
            raise WorthwhileError(
                f"`{what}` is for a study that decides each row, and this one makes one decision "
                "for its whole pool."
            )

    def audit(self, request: Request) -> list[Event]:
        if isinstance(self.goal, Mean):  # its rows are drawn at random anyway
            return replace(request, force=True).plan()
        self.require_rows("audit")
        state = self.state(request.history, request.now, request.money)
        with threads_for(state.size):
            return audit_events(state, request)

    def labels(self, history: History, now: float) -> Labels:
        return self._votes.read(history, now)

    def is_right(self, record: Record) -> bool:
        """Whether the record's answer stands as right, and is not a vote."""
        return self._votes.is_right(record)

    def budget(self, history: History, money: float) -> Budget:
        if (most := self.settings.max_labels) is None:
            return Budget(money)
        live = history.having("pending", "answered", "failed", "undone")
        asked = sum(record.opening.kind == "asked" for record in live)
        return Budget(
            money, max(0, most - asked), f"The study has reached its limit of {most:,} labels."
        )

    @cached_property
    def subsample(self) -> Subsample:
        """It favours cheap rows and, where an answer settles its row, those that matter most."""
        use, prices = self.end_use, self.prices.min(axis=0)
        sizes = 1 + use.weights / (use.weights.mean() or 1) if use.answers_settle else 1
        prices = np.where(np.isfinite(prices), prices, 0)
        promise = (sizes / (prices / (prices.mean() or 1) + 0.01)) ** 2
        is_whole = not (self.fitter.is_lazy and self.has_belief)
        return Subsample(use.weights, promise, self.settings.seed, is_whole, self._sizes)

    @cached_property
    def moments(self) -> MomentForecaster:
        weights, classes = self.importance(self.pool.table), len(self.answers.outcomes)
        return MomentForecaster(cast(Mean, self.goal), weights, self.fitter, classes)

    @cached_property
    def option_payoffs(self) -> OptionPayoffs:
        return OptionPayoffs(self)

    @cached_property
    def asking(self) -> Floats | None:
        """See `PoolState`."""
        if not self.end_use.answers_settle:
            return None
        prices = self.prices[self.sources.are_right].min(axis=0, initial=np.inf)
        return prices / np.maximum(self.end_use.weights, 1e-100)

    def decision_on(self, table: Table) -> Decision:
        return on_rows(self.decision, self.pool, table)

    def importance(self, table: Table) -> Floats:
        place = f"{self._origin}: decision.importance"
        return self.pool.amounts(self.settings.decision.importance, place, table)

    def current(self, event: Event) -> Event:
        return self.answers.current(event)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Addition]:
        return [*additions(self.pool, self.reader, history, frame, cost, now, self.sources)]

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: a label is about its row, so it takes no `at`.")
        return Entry(self.answers.spelled(self.answers.read(typed.answer, place)))

    def slips(self, history: History, record: Record, typed: Entry) -> list[str]:
        if self.answers.outcomes or typed.answer is FAILED:
            return []
        seen = [own.answer for own in history.having("answered") if is_finite(own.answer)]
        value = self.answers.read(typed.answer, record.id)
        return number_slips("The answer", value, self.plausible, seen)

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        replies = self.answers.replies(table, table.column("answer", "the answers"))
        return [Entry(replies[row]) if row in replies else None for row in range(len(table))]

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        pool, rows = self.pool, self.reader.locator.rows(history, records)
        return [
            (None, dict(own.opening.inputs or {}))
            if row is None
            else (pool.items[row], pool.x(row))
            for own, row in zip(records, rows, strict=True)
        ]

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        locator = self.reader.locator
        pairs = zip(locator.rows(history, records), records, strict=True)
        return [locator.id_of(own) if row is None else self.pool.items[row] for row, own in pairs]


def _is_about_the_pool(settings: LabelSettings) -> bool:
    return settings.decision.estimate is not None or settings.decision.choose is not None


def _predicted_classes(settings: LabelSettings) -> str | None:
    """The column of a model's predictions, if the study is plainly about classes."""
    keys, belief = settings.decision, settings.belief
    column = belief.get("prediction") if isinstance(belief, Mapping) else None
    rows = keys.payoff.values() if isinstance(keys.payoff, Mapping) else ()
    is_own = isinstance(keys.payoff, Decision) and bool(keys.payoff.outcomes)
    is_classes = (
        is_own
        or any(isinstance(own, Mapping) for own in rows)
        or keys.scenarios
        or keys.outcomes is not None
    )
    return column if is_classes and isinstance(column, str) else None
