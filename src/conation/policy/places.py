"""Noting where the paths of a call lead, for the rules that will ask when the links may have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from conation.actions.paths import fixed_folder, is_path, normal, targets
from conation.language.survey import arguments_read
from conation.language.syntax import name_of
from conation.language.traps import Reading
from conation.logic.beliefs import Table
from conation.logic.terms import Term, parts, subterms
from conation.lookahead.reach import ANY
from conation.policy.links import Links
from conation.state.calls import Call
from conation.state.table import changed


def with_places(call: Call, links: Links, beliefs: Mapping[str, Table]) -> Call:
    """Return a call with where its paths and the rules' folders lead now, beside where they have led before."""
    if not (call.is_counted and links.followed):
        return call
    values: list[Term] = []
    for pattern, read in (*links.followed.get(call.deed.name, ()), *links.followed.get(ANY, ())):
        values += *_read(call.seen_by(pattern), pattern), *_folders(read.folders), *_believed_links(read, beliefs)
    places = dict(call.places)
    for path in {str(one) for one in subterms(*values) if isinstance(one, str) and is_path(one)}:
        places[path] = tuple(sorted({*targets(path), *places.get(path, ())}))
    return changed(call, places=tuple(sorted(places.items())))


def _folders(terms: Iterable[Term]) -> set[str]:
    """The absolute folders that some terms name, each as it is or as a glob."""
    paths = [one for one in terms if isinstance(one, str) and is_path(one) and os.path.isabs(one)]
    return {folder for path in paths for folder in (path, fixed_folder(path)) if folder and "*" not in folder}


def _believed_links(read: Reading, beliefs: Mapping[str, Table]) -> list[str]:
    """The folders in the lists of facts that a rule goes through. Of these, only those with a link are noted."""
    if not read.has_variable_folder:
        return []
    facts = (row for key in read.listed if key in beliefs for row in beliefs[key].rows)
    return [one for one in _folders(term for row in facts for term in subterms(*row)) if targets(one) != (normal(one),)]


def _read(seen: Term, pattern: Term) -> Iterator[Term]:
    """The arguments of a call that a pattern names."""
    if (read := arguments_read(pattern)) is None:
        yield seen
        return
    _, args, annots = parts(seen)
    yield from (arg for at, arg in enumerate(args) if at in read)
    yield from (annot for annot in annots if name_of(annot) in read)
