"""`plot`, which draws whatever can be drawn."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd
from matplotlib.figure import Figure

from worthwhile.core.forecast import Forecast
from worthwhile.errors import WorthwhileError
from worthwhile.report import forecast, insights
from worthwhile.report.plots import check_plot_path, save
from worthwhile.study.study import Study
from worthwhile.study.views import picture


@runtime_checkable
class _FittedEstimator(Protocol):
    belief_: Any


def plot(
    study: Any, path: str | os.PathLike[str] | None = None, *, inputs: Sequence[str] = ()
) -> Figure:
    """Draw an optimize study or its `importances`, `front` or `scenarios`, a `Forecast`, or a
    Bayesian CMAC about a number: a label study's, a fitted `BCMACRegressor`, or the belief itself.
    It is saved at `path` if one is given.

    `inputs` are shown first. The others follow by how much they matter.
    """
    if path is not None:
        check_plot_path(Path(path))
    first = [inputs] if isinstance(inputs, str) else inputs
    if isinstance(study, Forecast):
        figure = forecast.draw(study)
    elif isinstance(study, pd.DataFrame) and study.attrs.get("shows") in insights.DRAWN:
        figure = insights.DRAWN[study.attrs["shows"]](study)
    elif isinstance(study, Study) and study.kind == "optimize":
        from worthwhile.report import experiments, online
        from worthwhile.tasks.optimize.online import OnlinePicture

        seen = picture(study, first)
        figure = (online if isinstance(seen, OnlinePicture) else experiments).draw(seen, study.unit)
    else:
        figure = _tiles(study, first)
    if path is not None:
        save(figure, Path(path))
    return figure


def _tiles(subject: Any, first: Sequence[str]) -> Figure:
    from worthwhile.beliefs.cmac import belief, picture
    from worthwhile.report import cmac

    held = subject.belief() if isinstance(subject, Study) else subject
    held = held.belief_ if isinstance(held, _FittedEstimator) else held
    if not isinstance(held, belief.BCMAC) or held.outcomes:
        raise WorthwhileError(
            "`plot` is for optimize studies, label studies of a number that use the built-in "
            "belief, and a fitted BCMACRegressor."
        )
    return cmac.draw(picture.picture(held, first))
