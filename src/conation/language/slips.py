"""Slips of the pen: a name that is one edit from another, or that has a capital letter by mistake."""

from __future__ import annotations

from collections.abc import Iterable
from os.path import commonprefix

from conation.logic.errors import Failure
from conation.logic.terms import Atom, Term, Var, bare, substitute, variables

_SHORTEST = 3
"""Shorter names are all one edit apart."""


def is_slip(written: str, meant: str) -> bool:
    """Whether two names differ only in case, or by one letter that is added, dropped, changed or swapped."""
    if written == meant or abs(len(written) - len(meant)) > 1 or written.startswith("~") != meant.startswith("~"):
        return False
    same = len(commonprefix([written.lower(), meant.lower()]))  # noqa: RUF071
    a, b = written.lower()[same:], meant.lower()[same:]
    is_swapped = a[:2] == b[1::-1] and a[2:] == b[2:]
    return max(len(written), len(meant)) >= _SHORTEST and (a[1:] in (b, b[1:]) or a == b[1:] or is_swapped)


def slip_for(written: str, names: Iterable[str]) -> str | None:
    """Return the name that was probably meant, if there is one."""
    return next((name for name in names if is_slip(written, name)), None)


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
