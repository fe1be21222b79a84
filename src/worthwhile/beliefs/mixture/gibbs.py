"""Gibbs sampling for a mixture of normal components, each of which belongs to one class.

The components' covariances are drawn toward a shared one, which is itself learned. Categories are
independent within a component. Arrays lead with (chains, components), and all chains step at once.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import logsumexp

from worthwhile.arrays import Floats, Ints, blocks

CHAINS, BURN_IN, KEPT, CULL_EVERY = 16, 60, 16, 20
TIE = 100  # rows, beyond the number of inputs, that the shared covariance counts as
WITHIN = 0.5  # the share of an input's variance that is expected within a component
FLOOR = 1e-3
EVENNESS = 4.0
# The share of rows whose class has nothing to do with their component, and its prior.
STRAYS = np.array([0.001, 0.02, 0.1, 0.25, 0.5, 0.75, 0.95])
STRAY_PRIOR = np.array([0.35, 0.25, 0.15, 0.1, 0.07, 0.05, 0.03])


@dataclass(frozen=True, eq=False)
class Sample:
    """Standardised `numbers`, (rows, inputs), and categories as `indicators`, (rows, levels)."""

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
    """A component's precision is R Rᵀ for its `roots` R. `owners` are the components' classes."""

    log_weights: Floats
    means: Floats
    roots: Floats
    log_levels: Floats
    owners: Ints
    stray: Floats

    def take(self, chains: Ints) -> "Draws":
        return Draws(*(getattr(self, field.name)[chains] for field in fields(self)))

    def log_densities(self, rows: Sample) -> Floats:
        """Of each component and each row together, up to a constant: (chains, components, rows)."""
        logs = np.empty((*self.owners.shape, len(rows)))
        heights = self.log_weights + np.log(self.roots.diagonal(0, -2, -1)).sum(axis=-1)
        centres = self.means[..., None, :] @ self.roots
        for part in blocks(len(rows), 4 * self.means.size + self.owners.size):
            gaps = rows.numbers[part] @ self.roots - centres
            logs[..., part] = self.log_levels @ rows.indicators[part].T
            logs[..., part] -= np.einsum("...i,...i->...", gaps, gaps) / 2
        return logs + heights[..., None]

    def class_chances(self, rows: Sample, classes: int) -> Floats:
        """(chains, rows, classes)."""
        shares = _shares(self.log_densities(rows))[0]
        return shares.swapaxes(1, 2) @ _ties(self.owners, self.stray, classes)


@dataclass(frozen=True, eq=False)
class Sampler:
    """`y` are the likelihoods of the first `rows`' classes. `columns` is each level's category."""

    rows: Sample
    y: Floats
    classes: int
    components: int
    columns: Ints
    grain: Floats  # the variance that rounding gives each number
    rng: np.random.Generator

    def draws(self) -> Draws:
        """A chain that settles far below the best is in a poor optimum, and joins a good one."""
        state, kept, heights = self._start(), [], []
        margin = 3 + np.sqrt(state.roots[0].size / 2 + state.log_levels[0].size)
        for sweep in range(1, BURN_IN + KEPT + 1):
            state, height = self._sweep(state)
            heights.append(height)
            if sweep > BURN_IN:
                kept.append(state)
            elif sweep % CULL_EVERY == 0:
                recent = np.mean(heights[-CULL_EVERY // 3 :], axis=0)
                good = recent > recent.max() - margin
                spare = self.rng.choice(np.flatnonzero(good), CHAINS)
                state = state.take(np.where(good, np.arange(CHAINS), spare))
        return Draws(*(np.concatenate([getattr(s, f.name) for s in kept]) for f in fields(Draws)))

    def _start(self) -> Draws:
        """Around random rows: labelled ones, in half of the chains."""
        shape, size = (CHAINS, self.components), self.rows.numbers.shape[1]
        owners = np.tile(np.arange(self.components) % self.classes, (CHAINS, 1))
        seeds = self.rng.integers(len(self.rows), size=shape)
        for owner in np.unique(labels := self.y.argmax(axis=1)):
            own = (owners == owner) & (np.arange(CHAINS) % 2 == 0)[:, None]
            seeds[own] = self.rng.choice(np.flatnonzero(labels == owner), own.sum())
        roots = np.broadcast_to(np.eye(size) / WITHIN**0.5, (*shape, size, size))
        seen = self.rows.take(seeds)
        return Draws(
            np.zeros(shape),
            seen.numbers,
            roots,
            seen.indicators,
            owners,
            np.full(CHAINS, STRAYS[0]),
        )

    def _sweep(self, state: Draws) -> tuple[Draws, Floats]:
        """Also each chain's log likelihood before it."""
        rng, labelled = self.rng, slice(len(self.y))
        logs = state.log_densities(self.rows)
        known = _shares(logs[..., labelled])[0]
        owners = self._owners(state.owners, state.stray, known)
        stray = self._stray(owners, known) if len(self.y) else state.stray
        logs[..., labelled] += np.log(_ties(owners, stray, self.classes) @ self.y.T)
        shares, totals = _shares(logs)
        drawn = (shares.cumsum(axis=1)[:, :-1] < rng.random(totals.shape)[:, None]).sum(axis=1)
        members = (drawn[:, None] == np.arange(self.components)[:, None]).astype(float)
        weights = rng.gamma(EVENNESS * self.classes / self.components + members.sum(axis=-1))
        levels = rng.gamma(0.5 + members @ self.rows.indicators) + 1e-300
        levels /= levels @ (self.columns[:, None] == self.columns)
        means, roots = self._normals(state.roots, members)
        log_weights = np.log(weights / weights.sum(axis=1, keepdims=True) + 1e-300)
        moved = replace(state, log_weights=log_weights, log_levels=np.log(levels), owners=owners)
        return replace(moved, means=means, roots=roots, stray=stray), totals.sum(axis=-1)

    def _normals(self, roots: Floats, members: Floats) -> tuple[Floats, Floats]:
        x, rng = self.rows.numbers, self.rng
        size, eye, precisions = x.shape[1], np.eye(x.shape[1]), roots @ roots.swapaxes(-1, -2)
        counts, sums = members.sum(axis=-1)[..., None, None], (members @ x)[..., None]
        known = eye + counts * precisions
        shocks = np.linalg.cholesky(known) @ rng.normal(size=sums.shape)
        means = np.linalg.solve(known, precisions @ sums + shocks)
        tie, base = size + TIE, size + 2
        pooled = base / WITHIN * eye + tie * precisions.sum(axis=1)
        shared = _wishart(np.full(CHAINS, base + self.components * tie), pooled, rng)
        scatter = (counts * means - sums) @ means.swapaxes(-1, -2) - means @ sums.swapaxes(-1, -2)
        for part in blocks(len(x), size * size):
            squares = (x[part, :, None] * x[part, None]).reshape(len(x[part]), -1)
            scatter += (members[..., part] @ squares).reshape(scatter.shape)
        scatter += tie * (shared @ shared.swapaxes(-1, -2))[:, None]
        scatter += (WITHIN + counts * (FLOOR + self.grain)) * eye
        return means[..., 0], _wishart(tie + counts[..., 0, 0], scatter, rng)

    def _fit(self, owners: Ints, stray: Floats, shares: Floats) -> Floats:
        """The labels' log likelihood in each chain."""
        likelihoods = _ties(owners, stray, self.classes) @ self.y.T
        return np.log((shares * likelihoods).sum(axis=1)).sum(axis=-1)

    def _stray(self, owners: Ints, shares: Floats) -> Floats:
        logs = np.transpose([self._fit(owners, np.full(CHAINS, s), shares) for s in STRAYS])
        return STRAYS[
            (logs + np.log(STRAY_PRIOR) + self.rng.gumbel(size=logs.shape)).argmax(axis=1)
        ]

    def _owners(self, owners: Ints, stray: Floats, shares: Floats) -> Ints:
        """Metropolis swaps of two components' classes, so that no naming is stuck."""
        chains, height = np.arange(CHAINS)[:, None], self._fit(owners, stray, shares)
        for _ in range(min(self.components, 8)):
            pair, offered = self.rng.integers(self.components, size=(CHAINS, 2)), owners.copy()
            offered[chains, pair] = owners[chains, pair[:, ::-1]]
            other = self._fit(offered, stray, shares)
            taken = other - height > -self.rng.exponential(size=CHAINS)
            owners = np.where(taken[:, None], offered, owners)
            height = np.where(taken, other, height)
        return owners


def _wishart(freedom: Floats, rate: Floats, rng: np.random.Generator) -> Floats:
    """Triangular roots of draws whose mean is freedom × rate⁻¹, by Bartlett's decomposition."""
    size = rate.shape[-1]
    squares = rng.chisquare(freedom[..., None] - np.arange(size))
    bartlett = np.tril(rng.normal(size=rate.shape), -1) + np.sqrt(squares)[..., None] * np.eye(size)
    return np.linalg.cholesky(np.linalg.inv(rate)) @ bartlett


def _shares(logs: Floats) -> tuple[Floats, Floats]:
    """Each component's share of each row, and the row's log density."""
    totals = logsumexp(logs, axis=1) if logs.size else logs.sum(axis=1)
    return np.exp(logs - totals[:, None]), totals


def _ties(owners: Ints, stray: Floats, classes: int) -> Floats:
    """The chance of each class in each component: (chains, components, classes)."""
    share = stray[:, None, None]
    return (1 - share) * np.eye(classes)[owners] + share / classes
