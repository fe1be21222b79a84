"""From what a function, a program or a chat model returned to the ledger."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from worthwhile.core.source import Query
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.numbers import LARGEST
from worthwhile.sources.replies import Answer, Failure
from worthwhile.study.arguments import amount_of, confidence_of
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.base import Entry


def record(study: Study, query: Query, result: Any, seconds: float) -> Answer | Failure:
    """Tell the result, or fail the query. In a label study, what is no label is a failure.

    A mistake in what came with an answer is raised only once the answer itself is recorded.
    """
    engine, is_label = engine_of(study), study.kind == "label"
    reply, mistake = _reply(study, result)
    with engine.locked() as ledger:
        own = ledger.latest.find(query.id)
    if is_label and isinstance(reply, Answer):
        try:
            reply = replace(reply, value=engine.task.entry(own, Entry(reply.value), "").answer)
        except InputError:
            what = "an outcome" if engine.task.answer_columns["answer"] else "a number"
            reply = Failure(f"{quoted(reply.value)} is not {what}", reply.cost)
    if not is_label and isinstance(reply, Answer) and _has_diverged(reply.value):
        reply = Failure(f"it diverged, to {quoted(reply.value)}", reply.cost)
    # A query that was undone and has been run again was really paid for twice.
    paid = own.charged - own.batch.get("share", 0)
    cost = None if reply.cost is None else reply.cost + (own.state == "undone") * paid
    if isinstance(reply, Failure):
        study.fail(query.id, cost=cost)
    else:
        took = (reply.seconds or seconds) if is_label else None
        study.tell(query.id, reply.value, cost=cost, seconds=took, confidence=reply.confidence)
    if mistake:
        raise InputError(f"{query.id} is recorded, but not all that came with it. {mistake}")
    return reply


def _has_diverged(result: Any) -> bool:
    """Whether a result is infinite or vast, or none of its outcomes is a number at all."""
    cells = [*result.values()] if isinstance(result, Mapping) else [result]
    if isinstance(result, str):
        cells = re.findall(r"[=:]\s*([^\s,;}]+)", result) or cells
    numbers = []
    for cell in cells:
        with suppress(TypeError, ValueError):
            numbers.append(
                math.inf if isinstance(cell, int) and abs(cell) > LARGEST else float(cell)
            )
    is_void = len(numbers) == len(cells) > 0 and all(map(math.isnan, numbers))
    return is_void or any(abs(own) > LARGEST for own in numbers)


def _reply(study: Study, result: Any) -> tuple[Answer | Failure, str]:
    """The result, which may be a mapping with an `answer` or that as JSON, and any mistake."""
    if isinstance(result, Answer | Failure):
        return result, ""
    fields = result
    if isinstance(result, str) and result.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = json.loads(result)
    settings: Any = engine_of(study).settings
    is_outcome = study.kind == "optimize" and "answer" in settings.belief.outcomes
    if not isinstance(fields, Mapping) or "answer" not in fields or is_outcome:
        fields = {"answer": result}
    checks: dict[str, Callable[[Any], float | None]] = {"cost": amount_of}
    if study.kind == "label":
        checks["confidence"] = confidence_of
    found, mistake = {}, ""
    for name in fields.keys() - {"answer"}:
        try:
            if name not in checks:
                raise InputError(f"Beside 'answer' it takes {listed(checks)}, not {quoted(name)}.")
            found[name] = checks[name](fields[name])
        except InputError as error:
            mistake = str(error)
    if fields["answer"] is None:
        return Failure("it gave no answer", found.get("cost")), mistake
    return Answer(fields["answer"], found.get("confidence"), found.get("cost")), mistake
