"""The verdict, and money, in plain words."""

from functools import partial
from pathlib import Path

from worthwhile.core.stop import StopCheck
from worthwhile.study.results import Status, Verdict


def money(amount: float, unit: str) -> str:
    """$1,250 or $0.042, or 84 hours when the unit is a word. Small sums keep their digits."""
    size = abs(amount)
    if size >= 100 or abs(size - round(size)) < 1e-9 * size or size < 1e-9:
        digits = f"{size:,.0f}"
    else:
        digits = f"{size:.2f}" if size >= 0.1 else f"{size:.9f}"[: len(f"{1 / size:.0f}") + 3]
    return _with_unit("-" if amount < 0 and digits != "0" else "", digits, unit)


def exact_money(amount: float, unit: str, digits: int | None = None) -> str:
    """To the cent, or to so many `digits`. By default a whole amount has none."""
    if digits is None and (0 < abs(amount) < 0.1 or round(amount, 2) == round(amount)):
        return money(amount if abs(amount) < 0.1 else round(amount), unit)
    spelled = f"{abs(amount):,.{2 if digits is None else digits}f}"
    return _with_unit("-" if amount < 0 and float(spelled.replace(",", "")) else "", spelled, unit)


def _with_unit(sign: str, digits: str, unit: str) -> str:
    return f"{sign}{digits} {unit}" if unit[-1:].isalpha() else f"{sign}{unit}{digits}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def verdict(
    check: StopCheck, pending: int, noun: str, unit: str, is_online: bool
) -> tuple[Verdict, str]:
    """Continue while some plan pays. Otherwise pending answers could change that, so wait."""
    if check.reason is not None:
        reason = check.reason
    elif (plan := check.plan) is not None:
        gain, cost = plan.gain * plan.stretch, plan.cost * plan.stretch
        gain = float(round(gain)) if gain >= 10 and abs(gain - cost) >= 1 else gain
        subject = noun if plan.steps == 1 else counted(plan.steps, noun)
        if plan.is_batch:
            subject = f"batch, of {counted(plan.steps, noun)},"
        reason = (
            f"The next {subject} would return about {money(gain, unit)} "
            f"and cost {money(cost, unit)}."
        )
    elif check.is_exhausted:
        reason = "There is nothing left to ask about."
    else:
        reason = f"What is left of the budget does not cover another {noun}."
    if check.goes_on:
        return "continue", reason
    if pending and is_online:
        return "wait", f"{reason} Still to be told: {counted(pending, 'answer')}."
    if pending:
        return "wait", f"{reason} That may change with the {counted(pending, 'pending answer')}."
    return "stop", reason


def summary_html(status: Status) -> str:
    """The status as a notebook shows it. Users' text is escaped."""
    import jinja2  # only a notebook needs it

    text = Path(__file__).with_name("summary.html").read_text("utf-8")
    template = jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(status=status, money=partial(money, unit=status.unit))
