"""A study's status in plain words."""

import math
from collections.abc import Mapping
from typing import Any

from worthwhile.study.results import Ability, Status
from worthwhile.study.wording import counted, exact_money, money
from worthwhile.tasks.base import Audit

SHOWN_INPUTS, SHOWN_SOURCES, SHOWN_OPTIONS = 30, 20, 4


def headline(status: Status) -> str:
    return f"{status.verdict.capitalize()}. {status.reason}"


def why_nothing_asked(status: Status) -> list[str]:
    if status.verdict == "continue":
        start = "Nothing can be asked as requested, though the study as a whole should continue."
        return [start, *([status.reason] if status.kind == "optimize" else [])]
    warnings = (f"Warning: {warning}" for warning in status.warnings)
    return [headline(status), *conclusion_lines(status), *warnings]


def status_lines(status: Status) -> list[str]:
    unit = status.unit
    budget = "" if status.budget is None else f" of {money(status.budget, unit)}"
    reserved = f", with {money(status.reserved, unit)} reserved" if status.pending else ""
    return [
        headline(status),
        "",
        f"Answers          {status.observations:,}",
        f"Pending          {status.pending:,}{reserved}",
        f"Spent            {exact_money(status.spent, unit)}{budget}",
        *(_payoff_lines(status) if has_payoff(status) else []),
        *_details(status),
        *(f"Warning: {warning}" for warning in status.warnings),
    ]


def has_payoff(status: Status) -> bool:
    """An estimate that is wanted within a half-width has none."""
    return status.conclusion is None or "expected_payoff" in status.conclusion


def conclusion_lines(status: Status) -> list[str]:
    """The estimate with its interval, or the option to take and its rivals."""
    if (found := status.conclusion) is None:
        return []
    if "estimate" not in found:
        best, chance = found["action"], found["chance_best"]
        ranked = sorted(status.classes.items(), key=lambda entry: -entry[1])
        rivals = [f"{name} {own:.0%}" for name, own in ranked if own >= 0.005 and name != best]
        rest = f" Other chances: {', '.join(rivals[:SHOWN_OPTIONS])}." if rivals else ""
        return [f"Take {best}, whose chance of being best is {chance:.0%}.{rest}"]
    estimate, low, high = (found[name] for name in ("estimate", "low", "high"))
    if estimate is None:
        return ["No row is known to count toward the estimate yet."]
    if low is None or high is None:
        return [f"The estimate is {estimate:.4g}. It has too few labels for an interval."]
    digits = max(0, 1 - math.floor(math.log10(high - low))) + 1 if high > low else 4
    estimate, low, high = (f"{own:,.{digits}f}" for own in (estimate, low, high))
    return [f"The estimate is {estimate} ({100 * found['level']:g}% interval {low} to {high})."]


def _payoff_lines(status: Status) -> list[str]:
    unit = status.unit
    low, high = money(status.payoff_low, unit), money(status.payoff_high, unit)
    net, gain = money(status.net_gain, unit), money(status.gain, unit)
    net += f": a gain of {gain}, less what was spent"
    return [
        f"Before           {money(status.baseline_payoff, unit)} with nothing bought, "
        "judging by what is known today",
        f"Expected payoff  {money(status.expected_payoff, unit)} over all uses, "
        f"by the model's estimate (90% interval {low} to {high})",
        *([f"Net of spend     {net}"] if status.observations or status.spent else []),
        *([] if status.earned is None else [f"Earned so far    {money(status.earned, unit)}"]),
    ]


def adoption_lines(row: Mapping[str, Any], unit: str) -> list[str]:
    """The one row that `decide` gives in an optimize study."""
    paid, low, high = (
        money(row[n], unit) for n in ("expected_payoff", "payoff_low", "payoff_high")
    )
    if not row["adopt"]:
        return [f"Keep the fallback, which pays {paid}. No setting is expected to pay more."]
    names = list(row)
    inputs, results = (
        names[: names.index("expected_payoff")],
        names[names.index("payoff_high") + 1 : -2],
    )
    return [
        f"Adopt {spelled({name: row[name] for name in inputs})}",
        f"It is expected to pay {paid} (90% interval {low} to {high}).",
        *(
            f"{mean.removesuffix('_mean')}: {row[mean]:.5g} ± {row[sd]:.2g}"
            for mean, sd in zip(results[::2], results[1::2], strict=True)
        ),
        *([] if row["tried"] else ["This setting has not been tried."]),
    ]


