"""`optimize`: declare an optimize study and let a function run it, in one call."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError
from worthwhile.study.results import Status
from worthwhile.study.study import Study

_SECTIONS = {
    "fallback": "decision",
    "uses": "decision",
    "horizon": "decision",
    "outcomes": "belief",
    "counts": "belief",
    "half_life": "belief",
}


@dataclass(frozen=True, eq=False)
class Optimized:
    """The `setting` to adopt, or None if the fallback pays more, and how the `study` got there.

    `expected_payoff` is gross of `spent`. The study is still open, to ask more or to `plot`.
    """

    setting: dict[str, Any] | None
    expected_payoff: float
    spent: float
    status: Status = field(repr=False)
    experiments: pd.DataFrame = field(repr=False)
    study: Study = field(repr=False)


def optimize(
    function: Callable[..., Any],
    space: Mapping[str, Any] | pd.DataFrame | str | os.PathLike[str],
    *,
    cost: Any = None,
    payoff: Any = None,
    range: Any = None,
    parallel: int = 1,
    client: Any = None,
    **settings: Any,
) -> Optimized:
    """Call `function` at the settings worth their `cost`, until none is.

    `space` is a study's [space], or a table of candidates. `function` takes the inputs by name, or
    as one dict, and returns a number, a mapping of the named outcomes, or None if it failed.
    `payoff`, `range`, `outcomes`, `fallback`, `uses`, `horizon`, `counts` and `half_life` are the
    keys of those names. Other `settings` are as for `Study`. Batches of `parallel` run at
    once, on a Dask `client` or else in threads.

    With `ledger="file.db"` a second call resumes. Any exception carries the study as `.study`.
    """
    if not callable(function):
        raise InputError("optimize takes the function first, and then the space.")
    if "sources" not in settings:
        settings["sources"] = {"function": {} if cost is None else {"cost": cost}}
    elif cost is not None:
        raise InputError("Give `cost` or `sources`, not both.")
    if isinstance(space, Mapping):
        settings["space"] = space
    else:
        _place(settings, "data", "pool", space)
    _place(settings, "decision", "payoff", payoff)
    _place(settings, "belief", "range", range)
    for name, section in _SECTIONS.items():
        _place(settings, section, name, settings.pop(name, None))
    study = Study(**{**settings, "kind": "optimize"})
    try:
        status = study.run(function, parallel=parallel, client=client)
    except BaseException as error:
        error.study = study  # type: ignore[attr-defined]
        error.add_note("The results so far are in this exception's `study`.")
        if isinstance(error, WorthwhileError):
            error.add_note("The function returns its result, or None if the experiment failed.")
        raise
    return Optimized(
        status.setting, status.expected_payoff, status.spent, status, study.experiments(), study
    )


def _place(settings: dict[str, Any], section: str, name: str, value: Any) -> None:
    if value is None:
        return
    given = settings.get(section, {})
    if not isinstance(given, Mapping) or name in given:
        raise InputError(f"`{section}` must be a dict, and `{name}` be given once.")
    settings[section] = {**given, name: value}
