"""The HTTP server around a host: its card, its health check, and who may send it work."""

import asyncio
import contextlib
import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from yarl import URL

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.network import is_loopback
from bakeoff.engine.serving.a2a import card_for, handler_for
from bakeoff.engine.serving.host import Host, hosting

TOKEN = "BAKEOFF_SERVE_TOKEN"
LONGEST_REQUEST = 10_000_000
_SHORTEST_TOKEN = 8
_SECONDS_TO_FINISH = 5


@contextlib.asynccontextmanager
async def serving(experiment: Experiment, address: str, port: int) -> AsyncIterator[str]:
    """Yields its URL once it answers there. Port 0 takes a free one."""
    token = _token(address)
    with _bound(address, port) as listener:
        url = str(URL.build(scheme="http", host=address, port=listener.getsockname()[1]))
        async with hosting(experiment) as host:
            handler = handler_for(host, card_for(host, url, guarded=bool(token)))
            [rpc] = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
            config = uvicorn.Config(
                _app(host, rpc, token),
                log_config=None,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            )
            server = _Server(config)
            listener.listen(config.backlog)
            running = asyncio.ensure_future(server.serve([listener]))
            try:
                yield url
            finally:
                server.should_exit = True
                await asyncio.wait([running])
                await handler.aclose()


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals alone: the caller of `serving` decides when the server stops."""
        yield


def _token(address: str) -> str:
    token = os.environ.get(TOKEN, "").strip()
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise UserError(
            f"{TOKEN} needs at least {_SHORTEST_TOKEN} ASCII characters. Make one: openssl rand -hex 24"
        )
    if not token and not _is_private(address):
        raise UserError(
            f"On {address or 'every address'}, anyone who reaches this machine could use the agent, its model "
            f"and its tools. Set {TOKEN}, or leave out --host."
        )
    return token


def _is_private(address: str) -> bool:
    # As a destination 0.0.0.0 is this machine, but a server there listens on every network.
    return bool(address.strip("0.:")) and is_loopback(f"//[{address}]" if ":" in address else f"//{address}")


def _bound(address: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        # Otherwise each small frame of a stream waits 40 ms for the last one's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((address, port))
    except (OSError, TypeError) as error:
        listener.close()
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"Cannot listen on {address}:{port}: {cause}. Give another --port or --host."
        ) from None
    return listener


def _app(host: Host, rpc: Route, token: str) -> Starlette:
    async def card(request: Request) -> Response:
        # The address that the caller used, which behind a proxy is not the one that is listened on.
        secure = request.headers.get("x-forwarded-proto", "").startswith("https")
        url = str(request.base_url.replace(scheme="https" if secure else "http"))
        return JSONResponse(agent_card_to_dict(card_for(host, url, guarded=bool(token))))

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok", "agent": host.contender.label, "revision": host.revision})

    async def work(request: Request) -> Response:
        return _refusal(request, token) or await rpc.endpoint(request)

    routes = [
        Route("/", work, methods=["POST"]),
        Route("/health", health),
        *(Route(f"/.well-known/{name}", card) for name in ("agent-card.json", "agent.json")),
    ]
    return Starlette(routes=routes, max_body_size=LONGEST_REQUEST)


def _refusal(request: Request, token: str) -> Response | None:
    if token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
            return None
        return JSONResponse({"error": "A bearer token is needed."}, 401, {"www-authenticate": "Bearer"})
    # Listening on loopback keeps out other machines, but not web pages open in a browser on this one.
    if "origin" in request.headers or not is_loopback(f"//{request.headers.get('host', '')}"):
        return JSONResponse({"error": f"Without {TOKEN}, only programs on this machine are served."}, 403)
    return None
