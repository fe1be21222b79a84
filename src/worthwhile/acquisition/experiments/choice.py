"""Which setting to adopt (Eq. 2.20), and where the optimum may be (Eq. 2.10)."""

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.search import apart, climb
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats
from worthwhile.io.spaces import distinct

FINALISTS = 24
CONTENDERS = 800


def best_settings(
    state: ExperimentState, estimator: Estimator, effort: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Adoptable settings, and their scores for the estimator's aims. Those answered come first."""
    space = state.space

    def scores(settings: Floats) -> Floats:
        return np.where(state.is_adoptable(settings), estimator.aims(settings), -np.inf)

    trials = state.trials.pooled()
    tried = space.allowed(np.vstack([trials.answered, trials.pending]))
    spread, rounds = space.opening_sample(effort * estimator.sweep // 2, rng), 3 * effort
    rounds *= not space.is_all(spread)
    return climb(space, scores, np.vstack([tried, spread]), rounds, 96, rng)


def best_setting(state: ExperimentState, rng: np.random.Generator) -> tuple[Floats, float]:
    """The setting with the best expected payoff, tried or not, and that payoff."""
    settings, scores = best_settings(state, state.estimator, 4, rng)
    order = np.argsort(-scores[0], kind="stable")[:FINALISTS]
    finalists = settings[order[: max(1, np.isfinite(scores[0, order]).sum())]]
    finalists = distinct(np.vstack([finalists, apart(state.space, settings, scores[0], FINALISTS)]))
    expected = state.estimator.forecast(finalists, False, rng).expected
    return finalists[expected.argmax()], float(expected.max())


def optimum(state: ExperimentState, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Settings, and for each the chance that it pays most of all those in contention."""
    settings = _contenders(state, rng)
    forecast = state.estimator.forecast(settings, True, rng)
    best = forecast.payoffs >= forecast.payoffs.max(axis=1, keepdims=True)
    chances = forecast.weights @ (best / best.sum(axis=1, keepdims=True))
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    return settings[order], chances[order]


def _contenders(state: ExperimentState, rng: np.random.Generator) -> Floats:
    """Adoptable settings that might pay most: the best, the most promising, and a sample."""
    space, estimator = state.space, state.estimator
    settings, scores = best_settings(state, estimator, 4, rng)
    targets = distinct(settings[scores.argmax(axis=1)])

    def promise(some: Floats) -> Floats:
        return np.where(state.is_adoptable(some), estimator.screen(some, targets), -np.inf)[None]

    if len(settings) > CONTENDERS:
        quarter = CONTENDERS // 4
        promising = climb(space, promise, settings, 4, 128, rng, elite=32)
        spread = space.sample(quarter, rng)
        settings = np.vstack(
            [
                targets,
                apart(space, settings, scores[0], quarter),
                apart(space, promising[0], promising[1][0], 2 * quarter),
                spread,
            ]
        )
    return distinct(np.vstack([targets, settings[state.is_adoptable(settings)]]))
