"""The sampler, which answers Optuna's calls."""

import secrets
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from worthwhile.errors import InputError, WorthwhileError
from worthwhile.optuna import trials
from worthwhile.optuna.planning import Planning, spent
from worthwhile.optuna.prices import Prices, is_amount
from worthwhile.study.results import Status

# It is a child of Optuna's logger, so the stop is shown among the trials, at Optuna's verbosity.
_LOGGER = optuna.logging.get_logger("optuna.worthwhile")


class Sampler(optuna.samplers.BaseSampler):
    """Runs the trial that is worth most for its cost, and stops the study when none pays.

    `value` is what one unit of the objective is worth, and the study's direction gives its sign. In
    its place, `payoff` is a formula or a function of the objective `y`, or of several objectives
    `y0`, `y1` and so on, and is always maximised. `range` is the (low, high) of plausible objective
    values, or a list of such pairs.

    A trial costs `cost_per_trial`, plus `cost_per_hour` for its run time, which is learned as a
    function of the parameters. No trial is started whose expected cost would pass the `budget`.
    All money is in the same `unit`. With `stop=False`, only the budget stops the study.

    All that it knows is read from the study's storage, so a study can be resumed, and shared by
    threads and by processes. The same `seed`, results and run times give the same trials.
    """

    def __init__(
        self,
        *,
        value: float | None = None,
        payoff: str | Callable[..., Any] | None = None,
        range: Sequence[float] | Sequence[Sequence[float]] | None = None,
        cost_per_hour: float = 0.0,
        cost_per_trial: float = 0.0,
        budget: float | None = None,
        unit: str = "$",
        stop: bool = True,
        seed: int | None = None,
    ) -> None:
        if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
            raise InputError(f"`seed` must be a whole number of 0 or more, not {seed!r}.")
        self._prices = Prices(value, payoff, range, cost_per_hour, cost_per_trial, budget, unit)
        self._stop, self._seed = stop, secrets.randbits(63) if seed is None else int(seed)
        self._lock = threading.Lock()
        self._latest: Planning | None = None

    def status(self, study: optuna.Study) -> Status:
        """Whether another trial pays and why, what has been spent, and the `setting` to adopt.

        That is the setting with the best expected payoff, which need not have been tried.
        """
        with self._lock:
            snapshot = trials.snapshot(study)
            if not snapshot.distributions:
                raise WorthwhileError(
                    "No trial has suggested a parameter that can vary, so there is nothing to "
                    "value yet. Run a trial first."
                )
            return self._planning(snapshot).status

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Every parameter that any trial has suggested, conditional ones included."""
        return trials.distributions(trials.all_trials(study))

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """The best trial for its cost. Optuna has started it, so it is chosen even if none pays."""
        self._prices.sections(study.directions)
        if not search_space:
            return {}
        started = time.perf_counter()
        with self._lock:  # the plan is noted before another thread plans around it
            planning = self._planning(trials.snapshot(study, trial, search_space))
            params = planning.paying_params if self._stop else None
            params = params or planning.forced_params or planning.unbudgeted_params or {}
            trials.note_plan(study, trial, params, time.perf_counter() - started)
        return {name: params[name] for name in search_space if name in params}

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """A random value, for a parameter that is new or whose bounds have changed."""
        self._prices.sections(study.directions)
        seed = self._seed_for(trial.number, zlib.crc32(ascii(param_name).encode()))
        random = optuna.samplers.RandomSampler(seed)
        return random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        """Record the trial's run time, and stop `optimize` if no further trial pays."""
        trials.note_ending(study, trial, state, values)
        if not is_amount(stated := trial.user_attrs.get(trials.SECONDS, 0)):
            message = "Trial %d: %r must be a number of 0 or more, not %r. It was ignored."
            _LOGGER.warning(message, trial.number, trials.SECONDS, stated)
        self._prices.sections(study.directions)
        # Only `optimize` can be stopped. A loop of `ask` and `tell` reads `status`.
        with self._lock:
            if trials.is_stoppable(study) and (reason := self._reason_to_stop(study)):
                _LOGGER.info("Stopping after trial %d. %s", trial.number, reason)
                study.stop()

    def reseed_rng(self) -> None:
        """Take a fresh seed. Optuna calls this before each trial when `n_jobs` is above 1."""
        self._seed = secrets.randbits(63)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_latest": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _reason_to_stop(self, study: optuna.Study) -> str | None:
        snapshot, budget = trials.snapshot(study), self._prices.budget
        is_queued = any(own.state == TrialState.WAITING for own in trials.all_trials(study))
        if is_queued or not snapshot.distributions:  # the next trial is not the planner's choice
            is_spent = budget is not None and spent(snapshot, self._prices) >= budget
            return "The budget is spent." if is_spent else None
        if not self._stop and budget is None:
            return None
        planning = self._planning(snapshot)
        is_forced = not self._stop or planning.awaits_scale
        if planning.forced_params if is_forced else planning.paying_params:
            return None
        return " ".join([planning.status.reason, *planning.status.warnings])

    def _planning(self, snapshot: trials.Snapshot) -> Planning:
        """The latest is kept, so the search that found a trial to pay also chooses it."""
        if self._latest is None or self._latest.snapshot != snapshot:
            self._latest = Planning(snapshot, self._prices, self._seed_for(snapshot.number))
        return self._latest

    def _seed_for(self, *numbers: int) -> int:
        return int(np.random.SeedSequence([self._seed, *numbers]).generate_state(1)[0])
