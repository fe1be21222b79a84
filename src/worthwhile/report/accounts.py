"""Who was paid what, in rows that add up to what was spent."""

from collections import defaultdict
from dataclasses import dataclass
from math import floor, fsum

from worthwhile.storage.history import History, Record
from worthwhile.study.results import Ability, Status
from worthwhile.study.wording import exact_money

ADDED, KNOWN = "Added from a table", "Already in the pool"


@dataclass(frozen=True)
class Account:
    """One row. `quality` says in words how its answers compare with the truth."""

    name: str
    answers: int
    paid: str
    quality: str = "–"
    seconds: float | None = None
    is_past: bool = False


def accounts(status: Status, history: History, sources: list[str]) -> tuple[list[Account], Account]:
    """A row for each of today's `sources`, each past one and what nobody gave, and their total."""
    records = defaultdict[str | None, list[Record]](list, {name: [] for name in sources})
    for record in history.records.values():
        records[record.opening.source].append(record)
    paid = [fsum(record.charged for record in own) for own in records.values()]
    digits = 4 if any(0 < own < 0.01 for own in paid) else 2
    units, rows = _apportioned([own * 10**digits for own in paid]), []
    for (name, own), amount in zip(records.items(), units, strict=True):
        count, ability = sum(r.state == "answered" for r in own), status.sources.get(name or "")
        rows.append(
            Account(
                ADDED if name is None else name,
                count,
                exact_money(amount / 10**digits, status.unit, digits),
                _quality(ability, count) if ability else "–",
                ability.seconds if ability else None,
                name is not None and name not in sources,
            )
        )
    rows.sort(key=lambda own: -own.answers)
    if (known := status.observations - sum(own.answers for own in rows)) > 0:
        rows.append(Account(KNOWN, known, exact_money(0, status.unit, digits)))
    total = exact_money(sum(units) / 10**digits, status.unit, digits)
    return rows, Account("In all", sum(own.answers for own in rows), total)


def _apportioned(amounts: list[float]) -> list[int]:
    """Whole numbers that add up to the rounded total, by the largest remainders."""
    whole = [floor(own + 1e-6) for own in amounts]
    order = sorted(range(len(whole)), key=lambda n: whole[n] - amounts[n])
    for n in order[: round(fsum(amounts)) - sum(whole)]:
        whole[n] += 1
    return whole


def _quality(own: Ability, answers: int) -> str:
    if not answers:
        return "no answers yet"
    if own.scatter:
        return f"off by {own.bias:+.3g} on average, give or take {own.scatter:.3g}"
    if own.low < own.high:
        return f"{own.accuracy:.0%} right ({own.low:.0%} to {own.high:.0%})"
    return "taken as right" if own.accuracy == 1 else f"taken as {own.accuracy:.0%} right"
