"""Who is calling, by their token, and what they may be shown."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from worthwhile.core.source import Query
from worthwhile.storage.tokens import digest
from worthwhile.study.views import shown_cells
from worthwhile.web.service import Forbidden, Service


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class About(Body):
    id: str = Field(max_length=20, examples=["q1"])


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
    request.state.source, request.state.digest = holder, digest(given.credentials) if given else ""
    return Caller(service, holder)


Anyone = Annotated[Caller, Depends(_anyone)]


async def _owner(caller: Anyone) -> Service:
    if caller.source is not None:
        raise Forbidden("This is for the study's owner.")
    return caller.service


Owner = Annotated[Service, Depends(_owner)]
