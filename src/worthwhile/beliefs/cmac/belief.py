"""The Bayesian CMAC as a belief about a number, or about a class."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.cmac.constants import INFLATION_ANSWERS, LATENT_VARIANCE, WIDE
from worthwhile.beliefs.cmac.coordinates import Coordinates, EncodedRows
from worthwhile.beliefs.cmac.growth import LAST_STEPS, Fit, PseudoObservations, fitted
from worthwhile.beliefs.cmac.options import Options
from worthwhile.beliefs.cmac.predictor import CMACPredictor, expert_offsets
from worthwhile.beliefs.cmac.tiles import Layout
from worthwhile.beliefs.cmac.variances import NOISE_SD, Variances
from worthwhile.beliefs.columns import Columns
from worthwhile.beliefs.linear.statistics import MOST_ROWS
from worthwhile.beliefs.probit import ProbitLink, signs
from worthwhile.beliefs.propagation import matched_sites
from worthwhile.beliefs.shift import NOISE_INFORMATION, GaussianShift, NormalLink
from worthwhile.core.belief import Categorical, Diagnostics, Normal, Observations, likelihoods_of
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind

KEPT_ROWS = 5000
ANSWERS_FOR_A_SCALE = 8
SITE_BLOCK = 1000
TYPICAL_ROWS = 200
RESIDUAL_VARIANCES = np.geomspace(1e-3, 2, 40)  # as shares of the outcome's variance


@dataclass(frozen=True, eq=False)
class _Model:
    """The fitted functions: one for a number or for two classes, and otherwise one for each class.

    A numeric outcome is the expert's offset + `centre` + `scale` × the first fit's function.
    """

    fits: list[Fit]
    variances: Variances
    centre: float
    scale: float


class BCMAC:
    """A Bayesian CMAC with no answers yet, about a number or, with `outcomes`, about a class.

    `rows` are unlabelled examples, which fix how columns are read and where tiles lie. `options`
    are the parameters of `estimators.BCMACRegressor`, and `range`: the plausible outcomes.

    Up to 5,000 answers are kept, and the tiles and the prior are chosen afresh from them. Past that
    the tiles stay, and answers are only summed. With `half_life`, the latest 4,000 are kept.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        outcomes: Sequence[str] = (),
        *,
        kinds: Mapping[str, Kind] | None = None,
        **options: Any,
    ) -> None:
        self.outcomes, self._options = tuple(outcomes), Options.of(options)
        if len(self.outcomes) == 1 or not len(rows):
            raise InputError("A belief needs at least one row, and two outcomes or none.")
        for name in ("noise", "range", "expert"):
            if self.outcomes and options.get(name) is not None:
                raise InputError(f"`{name}` is for a numeric outcome, not for classes.")
        self._columns, typed = Columns.of(rows, kinds)
        self._coordinates = Coordinates(
            typed, self._options.spans(typed.kinds), cycles=not self._options.is_tiled
        )
        self._examples = typed.values[:: -(-len(rows) // TYPICAL_ROWS)].copy()
        first = self.encode(rows[:1])
        self._layout = Layout(
            self._coordinates, (), self._options.kernel_function, True, first.terms.shape[1]
        )
        if self._options.is_tiled:
            self._layout = self._options.layout(self._coordinates)
        self._x, self._times = first.take(slice(0)), np.empty(0)
        # The answers are likelihoods of the classes, or numbers.
        self._y = np.empty((0, len(self.outcomes)) if self.outcomes else 0)
        self._errors = np.empty(0)  # the variance of each kept answer's measurement error
        self._count = 0
        self._now: float | None = None
        self._summed: _Model | None = None

    def encode(self, frame: Any) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        if isinstance(frame, EncodedRows):
            return frame
        values = self._columns(frame)
        return self._coordinates(values, expert_offsets(self._options.expert, values))

    def update(self, observations: Observations) -> "BCMAC":
        """The belief after these further answers. The fit waits until it is needed."""
        x = self.encode(observations.x)
        if self.outcomes:
            y = likelihoods_of(observations, len(x), len(self.outcomes))
        else:
            y = np.asarray(observations.y, dtype=float)
            if y.shape != (len(x),) or not (np.abs(y) <= 1e100).all():
                raise InputError("Give one answer for each row, as a finite number.")
            y = y - x.offsets
        errors = np.broadcast_to(0.0 if observations.noise is None else observations.noise, len(y))
        if not ((errors >= 0) & (errors <= 1e100)).all():
            raise InputError("The noise of an answer must be a finite number of 0 or more.")
        if self._summed is not None:
            return self._with(_summed=self._absorbed(self._summed, x, y, errors**2))
        times = np.broadcast_to(
            self._time if observations.time is None else observations.time, len(y)
        )
        if not np.isfinite(times).all():
            raise InputError("The time of an answer must be a finite number.")
        whole = self._with(
            _x=self._x.plus(x),
            _y=np.concatenate([self._y, y]),
            _times=np.append(self._times, times),
            _errors=np.append(self._errors, errors**2),
            _count=self._count + len(y),
        )
        if self._options.half_life:
            return whole._keeping(np.sort(np.argsort(whole._times, kind="stable")[-MOST_ROWS:]))
        if whole._count <= KEPT_ROWS:
            return whole
        some, rest = np.split(np.random.default_rng(0).permutation(whole._count), [KEPT_ROWS])
        kept, summed = whole._keeping(some), whole._keeping(np.sort(rest))
        model = kept._fitted(LAST_STEPS if self.outcomes or self._layout.trend else 0)
        return kept._with(_summed=self._absorbed(model, summed._x, summed._y, summed._errors))

    def at(self, time: float) -> "BCMAC":
        """The belief about the function at this time, in the unit of `half_life`.

        Until this is called, it is about the time of the latest answer.
        """
        return self._with(_now=float(time)) if self._options.half_life else self

    def predict(self, x: Any) -> Categorical | Normal:
        """The distribution of the answer at each row."""
        x = self.encode(x)
        return self.predictor().predict(x)

    def predictor(self) -> CMACPredictor:
        """What a saved model keeps of this belief, as it is now. Its form is internal."""
        model = self._model
        return CMACPredictor(
            self._columns.kinds,
            self.outcomes,
            self._coordinates,
            tuple((fit.layout, fit.posterior._predictor) for fit in model.fits),
            self._options.expert,
            model.centre,
            model.scale,
            self._inflation,
        )

    def leave_one_out(self) -> Floats | None:
        """Each answer's forecast from the others, at its own time. None if some were not kept."""
        if not 0 < len(self._y) == self._count:
            return None
        model = self._model
        mean, variance = np.stack([fit.left_out(self._x) for fit in model.fits], axis=1)
        if self.outcomes:
            return ProbitLink(len(self.outcomes)).probabilities(mean, variance)
        noise = model.fits[0].posterior.noise
        sd = self._inflation * model.scale * np.sqrt(variance[0] + noise**2)
        return np.column_stack([self._x.offsets + model.centre + model.scale * mean[0], sd])

    def diagnostics(self) -> Diagnostics:
        """Whether it knows the outcome's scale, with a warning if it does not."""
        if self.has_scale:
            return Diagnostics()
        warning = (
            "Too few answers have differed, so the forecasts and the expected payoff rest on a "
            "guess at the outcome's scale. Give the plausible outcomes as `range` under [belief]."
        )
        return Diagnostics(has_scale=False, warnings=[warning])

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The latents' joint posterior at `x`, for valuing queries. Its form is internal."""
        x, model = self.encode(x), self._model
        means, variances, covariances = zip(
            *(fit.posterior._joint(fit.layout.design(x)) for fit in model.fits), strict=True
        )

        def covariance(columns: Ints) -> Any:
            each = [of(columns) for of in covariances]
            return lambda rows: np.array([of(rows) for of in each], dtype=np.float32)

        link: Any = ProbitLink(len(self.outcomes))
        if not self.outcomes:
            precision = (2 / NOISE_SD) ** 2 + NOISE_INFORMATION * len(self._y)
            noise_sd = 0 if self._options.noise else precision**-0.5
            scale, noise = self._inflation * model.scale, model.fits[0].posterior.noise
            link = NormalLink(x.offsets + model.centre, scale, noise, noise_sd)
            means = (means[0] / self._inflation,)
        return GaussianShift(np.array(means), np.maximum(variances, 1e-12), covariance, link)

    @property
    def half_life(self) -> float | None:
        """None if the function does not drift."""
        return self._options.half_life

    @property
    def has_scale(self) -> bool:
        """Whether it knows roughly how far outcomes vary. Until then its forecasts are guesses."""
        options = self._options
        has_varied = len(self._y) >= ANSWERS_FOR_A_SCALE and np.ptp(self._y) > 0
        return bool(has_varied or self.outcomes or options.range or options.expert_sd)

    @property
    def _inflation(self) -> float:
        """The factor on each forecast's sd that allows for variances learned from few answers."""
        options = self._options
        is_learned = options.prior == "evidence" and not (options.noise or options.expert_sd)
        is_unsure = is_learned and len(self._y) and self._summed is None
        return float(np.sqrt(1 + INFLATION_ANSWERS / max(len(self._y), 3))) if is_unsure else 1.0

    @property
    def _noise(self) -> float:
        return self._inflation * self._model.scale * self._model.fits[0].posterior.noise

    def _cross_covariance(self, x: EncodedRows, first: int) -> Floats:
        """The function's covariance between the `first` rows and the rest."""
        fit, rows = self._model.fits[0], np.arange(len(x))
        covariance = fit.posterior._joint(fit.layout.design(x))[2]
        return (self._inflation * self._model.scale) ** 2 * covariance(rows[first:])(rows[:first])

    def _means(self, x: Any) -> Floats:
        """The forecasts' means alone, which are much quicker to compute than their variances."""
        x, model = self.encode(x), self._model
        fit, mean = model.fits[0], np.empty(len(x))
        for part, design in fit.layout.designs(x):
            mean[part] = design @ fit.posterior.mean
        return x.offsets + model.centre + model.scale * mean

    @cached_property
    def _model(self) -> _Model:
        if self._summed is None:
            return self._fitted(LAST_STEPS)
        if self.outcomes:
            return self._summed
        fits = [fit.tuned(self._summed.variances, LAST_STEPS) for fit in self._summed.fits]
        return replace(self._summed, fits=fits)

    @property
    def _time(self) -> float:
        latest = float(self._times.max()) if len(self._times) else 0.0
        return latest if self._now is None else self._now

    def _fitted(self, steps: int) -> _Model:
        (centre, scale), options = self._centre_and_scale(), self._options
        each = isinstance(options.prior, tuple)
        total = {"empirical": 1.0, "wide": WIDE}.get(str(options.prior))
        variances = Variances(
            total=(options.expert_sd / scale) ** 2 if options.expert_sd else total,
            each=float(options.prior[1]) / scale**2 if each else None,
            mean=float(options.prior[0]) / scale if each else 0.0,
            noise=1.0 if self.outcomes else options.noise and (options.noise / scale) ** 2,
            scale=LATENT_VARIANCE if self.outcomes else 1.0,
        )
        ages = np.maximum(self._time - self._times, 0) / (options.half_life or np.inf)
        if self.outcomes:
            answer_signs = signs(self._y, len(self.outcomes))
            observed = [PseudoObservations.of_signs(own, ages) for own in answer_signs]
        else:
            observed = [PseudoObservations((self._y - centre) / scale, np.ones(len(ages)), ages)]
            if self._errors.any():
                observed = [self._weighted(observed[0], self._errors / scale**2, variances)]
        fits = [fitted(self._layout, variances, self._x, own, steps) for own in observed]
        return _Model(fits, variances, centre, scale)

    def _weighted(
        self, observed: PseudoObservations, errors: Floats, variances: Variances
    ) -> PseudoObservations:
        """Weight each observation by the share of its noise that is not measurement error.

        That needs the residual variance, which a rough fit's leave-one-out errors show.
        """
        if not (residual := variances.noise):
            rough = replace(observed, weights=1 / (1 + 4 * errors))
            mean, variance = fitted(self._layout, variances, self._x, rough, 3).left_out(self._x)
            total = variance + errors + RESIDUAL_VARIANCES[:, None]
            fits = -((observed.y - mean) ** 2 / total + np.log(total)).sum(axis=1) / 2
            residual = float(softmax(fits) @ RESIDUAL_VARIANCES)
        return replace(observed, weights=residual / (residual + errors))

    def _centre_and_scale(self) -> tuple[float, float]:
        """The outcomes' mean and standard deviation. A declared range counts as two answers."""
        options, y = self._options, self._y
        if self.outcomes:
            return 0.0, 1.0
        is_centred = not (options.expert or isinstance(options.prior, tuple))
        if options.range:
            middle = np.mean(options.range) if is_centred else 0.0
            quarter = np.ptp(options.range) / 4
            y = np.append(y, [middle - quarter, middle + quarter])
        y = np.append(y, [options.expert_sd, -options.expert_sd] if options.expert_sd else [])
        centre = float(y.mean()) if len(y) and is_centred else 0.0
        sd = float(np.sqrt(np.mean((y - centre) ** 2))) if len(y) else 0.0
        return centre, sd if sd > 1e-13 * abs(centre) else abs(centre) or 1.0

    def _absorbed(self, model: _Model, x: EncodedRows, y: Floats, errors: Floats) -> _Model:
        """Add answers to the model in one pass, without changing its tiles or keeping the rows.

        For classes this is assumed density filtering: each block's sites are matched to the
        posterior after the blocks before it.
        """
        fits = []
        for n, fit in enumerate(model.fits):
            posterior = fit.posterior
            for part, design in fit.layout.designs(x, SITE_BLOCK if self.outcomes else 0):
                if not self.outcomes:
                    weight = 1 / (1 + errors[part] / (model.scale * posterior.noise) ** 2)
                    scaled = (y[part] - model.centre) / model.scale
                    posterior = posterior.update(design, scaled, weight=weight)
                    continue
                before = posterior.predict(design, noisy=False)
                answer_signs = signs(y[part], len(self.outcomes))[n]
                sites = matched_sites(before.mean, before.sd**2, answer_signs)
                observed = sites.shift / sites.precision
                posterior = posterior.update(design, observed, weight=sites.precision)
            fits.append(replace(fit, posterior=posterior, observed=None))
        return replace(model, fits=fits)

    def _keeping(self, rows: Ints) -> "BCMAC":
        x, y, times, errors = self._x.take(rows), self._y[rows], self._times[rows], self._errors
        return self._with(_x=x, _y=y, _times=times, _errors=errors[rows])

    def _with(self, **changes: Any) -> "BCMAC":
        changed = copy.copy(self)
        changed.__dict__.pop("_model", None)
        changed.__dict__.update(changes)
        return changed
