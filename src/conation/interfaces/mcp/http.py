"""Serving Streamable HTTP on loopback, to clients that have the token."""

from __future__ import annotations

import os
import secrets
import socket
from contextlib import nullcontext
from typing import Any

import uvicorn
from mcp.server import Server
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from conation.interfaces.terminal import WrongCall, say
from conation.interfaces.web.guard import Guard
from conation.state.archive import fingerprint

_LARGEST = 32_000_000
_SHORTEST_TOKEN = 16
_SESSION = "mcp-session-id"
_FIRST_WITHOUT_SESSIONS = "2026-07-28"


def conversation_of(request: Request) -> str:
    """Return the conversation that a client has named, or else one for its session."""
    return request.query_params.get("conversation") or f"session {fingerprint(request.headers[_SESSION])}"


def _with_sessions(app: ASGIApp) -> ASGIApp:
    """The newer protocol cannot tell one client from another, so one that names no conversation must use the older."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        is_new = request.headers.get("mcp-protocol-version", "") >= _FIRST_WITHOUT_SESSIONS
        if is_new and not request.query_params.get("conversation"):
            error = {"code": -32600, "message": "begin with `initialize`, or add ?conversation=NAME to the URL"}
            return await JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)(scope, receive, send)
        return await app(scope, receive, send)

    return checked


async def serve(server: Server[Any], listener: socket.socket) -> None:
    """The token is `CONATION_TOKEN`, or else a new one, which is shown."""
    given = os.environ.get("CONATION_TOKEN")
    if given is not None and len(given) < _SHORTEST_TOKEN:
        raise WrongCall(f"CONATION_TOKEN must have at least {_SHORTEST_TOKEN} characters")
    token, app = given or secrets.token_urlsafe(24), server.streamable_http_app(max_request_body_size=_LARGEST)
    guard = Guard(_with_sessions(app), token, "give the header `Authorization: Bearer TOKEN`", _LARGEST)
    web = uvicorn.Server(uvicorn.Config(guard, log_level="warning", lifespan="off", ws="none"))
    web.capture_signals = nullcontext  # type: ignore[method-assign, assignment]
    async with server.session_manager.run():
        shown = "CONATION_TOKEN" if given else token
        say(f"Serving http://127.0.0.1:{listener.getsockname()[1]}/mcp with the header Authorization: Bearer {shown}")
        await web.serve([listener])
