"""Terms as AgentSpeak text, which reads back as the same term."""

from __future__ import annotations

import re

from conation.logic.terms import ANNOTATED, CONS, NIL, OTHERS, Atom, Struct, Term, Var, unlisted, walk

RELATIONS = ("<", "<=", ">", ">=", "==", "\\==", "=", "=..")
_INFIX = {operator: operator for operator in (*RELATIONS, "+", "-", "*", "/", "**")}
_INFIX |= {operator: f" {operator} " for operator in ("&", "|", "div", "mod", "<")}
_PREFIX = {"not": "not ", "-": "-", "+": "+"}
_NAME = re.compile(r"(\w+::)?~?(?!(not|div|mod)$)(?P<first>\.\w|[^\W\d_])(\.?\w)*")
_ESCAPES = {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}


def spell(term: Term) -> str:
    """A term's AgentSpeak spelling, with no space after commas."""
    out: list[str] = []
    todo: list[Term | tuple[str]] = [term]
    while todo:
        next_ = todo.pop()
        if isinstance(next_, tuple):
            out.append(next_[0])
        elif isinstance(term := walk(next_), Struct):
            todo += reversed(_pieces(term))
        else:
            out.append(_simple(term))
    return "".join(out)


def text(term: Term) -> str:
    """What `.print` shows: a string or an atom without quotes, anything else spelt."""
    return str(term) if isinstance(term := walk(term), str) else spell(term)


def _simple(term: int | float | str | Var) -> str:
    if isinstance(term, Atom):
        return _name(term)
    if isinstance(term, str):
        return _quoted(term, '"')
    if isinstance(term, float) and term.is_integer() and abs(term) < 1e15:
        return str(int(term))
    return repr(term)


def _name(name: str) -> str:
    plain = _NAME.fullmatch(name)
    return str(name) if plain and not plain["first"][0].isupper() else _quoted(name, "'")


def _quoted(content: str, quote: str) -> str:
    return quote + content.translate(_ESCAPES).replace(quote, "\\" + quote) + quote


def _pieces(term: Struct) -> list[Term | tuple[str]]:
    """A structure's parts, with the punctuation between them in 1-tuples."""
    name, args = term.name, term.args
    if name in (CONS, NIL.name):
        return _bracketed(*unlisted(term))
    if name in _INFIX and len(args) == 2 and not term.annots:
        return [("(",), args[0], (_INFIX[name],), args[1], (")",)]
    if name in _PREFIX and len(args) == 1 and not term.annots:
        return [("(" + _PREFIX[name],), args[0], (")",)]
    pieces: list[Term | tuple[str]] = [args[0] if name == ANNOTATED else (_name(name),)]
    if args and name != ANNOTATED:
        pieces += [("(",), *_separated(list(args)), (")",)]
    if term.annots:
        *first, last = term.annots
        if isinstance(last, Struct) and last.name == OTHERS:
            return pieces + _bracketed(first, last.args[0])
        pieces += _bracketed([*first, last], NIL)
    return pieces


def _bracketed(elements: list[Term], tail: Term) -> list[Term | tuple[str]]:
    end: list[Term | tuple[str]] = [] if tail == NIL else [("|",), tail]
    return [("[",), *_separated(elements), *end, ("]",)]


def _separated(elements: list[Term]) -> list[Term | tuple[str]]:
    pieces: list[Term | tuple[str]] = []
    for element in elements:
        pieces += [(",",), element]
    return pieces[1:]
