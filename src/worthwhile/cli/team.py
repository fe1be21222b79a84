"""The commands for those who use no terminal: `serve`, `revoke` and `report`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, aligned, answer
from worthwhile.errors import needs


def serve(
    study: StudyFile,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name that the server goes by. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Serve a work page for each source, and the owner's page. Ctrl-C ends it."""
    try:
        from worthwhile.web import server
    except ModuleNotFoundError:
        raise needs("web", "`serve`") from None

    def announce(links: dict[str | None, str], is_public: bool) -> None:
        owner = links.pop(None)
        rows = [["Owner", owner], *([f"Source {name}", link] for name, link in links.items())]
        notes = ["", "Each link is a password. Earlier links work too, until `worthwhile revoke`."]
        notes += [
            "Nothing is encrypted: on a network that you do not trust, put HTTPS in front."
        ] * is_public
        answer(as_json, {"owner": owner, "sources": links}, [*aligned(rows, 2), *notes])

    with contextlib.suppress(KeyboardInterrupt):
        server.serve(study, host, port, allow_host or [], announce)


def revoke(
    study: StudyFile,
    source: Annotated[str | None, typer.Argument(help="Whose links are to stop working.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Everyone's, the owner's too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make links stop working, within a second on a running server. `serve` prints new ones."""
    from worthwhile.storage import tokens
    from worthwhile.study.study import engine_of

    if every == (source is not None):
        raise ww.WorthwhileError("Name a source, or give --all.")
    with ww.Study.open(study) as opened:
        engine = engine_of(opened)
        name = source if source in engine.ledger.tokens().values() else engine.source(source)
        count = tokens.revoke(engine.ledger, lambda holder: every or holder == name)
    answer(as_json, {"revoked": count}, [f"Links revoked: {count}."])


def report(
    study: StudyFile,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: STUDY-report.html, here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file: what was spent and bought, what to do, and how far to trust that."""
    from worthwhile.io.files import replacing
    from worthwhile.report import page
    from worthwhile.study.file import read_study_text

    out = out or Path(f"{study.stem}-report.html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise ww.WorthwhileError(f"{out}: a report must end in .html.")
    with ww.Study.open(study) as opened, replacing(out) as draft:
        draft.write_text(page.report(opened, study.stem, read_study_text(study)), encoding="utf-8")
    answer(as_json, {"file": str(out)}, [f"Wrote {out}."])
