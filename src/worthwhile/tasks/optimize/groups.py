"""The ways of running experiments that a study chooses between: its sources, in groups."""

import string
from collections.abc import Mapping
from dataclasses import dataclass

from worthwhile.acquisition.experiments.plates import Plate
from worthwhile.errors import InputError, quoted
from worthwhile.io.spaces import Space
from worthwhile.sources.prices import Sources
from worthwhile.tasks.optimize.answers import matching
from worthwhile.tasks.optimize.settings import Laboratory

# The columns of the standard microplates, by their number of wells.
COLUMNS = {6: 3, 12: 4, 24: 6, 48: 8, 96: 12, 384: 24, 1536: 48}
_ROWS = [*string.ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]


@dataclass(frozen=True)
class Group:
    """Sources that differ only in price, of which each experiment goes to the cheapest.

    A `related` source, and one that runs each `plate` as a whole, is a group by itself.
    """

    names: tuple[str, ...]
    related: str | None = None
    plate: Plate | None = None


def groups_of(
    sections: Mapping[str, Laboratory], sources: Sources, space: Space, origin: str
) -> list[Group]:
    """The right sources come first."""
    each = [
        Group((name,), None if sources[name].is_right else name, _plate(name, keys, space, origin))
        for name, keys in sections.items()
    ]
    plain = tuple(own.names[0] for own in each if not (own.related or own.plate))
    others = sorted(
        (own for own in each if own.names[0] not in plain), key=lambda g: bool(g.related)
    )
    return [Group(plain), *others] if plain else others


def well_names(count: int, plate: Plate) -> list[str]:
    """A1, A2 and so on, row by row, on the smallest standard plate that holds a full batch."""
    columns = next(own for wells, own in COLUMNS.items() if wells >= (plate.size or count))
    return [f"{_ROWS[n // columns]}{n % columns + 1}" for n in range(count)]


def _plate(name: str, keys: Laboratory, space: Space, origin: str) -> Plate | None:
    if not (keys.batch_cost or keys.batch_size or keys.shared):
        return None
    place = f"{origin}: sources.{name}.shared"
    shared = {space.names.index(matching(own, space.names, "input", place)) for own in keys.shared}
    for position in shared & {int(n) for mixture in space.mixtures for n in mixture.positions}:
        raise InputError(f"{place}: {quoted(space.names[position])} is part of a mixture.")
    if len(shared) == len(space.names):
        raise InputError(f"{place}: with every input shared, a batch would be one experiment.")
    return Plate(keys.batch_cost, keys.batch_size, tuple(sorted(shared)))
