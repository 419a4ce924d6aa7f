"""Names as people and models write them. A ban goes by these forms; what allows goes by the text itself.

>>> folded("MAL\u200blory ") == folded("mallory")
True
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from conation.logic.terms import Struct, Term, Terms, is_list, rewrite, unlisted

_BLANK_LETTERS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\ufe00-\ufe0f\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
"""The characters that show nothing, though Unicode does not class them as controls or as format."""
_SPACES = re.compile(r"\s+")
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_LONGEST_KEPT = 200


def plainly(text: str) -> str:
    """Return a text in small letters and one Unicode form, with single spaces and no invisible characters."""
    if not (text.isascii() and text.isprintable()):
        text = _BLANK_LETTERS.sub("", unicodedata.normalize("NFKD", as_stored(text)))
        text = "".join([one for one in text if one.isspace() or unicodedata.category(one) not in ("Cc", "Cf")])
        text = text.casefold().replace("\u0131", "i").replace("i\u0307", "i")
        text = unicodedata.normalize("NFKC", text)
    return _SPACES.sub(" ", text.casefold())


def _folded_text(text: str) -> Term:
    text = unicodedata.normalize("NFC", plainly(text).replace(" ", ""))
    if numeral := _NUMERAL.fullmatch(text):
        return float(text) if numeral[2] else int(text)
    return text


_folded_name = lru_cache(maxsize=65_536)(_folded_text)


def folded(term: Term) -> Term:
    """Return a term that is equal for all the ways to write the names in it. `"42"` is one way to write 42."""
    if isinstance(term, str):
        return _folded_name(term) if len(term) <= _LONGEST_KEPT else _folded_text(term)
    if type(term) is Struct:
        return rewrite(term, folded, Struct)
    return term


def folded_key(values: Sequence[Term]) -> Terms:
    """Return what a ban files some values under. All that have a structure, which may hold any name, share `()`."""
    return () if Struct in map(type, values) else tuple(map(folded, values))


def is_alike(a: Term, b: Term) -> bool:
    """Whether a ban on one name or number catches the other. It also catches a list that has the name in it."""
    if type(a) is Struct:
        a, b = b, a
    if type(b) is not Struct:
        return folded(a) == folded(b)
    return is_list(b) and folded(a) in [folded(one) for one in unlisted(b)[0] if type(one) is not Struct]


def as_stored(text: str) -> str:
    """Return a text as JSON gives it back, in which a pair of surrogates is one character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
