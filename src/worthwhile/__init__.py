"""Worthwhile tells you what to measure next, who should measure it, and when to stop.

Public: the names here and in `estimators`, `beliefs`, `decisions`, `sources`, `plans`, `theory`
and `optuna`. The rest is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from worthwhile.errors import WorthwhileError

if TYPE_CHECKING:
    from worthwhile.core.forecast import Band, Forecast
    from worthwhile.core.source import Query
    from worthwhile.report.figures import plot
    from worthwhile.study.model import Model
    from worthwhile.study.optimizing import Optimized, optimize
    from worthwhile.study.results import Ability, Offer, Status, Told
    from worthwhile.study.study import Study
    from worthwhile.tasks.base import Audit
    from worthwhile.tasks.consensus import Consensus, aggregate

__all__ = [
    "Ability",
    "Audit",
    "Band",
    "Consensus",
    "Forecast",
    "Model",
    "Offer",
    "Optimized",
    "Query",
    "Status",
    "Study",
    "Told",
    "WorthwhileError",
    "aggregate",
    "optimize",
    "plot",
]

# Loaded on first use, so that `worthwhile --help` imports no numeric library.
_HOMES = {
    "Ability": "study.results",
    "Audit": "tasks.base",
    "Consensus": "tasks.consensus",
    "aggregate": "tasks.consensus",
    "Band": "core.forecast",
    "Forecast": "core.forecast",
    "Model": "study.model",
    "Offer": "study.results",
    "Optimized": "study.optimizing",
    "Query": "core.source",
    "Status": "study.results",
    "Study": "study.study",
    "Told": "study.results",
    "optimize": "study.optimizing",
    "plot": "report.figures",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in ("beliefs", "decisions", "estimators", "optuna", "plans", "sources", "theory"):
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
