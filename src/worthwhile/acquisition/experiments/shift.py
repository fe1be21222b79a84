"""The Gaussian-shift estimator: the knowledge gradient under any payoff.

An answer that is z standard deviations from its forecast moves each latent's mean by b·z and takes
b² off its variance, where b is a row of the posterior covariance. The value is the regret of
keeping today's choice, averaged over z (Eq. 10.2):

    value = E_z [ max_t U_t(z) − U_today(z) ],   U_t(z) = E[ payoff(t, outcome_t) | z ]

For each z the best t is found from a quadratic approximation of U_t. Only that setting, the
candidate itself and today's choice then get the real payoff, so the value is never overstated.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from worthwhile.acquisition.experiments.estimator import Forecast, paid, weighted_quantiles
from worthwhile.acquisition.experiments.gaussian_batches import GaussianBatches, measured_with
from worthwhile.acquisition.experiments.nodes import Rule, even, ladder, stratified_normals
from worthwhile.arrays import Flags, Floats, Ints, blocks
from worthwhile.beliefs.gp.regression.posterior import Processes
from worthwhile.decisions.adoption import Adoption

NODES, FINE_NODES, ANSWER_NODES = 21, 801, 25
QUANTILE_NODES = 128
RULE_TOLERANCE = 0.01  # of the payoff's standard deviation
DEEP_COPIES = 2
JOINT_DRAWS, FEW_DRAWS = 250, 32  # from each process


@dataclass(frozen=True, eq=False)
class ShiftEstimator:
    """See `Estimator`. Each draw of the hyperparameters is one simulated future."""

    processes: Processes
    adoption: Adoption
    sweep: int = 256
    is_local: bool = True
    task: int = 0
    _latest: dict[bytes, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    def measured_by(self, source: str | None) -> "ShiftEstimator":
        return replace(self, task=self.processes.task(source))

    def after(self, pending: Floats, rng: np.random.Generator) -> "ShiftEstimator":
        return replace(self, processes=self.processes.fantasized(pending, rng, self.task))

    def expected(self, settings: Floats) -> Floats:
        rule = even(len(self.processes.low), NODES)
        return rule[1] @ self.spread(settings, *self.processes.marginals(settings), rule)[1]

    def aims(self, settings: Floats) -> Floats:
        expected = self.expected(settings)
        return np.vstack([expected.mean(axis=0), expected])

    def prospects(self, settings: Floats) -> tuple[Floats, Floats]:
        """The latest are kept, since a search needs them for both the screen and the index."""
        if (found := self._latest.get(key := settings.tobytes())) is None:
            self._latest.clear()
            found = self._latest[key] = self._prospects(settings)
        return found

    def _prospects(self, settings: Floats) -> tuple[Floats, Floats]:
        mean, variance, removed = self.processes.revealed(settings, self.task)
        rule = even(len(mean), NODES)
        payoffs = self.spread(settings, mean, variance, rule)[1]
        expected = (rule[1] @ payoffs)[:, None]
        revealed = np.sqrt(removed / (variance + 1e-300)).mean(axis=0)
        weights = np.tile(rule[1], (len(payoffs), 1))
        return expected + revealed[:, None] * (payoffs - expected), weights

    def screen(self, settings: Floats, targets: Floats) -> Floats:
        """The gain if the setting's own payoff alone could change."""
        payoffs, weights = self.prospects(settings)
        incumbent = np.maximum(self.expected(targets).max(axis=1), self.adoption.floor)
        gaps = payoffs - incumbent[:, None, None]
        ahead = np.maximum(weights[0] @ gaps, 0)
        gains = (weights[0] @ np.maximum(gaps, 0) - ahead).mean(axis=0)
        # Where nothing is in reach of the incumbent, the search still needs a slope to climb.
        reach = np.ptp(gaps, axis=1).mean(axis=0)
        return gains + 1e-9 * reach**2 / (reach + np.abs(gaps.max(axis=(0, 1))) + 1e-300)

    def fantasies(
        self,
        candidates: Floats,
        targets: Floats,
        deep: bool,
        rng: np.random.Generator,
        unproven: Flags | None = None,
    ) -> "ShiftFantasies":
        return ShiftFantasies(self, candidates, targets, DEEP_COPIES if deep else 1, rng, unproven)

    def batch_fantasies(
        self, candidates: Floats, targets: Floats, unproven: Flags, rng: np.random.Generator
    ) -> GaussianBatches:
        return GaussianBatches(
            self.processes, self.adoption, self.task, candidates, targets, unproven, rng
        )

    def forecast(self, settings: Floats, jointly: bool, rng: np.random.Generator) -> Forecast:
        processes = self.processes
        if jointly:
            y = processes.outcomes(processes.draw(settings, JOINT_DRAWS, False, rng).swapaxes(2, 3))
            payoffs = paid(processes.space, self.adoption, settings, y)
            weights: Floats = np.ones(JOINT_DRAWS)
        else:
            nodes, weights = even(len(processes.low), FINE_NODES // min(4, len(processes.low)))
            y, payoffs = self.spread(settings, *processes.marginals(settings), (nodes, weights))
        weights = np.tile(weights, len(payoffs))
        cases = (len(weights), len(settings))
        return Forecast(y.reshape(-1, *cases), payoffs.reshape(cases), weights / weights.sum())

    def payoff_draws(self, settings: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        processes = self.processes
        y = processes.outcomes(processes.draw(settings, FEW_DRAWS, False, rng).swapaxes(2, 3))
        payoffs = paid(processes.space, self.adoption, settings, y).reshape(-1, len(settings))
        return payoffs, np.full(len(payoffs), 1 / len(payoffs))

    def quantiles(self, settings: Floats, levels: list[float]) -> Floats:
        """They also allow for noise that the fit has missed, which has a mean of 0."""
        processes, size = self.processes, len(self.processes.low)
        nodes, weights = even(2 * size, QUANTILE_NODES)
        mean, variance = (own[..., None, :] for own in processes.marginals(settings))
        own, missed = nodes.reshape(2, size, 1, -1, 1)
        y = processes.outcomes(mean + np.sqrt(variance) * own)
        y = processes.shifted(y, processes.unseen_noise(settings)[..., None, :] * missed)
        payoffs = paid(processes.space, self.adoption, settings, y)
        weights = np.tile(weights, len(payoffs))
        return weighted_quantiles(payoffs.reshape(len(weights), -1), weights, levels)

    def spread(
        self, settings: Floats, mean: Floats, variance: Floats, rule: Rule
    ) -> tuple[Floats, Floats]:
        """Outcomes at each node, (outcomes, draws, ..., nodes, settings), and their payoffs."""
        nodes = rule[0].reshape(len(mean), *(1,) * (mean.ndim - 2), -1, 1)
        y = self.processes.outcomes(mean[..., None, :] + np.sqrt(variance)[..., None, :] * nodes)
        return y, paid(self.processes.space, self.adoption, settings, y)


class ShiftFantasies:
    """See `Fantasies`. A run is a copy of a process: arrays lead with (outcomes, draws, copies).

    The candidates are the first of the settings, and may be adopted too. The covariance also has
    their measurements, from the position `_first` on, which are they themselves for a right source.
    """

    def __init__(
        self,
        estimator: ShiftEstimator,
        candidates: Floats,
        targets: Floats,
        copies: int,
        rng: np.random.Generator,
        unproven: Flags | None,
    ) -> None:
        self._estimator, self._rng, self._candidates = estimator, rng, len(candidates)
        self._settings = np.vstack([candidates, targets])
        *joint, self._first = measured_with(
            estimator.processes, self._settings, len(candidates), estimator.task
        )
        mean, self._covariance = (np.repeat(a[:, :, None], copies, axis=2) for a in joint)
        self._mean = mean[..., : len(self._settings)]
        self.count = self._mean.shape[1] * copies
        self._unproven = np.zeros(self._mean.shape[1:], bool)
        if unproven is not None:
            self._unproven[..., : len(candidates)] = unproven
        self._noise = estimator.processes.noise(estimator.task)[..., None, None]
        self._columns = estimator.processes.space.columns(
            self._settings, estimator.adoption.payoff.names
        )
        self._rule = self._cheapest_rule()

    def values(self, repeats: int = 1) -> Floats:
        size, variance = len(self._mean), self._variance
        nodes, weights = even(size, NODES)
        payoffs = self._estimator.spread(self._settings, self._mean, variance, (nodes, weights))[1]
        expected = np.where(self._unproven, -np.inf, weights @ payoffs)
        # The payoff's Hermite coefficients: (2 × outcomes, draws, copies, settings).
        hermite = np.moveaxis(np.vstack([nodes, (nodes**2 - 1) / 2]) * weights @ payoffs, -2, 0)
        answers, chances = even(size, ANSWER_NODES)
        basis = np.vstack([answers, answers**2 - 1, np.ones(len(chances))]).T.astype(np.float32)
        best = expected.max(axis=-1, keepdims=True)
        scale = np.maximum(np.abs(hermite).max(), 1e-300)
        today, floor = expected.argmax(axis=-1), self._estimator.adoption.floor
        values = np.empty((*today.shape, self._candidates))
        for part in blocks(self._candidates, today.size * len(chances) * len(self._settings) // 2):
            measured = slice(self._first + part.start, self._first + part.stop)
            width = np.sqrt(self._diagonal[..., measured] + self._noise / repeats)
            shifts = self._covariance[..., measured, : len(self._settings)] / width[..., None]
            ties = np.clip(shifts / np.sqrt(variance + 1e-300)[..., None, :], -1, 1)
            behind = np.broadcast_to(
                np.maximum(expected - best, -1e9 * scale)[..., None, :], ties.shape[1:]
            )
            terms = np.concatenate(
                [hermite[..., None, :] * np.concatenate([ties, ties**2]), [behind]]
            )
            rivals = (basis @ np.moveaxis(terms / scale, 0, -2).astype(np.float32)).argmax(axis=-1)
            own = np.arange(self._candidates)[part, None]
            choices = np.stack(np.broadcast_arrays(today[..., None, None], own, rivals), axis=-2)
            after = self._after(choices, shifts, answers)
            kept = np.where(best[..., None] >= floor, after[..., 0, :], floor)
            values[..., part] = (np.maximum(after.max(axis=-2), floor) - kept) @ chances
        return values.reshape(-1, self._candidates)

    def answer(self, picks: Ints) -> None:
        at = self._first + picks.reshape(1, *self._mean.shape[1:3], 1)
        row = np.take_along_axis(self._covariance, at[..., None], axis=-2)[..., 0, :]
        shift = row / np.sqrt(np.take_along_axis(self._diagonal, at, axis=-1) + self._noise)
        shocks = stratified_normals(len(shift), len(picks), self._rng).reshape(-1, *at.shape[1:])
        self._mean += shift[..., : len(self._settings)] * shocks
        self._covariance -= shift[..., None] * shift[..., None, :]
        if not self._first:
            np.put_along_axis(self._unproven, at[0], False, axis=-1)

    @property
    def _diagonal(self) -> Floats:
        return np.maximum(self._covariance.diagonal(axis1=-2, axis2=-1), 0)

    @property
    def _variance(self) -> Floats:
        return self._diagonal[..., : len(self._settings)]

    def _after(self, choices: Ints, shifts: Floats, answers: Floats) -> Floats:
        """Expected payoffs of the `choices`: (draws, copies, candidates, choices, answers)."""
        flat = choices.reshape(1, *choices.shape[:3], -1)

        def picked(values: Floats) -> Floats:
            return np.take_along_axis(values, flat, axis=-1).reshape(-1, *choices.shape)

        shift = picked(shifts)
        mean = picked(self._mean[..., None, :]) + shift * answers[:, None, None, None, None]
        left = np.sqrt(np.maximum(picked(self._variance[..., None, :]) - shift**2, 0))
        columns = {name: column[choices] for name, column in self._columns.items()}
        total = np.zeros(choices.shape)
        for node, weight in zip(self._rule[0].T, self._rule[1], strict=True):
            latent = mean + left * node.reshape(-1, 1, 1, 1, 1, 1)
            total += weight * self._estimator.adoption(
                columns, self._estimator.processes.outcomes(latent)
            )
        return total

    def _cheapest_rule(self) -> Rule:
        """The first rule that gets today's expected payoffs as the finest does."""
        *cheaper, finest = ladder(len(self._mean))
        today = (self._settings, self._mean[:, :, :1], self._variance[:, :, :1])
        payoffs = self._estimator.spread(*today, finest)[1]
        exact = finest[1] @ payoffs
        allowed = RULE_TOLERANCE * (finest[1] @ np.abs(payoffs - exact[..., None, :])).mean()
        for rule in cheaper:
            if np.abs(rule[1] @ self._estimator.spread(*today, rule)[1] - exact).mean() <= allowed:
                return rule
        return finest
