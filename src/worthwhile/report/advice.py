"""What the owner should do now, and what the figures stand for, in words that need no manual."""

from dataclasses import dataclass
from typing import Any

from worthwhile.report.status import has_payoff
from worthwhile.study.results import Status
from worthwhile.study.wording import counted

PLACEHOLDERS = (
    "The study file still has the payoffs that `init` made up, so the amounts here are not yours. "
    "Put in your own or, if they are right, delete its comment about placeholders."
)


@dataclass(frozen=True)
class Advice:
    """A `title` and a `sentence`. `step` is "prices", "link", "wait" or "download"."""

    step: str
    title: str
    sentence: str


def advice(status: Status, noun: str, has_placeholders: bool = False) -> Advice:
    """A `noun` is what one query is called."""
    is_fresh = not (
        status.spent or status.pending or any(s.answers for s in status.sources.values())
    )
    worth = "worth buying" if has_payoff(status) and status.earned is None else "needed"
    if has_placeholders and is_fresh:
        return Advice(
            "prices",
            "First, put in your own prices",
            "The amounts in this study are placeholders. Say what a wrong decision costs you and "
            f"what one {noun} costs, since those decide when to stop.",
        )
    if status.verdict == "continue" and is_fresh:
        return Advice("link", f"Start: get the first {noun}s", f"They are {worth}. {status.reason}")
    if status.verdict == "continue":
        return Advice("link", "Keep going", f"More {noun}s are {worth}. {status.reason}")
    if status.verdict == "wait":
        out = counted(status.pending, noun)
        return Advice("wait", f"Wait for the {out} still out", status.reason)
    return Advice("download", _at_the_stop(status), status.reason)


def _at_the_stop(status: Status) -> str:
    if status.earned is not None:
        return "The trials are over"
    if status.kind == "optimize":
        return (
            "Stop, and adopt this setting" if status.setting else "Stop, and keep today's process"
        )
    if status.conclusion:
        action = status.conclusion.get("action")
        return f"Stop, and choose “{action}”" if action else "Stop, and use this estimate"
    return f"Stop, and download the {'corpus' if status.kind == 'annotate' else 'decisions'}"


def end_use(settings: Any) -> str:
    """What the payoff is added up over, to follow the word "over"."""
    if settings.kind == "annotate":
        return "the whole corpus"
    decision = settings.decision
    if settings.kind == "optimize":
        if decision.horizon:
            return f"all {counted(decision.horizon, 'trial')}"
        return "one use of the setting" if decision.uses == 1 else f"{decision.uses:,.0f} uses"
    if decision.uses is not None:
        return f"{decision.uses:,.0f} future decisions"
    return "all the rows to be decided" if settings.data.targets is not None else "all the rows"
