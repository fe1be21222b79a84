"""Fit one function: choose its tilings by greedy forward selection, and variances by evidence.

Tiling all the inputs together is hopeless past three or four. So the fit starts from a slope and
coarse tiles for each input. In a few rounds it adds the finer tilings, pairs and triples that best
explain what is left, within a budget of weights.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.constants import LEAST_GAIN
from worthwhile.beliefs.cmac.coordinates import EncodedRows, Levels
from worthwhile.beliefs.cmac.tiles import Layout, Tiling
from worthwhile.beliefs.cmac.variances import Variances, variances_and_noise
from worthwhile.beliefs.linear.gaussian import LinearGaussian
from worthwhile.beliefs.probit import moment_update
from worthwhile.beliefs.propagation import Sites, matched_sites

COARSEST = 3
ROUNDS, STEPS, LAST_STEPS = 3, 3, 10
MOST_PAIRED = 32
_TRIED_VARIANCES = np.array([0.003, 0.02, 0.1, 0.5])[:, None]


@dataclass(frozen=True, eq=False)
class PseudoObservations:
    """Answers as Gaussian observations `y` of the function, with these `weights` and `ages`.

    For answers of yes or no, `signs` says which, and the observations are the sites of expectation
    propagation.
    """

    y: Floats
    weights: Floats
    ages: Floats
    signs: Floats | None = None

    @classmethod
    def of_signs(cls, signs: Floats, ages: Floats) -> "PseudoObservations":
        return cls(1.5 * signs, np.full(len(signs), 0.3), ages, signs)

    def posterior_from(self, prior: LinearGaussian, design: sparse.csr_array) -> LinearGaussian:
        return prior.update(design, self.y, weight=self.weights, age=self.ages)

    def left_out(
        self, posterior: LinearGaussian, design: sparse.csr_array
    ) -> tuple[Floats, Floats]:
        """The function's mean and variance at each answer, given the other answers."""
        mean, variance = posterior._fitted(design, self.weights)
        precision = self.weights / posterior.noise**2
        kept = np.maximum(1 - variance * precision, 1e-9)
        return (mean - variance * precision * self.y) / kept, variance / kept

    def refined(self, posterior: LinearGaussian, design: sparse.csr_array) -> "PseudoObservations":
        """The sites after one damped pass of expectation propagation."""
        assert self.signs is not None
        matched = matched_sites(*self.left_out(posterior, design), self.signs)
        sites = Sites(self.weights, self.weights * self.y).toward(matched, 0.7)
        return replace(self, y=sites.shift / sites.precision, weights=sites.precision)


@dataclass(frozen=True, eq=False)
class Fit:
    """One function's tiles, its log variances (see `variances.py`), and its weights' posterior."""

    layout: Layout
    logs: Floats
    posterior: LinearGaussian
    observed: PseudoObservations | None = None  # all that the posterior has seen, if they are kept

    def left_out(self, x: EncodedRows) -> tuple[Floats, Floats]:
        """The function's mean and variance at each answered row `x`, given the other answers."""
        assert self.observed is not None
        return self.observed.left_out(self.posterior, self.layout.design(x))

    def tuned(self, variances: Variances, steps: int) -> "Fit":
        """The fit after at most `steps` Newton steps toward the most probable variances."""
        fit = self
        for _ in range(steps):
            if (logs := variances.step(fit.layout, fit.logs, fit.posterior)) is None:
                break
            fit = Fit(
                fit.layout, logs, fit.posterior.with_prior(*variances_and_noise(fit.layout, logs))
            )
        return fit


def fitted(
    layout: Layout, variances: Variances, x: EncodedRows, observed: PseudoObservations, steps: int
) -> Fit:
    """Fit one function. A layout with a trend gains tilings, and any other is used as it is."""
    if layout.trend:
        singles = [_tiling(layout, (n,), COARSEST) for n in range(len(layout.coordinates.inputs))]
        if len(singles) > MOST_PAIRED:
            singles = [t for t in singles if not _has_numbers(layout, t.positions)][:MOST_PAIRED]
        layout = replace(layout, tilings=tuple(singles))
    logs = variances.start(layout)
    if not len(x):
        return Fit(layout, logs, variances.prior(layout, logs))
    rounds = ROUNDS if layout.trend else 0
    for rounds_left in range(rounds, -1, -1):
        design = layout.design(x)
        fit, observed = _optimised(
            layout, logs, variances, design, observed, STEPS if rounds_left else steps
        )
        if not rounds_left:
            break
        grown = _grown(fit, x, design, observed, rounds_left)
        start = dict(zip(layout.tilings, fit.logs[3:], strict=False))
        layout, logs = grown, variances.start(grown)
        if variances.total is None:
            logs[3:-1] = [
                start.get(t, log) for t, log in zip(grown.tilings, logs[3:], strict=False)
            ]
            logs[:3] = fit.logs[:3]
        logs[-1] = fit.logs[-1]
    return replace(fit, observed=observed)


