"""A copy of an agent that deliberates and does nothing else."""

from __future__ import annotations

from conation.agent.cycle import Cycle
from conation.agent.records import KINDS
from conation.execution import portable, waiting
from conation.state.codec import Codec
from conation.state.log import DELIBERATION
from conation.state.state import State


def imagined(cycle: Cycle) -> Cycle:
    """It shares the beliefs until it changes them, and the rows of the other tables, which never change."""
    state = State(cycle.state.beliefs.tables, cycle.state.library.lent())
    copy = Cycle(cycle.blueprint, cycle.name, cycle.clock, cycle.seed, lambda text: None, state)
    copy.imagine()
    copy.character, copy.mind.last_intention = cycle.character, cycle.mind.last_intention
    copy.draws, copy.count, copy.lore = cycle.draws, cycle.count, dict(cycle.lore)
    copy.actions.update(cycle.actions)
    for table, original in zip(state.tables().values(), cycle.state.tables().values(), strict=True):
        table.fill_from(original)
    for reader, reads in cycle.state.log.reads.items():
        state.log.watch(reader, reads)
    state.log.stale.update(dict.fromkeys([*cycle.state.log.stale, DELIBERATION]))
    copy.guard(cycle.history.names if "history" in vars(cycle) else ())
    mind, codec = copy.mind, Codec(KINDS, [cycle.program])
    for one in codec.decode(codec.encode(list(map(portable.described, cycle.mind.intentions.values())))):
        mind.intentions[one[0]] = it = portable.rebuilt(*one)
        if it.wait and it.wait.kind == "event":
            waiting.listen(mind, it)
    return copy
