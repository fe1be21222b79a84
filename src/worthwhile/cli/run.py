"""The `run` command."""

import math
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, Scheduler, StudyFile, answer, say
from worthwhile.errors import listed, quoted

if TYPE_CHECKING:
    from worthwhile.study.running import Step


def run(
    study: StudyFile,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND...", help="A program and arguments.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The source that is to answer.")] = None,
    most: Annotated[
        int | None,
        typer.Option("--max-queries", "--max-experiments", min=0, help="Pause after this many."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            min=0, max=1e9, help="Seconds until a program has failed, or a request is sent again."
        ),
    ] = None,
    parallel: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many run at once. Default: 1, 8 for a chat, or the cluster's threads."
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Let a program, or a source's chat model, answer until the stop. Run it again to resume.

    Each input is appended as `--name=value`, or takes the place of `{name}` in an argument. The
    last line that the program prints is the answer. An exit status other than 0 is a failure.
    With no program, the source's `chat` is asked, at OPENAI_BASE_URL with OPENAI_API_KEY.
    """
    from worthwhile.report.status import status_lines
    from worthwhile.sources.program import Program
    from worthwhile.study import running
    from worthwhile.study.cluster import connected
    from worthwhile.study.views import input_names, is_failure_a_result, label_outcomes

    with ww.Study.open(study) as opened, connected(scheduler) as client:
        source = running.answering_source(opened, source, is_chat=not command)
        if client:
            parallel = parallel or min(max(1, sum(client.nthreads().values())), 64)
        parallel = parallel or (1 if command else running.CHAT_PARALLEL)
        is_mixed = running.needs_source(opened, source)
        names = [*input_names(opened), "source"] if is_mixed else input_names(opened)
        measure = (
            Program(command, names, timeout, label_outcomes(opened), is_failure_a_result(opened))
            if command
            else running.chat_of(opened, source, timeout, client)
        )
        limit, replies = math.inf if most is None else most, list[bool]()
        patience = 3 if opened.kind == "optimize" else running.FUNCTION_PATIENCE
        called = partial(running.with_source, measure) if is_mixed else measure
        steps = running.run(opened, called, source, patience, parallel, client, limit)
        try:
            with _ended_by_exception(), closing(measure), closing(steps):
                for step in steps:
                    replies.append(isinstance(step[1], running.Answer))
                    say(_line(opened, step), to=sys.stderr if as_json else sys.stdout)
        except ww.WorthwhileError as error:
            raise ww.WorthwhileError(
                f"{error} The results before it are kept, and `run` resumes from here."
            ) from None
        found = opened.status()
    lines = ["", *status_lines(found)]
    if found.kind == "label":
        done = f"{quoted(source)} answered {sum(replies):,} and failed on {replies.count(False):,}."
        lines += ["", f"{done} {_next_step(study, found, source, len(replies) >= limit)}"]
    answer(as_json, asdict(found), lines)


@contextmanager
def _ended_by_exception() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that answers are kept and a program cannot outlive the run."""
    endings = [own for own in signal.Signals if own.name in ("SIGTERM", "SIGHUP")]
    heeded = (own for own in endings if signal.getsignal(own) != signal.SIG_IGN)
    before = {own: signal.signal(own, signal.default_int_handler) for own in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _line(study: "ww.Study", step: "Step") -> str:
    from worthwhile.report.status import spelled
    from worthwhile.sources.replies import Failure
    from worthwhile.study.running import needs_source
    from worthwhile.study.wording import money

    query, reply = step
    if isinstance(reply, Failure):
        shown = f"failed: {reply.reason}"
    else:
        stated = "" if reply.confidence is None else f" (confidence {reply.confidence:.2f})"
        shown = f"{reply.value}{stated}"
    about = spelled(query.x) if study.kind == "optimize" else f"item {query.item or '-'}"
    about += f"  ({query.source})" if needs_source(study, None) else ""
    price = query.cost if reply.cost is None else reply.cost
    worth, cost = (money(amount, study.unit) for amount in (query.value, price))
    return f"{query.id}  {about}  worth {worth}, costs {cost}  ->  {shown}"


def _next_step(study: Path, status: "ww.Status", source: str | None, is_paused: bool) -> str:
    others = [name for name in status.sources if name != source]
    if is_paused:
        return "It has paused. Run it again to go on."
    if status.verdict == "stop":
        return f"No source's answers pay now. Next: worthwhile decide {study}"
    if status.verdict == "wait":
        return f"Other answers are still to come. See them with: worthwhile ask {study} --pending"
    if not others:
        return f"To go on, raise the budget, or else: worthwhile decide {study}"
    name = others[0] if len(others) == 1 else "NAME"
    return (
        f"No more of its answers pay within the budget, but those of {listed(others, 5)} may. "
        f"Next: worthwhile ask {study} --source {name} -n 20 --out sheet.csv"
    )
