"""What every request must pass, and the headers that every response carries."""

import asyncio
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; font-src 'self'; img-src data: blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guards:
    """The Host must be one of these `names` or, if the server `is_public`, any IP address. A name
    that an attacker has pointed at this machine is neither.
    """

    def __init__(self, app: ASGIApp, names: Collection[str], is_public: bool) -> None:
        self._app, self._names, self._is_public = app, {*map(str.lower, names)}, is_public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal, body, more = self._refusal(Headers(scope=scope)), bytearray(), True
        while more and not refusal:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more, refusal = (
                message.get("more_body", False),
                _TOO_LARGE if len(body) > MAX_BODY else None,
            )
        if refusal:
            response = JSONResponse({"detail": refusal[1]}, refusal[0], {"Connection": "close"})
            return await response(scope, receive, send_guarded)
        read = [{"type": "http.request", "body": bytes(body)}]

        async def receive_read() -> Message:
            return read.pop() if read else await receive()

        try:
            await self._app(scope, receive_read, send_guarded)
        except asyncio.CancelledError:
            await JSONResponse({"detail": "The server is stopping."}, 503)(scope, receive, send)

    def _refusal(self, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            return 400, "This server does not go by that name. Start it with --allow-host."
        if origin is not None and origin.lower().partition("://")[2] != host:
            return 403, "Requests from other sites are refused."
        length = headers.get("content-length", "0")
        return _TOO_LARGE if len(length) > 12 or int(length) > MAX_BODY else None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._is_public and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False


_TOO_LARGE = 413, f"A request may have at most {MAX_BODY:,} bytes."
