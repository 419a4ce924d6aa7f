"""The routes: the page, its forms, and the JSON API."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from conation import Agent, ConationError, Fleet
from conation.interfaces import requests
from conation.interfaces.web import fact_forms, page, rule_forms, task_forms
from conation.interfaces.web.forms import Form, outcome
from conation.interfaces.web.guard import Guard
from conation.interfaces.web.look import Look
from conation.interfaces.web.presence import Presence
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
FORMS = task_forms.FORMS | rule_forms.FORMS | fact_forms.FORMS
_FIELDS = TypeAdapter(dict[str, str])


def _json(data: object, status: int = 200) -> Response:
    return Response(json.dumps(data), status, media_type="application/json")


def _invalid(error: ValidationError) -> Response:
    problem = error.errors()[0]
    return _json({"error": problem["msg"], "field": next(iter(problem["loc"]), None)}, 400)


@dataclass
class Site:
    """What is behind the page: whichever agent a function gives at the time, or a fleet."""

    own: Callable[[], Agent] | None = None
    fleet: Fleet | None = None
    presence: Presence = field(default_factory=Presence)

    def agent(self, request: Request) -> Agent:
        if self.own is not None:
            return self.own()
        name = request.query_params.get("agent", "")
        if self.fleet is None or name not in self.fleet:
            raise ConationError(
                f"the fleet has no agent `{name}`" if name else "name one of its agents, as `?agent=NAME`"
            )
        return self.fleet.agent(name)


def application(site: Site, token: str) -> Guard:
    def show(request: Request) -> Response:
        status, look = 200, Look(token=token)
        try:
            look = Look.model_validate({name: value for name, value in request.query_params.items() if value})
            if site.fleet is not None and not look.agent:
                html = page.of_fleet(site.fleet, look)
            else:
                html = page.of_agent(agent := site.agent(request), look, site.presence.of(agent))
        except ValidationError as error:
            status, html = 400, page.of_error(f"this link has a wrong `{error.errors()[0]['loc'][0]}`", look)
        except ConationError as error:
            status, html = 503, page.of_error(str(error), look)
        return HTMLResponse(html.encode(errors="replace"), status, {"content-security-policy": page.POLICY})

    async def submit(request: Request) -> Response:
        if (work := FORMS.get(request.path_params["name"])) is None:
            return _json({"error": "there is no such form"}, 404)
        try:
            form = Form(request.path_params["name"], _FIELDS.validate_json(await request.body()))
        except ValidationError as error:
            return _invalid(error)
        return _json(await run_in_threadpool(outcome, lambda: work(site.agent(request), form)))

    async def api(request: Request) -> Response:
        kind = API.get(request.path_params["name"])
        if kind is None or (kind.is_input and request.method != "POST"):
            return _json({"error": "there is no such call; inputs are sent with POST"}, 405 if kind else 404)
        try:
            body = await request.body()
            asked = kind.model_validate_json(body) if body else kind.model_validate(_own_fields(request))
        except ValidationError as error:
            return _invalid(error)
        try:
            return _json(await run_in_threadpool(lambda: asked(site.agent(request))))
        except WouldReplace as error:
            return _json({"error": str(error), "field": "replace"}, 409)
        except ConationError as error:
            return _json({"error": str(error), "field": asked.culprit(error)}, 400)

    routes = [Route("/", show), Route("/do/{name}", submit, methods=["POST"])]
    routes.append(Route("/api/{name}", api, methods=["GET", "POST"]))
    return Guard(Starlette(routes=routes), token, "open the link that `conation serve` printed; it has the token")


def _own_fields(request: Request) -> dict[str, Any]:
    return {name: value for name, value in request.query_params.items() if name not in ("token", "agent")}
