"""The chemistry demo (§10.3): a simulated laboratory that mixes two ingredients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from worthwhile.core.source import Query
from worthwhile.demos.folder import new_folder
from worthwhile.io.expressions import expression
from worthwhile.sources.replies import Answer
from worthwhile.study.file import read_study_file
from worthwhile.study.running import run
from worthwhile.study.study import Study

BLIND_LIMIT = 20  # a study that thinks experiments free would never stop
TRUE_SHARE = 0.3
STUDY_FILE = '''\
# Two ingredients give a yield only near one unknown proportion (Carroll 2010, section 10.3).
kind = "optimize"

[space]
x1 = { low = 0.01, high = 3, step = 0.01 }
x2 = { low = 0.01, high = 3, step = 0.01 }

[belief]
mean = "maximum(0, 1 - 10 * sqrt(2) * abs(x1 / (x1 + x2) - a))"
noise = "0.1 * (1 + gammaln(0.75 * (x1 + x2)))"   # least at about one unit of each

[belief.priors]
a = { normal = [0.5, 0.2], low = 0, high = 1 }    # the best share of x1

[decision]
payoff = "100 * y"

# A unit costs $10. Adding to the last mixture costs only what is added.
[sources.bench]
cost = """10 * (x1 + x2) - where(
    x1 < prev_x1 or x2 < prev_x2 or (x1 == prev_x1 and x2 == prev_x2),
    0, 10 * (prev_x1 + prev_x2))"""
'''


@dataclass(frozen=True)
class Trial:
    """One study run to its end. `payoff` is what its choice truly pays."""

    steps: list[tuple[Query, float]]
    spent: float
    payoff: float
    reason: str
    setting: dict[str, Any]


@dataclass(frozen=True)
class Chemistry:
    """The first of the `aware` trials is kept as the `study`."""

    study: Path
    aware: list[Trial]
    blind: list[Trial]


def run_chemistry(parent: Path, runs: int, progress: Callable[[str, int], None]) -> Chemistry:
    """Run the study as it is written, and again as if experiments were free."""
    with new_folder(parent) as folder:
        path = folder / "chemistry.toml"
        path.write_text(STUDY_FILE, encoding="utf-8")
    declared, aware, blind = read_study_file(path), [], []
    for seed in range(runs):
        # The ledger is named here, since one named by the environment is some other study's.
        keys = declared | {"seed": seed, "ledger": None if seed else path.with_suffix(".db")}
        aware.append(_trial(keys, declared, partial(progress, "with costs", seed)))
        keys |= {"ledger": None, "sources": {"bench": {"cost": 0}}, "max_experiments": BLIND_LIMIT}
        blind.append(_trial(keys, declared, partial(progress, "cost-blind", seed)))
    return Chemistry(path, aware, blind)


def _trial(keys: dict[str, Any], true: dict[str, Any], step: Callable[[], None]) -> Trial:
    """The laboratory follows the `true` study's own formulas, at the true share."""
    rng = np.random.default_rng(keys["seed"])

    def worked_out(formula: str, **values: float) -> float:
        return float(expression(formula, [], "the demo", values)(values, ()))

    def measure(query: Query) -> float:
        step()
        mean, noise = (
            worked_out(true["belief"][name], **query.x, a=TRUE_SHARE) for name in ("mean", "noise")
        )
        return round(rng.normal(mean, noise), 3)

    with Study(**keys) as study:
        steps = [(query, cast(Answer, reply).value) for query, reply in run(study, measure)]
        status = study.status()
    spent, before = 0.0, {"x1": 0, "x2": 0}
    for query, _ in steps:
        previous = {f"prev_{name}": amount for name, amount in before.items()}
        spent += worked_out(true["sources"]["bench"]["cost"], **query.x, **previous)
        before = query.x
    setting = status.setting or {}
    y = worked_out(true["belief"]["mean"], **setting, a=TRUE_SHARE)
    return Trial(steps, spent, worked_out(true["decision"]["payoff"], y=y), status.reason, setting)
