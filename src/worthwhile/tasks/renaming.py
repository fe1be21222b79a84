"""Outcomes that have been renamed or merged since answers were given."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key


def final_names(
    renamed: Mapping[str, str],
    outcomes: Collection[str] | None,
    origin: str,
    spelling: Callable[[Any], str] = key,
) -> dict[str, str]:
    """Today's name for the `spelling` of each old one, through any series of renames.

    That must be one of the `outcomes`, if they are given, and an old name must not be: new answers
    with it would be renamed too.
    """
    place = f"{origin}: decision.renamed"
    steps = {spelling(old): new for old, new in renamed.items() if spelling(old) != spelling(new)}
    known, found = {spelling(name): name for name in outcomes or ()}, {}
    for old, new in steps.items():
        if old in known:
            raise InputError(
                f"{place}: {quoted(known[old])} is still an outcome, so its old answers could not "
                "be told from new ones. Remove it, or give the new outcome another name."
            )
        for _ in steps:
            new = steps.get(spelling(new), new)
        if spelling(new) in steps:
            raise InputError(f"{place}: {quoted(old)} is renamed in a circle.")
        if outcomes is not None and spelling(new) not in known:
            raise InputError(
                f"{place}: {quoted(new)} is not an outcome. {suggestion(new, outcomes)}".strip()
            )
        found[old] = known.get(spelling(new), new)
    return found
