"""What every request must pass before anything else sees it."""

from __future__ import annotations

import re
import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from conation.actions.wording import capitalised

MAX_BODY = 64 * 1024
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """The token is never a cookie, which a browser would also send to every other port of this machine."""

    def __init__(self, app: ASGIApp, token: str, hint: str, largest: int = MAX_BODY) -> None:
        """The `hint` is for whoever lacks the token."""
        self.app, self.token, self.hint, self.largest = app, token.encode(), hint, largest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            is_start = message["type"] == "http.response.start"
            await send({**message, "headers": [*message["headers"], *_HEADERS]} if is_start else message)

        app: ASGIApp = self.app
        if refusal := self._refusal(request := Request(scope)):
            status, cause = refusal
            is_person = "text/html" in request.headers.get("accept", "")
            app = (
                PlainTextResponse(f"{capitalised(cause)}.", status)
                if is_person
                else JSONResponse({"error": cause}, status)
            )
        await app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers, host = request.headers, request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "this server answers only its own page, on this machine"
        given = headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(errors="replace"), self.token):
            return 401, self.hint
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > self.largest:
            return 413, f"a request must give its length, which may be {self.largest:,} bytes at most"
        return None
