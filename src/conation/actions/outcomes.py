"""What a call gave, in the forms in which it is kept."""

from __future__ import annotations

from typing import NamedTuple

from conation.actions.action import described
from conation.actions.bulk import clipped
from conation.actions.deeds import Deed
from conation.actions.values import masked, without_secrets
from conation.logic.spelling import MASK
from conation.logic.terms import Struct, Term, rewrite


class Outcome(NamedTuple):
    result: Term | None = None
    """What rules and plans see, as a portable term."""
    words: str = ""
    reply: Term | None = None
    """What its caller gets, as a portable term."""

    def without_secrets(self, deed: Deed) -> Outcome:
        """Return it without its own secrets, or any of its call's that it repeats."""
        result = None if self.result is None else _redacted(masked(self.result), deed)
        return Outcome(result, self.words, None if self.reply is None else _redacted(without_secrets(self.reply), deed))


def in_words(deed: Deed, result: object) -> str:
    return "" if result is None else clipped(deed.redacted(described(result)))


def _redacted(term: Term, deed: Deed) -> Term:
    if not deed.secrets:
        return term
    return rewrite(
        term,
        lambda leaf: deed.redacted(leaf) if type(leaf) is str else MASK if str(leaf) in deed.secrets else leaf,
        Struct,
    )
