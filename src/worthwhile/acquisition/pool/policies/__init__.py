"""Policies rank the candidates. Each is a module here with `scores(survey)`, highest first.

`evsi` is the product's own. The rest are baselines: their queries are valued, and their stop is
judged, in the same way, but by following their ranking.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, quoted, suggestion

if TYPE_CHECKING:
    from worthwhile.acquisition.pool.screening import Survey

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def check_policy(name: str, place: str) -> str:
    """The policy's own name, however its words were joined."""
    found = "_".join(name.lower().replace("-", " ").split())
    if found not in NAMES:
        raise InputError(f"{place}: there is no policy {quoted(name)}. {suggestion(name, NAMES)}")
    return found


def load_policy(name: str) -> Callable[["Survey"], Floats]:
    return importlib.import_module(f"{__name__}.{name}").scores
