"""The `run` command."""

import math
import signal
import sys
from dataclasses import asdict
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, Scheduler, StudyFile, answer, say


def run(
    study: StudyFile,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND...", help="A program and arguments.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The source that the program is.")] = None,
    most: Annotated[
        int | None, typer.Option("--max-experiments", min=0, help="Pause after this many.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(min=0, max=1e9, help="Seconds until an experiment has failed.")
    ] = None,
    parallel: Annotated[
        int | None,
        typer.Option(min=1, help="How many run at once. Default: 1, or the cluster's threads."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Let a program run the experiments until the stop. Run it again to resume.

    Each input is appended as `--name=value`, or takes the place of `{name}` in an argument. The
    last line that it prints is the result. An exit status other than 0 is a failed experiment.
    """
    from worthwhile.report.status import spelled, status_lines
    from worthwhile.sources.program import Failure, Program
    from worthwhile.study import running
    from worthwhile.study.cluster import connected
    from worthwhile.study.views import input_names
    from worthwhile.study.wording import money

    with ww.Study.open(study) as opened, connected(scheduler) as client:
        parallel = parallel or (min(max(1, sum(client.nthreads().values())), 64) if client else 1)
        program = Program(command or [], input_names(opened), timeout)
        # As an exception, so that the program is ended too and cannot overlap a resumed run.
        endings = [own for own in signal.Signals if own.name in ("SIGTERM", "SIGHUP")]
        heeded = (own for own in endings if signal.getsignal(own) != signal.SIG_IGN)
        before = {own: signal.signal(own, signal.default_int_handler) for own in heeded}
        try:
            limit = math.inf if most is None else most
            for query, result in running.run(opened, program, source, 3, parallel, client, limit):
                shown = f"failed: {result.reason}" if isinstance(result, Failure) else result
                worth, cost = (money(amount, opened.unit) for amount in (query.value, query.cost))
                line = f"{query.id}  {spelled(query.x)}  worth {worth}, costs {cost}  ->  {shown}"
                say(line, to=sys.stderr if as_json else sys.stdout)
        except ww.WorthwhileError as error:
            raise ww.WorthwhileError(
                f"{error} The results before it are kept, and `run` resumes from here."
            ) from None
        finally:
            program.stop()
            for number, handler in before.items():
                signal.signal(number, handler)
        found = opened.status()
    answer(as_json, asdict(found), ["", *status_lines(found)])
