"""The earlier studies that an optimize study starts from, each as a table of its results."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from worthwhile.errors import InputError
from worthwhile.io.tables import Table, as_table
from worthwhile.study.file import read_study_file
from worthwhile.tasks.kinds import kind_of

if TYPE_CHECKING:
    from worthwhile.study.engine import Engine
    from worthwhile.tasks.optimize.task import OptimizeTask


def with_campaigns(
    declared: dict[str, Any], origin: str, file: Path | None, engine: "type[Engine]"
) -> dict[str, Any]:
    """The keys, with a table for each study under `start_from`. Other tables stay as they are."""
    from worthwhile.study.study import Study, engine_of

    belief, place = declared.get("belief"), f"{origin}: belief.start_from"
    if not isinstance(belief, Mapping) or (given := belief.get("start_from")) is None:
        return declared
    outcomes, tables = belief.get("outcomes") or ["answer"], []
    for own in given if isinstance(given, list | tuple) else [given]:
        if isinstance(own, Study):
            own = _results(engine_of(own), "an earlier study", outcomes, place)
        elif isinstance(own, str | os.PathLike) and Path(own).suffix.lower() == ".toml":
            keys = read_study_file(path := Path(own), is_main=False)
            if file and path.samefile(file):
                raise InputError(f"{place}: a study cannot start from itself.")
            if kind_of(keys, str(path)) == "optimize" and isinstance(keys.get("belief"), dict):
                keys["belief"].pop("start_from", None)  # only its own results count
            with closing(engine(keys, str(path))) as earlier:
                own = _results(earlier, path.name, outcomes, place)
        tables.append(own)
    return {**declared, "belief": {**belief, "start_from": tables}}


def _results(earlier: "Engine", name: str, outcomes: Any, place: str) -> Table:
    """Where each study has one outcome, those are the same whatever their names."""
    if earlier.settings.kind != "optimize":
        raise InputError(f"{place}: {name} is not an optimize study.")
    task = cast("OptimizeTask", earlier.task)
    frame = task.trials.results(earlier.history())
    is_single = not isinstance(outcomes, list | tuple) or len(outcomes) == 1
    if len(task.outcomes) == 1 and (is_single or not task.measured.is_named):
        frame = frame.rename(columns={task.outcomes[0]: "answer"})
    return as_table(frame, name)
