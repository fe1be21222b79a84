"""The default belief about a function: a Gaussian process, averaged over its hyperparameters.

The posterior is a mixture of equally likely processes, one for each draw of the hyperparameters.
Each outcome has its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression import spikes
from worthwhile.beliefs.gp.regression.constants import MOST_FITTED, NOISE_FACTORS, SKEW_SD
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters, draw_hyperparameters
from worthwhile.beliefs.gp.regression.levels import UntriedLevels
from worthwhile.beliefs.gp.regression.posterior import AddedKernel, Processes
from worthwhile.beliefs.gp.regression.regions import UntriedRegions, is_vague
from worthwhile.beliefs.gp.regression.results import Results
from worthwhile.beliefs.gp.regression.warp import to_latent
from worthwhile.core.belief import Diagnostics, Observations
from worthwhile.io.spaces import Space

DRAWS = 8
ANSWERS_FOR_A_SCALE = 5
PLAUSIBLE_CASES = 64
PAST_THE_RANGE = 0.25  # a step past a declared range counts this much of one inside it
PAST_A_RATE = 1e-5  # the same for a pass rate, which cannot leave its range
IGNORED = 1e6  # the noise variance of a result that repeats have refuted
MOST_NAMED = 3  # outliers in a warning


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Gaussian process regression on the answers `y`, (outcomes, answers), at `settings`.

    `ranges`, (outcomes, 2), are the plausible outcomes, or NaN where the answers must show them.
    It is fitted when first used, and depends only on those and on `seed`.
    """

    space: Space
    ranges: Floats
    settings: Floats
    y: Floats
    seed: int = 0

    def update(self, observations: Observations) -> Self:
        """The belief after these further results. This one is left as it was."""
        settings = np.vstack([self.settings, observations.x])
        return replace(self, settings=settings, y=np.hstack([self.y, observations.y.T]))

    def plausible(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """Outcomes drawn evenly from their ranges: (outcomes, cases, settings)."""
        low, span = self._scales[..., None, None]
        return low + span * rng.random((len(low), PLAUSIBLE_CASES, len(settings)))

    def diagnostics(self) -> Diagnostics:
        """With no range declared, values are not in money until a few answers have differed."""
        is_early = self.y.shape[1] < ANSWERS_FOR_A_SCALE
        has_scale = self._is_scaled or (not is_early and bool(np.ptp(self.y, axis=1).any()))
        warnings = []
        if not has_scale:
            seen = "There are few answers" if is_early else "Every answer has been the same"
            warnings.append(
                f"{seen} and no `range` under [belief], so the values and the expected payoff rest "
                "on a guess at the outcome's scale. Give the range of plausible outcomes."
            )
        low, high = self.ranges.T[..., None]
        if ((self.y < low - 0.1 * (high - low)) | (self.y > high + 0.1 * (high - low))).any():
            warnings.append(
                "Some answers lie well outside the declared `range`. Check them, or widen it: "
                "the study expects little beyond the range, and may stop too soon."
            )
        return Diagnostics(has_scale, warnings=[*warnings, *self._about_outliers()])

    def _about_outliers(self) -> Iterator[str]:
        refuted = self._named([own.outliers.refuted for own in self._results])
        suspect = self._named([own.outliers.suspect for own in self._results])
        mend = "If it is a slip, `undo` it and tell the right result."
        if refuted:
            yield f"Left out as an outlier, since repeats disagree: {refuted}. {mend}"
        if suspect:
            yield f"A possible outlier, far from the results nearby: {suspect}. {mend}"

    def _named(self, flags: list[Flags]) -> str:
        """The first few of the flagged results, each with its setting."""
        found = [
            f"{self.y[outcome, n]:g} at {self.space.described(self.settings[n])}"
            for outcome, n in np.argwhere(flags)
        ]
        if len(found) > MOST_NAMED:
            found[MOST_NAMED:] = [f"and {len(found) - MOST_NAMED} more"]
        return "; ".join(found)

    @property
    def _is_scaled(self) -> bool:
        """Whether the prior says how far the outcomes vary."""
        return not np.isnan(self.ranges).any()

    @cached_property
    def _results(self) -> list[Results]:
        x, pairs = self.space.unit(self.settings), zip(self.y, self.ranges, strict=True)
        return [Results(x, y, declared, self.space.is_category) for y, declared in pairs]

    @property
    def _scales(self) -> Floats:
        """Each outcome's least plausible value and the width of its range: (2, outcomes)."""
        return np.transpose([own.scale for own in self._results])

    @cached_property
    def processes(self) -> Processes:
        results, rng = self._results, np.random.default_rng([self.seed, len(self.settings)])
        x, order = results[0].x, rng.permutation(len(self.settings))
        draws = np.array([_draws(own, order, rng) for own in results])
        kernel = Hyperparameters.of(draws, np.array([[own.least_noise] for own in results]))
        skews = np.array([*map(_usable_skews, results, kernel.skew)])
        kernel = replace(kernel, skew=skews, noise=kernel.noise * [*map(_noise_factors, results)])
        latents = np.array(
            [
                [to_latent(own.scaled, skew)[0] for skew in row]
                for own, row in zip(results, skews, strict=True)
            ]
        )
        is_refuted = np.array([own.outliers.refuted[None] for own in results])
        is_suspect = np.array([own.outliers.set_aside(DRAWS) for own in results]) & ~is_refuted
        low, span = self._scales
        return Processes(
            self.space,
            kernel,
            x,
            latents,
            low,
            span,
            np.array([*map(_tail_slope, results)]),
            added=tuple(_added_kernels(kernel, results, is_suspect)),
            added_noise=IGNORED * is_refuted + spikes.VARIANCE * is_suspect,
        )


def _added_kernels(
    fitted: Hyperparameters, results: list[Results], is_suspect: Flags
) -> Iterator[AddedKernel]:
    x, is_category = results[0].x, results[0].is_category
    if len(x) and is_category.any():
        yield UntriedLevels.of(fitted, x, is_category)
    if is_vague(DRAWS, len(x)).any() and not is_category.all():
        yield UntriedRegions.of(x, np.array([own.has_range for own in results]), DRAWS, is_category)
    if is_suspect.any():
        yield spikes.Spikes.at(x, is_suspect)


def _draws(results: Results, order: Ints, rng: np.random.Generator) -> Floats:
    """Draws of the hyperparameters. Those that leave out other results have their own chain."""
    left_out, found = results.outliers.set_aside(DRAWS) | results.is_chance_tie, []
    for flags, same in groupby(left_out.tolist()):
        some = order[~np.array(flags, bool)[order]][:MOST_FITTED]
        data = results.x[some], results.scaled[some], results.is_category
        found.append(draw_hyperparameters(*data, len([*same]), rng, results.least_noise))
    return np.vstack(found)


def _usable_skews(results: Results, skews: Floats) -> Floats:
    """A rate has no skew. A vague draw has little, or most of the range would be out of reach."""
    if results.is_pass_fail:
        return np.zeros(DRAWS)
    return np.where(is_vague(DRAWS, len(results.y)), np.clip(skews, -SKEW_SD, SKEW_SD), skews)


def _noise_factors(results: Results) -> Floats:
    """Real noise differs by setting, so a few repeats may have shown much less than is usual."""
    is_unsure = results.has_shown_noise and not results.is_pass_fail
    return np.array(NOISE_FACTORS) if is_unsure else np.ones(DRAWS)


def _tail_slope(results: Results) -> float:
    if not results.has_range:
        return 1.0
    return PAST_A_RATE if results.is_pass_fail else PAST_THE_RANGE
