"""The Python values of the open calls, and which of the calls that wait are equal."""

from __future__ import annotations

from conation.actions.action import Action, Invocation, named_form
from conation.actions.values import comparable
from conation.logic.errors import Failure
from conation.logic.spelling import MASK
from conation.logic.terms import Term
from conation.state.calls import Call, Calls


class Invocations:
    """A cache over the table of calls. After a restart, each is made again from its row's arguments."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._bound: dict[int, Invocation] = {}
        self._alike: dict[Term, dict[int, None]] = {}
        self._forms: dict[int, set[Term]] = {}
        """For each call in `_alike`, its keys there."""
        self._unfiled: dict[str, dict[int, None]] = {}
        """By action, the calls that wait and are not yet in `_alike`."""

    def keep(self, id: int, invocation: Invocation) -> None:
        self._bound[id] = invocation

    def to_start(self, call: Call, action: Action) -> Invocation:
        """Return a call's invocation, or raise a Failure if the action can no longer be given its arguments."""
        try:
            invocation = self._of(call, action)
            if call.has_secrets and invocation.deed.by_name.count(MASK) < call.deed.by_name.count(MASK):
                raise Failure("wrong_arguments", f"it has a secret that the action {action} no longer takes as one")
        except Failure as error:
            raise Failure(error.kind, f"{call.deed.by_name} cannot be made as it was shown: {error}") from None
        return invocation

    def _of(self, call: Call, action: Action) -> Invocation:
        invocation = self._bound.get(call.id)
        if invocation is None or invocation.action is not action:
            invocation = action.bind({**call.arguments, **call.generated})
            if invocation.objects < call.objects:
                cause = "its arguments were Python objects, which only exact type hints can rebuild after a restart"
                raise Failure("wrong_arguments", cause)
            invocation.arguments = dict(call.arguments)
            if self._unfile(call.id):
                self.wait(call)
            self._bound[call.id] = invocation
        return invocation

    def wait(self, call: Call) -> None:
        """From now until it ends, let an equal call find this one."""
        self._unfiled.setdefault(call.deed.name, {})[call.id] = None

    def equal_to(self, invocation: Invocation) -> list[Call]:
        """Return the calls that wait and are equal to an invocation, oldest first."""
        for id in self._unfiled.pop(invocation.action.name, ()):
            self._forms[id] = self._likeness(self._calls[id], invocation.action)
            for form in self._forms[id]:
                self._alike.setdefault(form, {})[id] = None
        if not self._alike:
            return []
        return [
            self._calls[id] for id in sorted({id for form in invocation.likeness for id in self._alike.get(form, ())})
        ]

    def _likeness(self, call: Call, action: Action) -> set[Term]:
        """A call whose action has changed too much to make it may still have happened, and be given again."""
        try:
            return self._of(call, action).likeness
        except Failure:
            return {comparable(named_form(action.restated(call.deed, call.counted_as).term))} if call.doubt else set()

    def forget(self, call: Call) -> None:
        if self._alike or self._unfiled:
            self._unfile(call.id)
            self._unfiled.get(call.deed.name, {}).pop(call.id, None)
        self._bound.pop(call.id, None)

    def _unfile(self, id: int) -> bool:
        filed = self._forms.pop(id, ())
        for form in filed:
            del self._alike[form][id]
            if not self._alike[form]:
                del self._alike[form]
        return bool(filed)
