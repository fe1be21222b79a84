"""The value of learning about a model's parameters, and the best size for a study of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, qmc
from sklearn.preprocessing import SplineTransformer

from worthwhile.arrays import Floats
from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError, quoted
from worthwhile.io.expressions import expression
from worthwhile.io.numbers import is_finite

MAX_READINGS = 10**9
LEAST_DRAWS, KNOTS, SOBOL_POWER = 100, 8, 17


@dataclass(frozen=True)
class SampleSize:
    """The best number `n` of readings, which is 0 if none pays, with its `evsi` and `cost`."""

    n: int
    evsi: float
    cost: float

    @property
    def net(self) -> float:
        return self.evsi - self.cost


class _Model(ABC):
    """Values are for all the `uses` of the decision."""

    _parameters: Names
    _means: Floats  # of each action's payoff

    def __init__(self, payoff: Mapping[str, Any], uses: float) -> None:
        if not (isinstance(payoff, Mapping) and payoff and is_finite(uses) and uses >= 0):
            raise InputError("Give a formula or a number for each action, and `uses` of 0 or more.")
        self._payoff, self._uses = payoff, float(uses)

    @property
    def action(self) -> str:
        """The best one today."""
        return [*self._payoff][self._means.argmax()]

    @property
    def expected_payoff(self) -> float:
        return self._uses * float(self._means.max())

    @abstractmethod
    def evpi(self, parameter: str | None = None) -> float:
        """The value of knowing one parameter exactly, or all of them."""

    @abstractmethod
    def evsi(self, parameter: str, n: int, noise: Any) -> float:
        """The value of `n` readings of a parameter, each with this standard deviation."""

    def best_sample_size(
        self, parameter: str, noise: Any, cost: float, *, fixed_cost: float = 0.0
    ) -> SampleSize:
        """For readings that `cost` so much each, after a `fixed_cost` for having any."""
        if not (is_finite(cost) and is_finite(fixed_cost) and cost > 0 and fixed_cost >= 0):
            raise InputError("`cost` must be above 0, and `fixed_cost` 0 or more.")
        tried = {0: SampleSize(0, 0.0, 0.0)}
        low, high = 1, min((self.evpi(parameter) - fixed_cost) / cost, MAX_READINGS)
        best = 0
        for _ in range(12 if high >= 1 else 0):  # each round closes in on the best so far
            sizes = np.unique(np.geomspace(low, high, 24).round().astype(int)).tolist()
            for n in {*sizes} - {*tried}:
                tried[n] = SampleSize(n, self.evsi(parameter, n, noise), fixed_cost + n * cost)
            best = max(sizes, key=lambda n: tried[n].net)
            at = sizes.index(best)
            low, high = sizes[max(at - 1, 0)], sizes[min(at + 1, len(sizes) - 1)]
        return max(tried.values(), key=lambda size: size.net)

    def _paid(self, draws: Floats) -> Floats:
        """(draws, actions), from (draws, parameters)."""
        columns, names = [], self._parameters.names
        for action, declared in self._payoff.items():
            if not (isinstance(declared, str) or callable(declared) or is_finite(declared)):
                raise InputError(f"The payoff of {quoted(action)} must be a number or a formula.")
            formula = expression(declared, (), f"The payoff of {quoted(action)}", names)
            columns.append(formula(dict(zip(names, draws.T, strict=True)), (len(draws),)))
        if not np.isfinite(columns).all():
            raise InputError("A payoff is not a finite number for some of the parameters' values.")
        return np.transpose(columns)

    def _regret(self, payoffs: Floats) -> float:
        """Of today's action, averaged over these equally likely rows."""
        return self._uses * float((payoffs.max(axis=1) - payoffs[:, self._means.argmax()]).mean())


