"""Declared function classes (§10.3.1): a mean and a noise formula, with priors on their parameters.

The posterior is a set of weighted hypotheses. Several classes are averaged by evidence (§10.4).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc, log_ndtr, softmax

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.parametric.constants import CONTRADICTED_BELOW, LEAST_NOISE
from worthwhile.beliefs.parametric.priors import Prior
from worthwhile.beliefs.parametric.smc import resample, temper
from worthwhile.core.belief import Diagnostics, Observations, censoring_after
from worthwhile.errors import InputError
from worthwhile.io.expressions import Expression
from worthwhile.io.spaces import Space

PARTICLES = 4096
FEWEST_KEPT = 32
NEGLIGIBLE = 1e-6
PLAUSIBLE_CASES = 64


@dataclass(frozen=True)
class FunctionClass:
    """A parametric model of the function, as the user has declared it.

    `means` and `noises` have one expression for each outcome. `weight` is the class's prior odds.
    """

    name: str
    means: Sequence[Expression]
    noises: Sequence[Expression]
    priors: Mapping[str, Prior]
    weight: float = 1.0

    def parameters(self, draws: Floats) -> dict[str, Floats]:
        """Map standard normal draws, (particles, parameters), to a column for each parameter."""
        return {name: self.priors[name](draws[:, [n]]) for n, name in enumerate(self.priors)}


@dataclass(frozen=True, eq=False)
class _Particles:
    """One class's posterior, as equally likely `draws` in the prior's standard normal space."""

    declared: FunctionClass
    draws: Floats

    @cached_property
    def _parameters(self) -> dict[str, Floats]:
        return self.declared.parameters(self.draws)

    def evaluate(self, formulas: Sequence[Expression], space: Space, settings: Floats) -> Floats:
        """Each formula's value under each particle: (outcomes, particles, settings)."""
        shape = (len(self.draws), len(settings))
        return np.array(
            [f({**space.columns(settings, f.names), **self._parameters}, shape) for f in formulas]
        )


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """The particles of all the classes together, each a function with one of the `weights`.

    `floors` is each outcome's least noise.
    """

    space: Space
    particle_sets: Sequence[_Particles]
    weights: Floats
    floors: Floats

    def means(self, settings: Floats) -> Floats:
        """Each function's outcomes without noise: (outcomes, hypotheses, settings)."""
        return self._checked(
            [particles.declared.means for particles in self.particle_sets], settings, -np.inf
        )

    def noises(self, settings: Floats) -> Floats:
        """The standard deviation of a measurement: (outcomes, hypotheses, settings)."""
        noises = self._checked(
            [particles.declared.noises for particles in self.particle_sets], settings, 0
        )
        return np.maximum(noises, self.floors[:, None, None])

    def thinned(self, count: int, rng: np.random.Generator) -> "Hypotheses":
        """About `count` hypotheses, resampled evenly along each class's first principal axis."""
        particle_sets, weights = [], []
        shares = self.weights.reshape(len(self.particle_sets), -1).sum(axis=1)
        for particles, share in zip(self.particle_sets, shares, strict=True):
            draws = particles.draws - particles.draws.mean(axis=0)
            widest = np.linalg.eigh(draws.T @ draws)[1][:, -1:]
            order = np.argsort((draws @ widest).sum(axis=1))
            size = max(FEWEST_KEPT, round(count * share))
            kept = order[resample(np.ones(len(order)), size, rng)]
            particle_sets.append(replace(particles, draws=particles.draws[kept]))
            weights.append(np.full(size, share / size))
        return replace(self, particle_sets=particle_sets, weights=np.concatenate(weights))

    def _checked(
        self, formulas: list[Sequence[Expression]], settings: Floats, least: float
    ) -> Floats:
        """Evaluate the formulas, and refuse a value that is not finite or is below `least`."""
        parts = []
        for particles, each in zip(self.particle_sets, formulas, strict=True):
            parts.append(particles.evaluate(each, self.space, settings))
            if (parts[-1].size and not -1e150 < parts[-1].min() >= least) or not np.all(
                parts[-1] < 1e150
            ):
                wrong = ~((np.abs(parts[-1]) < 1e150) & (parts[-1] >= least))
                outcome, particle, row = np.argwhere(wrong)[0]
                drawn = particles.declared.parameters(particles.draws[[particle]])
                values = "".join(f", {name}={value.item():.4g}" for name, value in drawn.items())
                bound = " of 0 or more" if least == 0 else ""
                raise InputError(
                    f"{each[outcome].place} is {parts[-1][outcome, particle, row]:g} at "
                    f"{self.space.described(settings[row])}{values}. It must be a finite number"
                    f"{bound}: change it, the bounds or the priors."
                )
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


