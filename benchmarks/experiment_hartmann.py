"""Hartmann-6, against BoTorch and Optuna.

A round is one `tell` and one `ask` at 30 observations, with the ledger on disk: the median of nine.
BoTorch fits its process and optimises `qKnowledgeGradient` with 64 fantasies, 10 restarts and 512
raw samples: the median of three. Regret is over 30 seeds, and GPSampler is Optuna's.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import torch
from botorch.acquisition import qKnowledgeGradient
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.test_functions import Hartmann
from gpytorch.mlls import ExactMarginalLogLikelihood
from tasks import in_parallel, mean_and_error

import worthwhile as ww

NAMES = [f"x{n}" for n in range(1, 7)]
OBSERVED, EXPERIMENTS, ROUNDS, PRICE = 30, 60, 9, 0.001
PROBLEM = Hartmann(dim=6, negate=True)


def hartmann(x: dict[str, float]) -> float:
    return float(PROBLEM(torch.tensor([[x[name] for name in NAMES]], dtype=torch.double)))


def new_study(seed: int, price: float = PRICE, ledger: Path | None = None) -> ww.Study:
    space = dict.fromkeys(NAMES, (0.0, 1.0))
    sources = {"function": {"cost": price}}
    return ww.Study(kind="optimize", space=space, sources=sources, seed=seed, ledger=ledger)


def advance(study: ww.Study, count: int) -> None:
    for _ in range(count):
        (query,) = study.ask(force=True)
        study.tell(query.id, hartmann(query.x))


def round_time(seed: int, price: float) -> float:
    """The 30th answer is told and the next experiment asked for, with the ledger on disk."""
    with tempfile.TemporaryDirectory() as folder, new_study(seed, price, Path(folder, "l.db")) as s:
        advance(s, OBSERVED - 1)
        (query,) = s.ask(force=True)
        answer, start = hartmann(query.x), time.perf_counter()
        s.tell(query.id, answer)
        s.ask()
        return time.perf_counter() - start


def botorch_time(seed: int) -> float:
    with new_study(seed) as study:
        advance(study, OBSERVED)
        seen = study.experiments()
    x, y = (torch.tensor(seen[columns].to_numpy(dtype=float)) for columns in (NAMES, ["y"]))
    torch.manual_seed(seed)
    start = time.perf_counter()
    model = SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    gradient = qKnowledgeGradient(model, num_fantasies=64)
    optimize_acqf(gradient, PROBLEM.bounds, q=1, num_restarts=10, raw_samples=512)
    return time.perf_counter() - start


def regrets(seed: int) -> list[float]:
    """Of Worthwhile's best result, of the setting that it adopts, and of Optuna's best result."""
    with new_study(seed) as study:
        advance(study, EXPERIMENTS)
        found = [study.experiments()["y"].max(), hartmann(study.status().setting)]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    peer = optuna.create_study(direction="maximize", sampler=optuna.samplers.GPSampler(seed=seed))
    peer.optimize(lambda t: hartmann({n: t.suggest_float(n, 0, 1) for n in NAMES}), EXPERIMENTS)
    return [PROBLEM.optimal_value - value for value in (*found, peer.best_value)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    seeds = range(parser.parse_args().seeds)
    peer = statistics.median(botorch_time(seed) for seed in range(3))
    print("| One round | Seconds | Times faster than qKnowledgeGradient |\n| --- | --- | --- |")
    for name, price in ((f"at a price of {PRICE}", PRICE), ("at a price that makes it stop", 10)):
        seconds = statistics.median(round_time(seed, price) for seed in range(ROUNDS))
        print(f"| Worthwhile, {name} | {seconds:.3f} | {peer / seconds:,.0f} |")
    print(f"| qKnowledgeGradient | {peer:.3f} | 1 |", flush=True)
    print(f"\n| Regret after {EXPERIMENTS} experiments | Mean | Median |\n| --- | --- | --- |")
    runs = np.transpose(in_parallel(regrets, [(seed,) for seed in seeds]))
    names = ("Worthwhile's best result", "The setting that it adopts", "GPSampler's best result")
    for name, values in zip(names, runs, strict=True):
        print(f"| {name} | {mean_and_error(values)} | {np.median(values):.3f} |")


if __name__ == "__main__":
    main()
