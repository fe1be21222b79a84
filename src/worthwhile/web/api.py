"""The routes. The pages themselves hold nothing of a study: they fetch it with their token."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

import worthwhile
from worthwhile.core.source import Query
from worthwhile.errors import InputError, LedgerError, WorthwhileError, warn
from worthwhile.io.pictures import for_browser
from worthwhile.report.page import STYLE
from worthwhile.storage.tokens import digest
from worthwhile.study.showing import shown_pictures
from worthwhile.study.study import engine_of
from worthwhile.study.views import shown_cells, undone
from worthwhile.tasks.base import Entry
from worthwhile.web import background
from worthwhile.web.service import Forbidden, LikelySlip, Service

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
Download = Literal[
    "report.html",
    "decisions.csv",
    "answers.csv",
    "answers.xlsx",
    "ledger.jsonl",
    "best.conllu",
    "annotators.conllu",
    "probabilities.conllu",
]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
api = APIRouter(prefix="/api")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Asking(Body):
    n: int = Field(default=1, ge=1, le=100)
    source: str | None = Field(default=None, description="For the owner, if there are several.")
    worker: str | None = Field(
        default=None,
        pattern=r"^[\w-]{1,64}$",
        description="Any name. It gets its open queries again.",
    )


class About(Body):
    id: str = Field(max_length=20, examples=["q1"])


class Changing(About):
    at: dict[str, Any] | None = Field(
        default=None, description="Inputs that differed from those asked."
    )
    confirmed: bool = Field(
        default=True, description="If false, a likely slip gets status 409 and is not recorded."
    )


class Telling(Changing):
    answer: Any = Field(
        description="An outcome, a number, a mapping of outcomes, or a list of tags."
    )
    seconds: Amount | None = None
    cost: Amount | None = Field(default=None, description="For the owner.")
    confidence: Amount | None = Field(default=None, description="The source's own, from 0 to 1.")


class Deciding(Body):
    rows: list[dict[str, Any]] | list[list[str]] | None = Field(
        default=None, description="Rows, settings or sentences. By default, the study's own."
    )


class Asked(BaseModel):
    """`value` and `cost` are for the owner."""

    id: str
    item: str | None
    x: dict[str, Any]
    source: str
    value: float | None
    cost: float | None


class Caller:
    def __init__(self, service: Service, source: str | None) -> None:
        self.service, self.source = service, source

    def shown(self, queries: list[Query]) -> list[dict[str, Any]]:
        """A source is sent no money, and only the cells that `show` names."""
        if self.source is None:
            return [vars(query) for query in queries]
        study, hidden = self.service.study, {"value": None, "cost": None}
        return [vars(query) | hidden | {"x": shown_cells(study, query)} for query in queries]


async def _anyone(
    request: Request,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Caller:
    service: Service = request.app.state.service
    holder = service.holders.get(digest(given.credentials), "") if given else ""
    if holder is not None and holder not in service.sources:
        message = (
            "This link is not valid, or has been revoked. Ask the study's owner for a new one."
        )
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return Caller(service, holder)


Anyone = Annotated[Caller, Depends(_anyone)]


async def _owner(caller: Anyone) -> Service:
    if caller.source is not None:
        raise Forbidden("This is for the study's owner.")
    return caller.service


Owner = Annotated[Service, Depends(_owner)]


@api.post("/ask", response_model=list[Asked])
async def ask(caller: Anyone, wish: Asking = Asking()) -> Any:  # noqa: B008
    """Up to `n` queries that are worth their cost. An empty list means that none is, for now."""
    service, source = caller.service, caller.source
    if source is not None and wish.source not in (None, source):
        raise Forbidden("A source can ask only for itself.")
    if source is None and wish.source is None:
        return caller.shown(await service.analyst.do(background.ask, wish.n))
    named = source or engine_of(service.study).source(wish.source) or ""
    return caller.shown(await service.dispatcher.take(named, wish.worker, wish.n))


@api.post("/tell")
async def tell(caller: Anyone, told: Telling) -> About:
    """Record an answer. It is on disk when this returns, and sending it again is harmless."""
    service = caller.service
    entry = Entry(told.answer, told.at, told.seconds, confidence=told.confidence)
    await service.on_ledger(service.tell, caller.source, told.id, entry, told.cost, told.confirmed)
    return About(id=told.id)


@api.get("/pending", response_model=list[Asked])
async def pending(caller: Anyone) -> Any:
    """The open queries, and those whose answer was undone."""
    service = caller.service
    found = await service.on_ledger(lambda: service.study.pending(source=caller.source))
    found += await service.on_ledger(undone, service.study, caller.source)
    return caller.shown(found)


@api.get("/form")
async def form(caller: Anyone) -> dict[str, Any]:
    """Whose the token is, what an answer consists of, and which columns hold pictures."""
    service = caller.service
    about = {"study": service.name, "kind": service.study.kind, "source": caller.source}
    pictures = shown_pictures(engine_of(service.study).task)
    return about | {"fields": await service.on_ledger(service.choices), "pictures": pictures}


@api.get("/picture", response_class=Response)
async def picture(caller: Anyone, id: str, column: str) -> Response:
    """The picture in one column of a query's row, as PNG or JPEG."""
    service = caller.service
    file = await service.on_ledger(service.picture, caller.source, id, column)
    if file is None:
        raise HTTPException(404, "The pool has no such picture.")
    try:
        content, media_type = await asyncio.to_thread(for_browser, file)
    except InputError as error:  # it names a path on the server, which is for the owner's eyes
        warn(str(error))
        raise HTTPException(404, "The picture cannot be read. The server's log says why.") from None
    return Response(content, media_type=media_type)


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
    """The body of the owner's page."""
    return await service.analyst.do(background.overview, service.name, forecast)


@api.get("/download/{name}", response_class=Response)
async def download(service: Owner, name: Download) -> Response:
    content = await service.analyst.do(background.download, name, service.name)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


@api.post("/{change}", summary="Skip, fail or undo")
async def change(caller: Anyone, change: Literal["skip", "fail", "undo"], about: Changing) -> About:
    """A skip is free, a failure is charged, and an answer that is undone can be told again."""
    service = caller.service
    fail = partial(service.fail, at=about.at, is_confirmed=about.confirmed)
    work: Any = {"skip": service.skip, "fail": fail, "undo": service.undo}[change]
    await service.on_ledger(work, caller.source, about.id)
    return About(id=about.id)


def application(service: Service) -> FastAPI:
    app = FastAPI(
        title="Worthwhile",
        version=worthwhile.__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # those pages load their scripts from another host
        redoc_url=None,
        lifespan=lambda _: service.open(),
    )
    app.state.service = service
    app.include_router(api)
    files = {f"/{own.name}": own for own in (*_STATIC.iterdir(), STYLE)}
    for route, file in {"/": files.pop("/index.html"), **files}.items():
        app.add_route(route, _serving(file), include_in_schema=False)
    app.add_exception_handler(WorthwhileError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    return app


def _serving(file: Path) -> Any:
    content = file.read_bytes()

    async def serve(_: Request) -> Response:
        return Response(content, media_type=_TYPES[file.suffix])

    return serve


async def _refuse(request: Request, error: Exception) -> Response:
    """A 503 is worth sending again."""
    statuses: dict[type, int] = {Forbidden: 403, LikelySlip: 409, LedgerError: 503}
    message, status = str(error), statuses.get(type(error), 400)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        message, status = f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", 422
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status)
