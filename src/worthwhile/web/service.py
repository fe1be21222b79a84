"""A served study: who may do what, and the quick work that requests wait for."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from worthwhile.errors import WorthwhileError
from worthwhile.storage import tokens
from worthwhile.storage.history import History, Record
from worthwhile.study import rules
from worthwhile.study.showing import picture_file, shown_pictures
from worthwhile.study.study import Study, engine_of
from worthwhile.study.views import slips
from worthwhile.tasks.base import FAILED, Entry
from worthwhile.web import background
from worthwhile.web.background import BackgroundProcess
from worthwhile.web.dispatcher import Dispatcher
from worthwhile.web.handout import Handout

REFRESH_SECONDS, MOST_CHOICES = 0.5, 2000
_log = logging.getLogger("worthwhile")


class Forbidden(WorthwhileError):
    pass


class LikelySlip(WorthwhileError):
    """An answer that is valid but may be a slip, and is recorded only once it is confirmed."""


class Service:
    """Its own study only keeps the ledger, and never fits a belief. A `holder` is a source's name,
    or None for the owner.
    """

    def __init__(self, path: Path) -> None:
        self.name, self.study = path.stem, Study.open(path)
        self.sources = [*engine_of(self.study).settings.sources]
        self.holders = engine_of(self.study).ledger.tokens()
        self._planner, self.analyst = (
            BackgroundProcess(path.resolve()),
            BackgroundProcess(path.resolve()),
        )
        in_turn = self.study.kind == "optimize" or engine_of(self.study).is_about_the_pool
        handout = Handout(self.study, looks_ahead=not in_turn)
        self.dispatcher = Dispatcher(self._planner, handout, self.on_ledger, self._history())
        self._clerk = ThreadPoolExecutor(1)

    def grant(self) -> dict[str | None, str]:
        granted = tokens.grant(engine_of(self.study).ledger, [None, *self.sources])
        self.holders = engine_of(self.study).ledger.tokens()
        return granted

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        chores = self._dispatch(), self._keep_up()
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            background.close(self._planner, self.analyst)
            self.study.close()

    async def on_ledger(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """One call at a time, off the event loop."""

        def done() -> tuple[Any, History]:
            return work(*arguments), engine_of(self.study).ledger.latest

        result, history = await asyncio.wrap_future(self._clerk.submit(done))
        self.dispatcher.see(history)
        return result

    def tell(
        self, holder: str | None, id_: str, entry: Entry, cost: float | None, is_confirmed: bool
    ) -> None:
        """A source cannot set its own pay, or claim more time than the query has been open."""
        record, seconds = self._own(holder, id_), entry.seconds
        if holder is not None and cost is not None:
            raise Forbidden("Only the owner can say what an answer cost.")
        if holder is not None and seconds is not None:
            seconds = min(seconds, max(0.0, time.time() - record.opening.time))
        if not is_confirmed:
            self._check(id_, entry)
        self.study.tell(
            id_, entry.answer, cost=cost, at=entry.at, seconds=seconds, confidence=entry.confidence
        )

    def skip(self, holder: str | None, id_: str) -> None:
        """At no charge. A row or a sentence does not come back to that source, nor a setting."""
        self._own(holder, id_)
        engine_of(self.study).apply(
            partial(rules.skipping, is_experiment=self.study.kind == "optimize"), [id_]
        )

    def fail(self, holder: str | None, id_: str, at: Any, is_confirmed: bool) -> None:
        self._own(holder, id_)
        if not is_confirmed:
            self._check(id_, Entry(FAILED, at))
        self.study.fail(id_, at=at)

    def undo(self, holder: str | None, id_: str) -> None:
        self._own(holder, id_)
        self.study.undo(id_)

    def choices(self) -> dict[str, list[str]]:
        """What is to be filled in, each with its likely answers."""
        task: Any = engine_of(self.study).task
        if self.study.kind != "annotate":
            return dict(task.answer_columns)
        told = [record.answer for record in self._history().having("answered")]
        seen = {tag for tags in (*told, *task.pool.known.values()) for tag in tags}
        return {"answer": sorted({*task.pool.allowed, *seen})[:MOST_CHOICES]}

    def picture(self, holder: str | None, id_: str, column: str) -> Path | None:
        """The file that the pool names in this column, for a query of the holder's own."""
        record, task = self._own(holder, id_), engine_of(self.study).task
        if column not in shown_pictures(task):
            return None
        ((item, _),) = task.subjects(self._history(), [record])
        return picture_file(task, item, column)

    def _check(self, id_: str, entry: Entry) -> None:
        if found := slips(self.study, id_, entry):
            raise LikelySlip(f"{' '.join(found)} Correct it, or confirm that it is right.")

    def _own(self, holder: str | None, id_: str) -> Record:
        """A source is not told whether another's query exists."""
        history = self._history()
        if holder is None:
            return history.find(id_)
        with contextlib.suppress(WorthwhileError):
            opening = (record := history.find(id_)).opening
            if (opening.kind, opening.source) == ("asked", holder):
                return record
        raise Forbidden("That is not one of this source's queries.")

    def _history(self) -> History:
        return engine_of(self.study).ledger.read()

    async def _dispatch(self) -> None:
        """The planner is started and fitted first, so that its rounds' times are the usual ones."""
        with contextlib.suppress(Exception):  # the first round meets the same, and reports it
            await self._planner.do(background.status)
        await self.dispatcher.run()

    async def _keep_up(self) -> None:
        """With what other processes write."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await self.on_ledger(self._history)
                self.holders = await self.on_ledger(engine_of(self.study).ledger.tokens)
            except WorthwhileError as error:
                _log.warning("%s", error)
                await asyncio.sleep(10 * REFRESH_SECONDS)
