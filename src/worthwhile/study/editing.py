"""The money in a study file, as fields that can be edited without touching the rest of its text."""

import codecs
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import plain, text
from worthwhile.io.files import replacing
from worthwhile.io.numbers import read_number, readings

Key = tuple[str | int, ...]
MOST_FIELDS = 500
_STAKES = {
    "mistake": "What one wrong decision costs",
    "error_cost": "What one wrong tag costs",
    "payoff": "What one use pays",
    "loss": "What an error of one unit costs",
    "choose": "What a row pays",
    "scenarios": "Scenario",
    "parts": "How much more a tag matters",
    "fallback": "What one use of today's process pays",
    "within": "Wanted within, plus or minus",
    "uses": "How many times the result will be used",
}
_PRICES = {"cost": "Price", "batch_cost": "Price of a plate"}


@dataclass(frozen=True)
class Field:
    """One number or formula at this `key`. If it `is_optional`, a blank removes it."""

    key: Key
    group: str
    label: str
    value: str
    is_optional: bool = False

    def __post_init__(self) -> None:
        """A formula is shown on one line, since a page's field holds no more."""
        object.__setattr__(self, "value", " ".join(map(str.strip, self.value.splitlines())))


def fields(content: str, kind: str) -> list[Field]:
    """The payoffs, the uses, the prices and the budget."""
    declared = tomlkit.parse(content).unwrap()
    decision = declared.get("decision", {})
    optional = {"optimize": ["fallback", "uses"], "label": ["uses"]}.get(kind, [])
    if "horizon" in decision or "estimate" in decision:
        optional = [name for name in optional if name in decision]
    stakes = {name: decision[name] for name in _STAKES if name in decision and name not in optional}
    if kind == "optimize" and not {"payoff", "scenarios"} & {*stakes}:
        optional = ["payoff", *optional]
    found = [
        Field(("decision", *key), "What your decisions pay", _label(key), text(value))
        for key, value in _leaves(stakes)
        if key[-1] != "name" and key != ("loss",)
    ][:MOST_FIELDS]
    found += [
        Field(("decision", n), "What your decisions pay", _STAKES[n], text(decision.get(n)), True)
        for n in optional
    ]
    found += [
        Field(("sources", name, n), "What answers cost", _price(name, n, keys), text(keys[n]))
        for name, keys in declared.get("sources", {}).items()
        for n in _PRICES
        if n in keys
    ][:MOST_FIELDS]
    budget = text(declared.get("budget"))
    return [
        *found,
        Field(("budget",), "What answers cost", "Budget: the most to spend", budget, True),
    ]


def edited(content: str, kind: str, changes: Mapping[Key, str]) -> str:
    """The text with these of its `fields` changed. Its comments and layout stay."""
    document, known = tomlkit.parse(content), {own.key: own for own in fields(content, kind)}
    for key, typed in changes.items():
        if (field := known.get(key)) is None:
            raise InputError(f"{quoted('.'.join(map(str, key)))} cannot be changed on this page.")
        if (typed := typed.strip()) == field.value:
            continue
        if not (typed or field.is_optional):
            raise InputError(f"{field.label} is blank. Give a number or a formula.")
        table: Any = document
        for part in key[:-1]:
            table = table[part] if isinstance(part, int) else table.setdefault(part, {})
        if typed:
            table[key[-1]] = _value(typed, field.label)
        else:
            _remove(table, str(key[-1]))
    found = tomlkit.dumps(document)
    return found.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in content else found


def save(path: Path, content: str) -> None:
    """Write it whole or not at all, as UTF-8, with the file's permissions and byte-order mark."""
    with replacing(path := path.resolve()) as draft:
        mark = codecs.BOM_UTF8 if path.read_bytes().startswith(codecs.BOM_UTF8) else b""
        draft.write_bytes(mark + content.encode())
        shutil.copymode(path, draft)


def _remove(table: Any, name: str) -> None:
    """The line stays, as a comment, so that the owner's own comment on it does."""
    item = table.item(name) if hasattr(table, "item") else None
    if item is None or not item.trivia.comment:
        del table[name]
        return
    line = f"{name} = {item.as_string()}{item.trivia.comment_ws}{item.trivia.comment}"
    body = table.body if hasattr(table, "body") else table.value.body
    position = next(n for n, (_, own) in enumerate(body) if own is item)
    del table[name]
    body[position] = None, tomlkit.comment(line)


def _value(typed: str, label: str) -> Any:
    """A number as people write one, or else a formula."""
    found = readings(pd.Series([typed], dtype="string"))
    if "(" in typed or all(own.isna().all() for own in found.values()):
        return typed
    return plain(read_number(typed, label))


def _leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict | list):
        for name, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(own, (*key, name))
    elif not isinstance(value, bool):
        yield key, value


def _label(key: Key) -> str:
    first, *rest = (str(own + 1) if isinstance(own, int) else own for own in key)
    if first == "payoff" and len(rest) == 2:
        return f"“{rest[0]}” when the truth is “{rest[1]}”"
    if first == "payoff" and len(rest) == 1:
        return f"What “{rest[0]}” pays"
    return f"{_STAKES[first]}: {', '.join(rest)}" if rest else _STAKES[first]


def _price(source: str, name: str, keys: Mapping[str, Any]) -> str:
    per = keys.get("per") or ("well" if "batch_cost" in keys else "answer")
    return f"{_PRICES[name]} from {source}" + (f", for each {per}" if name == "cost" else "")
