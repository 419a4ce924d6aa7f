"""The agent behind the page. `serve` runs it if it has the actions to, and otherwise reaches it through its store."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from conation import Agent, AlreadyRunning, ConationError, connect
from conation.api.door import handle_of
from conation.interfaces.hosting import hosted
from conation.interfaces.terminal import action_names, actions_in, say
from conation.persistence import claims

_POLL = 0.1


class Host:
    agent: Agent

    def __init__(self, actions: Path | None, store: Path | None, **options: Any) -> None:
        """The options are those of `hosted`."""
        self.store, self.options, self.has_actions = store, options, actions is not None
        self.functions = actions_in(actions)
        self.names = action_names(self.functions)
        self.faults: list[ConationError] = []
        self._runner: threading.Thread | None = None
        self._holdings = ExitStack()
        self._is_closing = False

    def open(self, file: Path | None) -> None:
        store, options = self.store, self.options
        if options["member"] is not None and not self.has_actions:
            self.agent = hosted(file, (), None, **options)
            say(f"Joining {self.agent.name}, which is run by its fleet's workers.")
            return
        if store is not None and not self.has_actions and (needed := claims.equipment(store)):
            say(f"Joining the agent in {store}. It is run by whoever has its actions: {', '.join(sorted(needed))}.")
            self._join(store)
            return
        try:
            self._run(file)
        except AlreadyRunning:
            assert store is not None
            say(f"Joining the agent that is running on {store}, with the program and actions that it has.")
            self._join(store)

    def _switch(self, agent: Agent, holdings: ExitStack) -> None:
        """Requests go to the new agent before the old one is closed."""
        self.agent, self._holdings, old = agent, holdings, self._holdings
        self._runner = None
        old.close()

    def _join(self, store: Path) -> None:
        if self.options["notices"].urls:
            say("Notices are sent by the process that runs the agent, so give --notify to that.", fg="yellow")
        holdings = ExitStack()
        self._switch(holdings.enter_context(connect(store, wait=False)), holdings)

    def _run(self, file: Path | None) -> None:
        def run() -> None:
            try:
                agent.run(math.inf)
            except ConationError as error:
                self.faults.append(error)

        with ExitStack() as holdings:
            agent = holdings.enter_context(hosted(file, self.functions, self.store, **self.options))
            agent.verify()
            if self.store is None and self.options["member"] is None:
                handle_of(agent).runtime.state.calls.keeps_all = True
            if self.store is not None:
                holdings.enter_context(claims.standing_in(self.store))
            (runner := threading.Thread(target=run, daemon=True)).start()
            holdings.callback(runner.join)
            holdings.callback(agent.stop)
            self._switch(agent, holdings.pop_all())
            self._runner = runner

    def watch(self, stop: Callable[[], None]) -> None:
        """Until it is closed, give the agent up to a process with more actions, and take it when that has gone.

        If its own run ends, call `stop`.
        """
        store = self.store
        try:
            while not self._is_closing and (self._runner is None or self._runner.is_alive()):
                if store is not None and self._runner is not None:
                    if (theirs := claims.claimed(store)) is not None and theirs >= self.names:
                        say("Another process, which has the actions, now runs the agent.", dim=True)
                        self._join(store)
                elif (
                    store is not None and self.names and claims.is_free(store) and self.names >= claims.equipment(store)
                ):
                    with suppress(AlreadyRunning):
                        self._run(None)
                time.sleep(_POLL)
        except ConationError as error:
            self.faults.append(error)
        finally:
            self._holdings.close()
            stop()

    def close(self) -> None:
        """Have `watch` stop the agent, close it, and return. A signal handler may call this."""
        self._is_closing = True
