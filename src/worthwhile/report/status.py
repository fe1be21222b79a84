"""A study's status in plain words."""

from worthwhile.jobs.base import Audit
from worthwhile.study.results import Status
from worthwhile.study.wording import counted, money


def headline(status: Status) -> str:
    return f"{status.verdict.capitalize()}. {status.reason}"


def why_nothing_asked(status: Status) -> str:
    if status.verdict == "continue":
        return "Nothing can be asked as requested, though the study as a whole should continue."
    return headline(status)


def status_lines(status: Status) -> list[str]:
    unit = status.unit
    budget = "" if status.budget is None else f" of {money(status.budget, unit)}"
    reserved = f", with {money(status.reserved, unit)} reserved" if status.pending else ""
    return [
        headline(status),
        "",
        f"Answers          {status.observations:,}",
        f"Pending          {status.pending:,}{reserved}",
        f"Spent            {money(status.spent, unit)}{budget}",
        f"Expected payoff  {money(status.expected_payoff, unit)} over the whole end use, "
        "by the model's own account",
        "",
        *_audit_lines(status.audit, status),
        *(f"Warning: {warning}" for warning in status.warnings),
    ]


def _audit_lines(audit: Audit | None, status: Status) -> list[str]:
    if audit is None:
        return ["No audit yet. `ask --audit` draws rows at random, to check the model's account."]
    paid, low, high, forecast = (
        money(amount, status.unit)
        for amount in (audit.payoff, audit.low, audit.high, audit.forecast)
    )
    fewest, most = audit.answers
    answers = counted(most, "answer") if fewest == most else f"{fewest:,} to {most:,} answers"
    lines = [
        f"Audit: on {counted(audit.rows, 'random row')}, a decision paid {paid} on average "
        f"({audit.confidence:.0%} interval {low} to {high}).",
        f"Those decisions rested on {answers}, and the model expected {forecast} of them.",
    ]
    if audit.forecast > audit.high:
        lines.append("The model was too hopeful. Trust the audit over its figures.")
    return lines
