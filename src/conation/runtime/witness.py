"""An agent as a witness of what others do, and the norms that it comes to propose."""

from __future__ import annotations

from conation.execution.machine import Machine
from conation.language.syntax import Norm
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import FROM_SELF, SELF, Atom, Struct, Terms, bare, is_ground, parts
from conation.norms import recognition
from conation.norms.customs import customs
from conation.norms.recognition import Proposal
from conation.policy import rules
from conation.policy.gate import Gate
from conation.state.norms import Episode
from conation.state.state import State

MAX_EPISODES = 5000
"""How many, the latest, are kept."""
EVERY = 100
"""After how many more episodes a program with a `+proposed` or `+custom` plan hears of new proposals."""


def observe(machine: Machine, deeds: Terms, circumstances: Terms, is_sanctioned: bool) -> None:
    """Keep an episode, and every so often tell a `+proposed` or `+custom` plan of any new proposals."""
    state = machine.state
    for term in deeds + circumstances:
        if parts(term) and not is_ground(term):
            raise Failure("wrong_arguments", f"cannot observe {term}: give each variable a value")
    episodes = state.episodes
    new = episodes.put(
        Episode(episodes.next_id(), tuple(map(bare, deeds)), tuple(map(bare, circumstances)), is_sanctioned)
    )
    if len(episodes.rows) > MAX_EPISODES:
        episodes.delete(next(iter(episodes.rows)))
    heard = [name for name in ("proposed", "custom") if machine.plans("+", f"{name}/2")] if new.id % EVERY == 0 else ()
    for proposal in proposals(state) if heard else ():
        if (event := "custom" if proposal.is_custom else "proposed") in heard and not state.journal.last(proposal.name):
            state.note("proposed", f"Proposes the norm {proposal.name}: {proposal}.", proposal.name, norm=proposal.text)
            machine.post("+", (event, (Atom(proposal.name), proposal.text), FROM_SELF))


def proposals(state: State) -> list[Proposal]:
    """Those that are not in force already."""
    episodes = state.episodes
    if Proposal not in episodes.notes:
        seen = list(episodes)
        has_sanctions = any(episode.is_sanctioned for episode in seen)
        episodes.notes[Proposal] = recognition.proposals(seen) if has_sanctions else customs(seen)
    return [one for one in episodes.notes[Proposal] if not state.norms.has(Struct("named", (one.name,)))]


def accept(gate: Gate, name: str) -> None:
    """Enact a proposal. It may be one that was proposed earlier, and that later episodes have refined."""
    state = gate.state
    texts = {proposal.name: proposal.text for proposal in proposals(state)}
    for entry in list(state.journal.ever(name))[::-1]:
        if entry.kind == "proposed":
            texts[name] = entry.to_dict()["norm"]
    if name not in texts:
        raise Failure("wrong_arguments", f"it has not proposed a norm `{name}`{suggestion(name, texts)}")
    rules.enact(gate, state.program.read(Norm, texts[name]), SELF)
