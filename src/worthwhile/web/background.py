"""The slow work, each kind in a process of its own, so that no request waits for a belief."""

import asyncio
import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from worthwhile.core.source import Query
from worthwhile.errors import LedgerError
from worthwhile.io.sheets import write_table
from worthwhile.report import page
from worthwhile.report.advice import advice
from worthwhile.report.status import has_payoff
from worthwhile.study.study import Study, engine_of
from worthwhile.study.wording import money
from worthwhile.web.edition import Edition

_opened: dict[Edition, Study] = {}  # in a worker: the latest


class BackgroundProcess:
    """A process that opens an `edition` of the study for itself. It is restarted if it dies."""

    def __init__(self, edition: Edition) -> None:
        self.edition, self._pool = edition, _pool()

    async def do(self, work: Callable[..., Any], *arguments: Any) -> Any:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_on_study, self.edition, work, *arguments))
        except BrokenProcessPool:
            self._pool = _pool() if self._pool is pool else self._pool
            raise LedgerError("The server's worker stopped, perhaps for want of memory.") from None

    def shut_down(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def close(*processes: BackgroundProcess) -> None:
    """Without waiting for their work, which changes the ledger all at once or not at all."""
    for worker in multiprocessing.active_children():
        worker.terminate()
    for process in processes:
        process.shut_down()


def ask(study: Study, count: int) -> list[Query]:
    return study.ask(count)


def plate(study: Study, source: str, count: int) -> list[Query]:
    """The open wells of the plate that this source is running, or else a new plate."""
    return study.pending(source=source) or study.ask(count, source=source)


def status(study: Study) -> dict[str, Any]:
    return asdict(study.status())


def decide(study: Study, rows: list[Any] | None) -> list[dict[str, Any]]:
    given = rows if rows is None or study.kind == "annotate" else pd.DataFrame(rows)
    return _records(_decided(study, given))


def overview(study: Study, edition: Edition, with_forecast: bool) -> str:
    length = engine_of(study).ledger.read().length
    return _overview(study, edition, with_forecast, length, time.time() // 600)


@lru_cache(2)
def _overview(study: Study, edition: Edition, with_forecast: bool, *as_of: float) -> str:
    return page.overview(study, edition.path.stem, edition.content, with_forecast)


def preview(study: Study, edited: Edition) -> dict[str, Any]:
    """The verdict and the money as they are, and as they would be under an edited study file."""
    with edited.open() as changed:
        return {"now": _verdict(study), "then": _verdict(changed)}


def _verdict(study: Study) -> dict[str, Any]:
    status = study.status()
    told = advice(status, engine_of(study).task.noun)
    net = money(status.net_gain, status.unit) if has_payoff(status) else None
    return {"verdict": status.verdict, "title": told.title, "reason": status.reason, "net": net}


def suspects(study: Study, count: int) -> list[dict[str, Any]]:
    found = study.suspects()[:count]
    found = found.assign(worth=[money(value, study.unit) for value in found["value"]])
    return _records(found)


def download(study: Study, name: str, edition: Edition) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        if name == "report.html":
            return page.report(study, edition.path.stem, edition.content).encode()
        if path.stem == "decisions":
            write_table(_decided(study, None), path)
        else:
            probabilities, keep_tags = name == "probabilities.conllu", name == "annotators.conllu"
            study.export(path, probabilities=probabilities, keep_tags=keep_tags)
        return path.read_bytes()


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _decided(study: Study, rows: Any) -> pd.DataFrame:
    is_one_row = study.kind == "optimize" or engine_of(study).is_about_the_pool
    return study.decide(rows).reset_index(drop=is_one_row)


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_process)


def _prepare_process() -> None:
    """Give way to requests, leave Ctrl-C to the server, and end when it does, however it does."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    logging.getLogger("worthwhile").setLevel(logging.ERROR)  # the server has given the warnings
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    getattr(os, "nice", int)(10)
    threading.Thread(target=watch, daemon=True).start()


def _on_study(edition: Edition, work: Callable[..., Any], *arguments: Any) -> Any:
    if edition not in _opened:
        study = edition.open()
        while _opened:
            _opened.popitem()[1].close()
        _opened[edition] = study
    return work(_opened[edition], *arguments)
