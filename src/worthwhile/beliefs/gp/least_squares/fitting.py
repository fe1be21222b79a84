"""Fit the process to its answers, with the hyperparameters that forecast them best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints, last_milestone
from worthwhile.beliefs.gp.least_squares import constants
from worthwhile.beliefs.gp.least_squares.features import Points, rounded
from worthwhile.beliefs.gp.least_squares.link import PowerLink, fitted_link
from worthwhile.beliefs.gp.least_squares.names import Names
from worthwhile.beliefs.gp.least_squares.posterior import Answers, Kernel, Posterior, posterior
from worthwhile.beliefs.gp.least_squares.predictor import NumberLink
from worthwhile.storage.cache import Cache

MOST_TUNED, GROWTH = 1000, 1.5  # hyperparameters are tuned again as the answers grow by this factor


class Hyperparameters(NamedTuple):
    """`noise` and `name_noise` are variances, where the function's own is 1."""

    name_noise: float
    noise: float
    decay: float
    table_weight: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The `posterior`, whose last answers are the real ones, after any names.

    Its `score` is a log likelihood that compares hyperparameters.
    """

    posterior: Posterior
    link: PowerLink | NumberLink
    smoothing: float
    table_weight: float
    score: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows `x` with `y`: each class's likelihood, (rows, classes), or their numbers, (rows, 1).

    `errors` is the standard deviation of each number's own error. `ages` are in half-lives, if the
    function drifts. There are so many `anchors` to find neighbours among, and a `sample` of them.
    """

    x: Points
    y: Floats
    chosen: Flags
    errors: Floats
    ages: Floats | None
    names: Names | None
    anchors: int
    sample: Points

    def fit(self, cache: Cache) -> Fit:
        """Hyperparameters depend only on the answers up to a milestone, so that they are kept."""
        count = last_milestone(len(self.y), GROWTH)
        some = np.linspace(0, count - 1, min(count, MOST_TUNED)).astype(int)
        early = replace(
            self,
            x=self.x.take(some),
            y=self.y[some],
            chosen=self.chosen[some],
            errors=self.errors[some],
            ages=None
            if self.ages is None
            else self.ages[some] - self.ages[some].min(initial=np.inf),
        )
        inputs: list[Any] = [*early.x.arrays(), early.y, early.chosen, early.errors, self.anchors]
        inputs += [] if early.ages is None else [early.ages.round(3)]
        inputs += [] if self.names is None else [self.names.vectors, self.names.similarity]
        (tuned,) = cache.recall(
            "hyperparameters",
            len(some),
            inputs,
            lambda: [_best(early._choices(), lambda own: early._fitted(own).score, len(some))],
        )
        fit = self._fitted(Hyperparameters(*tuned.tolist()))
        if isinstance(fit.link, NumberLink):
            return fit
        found, x = fit.posterior, self.sample.coordinates(fit.smoothing, fit.table_weight)
        scores = found.kernel(x, found.basis) @ found.weights
        return replace(fit, link=fit.link.for_pool(scores, self._counts))

    @property
    def _counts(self) -> Ints:
        """How many answers favour each class."""
        return np.bincount(self.y.argmax(axis=1), minlength=self.y.shape[1])

    def _choices(self) -> list[Mapping[float, float]]:
        """Each hyperparameter's values, with their log prior weights.

        A class's only answer cannot be forecast from the others, which looks like noise. So the
        noise keeps its default while many answers are such.
        """
        is_classes, is_embedded = self.y.shape[1] > 1, self.x.own.shape[1] > 0
        noises = constants.CLASS_NOISES if is_classes else constants.NUMBER_NOISES
        if is_classes and np.sum(self._counts == 1) > constants.LONE_SHARE * len(self.y):
            noises = dict([*noises.items()][:1])
        return [
            self.names.noises if self.names else {np.inf: 0},
            noises,
            constants.EMBEDDED_DECAYS if is_classes and is_embedded else constants.DECAYS,
            constants.TABLE_WEIGHTS if is_embedded and self.x.table.shape[1] else {1.0: 0},
        ]

    def _fitted(self, own: Hyperparameters) -> Fit:
        share = len(self.y) / self.anchors
        smoothing = constants.SMOOTHING * max(0, 1 - share) / (1 + share / constants.SMOOTHING_HALF)
        x = rounded(self.x.coordinates(smoothing, own.table_weight))
        found, link, score = (self._classes if self.y.shape[1] > 1 else self._number)(x, own)
        return Fit(found, link, smoothing, own.table_weight, score)

    def _classes(self, x: Floats, own: Hyperparameters) -> tuple[Posterior, PowerLink, float]:
        """An answer that may be wrong is its likelihoods, whose variance adds to its noise."""
        y, ages, count = self.y, self.ages, len(self.y)
        noise = own.noise + np.maximum(1 - np.einsum("rc,rc->r", y, y), 0)
        if is_named := self.names is not None and own.name_noise < np.inf:
            assert self.names is not None
            named, classes = rounded(self.names.vectors), y.shape[1]
            x = np.vstack([np.pad(named, [(0, 0), (0, x.shape[1] - named.shape[1])]), x])
            y = np.vstack([np.eye(classes, dtype=np.float32), y])
            noise = np.append(np.full(classes, own.name_noise, np.float32), noise)
            ages = None if ages is None else np.append(np.zeros(classes), ages)
        ages = None if ages is None else ages.astype(np.float32)
        found = posterior(Kernel(own.decay), Answers(x, y, noise, ages))
        left_out = found.left_out[len(y) - count :]
        return found, *fitted_link(left_out, self.y, self.chosen, is_named, own.noise)

    def _number(self, x: Floats, own: Hyperparameters) -> tuple[Posterior, NumberLink, float]:
        """The function's scale is that of the greatest marginal likelihood, widened as Student's t
        widens it. A constant in the kernel allows for the error of the answers' mean.
        """
        count = len(self.y)
        centre = float(self.y.mean()) if count else 0.0
        spread = float(self.y.std()) if count and np.ptp(self.y) else abs(centre) or 1.0
        noise = own.noise + (1 + own.noise) * (self.errors / spread) ** 2
        answers = Answers(x.astype(float), (self.y - centre) / spread, noise, self.ages)
        found = posterior(Kernel(own.decay, constant=1.0), answers)
        determinant, squares = found.evidence
        variance = (squares + 1 / (1 + own.noise)) / max(count - 2, 1)
        score = -(determinant + count * np.log(variance)) / 2
        scale = variance**0.5
        found = replace(found, weights=found.weights / scale, left_out=found.left_out / scale)
        return found, NumberLink(centre, spread * scale, own.noise, found.whitener), float(score)


def _best(
    choices: list[Mapping[float, float]], score: Callable[[Hyperparameters], float], count: int
) -> Floats:
    """One pass of coordinate ascent on the log posterior, from the first of each choice."""
    best = [next(iter(own)) for own in choices]
    if not count:
        return np.array(best)

    def posterior_of(values: list[float]) -> float:
        prior = sum(own[value] for own, value in zip(choices, values, strict=True))
        return prior + score(Hyperparameters(*values))

    highest = posterior_of(best)
    for position, own in enumerate(choices):
        for value in [*own][1:]:
            trial = [*best[:position], value, *best[position + 1 :]]
            if (found := posterior_of(trial)) > highest:
                best, highest = trial, found
    return np.array(best)
