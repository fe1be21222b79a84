"""Gibbs sampling for a mixture of normal components, each of which belongs to one class.

The components' covariances are drawn toward a shared one, which is itself learned. Categories are
independent within a component. Arrays lead with (chains, components), and all chains step at once.
"""

from dataclasses import dataclass, replace

import numpy as np

from worthwhile.arrays import Floats, Ints, blocks, log_sum_exp
from worthwhile.beliefs.mixture.constants import (
    CONCENTRATION,
    LABEL_NOISE_PRIOR,
    LABEL_NOISES,
    SHARED_ROWS,
    WITHIN_SHARE,
)

CHAINS, BURN_IN, KEPT, CULL_EVERY = 16, 60, 16, 20
FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded rows: standardised `numbers`, (rows, inputs), and `indicators`, (rows, levels)."""

    numbers: Floats
    indicators: Floats

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | slice) -> "Sample":
        return Sample(self.numbers[rows], self.indicators[rows])

    def plus(self, more: "Sample") -> "Sample":
        pairs = (self.numbers, more.numbers), (self.indicators, more.indicators)
        return Sample(*map(np.vstack, pairs))


@dataclass(frozen=True, eq=False)
class Draws:
    """The mixture's parameters in each chain, or in each kept draw.

    A component's precision is R Rᵀ for its `roots` R. `log_levels` are its log probabilities of
    each category's levels, and `owners` are the components' classes. `label_noise` is the share
    of rows whose class has nothing to do with their component.
    """

    log_weights: Floats
    means: Floats
    roots: Floats
    log_levels: Floats
    owners: Ints
    label_noise: Floats

    def arrays(self) -> tuple[np.ndarray, ...]:
        return (
            self.log_weights,
            self.means,
            self.roots,
            self.log_levels,
            self.owners,
            self.label_noise,
        )

    def take(self, chains: Ints) -> "Draws":
        return Draws(*(array[chains] for array in self.arrays()))

    def log_densities(self, rows: Sample) -> Floats:
        """The joint log density, less a constant, of a component and a row.

        The result is (chains, components, rows).
        """
        logs = np.empty((*self.owners.shape, len(rows)))
        log_constants = self.log_weights + np.log(self.roots.diagonal(0, -2, -1)).sum(axis=-1)
        centres = self.means[..., None, :] @ self.roots
        for part in blocks(len(rows), 4 * self.means.size + self.owners.size):
            gaps = rows.numbers[part] @ self.roots - centres
            logs[..., part] = self.log_levels @ rows.indicators[part].T
            logs[..., part] -= np.einsum("...i,...i->...", gaps, gaps) / 2
        return logs + log_constants[..., None]

    def class_chances(self, rows: Sample, classes: int) -> Floats:
        """Each row's class probabilities: (chains, rows, classes)."""
        responsibilities = _responsibilities(self.log_densities(rows))[0]
        return responsibilities.swapaxes(1, 2) @ _class_probabilities(
            self.owners, self.label_noise, classes
        )