def spelled(x: Mapping[str, Any]) -> str:
    """A row's inputs, or a setting, on one line."""
    shown = [f"{name}={'' if cell is None else cell}" for name, cell in x.items()]
    rest = f", and {len(shown) - SHOWN_INPUTS} more" if len(shown) > SHOWN_INPUTS else ""
    return ", ".join(shown[:SHOWN_INPUTS]) + rest


def pre_tagged(x: Mapping[str, Any]) -> str:
    return " ".join(f"{word}/{tag}" for word, tag in zip(x["words"], x["tags"], strict=True))


def _details(status: Status) -> list[str]:
    if status.kind == "optimize":
        has_related = any(own.scatter for own in status.sources.values())
        return _best_lines(status) + (_source_lines(status) if has_related else [])
    if status.conclusion:
        return ["", *conclusion_lines(status)]
    if status.accuracy is not None:
        return [f"Words right      {status.accuracy:.1%}, expected", *_source_lines(status)]
    are_right = [own.accuracy == 1 for own in status.sources.values()]
    sources = [] if all(are_right) else _source_lines(status)
    return sources + (audit_lines(status.audit, status) if status.audit or any(are_right) else [])


def _source_lines(status: Status) -> list[str]:
    ranked = sorted(status.sources.items(), key=lambda entry: -entry[1].answers)
    lines, width = [""], max(16, *(len(name) for name, _ in ranked[:SHOWN_SOURCES]))
    for name, own in ranked[:SHOWN_SOURCES]:
        timing = "" if own.seconds is None else f", typically in {own.seconds:,.0f} s"
        answers = f", {counted(own.answers, 'answer')}" if own.answers or not own.scatter else ""
        lines.append(f"{name:<{width}} {_errors(own)}{answers}{timing}")
    if len(ranked) > SHOWN_SOURCES:
        lines.append(f"And {len(ranked) - SHOWN_SOURCES:,} more sources, which --json lists.")
    return lines


def _errors(own: Ability) -> str:
    if own.scatter == 0:
        return "taken as right"
    if own.scatter is not None:
        return f"bias {own.bias:+.3g}, scatter {own.scatter:.3g}, correlation {own.accuracy:.2f}"
    basis = f"90% interval {own.low:.1%} to {own.high:.1%}" if own.low < own.high else "as declared"
    return f"{own.accuracy:.1%} right ({basis})"


def _best_lines(status: Status) -> list[str]:
    best = "none: the fallback pays more" if status.setting is None else spelled(status.setting)
    ranked = sorted(status.classes.items(), key=lambda entry: -entry[1])
    classes = ", ".join(f"{name} {chance:.1%}" for name, chance in ranked)
    return [f"Best setting     {best}", *([f"Classes          {classes}"] if classes else [])]


def audit_lines(audit: Audit | None, status: Status) -> list[str]:
    if audit is None:
        return [
            "",
            "No audit yet. `ask --audit` draws rows at random, to check the model's estimate.",
        ]
    paid, low, high, forecast = (
        money(amount, status.unit)
        for amount in (audit.payoff, audit.low, audit.high, audit.forecast)
    )
    fewest, most = audit.answers
    fixed = " to ".join(money(own, status.unit) for own in (audit.fixed_low, audit.fixed_high))
    answers = counted(most, "answer") if fewest == most else f"{fewest:,} to {most:,} answers"
    lines = [
        "",
        f"Audit: on {counted(audit.rows, 'random row')}, a decision paid {paid} on average "
        f"({audit.confidence:.0%} interval {low} to {high}).",
        f"If that number of rows was fixed in advance, the interval is {fixed}.",
        f"Those decisions rested on {answers}, and the model expected {forecast} of each.",
    ]
    if audit.forecast > audit.high:
        lines.append("The model expected too much. Trust the audit over its figures.")
    return lines
