"""What every form does: it reads its fields, may ask first, and says what has come of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

from conation import Agent, ConationError
from conation.actions.wording import capitalised
from conation.api.door import handle_of
from conation.api.explanations import Forecast
from conation.interfaces.web.blanks import Outline
from conation.interfaces.web.presence import has_taken_in
from conation.interfaces.web.rendering import digest, render, without_places
from conation.language.source import ProgramError
from conation.logic.terms import Term
from conation.state.state import State

T = TypeVar("T")
MOST_LINES = 12
WAITING = "Saved, but the agent has not acted on it yet. It will when it runs."


class Mistake(ConationError):
    """It is shown beside a field, or else under the form."""

    def __init__(self, cause: str, field: str = "") -> None:
        super().__init__(cause)
        self.field = field


def _cause(error: ConationError) -> str:
    return error.message if isinstance(error, ProgramError) else str(error)


class Button(NamedTuple):
    label: str
    form: str
    fields: Mapping[str, object]


@dataclass
class Dialog(Exception):
    """What is to be shown over the page, in the place of doing anything."""

    title: str
    lines: Sequence[str]
    buttons: Sequence[Button] = ()
    items: Sequence[str] = ()
    exact: str = ""
    close: str = "Close"


@dataclass
class Form:
    name: str
    fields: Mapping[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def read(self, name: str, reader: Callable[[str], T]) -> T:
        """Return what a function makes of a field. Any error of that is put down to the field."""
        try:
            return reader(self[name])
        except ConationError as error:
            raise Mistake(_cause(error), name) from None

    def choice(self, name: str, among: Collection[str]) -> str:
        if self[name] not in among:
            raise Mistake("choose one of these", name)
        return self[name]

    def filled(self, outline: Outline) -> Term:
        if self["labels"] not in ("", outline.id):
            raise Mistake("its program has changed since this form was shown, so fill it in again")
        return outline.filled([self.read(f"blank{at}", blank.read) for at, blank in enumerate(outline.blanks)])

    def again(self, label: str, **changes: str) -> Button:
        """Return a button that sends it again."""
        return Button(label, self.name, {**self.fields, **changes})

    def confirm(self, dialog: Dialog, yes: str, stake: object) -> None:
        """Raise a dialog, unless the user has said yes to it, and what is at stake has not changed since."""
        if self["seen"] != digest(stake):
            dialog.lines = (
                ["Things have changed since you were asked.", *dialog.lines] if self["seen"] else dialog.lines
            )
            dialog.buttons, dialog.close = [self.again(yes, seen=digest(stake))], "Go back"
            raise dialog


Handler: TypeAlias = Callable[[Agent, Form], str]
"""It gives a sentence about what has been done."""


def lines_of(forecast: Forecast) -> list[str]:
    lines = without_places(str(forecast)).splitlines()
    return [*lines[:MOST_LINES], f"And {len(lines) - MOST_LINES:,} more."] if lines[MOST_LINES:] else lines


def reading(agent: Agent, work: Callable[[State], T]) -> T:
    return handle_of(agent).look(lambda runtime: work(runtime.state))


def given(agent: Agent, give: Callable[[], object], success: str | Callable[[], str]) -> str:
    """Give an input, and report success only once it has taken effect."""
    last = reading(agent, lambda state: state.journal.last_id)
    give()
    if not has_taken_in(agent):
        return WAITING
    for entry in reading(agent, lambda state: list(state.journal.every(first=last + 1))):
        if entry.kind == "warning" and (refusal := re.search("as its inbox says: (.*)", entry.text, re.DOTALL)):
            raise Mistake(refusal[1])
    return success if isinstance(success, str) else success()


def outcome(work: Callable[[], str]) -> dict[str, Any]:
    """Return what the page is to show once a form has been sent."""
    try:
        said = work()
    except Dialog as dialog:
        return {"dialog": render("dialog", dialog=dialog)}
    except ConationError as error:
        cause = capitalised(without_places(_cause(error)).strip())
        return {"error": cause + "." * (cause[-1:] not in ".?"), "field": getattr(error, "field", "")}
    return {"said": said, "waits": said == WAITING}
