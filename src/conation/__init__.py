"""An engine for agents that decide what to take on, keep to rules, ask when they should, and can say why."""

from importlib import import_module
from typing import TYPE_CHECKING

from conation.actions.action import action_key
from conation.actions.doubts import InDoubt
from conation.actions.marking import action
from conation.api.agent import Agent
from conation.api.connecting import connect
from conation.api.explanations import Explanation, Forecast
from conation.api.guarding import Conversation
from conation.api.verdict import Verdict
from conation.api.views import (
    Booking,
    Call,
    Goal,
    Learnt,
    Movement,
    NormInstance,
    Remark,
    Resource,
    Schedule,
)
from conation.execution.stdlib.custom import function, internal_action
from conation.language.character import Character
from conation.language.program import Program
from conation.logic.errors import AlreadyRunning, ConationError
from conation.motives.extension import Extension
from conation.motives.theory import Theory
from conation.policy.audit import Finding, audit
from conation.society.environment import Environment, Violation
from conation.society.society import Society
from conation.state.clock import VirtualClock
from conation.state.journal import Entry
from conation.state.questions import Question

__all__ = [
    "Agent",
    "AlreadyRunning",
    "Booking",
    "Call",
    "Character",
    "ConationError",
    "Conversation",
    "Entry",
    "Environment",
    "Explanation",
    "Extension",
    "Finding",
    "Fleet",
    "Forecast",
    "Goal",
    "InDoubt",
    "Learnt",
    "Movement",
    "NormInstance",
    "Program",
    "Question",
    "Remark",
    "Resource",
    "Schedule",
    "Society",
    "Theory",
    "Verdict",
    "Violation",
    "VirtualClock",
    "action",
    "action_key",
    "audit",
    "connect",
    "function",
    "internal_action",
]

_LATER = {"Cluster": "conation.society.cluster", "Fleet": "conation.fleet.fleet", "MesaAgent": "conation.society.mesa"}

if TYPE_CHECKING:
    from conation.fleet.fleet import Fleet as Fleet
    from conation.society.cluster import Cluster as Cluster
    from conation.society.mesa import MesaAgent as MesaAgent
else:

    def __getattr__(name: str) -> object:
        """The names that need an extra or a database are imported when they are first used."""
        if name not in _LATER:
            raise AttributeError(f"module 'conation' has no attribute {name!r}")
        return getattr(import_module(_LATER[name]), name)