class GaussianModel(_Model):
    """`parameters` maps names to (mean, standard deviation), and `correlation` is their matrix.
    `payoff` maps actions to formulas that are linear in them.

    Values are exact, but for `evpi()` with more than two actions, which is by 131,072 Sobol points.
    """

    def __init__(
        self,
        parameters: Mapping[str, Sequence[float]],
        payoff: Mapping[str, Any],
        *,
        correlation: Any = None,
        uses: float = 1.0,
    ) -> None:
        super().__init__(payoff, uses)
        self._parameters = Names.of("parameter", parameters, count := len(parameters))
        pairs = [[*np.ravel(pair).tolist()] for pair in parameters.values()]
        if not all(len(p) == 2 and all(map(is_finite, p)) and p[1] > 0 for p in pairs):
            raise InputError("Give each parameter a mean, and a standard deviation above 0.")
        mean, self._sd = np.transpose(pairs).astype(float)
        self._ties = np.eye(count) if correlation is None else np.asarray(correlation, dtype=float)
        is_square = self._ties.shape == (count, count) and np.allclose(self._ties, self._ties.T)
        if not (is_square and np.allclose(self._ties.diagonal(), 1)) or (
            np.linalg.eigvalsh(self._ties)[0] < -1e-9
        ):
            raise InputError("`correlation` must be a correlation matrix of the parameters.")
        z = 3 * np.random.default_rng(0).normal(size=(64, count))
        paid = self._paid(mean + self._sd * np.vstack([np.zeros(count), np.eye(count), z]))
        self._means, self._slopes = paid[0], paid[1 : count + 1] - paid[0]
        if np.abs(paid[count + 1 :] - paid[0] - z @ self._slopes).max() > 1e-9 * np.abs(paid).max():
            raise InputError("A payoff is not linear in the parameters. Use SimulatedModel.")

    def evpi(self, parameter: str | None = None) -> float:
        if parameter is not None:
            return self._lines(self._ties[self._parameters.position(parameter)] @ self._slopes)
        if len(self._means) <= 2:
            gap = self._slopes[:, -1] - self._slopes[:, 0]
            return self._lines(np.arange(len(self._means)) * max(gap @ self._ties @ gap, 0) ** 0.5)
        rates, modes = np.linalg.eigh(self._ties)
        z = norm.ppf(qmc.Sobol(len(rates), seed=0).random_base2(SOBOL_POWER) + 2.0**-31)
        return self._regret(self._means + z * np.sqrt(rates.clip(0)) @ modes.T @ self._slopes)

    def evsi(self, parameter: str, n: int, noise: Any) -> float:
        _check_readings(n, noise)
        at = self._parameters.position(parameter)
        share = n / (n + (noise / self._sd[at]) ** 2) if n else 0
        return self._lines(share**0.5 * self._ties[at] @ self._slopes)

    def _lines(self, slopes: Floats) -> float:
        """E max(mean + slope × z) − max(mean): a term for each corner of the upper envelope."""
        means, gain = self._means, 0.0
        line = np.lexsort((-means, slopes))[0]
        while (steeper := np.flatnonzero(slopes > slopes[line])).size:
            rises = slopes[steeper] - slopes[line]
            crossings = (means[line] - means[steeper]) / rises
            first = np.lexsort((-rises, crossings))[0]
            z, line = min(abs(crossings[first]), 40), steeper[first]
            gain += rises[first] * (norm.pdf(z) - z * norm.sf(z))
        return self._uses * float(gain)


class SimulatedModel(_Model):
    """`draws` has a column of equally likely values for each parameter, and `payoff` maps actions
    to formulas of them. A column can be a payoff that your own simulation worked out.

    A payoff given one parameter, or given a study's result, is found by regression on splines
    (Strong, Oakley and Brennan 2014). Values carry the sampling error of the draws.
    """

    def __init__(self, draws: Any, payoff: Mapping[str, Any], *, uses: float = 1.0) -> None:
        super().__init__(payoff, uses)
        try:
            frame = pd.DataFrame(draws).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"`draws` must be a table of numbers: {error}") from None
        if len(frame) < LEAST_DRAWS or not np.isfinite(frame.to_numpy()).all():
            raise InputError(f"Give at least {LEAST_DRAWS} draws, all finite numbers.")
        self._parameters = Names.of("parameter", map(str, frame), frame.shape[1])
        self._draws = frame.to_numpy()
        self._payoffs = self._paid(self._draws)
        self._means = self._payoffs.mean(axis=0)

    def evpi(self, parameter: str | None = None) -> float:
        if parameter is None:
            return self._regret(self._payoffs)
        return self._given(self._draws[:, self._parameters.position(parameter)])

    def evsi(self, parameter: str, n: int, noise: Any) -> float:
        """`noise` can also simulate the study: `noise(values, n, rng)` gives a result for each of
        the parameter's values, as `lambda p, n, rng: rng.binomial(n, p)` does.
        """
        _check_readings(n, 0 if callable(noise) else noise)
        values, rng = self._draws[:, self._parameters.position(parameter)], np.random.default_rng(1)
        simulate: Callable[..., Any] = noise
        if not callable(noise):
            simulate = lambda v, n, rng: rng.normal(v, noise / n**0.5)  # noqa: E731
        results = np.asarray(simulate(values, n, rng) if n else 0 * values, dtype=float)
        if results.shape != values.shape or not np.isfinite(results).all():
            raise InputError("The simulated study must give one finite number for each draw.")
        return self._given(results)

    def _given(self, known: Floats) -> float:
        levels, codes = np.unique(known, return_inverse=True)
        if len(levels) <= KNOTS + 2:
            basis = np.eye(len(levels))[codes]
        else:
            even = np.quantile(known, np.linspace(0, 1, KNOTS))
            knots = np.unique([*even, *np.quantile(levels, [0.5])])[:, None]
            basis = SplineTransformer(knots=knots).fit_transform(known[:, None])
        smoothed = basis @ np.linalg.lstsq(basis, self._payoffs, rcond=None)[0]
        return min(self._regret(smoothed), self.evpi())  # a spline overshoots at a step


def _check_readings(n: Any, noise: Any) -> None:
    if not (
        isinstance(n, Integral) and 0 <= int(n) <= MAX_READINGS and is_finite(noise) and noise >= 0
    ):
        raise InputError("Give a whole number of readings, and noise of 0 or more.")
