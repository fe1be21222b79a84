"""The study: ask, tell, and know when to stop."""

import importlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import pandas as pd

from worthwhile.core.forecast import Forecast
from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, quoted, suggestion, warn
from worthwhile.io.cells import key
from worthwhile.io.numbers import is_finite
from worthwhile.io.sheets import ENDINGS
from worthwhile.storage import transfer
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.storage.ledger import Ledger
from worthwhile.study import parts, rules
from worthwhile.study.arguments import amount_of, count_of, inputs_of
from worthwhile.study.calibration import track_record
from worthwhile.study.file import inherited, read_study_file
from worthwhile.study.orphans import lost_ledger
from worthwhile.study.results import Offer, Status, Told, abilities
from worthwhile.study.sheets.answers import answer_table, write_answers
from worthwhile.study.wording import verdict
from worthwhile.tasks.base import FAILED, Entry, Request, Task
from worthwhile.tasks.kinds import assemble, kind_of

if TYPE_CHECKING:
    from worthwhile.beliefs import Belief
    from worthwhile.tasks.label.task import LabelTask
    from worthwhile.tasks.optimize.task import OptimizeTask


class Study:
    """A belief, a decision and sources, with the ledger of what has been asked and answered.

    Open a study file with `Study.open`, or pass the same keys here, each section as a dict. Tables
    may then be DataFrames, and formulas functions of a DataFrame. Without `ledger`, a study built
    here keeps its answers in memory only.

    Threads may share a study, and processes a ledger. Each call is all or nothing.
    """

    def __init__(self, **settings: Any) -> None:
        self._start(settings, "the study")

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a TOML file, as that file and its pool stand now."""
        study = cls.__new__(cls)
        study._start(read_study_file(Path(path)), str(path), file=Path(path))
        return study

    def _start(
        self, declared: dict[str, Any], origin: str, depth: int = 0, file: Path | None = None
    ) -> None:
        if kind_of(declared, origin) == "label":
            belief = inherited(declared.get("belief"), origin, depth, partial(Study.__new__, Study))
            declared = {**declared, "belief": belief}
        self._settings, self._task = assemble(
            declared, origin, Cache(file and file.with_suffix(".cache"))
        )
        self._ledger = Ledger(self._settings.ledger, self.kind, self._task.current)
        warn(*(lost := lost_ledger(file, self._ledger.path, self.kind)))
        self._notes = (*lost, *dict.fromkeys(self._task.notes))
        self._lock = threading.RLock()
        self._is_closed = False

    @property
    def unit(self) -> str:
        """What payoffs, values and costs are counted in."""
        return self._settings.unit

    @property
    def kind(self) -> str:
        """One of "label", "optimize" and "annotate"."""
        return self._settings.kind

    def ask(
        self,
        n: int = 1,
        *,
        source: str | None = None,
        force: bool = False,
        audit: bool = False,
        among: str | os.PathLike[str] | None = None,
        client: Any = None,
    ) -> list[Query]:
        """Up to `n` queries worth their cost, best first. If none, `status` says why.

        `force` ignores the stop, but never the budget. `audit` does too, and draws rows at random.
        A label study can choose `among` a folder of Parquet parts, scored by a Dask `client`.
        """
        choose = self._task.ask
        if among is not None:
            choose = partial(parts.ask_among, _labelling(self, "among"), Path(among), client)
        elif client is not None:
            raise InputError("A cluster scores a folder of Parquet parts. Name one with `among`.")
        return self._ask(choose, count_of(n), self._source(source), force=force, audit=audit)

    def _ask(
        self,
        choose: Callable[[History, Request], list[Event]],
        count: int = 1,
        source: str | None = None,
        *,
        force: bool = False,
        audit: bool = False,
    ) -> list[Query]:
        def propose(history: History) -> list[Event]:
            expired = rules.expiries(history, self._settings.sources, now := time.time())
            history = history.after(expired)
            request = Request(count, source, force, audit, self._room(history), now)
            return expired + choose(history, request)

        with self._books() as ledger:
            events = ledger.write(propose)
            return self._queries([Record(e, "pending") for e in events if e.kind == "asked"])

    def offer(
        self, row: Any, *, remaining: float | None = None, source: str | None = None
    ) -> Offer:
        """Ask about a row that has come by, or act on it now: whichever pays more (§6.5.3).

        `row` is a mapping, a Series or a DataFrame of one row, or an item of the pool. `remaining`
        is how many rows are still to come, by default the study's `uses`.
        """
        from worthwhile.tasks.label.stream import Arrival

        source, found = self._source(source), list[Any]()
        arrival = Arrival(_labelling(self, "offer"), row, amount_of(remaining, "`remaining`"))

        def choose(history: History, request: Request) -> list[Event]:
            found[:] = [arrival.judge(history, request)]
            return list(found[0].events)

        self._ask(choose, source=source)
        with self._books():
            (call,) = found
            query = self._queries([call.record])[0] if call.record else None
        return Offer(query, call.action, call.payoff, call.value, call.cost, arrival.action_for)

    def tell(
        self,
        query_id: str,
        answer: Any,
        *,
        cost: float | None = None,
        at: Mapping[str, Any] | None = None,
        seconds: float | None = None,
    ) -> None:
        """Record an answer durably. `cost` is what it really cost, if not the quoted price.

        `at` gives the inputs in which an experiment differed from the one asked, and `seconds` is
        how long the answer took.
        """
        entry = Entry(answer, inputs_of(at), amount_of(seconds, "`seconds`"))
        self._tell_all([rules.Reply(query_id, entry, amount_of(cost))])

    def write_sheet(self, path: str | os.PathLike[str], queries: Sequence[Query]) -> None:
        """Write `queries` to a CSV, TSV or xlsx sheet with an empty `answer` column, or sentences
        to a CoNLL-U file.

        A file is replaced only if it is a sheet of this study with no answer still to be told. With
        no queries, this checks that the sheet could be written and leaves it as it is.
        """
        with self._books() as ledger:
            self._sheets().write_sheet(Path(path), queries, ledger.read(), self._task)

    def tell_sheet(self, path: str | os.PathLike[str]) -> Told:
        """Record all of a filled sheet's answers, or none. Blank rows stay pending."""
        with self._books() as ledger:
            replies, blank = self._sheets().read_sheet(Path(path), ledger.read(), self._task)
        events = self._tell_all(replies)
        moved = tuple(Record(event, "answered").id for event in events if event.inputs)
        return Told(len(events), len(replies) - len(events), blank, moved)

    def add(
        self, frame: pd.DataFrame | str | os.PathLike[str], *, cost: float | None = None
    ) -> list[str]:
        """Record answers that were never asked for, at `cost` each, and return their ids.

        `frame` has an `answer` column, and says which row each answer is for by the pool's id
        column, an `item` column, or all of the inputs. Such a row need not be in the pool.
        Where outcomes are named, it has a column for each in place of `answer`.
        """
        price, events = amount_of(cost), list[Event]()

        def propose(history: History) -> list[Event]:
            events[:] = self._task.add(history, frame, price, time.time())
            return list(
                {(e.query, e.kind): e for e in events if e.query not in history.records}.values()
            )

        with self._books() as ledger:
            ledger.write(propose)
        return [Record(event, "answered").id for event in events if event.kind != "failed"]

    def cancel(self, id: str, *more: str) -> None:
        """Withdraw pending queries. Their money is released and their rows can be offered again."""
        self._apply(rules.cancellation, [id, *more])

    def fail(
        self, id: str, *, cost: float | None = None, at: Mapping[str, Any] | None = None
    ) -> None:
        """Record that the source could not answer. It is charged and not asked that again.

        `at` gives the inputs in which a failed experiment differed from the one asked.
        """
        self._tell_all([rules.Reply(id, Entry(FAILED, inputs_of(at)), amount_of(cost))])

    def undo(self, id: str, *more: str) -> None:
        """Forget an answer. It stays charged, and can be told again at no new charge."""
        self._apply(rules.undoing, [id, *more])

    def pending(self, *, source: str | None = None) -> list[Query]:
        """The queries that still await an answer, from anyone or from `source`, oldest first."""
        source = self._source(source)
        with self._books():
            records = self._now().having("pending")
            return self._queries([r for r in records if source in (None, r.opening.source)])

    def answers(self, *, inputs: bool = False) -> pd.DataFrame:
        """A row for each answer: its query's `id`, its row's `item` today, the `answer`, its
        `source`, what it has `cost`, its `time` in UTC, and the `seconds` that it took.

        Tags, and several outcomes, are one text as `tell` takes it. With `inputs`, those follow.
        """
        with self._books() as ledger:
            return answer_table(ledger.read(), self._task, inputs)

    def status(self) -> Status:
        """The verdict and its reason, the money, and what an audit has shown."""
        with self._books():
            history, settings = self._now(), self._settings
            found = self._task.assess(history, self._room(history))
        pending = len(history.having("pending"))
        accuracies = {name: own[0] for name, own in found.abilities.items()}
        return Status(
            *verdict(found, pending, self._task.noun, settings.unit),
            observations=found.observations,
            pending=pending,
            spent=history.spent,
            expected_payoff=found.expected_payoff,
            reserved=history.reserved,
            budget=settings.budget,
            unit=settings.unit,
            audit=found.audit,
            warnings=(*self._notes, *found.warnings, *track_record(history, accuracies).warnings()),
            kind=settings.kind,
            setting=found.setting,
            classes=found.classes,
            earned=found.earned,
            accuracy=found.accuracy,
            sources=abilities(settings.sources, history, found),
        )

    def forecast(self, payoff: float | None = None) -> Forecast:
        """How many more queries and how much money it will take to reach the stop, or this
        expected `payoff` for the whole end use, and what they will gain, by simulation.
        """
        if not (payoff is None or is_finite(payoff)):
            raise InputError(f"The payoff to reach must be a finite number, not {payoff!r}.")
        with self._books():
            history = self._now()
            today = self._task.assess(history, self._room(history)).expected_payoff
            gain = None if payoff is None else payoff - today
            futures = self._task.futures(history, self._room(history), gain or 0.0)
        return futures.forecast(today, payoff, self.unit, self._task.noun)

    def decide(self, frame: Any = None, *, client: Any = None) -> pd.DataFrame:
        """An `action`, its `expected_payoff` and `p_<outcome>`, or `mean` and `sd`, for each row.

        With no frame, for the targets or else the pool, indexed by item. A pool row that has an
        answer is decided on that answer, and `labelled` says so.

        In an optimize study: one row with the setting to adopt, its `expected_payoff` and the 90%
        interval of its payoff. With a frame, the same for each of its settings. In an annotate
        study: a row for each word, whose `action` is its tag.

        In a label study `frame` can be a folder of Parquet parts, decided by a Dask `client`.
        """
        if client is not None or parts.is_folder(frame):
            with self._books() as ledger:
                return parts.decide(_labelling(self, "client"), frame, client, ledger.read())
        with self._books() as ledger:
            return self._task.decide(ledger.read(), frame)

    def export(
        self,
        path: str | os.PathLike[str],
        corpus: Any = None,
        *,
        probabilities: bool = False,
        keep_tags: bool = False,
        inputs: bool = False,
    ) -> None:
        """Write the `answers`, perhaps with their `inputs`, to a .csv, .tsv or .xlsx file, or the
        whole ledger to a .jsonl file.

        To a .conllu file, write an annotate study's corpus, or another `corpus`, with the best tags
        and perhaps their `probabilities`. With `keep_tags`, annotators are never overruled.
        """
        path, is_edition = Path(path), corpus is not None or probabilities or keep_tags
        with self._books() as ledger:
            if transfer.is_export(path) and not is_edition:
                return transfer.write(path, ledger.events(), self.kind)
            if path.suffix.lower() in ENDINGS and not is_edition:
                return write_answers(path, self.answers(inputs=inputs))
            if self.kind != "annotate":
                raise InputError(
                    f"{path}: name a .csv, .tsv or .xlsx file for the answers, or a .jsonl file "
                    "for the ledger. CoNLL-U and its options are for annotate studies."
                )
            from worthwhile.study.sheets.editions import write_edition

            write_edition(
                path, ledger.read(), cast(Any, self._task), corpus, probabilities, keep_tags
            )

    def import_ledger(self, path: str | os.PathLike[str]) -> int:
        """Take in an exported ledger, of which this one must be the start or the whole. Returns how
        many events were new.
        """
        with self._books() as ledger:
            return transfer.load(Path(path), ledger, self.kind)

    def belief(self) -> "Belief":
        """A label study's belief after its answers so far. It can be another study's `belief`."""
        with self._books() as ledger:
            return _labelling(self, "belief").belief(ledger.read())

    def optimum(self) -> pd.DataFrame:
        """Where the best setting may be: settings in contention, each with its `chance_best`."""
        with self._books() as ledger:
            return _optimizing(self, "optimum").optimum(ledger.read())

    def experiments(self) -> pd.DataFrame:
        """An optimize study's notebook: each query's `state`, setting, result and money."""
        with self._books():
            books, measured = _optimizing(self, "experiments").notebook.listing(self._now())
        measured = measured.rename(columns={name: f"{name} (measured)" for name in books})
        return pd.concat([books.iloc[:, :2], measured, books.iloc[:, 2:]], axis=1)

    def close(self) -> None:
        """Let go of the ledger. Everything told is already in it."""
        with self._lock:
            self._is_closed = True
            self._ledger.close()

    def _repr_html_(self) -> str:
        return str(importlib.import_module("worthwhile.report.page").summary(self))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _books(self) -> Iterator[Ledger]:
        with self._lock:
            if self._is_closed and self._ledger.is_in_memory:
                raise WorthwhileError("This study was kept in memory and has been closed.")
            yield self._ledger

    def _tell_all(self, replies: Sequence[rules.Reply]) -> Sequence[Event]:
        """Record every reply or none. Returns the events of those that were new."""
        with self._books() as ledger:
            return ledger.write(lambda seen: rules.tellings(seen, self._task, replies, time.time()))

    def _apply(self, rule: Callable[[Record, float], list[Event]], ids: Sequence[str]) -> None:
        def propose(history: History) -> list[Event]:
            records = {record.id: record for record in map(history.find, ids)}
            return [event for record in records.values() for event in rule(record, time.time())]

        with self._books() as ledger:
            ledger.write(propose)

    def _sheets(self) -> Any:
        name = "corpus" if self.kind == "annotate" else "table"
        return importlib.import_module(f"worthwhile.study.sheets.{name}")

    def _now(self) -> History:
        history = self._ledger.read()
        return history.after(rules.expiries(history, self._settings.sources, time.time()))

    def _room(self, history: History) -> float:
        """The money left. Three labels at 0.1 fit in 0.3, whatever rounding says."""
        budget = self._settings.budget
        if budget is None:
            return math.inf
        return max(0.0, budget * (1 + 1e-12) - history.spent - history.reserved)

    def _source(self, name: str | None) -> str | None:
        sources = self._settings.sources
        found = next((known for known in sources if key(known) == key(name)), None)
        if name is None or name in sources:
            return name
        if found is None:
            raise InputError(f"There is no source {quoted(name)}. {suggestion(name, sources)}")
        return found

    def _queries(self, records: list[Record]) -> list[Query]:
        queries = []
        subjects = self._task.subjects(self._ledger.latest, records)
        for record, (item, x) in zip(records, subjects, strict=True):
            asked = record.opening
            value = (asked.forecast or {})["value"]
            queries.append(Query(record.id, item, x, asked.source or "", value, asked.cost))
        return queries


def _optimizing(study: Study, what: str) -> "OptimizeTask":
    return cast("OptimizeTask", _task_of(study, "optimize", what))


def _labelling(study: Study, what: str) -> "LabelTask":
    return cast("LabelTask", _task_of(study, "label", what))


def _task_of(study: Study, kind: str, what: str) -> Task:
    if study.kind != kind:
        raise WorthwhileError(
            f"`{what}` is for {kind} studies, and this one's kind is {study.kind}."
        )
    return study._task
