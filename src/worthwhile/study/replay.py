"""Run a label study against answers that are already known, to see what each policy would cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError, quoted
from worthwhile.inputs.tables import Table, as_table
from worthwhile.jobs.label import LabelJob
from worthwhile.jobs.settings import LabelSettings, checked
from worthwhile.study.study import Study
from worthwhile.value.policies import check_policy

MOST_HELD_OUT = 2000
OVERRUN = 1.5  # curves go on past the stop, to show whether it came too soon
MEASURING_GROWTH = 1.08

Progress = Callable[[str, int], None]


@dataclass(frozen=True, eq=False)
class Exam:
    """Rows whose answers are known, each standing for `weights` decisions.

    With no `rows` they are the study's own pool.
    """

    decision: PayoffTable
    rows: pd.DataFrame | None
    answers: Ints
    weights: Floats

    def loss(self, study: Study) -> float:
        """What the study's decisions earn less than decisions made knowing every answer."""
        taken = pd.Index(self.decision.actions).get_indexer(study.decide(self.rows)["action"])
        payoffs = self.decision.payoffs[:, self.answers]
        return float(self.weights @ (payoffs.max(axis=0) - payoffs[taken, np.arange(len(taken))]))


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
    """Each policy's runs, one for each seed. The first policy's stop sets the spend for all."""

    traces: dict[str, list[Trace]]
    unit: str

    def summary(self) -> list[dict[str, Any]]:
        """Each policy's means over seeds at the mark, and the standard error of its total."""
        rows = []
        for policy, traces in self.traces.items():
            marks = pd.DataFrame([{**vars(t.mark), "total": t.mark.total} for t in traces])
            error = float(marks["total"].sem()) if len(marks) > 1 else None
            rows.append({"policy": policy, **marks.mean().to_dict(), "total_error": error})
        return rows


def lead(
    study: Study, truth: Mapping[str, str], exam: Exam, most: int, step: Callable[[], None]
) -> Trace:
    """Run until the study stops by itself or has bought `most` labels."""
    points = list(
        _run(study, truth, exam, Point(0, 0, 0), lambda at: at.labels < most, False, step)
    )
    return Trace(points, points[-1], points[-1].labels < most)


def follow(
    study: Study, truth: Mapping[str, str], exam: Exam, leader: Trace, step: Callable[[], None]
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
    names = list(dict.fromkeys(check_policy(name, "--policies") for name in policies))
    settings = checked(LabelSettings, declared, origin)
    truth = truth or settings.data.known
    if truth is None or not names:
        raise InputError("Name the column of true answers with --truth, and at least one policy.")
    stage = _Stage(declared, settings, origin, truth)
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
    return Replay(traces, settings.unit)


def _until(
    study: Study,
    truth: Mapping[str, str],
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
    truth: Mapping[str, str],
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


class _Stage:
    """Splits a study's rows into a pool whose answers are hidden, and an exam."""

    def __init__(
        self, declared: Mapping[str, Any], settings: LabelSettings, origin: str, truth: str
    ) -> None:
        self._declared = declared
        table = as_table(settings.data.pool, "the pool")
        self._truth = table.column(truth, "named by --truth")
        hidden = {"pool": table, "ignore": [*settings.data.ignore, self._truth]}
        data = settings.data.model_copy(update=hidden)
        self._job = LabelJob(settings.model_copy(update={"data": data}), origin)
        self._answers = self._true_answers(table)

    def split(self, seed: int) -> tuple[dict[str, Any], dict[str, str], Exam]:
        """The keys of a fresh study, the answer for each of its items, and its exam."""
        job, pool, use = self._job, self._job.pool, self._job.end_use
        cells = pool.table.cells.assign(**pool.inputs).drop(columns=self._truth)
        rows = examined = self._answers.index.to_numpy()
        answers, exam_rows, targets = self._answers, None, None
        if use.locked is not None:
            answers = self._true_answers(use.locked)
            targets = use.locked.cells.assign(**pool.inputs_of(use.locked))
            examined, exam_rows = answers.index.to_numpy(), targets.loc[answers.index]
        elif not use.settles:
            shuffled = np.random.default_rng(seed).permutation(rows)
            examined, rows = map(np.sort, np.split(shuffled, [min(len(rows) // 3, MOST_HELD_OUT)]))
            exam_rows = cells.loc[examined]
        share = 1 if use.settles else len(use.weights) / len(examined)
        exam = Exam(
            job.decision, exam_rows, answers[examined].to_numpy(), share * use.weights[examined]
        )
        data = {
            "pool": cells.loc[rows],
            "targets": targets,
            "id": pool.id,
            "known": None if pool.known == self._truth else pool.known,
            "ignore": [name for name in pool.ignored if name != self._truth],
            "categories": [name for name, kind in pool.kinds.items() if kind == "category"],
            "text": [name for name, kind in pool.kinds.items() if kind == "text"],
            "decimal": pool.conventions.decimal,
            "day_first": pool.conventions.day_first,
        }
        items = [pool.items[row] if pool.id else str(n) for n, row in enumerate(rows, start=1)]
        names = np.take(job.decision.outcomes, self._answers[rows]).tolist()
        keys = {**self._declared, "data": data, "seed": seed, "ledger": None}
        return keys, dict(zip(items, names, strict=True)), exam

    def _true_answers(self, table: Table) -> pd.Series:
        answers = self._job.book.column(table, table.column(self._truth, "named by --truth"))
        if len(answers) < 10:
            raise InputError(
                f"{table.name}: a replay needs at least 10 answers in {quoted(self._truth)}."
            )
        return pd.Series(answers)
