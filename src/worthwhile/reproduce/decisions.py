"""The oil example (§6.2), and Figures 5.1 and 5.2."""

import numpy as np

from worthwhile import plans, theory
from worthwhile.reproduce.base import Reproduction, Wishes, panel

POISONOUS = 1


def oil(_: Wishes) -> Reproduction:
    prior, payoff = (
        {"oil": 0.6, "dry": 0.4},
        {"buy": {"oil": 9, "dry": -1}, "pass": {"oil": 0, "dry": 0}},
    )
    likelihood = {"oil": {"pos": 0.95, "neg": 0.05}, "dry": {"pos": 0.2, "neg": 0.8}}
    paid = plans.value(prior, payoff, {"survey": {"cost": 0.1, "likelihood": likelihood}})
    free = plans.value(prior, payoff, {"survey": {"likelihood": likelihood}})
    data = {
        "expected_payoff": paid.expected_payoff,
        "oil_given_pos": free.plan["results"]["pos"]["belief"]["oil"],
        "evpi": paid.evpi,
        **paid.tests["survey"],
    }
    table = [
        ["$M", "Here", "Printed"],
        ["Expected payoff with no survey", f"{data['expected_payoff']:g}", "5"],
        ["The survey's EVSI", f"{data['evsi']:g}", "0.07"],
        ["Net of its cost of 0.1", f"{data['net']:g}", ""],
        ["EVPI", f"{data['evpi']:g}", ""],
    ]
    notes = [
        f"After a positive survey, oil has a probability of {data['oil_given_pos']:.4f}.",
        "The dissertation rounds its posteriors first. Either way, one survey does not pay.",
    ]
    return Reproduction([table, "", *notes], data)


def priors(_: Wishes) -> Reproduction:
    """One location, and no training data. Each point is an enumeration."""

    def utilities(poisonous: float, payoff: list[list[float]] | None) -> list[float]:
        prior = lambda f: poisonous if f[0] == POISONOUS else 1 - poisonous  # noqa: E731
        sizes = {"inputs": 1, "size": 0, "prior": prior, "payoff": payoff}
        random = lambda examples, x: [0.5, 0.5]  # noqa: E731
        best = theory.best_learner(random, **sizes).values["Bayesian"]  # type: ignore[arg-type]
        return [best, theory.expected_utility(random, **sizes)]  # type: ignore[arg-type]

    chances, harms = np.linspace(0, 1, 21), np.linspace(-3, 1, 21)
    curves = {
        "5.1": (chances, [utilities(p, None) for p in chances]),
        "5.2": (harms, [utilities(0.5, [[1, harm], [0, 0]]) for harm in harms]),
    }
    labels = {
        "5.1": ("any prior, under 0-1 gain", "Probability that the mushrooms are poisonous"),
        "5.2": ("any end use, under the uniform prior", "Utility of eating a poisonous mushroom"),
    }
    figures, data, text = {}, {}, list[str | list[list[str]]]()
    for number, (across, values) in curves.items():
        title, name = labels[number]
        figures[number], axes = panel(
            f"Figure {number}: {title}", name, "Expected utility off the training set"
        )
        axes.plot(across, values, label=["best action on the posterior", "random action"])
        axes.legend(frameon=False)
        ties = across[np.ptp(values, axis=1) < 1e-12].round(9).tolist()
        data[number] = {"x": across.tolist(), "bayesian_and_random": values, "ties": ties}
        text.append(
            f"Figure {number}: random does as well only at {', '.join(f'{x:g}' for x in ties)}."
        )
    return Reproduction([*text, "The dissertation has 0.5 and -1."], data, figures)
