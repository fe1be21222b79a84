"""Run a study against answers that are already known, to see what each policy would cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from worthwhile.errors import InputError
from worthwhile.jobs.kinds import kind_of
from worthwhile.jobs.optimize.job import check_policy as check_experiment_policy
from worthwhile.study.holdout import HoldOut
from worthwhile.study.lookup import LookUp
from worthwhile.study.study import Study
from worthwhile.value.policies import check_policy

OVERRUN = 1.5  # curves go on past the stop, to show whether it came too soon
MEASURING_GROWTH = 1.08

Progress = Callable[[str, int], None]


class Exam(Protocol):
    def loss(self, study: Study) -> float:
        """What the study's decisions earn less than decisions made knowing every answer."""
        ...


@dataclass(frozen=True)
class Point:
    labels: float
    spent: float
    loss: float

    @property
    def total(self) -> float:
        return self.spent + self.loss


@dataclass(frozen=True)
class Trace:
    """One run. `mark` is the point to compare, and `stopped` says that the study chose it."""

    points: list[Point]
    mark: Point
    stopped: bool


@dataclass(frozen=True)
class Replay:
    """Each policy's runs, one for each seed. The first policy's stop sets the spend for all.

    In an optimize study, `best` is the payoff from which losses are counted.
    """

    traces: dict[str, list[Trace]]
    unit: str
    best: float | None = None

    @property
    def noun(self) -> str:
        return "label" if self.best is None else "experiment"

    def summary(self) -> list[dict[str, Any]]:
        """Each policy's means over seeds at the mark, and the standard error of its total."""
        rows = []
        for policy, traces in self.traces.items():
            marks = pd.DataFrame([{**vars(t.mark), "total": t.mark.total} for t in traces])
            error = float(marks["total"].sem()) if len(marks) > 1 else None
            means = marks.mean().rename({"labels": f"{self.noun}s"}).to_dict()
            if self.best is not None:
                means |= {"payoff": self.best - means["loss"], "net": self.best - means["total"]}
            rows.append({"policy": policy, **means, "total_error": error})
        return rows


def lead(
    study: Study, truth: Mapping[str, Any], exam: Exam, most: int, step: Callable[[], None]
) -> Trace:
    """Run until the study stops by itself or has bought `most` labels."""
    points = list(
        _run(study, truth, exam, Point(0, 0, 0), lambda at: at.labels < most, False, step)
    )
    return Trace(points, points[-1], points[-1].labels < most)


def follow(
    study: Study, truth: Mapping[str, Any], exam: Exam, leader: Trace, step: Callable[[], None]
) -> Trace:
    """Run until the study has spent what the leader had at its mark, whatever its own verdict."""
    points = _until(study, truth, exam, Point(0, 0, 0), leader.mark, step)
    return Trace(points, points[-1], False)


def replay(
    declared: Mapping[str, Any],
    origin: str,
    truth: str | None,
    policies: Sequence[str],
    seeds: int,
    most: int,
    progress: Progress,
) -> Replay:
    """Replay the study `declared` in memory. `progress` hears each label's policy and run."""
    kind = kind_of(declared, origin)
    declared = {**declared, "kind": kind}
    stage: HoldOut | LookUp
    if kind == "label":
        names = [check_policy(name, "--policies") for name in policies]
        stage, best = HoldOut(declared, origin, truth), None
    else:
        names = [check_experiment_policy(name, "--policies") for name in policies]
        stage = LookUp(declared, origin, truth)
        best = stage.payoffs.best
    names, settings = list(dict.fromkeys(names)), stage.settings
    if not names:
        raise InputError("Name at least one policy.")
    traces: dict[str, list[Trace]] = {name: [] for name in names}
    for seed in range(seeds):
        keys, answers, exam = stage.split(settings.seed + seed)
        leader = None
        for position, name in enumerate(names):

            def step(name: str = name, run: int = seed * len(names) + position) -> None:
                progress(name, run)

            with Study(**{**keys, "policy": name}) as study:
                if leader is None:
                    trace = leader = lead(study, answers, exam, most, step)
                else:
                    trace = follow(study, answers, exam, leader, step)
                if leader.stopped:
                    labels = min(most, max(10, OVERRUN * leader.mark.labels))
                    spent = leader.mark.spent * labels / max(1, leader.mark.labels)
                    end = Point(labels, spent, 0)
                    trace.points.extend(_until(study, answers, exam, trace.mark, end, step)[1:])
            traces[name].append(trace)
    return Replay(traces, settings.unit, best)


def _until(
    study: Study,
    truth: Mapping[str, Any],
    exam: Exam,
    start: Point,
    end: Point,
    step: Callable[[], None],
) -> list[Point]:
    def goes_on(at: Point) -> bool:
        return at.spent < end.spent * (1 - 1e-9) if end.spent else at.labels < end.labels

    return list(_run(study, truth, exam, start, goes_on, True, step))


def _run(
    study: Study,
    truth: Mapping[str, Any],
    exam: Exam,
    at: Point,
    goes_on: Callable[[Point], bool],
    force: bool,
    step: Callable[[], None],
) -> Iterator[Point]:
    """The first and last points, and more of those between while they are few."""
    at = Point(at.labels, at.spent, exam.loss(study))
    measured = at.labels
    yield at
    while goes_on(at) and (queries := study.ask(force=force)):
        (query,) = queries
        study.tell(query.id, truth[query.item or ""])
        at = Point(at.labels + 1, at.spent + query.cost, np.nan)
        step()
        if at.labels >= measured * MEASURING_GROWTH:
            measured = at.labels
            yield Point(at.labels, at.spent, exam.loss(study))
    if at.labels > measured:
        yield Point(at.labels, at.spent, exam.loss(study))
