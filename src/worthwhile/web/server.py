"""Start the server, and say where it is."""

import ipaddress
import signal
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from worthwhile.errors import WorthwhileError
from worthwhile.web.api import application
from worthwhile.web.guards import Guards
from worthwhile.web.service import Service

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def serve(
    path: Path,
    host: str,
    port: int,
    names: Sequence[str],
    announce: Callable[[dict[str | None, str], bool], None],
) -> None:
    """`announce` gets each source's link and the owner's, and whether other machines can connect.

    A token follows the `#` of its link, which a browser never sends, so no log can hold it.
    """
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise WorthwhileError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Choose another with --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        service, (bound, port, *_) = Service(path), listener.getsockname()
        address = ipaddress.ip_address(bound)
        shown = (names[0] if names else socket.gethostname()) if address.is_unspecified else host
        base = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
        app = Guards(application(service), [*LOOPBACK, shown, *names], not address.is_loopback)
        announce(
            {
                own: f"{base}#{token}"
                for own, token in service.grant([None, *service.sources]).items()
            },
            not address.is_loopback,
        )
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        uvicorn.Server(config).run([listener])
