"""Figures 6.12 and 6.13: greedy EVSI, look-ahead and a committee, on a product of Dirichlets."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import entr

from worthwhile import plans
from worthwhile.arrays import Floats
from worthwhile.beliefs import Dirichlets
from worthwhile.report.plots import COLOURS
from worthwhile.reproduce.base import Reproduction, Wishes, panel

GQBC = np.array(
    [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.15, 0.15, 0.7], [0.46, 0.38, 0.16], [0.26, 0.33, 0.41]]
)
COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1000)
MEMBERS = 15
Policy = Callable[[Dirichlets, np.random.Generator], Floats]


def evsi(steps: int, belief: Dirichlets, _: np.random.Generator) -> Floats:
    plan = plans.plan(belief, plans.Generative(), plans.Locked(), steps, stopping=False)
    return np.round([*plan.options.values()], 12)


def committee(belief: Dirichlets, rng: np.random.Generator) -> Floats:
    votes = rng.gamma(belief.counts, size=(MEMBERS, *GQBC.shape)).argmax(axis=2)
    return entr((votes[..., None] == np.arange(GQBC.shape[1])).mean(axis=0)).sum(axis=1)


POLICIES: dict[str, Policy] = {
    "greedy EVSI": partial(evsi, 1),
    "four-step EVSI": partial(evsi, 4),
    "committee": committee,
}


def errors(policy: Policy, run: int) -> list[float]:
    """The error above the least possible, at each of the `COUNTS`. Ties fall to chance, and each
    input gives the same answers whatever the policy.
    """
    rng, belief, found = np.random.default_rng(run), Dirichlets(*GQBC.shape), []
    answers = [iter(rng.choice(len(chances), COUNTS[-1], p=chances)) for chances in GQBC]
    for count in range(1, COUNTS[-1] + 1):
        scores = policy(belief, rng)
        x = rng.choice(np.flatnonzero(scores == scores.max()))
        belief = belief.after(x, next(answers[x]))
        if count in COUNTS:
            tied = belief.counts == belief.counts.max(axis=1, keepdims=True)
            found.append(np.mean(GQBC.max(axis=1) - (GQBC * tied).sum(axis=1) / tied.sum(axis=1)))
    return found


def lookahead(wishes: Wishes) -> Reproduction:
    runs: dict[str, list[list[float]]] = {name: [] for name in POLICIES}
    for run in range(wishes.runs):
        for name, policy in POLICIES.items():
            wishes.progress(name, run)
            runs[name].append(errors(policy, run))
    means, figures = {name: np.mean(own, axis=0) for name, own in runs.items()}, {}
    for number, other in (("6.12", "committee"), ("6.13", "four-step EVSI")):
        title = f"Figure {number}: greedy EVSI and {other} on gqbc"
        figures[number], axes = panel(title, "Samples", "Error above the least possible")
        for name, colour in zip(("greedy EVSI", other), COLOURS, strict=False):
            axes.plot(COUNTS, means[name], "o-", color=colour, label=name)
        axes.set_xscale("log")
        axes.set_yscale("symlog", linthresh=0.002)
        axes.set_ylim(bottom=0)
        axes.legend(frameon=False)
    rows = [
        [f"{n:,}", *(f"{own[at]:.4f}" for own in means.values())] for at, n in enumerate(COUNTS)
    ]
    text: list[str | list[list[str]]] = [
        "The dissertation does not define gqbc. Here its inputs have these class probabilities:",
        *(f"  {', '.join(f'{p:.2f}' for p in chances)}" for chances in GQBC),
        f"The prior is uniform, the committee has {MEMBERS} members, and ties fall to chance.",
        "",
        f"Error above the least possible, in means over the runs ({wishes.runs}):",
        [["Samples", *means], *rows],
        "The dissertation has the committee ahead of greedy EVSI from about 256 samples on, and",
        "four steps ahead of one. Late differences are small, and take many runs to show.",
    ]
    data = {"samples": COUNTS, "errors": {name: own.tolist() for name, own in means.items()}}
    return Reproduction(text, data, figures)
