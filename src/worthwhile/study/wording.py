"""The verdict, and money, in plain words."""

from worthwhile.study.results import Verdict
from worthwhile.tasks.base import Assessment


def money(amount: float, unit: str) -> str:
    """$1,250 or $0.042, or 84 hours when the unit is a word. Small sums keep their digits."""
    size = abs(amount)
    if size >= 100 or abs(size - round(size)) < 1e-9 * size or size < 1e-9:
        digits = f"{size:,.0f}"
    else:
        digits = f"{size:.2f}" if size >= 0.1 else f"{size:.9f}"[: len(f"{1 / size:.0f}") + 3]
    sign = "-" if amount < 0 and digits != "0" else ""
    return f"{sign}{digits} {unit}" if unit[-1:].isalpha() else f"{sign}{unit}{digits}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def verdict(found: Assessment, pending: int, noun: str, unit: str) -> tuple[Verdict, str]:
    """Continue while some plan pays. Otherwise pending answers could change that, so wait."""
    plan = found.plan
    if found.forced is not None:
        reason = found.forced[1]
    elif plan is not None:
        gain, cost = plan.gain * plan.stretch, plan.cost * plan.stretch
        gain = float(round(gain)) if gain >= 10 and abs(gain - cost) >= 1 else gain
        subject = noun if plan.steps == 1 else counted(plan.steps, noun)
        reason = (
            f"The next {subject} would return about {money(gain, unit)} "
            f"and cost {money(cost, unit)}."
        )
    elif found.affordable:
        reason = "There is nothing left to ask about."
    else:
        reason = f"What is left of the budget does not cover another {noun}."
    if found.forced[0] if found.forced else plan is not None and plan.pays:
        return "continue", reason
    if pending and found.earned is not None:
        return "wait", f"{reason} Still to be told: {counted(pending, 'answer')}."
    if pending:
        return "wait", f"{reason} That may change with the {counted(pending, 'pending answer')}."
    return "stop", reason
