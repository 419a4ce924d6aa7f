"""Catching a name that was given a capital letter by mistake, and so became a variable."""

from __future__ import annotations

from conation.logic.errors import Failure
from conation.logic.terms import Atom, Term, Var, bare, substitute, variables


def check_no_variables(term: Term, what: str) -> None:
    """Raise a Failure, with the spelling that was probably meant, if a term has a variable not starting with `_`."""
    if named := [var for var in variables(term) if not var.name.startswith("_")]:
        as_name = substitute(bare(term), {var: Atom(var.name[0].lower() + var.name[1:]) for var in named})
        as_text = substitute(bare(term), {var: var.name for var in named})
        as_any = substitute(bare(term), {var: Var() for var in named})
        cause = f"{what} cannot have the variable {named[0]}, which would stand for anything"
        raise Failure(
            "wrong_arguments", f"{cause}; did you mean `{as_name}` or `{as_text}`? For anything, write `{as_any}`"
        )
