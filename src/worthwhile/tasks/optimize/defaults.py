"""What an input was in the results that were recorded without it: before it joined the study, or
in an earlier campaign.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from worthwhile.errors import listed
from worthwhile.io.axes import Choice
from worthwhile.io.spaces import Space

UNRECORDED = "(not recorded)"


def guesses(space: Space) -> dict[str, Any]:
    """A category had a level of its own, a mixture's component was absent, and any other number
    was in the middle of its range. An input that is held fixed had its one value.
    """
    components = {int(n) for mixture in space.mixtures for n in mixture.positions}
    found: dict[str, Any] = {}
    for n, axis in enumerate(space.axes):
        if isinstance(axis, Choice):
            found[axis.name] = UNRECORDED if len(axis.levels) > 1 else axis.levels[0]
        else:
            found[axis.name] = axis.cell(0.0 if n in components else axis.at(np.full(1, 0.5))[0])
    return found


def about_guesses(
    space: Space, declared: Mapping[str, Any], recorded: Iterable[Mapping[str, Any]]
) -> list[str]:
    """A warning if some of the `recorded` inputs lack one whose default was not `declared`."""
    wanted = {*space.names} - {*declared}
    lacking = [own for cells in recorded if (own := wanted - {*cells})]
    if not lacking:
        return []
    names = [name for name in space.names if any(name in own for own in lacking)]
    taken = ", ".join(f"{name}={space.defaults[name]}" for name in names[:6])
    return [
        f"{len(lacking):,} of the results were recorded without {listed(names, 6)}, and are taken "
        f"to have had {taken}. Say what they had under [data], as in defaults = "
        f"{{ {names[0]} = … }}."
    ]
