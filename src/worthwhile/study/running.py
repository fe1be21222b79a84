"""Let a function, a program or a chat model answer a study's queries until the stop."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, listed, quoted, warn
from worthwhile.io.expressions import by_name
from worthwhile.sources.chat import Chat
from worthwhile.sources.program import Program
from worthwhile.sources.replies import Answer, Failure, Unavailable
from worthwhile.study import rules
from worthwhile.study.arguments import amount_of, count_of
from worthwhile.study.cluster import explained
from worthwhile.study.recording import record
from worthwhile.study.spending import Spending
from worthwhile.study.study import Study, engine_of
from worthwhile.study.views import input_names, undone
from worthwhile.study.workers import Workers, uninterrupted

FUNCTION_PATIENCE = 10  # more than a program's, since a call with no ledger cannot be resumed
CHAT_PARALLEL = 8
FIRST_BATCH = 16  # labels. A later batch is as large as the source's answers so far.
FAILURES_IN_A_ROW, UNREACHED_IN_A_ROW = 20, 3  # after which a label study's run gives up
DRAIN_SECONDS = 30.0  # for the labels in flight to come in, after an interruption

Step = tuple[Query, Answer | Failure]


def run(
    study: Study,
    measure: Callable[[Query], Any],
    source: str | None = None,
    patience: int = 3,
    parallel: int = 1,
    client: Any = None,
    most: float = math.inf,
) -> Generator[Step, None, None]:
    """At `most` so many queries, each with its reply once that is recorded. It gives up if the
    first `patience` all fail. `record` says what `measure` may return.

    So many run in `parallel`, on a Dask `client` or else in threads. Those undone or left
    pending come first, so an interrupted run goes on as if it had not been.
    """
    loop = _Loop(study, measure, answering_source(study, source), count_of(parallel), client)
    with explained(client), closing(loop.workers):
        try:
            yield from loop.steps(patience, most)
        except Exception:
            loop.drain()
            loop.release()
            raise
        except BaseException:
            loop.drain()
            raise


class _Loop:
    """One run. A batch is planned only once all of the last has come in."""

    def __init__(
        self,
        study: Study,
        measure: Callable[[Query], Any],
        source: str | None,
        parallel: int,
        client: Any,
    ) -> None:
        self._study, self._engine, self._is_label = study, engine_of(study), study.kind == "label"
        self._measure, self._source, self._parallel = measure, source, parallel
        is_drained = self._is_label and isinstance(measure, Chat | Program)
        self.workers = Workers(measure, client, is_inline=parallel == 1 and not is_drained)
        ceiling = measure.ceiling if isinstance(measure, Chat) else None
        self._spending = Spending(self._engine, source, ceiling)
        self._answers = sum(
            not self._is_label or own.opening.source == source
            for own in self._engine.history().having("answered")
        )
        self._failed, self._unreached = list[str](), list[Exception]()  # since the last answer
        self._last_failure = ""
        self._error: BaseException | None = None
        self._opened: list[Query] = []

    def steps(self, patience: int, most: float) -> Iterator[Step]:
        left = [*undone(self._study, self._source), *self._study.pending(source=self._source)]
        while (size := int(min(self._batch_size(), most))) > 0:
            is_new = not left
            batch, left = left[:size] or self._ask(size, most), left[size:]
            waiting, recorded = deque(batch), 0
            while self._start(waiting, patience):
                for future in self.workers.done():
                    if step := self._take(future):
                        recorded += 1
                        yield step
            if is_new and batch and not recorded and self._unreached:
                self._error = self._error or self._unreached[0]
            if error := self._error or self._reason_to_give_up(patience):
                raise error
            self.release()
            if waiting:
                self._spending.warn_of_budget(waiting[0])
            if waiting or not batch:
                break
            most -= recorded
        self._spending.warn_of_quotes()

    def drain(self) -> None:
        """Record what is in flight as it comes in. Experiments take too long to be waited for."""
        self._stop_requests()
        if self._is_label and not all(future.done() for future in self.workers.in_flight):
            warn("Waiting for the answers in flight. Press Ctrl-C to do without them.")
        deadline = time.monotonic() + DRAIN_SECONDS * self._is_label
        while self.workers.in_flight and (done := self.workers.done(deadline - time.monotonic())):
            for future in done:
                self._take(future)

    def release(self) -> None:
        """Withdraw the labels that this run asked for and did not get, to free rows and money."""
        if self._opened:
            with suppress(WorthwhileError):  # they expire anyway, and any first error matters more
                self._engine.apply(rules.release, [query.id for query in self._opened])
        self._opened = []

    def _batch_size(self) -> int:
        if not self._is_label:
            return self._parallel
        return min(max(self._parallel, FIRST_BATCH, self._answers), self._engine.task.max_batch)

    def _ask(self, size: int, most: float) -> list[Query]:
        if not self._is_label:
            return self._engine.ask(source=self._source, count=size, filled=most)
        from worthwhile.tasks.label.unattended import unattended_queries

        self._opened = self._engine.ask(unattended_queries, source=self._source, count=size)
        return self._opened

    def _start(self, waiting: deque[Query], patience: int) -> bool:
        """Start as many as may run. Returns whether any is in flight."""
        in_flight = self.workers.in_flight
        if self._is_label:
            self._error = self._error or self._reason_to_give_up(patience)
        if self._error:
            self._stop_requests()
            return bool(in_flight)
        while waiting and len(in_flight) < self._parallel:
            if self._is_label and not self._spending.covers(waiting, [*in_flight.values()]):
                break
            self.workers.start(waiting.popleft())
        return bool(in_flight)

    def _take(self, future: Future[tuple[Any, float]]) -> Step | None:
        """Record a call that has ended. Its error is kept until the others have come in."""
        with uninterrupted():
            query = self.workers.in_flight.pop(future)
            try:
                reply = record(self._study, query, *future.result())
            except Unavailable as error:
                self._unreached.append(error)
                return None
            except BaseException as error:
                self._error = self._error or error
                return None
        self._spending.note(query, reply.cost)
        self._unreached.clear()
        if isinstance(reply, Failure):
            self._failed.append(query.id)
            self._last_failure = f" (the last time, {reply.reason})"
        else:
            self._answers, self._failed = self._answers + 1, []
        return query, reply

    def _reason_to_give_up(self, patience: int) -> Exception | None:
        failed = " ".join(self._failed)
        if len(self._unreached) >= UNREACHED_IN_A_ROW:
            return self._unreached[0]
        if not self._answers and len(self._failed) >= patience:
            where = "rows" if self._is_label else "settings"
            return WorthwhileError(
                f"It has failed on {failed} and has never worked{self._last_failure}. If the fault "
                f"is not in the {where}, mend it and `undo` those: they are then run again"
                f"{'' if self._is_label else ' at no charge'}."
            )
        if self._is_label and len(self._failed) >= FAILURES_IN_A_ROW:
            return WorthwhileError(
                f"It has failed on {failed}, one after another{self._last_failure}. If the fault "
                "is not in the rows, mend it and `undo` those: they are then run again."
            )
        return None

    def _stop_requests(self) -> None:
        if isinstance(self._measure, Chat):
            self._measure.stop()


def answering_source(study: Study, source: str | None, is_chat: bool = False) -> str | None:
    """The source that a run stands for. In a label study it must not answer for the others."""
    engine = engine_of(study)
    if study.kind == "annotate":
        raise WorthwhileError("`run` is for label and optimize studies, not annotate studies.")
    if (source := engine.source(source)) or study.kind != "label":
        return source
    names = [*((is_chat and engine.label_task("run").chats) or engine.settings.sources)]
    if len(names) > 1:
        raise InputError(f"Name the source that is to answer, from among {listed(names)}.")
    return names[0]


def chat_of(study: Study, source: str | None, timeout: float | None, client: Any) -> Chat:
    """The source's chat model, for a run that was given no function and no program."""
    chats = engine_of(study).label_task("run").chats if study.kind == "label" else {}
    if source not in chats:
        lacks = f"The source {quoted(source)} has no `chat`. " if study.kind == "label" else ""
        raise InputError(
            f"{lacks}Give the program after --, as in: run study.toml -- python lab.py. In "
            "Python, give a function."
        )
    if client is not None:
        raise InputError(
            "A `chat` is asked from this process, which keeps the key. Use no cluster."
        )
    return Chat(chats[source or ""], amount_of(timeout, "`timeout`"))