@dataclass(frozen=True, eq=False)
class Sampler:
    """A Gibbs sampler for the mixture's posterior, given `rows` of which the first are labelled.

    `y`, (labelled rows, classes), holds their likelihoods. `columns` says which category each level
    belongs to.
    """

    rows: Sample
    y: Floats
    classes: int
    components: int
    columns: Ints
    rounding: Floats  # the variance that rounding gives each number
    rng: np.random.Generator

    def draws(self) -> Draws:
        """Run the chains, and return their draws after the burn-in.

        During the burn-in, a chain whose log likelihood is far below the best is in a poor optimum,
        and is replaced by a copy of a good one.
        """
        state, kept, log_likelihoods = self._start(), [], []
        margin = 3 + np.sqrt(state.roots[0].size / 2 + state.log_levels[0].size)
        for sweep in range(1, BURN_IN + KEPT + 1):
            state, log_likelihood = self._sweep(state)
            log_likelihoods.append(log_likelihood)
            if sweep > BURN_IN:
                kept.append(state)
            elif sweep % CULL_EVERY == 0:
                recent = np.mean(log_likelihoods[-CULL_EVERY // 3 :], axis=0)
                good = recent > recent.max() - margin
                spare = self.rng.choice(np.flatnonzero(good), CHAINS)
                state = state.take(np.where(good, np.arange(CHAINS), spare))
        by_field = zip(*(draw.arrays() for draw in kept), strict=True)
        return Draws(*map(np.concatenate, by_field))

    def _start(self) -> Draws:
        """Centre the components on random rows: in half of the chains, on rows of their class."""
        shape, size = (CHAINS, self.components), self.rows.numbers.shape[1]
        owners = np.tile(np.arange(self.components) % self.classes, (CHAINS, 1))
        seeds = self.rng.integers(len(self.rows), size=shape)
        for owner in np.unique(labels := self.y.argmax(axis=1)):
            own = (owners == owner) & (np.arange(CHAINS) % 2 == 0)[:, None]
            seeds[own] = self.rng.choice(np.flatnonzero(labels == owner), own.sum())
        roots = np.broadcast_to(np.eye(size) / WITHIN_SHARE**0.5, (*shape, size, size))
        seen = self.rows.take(seeds)
        return Draws(
            np.zeros(shape),
            seen.numbers,
            roots,
            seen.indicators,
            owners,
            np.full(CHAINS, LABEL_NOISES[0]),
        )

    def _sweep(self, state: Draws) -> tuple[Draws, Floats]:
        """The state after one Gibbs sweep, and each chain's log likelihood before it."""
        rng, labelled = self.rng, slice(len(self.y))
        logs = state.log_densities(self.rows)
        known = _responsibilities(logs[..., labelled])[0]
        owners = self._owners(state.owners, state.label_noise, known)
        label_noise = self._label_noise(owners, known) if len(self.y) else state.label_noise
        logs[..., labelled] += np.log(
            _class_probabilities(owners, label_noise, self.classes) @ self.y.T
        )
        responsibilities, totals = _responsibilities(logs)
        cumulative = responsibilities.cumsum(axis=1)[:, :-1]
        drawn = (cumulative < rng.random(totals.shape)[:, None]).sum(axis=1)
        members = (drawn[:, None] == np.arange(self.components)[:, None]).astype(float)
        weights = rng.gamma(CONCENTRATION * self.classes / self.components + members.sum(axis=-1))
        levels = rng.gamma(0.5 + members @ self.rows.indicators) + 1e-300
        levels /= levels @ (self.columns[:, None] == self.columns)
        means, roots = self._normals(state.roots, members)
        log_weights = np.log(weights / weights.sum(axis=1, keepdims=True) + 1e-300)
        moved = replace(state, log_weights=log_weights, log_levels=np.log(levels), owners=owners)
        return replace(moved, means=means, roots=roots, label_noise=label_noise), totals.sum(
            axis=-1
        )

    def _normals(self, roots: Floats, members: Floats) -> tuple[Floats, Floats]:
        """Draw the components' means and the roots of their precisions, given their members."""
        x, rng = self.rows.numbers, self.rng
        size, eye, precisions = x.shape[1], np.eye(x.shape[1]), roots @ roots.swapaxes(-1, -2)
        counts, sums = members.sum(axis=-1)[..., None, None], (members @ x)[..., None]
        known = eye + counts * precisions
        shocks = np.linalg.cholesky(known) @ rng.normal(size=sums.shape)
        means = np.linalg.solve(known, precisions @ sums + shocks)
        freedom, base = size + SHARED_ROWS, size + 2
        pooled = base / WITHIN_SHARE * eye + freedom * precisions.sum(axis=1)
        shared = _wishart(np.full(CHAINS, base + self.components * freedom), pooled, rng)
        scatter = (counts * means - sums) @ means.swapaxes(-1, -2) - means @ sums.swapaxes(-1, -2)
        for part in blocks(len(x), size * size):
            squares = (x[part, :, None] * x[part, None]).reshape(len(x[part]), -1)
            scatter += (members[..., part] @ squares).reshape(scatter.shape)
        scatter += freedom * (shared @ shared.swapaxes(-1, -2))[:, None]
        scatter += (WITHIN_SHARE + counts * (FLOOR + self.rounding)) * eye
        return means[..., 0], _wishart(freedom + counts[..., 0, 0], scatter, rng)

    def _label_log_likelihood(
        self, owners: Ints, label_noise: Floats, responsibilities: Floats
    ) -> Floats:
        """The labels' log likelihood in each chain."""
        likelihoods = _class_probabilities(owners, label_noise, self.classes) @ self.y.T
        return np.log((responsibilities * likelihoods).sum(axis=1)).sum(axis=-1)

    def _label_noise(self, owners: Ints, responsibilities: Floats) -> Floats:
        """Draw each chain's rate of label noise from `LABEL_NOISES`, by the Gumbel-max trick."""
        logs = np.transpose(
            [
                self._label_log_likelihood(owners, np.full(CHAINS, s), responsibilities)
                for s in LABEL_NOISES
            ]
        )
        return LABEL_NOISES[
            (logs + np.log(LABEL_NOISE_PRIOR) + self.rng.gumbel(size=logs.shape)).argmax(axis=1)
        ]

    def _owners(self, owners: Ints, label_noise: Floats, responsibilities: Floats) -> Ints:
        """Propose Metropolis swaps of two components' classes, so that no assignment is stuck."""
        chains = np.arange(CHAINS)[:, None]
        log_likelihood = self._label_log_likelihood(owners, label_noise, responsibilities)
        for _ in range(min(self.components, 8)):
            pair, proposed = self.rng.integers(self.components, size=(CHAINS, 2)), owners.copy()
            proposed[chains, pair] = owners[chains, pair[:, ::-1]]
            other = self._label_log_likelihood(proposed, label_noise, responsibilities)
            accepted = other - log_likelihood > -self.rng.exponential(size=CHAINS)
            owners = np.where(accepted[:, None], proposed, owners)
            log_likelihood = np.where(accepted, other, log_likelihood)
        return owners


def _wishart(freedom: Floats, rate: Floats, rng: np.random.Generator) -> Floats:
    """Triangular roots of draws whose mean is freedom × rate⁻¹, by Bartlett's decomposition."""
    size = rate.shape[-1]
    squares = rng.chisquare(freedom[..., None] - np.arange(size))
    bartlett = np.tril(rng.normal(size=rate.shape), -1) + np.sqrt(squares)[..., None] * np.eye(size)
    return np.linalg.cholesky(np.linalg.inv(rate)) @ bartlett


def _responsibilities(logs: Floats) -> tuple[Floats, Floats]:
    """Each component's share of each row, and the row's log density."""
    totals = log_sum_exp(logs, axis=1) if logs.size else logs.sum(axis=1)
    return np.exp(logs - totals[:, None]), totals


def _class_probabilities(owners: Ints, label_noise: Floats, classes: int) -> Floats:
    """The chance of each class in each component: (chains, components, classes)."""
    share = label_noise[:, None, None]
    return (1 - share) * np.eye(classes)[owners] + share / classes
