"""Figure 9.5: which sentences to annotate depends on how annotators are paid."""

import numpy as np
from matplotlib.figure import Figure

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.timing import PRIOR_SECONDS
from worthwhile.io.corpora import read_corpus
from worthwhile.report.plots import COLOURS, plain
from worthwhile.reproduce.base import Reproduction, Wishes
from worthwhile.simulation.gold import Gold
from worthwhile.simulation.grammar import simulated_corpus
from worthwhile.study.study import Study
from worthwhile.tasks.settings import HOUR

WAYS = ("word", "sentence", "correction", "hour")
POLICIES = {
    "roi": "return on investment",
    "random": "random",
    "longest": "longest",
    "normalised": "NQBU",
}
SENTENCES, SHARE, MOST_WORDS, GROWTH = 600, 0.15, 4000, 4


def curve(gold: Gold, policy: str, way: str, seed: int, ends: Floats) -> Floats:
    """Rows of the work done in each of the `WAYS`, and the accuracy, until all `ends` are past."""
    keys, truth, _ = gold.split(seed)
    rows = [np.zeros(len(WAYS) + 1)]
    with Study(**keys | {"policy": policy, "sources": {"a": {"cost": 1, "per": way}}}) as study:
        while (rows[-1][:-1] < ends).any() and (
            queries := study.ask(1 + int(rows[-1][1]) // GROWTH, force=True)
        ):
            work = np.zeros(3)
            for query in queries:
                study.tell(query.id, tags := truth[query.item or ""])
                work += len(tags), np.sum(np.not_equal(tags, query.x["tags"])), 1
            done = rows[-1][:-1] + np.append(work[[0, 2, 1]], work @ PRIOR_SECONDS / HOUR)
            rows.append(np.append(done, 1 - gold.wrong(study).mean()))
    return np.array(rows)


def annotation(wishes: Wishes) -> Reproduction:
    corpus = read_corpus(wishes.corpus) if wishes.corpus else simulated_corpus(SENTENCES)
    keys = {"data": {"pool": corpus}, "decision": {"error_cost": 1}, "sources": {"a": {"cost": 1}}}
    gold, runs = (
        Gold({"kind": "annotate", **keys}, "--corpus"),
        dict[tuple[str, str], list[Floats]](),
    )
    words = min(MOST_WORDS, SHARE * len(gold.flat))
    ends = curve(gold, "random", "word", 0, np.array([words, 0, 0, 0]))[-1, :-1]
    grid = np.linspace(0.02, 1, 50)[:, None] * ends
    for seed in range(wishes.runs):
        for policy in POLICIES:
            wishes.progress(policy, seed)
            shared = None if policy == "roi" else curve(gold, policy, "word", seed, ends)
            for n, way in enumerate(WAYS):
                own = (
                    curve(gold, policy, way, seed, ends * np.eye(4)[n])
                    if shared is None
                    else shared
                )
                runs.setdefault((way, policy), []).append(
                    np.interp(grid[:, n], own[:, n], own[:, -1])
                )
    means = {pair: 100 * np.mean(own, axis=0) for pair, own in runs.items()}
    figure = Figure(figsize=(10, 7), dpi=110, layout="constrained")
    for n, (way, axes) in enumerate(
        zip(WAYS, figure.subplots(2, 2, sharey=True).flat, strict=True)
    ):
        for (policy, name), colour in zip(POLICIES.items(), COLOURS, strict=False):
            axes.plot(grid[:, n], means[way, policy], color=colour, label=name)
        axes.set(
            title=f"Paid by the {way}", xlabel=f"{way.capitalize()}s", ylabel="Corpus right, %"
        )
        plain(axes)
    axes.set_ylim(bottom=min(own[20] for own in means.values()), top=100)
    axes.legend(frameon=False)
    figure.suptitle("Figure 9.5: the best policy depends on the pay")
    table = [["Paid by the", "How many", *POLICIES.values()]] + [
        [
            way,
            f"{end:,.3g}" if end < 100 else f"{end:,.0f}",
            *(f"{means[way, p][-1]:.1f}" for p in POLICIES),
        ]
        for way, end in zip(WAYS, ends, strict=True)
    ]
    text: list[str | list[list[str]]] = [
        f"The corpus is {wishes.corpus or 'a simulated language: --corpus names a real one'}.",
        "Simulated annotators are always right, and take the times of §9.6.",
        "",
        f"Words right, %, annotated ones included, in means over the runs ({wishes.runs}):",
        table,
        "NQBU, normalised query by uncertainty, is the policy `normalised`. In the dissertation",
        "it is best by the word, and worse than random by the sentence. Longest is the reverse.",
        "Return on investment, the policy `roi`, is added here.",
    ]
    data = {way: {policy: float(means[way, policy][-1]) for policy in POLICIES} for way in WAYS}
    return Reproduction(text, {"accuracy": data}, {"9.5": figure})
