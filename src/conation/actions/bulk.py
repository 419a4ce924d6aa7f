"""What is kept of large values, once nothing needs them whole."""

from __future__ import annotations

from collections.abc import Container
from itertools import accumulate

from conation.actions.deeds import shortened
from conation.logic.terms import Struct, Term, is_literal, parts, subterms

LARGEST_KEPT = 10_000
"""In characters, where any other part of a value counts as five."""


def is_bulky(term: Term) -> bool:
    sizes = (len(part) if isinstance(part, str) else 5 for part in subterms(term))
    return any(size > LARGEST_KEPT for size in accumulate(sizes))


def abridged(term: Term, but: Container[int | str] = ()) -> Term:
    """Return a literal with its large arguments cut short, but for those of some positions or names."""
    if type(term) is not Struct or not (is_literal(term) and is_bulky(term)):
        return term
    name, args, annots = parts(term)
    named = [one.name if isinstance(one, Struct) else "" for one in annots]
    whole = {at for at in range(len(args) + len(annots)) if at in but or (at < len(named) and named[at] in but)}
    annots = tuple(
        [
            Struct(one.name, tuple(map(_cut, one.args))) if isinstance(one, Struct) and at not in whole else one
            for at, one in enumerate(annots)
        ]
    )
    return Struct(name, tuple([arg if at in whole else _cut(arg) for at, arg in enumerate(args)]), annots)


def _cut(value: Term) -> Term:
    return value if not is_bulky(value) else shortened(value) if isinstance(value, str) else "..."


def clipped(text: str) -> str:
    """Return a long text without its middle."""
    half = LARGEST_KEPT // 2
    return text if len(text) <= LARGEST_KEPT else f"{text[:half]}...{text[-half:]}"
