"""Opening a store in order to run its agent."""

from __future__ import annotations

from collections.abc import Callable
from datetime import tzinfo
from os import PathLike

from conation.language.program import Program
from conation.persistence.archiving import Archivist
from conation.persistence.checkpointer import Checkpointer, loaded
from conation.persistence.format import Keeper, StoreError
from conation.persistence.records import Records
from conation.persistence.sqlite import Store
from conation.persistence.upgrade import upgrade
from conation.policy import rules
from conation.runtime.runtime import Runtime
from conation.state.clock import Clock
from conation.state.state import State
from conation.state.zones import name_of


def opened(
    path: str | PathLike[str] | Keeper,
    program: Program | None,
    clock: Clock | None,
    zone: tzinfo | None,
    new: Callable[[Program], Runtime],
    configure: Callable[[State], None],
) -> Checkpointer:
    """Return the agent in a store, or a `new` one if there is none. What it does here is saved whole or not at all.

    A stored agent first finds its calls in doubt, and then takes its inbox, the deadlines that have passed, and any
    change of program.
    """
    store = Store(path, as_runner=True, may_create=program is not None) if isinstance(path, str | PathLike) else path
    try:
        records, posted = store.read()
        if records:
            kept, archivist = loaded(store, records, clock, program)
            configure(kept.state)
        elif program:
            kept = Records(new(program), [program])
            archivist = Archivist(kept.state, store, {})
        else:
            raise StoreError(f"{store.name} holds no agent yet")
        runtime, programs, checkpointer = kept.runtime, kept.codec.programs, Checkpointer(store, kept, archivist)
        runtime.executor.recover(is_shared=not isinstance(store, Store))
        checkpointer.take(posted)
        runtime.catch_up(with_schedules=False)
        if records and len(programs) > sum(kind == "program" for kind, _, _ in records):
            upgrade(runtime, programs[:-1])
            configure(kept.state)
        if zone is not None and name_of(zone) != name_of(runtime.state.zone):
            runtime.set_zone(zone)
            runtime.state.note("upgraded", f"Its time zone is now {name_of(zone) or zone}.")
        rules.report_traps(runtime.state)
        checkpointer.save(whole=not records)
        return checkpointer
    except BaseException:
        store.close()
        raise
