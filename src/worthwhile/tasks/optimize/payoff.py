"""An optimize study's payoff: from its [decision] section, and as its belief forecasts it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.routes import estimator_for
from worthwhile.arrays import Floats
from worthwhile.core.belief import Diagnostics, FunctionBelief
from worthwhile.decisions.adoption import Adoption
from worthwhile.errors import InputError, listed
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.settings import DecisionKeys

INTERVAL = [0.05, 0.95]


def adoption(keys: DecisionKeys, space: Space, outcomes: list[str], origin: str) -> Adoption:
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


class PayoffPosterior:
    """A belief about the outcomes, put together with the payoff that was `declared` of them."""

    def __init__(self, belief: FunctionBelief, declared: Adoption) -> None:
        self.belief, self._declared = belief, declared

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_for(self.belief, self.adoption)

    @property
    def adoption(self) -> Adoption:
        """The payoff, with a stand-in for where it is not a number."""
        return self._grounded[0]

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return self.belief.diagnostics()

    def warnings(self) -> list[str]:
        found, undefined = [*self.diagnostics.warnings], self._grounded[1]
        if undefined > 0.01 and self.diagnostics.has_scale:
            found.append(
                f"The payoff is not a number for {undefined:.0%} of the plausible "
                "outcomes. Those count as the worst payoff that is one."
            )
        return found

    def figures(self, settings: Floats) -> list[Floats]:
        """For one use of each setting, the numbers among the `reported_names`."""
        per_use = replace(self.estimator, adoption=replace(self.adoption, uses=1.0))  # type: ignore[type-var]
        forecast = per_use.forecast(settings, False, np.random.default_rng(0))
        moments = np.stack(forecast.moments(), axis=1).reshape(-1, len(settings))
        return [forecast.expected, *per_use.quantiles(settings, INTERVAL), *moments]

    @cached_property
    def _grounded(self) -> tuple[Adoption, float]:
        rng, space, payoff = np.random.default_rng(0), self.belief.space, self._declared.payoff
        settings = space.sample(32, rng)
        y = self.belief.plausible(settings, rng)
        grounded, undefined = self._declared.grounded(space.columns(settings, payoff.names), y)
        if undefined == 1 and self.diagnostics.has_scale:
            raise InputError(
                f"{payoff.place} is not a finite number for any plausible outcome. Mend it."
            )
        return grounded, undefined
