"""The default belief about a function: a Gaussian process, averaged over its hyperparameters.

The posterior is a mixture of equally likely processes, one for each draw of the hyperparameters.
Each outcome has its own.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.gp.regression import spikes
from worthwhile.beliefs.gp.regression.censoring import with_censoring
from worthwhile.beliefs.gp.regression.constants import NOISE_FACTORS, SKEW_SD
from worthwhile.beliefs.gp.regression.draws import DRAWS, draws_for
from worthwhile.beliefs.gp.regression.evidence import split
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters
from worthwhile.beliefs.gp.regression.levels import UntriedLevels
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.posterior import AddedKernel, Processes, Related
from worthwhile.beliefs.gp.regression.regions import UntriedRegions, is_vague
from worthwhile.beliefs.gp.regression.results import Results, Traits
from worthwhile.beliefs.gp.regression.warp import to_latent
from worthwhile.core.belief import Diagnostics, Observations, censoring_after
from worthwhile.io.spaces import Space

ANSWERS_FOR_A_SCALE = 5
PLAUSIBLE_CASES = 64
PAST_THE_RANGE = 0.25  # a step past a declared range counts this much of one inside it
PAST_A_RATE = 1e-5  # the same for a pass rate, which cannot leave its range
IGNORED = 1e6  # the noise variance of a result that is missing, or that repeats have refuted
MOST_NAMED = 3  # outliers in a warning


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Gaussian process regression on the answers `y`, (outcomes, answers), at `settings`.

    `ranges`, (outcomes, 2), are the plausible outcomes, or NaN where the answers must show them.
    `traits` has what else is declared of each outcome. `sources` has each answer's related source,
    or None, and `related` lists those that may be asked. `censored` has the shape of `y`. It is
    fitted when first used, and depends only on those and on `seed`.
    """

    space: Space
    ranges: Floats
    settings: Floats
    y: Floats
    seed: int = 0
    _: KW_ONLY
    traits: tuple[Traits, ...] = ()
    related: tuple[str, ...] = ()
    sources: tuple[str | None, ...] = ()
    censored: Ints | None = None

    def update(self, observations: Observations) -> Self:
        """The belief after these further results. This one is left as it was."""
        sources = observations.sources or [None] * len(observations.x)
        return replace(
            self,
            settings=np.vstack([self.settings, observations.x]),
            y=np.hstack([self.y, observations.y.T]),
            related=tuple(dict.fromkeys([*self.related, *filter(None, sources)])),
            sources=(*self._sources, *sources),
            censored=censoring_after(self.y, self.censored, observations),
        )

    def plausible(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """Outcomes drawn evenly from their ranges: (outcomes, cases, settings)."""
        low, span = self._scales[..., None, None]
        return low + span * rng.random((len(low), PLAUSIBLE_CASES, len(settings)))

    def diagnostics(self) -> Diagnostics:
        """With no range declared, values are not in money until a few answers have differed."""
        measured = [own[~np.isnan(own)] for own in self.y]
        is_early = min(map(len, measured)) < ANSWERS_FOR_A_SCALE
        varied = [own for own in measured if len(own) >= ANSWERS_FOR_A_SCALE and np.ptp(own)]
        has_scale = self._is_scaled or bool(varied)
        warnings = []
        if not has_scale:
            seen = "There are few answers" if is_early else "Every answer has been the same"
            warnings.append(
                f"{seen} and no `range` under [belief], so the values and the expected payoff rest "
                "on a guess at the outcome's scale. Give the range of plausible outcomes."
            )
        (low, high), y = self.ranges.T[..., None], self.y[:, self._tasks == 0]
        if ((y < low - 0.1 * (high - low)) | (y > high + 0.1 * (high - low))).any():
            warnings.append(
                "Some answers lie well outside the declared `range`. Check them, or widen it: "
                "the study expects little beyond the range, and may stop too soon."
            )
        warnings += [
            f"Repeats scatter by about {found:.3g}, far more than the declared `noise` of "
            f"{own.traits.noise:g}, so the study goes by the repeats."
            for own in self._results
            if (found := own.contradicting_noise)
        ]
        return Diagnostics(has_scale, warnings=[*warnings, *self._about_outliers()])

    @property
    def relies_on_related(self) -> bool:
        """Whether most of its draws take some related source to follow the truth."""
        related = self.processes.related
        return related is not None and bool(np.mean(related.relations.is_unrelated) < 0.5)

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

    @property
    def _sources(self) -> tuple[str | None, ...]:
        return self.sources or (None,) * len(self.settings)

    @cached_property
    def _tasks(self) -> Ints:
        return np.array([(None, *self.related).index(own) for own in self._sources], int)

    @cached_property
    def _results(self) -> list[Results]:
        x, metric = self.space.unit(self.settings), Metric.of(self.space)
        censored = np.zeros(self.y.shape, int) if self.censored is None else self.censored
        traits = self.traits or [Traits()] * len(self.y)
        return [
            Results(x, y, declared, metric, own, self._tasks, len(self.related), signs)
            for y, declared, own, signs in zip(self.y, self.ranges, traits, censored, strict=True)
        ]

    @property
    def _scales(self) -> Floats:
        """Each outcome's least plausible value and the width of its range: (2, outcomes)."""
        return np.transpose([own.scales[:, 0] for own in self._results])

    @property
    def _limits(self) -> Floats | None:
        limits = np.transpose([own.traits.limits for own in self._results])
        return limits if np.isfinite(limits).any() else None

    @cached_property
    def processes(self) -> Processes:
        results, rng = self._results, np.random.default_rng([self.seed, len(self.settings)])
        x, order = results[0].x, rng.permutation(len(self.settings))
        draws, is_unrelated = zip(*(draws_for(own, order, rng) for own in results), strict=True)
        of_kernel, relations = split(np.array(draws), len(self.related))
        relations = replace(relations, is_unrelated=np.array(is_unrelated))
        kernel = Hyperparameters.of(of_kernel, np.array([[own.least_noise] for own in results]))
        skews = np.array([*map(_usable_skews, results, kernel.skew)])
        kernel = replace(kernel, skew=skews, noise=kernel.noise * [*map(_noise_factors, results)])
        latents = np.array(
            [
                [to_latent(own.scaled, skew)[0] for skew in row]
                for own, row in zip(results, skews, strict=True)
            ]
        )
        is_ignored = np.array([own.is_ignored[None] for own in results])
        is_suspect = np.array([own.outliers.set_aside(DRAWS) for own in results]) & ~is_ignored
        scales = np.stack([own.scales for own in results], axis=1)
        processes = Processes(
            self.space,
            kernel,
            np.column_stack([x, self._tasks]) if self.related else x,
            latents,
            scales[0, :, 0],
            scales[1, :, 0],
            np.array([*map(_tail_slope, results)]),
            added=tuple(_added_kernels(kernel, results, is_suspect)),
            added_noise=IGNORED * is_ignored + spikes.VARIANCE * is_suspect,
            limits=self._limits,
            related=Related(self.related, relations, scales) if self.related else None,
        )
        return with_censoring(
            processes, np.array([own.censored * ~own.is_ignored for own in results])
        )


def _added_kernels(
    fitted: Hyperparameters, results: list[Results], is_suspect: Flags
) -> Iterator[AddedKernel]:
    """Only a right source's result makes a level or a region tried."""
    first, is_category = results[0], results[0].metric.is_category
    x = first.x[first.tasks == 0]
    if len(x) and is_category.any():
        yield UntriedLevels.of(fitted, x, first.metric)
    if is_vague(DRAWS, len(x)).any() and not is_category.all():
        yield UntriedRegions.of(x, np.array([own.has_range for own in results]), DRAWS, is_category)
    if is_suspect.any():
        yield spikes.Spikes.at(first.x, is_suspect)


def _usable_skews(results: Results, skews: Floats) -> Floats:
    """A rate has no skew. A vague draw has little, or most of the range would be out of reach."""
    if results.is_pass_fail:
        return np.zeros(DRAWS)
    return np.where(
        is_vague(DRAWS, int((results.tasks == 0).sum())), np.clip(skews, -SKEW_SD, SKEW_SD), skews
    )


def _noise_factors(results: Results) -> Floats:
    """Real noise differs by setting, so a few repeats may have shown much less than is usual."""
    is_settled = results.is_pass_fail or results.traits.noise is not None
    return np.array(NOISE_FACTORS) if results.has_shown_noise and not is_settled else np.ones(DRAWS)


def _tail_slope(results: Results) -> float:
    if not results.has_range:
        return 1.0
    return PAST_A_RATE if results.is_pass_fail else PAST_THE_RANGE
