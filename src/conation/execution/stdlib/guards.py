"""Tests of paths, addresses and texts. Each fails with an error on what it cannot judge.

In a ban, each holds if it would for any reading of its argument. Elsewhere it holds only if it would for all.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape
from ipaddress import ip_address
from itertools import product
from typing import Any

from conation.actions.deeds import shortened
from conation.actions.paths import Leads, fixed_folder, is_path, normal, targets
from conation.execution.stdlib.register import bans, internal, text_of
from conation.judging.judge import Judge
from conation.logic.arithmetic import is_calculated
from conation.logic.builtins import Answers
from conation.logic.errors import Failure
from conation.logic.names import plainly
from conation.logic.scope import VOLATILE, Scope
from conation.logic.spelling import spell, visible
from conation.logic.terms import Term, Var, is_ground

_STEPS_PER_FOLDER = 3
_NOW: Leads = {}
_HOST = r"(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(rf"[A-Za-z][A-Za-z0-9+.-]*://([\w.~%!$&'*+=:-]*@)?{_HOST}(:[0-9]*)?([/?#][^\s\\]*)?")
_MAIL = re.compile(rf"((?i:mailto):)?[\w.#$&'*+/=^`{{|}}~-]+@{_HOST}")
_NOT_GLOBS = {
    r"^~": "write `*` for the home folder",
    r"\{.*,.*\}": "give each choice a `.glob` of its own, joined by `|`",
    r"./$": "for what is in a folder, end it with `/*`",
    r"^\./|/\.\.?/": "paths are normalised, so leave out `.` and `..`",
}
_ENDS_IN_NUMBER = re.compile(r"(.*\.)?([0-9]+|0x[0-9a-f]*)")


def _unjudgeable(term: Term, cause: str) -> Failure:
    return Failure("wrong_arguments", f"{shortened(spell(term))} {cause}")


def _is_written(term: Term) -> bool:
    return is_ground(term) and not is_calculated(term)


def _path(term: Term) -> str:
    if not is_path(path := text_of(term)):
        raise _unjudgeable(term, "is not a path")
    return path


def _absolute(term: Term) -> str:
    if not os.path.isabs(path := _path(term)):
        raise _unjudgeable(term, "is not an absolute path")
    return path


def _places(leads: Leads, path: str) -> Collection[str]:
    if not (found := leads.get(path) or targets(path)):
        raise _unjudgeable(path, "is a path that cannot be followed")
    return found


def _moments(scope: Scope, path: str) -> list[Leads]:
    """Where paths led at each earlier call that had this one; and now, unless only such a call can have given it."""
    if not isinstance(scope, Judge):
        scope.note(VOLATILE)
        return [_NOW]
    then, written = scope.led.get(path, []), scope.written[0]
    if type(written) is Var and written in scope.reading.recalled:
        return then or [_NOW]
    scope.note(VOLATILE)
    if not then:
        scope.budget.spend(_STEPS_PER_FOLDER * (1 + path.count(os.sep)))
    return [*then, _NOW]


def _loosely(path: str) -> str:
    return normal(plainly(path).strip())


def _is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _check_within(path: Term, folder: Term) -> None:
    if _is_written(folder) and "*" in _absolute(folder):
        raise _unjudgeable(folder, "has a wildcard; name the folder alone, or use `.glob`")


@internal(".within", check=_check_within)
def _within(scope: Scope, path: Term, folder: Term) -> Answers:
    path, folder = _absolute(path), _absolute(folder)
    moments = _moments(scope, path)
    if isinstance(scope, Judge) and type(scope.written[1]) is Var:
        moments = [*moments, *scope.led.get(folder, ())]
    pairs = [(_places(leads, path), _places(leads, folder)) for leads in moments]
    if not bans(scope):
        return all(_is_inside(one, other) for paths, folders in pairs for one, other in product(paths, folders))
    loose = [(set(map(_loosely, (path, *paths))), set(map(_loosely, (folder, *folders)))) for paths, folders in pairs]
    return any(_is_inside(one, other) for paths, folders in loose for one, other in product(paths, folders))


def _check_glob(path: Term, pattern: Term) -> None:
    for fault, advice in _NOT_GLOBS.items() if _is_written(pattern) else ():
        if re.search(fault, text_of(pattern)):
            raise _unjudgeable(pattern, f"would match no path; {advice}")


def _spellings(leads: Leads, pattern: str, folder: str) -> list[str]:
    """A glob, and the same through the links in a folder that it begins with."""
    if not (os.path.isabs(folder) and is_path(folder)):
        return [pattern]
    return [pattern, *(escape(place).rstrip("/") + pattern[len(folder) :] for place in _places(leads, folder))]


def _may_match(leads: Leads, path: str, pattern: str) -> bool:
    plain = plainly(pattern)
    patterns = [*map(plainly, _spellings(leads, pattern, fixed_folder(pattern))), f"*/{plain}"]
    if "*" not in plain:
        patterns += [f"{one}/*" for one in patterns]
    forms = {_loosely(form) for form in (path, *_places(leads, path))}
    return any(fnmatchcase(form, one) for form in forms for one in patterns)


def _stays_matching(leads: Leads, path: str, pattern: str) -> bool:
    """A link at the very file that a pattern names is not followed for the pattern."""
    patterns = _spellings(leads, pattern, fixed_folder(f"{pattern}*"))
    return all(any(fnmatchcase(place, one) for one in patterns) for place in _places(leads, path))


@internal(".glob", check=_check_glob)
def _glob(scope: Scope, path: Term, pattern: Term) -> Answers:
    """Where it allows, a relative path is matched as text, since the tool may start from any folder."""
    path, pattern = _path(path), text_of(pattern)
    if not bans(scope):
        if not fnmatchcase(normal(path), pattern):
            return False
        return not os.path.isabs(path) or all(_stays_matching(leads, path, pattern) for leads in _moments(scope, path))
    if os.path.isabs(plainly(pattern)):
        _absolute(path)
    return any(_may_match(leads, path, pattern) for leads in _moments(scope, path))


def _host_name(host: str, loosely: bool) -> str:
    """A ban knows a host in any Unicode form, and as DNS spells it."""
    if host.startswith("["):
        with suppress(ValueError):
            address: Any = ip_address(host[1:-1])
            return str((loosely and getattr(address, "ipv4_mapped", None)) or address)
    if loosely:
        with suppress(UnicodeError):
            host = plainly(host).encode("idna").decode()
    return host.encode(errors="replace").lower().decode().removesuffix(".")


def _check_host(address: Term, host: Term) -> None:
    if isinstance(host, str) and not re.fullmatch(_HOST, host):
        raise _unjudgeable(host, 'is not a host; write one whole name, such as "ours.example"')


@internal(".host", check=_check_host)
def _host(scope: Scope, address: Term, host: Term) -> Answers:
    written = text_of(address)
    if not (written.isprintable() and (found := _URL.fullmatch(written) or _MAIL.fullmatch(written))):
        raise _unjudgeable(address, "is not one URL or mail address")
    name = _host_name(found["host"], bans(scope))
    if _ENDS_IN_NUMBER.fullmatch(name):
        try:
            ip_address(name)
        except ValueError:
            raise _unjudgeable(address, "has a host that is an unusual way to write a number") from None
    if not isinstance(host, Var):
        return name == _host_name(text_of(host), bans(scope))
    names = [name]
    with suppress(UnicodeError):
        names += [name.encode().decode("idna")] * bans(scope)
    return [(address, one) for one in dict.fromkeys(names)]


@lru_cache(maxsize=256)
def linear_regex(pattern: str, loosely: bool = False) -> Any:
    """Return a regular expression that takes time in proportion to the text.

    A loose one's dot takes a line feed, and it ignores case unless it has a class of characters, such as `[A-Z]`.
    """
    import re2

    options = re2.Options()
    options.log_errors, options.dot_nl = False, loosely
    options.case_sensitive = not loosely or bool(re.search(r"\[|\\[pP]", pattern))
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise _unjudgeable(pattern, f"is not a regular expression that RE2 takes: {cause}") from None


def _check_matches(text: Term, pattern: Term) -> None:
    if isinstance(pattern, str) and re.search("[\0-\b]", pattern):
        raise Failure("wrong_arguments", f"`{visible(pattern)}` has a control character; write each backslash twice")
    if _is_written(pattern):
        linear_regex(text_of(pattern))


@internal(".matches", check=_check_matches)
def _matches(scope: Scope, text: Term, pattern: Term) -> Answers:
    """A ban looks for it anywhere in the text. Elsewhere the whole text must match."""
    written, regex = text_of(text), linear_regex(text_of(pattern), bans(scope))
    try:
        if bans(scope):
            return any(regex.search(form) for form in (written, plainly(written).strip()))
        return regex.fullmatch(written) is not None
    except UnicodeError:
        raise _unjudgeable(text, "is not Unicode text") from None
