"""What can be said of an action without having it. A store keeps this, for the processes that only look."""

from __future__ import annotations

from dataclasses import dataclass

from conation.logic.terms import Term

_LONGEST_SUMMARY = 120


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Term = "any"
    """As `actions.kinds` has it; for a list, that of its members."""
    is_required: bool = True
    shape: str = "value"
    """`value`, `list`, `secret`, or `other` for a model, a dict or the like."""
    may_be_missing: bool = False
    """Whether a rule may see it as `null` or `absent`."""


@dataclass(frozen=True)
class Signature:
    name: str
    summary: str = ""
    """The first sentence of its description, without the full stop."""
    arguments: tuple[Argument, ...] = ()
    returns: bool = False
    read_only: bool = False


def summary_of(description: str) -> str:
    sentence = " ".join(description.strip().partition("\n\n")[0].split()).partition(". ")[0].rstrip(".")
    return sentence if len(sentence) <= _LONGEST_SUMMARY else sentence[:_LONGEST_SUMMARY].rpartition(" ")[0] + "…"
