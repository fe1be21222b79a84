"""From a study's [sources.NAME] sections to its sources."""

from collections.abc import Callable, Mapping
from typing import Any

from worthwhile.core.source import Source
from worthwhile.io.expressions import Expression
from worthwhile.sources.formula import FormulaSource
from worthwhile.sources.prices import Sources
from worthwhile.tasks.settings import SourceKeys


def sources_of(
    sections: Mapping[str, SourceKeys], parse: Callable[[Any, str], Expression], origin: str
) -> Sources:
    """`parse` turns a declared cost, and its place for messages, into a formula of the inputs."""

    def source(name: str, keys: SourceKeys) -> Source:
        if isinstance(keys.cost, Source):
            return keys.cost
        others = {
            key: value for key, value in keys if key in ("per", "accuracy", "noise", "repeats")
        }
        return FormulaSource(parse(keys.cost, f"{origin}: sources.{name}.cost"), **others)

    return Sources({name: source(name, keys) for name, keys in sections.items()}, origin)
