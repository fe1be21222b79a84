"""The study: ask, tell, and know when to stop."""

import importlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import pandas as pd

from worthwhile.core.forecast import Forecast
from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError
from worthwhile.storage import transfer
from worthwhile.storage.history import Event, Record
from worthwhile.study import exporting, parts, rules
from worthwhile.study.arguments import amount_of, confidence_of, count_of, inputs_of
from worthwhile.study.engine import Engine
from worthwhile.study.file import parse_study_file, read_study_file
from worthwhile.study.results import Offer, Status, Told
from worthwhile.study.sheets.answers import answer_table
from worthwhile.study.status import forecast_of, status_of
from worthwhile.study.wording import summary_html
from worthwhile.tasks.asking import Request
from worthwhile.tasks.base import FAILED, Entry

if TYPE_CHECKING:
    from worthwhile.beliefs import Belief
    from worthwhile.study.model import Model


class Study:
    """A belief, a decision and sources, with the ledger of what has been asked and answered.

    Open a study file with `Study.open`, or pass the same keys here, each section as a dict. Tables
    may then be DataFrames, and formulas functions of a DataFrame. Without `ledger`, a study built
    here keeps its answers in memory only.

    Threads may share a study, and processes a ledger. Each call is all or nothing.
    """

    def __init__(self, **settings: Any) -> None:
        self._engine = Engine(settings, "the study")

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a TOML file, as that file and its pool stand now."""
        study = cls.__new__(cls)
        study._engine = Engine(read_study_file(Path(path)), str(path), Path(path))
        return study

    @property
    def unit(self) -> str:
        """What payoffs, values and costs are counted in."""
        return self._engine.settings.unit

    @property
    def kind(self) -> str:
        """One of "label", "optimize" and "annotate"."""
        return self._engine.settings.kind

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

        A source that runs plates gives one plate: whole if `n` is 1, and else of at most `n` wells.
        `force` ignores the stop, but never the budget. `audit` does too, and draws rows at random.
        A label study can choose `among` a folder of Parquet parts, scored by a Dask `client`.
        """
        engine, size = self._engine, {"count": count_of(n), "filled": math.inf if n == 1 else 0}
        choose: Callable[[Request], list[Event]] = Request.plan
        if among is not None and audit:
            raise InputError("An audit draws from the pool, so it does not go with `among`.")
        if among is not None:
            choose = partial(parts.ask_among, engine.row_task("among"), Path(among), client)
        elif client is not None:
            raise InputError("A cluster scores a folder of Parquet parts. Name one with `among`.")
        elif audit:
            if self.kind != "label":
                hint = (
                    " To check a setting, run it and `add` the result."
                    if self.kind == "optimize"
                    else ""
                )
                raise WorthwhileError(f"Audits are for label studies.{hint}")
            choose = engine.label_task("audit").audit
        return engine.ask(choose, source=engine.source(source), force=force, **size)

    def offer(
        self, row: Any, *, remaining: float | None = None, source: str | None = None
    ) -> Offer:
        """Ask about a row that has come by, or act on it now: whichever pays more (§6.5.3).

        `row` is a mapping, a Series or a DataFrame of one row, or an item of the pool. `remaining`
        is how many rows are still to come, by default the study's `uses`.
        """
        from worthwhile.tasks.label.stream import OfferedRow

        engine, source = self._engine, self._engine.source(source)
        with engine.locked():
            offered = OfferedRow(engine.row_task("offer"), row, amount_of(remaining, "`remaining`"))
            engine.ask(offered.respond, source=source)
            found = offered.response
            query = engine.queries([found.record])[0] if found.record else None
        return Offer(query, found.action, found.payoff, found.value, found.cost, offered.action_for)

    def tell(
        self,
        query_id: str,
        answer: Any,
        *,
        cost: float | None = None,
        at: Mapping[str, Any] | None = None,
        seconds: float | None = None,
        confidence: float | None = None,
    ) -> None:
        """Record an answer durably. `cost` is what it really cost, if not the quoted price.

        `at` gives the inputs in which an experiment differed from the one asked, and `seconds` is
        how long the answer took. `confidence` is the source's own in a label, from 0 to 1.
        """
        if confidence is not None:
            self._engine.require("label", "confidence")
        seconds, confidence = amount_of(seconds, "`seconds`"), confidence_of(confidence)
        entry = Entry(answer, inputs_of(at), seconds, confidence=confidence)
        self._engine.tell([rules.Reply(query_id, entry, amount_of(cost))])

    def run(
        self,
        function: Callable[..., Any] | None = None,
        *,
        source: str | None = None,
        parallel: int | None = None,
        max_queries: int | None = None,
        timeout: float | None = None,
        client: Any = None,
    ) -> Status:
        """Let `function`, or else the source's `chat`, answer until none of its queries pays.

        The function takes the inputs by name, or as one dict. It returns the answer, None if it
        has none, or a dict with the `answer` and its `confidence` or real `cost`. So many calls run
        in `parallel`, on a Dask `client` or else in threads: by default 1, or 8 for a `chat`,
        whose requests have a `timeout` in seconds. After an interruption, call it again.
        """
        from worthwhile.study import running

        running.to_the_stop(self, function, source, parallel, max_queries, timeout, client)
        return self.status()

    def write_sheet(self, path: str | os.PathLike[str], queries: Sequence[Query]) -> None:
        """Write `queries` to a CSV, TSV or xlsx sheet with an empty `answer` column, or sentences
        to a CoNLL-U file.

        A file is replaced only if it is a sheet of this study with no answer still to be told. With
        no queries, this checks that the sheet could be written and leaves it as it is.
        """
        with self._engine.locked() as ledger:
            self._sheets().write_sheet(Path(path), queries, ledger.read(), self._engine.task)

    def tell_sheet(self, path: str | os.PathLike[str]) -> Told:
        """Record all of a filled sheet's answers, or none. Blank rows stay pending."""
        with self._engine.locked() as ledger:
            replies, blank = self._sheets().read_sheet(Path(path), ledger.read(), self._engine.task)
        events = self._engine.tell(replies)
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
        return self._engine.add(frame, amount_of(cost))

    def cancel(self, id: str, *more: str) -> None:
        """Withdraw pending queries. Their money is released and their rows can be offered again."""
        self._engine.apply(rules.cancellation, [id, *more])

    def fail(
        self, id: str, *, cost: float | None = None, at: Mapping[str, Any] | None = None
    ) -> None:
        """Record that the source could not answer. It is charged and not asked that again.

        `at` gives the inputs in which a failed experiment differed from the one asked.
        """
        self._engine.tell([rules.Reply(id, Entry(FAILED, inputs_of(at)), amount_of(cost))])

    def undo(self, id: str, *more: str) -> None:
        """Forget an answer. It stays charged, and can be told again at no new charge."""
        self._engine.apply(rules.undoing, [id, *more])

    def pending(self, *, source: str | None = None) -> list[Query]:
        """The queries that still await an answer, from anyone or from `source`, oldest first."""
        source, records = self._engine.source(source), self._engine.history().having("pending")
        return self._engine.queries([r for r in records if source in (None, r.opening.source)])

    def answers(self, *, inputs: bool = False) -> pd.DataFrame:
        """A row for each answer: its query's `id`, its row's `item` today, the `answer`, its
        `source`, what it has `cost`, its `time` in UTC, and the `seconds` that it took. If any
        answer came with a `confidence`, that column is next.

        Tags, and several outcomes, are one text as `tell` takes it. With `inputs`, those follow.
        """
        with self._engine.locked() as ledger:
            return answer_table(ledger.read(), self._engine.task, inputs)

    def status(self) -> Status:
        """The verdict and its reason, the money, and what an audit has shown."""
        return status_of(self._engine)

    def forecast(self, payoff: float | None = None) -> Forecast:
        """How many more queries and how much money it will take to reach the stop, or this
        expected `payoff` for the whole end use, and what they will gain, by simulation.
        """
        return forecast_of(self._engine, payoff)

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
            self._engine.row_task("client")
            with self._engine.state_of("label", "client", is_bulk=True) as state:
                return parts.decide(state, frame, client)
        with self._engine.state(is_bulk=self.kind != "optimize") as state:
            return state.decide(frame)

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
        whole ledger to a .jsonl file, or a label study's `model` to a .model file.

        To a .conllu file, write an annotate study's corpus, or another `corpus`, with the best tags
        and perhaps their `probabilities`. With `keep_tags`, annotators are never overruled.
        """
        exporting.export(self._engine, Path(path), corpus, probabilities, keep_tags, inputs)

    def import_ledger(self, path: str | os.PathLike[str]) -> int:
        """Take in an exported ledger, of which this one must be the start or the whole. Returns how
        many events were new.
        """
        with self._engine.locked() as ledger:
            return transfer.load(Path(path), ledger, self.kind)

    def belief(self) -> "Belief":
        """A label study's belief after its answers so far. It can be another study's `belief`."""
        return self._engine.belief()

    def model(self) -> "Model":
        """A label study's belief and decision as they are now, to decide new rows anywhere."""
        return exporting.model_of(self._engine)

    def suspects(self) -> pd.DataFrame:
        """A label study's answers, `known` ones too, by what checking each again is worth.

        Each has its row's `item`, its query's `id` and `source`, the `answer`, the likeliest other
        one as `suggested`, its `chance_wrong`, and that `value`.
        """
        from worthwhile.tasks.label.suspects import suspects

        self._engine.row_task("suspects")
        with self._engine.state(is_bulk=True) as state:
            return suspects(cast(Any, state))

    def optimum(self) -> pd.DataFrame:
        """The settings in contention, or the options of a choice, each with its `chance_best`."""
        engine = self._engine
        is_choice = engine.is_about_the_pool and cast(Any, engine.settings).decision.choose
        if not (is_choice or self.kind == "optimize"):
            raise WorthwhileError("`optimum` is for optimize studies, and for those that `choose`.")
        with self._engine.state() as state:
            return cast(Any, state).optimum()

    def experiments(self) -> pd.DataFrame:
        """An optimize study's trials: each query's `state`, setting, result and money."""
        with self._engine.state_of("optimize", "experiments") as state:
            accounts, measured = state.listing()
        measured = measured.rename(columns={name: f"{name} (measured)" for name in accounts})
        return pd.concat([accounts.iloc[:, :2], measured, accounts.iloc[:, 2:]], axis=1)

    def importances(self) -> pd.DataFrame:
        """An optimize study's inputs, each with its share of what moves the expected payoff over
        the whole space, as `importance`, and of what moves each outcome. `ww.plot` draws it.
        """
        with self._engine.state_of("optimize", "importances") as state:
            return state.insights().importances()

    def front(self, *, maximize: Sequence[str] = (), minimize: Sequence[str] = ()) -> pd.DataFrame:
        """The settings that none is expected to beat on every objective, as `decide` lists them.

        Objectives are outcomes or numeric inputs. By default they are the outcomes, or the one
        outcome and the inputs in the payoff, each in the way that pays. `ww.plot` draws it.
        """
        with self._engine.state_of("optimize", "front") as state:
            return state.insights().front(maximize, minimize)

    def scenarios(self) -> pd.DataFrame:
        """The best setting in each of an optimize study's scenarios, and the `regret` of adopting
        the one from `decide` instead, for each use. `ww.plot` draws it.
        """
        with self._engine.state_of("optimize", "scenarios") as state:
            return state.insights().scenarios()

    def close(self) -> None:
        """Let go of the ledger. Everything told is already in it."""
        self._engine.close()

    def _repr_html_(self) -> str:
        return summary_html(self.status())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sheets(self) -> Any:
        name = "corpus" if self.kind == "annotate" else "table"
        return importlib.import_module(f"worthwhile.study.sheets.{name}")


def study_from(content: str, path: Path) -> Study:
    """The study that the file at `path` would declare if it had this content."""
    study = Study.__new__(Study)
    study._engine = Engine(parse_study_file(content, path), str(path), path)
    return study


def engine_of(study: Study) -> Engine:
    """The engine behind a study, for the package's own use."""
    return study._engine
