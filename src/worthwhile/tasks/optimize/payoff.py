"""An optimize study's payoff: from its [decision] section, and as its belief forecasts it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.routes import estimator_for
from worthwhile.acquisition.experiments.scenarios import ScenarioEstimator
from worthwhile.arrays import Floats
from worthwhile.core.belief import Diagnostics, FunctionBelief
from worthwhile.decisions.adoption import Adoption
from worthwhile.errors import InputError, listed
from worthwhile.io.expressions import Arrays, Expression, expression
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.settings import DecisionKeys

INTERVAL = [0.05, 0.95]


@dataclass(frozen=True)
class Scenario:
    """One of the payoffs that may come to hold. The weights of a study's add up to 1."""

    name: str
    weight: float
    adoption: Adoption


def adoption(keys: DecisionKeys, space: Space, outcomes: list[str], origin: str) -> Adoption:
    """With no payoff, the one outcome is itself the payoff. With scenarios, it is their mean."""
    place = f"{origin}: decision.payoff"
    if keys.scenarios:
        return _mean_of(scenarios(keys, space, outcomes, origin), f"{origin}: decision.scenarios")
    if keys.payoff is None and len(outcomes) > 1:
        raise InputError(f"{place} is missing. Give a formula of {listed(outcomes)}.")
    return _adoption(keys.payoff or f"`{outcomes[0]}`", keys, space, outcomes, place)


def scenarios(keys: DecisionKeys, space: Space, outcomes: list[str], origin: str) -> list[Scenario]:
    """The declared scenarios, but for those of no weight."""
    place, total = f"{origin}: decision.scenarios", sum(own.weight for own in keys.scenarios)
    if keys.scenarios and keys.payoff is not None:
        raise InputError(f"{place} take the place of `payoff`. Keep one of the two.")
    if keys.scenarios and not total:
        raise InputError(f"{place}: at least one weight must be above 0.")
    return [
        Scenario(
            own.name or (own.payoff if isinstance(own.payoff, str) else f"scenario {n}"),
            own.weight / total,
            _adoption(own.payoff, keys, space, outcomes, f"{place}, number {n}"),
        )
        for n, own in enumerate(keys.scenarios, start=1)
        if own.weight
    ]


def _mean_of(cases: list[Scenario], place: str) -> Adoption:
    def evaluate(arrays: Arrays) -> Any:
        return sum(own.weight * own.adoption.payoff.evaluate(arrays) for own in cases)

    names = frozenset[str]().union(*(own.adoption.payoff.names for own in cases))
    return replace(cases[0].adoption, payoff=Expression("scenarios", place, names, evaluate))


def _adoption(
    formula: Any, keys: DecisionKeys, space: Space, outcomes: list[str], place: str
) -> Adoption:
    payoff = expression(formula, space.readable, place, [*outcomes, *_alias(outcomes, space)])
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
    """A belief about the outcomes, put together with the payoff that was `declared` of them, which
    is the mean of the `scenarios` if there are any.
    """

    def __init__(
        self, belief: FunctionBelief, declared: Adoption, scenarios: Sequence[Scenario] = ()
    ) -> None:
        self.belief, self._declared, self.scenarios = belief, declared, scenarios

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_for(self.belief, self.adoption)

    @cached_property
    def valuer(self) -> Estimator:
        """The estimator that values experiments, by what they gain in each scenario."""
        if len(self.scenarios) < 2:
            return self.estimator
        count = len(self.scenarios)
        staked = (replace(own.adoption, stake=count * own.weight) for own in self.scenarios)
        return ScenarioEstimator([self.under(own).estimator for own in staked], self.estimator)

    def under(self, adoption: Adoption) -> "PayoffPosterior":
        """The same belief, with another payoff."""
        return PayoffPosterior(self.belief, adoption)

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
