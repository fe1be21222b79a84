"""The compiled inner loops of the Gaussian-shift estimator under a probit link.

Every innermost loop runs over targets, in float32 and without calls or branches, so that it
compiles to vector instructions.
"""

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.probit import FLOOR
from worthwhile.compiling import compiled

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_f = np.float32
Move = tuple[np.float32, np.float32, np.float32]  # step, shrink and the squared temperature
_ROUNDING = 1e-6  # a regret below this share of the payoff is float32 noise
_UNLIKELY = 1e-5  # answers less probable than this are skipped


@compiled(inline="always", **_OPTIONS)
def _tail(z: np.float32) -> np.float32:
    """Φ(−|z|) to within 2e-7, with no exponential (Abramowitz and Stegun 7.1.28)."""
    x = min(abs(z), _f(8)) * _f(0.70710678)
    p = _f(0.0001520143) + x * (_f(0.0002765672) + x * _f(0.0000430638))
    p = _f(1) + x * (_f(0.0705230784) + x * (_f(0.0422820123) + x * (_f(0.0092705272) + x * p)))
    p *= p
    p *= p
    p *= p
    return _f(0.5) / (p * p)


@compiled(inline="always", **_OPTIONS)
def _no_and_yes(
    mean: np.float32, variance: np.float32, covariance: np.float32, move: Move
) -> tuple[np.float32, np.float32]:
    """One latent's class weights at one target after one move."""
    step, shrink, tempering = move
    spread = np.sqrt(_f(1) + tempering * max(variance - covariance * covariance * shrink, _f(0)))
    z = (mean + covariance * step) / spread
    small = _tail(z) + _f(FLOOR)
    large = _f(1 + 2 * FLOOR) - small
    return (small if z > 0 else large), (large if z > 0 else small)


@compiled(inline="always", **_OPTIONS)
def _counted(best: np.float32, kept: np.float32) -> np.float32:
    return best - kept if best - kept > _f(_ROUNDING) * abs(kept) else _f(0)


@compiled(**_OPTIONS)
def _shifted(mean: Floats, variance: Floats, covariance: Floats, move: Move, yes: Floats) -> None:
    for t in range(len(yes)):
        yes[t] = _no_and_yes(mean[t], variance[t], covariance[t], move)[1]


@compiled(**_OPTIONS)
def _add_two_classes(
    mean: Floats, variance: Floats, covariance: Floats, move: Move, share: np.float32, total: Floats
) -> None:
    """Add a `share` of one member's probabilities after a move to `total`, (2, targets)."""
    if_no, if_yes = total[0], total[1]
    for t in range(len(if_no)):
        no, yes = _no_and_yes(mean[t], variance[t], covariance[t], move)
        if_no[t] += share * no
        if_yes[t] += share * yes


@compiled(**_OPTIONS)
def _add_classes(
    told_no: Floats, sums: Floats, told_yes: Floats, y: int, share: np.float32, total: Floats
) -> None:
    """Add a `share` of one member's probabilities after the answer `y` to `total`.

    `told_no`, (outcomes, targets), are its class weights when each latent is told no, and `sums`
    their sums. `told_yes` replaces those of the class `y`, and is overwritten.
    """
    own, replaced = total[y], told_no[y]
    for t in range(len(sums)):
        factor = share / (max(sums[t] - replaced[t], _f(FLOOR)) + told_yes[t])
        own[t] += factor * told_yes[t]
        told_yes[t] = factor
    for o in range(len(total)):
        if o != y:
            row, weights = total[o], told_no[o]
            for t in range(len(sums)):
                row[t] += told_yes[t] * weights[t]


@compiled(**_OPTIONS)
def _two_class_regret(
    classes: Floats, payoffs: Floats, today: Floats, weights: Floats
) -> np.float32:
    """`_regret` in one pass, for two outcomes and a pure choice of up to three actions."""
    last = len(payoffs) - 1
    a, b, c = payoffs[0], payoffs[min(1, last)], payoffs[last]
    a0, a1, b0, b1, c0, c1 = a[0], a[1], b[0], b[1], c[0], c[1]
    noes, yeses, if_no, if_yes, total = classes[0], classes[1], today[0], today[1], _f(0)
    for t in range(len(weights)):
        no, yes = noes[t], yeses[t]
        best = max(a0 * no + a1 * yes, b0 * no + b1 * yes, c0 * no + c1 * yes)
        total += weights[t] * _counted(best, if_no[t] * no + if_yes[t] * yes)
    return total