def _optimised(
    layout: Layout,
    logs: Floats,
    variances: Variances,
    design: sparse.csr_array,
    observed: PseudoObservations,
    steps: int,
) -> tuple[Fit, PseudoObservations]:
    """Fit the variances of a fixed layout and, for classes, the sites in turn with them."""
    fit = Fit(layout, logs, observed.posterior_from(variances.prior(layout, logs), design))
    if observed.signs is None:
        return fit.tuned(variances, steps), observed
    for _ in range(steps):
        logs, observed = fit.tuned(variances, 1).logs, observed.refined(fit.posterior, design)
        fit = Fit(layout, logs, observed.posterior_from(variances.prior(layout, logs), design))
    return fit, observed


def _grown(
    fit: Fit, x: EncodedRows, design: sparse.csr_array, observed: PseudoObservations, rounds: int
) -> Layout:
    """The layout with the most promising tilings added, within this round's share of the budget."""
    layout, inputs = fit.layout, fit.layout.coordinates.inputs
    mean, variance = observed.left_out(fit.posterior, design)
    if observed.signs is None:
        total = variance + fit.posterior.noise**2 / observed.weights
        gradients: Floats = (observed.y - mean) / total
        weights: Floats = 1 / total
    else:
        gradients, weights = moment_update(mean, variance, observed.signs)
    units, scale = layout.coordinates.units(x), weights.mean() ** 0.5
    gains = {
        t: _gain(layout, t, units, gradients / scale, weights / scale**2) for t in _candidates(fit)
    }
    remaining, tilings = (_budget(len(x)) - sum(layout.sizes)) / rounds**0.5, list(layout.tilings)
    for tiling in sorted(gains, key=lambda t: -gains[t]):
        size = math.prod(tiling.shape(inputs))
        if gains[tiling] >= LEAST_GAIN and size <= remaining:
            tilings.append(tiling)
            remaining -= size
    return replace(layout, tilings=tuple(tilings))


def _budget(answers: int) -> int:
    """The most weights that a fit to so many answers may have.

    A fit takes time in the weights times the square of the lesser of weights and answers.
    """
    return int(min(600 + 4 * answers, max(2000, 4e9 / answers**2)))


def _candidates(fit: Fit) -> list[Tiling]:
    """The tilings that could be added: finer ones, and pairs and triples of strong inputs."""
    layout, count = fit.layout, len(fit.layout.coordinates.inputs)
    strength = np.zeros(count)
    slopes = [n for n in range(count) if _has_numbers(layout, (n,))]
    strength[slopes] = fit.posterior.mean[1 : 1 + len(slopes)] ** 2
    for tiling, log in zip(layout.tilings, fit.logs[3:], strict=False):
        strength[list(tiling.positions)] += np.exp(log)
    leading = np.argsort(-strength, kind="stable")[:MOST_PAIRED].tolist()
    pairs = [t.positions for t in layout.tilings if len(t.positions) == 2][:MOST_PAIRED]
    groups = [
        *((n,) for n in range(count)),
        *itertools.combinations(leading, 2),
        *((*pair, n) for pair in pairs for n in leading[:12] if n not in pair),
    ]
    candidates = [_tiling(layout, tuple(sorted(group)), COARSEST) for group in groups]
    finest = {t.positions: t.tiles for t in [*candidates[:count], *layout.tilings]}
    candidates += [
        _tiling(layout, positions, (tiles - 1) * factor + 1)
        for positions, tiles in finest.items()
        if _has_numbers(layout, positions)
        for factor in ((2, 4, 16) if len(positions) == 1 else (2, 4))
    ]
    return [tiling for tiling in dict.fromkeys(candidates) if tiling not in layout.tilings]


def _tiling(layout: Layout, positions: tuple[int, ...], tiles: int) -> Tiling:
    """A tiling with enough layers to be smooth. With a kernel, one layer is enough."""
    layers = 16 if len(positions) == 1 and tiles < 10 else 8
    return Tiling(positions, tiles, layers if layout.kernel is None else 1)


def _has_numbers(layout: Layout, positions: tuple[int, ...]) -> bool:
    return not all(isinstance(layout.coordinates.inputs[n], Levels) for n in positions)


def _gain(
    layout: Layout, tiling: Tiling, units: Floats, gradients: Floats, weights: Floats
) -> float:
    """Estimate the log evidence that a tiling would add, from the leave-one-out errors.

    `gradients` and `weights` are the first and the negated second derivatives of each answer's
    held-out log likelihood in the function. The estimate is the mean gain of one layer's tiles.
    """
    index, _ = replace(tiling, layers=2).cells(layout.coordinates.inputs, units, None)
    if index.max() > 2 * (len(gradients) + 100):  # more tiles than rows
        return -np.inf
    sums, counts = (
        np.bincount(index.ravel(), np.repeat(a, index.shape[1])) for a in (gradients, weights)
    )
    shrunk = 1 + counts * _TRIED_VARIANCES
    gains = (sums**2 * _TRIED_VARIANCES / shrunk - np.log(shrunk)).sum(axis=1)
    return float(gains.max() / 2 / index.shape[1])