def to_the_stop(
    study: Study,
    function: Callable[..., Any] | None,
    source: str | None,
    parallel: int | None,
    most: int | None,
    timeout: float | None,
    client: Any,
) -> None:
    """See `Study.run`."""
    if not (function is None or callable(function)):
        raise InputError("`run` takes a function first. Name a source with `source=`.")
    if function is not None and timeout is not None:
        raise InputError("`timeout` is for a `chat`, since a function cannot be stopped.")
    source, limit = answering_source(study, source, function is None), math.inf
    if most is not None:
        limit = count_of(most)
    if parallel is None:
        parallel = CHAT_PARALLEL if function is None else 1
    chat = chat_of(study, source, timeout, client) if function is None else None
    with closing(chat) if chat else nullcontext():
        measure: Callable[[Query], Any] = chat or partial(_call, function, study.kind == "optimize")
        if function is not None and needs_source(study, source):
            if "source" not in by_name(function, [*input_names(study), "source"])[0]:
                raise InputError(
                    "The study has sources of differing accuracy, so the function needs a "
                    "parameter `source`. Or name the one that it stands for, with `source=`."
                )
            measure = partial(with_source, measure)
        steps = run(study, measure, source, FUNCTION_PATIENCE, parallel, client, limit)
        with closing(steps):
            for _ in steps:
                pass


def needs_source(study: Study, source: str | None) -> bool:
    """Whether a run answers for an optimize study's right sources and its related ones too."""
    are_right = engine_of(study).task.sources.are_right
    return study.kind == "optimize" and source is None and not are_right.all()


def with_source(measure: Callable[[Query], Any], query: Query) -> Any:
    """Measure with the name of the query's source as one more input."""
    return measure(replace(query, x={**query.x, "source": query.source}))


def _call(function: Any, is_experiment: bool, query: Query) -> Any:
    try:
        return by_name(function, query.x)[1](query.x)
    except (OverflowError, FloatingPointError) as error:
        if not is_experiment:
            raise
        return Failure(f"it diverged ({error})")
