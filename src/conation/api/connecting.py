"""`conation.connect`, which loads the store's code only when it is called."""

from __future__ import annotations

from os import PathLike

from conation.api.agent import Agent


def connect(store: str | PathLike[str], *, wait: bool = True) -> Agent:
    """Reach a stored agent, whether or not another process is running it.

    What comes back shows the agent as it was last saved, and takes its inputs, which go through an inbox in the
    file. It cannot run, or perform actions. Without `wait`, a large store is read again in the background, and
    until that is done it shows the earlier state.
    """
    from conation.api.connection import Connection

    return Connection(store, wait)
