"""An engine for agents that decide what to take on, keep to rules, ask when they should, and can say why."""

from importlib import import_module
from typing import TYPE_CHECKING

from conation.agent.agent import Agent
from conation.agent.audit import Finding, audit
from conation.agent.clock import VirtualClock
from conation.agent.connecting import connect
from conation.agent.marking import action
from conation.agent.performing import Verdict
from conation.agent.views import Booking, Explanation, Forecast, Goal, Learnt, NormInstance, Remark, Resource
from conation.execution.actions import action_key
from conation.execution.stdlib.custom import function, internal_action
from conation.language.program import Program
from conation.logic.errors import AlreadyRunning, ConationError
from conation.motives.character import Character
from conation.motives.extension import Extension
from conation.motives.theory import Theory
from conation.society.environment import Environment, Violation
from conation.society.society import Society
from conation.state.journal import Entry
from conation.state.questions import Question

__all__ = [
    "Agent",
    "AlreadyRunning",
    "Booking",
    "Character",
    "ConationError",
    "Entry",
    "Environment",
    "Explanation",
    "Extension",
    "Finding",
    "Forecast",
    "Goal",
    "Learnt",
    "NormInstance",
    "Program",
    "Question",
    "Remark",
    "Resource",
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

_IN_EXTRAS = {"Cluster": "conation.society.cluster", "MesaAgent": "conation.society.mesa"}

if TYPE_CHECKING:
    from conation.society.cluster import Cluster as Cluster
    from conation.society.mesa import MesaAgent as MesaAgent
else:

    def __getattr__(name: str) -> object:
        """The names that need an extra are imported when they are first used."""
        if name not in _IN_EXTRAS:
            raise AttributeError(f"module 'conation' has no attribute {name!r}")
        return getattr(import_module(_IN_EXTRAS[name]), name)
