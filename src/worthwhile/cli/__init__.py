"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import sys
from typing import Annotated

import typer

import worthwhile
from worthwhile.cli import (
    aggregate,
    decide,
    demo,
    experiments,
    export,
    forecast,
    init,
    queries,
    replay,
    reproduce,
    run,
    status,
    suspects,
    team,
    value,
)
from worthwhile.cli.output import printable, showing_warnings

app = typer.Typer(
    help="What to measure next, what it is worth, and when to stop, in your own money.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.command()(demo.demo)
app.command()(init.init)
app.command()(queries.ask)
# So that an answer such as -1 is not taken for an option.
app.command(context_settings={"ignore_unknown_options": True})(queries.tell)
app.command()(run.run)
app.command()(status.status)
app.command()(decide.decide)
app.command()(suspects.suspects)
app.command()(export.export)
app.command()(team.serve)
app.command()(team.report)
app.command()(forecast.forecast)
app.command()(replay.replay)
app.command()(experiments.plot)
app.command()(value.value)
app.command()(aggregate.aggregate)
app.command()(reproduce.reproduce)
app.command(rich_help_panel="Optimize studies")(experiments.experiments)
app.command(rich_help_panel="Optimize studies")(experiments.importances)
app.command(rich_help_panel="Optimize studies")(experiments.front)
app.command(rich_help_panel="Optimize studies")(experiments.scenarios)
app.command(rich_help_panel="Keeping the books")(queries.add)
app.command(rich_help_panel="Keeping the books")(queries.cancel)
app.command(rich_help_panel="Keeping the books")(queries.fail)
app.command(rich_help_panel="Keeping the books")(queries.undo)
app.command("import", rich_help_panel="Keeping the books")(export.import_ledger)
app.command(rich_help_panel="Keeping the books")(team.revoke)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"worthwhile {worthwhile.__version__}")
        raise typer.Exit


def main() -> None:
    """Run a command. A user's mistake prints one message and exits with status 2."""
    gc.set_threshold(50_000)  # collecting during imports costs a tenth of a command's time
    try:
        with showing_warnings():
            app(prog_name="worthwhile")
    except worthwhile.WorthwhileError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # and so does the last collection, of memory that the system takes back anyway
