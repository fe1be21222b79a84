"""The Optuna sampler against TPE.

Three simulated tuning problems, whose run times depend on the parameters and vary by 20%. The total
is the shortfall of `study.best_params` from the optimum, in money, plus what the trials cost, so
lower is better. The sampler stops by itself, or at 100 trials. TPE, with its defaults, is cut at
the one number of trials, up to 100, that gave the lowest mean total, which no user could know. The
difference is paired by seed. The objectives have no noise, and neither sampler's own time is
charged.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import optuna
from tasks import mean_and_error

from worthwhile.optuna import Sampler

COST_PER_HOUR, RUN_TIME_NOISE, LONGEST = 3.0, 0.2, 100


@dataclass(frozen=True)
class Problem:
    """`function` gives a trial's loss and its typical minutes. The least loss is `optimum`."""

    function: Callable[[optuna.Trial], tuple[float, float]]
    optimum: float
    range: tuple[float, float]
    value: float


def branin(trial: optuna.Trial) -> tuple[float, float]:
    """Branin's function has three optima, and here they take 7, 20 and 57 minutes."""
    a, b = trial.suggest_float("a", -5, 10), trial.suggest_float("b", 0, 15)
    valley = b - 5.1 * a**2 / (4 * math.pi**2) + 5 * a / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10, 20 * math.exp((a - 3) / 6)


def network(trial: optuna.Trial) -> tuple[float, float]:
    """Wider and deeper networks are better and slower, and want a lower learning rate."""
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1e-1, log=True))
    width = trial.suggest_int("width", 16, 1024, log=True)
    depth = trial.suggest_int("depth", 1, 8)
    dropout = trial.suggest_float("dropout", 0, 0.6)
    optimizer = trial.suggest_categorical("optimizer", ["adam", "sgd", "rmsprop"])
    best_rate = {"adam": -3, "sgd": -1.5, "rmsprop": -3.3}[optimizer] - 0.1 * depth
    loss = 0.05 + {"adam": 0, "sgd": 0.01, "rmsprop": 0.02}[optimizer]
    loss += 0.25 * (1 - math.exp(-((rate - best_rate) ** 2) / 2)) + 0.3 * (dropout - 0.2) ** 2
    loss += 0.4 * (width**-0.5 - 1024**-0.5) + 0.002 * (depth - 5) ** 2
    return loss, 2 + depth * width / 32


def three_models(trial: optuna.Trial) -> tuple[float, float]:
    """Each model has parameters of its own, and the best model is the slowest."""
    model = trial.suggest_categorical("model", ["linear", "svm", "boosting"])
    if model == "linear":
        penalty = math.log10(trial.suggest_float("penalty", 1e-4, 1e2, log=True))
        return 0.2 + 0.01 * (penalty + 2) ** 2, 2
    if model == "svm":
        c = math.log10(trial.suggest_float("C", 1e-2, 1e3, log=True))
        gamma = math.log10(trial.suggest_float("gamma", 1e-5, 1, log=True))
        return 0.4 - 0.28 * math.exp(-((c - 1) ** 2) / 6 - (gamma + 3) ** 2 / 2), 10 * 1.5**c
    trees = trial.suggest_int("trees", 20, 2000, log=True)
    rate = trial.suggest_float("rate", 1e-3, 1, log=True)
    depth = trial.suggest_int("depth", 2, 10)
    loss = 0.08 + 0.2 * (1 - math.exp(-(math.log10(trees * rate / 30) ** 2) / 2))
    loss += 0.015 * math.log10(2000 / trees) + 0.002 * (depth - 6) ** 2
    return loss, 2 + trees * depth / 150


PROBLEMS = {
    "Branin": Problem(branin, 5 / (4 * math.pi), (0, 300), 10),
    "Network": Problem(network, 0.05, (0, 0.5), 1000),
    "Three models (conditional)": Problem(three_models, 0.08, (0, 0.5), 1000),
}


def totals(problem: Problem, sampler: optuna.samplers.BaseSampler, seed: int) -> np.ndarray:
    """The shortfall and the spend after each trial: (2, trials)."""
    rng, seconds = np.random.default_rng(seed), []

    def objective(trial: optuna.Trial) -> float:
        loss, minutes = problem.function(trial)
        seconds.append(60 * minutes * rng.lognormal(0, RUN_TIME_NOISE))
        trial.set_user_attr("worthwhile:seconds", seconds[-1])
        return loss

    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=LONGEST)
    best = np.minimum.accumulate([trial.value for trial in study.trials])
    shortfall = problem.value * (best - problem.optimum)
    return np.array([shortfall, COST_PER_HOUR * np.cumsum(seconds) / 3600])


def row(name: str, problem: Problem, seeds: range) -> str:
    prices = {"value": problem.value, "range": problem.range, "cost_per_hour": COST_PER_HOUR}
    runs = [totals(problem, Sampler(**prices, seed=seed), seed) for seed in seeds]
    own = np.array([run[:, -1] for run in runs])
    curves = np.array([totals(problem, optuna.samplers.TPESampler(seed=s), s) for s in seeds])
    best = int(curves.sum(axis=1).mean(axis=0).argmin())
    tpe = curves[..., best]
    cells = [name]
    for found, trials in ((own, np.mean([run.shape[1] for run in runs])), (tpe, best + 1)):
        cells += [mean_and_error(found.sum(axis=1), 1), f"{found[:, 1].mean():.1f} ({trials:.0f})"]
    return f"| {' | '.join(cells)} | {mean_and_error((own - tpe).sum(axis=1), 1)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    seeds = range(parser.parse_args().seeds)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print("| Problem | Own stop: total, $ | Spend (trials) | TPE in hindsight: total, $ ", end="")
    print("| Spend (trials) | Difference |\n" + "| --- " * 6 + "|")
    for name, problem in PROBLEMS.items():
        print(row(name, problem, seeds), flush=True)
    print(f"\nMeans and standard errors over {len(seeds)} seeds, with Optuna {optuna.__version__}.")


if __name__ == "__main__":
    main()
