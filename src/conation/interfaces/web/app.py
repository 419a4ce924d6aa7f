"""The routes: the page, its live parts, and the JSON API."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from conation import Agent, ConationError
from conation.interfaces import requests
from conation.interfaces.web import page
from conation.interfaces.web.guard import Guard
from conation.policy.rules import WouldReplace

API: dict[str, type[requests.Request]] = {
    "status": requests.Status,
    "why": requests.Why,
    "what_if": requests.WhatIf,
    "delegate": requests.Delegate,
    "cancel": requests.Cancel,
    "resume": requests.Resume,
    "answer": requests.Answer,
    "tell": requests.Tell,
    "advise": requests.Advise,
    "enact": requests.Enact,
    "repeal": requests.Repeal,
    "set_resource": requests.SetResource,
}


def _json(data: object, status: int = 200) -> Response:
    return Response(json.dumps(data), status, media_type="application/json")


def _invalid(error: ValidationError) -> Response:
    problem = error.errors()[0]
    return _json({"error": problem["msg"], "field": next(iter(problem["loc"]), None)}, 400)


def application(agent: Callable[[], Agent], token: str) -> Guard:
    """Return the application. `agent` gives whichever agent is behind it at the time."""

    def whole(request: Request) -> Response:
        html, policy = page.whole(agent())
        return HTMLResponse(html.encode(errors="replace"), headers={"content-security-policy": policy})

    def parts(request: Request) -> Response:
        try:
            return _json(page.parts(agent(), page.Look.model_validate(dict(request.query_params))))
        except ValidationError as error:
            return _invalid(error)

    async def api(request: Request) -> Response:
        kind = API.get(request.path_params["name"])
        if kind is None or (kind.is_input and request.method != "POST"):
            return _json({"error": "there is no such call; inputs are sent with POST"}, 405 if kind else 404)
        try:
            body = await request.body()
            asked = kind.model_validate_json(body) if body else kind.model_validate(_without_token(request))
        except ValidationError as error:
            return _invalid(error)
        try:
            return _json(await run_in_threadpool(asked, agent()))
        except WouldReplace as error:
            return _json({"error": str(error), "field": "replace"}, 409)
        except ConationError as error:
            return _json({"error": str(error), "field": asked.culprit(error)}, 400)

    routes = [Route("/", whole), Route("/parts", parts), Route("/api/{name}", api, methods=["GET", "POST"])]
    return Guard(Starlette(routes=routes), token, "open the link that `conation serve` printed; it has the token")


def _without_token(request: Request) -> dict[str, Any]:
    return {name: value for name, value in request.query_params.items() if name != "token"}
