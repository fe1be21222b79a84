"""The application, and the routes of those at work.

The pages themselves hold nothing of a study: they fetch it with their token.
"""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

import worthwhile
from worthwhile.errors import InputError, LedgerError, WorthwhileError, warn
from worthwhile.io.pictures import for_browser
from worthwhile.report.page import STYLE
from worthwhile.study.study import engine_of
from worthwhile.study.views import undone
from worthwhile.tasks.base import Entry
from worthwhile.tasks.optimize.settings import MAX_BATCH
from worthwhile.web import background, owner_api
from worthwhile.web.callers import About, Anyone, Body
from worthwhile.web.form import form_of, runs_plates
from worthwhile.web.service import Conflict, Forbidden, LikelySlip, Service
from worthwhile.web.wording import for_labeller

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".woff2": "font/woff2",
    ".txt": "text/plain",
}
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
api = APIRouter(prefix="/api")


class Asking(Body):
    n: int = Field(default=1, ge=1, le=100)
    source: str | None = Field(default=None, description="For the owner, if there are several.")
    worker: str | None = Field(
        default=None,
        pattern=r"^[\w-]{1,64}$",
        description="Any name. It gets its open queries again.",
    )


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


class Plate(Body):
    answers: dict[str, Any] = Field(
        max_length=MAX_BATCH, description='By query id, as for `tell`, or "failed".'
    )
    confirmed: bool = Field(default=True, description="As for `tell`.")


class Noting(About):
    note: str = Field(default="", max_length=2000)
    proposed: str = Field(default="", max_length=200, description="An outcome that is missing.")


class Asked(BaseModel):
    """`value` and `cost` are for the owner."""

    id: str
    item: str | None
    x: dict[str, Any]
    source: str
    value: float | None
    cost: float | None
    well: str | None = None


@api.post("/ask", response_model=list[Asked])
async def ask(caller: Anyone, wish: Asking = Asking()) -> Any:  # noqa: B008
    """Up to `n` queries that are worth their cost. An empty list means that none is, for now.

    A source that runs plates gets its open wells, or else a new plate.
    """
    service, source = caller.service, caller.source
    if source is not None and wish.source not in (None, source):
        raise Forbidden("A source can ask only for itself.")
    if source is None and wish.source is None:
        return caller.shown(await service.analyst.do(background.ask, wish.n))
    named = source or engine_of(service.study).source(wish.source) or ""
    if runs_plates(service.study, named):
        return caller.shown(await service.planner.do(background.plate, named, wish.n))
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
    """Whose the token is, the study's question, and what an answer consists of."""
    service = caller.service
    found = await service.on_ledger(lambda: form_of(service.study, caller.source))
    return {"study": service.name, **found}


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


@api.post("/plate")
async def tell_plate(caller: Anyone, told: Plate) -> dict[str, int]:
    """Record several experiments' results, all or none. Sending them again is harmless."""
    service = caller.service
    await service.on_ledger(service.tell_plate, caller.source, told.answers, told.confirmed)
    return {"told": len(told.answers)}


@api.post("/note")
async def note(caller: Anyone, noted: Noting) -> About:
    """Leave the owner a note about a query."""
    service = caller.service
    await service.on_ledger(service.note, caller.source, noted.id, noted.note, noted.proposed)
    return About(id=noted.id)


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
    app.include_router(owner_api.api)
    app.include_router(api)  # last, since it ends in a route that takes any name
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
    statuses: dict[type, int] = {Forbidden: 403, LikelySlip: 409, Conflict: 409, LedgerError: 503}
    message, status = str(error), statuses.get(type(error), 400)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        message, status = f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", 422
    elif getattr(request.state, "source", None) is not None:
        message = for_labeller(message)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status)
