"""Noting where the paths of a call lead, for the rules that will ask when the links may have changed."""

from __future__ import annotations

from collections.abc import Iterator

from conation.actions.paths import is_path, targets
from conation.language.survey import arguments_read
from conation.language.syntax import name_of
from conation.logic.terms import Term, is_literal, parts, subterms
from conation.lookahead.reach import ANY
from conation.policy.links import Links
from conation.state.calls import Call
from conation.state.table import changed


def with_places(call: Call, links: Links) -> Call:
    """Return a call with where its paths lead now, beside where they have led before."""
    if not (call.is_counted and links.followed):
        return call
    values: list[Term] = []
    for pattern, folders in (*links.followed.get(call.deed.name, ()), *links.followed.get(ANY, ())):
        values += *_read(call.seen_by(pattern), pattern), *folders
    places = dict(call.places)
    for path in {str(one) for one in subterms(*values) if isinstance(one, str) and is_path(one)}:
        places[path] = tuple(sorted({*targets(path), *places.get(path, ())}))
    return changed(call, places=tuple(sorted(places.items())))


def _read(seen: Term, pattern: Term) -> Iterator[Term]:
    """The arguments of a call that a pattern names."""
    if not is_literal(pattern):
        yield seen
        return
    (_, args, annots), read = parts(seen), arguments_read(pattern)
    yield from (arg for at, arg in enumerate(args) if at in read)
    yield from (annot for annot in annots if name_of(annot) in read)
