"""One agent as its doors reach it: each input and each look happens at the present time, and one at a time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from conation.logic.errors import ConationError
from conation.runtime.runtime import Runtime
from conation.scheduling.transactions import Keeper, Transactions

T = TypeVar("T")


class Handle:
    __slots__ = ("keeper", "runtime", "transactions")

    def __init__(self, runtime: Runtime, keeper: Keeper | None = None) -> None:
        self.runtime, self.keeper = runtime, keeper
        self.share(Transactions())

    def share(self, transactions: Transactions) -> None:
        """From now on, take turns at this lock."""
        self.transactions, state = transactions, self.runtime.state
        transactions.notices += state.notices
        state.notices = transactions.notices
        if self.keeper is not None:
            transactions.stores.append(self.keeper)

    def close(self) -> None:
        """Close its store, if it has one. A forked child leaves that to its parent."""
        if (keeper := self.keeper) is not None and keeper in self.transactions.stores:
            with suppress(ConationError):
                keeper.check_process()
                self.transactions.read(self.transactions.release, keeper)

    def change(self, work: Callable[..., T], *args: Any) -> T:
        """Call `work(runtime, *args)`, after the inbox and the deadlines. It is on disk when this returns."""
        if self.keeper is not None:
            self.keeper.check()
        return self.transactions.change(self._changed, work, args, self.transactions.is_inside)

    def _changed(self, work: Callable[..., T], args: tuple[Any, ...], is_in_step: bool) -> T:
        runtime = self.runtime
        try:
            if is_in_step:
                return work(runtime, *args)
            if self.keeper is not None:
                self.keeper.poll()
            runtime.catch_up()
            result = work(runtime, *args)
            runtime.review()
            return result
        finally:
            runtime.wake()

    def look(self, work: Callable[..., T], *args: Any) -> T:
        """Call `work(runtime, *args)`, which changes nothing. An agent that has stopped is shown as it was left."""
        keeper, transactions = self.keeper, self.transactions
        if keeper is not None:
            keeper.check_process()
        found = transactions.read(self._looked, work, args, transactions.is_inside)
        return found[0] if found else self.change(work, *args)

    def _looked(self, work: Callable[..., T], args: tuple[Any, ...], is_in_step: bool) -> tuple[T] | None:
        """None if the agent must first be brought up to now."""
        keeper = self.keeper
        may_change = not (is_in_step or self.transactions.fault or (keeper and keeper.fault))
        if may_change and (self.runtime.is_behind() or (keeper and keeper.has_post())):
            return None
        return (work(self.runtime, *args),)
