"""Run a study against answers that are already known, to see what each policy would cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.shortlist import POLICIES
from worthwhile.acquisition.pool import policies as pool_policies
from worthwhile.acquisition.sentences.policies import NAMES, SYNONYMS
from worthwhile.core.policy import policy_name
from worthwhile.core.source import Query
from worthwhile.errors import InputError
from worthwhile.simulation.gold import Annotators, Gold
from worthwhile.simulation.holdout import HoldOut
from worthwhile.simulation.lookup import LookUp
from worthwhile.simulation.sources import Recorded, Simulated
from worthwhile.study.cluster import mapped
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.base import NOUNS
from worthwhile.tasks.kinds import kind_of

OVERRUN = 1.5  # curves go on past the stop, to show whether it came too soon
MEASURING_GROWTH = 1.08
BATCH_GROWTH = 20  # where a round is slow, a batch is this share of the answers so far

Progress = Callable[[str, int], None]
Truth = Mapping[str, Any] | Callable[[Query], Any]


class Evaluator(Protocol):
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
    noun: str = "label"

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
    study: Study, truth: Truth, evaluator: Evaluator, most: int, step: Callable[[], None]
) -> Trace:
    """Run until the study stops by itself or has bought `most` labels."""
    start = Point(0, 0, 0)
    points = list(_run(study, truth, evaluator, start, lambda at: most - at.labels, False, step))
    return Trace(points, points[-1], points[-1].labels < most)


def follow(
    study: Study, truth: Truth, evaluator: Evaluator, leader: Trace, step: Callable[[], None]
) -> Trace:
    """Run until the study has spent what the leader had at its mark, whatever its own verdict."""
    points = _until(study, truth, evaluator, Point(0, 0, 0), leader.mark, step)
    return Trace(points, points[-1], False)


def replay(
    declared: Mapping[str, Any],
    origin: str,
    truth: str | None,
    policies: Sequence[str],
    seeds: int,
    most: int,
    progress: Progress,
    accuracies: Mapping[str, float] | None = None,
    votes: Path | None = None,
    client: Any = None,
) -> Replay:
    """Replay the study `declared` in memory. `progress` hears each label's policy and run.

    Fallible sources are simulated, with these true `accuracies`, or give their recorded `votes`.
    A Dask `client` takes a seed a task.
    """
    trial = _Trial(declared, origin, truth, policies, accuracies or {}, votes)
    work = partial(trial.traces, most, progress if client is None else lambda *_: None)
    runs, settings = [*mapped(work, range(seeds), client)], trial.stage.settings
    traces = {name: [own[n] for own in runs] for n, name in enumerate(trial.names)}
    best = trial.stage.payoffs.best if isinstance(trial.stage, LookUp) else None
    return Replay(traces, settings.unit, best, NOUNS[settings.kind])


class _Trial:
    def __init__(
        self,
        declared: Mapping[str, Any],
        origin: str,
        truth: str | None,
        policies: Sequence[str],
        accuracies: Mapping[str, float],
        votes: Path | None,
    ) -> None:
        kind, self._accuracies = kind_of(declared, origin), accuracies
        declared = {**declared, "kind": kind}
        self.stage: HoldOut | LookUp | Gold
        if (votes and kind != "label") or (accuracies and (votes or kind == "optimize")):
            raise InputError("--votes is for label studies, and --accuracy for simulated sources.")
        if kind == "label":
            self.stage, known = HoldOut(declared, origin, truth), pool_policies.NAMES
        elif kind == "annotate":
            self.stage, known = Gold(declared, origin), NAMES
        else:
            self.stage, known = LookUp(declared, origin, truth), POLICIES
        self._recorded = Recorded(votes, declared) if votes else None
        synonyms = SYNONYMS if kind == "annotate" else None
        self.names = [
            *dict.fromkeys(policy_name(name, known, "--policies", synonyms) for name in policies)
        ]
        if not self.names:
            raise InputError("Name at least one policy.")

    def traces(self, most: int, progress: Progress, seed: int) -> list[Trace]:
        keys, truths, evaluator = self.stage.split(self.stage.settings.seed + seed)
        keys |= {"sources": self._recorded.sources} if self._recorded else {}
        found: list[Trace] = []
        for position, name in enumerate(self.names):
            step = partial(progress, name, seed * len(self.names) + position)
            with Study(**{**keys, "policy": name}) as study:
                answers = self._sources(study, truths)
                trace = (
                    follow(study, answers, evaluator, found[0], step)
                    if found
                    else lead(study, answers, evaluator, most, step)
                )
                found.append(trace)
                if found[0].stopped:
                    mark = found[0].mark
                    labels = min(most, max(10, OVERRUN * mark.labels))
                    end = Point(labels, mark.spent * labels / max(1, mark.labels), 0)
                    trace.points.extend(
                        _until(study, answers, evaluator, trace.mark, end, step)[1:]
                    )
        return found

    def _sources(self, study: Study, answers: Mapping[str, Any]) -> Truth:
        if isinstance(self.stage, Gold):
            return Annotators(self.stage, engine_of(study).settings.seed, self._accuracies)
        if isinstance(self.stage, LookUp):
            return self.stage.answer
        if self._recorded:
            return self._recorded.limit(study)
        is_exact = engine_of(study).task.sources.are_right.all()
        return (
            answers
            if is_exact and not self._accuracies
            else Simulated(study, answers, self._accuracies)
        )


def _until(
    study: Study,
    truth: Truth,
    evaluator: Evaluator,
    start: Point,
    end: Point,
    step: Callable[[], None],
) -> list[Point]:
    def goes_on(at: Point) -> float:
        if not end.spent:
            return end.labels - at.labels
        left = end.spent * (1 - 1e-9) - at.spent
        return left * at.labels / at.spent if at.spent else np.sign(left)

    return list(_run(study, truth, evaluator, start, goes_on, True, step))


def _run(
    study: Study,
    truth: Truth,
    evaluator: Evaluator,
    at: Point,
    goes_on: Callable[[Point], float],
    force: bool,
    step: Callable[[], None],
) -> Iterator[Point]:
    """The first and last points, and more of those between while they are few. `goes_on` is about
    how many answers are still wanted.
    """
    at = Point(at.labels, at.spent, evaluator.loss(study))
    measured = at.labels
    yield at
    while (wanted := goes_on(at)) > 0:
        count = min(math.ceil(wanted), 1 + callable(truth) * at.labels // BATCH_GROWTH, 1000)
        if not (queries := study.ask(1 if study.kind == "optimize" else int(count), force=force)):
            break
        for query in queries:
            study.tell(query.id, truth(query) if callable(truth) else truth[query.item or ""])
            step()
        at = Point(at.labels + len(queries), engine_of(study).ledger.read().spent, np.nan)
        if at.labels >= measured * MEASURING_GROWTH:
            measured = at.labels
            yield Point(at.labels, at.spent, evaluator.loss(study))
    if at.labels > measured:
        yield Point(at.labels, at.spent, evaluator.loss(study))
