"""What each kind of event must hold, so that an imported ledger can be read later."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from worthwhile.io.numbers import is_finite
from worthwhile.storage.history import measured

_BOUND = re.compile(r"[<>]-?[0-9]{1,101}(\.[0-9]+)?(e-[0-9]+)?")
Check = tuple[str, Callable[[Any], bool]]
"""The dotted name of a value in an event, and a test of that value."""


def first_fault(event: dict[str, Any], kind: str, lengths: dict[int, int]) -> str | None:
    """The name of the first value that is missing or wrong in an event of a study of this `kind`.

    `lengths` has the number of words in each query so far, or 0, and gains this event's.
    """
    words = _at(event, "inputs.words")
    lengths.setdefault(event["query"], len(words) if isinstance(words, list) else 0)
    checks = _checks(event, kind, lengths)
    return next((name for name, fits in checks if not fits(_at(event, name))), None)


def _checks(event: dict[str, Any], kind: str, lengths: dict[int, int]) -> Iterator[Check]:
    def are_tags(cells: Any) -> bool:
        return _is_list(cells, lengths[event["query"]], _is_text)

    what, note = event["kind"], event.get("forecast") or {}
    yield from (("query", lambda query: isinstance(query, int)), ("cost", is_finite))
    if what in ("asked", "added"):
        yield "inputs", lambda cells: isinstance(cells, dict)
    if what == "asked":
        yield from (("source", _is_text), ("forecast.value", is_finite))
    if what == "audited":
        yield "forecast.answers", is_finite
        yield "forecast.with", lambda query: isinstance(query, int) and query in lengths
    if what == "noted":
        yield from (("forecast.note", _is_text), ("forecast.proposed", _is_text))
    if what == "told" or (what == "added" and (kind != "optimize" or "answer" in event)):
        forms = {"label": _is_label, "optimize": _are_results, "annotate": are_tags}
        yield "answer", forms[kind]
    if kind == "annotate" and what in ("asked", "added"):
        yield from (("inputs.words", are_tags), ("inputs.layer", _is_text))
    if kind == "annotate" and what == "asked":
        yield from (("inputs.tags", are_tags), ("forecast.corrections", is_finite))
        yield "forecast.pace", lambda pace: _is_list(pace, 3, is_finite)
    if "confidence" in note:
        yield "forecast.confidence", lambda own: is_finite(own) and 0 <= own <= 1
    if "draw" in note:
        yield "forecast.draw.chance", lambda chance: is_finite(chance) and 0 < chance <= 1
        yield "forecast.draw.rows", lambda rows: isinstance(rows, int) and 0 < rows < 2**62
        yield "forecast.draw.unevenness", is_finite
        yield "forecast.draw.controls", lambda own: _is_list(own, 2, is_finite)
    if "batch" in note:
        yield "forecast.batch.id", lambda own: isinstance(own, int)
        yield from (("forecast.batch.well", _is_text), ("forecast.batch.share", is_finite))
    if "control" in note:
        yield "forecast.control", is_finite
    if "probabilities" in note:
        yield "forecast.probabilities", lambda own: isinstance(own, dict) and _are_numbers(own)
    if "mean" in note or "sd" in note:
        yield from (("forecast.mean", _are_numbers), ("forecast.sd", _are_numbers))


def _at(value: Any, name: str) -> Any:
    for part in name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_label(value: Any) -> bool:
    return _is_text(value) or is_finite(value)


def _are_numbers(value: Any) -> bool:
    """A number, or one for each of several names."""
    return (
        bool(value) and all(map(is_finite, value.values()))
        if isinstance(value, dict)
        else is_finite(value)
    )


def _are_results(value: Any) -> bool:
    """Likewise, but any of them may be censored, and all but one may be missing."""

    def is_result(own: Any) -> bool:
        return is_finite(own) or (_is_text(own) and bool(_BOUND.fullmatch(own)))

    results = [*measured(value).values()] if isinstance(value, dict) else [value]
    return bool(results) and all(map(is_result, results))


def _is_list(value: Any, length: int, fits: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and len(value) == length and all(map(fits, value))
