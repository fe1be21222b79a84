"""The `value` command."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from worthwhile.cli.output import AsJson, aligned, answer
from worthwhile.errors import WorthwhileError

FURTHER = 4


def value(
    problem: Annotated[Path, typer.Argument(help="A TOML file: a prior, payoffs and tests.")],
    horizon: Annotated[
        int | None, typer.Option(min=0, help="The most tests in a plan. Default: 1.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what each test is worth before a one-off decision, and draw the best plan."""
    from worthwhile.plans.question import valued
    from worthwhile.study.file import read_toml
    from worthwhile.study.wording import counted, money

    declared = read_toml(problem)
    if declared.keys() & {"kind", "sources"}:
        raise WorthwhileError(f"{problem} is a study. For what it is worth, use `forecast`.")
    found = valued(declared, 1 if horizon is None else horizon, str(problem))

    def shown(amount: float) -> str:
        if found.unit:
            return money(amount, found.unit)
        return f"{amount:,.0f}" if abs(amount) >= 1e5 else f"{amount:,.6g}"

    tests = [[name, *map(shown, figures.values())] for name, figures in found.tests.items()]
    lines = [
        f"With no test: {found.action}, which is expected to pay {shown(found.expected_payoff)}.",
        f"Perfect information (EVPI) is worth {shown(found.evpi)}.",
        *(["", *aligned([["Test", "EVSI", "Cost", "Net"], *tests])] if tests else []),
        "",
        f"The best plan of at most {counted(found.horizon, 'test')} is expected to pay "
        f"{shown(found.plan_value)}, net of its costs:",
        *_tree(found.plan, "", "", shown),
    ]
    if horizon is None and not as_json:
        with contextlib.suppress(WorthwhileError):  # it may be too large
            if (longer := valued(declared, FURTHER, str(problem)).plan_value) > found.plan_value:
                lines += ["", f"With --horizon {FURTHER}, a longer plan pays {shown(longer)}."]
    answer(as_json, asdict(found), lines)


def _tree(
    node: dict[str, Any], lead: str, indent: str, shown: Callable[[float], str]
) -> Iterator[str]:
    if "action" in node:
        yield f"{lead}{node['action']}, for {shown(node['value'])}"
        return
    yield f"{lead}test {node['test']}" + ("" if "results" in node else ", and so on")
    results = node.get("results", {})
    for n, (result, child) in enumerate(results.items(), start=1):
        branch, below = ("`- ", "   ") if n == len(results) else ("|- ", "|  ")
        label = f"{indent}{branch}{result} ({100 * child['chance']:.3g}%): "
        yield from _tree(child, label, indent + below, shown)
