"""The journal: each decision with its reason, written down when it is made."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from conation.logic.terms import Terms, is_literal, parts
from conation.state.chronicle import Filings, Lasting
from conation.state.table import Keys, Row, frozen

_ABOUT_CALLS = ("performed", "refused", "retried", "asked", "error", "warning", "upgraded")
"""The kinds of entry that may have a call as a subject, and quote it."""
_ERRORS_OF_CALLS = ("action_failed", "declined", "forbidden", "in_doubt")
FAILURES = "[failures]"
"""The key of the entries about a plan that a call has made fail, which quote that call."""


@frozen
class Entry(Lasting):
    """One decision or event. It prints as a sentence."""

    time: float
    kind: str
    text: str
    subjects: Terms = ()
    """The goals, deeds and names of norms that it is about."""
    details: str = "{}"
    """Its figures, as a JSON object."""
    goal: int = 0
    """The id of the goal whose own it is. Several may have the same text."""

    def groups(self) -> Keys:
        return self.subjects

    def filings(self) -> Filings:
        filings: Filings = [(subject, 0) for subject in self.subjects]
        if self.kind in _ABOUT_CALLS:
            about = "refused" if self.kind == "refused" else "call"
            filings += [((about, parts(one)[0]), self.time) for one in self.subjects if is_literal(one)]
        if self.kind in ("error", "way failed") and self.to_dict().get("error") in _ERRORS_OF_CALLS:
            filings.append((FAILURES, self.time))
        if self.kind in ("answered", "withdrawn"):
            filings.append((("question", self.to_dict().get("question", 0)), self.time))
        return filings

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        time = datetime.fromtimestamp(self.time, UTC).isoformat()
        subjects = [str(subject) for subject in self.subjects]
        return {"time": time, "kind": self.kind, "text": self.text, "subjects": subjects, **json.loads(self.details)}

    def __str__(self) -> str:
        return self.text


@frozen
class Recipient(Row):
    """Someone who is sent notices of the journal's entries."""

    digest: str
    """That of the address, which may hold a password and so is not kept."""
    told: int
    """The last entry that need not be sent any more."""

    def groups(self) -> Keys:
        return (self.digest,)
