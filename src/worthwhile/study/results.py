"""What a study hands back."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Literal

from worthwhile.core.source import Query
from worthwhile.storage.history import History
from worthwhile.tasks.base import Audit, Summary

Verdict = Literal["continue", "stop", "wait"]


@dataclass(frozen=True)
class Told:
    """How many of a sheet's answers were `new`, how many `repeated`, and how many left `blank`.

    `moved` are the queries whose row on the sheet has other inputs than were asked for.
    """

    new: int
    repeated: int
    blank: int
    moved: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ability:
    """The share of a source's answers that are right, with its 90% interval, how many `answers` it
    has given, and the median `seconds` of those that were timed.

    Where a source can be wrong about a number, `accuracy` is its correlation with the truth. Its
    errors then have the mean `bias` and the standard deviation `scatter`.
    """

    accuracy: float
    low: float
    high: float
    answers: int
    seconds: float | None
    bias: float | None = None
    scatter: float | None = None


@dataclass(frozen=True)
class Status:
    """Where a study stands.

    `expected_payoff` is for the whole end use and gross of `spent`. `payoff_low` to `payoff_high`
    is a 90% interval for what today's decisions will really pay, and `baseline_payoff` is what the
    end use would pay with nothing bought, as judged by today's belief. `reserved` is the price of
    the `pending` queries. `audit` is None until a row drawn by `ask(audit=True)` has been answered.

    In an optimize study `setting` is the one to adopt, or None if the fallback pays more, and
    `classes` is each declared function class's probability, where there are several. In an on-line
    one, `earned` is the part of `expected_payoff` that its trials have already brought in. In an
    annotate study, `accuracy` is the share of the corpus's words that are expected to be right.

    Where one decision is made for the whole pool, `conclusion` is the row that `decide` gives, with
    an estimate's `level`. For a choice, `classes` is each option's chance of being best.
    """

    verdict: Verdict
    reason: str
    observations: int
    pending: int
    spent: float
    expected_payoff: float
    reserved: float
    budget: float | None
    unit: str
    audit: Audit | None
    warnings: tuple[str, ...]
    kind: str = "label"
    setting: dict[str, Any] | None = field(default=None, hash=False)
    classes: dict[str, float] = field(default_factory=dict, hash=False)
    earned: float | None = None
    sources: dict[str, Ability] = field(default_factory=dict, hash=False)
    accuracy: float | None = None
    payoff_low: float = math.nan
    payoff_high: float = math.nan
    baseline_payoff: float = math.nan
    conclusion: dict[str, Any] | None = field(default=None, hash=False)

    @property
    def gain(self) -> float:
        """What the answers so far have added to the expected payoff."""
        return self.expected_payoff - self.baseline_payoff

    @property
    def net_gain(self) -> float:
        """That gain, less what was spent."""
        return self.gain - self.spent


def abilities(names: Iterable[str], history: History, found: Summary) -> dict[str, Ability]:
    times: dict[str, list[float | None]] = {name: [] for name in [*names, *found.abilities]}
    for record in history.having("answered"):
        times.get(record.opening.source or "", []).append(record.seconds)
    timed = {name: [each for each in own if each is not None] for name, own in times.items()}
    return {
        name: Ability(
            accuracy, low, high, len(own), median(timed[name]) if timed[name] else None, *errors
        )
        for name, own in times.items()
        for accuracy, low, high, *errors in [found.abilities.get(name, [1.0] * 3)]
    }


@dataclass(frozen=True)
class Offer:
    """What to do with a row that has come by: get its `query` answered or, if that is None, take
    the `action`, which is expected to pay `expected_payoff`.

    An answer's `value` is what it gains on this row and on later ones, and `cost` is its price.
    `action_for(answer)` is the action to take once the answer has come.
    """

    query: Query | None
    action: Any
    expected_payoff: float
    value: float
    cost: float
    action_for: Callable[[Any], Any] = field(repr=False, compare=False)
