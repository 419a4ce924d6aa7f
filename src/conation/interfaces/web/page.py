"""The page as HTML."""

from __future__ import annotations

from base64 import b64encode
from functools import partial
from hashlib import sha256

from conation import Agent, Fleet
from conation.api.door import handle_of
from conation.interfaces.web import past, present, rulebook
from conation.interfaces.web.look import Look
from conation.interfaces.web.rendering import render, templates
from conation.language.quantities import local
from conation.runtime.runtime import Runtime
from conation.state import zones

_VIEWS = {
    "now": ("Now", present.now),
    "new": ("New task", present.new),
    "calendar": ("Calendar", present.calendar),
    "resources": ("Resources", past.resources),
    "done": ("Done", past.done),
    "calls": ("Calls", past.calls),
    "journal": ("Journal", past.journal),
    "rules": ("Rules", rulebook.view),
    "facts": ("Facts", present.facts),
}


def _own(file: str) -> str:
    return f"'sha256-{b64encode(sha256(templates.get_template(file).render().encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; script-src {_own('page.js')}; style-src {_own('page.css')}; connect-src 'self';"
    " img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
"""It lets nothing run in the page but its own script."""


def of_agent(agent: Agent, look: Look, is_running: bool) -> str:
    def rendered(runtime: Runtime) -> str:
        state, stocks = runtime.state, runtime.state.ledger.stocks
        lacks = {"calendar": not stocks.has("[calendar]"), "resources": not stocks.has("[amount]")}
        now = local(state.now(), state.zone)
        return render(
            look.view,
            name=agent.name,
            look=look,
            is_running=is_running,
            views={view: title for view, (title, _) in _VIEWS.items() if not lacks.get(view) or view == look.view},
            asked=state.questions.size("open"),
            words=state.words,
            local=partial(local, zone=state.zone),
            today=now.date(),
            zone=zones.name_of(state.zone) or now.tzname(),
            **_VIEWS[look.view][1](runtime, look),
        )

    return handle_of(agent).look(rendered)


def of_fleet(fleet: Fleet, look: Look) -> str:
    asking = [name for name in fleet.asking if look.has(name)]
    questions = {name: fleet.agent(name).questions for name in asking[: look.most]}
    names = [name for name in fleet.names if look.has(name)]
    return render(
        "fleet", name="Fleet", look=look, asking=asking, questions=questions, names=names, faults=fleet.faults
    )


def of_error(cause: str, look: Look) -> str:
    return render("error", name="conation", look=look, cause=cause)
