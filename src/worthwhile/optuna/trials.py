"""An Optuna study's trials, as the sampler reads them, and the notes that it leaves on them.

Optuna's storage is the only state. Like Optuna's own samplers, this one keeps its notes in trials'
system attributes, where other threads and processes can read them.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from worthwhile.optuna.prices import is_amount

SECONDS = "worthwhile:seconds"
"""The user attribute in which an objective can state its own run time."""
LARGEST = 1e30  # a value beyond this, such as the largest float, stands for a failure
_PLANNED, _PLANNING, _ENDING = "worthwhile:planned", "worthwhile:planning", "worthwhile:ending"


@dataclass(frozen=True)
class Trial:
    """A trial that has started. `values` is its result, or None if it has none.

    `params` are those that it has suggested, and `planned` those that the sampler chose or that
    were enqueued, suggested or not. `seconds` is None if it is running or was never timed.
    """

    state: TrialState
    params: dict[str, Any]
    planned: dict[str, Any]
    values: tuple[float, ...] | None
    seconds: float | None


@dataclass(frozen=True)
class Snapshot:
    """What a plan depends on: the `trials` so far, and the `distributions` of the parameters.

    `number` is that of the trial to be planned, and `fixed` are the parameters it was given.
    """

    directions: tuple[StudyDirection, ...]
    distributions: dict[str, BaseDistribution]
    trials: tuple[Trial, ...]
    number: int
    fixed: dict[str, Any]


def snapshot(
    study: optuna.Study,
    current: FrozenTrial | None = None,
    search_space: Mapping[str, BaseDistribution] | None = None,
) -> Snapshot:
    """The study as it stands before the `current` trial, or else before a new one."""
    stored = all_trials(study)
    number, fixed = len(stored), {}
    if current is not None:
        number, fixed = current.number, current.system_attrs.get("fixed_params", {})
    others = [own for own in stored if own.number != number and own.state != TrialState.WAITING]
    complete = [own for own in others if _ending(own)[0] == TrialState.COMPLETE]
    return Snapshot(
        tuple(study.directions),
        distributions(stored) | dict(search_space or {}),
        tuple(_read(own, complete) for own in others if own.params or _is_charged(own)),
        number,
        fixed,
    )


def all_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Every trial. Under `HyperbandPruner`, `study.trials` would give only one bracket's."""
    return study._storage.get_all_trials(study._study_id, deepcopy=False)


def is_stoppable(study: optuna.Study) -> bool:
    """Whether this thread is inside `study.optimize`, and that has not been stopped already."""
    whole = getattr(study, "_study", study)  # a Hyperband bracket wraps the study
    return whole._thread_local.in_optimize_loop and not whole._stop_flag


def distributions(trials: Sequence[FrozenTrial]) -> dict[str, BaseDistribution]:
    """The latest distribution of each parameter that can vary, in order of first suggestion."""
    latest = {name: own for trial in trials for name, own in [*trial.distributions.items()]}
    return {name: own for name, own in latest.items() if not own.single()}


def note_plan(
    study: optuna.Study, trial: FrozenTrial, params: Mapping[str, Any], seconds: float
) -> None:
    """Record the parameters chosen for a trial, and how many `seconds` choosing them took."""
    study._storage.set_trial_system_attr(trial._trial_id, _PLANNED, dict(params))
    study._storage.set_trial_system_attr(trial._trial_id, _PLANNING, seconds)


def note_ending(
    study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
) -> None:
    """Record how a trial ended, which Optuna stores only after the sampler has had its turn."""
    started = trial.datetime_start
    elapsed = time.time() - started.timestamp() if started else 0.0
    seconds = max(0.0, elapsed - trial.system_attrs.get(_PLANNING, 0.0))
    ending = {"state": state.name, "values": values and [*values], "seconds": seconds}
    study._storage.set_trial_system_attr(trial._trial_id, _ENDING, ending)


def _is_charged(trial: FrozenTrial) -> bool:
    """A trial that has only just started has no setting yet, and so no price."""
    return _ending(trial)[0].is_finished() or _PLANNED in trial.system_attrs


def _ending(trial: FrozenTrial) -> tuple[TrialState, Sequence[float] | None]:
    if trial.state == TrialState.RUNNING and (noted := trial.system_attrs.get(_ENDING)):
        return TrialState[noted["state"]], noted["values"]
    return trial.state, trial.values


def _read(trial: FrozenTrial, complete: Sequence[FrozenTrial]) -> Trial:
    (state, values), notes = _ending(trial), trial.system_attrs
    if state == TrialState.PRUNED:
        values = _estimated_result(trial, complete)
    is_feasible = all(own <= 0 for own in getattr(trial, "constraints", {}).values())
    has_result = is_feasible and all(abs(own) < LARGEST for own in values or ())
    is_running, fixed = state == TrialState.RUNNING, notes.get("fixed_params", {})
    return Trial(
        state,
        dict(trial.params),
        {**notes.get(_PLANNED, {}), **fixed},
        tuple(values) if values and has_result and state != TrialState.FAIL else None,
        None if is_running else _seconds(trial),
    )


def _seconds(trial: FrozenTrial) -> float | None:
    if is_amount(trial.user_attrs.get(SECONDS)):
        return float(trial.user_attrs[SECONDS])
    if _ENDING in trial.system_attrs:
        return trial.system_attrs[_ENDING]["seconds"]
    # A trial made by `optuna.create_trial` starts and ends at the same instant.
    seconds = trial.duration.total_seconds() if trial.duration else 0.0
    return seconds if seconds > 0 else None


def _estimated_result(pruned: FrozenTrial, complete: Sequence[FrozenTrial]) -> list[float] | None:
    """What a pruned trial would have returned, by quantile mapping.

    Its last report is placed among the complete trials' reports at that step, and it is given the
    result in the same place among theirs. So it is never better than the best that really finished.
    """
    if (step := pruned.last_step) is None:
        return None
    pairs = np.reshape(
        [
            (own.intermediate_values[step], values[0])
            for own in complete
            if step in own.intermediate_values and (values := _ending(own)[1])
        ],
        (-1, 2),
    )
    reports, results = np.sort(pairs[np.isfinite(pairs).all(axis=1)], axis=0).T
    report = pruned.intermediate_values[step]
    if len(reports) < 2 or not np.isfinite(report):
        return None
    return [float(np.interp(report, reports, results))]