@dataclass(frozen=True, eq=False)
class FunctionClasses:
    """Bayesian model averaging over `classes`, given the answers `y` at `settings`.

    `y` and `censored` are (outcomes, answers). The belief is fitted when first used, and depends
    only on those and on `seed`.
    """

    space: Space
    classes: Sequence[FunctionClass]
    settings: Floats
    y: Floats
    seed: int = 0
    censored: Ints | None = None

    def update(self, observations: Observations) -> Self:
        """The belief after these further results. This one is left as it was."""
        return replace(
            self,
            settings=np.vstack([self.settings, observations.x]),
            y=np.hstack([self.y, observations.y.T]),
            censored=censoring_after(self.y, self.censored, observations),
        )

    def plausible(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """The outcomes of some of the hypotheses: (outcomes, cases, settings).

        It refuses a formula for the mean or the noise that has no usable value at these settings.
        """
        self.hypotheses.noises(settings)
        return self.hypotheses.thinned(PLAUSIBLE_CASES, rng).means(settings)

    def diagnostics(self) -> Diagnostics:
        """The probability of each class, and a warning if the answers contradict them all."""
        probabilities = self.probabilities if len(self.classes) > 1 else {}
        warnings = []
        if self.agreement() < CONTRADICTED_BELOW:
            which = "every declared class" if probabilities else "the declared class"
            warnings.append(
                f"The answers contradict {which}: they lie further from its best fits than its "
                "noise allows. Do not trust the values or the decision. Look for a mistyped "
                "answer, or change the mean, the noise or the priors."
            )
        return Diagnostics(warnings=warnings, class_probabilities=dict(probabilities))

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """Each class's posterior probability."""
        odds = [np.log(c.weight) + fit[1] for c, fit in zip(self.classes, self._fits, strict=True)]
        return {c.name: float(p) for c, p in zip(self.classes, softmax(odds), strict=True)}

    @cached_property
    def hypotheses(self) -> Hypotheses:
        alive = [
            (c, p)
            for (c, _), p in zip(self._fits, self.probabilities.values(), strict=True)
            if p > NEGLIGIBLE
        ]
        weights = np.repeat([p for _, p in alive], PARTICLES)
        return Hypotheses(self.space, [c for c, _ in alive], weights / weights.sum(), self._floors)

    def agreement(self) -> float:
        """The posterior predictive p-value of the residuals, under the class that fits best."""
        if not (measured := np.count_nonzero(~np.isnan(self.y))):
            return 1.0
        chances = []
        for particles, _ in self._fits:
            gaps, _ = self._residuals(
                replace(particles, draws=particles.draws[:: PARTICLES // 256])
            )
            chances.append(np.nan_to_num(chdtrc(measured, gaps)).mean())
        return float(max(chances))

    @cached_property
    def _fits(self) -> list[tuple[_Particles, float]]:
        """Each class's particles and log evidence, by sequential Monte Carlo."""
        fits = []
        for position, declared in enumerate(self.classes):

            def log_likelihood(draws: Floats, declared: FunctionClass = declared) -> Floats:
                squares, log_noises = self._residuals(_Particles(declared, draws))
                return -squares / 2 - log_noises

            rng = np.random.default_rng([self.seed, len(self.settings), position])
            draws, evidence = temper(log_likelihood, len(declared.priors), PARTICLES, rng)
            fits.append((_Particles(declared, draws), float(np.fmax(evidence, -1e250))))
        return fits

    def _residuals(self, particles: _Particles) -> tuple[Floats, Floats]:
        """For each particle, the sum of squared standardised residuals and of the log noises.

        A censored result's square is −2 log of its chance, and a missing one's is 0.
        """
        squares, log_noises = np.zeros((2, len(particles.draws)))
        for part in blocks(len(self.settings), len(particles.draws) * 8):
            means = particles.evaluate(particles.declared.means, self.space, self.settings[part])
            noises = particles.evaluate(particles.declared.noises, self.space, self.settings[part])
            noises = np.maximum(noises, self._floors[:, None, None])
            with np.errstate(all="ignore"):
                scores, logs = (self.y[:, None, part] - means) / noises, np.log(noises)
                terms, is_measured = scores**2, ~np.isnan(self.y[:, None, part])
                if self.censored is not None and (signs := self.censored[:, None, part]).any():
                    terms = np.where(signs, -2 * log_ndtr(-signs * scores), terms)
                    logs = np.where(signs, 0, logs)
                squares += terms.sum(axis=(0, 2), where=is_measured)
                log_noises += logs.sum(axis=(0, 2), where=is_measured)
        return squares, log_noises

    @cached_property
    def _floors(self) -> Floats:
        """Each outcome's least noise, from its prior interquartile range, which no answer moves."""
        rng = np.random.default_rng(0)
        settings, spreads = self.space.sample(64, rng), []
        for declared in self.classes:
            particles = _Particles(declared, rng.normal(size=(64, len(declared.priors))))
            means = np.nan_to_num(particles.evaluate(declared.means, self.space, settings))
            low, first, third, high = np.quantile(means, [0, 0.25, 0.75, 1], axis=(1, 2))
            spreads.append(np.where(third > first, third - first, high - low))
        return LEAST_NOISE * np.maximum(np.min(spreads, axis=0), 1e-100)
