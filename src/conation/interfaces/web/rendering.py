"""The templates, and how they write numbers, times and errors."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime
from hashlib import blake2b
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from conation.actions import kinds
from conation.actions.bulk import clipped
from conation.actions.wording import capitalised, value_in_words
from conation.logic.spelling import spell, text, visible
from conation.logic.terms import bare, predicate

_PLACES = re.compile(
    r"""(?m)(^|(?<=: ))\S+:\d+:\d+: (warning: )?| at \S[^\n"]*\.py:\d+| at \S+\.asl:\d+:\d+|\n  (in plan|for) .*"""
)
_LONGEST_END = 150


def figure(number: Any) -> str:
    return f"{float(number):,.9f}".rstrip("0").rstrip(".")


def day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def when(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%H:%M}"


def without_places(sentence: str) -> str:
    """Return an error without where in the program or its Python it arose."""
    return _PLACES.sub("", sentence)


def without_middle(sentence: str) -> str:
    return (
        sentence if len(sentence) < 2 * _LONGEST_END + 50 else f"{sentence[:_LONGEST_END]} … {sentence[-_LONGEST_END:]}"
    )


def digest(*things: object) -> str:
    """Return a short text that changes when some things do."""
    return blake2b(ascii(things).encode(), digest_size=6).hexdigest()


def menu(values: Iterable[str]) -> dict[str, str]:
    """Return some values to choose from, each as its own label."""
    return {value: value for value in values}


def _shown(value: object) -> object:
    """No text can hide or reorder what is around it."""
    return visible(value) if type(value) is str else value


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
    finalize=_shown,
)
_FILTERS = (
    menu,
    figure,
    day,
    when,
    without_places,
    without_middle,
    digest,
    capitalised,
    clipped,
    spell,
    text,
    bare,
    predicate,
    value_in_words,
    kinds.choices,
)
templates.filters.update({one.__name__: one for one in _FILTERS})


def render(template: str, /, **values: object) -> str:
    return templates.get_template(f"{template}.html").render(values)
