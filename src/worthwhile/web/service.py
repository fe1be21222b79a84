"""A served study: who may do what, and the quick work that requests wait for."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from worthwhile.errors import WorthwhileError
from worthwhile.storage import tokens
from worthwhile.storage.history import History, Record
from worthwhile.study import editing, rules
from worthwhile.study.file import check_study_path
from worthwhile.study.showing import picture_file, shown_pictures
from worthwhile.study.study import Study, engine_of
from worthwhile.study.views import slips
from worthwhile.tasks.base import FAILED, Entry
from worthwhile.web import background
from worthwhile.web.background import BackgroundProcess
from worthwhile.web.dispatcher import Dispatcher
from worthwhile.web.edition import Edition
from worthwhile.web.handout import Handout

REFRESH_SECONDS, MOST_DOUBTS = 0.5, 5
_log = logging.getLogger("worthwhile")


class Forbidden(WorthwhileError):
    pass


class LikelySlip(WorthwhileError):
    """An answer that is valid but may be a slip, and is recorded only once it is confirmed."""


class Conflict(WorthwhileError):
    """The study file is no longer the one on which a change was made."""


class Service:
    """Its own study only keeps the ledger, and never fits a belief. A `holder` is a source's name,
    or None for the owner.

    It serves the latest `edition` of the study file that could be opened. `problem` says what is
    wrong with a later one.
    """

    def __init__(self, path: Path) -> None:
        check_study_path(path)
        self.edition = Edition.read(path.absolute())
        self._latest: Edition | None = self.edition  # None while the file cannot be read
        self.name, self.study, self.problem = path.stem, self.edition.open(), ""
        self.holders = engine_of(self.study).ledger.tokens()
        self.planner, self.analyst = (BackgroundProcess(self.edition) for _ in range(2))
        self._handout = Handout(self.study, _looks_ahead(self.study))
        self.dispatcher = Dispatcher(self.planner, self._handout, self.on_ledger, self._history())
        self._clerk, self._editing = ThreadPoolExecutor(1), asyncio.Lock()

    @property
    def sources(self) -> Collection[str]:
        return engine_of(self.study).settings.sources

    async def refresh(self) -> None:
        """Take up the study file and its tables if they have changed, unless they are broken."""
        async with self._editing:
            if self._latest and self._latest.is_current():
                return
            try:
                self._latest = None
                self._latest = await asyncio.to_thread(Edition.read, self.edition.path)
                await self._take_up(
                    self._latest, await asyncio.to_thread(self._opened, self._latest)
                )
            except WorthwhileError as error:
                if str(error) != self.problem:
                    _log.warning("%s Serving the study as it was before.", error)
                self.problem = str(error)

    def edited(self, version: str, changes: Mapping[editing.Key, str]) -> Edition:
        """The edition with these changes to the prices, which were made on this `version`."""
        if self.problem or version != self.edition.version or not self.edition.is_current():
            raise Conflict(
                "The study file has been changed elsewhere, so nothing was saved. "
                f"{self.problem or 'Load its prices again.'}"
            )
        return replace(
            self.edition, content=editing.edited(self.edition.content, self.study.kind, changes)
        )

    async def save(self, version: str, changes: Mapping[editing.Key, str]) -> None:
        """Write the changes to the study file, if the study can be opened with them."""
        async with self._editing:
            edition = self.edited(version, changes)
            study = await asyncio.to_thread(self._opened, edition)
            self.edited(version, changes)  # which refuses if the file has changed meanwhile
            editing.save(edition.path, edition.content)
            self._latest = edition.stamped()
            await self._take_up(self._latest, study)

    def _opened(self, edition: Edition) -> Study:
        study = edition.open()
        now, before = (engine_of(own).settings for own in (study, self.study))
        if (now.kind, now.ledger) != (before.kind, before.ledger):
            raise WorthwhileError("A new `kind` or `ledger` needs the server to be started again.")
        return study

    async def _take_up(self, edition: Edition, study: Study) -> None:
        def swap() -> None:
            engine_of(study).ledger.read()
            before, self.study = self.study, study
            self._handout.study, self._handout.looks_ahead = study, _looks_ahead(study)
            before.close()

        await self.on_ledger(swap)
        self.edition = self.planner.edition = self.analyst.edition = edition
        self.problem = ""
        self.dispatcher.forget()

    def grant(self, holders: Iterable[str | None]) -> dict[str | None, str]:
        granted = tokens.grant(engine_of(self.study).ledger, holders)
        self.read_holders()
        return granted

    def revoke(self, digests: Sequence[str]) -> None:
        engine_of(self.study).ledger.change_tokens({}, digests)
        self.read_holders()

    def read_holders(self) -> None:
        self.holders = engine_of(self.study).ledger.tokens()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        chores = self._dispatch(), self._keep_up()
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            background.close(self.planner, self.analyst)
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

    def tell_plate(
        self, holder: str | None, answers: Mapping[str, Any], is_confirmed: bool
    ) -> None:
        """Record all of these wells' results, or none. A refusal names its well."""
        (engine := engine_of(self.study)).require("optimize", "plate")
        task: Any = engine.task
        replies, doubts = [], []
        for id_, answer in answers.items():
            record = self._own(holder, id_)
            entry = Entry(FAILED if task.answers.is_failure(answer) else answer)
            place = f"Well {record.batch.get('well', id_)}"
            task.entry(record, entry, place)
            doubts += (
                [] if is_confirmed else [f"{place}: {own}" for own in slips(self.study, id_, entry)]
            )
            replies.append(rules.Reply(id_, entry, place=place))
        _confirm(doubts)
        engine.tell(replies)

    def note(self, holder: str | None, id_: str, note: str, proposed: str) -> None:
        self._own(holder, id_)
        engine_of(self.study).apply(partial(rules.noting, note=note, proposed=proposed), [id_])

    def correct(self, id_: str, answer: Any) -> None:
        engine, reply = engine_of(self.study), rules.Reply(id_, Entry(answer))
        with engine.locked() as ledger:
            ledger.write(lambda seen: rules.correction(seen, engine.task, reply, time.time()))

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
        rule = rules.undoing if holder is None else rules.undoing_by_source
        engine_of(self.study).apply(rule, [id_])

    def picture(self, holder: str | None, id_: str, column: str) -> Path | None:
        """The file that the pool names in this column, for a query of the holder's own."""
        record, task = self._own(holder, id_), engine_of(self.study).task
        if column not in shown_pictures(task):
            return None
        ((item, _),) = task.subjects(self._history(), [record])
        return picture_file(task, item, column)

    def _check(self, id_: str, entry: Entry) -> None:
        _confirm(slips(self.study, id_, entry))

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
            await self.planner.do(background.status)
        await self.dispatcher.run()

    async def _keep_up(self) -> None:
        """With what other processes write, and with edits to the study file."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await self.refresh()
                await self.on_ledger(self._history)
                await self.on_ledger(self.read_holders)
            except WorthwhileError as error:
                _log.warning("%s", error)
                await asyncio.sleep(10 * REFRESH_SECONDS)


def _looks_ahead(study: Study) -> bool:
    return not (study.kind == "optimize" or engine_of(study).is_about_the_pool)


def _confirm(doubts: Sequence[str]) -> None:
    if doubts:
        raise LikelySlip(
            f"{' '.join(doubts[:MOST_DOUBTS])} Correct it, or confirm that it is right."
        )