@compiled(**_OPTIONS)
def _regret(
    classes: Floats, payoffs: Floats, mixed: bool, today: Floats, weights: Floats, work: Floats
) -> np.float32:
    """Σ_targets weight × regret, where `classes` (outcomes, targets) is not yet normalised."""
    total, kept, best, action, mass = work[0], work[1], work[2], work[3], work[4]
    targets = len(weights)
    for t in range(targets):
        total[t], kept[t], mass[t] = 0, 0, _f(1e-30)
        best[t] = _f(0) if mixed else _f(-1e30)
    for o in range(len(classes)):
        share, slope = classes[o], today[o]
        for t in range(targets):
            total[t] += share[t]
            kept[t] += share[t] * slope[t]
    for a in range(len(payoffs)):
        for t in range(targets):
            action[t] = 0
        for o in range(len(classes)):
            share, payoff = classes[o], payoffs[a, o]
            if payoff != 0:
                for t in range(targets):
                    action[t] += share[t] * payoff
        if mixed:
            for t in range(targets):
                best[t] += action[t] * action[t]
                mass[t] += action[t]
        else:
            for t in range(targets):
                best[t] = max(best[t], action[t])
    if mixed:
        for t in range(targets):
            best[t] /= mass[t]
    result = _f(0)
    for t in range(targets):
        result += weights[t] * _counted(best[t], kept[t]) / total[t]
    return result


@compiled(**_OPTIONS)
def expected_regrets(
    covariance: Floats,
    mean: Floats,
    variance: Floats,
    steps: Floats,
    shrinks: Floats,
    joint: Floats,
    latents: Ints,
    tempering: Floats,
    payoffs: Floats,
    today: Floats,
    weights: Floats,
    own: Ints,
    mixed: bool,
) -> Floats:
    """Each candidate's EVSI over the targets other than its `own`.

    covariance (latents, candidates, ≥ targets); mean, variance (latents, ≥ targets);
    steps, shrinks (2, latents, candidates), for a latent told no and told yes;
    joint (members, candidates, outcomes), the chance of a member and an answer together;
    latents (members, latents of one); tempering (members,), the squared temperatures;
    payoffs (actions, outcomes); today (outcomes, targets).
    """
    members, candidates, outcomes = joint.shape
    targets, values, others = len(weights), np.zeros(candidates), weights.copy()
    classes = np.empty((outcomes, targets), np.float32)
    told_no = np.empty((members, outcomes, targets), np.float32)
    sums = np.empty((members, targets), np.float32)
    work = np.empty((5, targets), np.float32)
    for j in range(candidates):
        if own[j] >= 0:
            others[own[j]] = 0
        for m in range(members if outcomes > 2 else 0):
            sums[m] = 0
            for o in range(outcomes):
                k = latents[m, o]
                move = steps[0, k, j], shrinks[0, k, j], tempering[m]
                _shifted(mean[k], variance[k], covariance[k, j], move, told_no[m, o])
                _add(told_no[m, o], sums[m])
        for y in range(outcomes):
            chance = joint[:, j, y].sum()
            if chance < _UNLIKELY:
                continue
            classes[:] = 0
            for m in range(members):
                share = joint[m, j, y] / chance
                if outcomes == 2:
                    k = latents[m, 0]
                    move = steps[y, k, j], shrinks[y, k, j], tempering[m]
                    _add_two_classes(mean[k], variance[k], covariance[k, j], move, share, classes)
                else:  # only the answer's own latent is told yes
                    k = latents[m, y]
                    move = steps[1, k, j], shrinks[1, k, j], tempering[m]
                    _shifted(mean[k], variance[k], covariance[k, j], move, work[0])
                    _add_classes(told_no[m], sums[m], work[0], y, share, classes)
            if outcomes == 2 and len(payoffs) <= 3 and not mixed:
                values[j] += chance * _two_class_regret(classes, payoffs, today, others)
            else:
                values[j] += chance * _regret(classes, payoffs, mixed, today, others, work)
        if own[j] >= 0:
            others[own[j]] = weights[own[j]]
    return values


@compiled(**_OPTIONS)
def _add(source: Floats, target: Floats) -> None:
    for t in range(len(source)):  # several times faster than Numba's operators on slices
        target[t] += source[t]


@compiled(**_OPTIONS)
def downdate(covariance: Floats, left: Floats, right: Floats) -> None:
    """covariance[k] −= outer(left[k], right[k]), in place."""
    for k in range(len(covariance)):
        along = right[k]
        for j in range(covariance.shape[1]):
            row, factor = covariance[k, j], left[k, j]
            for t in range(len(row)):
                row[t] -= factor * along[t]
