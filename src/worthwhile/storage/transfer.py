"""A ledger as JSON Lines: a header, and then an event a line."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from worthwhile.errors import InputError, quoted
from worthwhile.io.files import MEGABYTE, read_text, replacing
from worthwhile.storage.event_shapes import first_fault
from worthwhile.storage.history import Event, History
from worthwhile.storage.ledger import FORMAT, Ledger

MAX_BYTES = 2048 * MEGABYTE
_MARK = "worthwhile_ledger"


def is_export(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def lines(events: Sequence[Event], kind: str) -> str:
    rows = ({name: own for name, own in vars(e).items() if own is not None} for e in events)
    header = {_MARK: FORMAT, "kind": kind, "events": len(events)}
    return "".join(f"{json.dumps(row)}\n" for row in (header, *rows))


def write(path: Path, events: Sequence[Event], kind: str) -> None:
    """Over nothing but an earlier export of the same ledger."""
    if path.exists() and (earlier := _read(path, kind)) != events[: len(earlier)]:
        raise InputError(f"{path} holds events that this ledger lacks. Name another file.")
    with replacing(path) as draft:
        draft.write_text(lines(events, kind), encoding="utf-8")


def load(path: Path, ledger: Ledger, kind: str) -> int:
    events, own = _read(path, kind), ledger.events()

    def rest(history: History) -> list[Event]:
        if history.length != len(own) or own[: len(events)] != events[: len(own)]:
            raise InputError(f"{ledger.name} holds other events than {path}. Use a new ledger.")
        return events[len(own) :]

    return len(ledger.write(rest))


def _read(path: Path, kind: str) -> list[Event]:
    text = read_text(path, MAX_BYTES)
    numbered = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    try:
        header = json.loads(numbered[0][1])
        version, theirs, count = int(header[_MARK]), header["kind"], int(header["events"])
    except (IndexError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{path}: this is not a ledger that `export` wrote.") from None
    if version > FORMAT:
        raise InputError(f"{path}: the ledger has format {version}. Upgrade Worthwhile.")
    if theirs != kind:
        raise InputError(f"{path}: the ledger is of kind {quoted(theirs)}, not {quoted(kind)}.")
    events, opened, reader, words = [], 0, TypeAdapter(Event), dict[int, int]()
    for number, line in numbered[1:]:
        try:
            event = reader.validate_json(line)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InputError(
                f"{path}, line {number}: {'.'.join(map(str, error['loc']))} {error['msg']}."
            ) from None
        if not math.isfinite(event.time + event.cost + (event.seconds or 0)):
            raise InputError(f"{path}, line {number}: a time or a cost is not a finite number.")
        if lacking := first_fault(json.loads(line), kind, words):
            raise InputError(
                f"{path}, line {number}: {lacking} is missing, or is not as `export` wrote it."
            )
        opened += (opens := event.kind in ("asked", "added"))
        if not (event.query == opened if opens else 0 < event.query <= opened):
            raise InputError(f"{path}, line {number}: q{event.query} cannot be {event.kind} here.")
        events.append(event)
    if len(events) != count:
        raise InputError(f"{path}: it should have {count} events, and has {len(events)}.")
    return events
