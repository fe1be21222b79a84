"""The routes that only the owner may use."""

from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from worthwhile.errors import WorthwhileError
from worthwhile.storage.tokens import digest
from worthwhile.study import editing
from worthwhile.study.study import engine_of
from worthwhile.web import background, browsing
from worthwhile.web.callers import About, Body, Owner

Download = Literal[
    "report.html",
    "decisions.csv",
    "decisions.xlsx",
    "answers.csv",
    "answers.xlsx",
    "ledger.jsonl",
    "model.model",
    "best.conllu",
    "annotators.conllu",
    "probabilities.conllu",
]
MOST_LINKS, LINK_ID = 10_000, 12  # a link is known by so many characters of its digest
api = APIRouter(prefix="/api")


class Deciding(Body):
    rows: list[dict[str, Any]] | list[list[str]] | None = Field(
        default=None, description="Rows, settings or sentences. By default, the study's own."
    )


class Change(Body):
    key: list[str | int] = Field(max_length=10, description="As `GET /api/prices` gave it.")
    value: str = Field(max_length=2000, description="A number, a formula, or blank to remove it.")


class Editing(Body):
    version: str = Field(description="As `GET /api/prices` gave it.")
    changes: list[Change] = Field(max_length=2000)

    def by_key(self) -> dict[editing.Key, str]:
        return {tuple(own.key): own.value for own in self.changes}


class Linking(Body):
    source: str | None = Field(description="Whose the link is. None is the owner.")


class Revoking(Body):
    ids: list[str] = Field(max_length=MOST_LINKS, description="As `GET /api/links` gave them.")


class Correcting(About):
    answer: Any = Field(description="As for `tell`.")


@api.get("/status", responses={200: {"description": "The fields of `Study.status()`."}})
async def status(service: Owner) -> dict[str, Any]:
    return dict(await service.analyst.do(background.status))


@api.get("/decide")
async def decide_own(service: Owner) -> list[dict[str, Any]]:
    """The study's own decisions."""
    return list(await service.analyst.do(background.decide, None))


@api.post("/decide")
async def decide(service: Owner, wish: Deciding = Deciding()) -> list[dict[str, Any]]:  # noqa: B008
    """Decisions on other rows."""
    return list(await service.analyst.do(background.decide, wish.rows))


@api.get("/overview", response_class=HTMLResponse)
async def overview(service: Owner, forecast: bool = True) -> Any:
    """The top of the owner's page."""
    await service.refresh()
    return await service.analyst.do(background.overview, service.edition, forecast)


@api.get("/changes")
async def changes(service: Owner) -> dict[str, Any]:
    """A `mark` that changes with the ledger or the study's files, and any `problem` with those."""
    length = engine_of(service.study).ledger.latest.length
    return {"mark": f"{length} {hash(service.edition)}", "problem": service.problem}


@api.get("/download/{name}", response_class=Response)
async def download(service: Owner, name: Download) -> Response:
    content = await service.analyst.do(background.download, name, service.edition)
    saved = f"{service.name}.model" if name == "model.model" else f"{service.name}-{name}"
    disposition = f"attachment; filename=\"{name}\"; filename*=UTF-8''{quote(saved, safe='')}"
    headers = {"Content-Disposition": disposition}
    return Response(content, media_type="application/octet-stream", headers=headers)


@api.get("/prices")
async def prices(service: Owner) -> dict[str, Any]:
    """The payoffs, uses, prices and budget in this `version` of the study file."""
    await service.refresh()
    found = editing.fields(service.edition.content, service.study.kind)
    return {
        "version": service.edition.version,
        "unit": service.study.unit,
        "fields": [*map(asdict, found)],
    }


@api.post("/preview")
async def preview(service: Owner, wish: Editing) -> dict[str, Any]:
    """The verdict `now`, and `then` with these changes. Nothing is saved."""
    edited = service.edited(wish.version, wish.by_key())
    return dict(await service.analyst.do(background.preview, edited))


@api.post("/prices")
async def save_prices(service: Owner, wish: Editing) -> dict[str, Any]:
    """Write these changes to the study file. Status 409 says that it has changed meanwhile."""
    await service.save(wish.version, wish.by_key())
    return await prices(service)


@api.get("/links")
async def links(service: Owner, request: Request) -> list[dict[str, Any]]:
    """For each source and the owner, the `ids` of its links that work, but for the caller's own."""
    found: dict[str | None, list[str]] = {name: [] for name in (*service.sources, None)}
    for own, holder in service.holders.items():
        if holder in found and own != request.state.digest:
            found[holder].append(own[:LINK_ID])
    return [{"source": source, "ids": ids} for source, ids in found.items()]


@api.post("/links")
async def create_link(service: Owner, wish: Linking) -> dict[str, Any]:
    """A new `token`, which follows the `#` of a link. It cannot be read again."""
    if len(service.holders) >= MOST_LINKS:
        raise WorthwhileError(f"The study has {MOST_LINKS:,} links. Revoke some first.")
    source = engine_of(service.study).source(wish.source)
    token = (await service.on_ledger(service.grant, [source]))[source]
    return {"source": source, "id": digest(token)[:LINK_ID], "token": token}


@api.post("/revoke")
async def revoke(service: Owner, wish: Revoking) -> dict[str, int]:
    ids = {*wish.ids}
    digests = [own for own in service.holders if own[:LINK_ID] in ids]
    await service.on_ledger(service.revoke, digests)
    return {"revoked": len(digests)}


@api.get("/answers")
async def answers(
    service: Owner,
    search: Annotated[str, Query(max_length=200)] = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> dict[str, Any]:
    """A page of the answers, latest first, and the `total` that have every word of the `search`."""
    return dict(await service.on_ledger(lambda: browsing.page(service.study, search, start)))


@api.get("/suspects")
async def suspects(service: Owner) -> list[dict[str, Any]]:
    """The first of `Study.suspects()`, each with its row's cells."""
    found = await service.analyst.do(background.suspects, browsing.PAGE)
    return list(await service.on_ledger(lambda: browsing.with_cells(service.study, found)))


@api.post("/correct")
async def correct(service: Owner, wish: Correcting) -> About:
    """Replace an answer, at no new charge. The ledger keeps both."""
    await service.on_ledger(service.correct, wish.id, wish.answer)
    return About(id=wish.id)
