"""A belief and a payoff put together: the route that values them, and what to tell the user."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.estimator import Route
from worthwhile.acquisition.experiments.reweighting import ReweightingRoute
from worthwhile.acquisition.experiments.shift import ShiftRoute
from worthwhile.acquisition.experiments.state import Bench
from worthwhile.arrays import Floats
from worthwhile.beliefs.parametric.function_classes import FunctionClasses
from worthwhile.decisions.adoption import Adoption
from worthwhile.errors import InputError, listed
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.spaces import Space, keys
from worthwhile.tasks.optimize.belief import FunctionBelief
from worthwhile.tasks.optimize.settings import Decision

INTERVAL = [0.05, 0.95]
CONTRADICTED_BELOW = 1e-3
ANSWERS_FOR_A_SCALE = 5


def adoption(keys: Decision, space: Space, outcomes: list[str], origin: str) -> Adoption:
    """With no payoff, the one outcome is itself the payoff."""
    place = f"{origin}: decision.payoff"
    if keys.payoff is None and len(outcomes) > 1:
        raise InputError(f"{place} is missing. Give a formula of {listed(outcomes)}.")
    payoff = expression(
        keys.payoff or f"`{outcomes[0]}`",
        space.readable,
        place,
        [*outcomes, *_alias(outcomes, space)],
    )
    space.checked(payoff)
    if "y" in payoff.names and _alias(outcomes, space):
        named = payoff.evaluate
        payoff = Expression(
            payoff.source, place, payoff.names, lambda a: named({**a, "y": a[outcomes[0]]})
        )
    return Adoption(
        payoff, outcomes, -np.inf if keys.fallback is None else keys.fallback, keys.uses
    )


def _alias(outcomes: list[str], space: Space) -> list[str]:
    """A single outcome is also `y`, whatever its name."""
    return ["y"] if len(outcomes) == 1 and "y" not in (*outcomes, *space.readable) else []


def reported_names(outcomes: list[str]) -> list[str]:
    """The columns that results have beside the inputs."""
    moments = [f"{name}_{moment}" for name in outcomes for moment in ("mean", "sd")]
    return ["expected_payoff", "payoff_low", "payoff_high", *moments, "tried", "adopt"]


class Outlook:
    def __init__(self, belief: FunctionBelief, declared: Adoption) -> None:
        self.belief, self._declared, self._space = belief, declared, belief.space

    @cached_property
    def route(self) -> Route:
        if isinstance(self.belief, FunctionClasses):
            rng = np.random.default_rng([self.belief.seed, len(self.belief.settings)])
            return ReweightingRoute.of(self.belief.hypotheses, self.adoption, rng)
        return ShiftRoute(self.belief.processes, self.adoption)

    @property
    def adoption(self) -> Adoption:
        return self._grounded[0]

    @property
    def classes(self) -> dict[str, float]:
        if isinstance(self.belief, FunctionClasses) and len(self.belief.classes) > 1:
            return dict(self.belief.probabilities)
        return {}

    @property
    def lacks_scale(self) -> bool:
        """With no range declared, values are not in money until a few answers have differed."""
        is_early = len(self.belief.settings) < ANSWERS_FOR_A_SCALE
        return self._is_unranged and (is_early or self.is_flat)

    @property
    def is_flat(self) -> bool:
        """Whether enough answers have come to show a scale, and all are the same."""
        y = self.belief.y
        return self._is_unranged and y.shape[1] >= ANSWERS_FOR_A_SCALE and not np.ptp(y, 1).any()

    def is_opening(self, bench: Bench) -> bool:
        """Whether to go on regardless, for the sake of a scale."""
        most = max(10, 2 * len(self._space.axes))
        return (
            self.lacks_scale
            and max(len(bench.answered) + len(bench.pending), len(bench.failed)) < most
        )

    def check(self, sample: Floats) -> None:
        """Refuse now the formulas that would be refused in the middle of the study."""
        if isinstance(self.belief, FunctionClasses):
            self.belief.hypotheses.noises(sample)
        _ = self._grounded

    def warnings(self) -> list[str]:
        found = []
        if self.lacks_scale:
            seen = "Every answer has been the same" if self.is_flat else "There are few answers"
            found.append(
                f"{seen} and no `range` under [belief], so the values and the expected payoff rest "
                "on a guess at the outcome's scale. Give the range of plausible outcomes."
            )
        if isinstance(self.belief, FunctionClasses):
            if self.belief.agreement() < CONTRADICTED_BELOW:
                which = "every declared class" if self.classes else "the declared class"
                found.append(
                    f"The answers contradict {which}: they lie further from its best fits than its "
                    "noise allows. Do not trust the values or the decision. Look for a mistyped "
                    "answer, or change the mean, the noise or the priors."
                )
        else:
            (low, high), y = self.belief.ranges.T[..., None], self.belief.y
            if ((y < low - 0.1 * (high - low)) | (y > high + 0.1 * (high - low))).any():
                found.append(
                    "Some answers lie well outside the declared `range`. Check them, or widen it: "
                    "the study expects little beyond the range, and may stop too soon."
                )
        if self._grounded[1] > 0.01 and not self.lacks_scale:
            found.append(
                f"The payoff is not a number for {self._grounded[1]:.0%} of the plausible "
                "outcomes. Those count as the worst payoff that is one."
            )
        return found

    def report(self, bench: Bench, settings: Floats) -> pd.DataFrame:
        """For one use of each setting. See `reported_names`."""
        forecast = self._per_use.forecast(settings, False, np.random.default_rng(0))
        moments = np.stack(forecast.moments(), axis=1).reshape(-1, len(settings))
        size, expected = len(self._space.axes), forecast.expected
        tried = np.isin(keys(settings[:, :size]), keys(bench.answered[:, :size]))
        columns = [
            expected,
            *forecast.quantiles(forecast.payoffs, INTERVAL),
            *moments,
            tried,
            (expected > self._declared.fallback) & bench.is_adoptable(settings),
        ]
        return pd.DataFrame(
            dict(zip(reported_names(list(self._declared.outcomes)), columns, strict=True))
        )

    @property
    def _per_use(self) -> Route:
        return replace(self.route, adoption=replace(self.adoption, uses=1.0))  # type: ignore[type-var]

    @property
    def _is_unranged(self) -> bool:
        belief = self.belief
        if isinstance(belief, FunctionClasses) or "expert_sd" in getattr(belief, "options", ()):
            return False
        return bool(np.isnan(belief.ranges).any())

    @cached_property
    def _grounded(self) -> tuple[Adoption, float]:
        rng = np.random.default_rng(0)
        settings = self._space.sample(32, rng)
        if isinstance(self.belief, FunctionClasses):
            y = self.belief.hypotheses.thinned(64, rng).means(settings)
        else:
            processes = self.belief.processes
            shares = rng.random((len(processes.low), 64, len(settings)))
            y = processes.low[:, None, None] + processes.span[:, None, None] * shares
        payoff = self._declared.payoff
        grounded, undefined = self._declared.grounded(
            self._space.columns(settings, payoff.names), y
        )
        if undefined == 1 and not self.lacks_scale:
            raise InputError(
                f"{payoff.place} is not a finite number for any plausible outcome. Mend it."
            )
        return grounded, undefined
