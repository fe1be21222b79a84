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
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from worthwhile.core.source import Query
from worthwhile.errors import LedgerError
from worthwhile.io.sheets import write_table
from worthwhile.report import page
from worthwhile.study.study import Study, engine_of


class BackgroundProcess:
    """A process that opens the study for itself, and is started again if it dies."""

    def __init__(self, path: Path) -> None:
        self._path, self._pool = path, _pool()

    async def do(self, work: Callable[..., Any], *arguments: Any) -> Any:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_on_study, self._path, work, *arguments))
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


def status(study: Study) -> dict[str, Any]:
    return asdict(study.status())


def decide(study: Study, rows: list[Any] | None) -> list[dict[str, Any]]:
    given = rows if rows is None or study.kind == "annotate" else pd.DataFrame(rows)
    decided = _decided(study, given)
    return list(decided.astype(object).where(decided.notna(), None).to_dict("records"))


def overview(study: Study, name: str, with_forecast: bool) -> str:
    return _overview(
        study, name, with_forecast, engine_of(study).ledger.read().length, time.time() // 600
    )


@lru_cache(2)
def _overview(study: Study, name: str, with_forecast: bool, *as_of: float) -> str:
    return page.overview(study, name, with_forecast)


def download(study: Study, name: str, title: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        if name == "report.html":
            return page.report(study, title).encode()
        if name == "decisions.csv":
            write_table(_decided(study, None), path)
        else:
            probabilities, keep_tags = name == "probabilities.conllu", name == "annotators.conllu"
            study.export(path, probabilities=probabilities, keep_tags=keep_tags)
        return path.read_bytes()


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


def _on_study(path: Path, work: Callable[..., Any], *arguments: Any) -> Any:
    return work(_opened(path), *arguments)


@cache
def _opened(path: Path) -> Study:
    return Study.open(path)
