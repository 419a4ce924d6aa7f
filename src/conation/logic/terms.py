"""Terms: Python's own numbers and strings, and atoms, variables and structures.

    >>> from conation.logic.terms import Atom, Struct, listed
    >>> print(Struct("pay", (Atom("bob"), listed([1, "two"]))))
    pay(bob,[1,"two"])

Lists, conditions and arithmetic are structures too. Nothing here recurses far, so a term may be
deeper than Python's stack. `spelling` gives structures and collections their `repr`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import is_
from typing import Any, TypeAlias

from conation.logic.errors import Failure


class Atom(str):
    """A name. It equals the string with the same text."""

    __slots__ = ()


class Var:
    """A variable, known by its identity. While it is bound, `ref` holds its value."""

    __slots__ = ("name", "ref")

    def __init__(self, name: str = "_") -> None:
        self.name = name
        self.ref: Term | None = None

    def __repr__(self) -> str:
        return self.name


class Struct:
    """A name with arguments and annotations. A strong negation is a name that starts with `~`."""

    __slots__ = ("_hash", "annots", "args", "ground", "name", "plain")

    def __init__(self, name: str, args: Terms = (), annots: Terms = ()) -> None:
        self.name = name
        self.args = args
        self.annots = annots
        self.ground = True
        self.plain = not annots
        """Whether it has neither variables nor annotations, so that it unifies only with what it equals."""
        self._hash = hash((name, args, frozenset(annots)) if annots else (name, args))
        for part in args + annots:
            if type(part) is Struct:
                if not part.plain:
                    self.plain = False
                    self.ground &= part.ground
            elif type(part) is Var:
                self.plain = self.ground = False

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if type(other) is not Struct or self._hash != other._hash:
            return False
        is_flat = Struct not in map(type, self.args) or all(map(is_, self.args, other.args))
        if is_flat and not (self.annots or other.annots):
            return self.name == other.name and self.args == other.args
        pairs: list[tuple[object, object]] = [(self, other)]
        for a, b in pairs:
            if a is b:
                continue
            if type(a) is Struct and type(b) is Struct:
                if a._hash != b._hash or a.name != b.name or len(a.args) != len(b.args):
                    return False
                if (a.annots or b.annots) and set(a.annots) != set(b.annots):
                    return False
                pairs += zip(a.args, b.args, strict=True)
            elif type(a) is Struct or type(b) is Struct or a != b:
                return False
        return True

    def __deepcopy__(self, memo: object) -> Struct:
        return self


class Collection:
    """One of Jason's sets, maps and queues: the only kind of term that changes. It is stored apart."""

    __slots__ = ("__weakref__", "content", "kind")

    def __init__(self, kind: str, content: Any = ()) -> None:
        self.kind = kind
        self.content: Any = {"queue": deque, "priority": list, "fixed": tuple}.get(kind, dict)(content)
        """A dict for a `set` or a `map`, a deque for a `queue`, a sorted list for a `priority` queue; or a tuple, which
        is `fixed`, and so is stored only once."""

    def elements(self) -> list[Term]:
        return sorted(self.content, key=order) if self.kind == "set" else list(self.content)


Term: TypeAlias = int | float | str | Var | Struct | Collection
Terms: TypeAlias = tuple[Term, ...]
Bindings: TypeAlias = Mapping[Var, Term]
Parts: TypeAlias = tuple[str, Terms, Terms]
"""A literal's name, arguments and annotations, which saves making the literal."""

CONS = "[|]"
"""The name of a list cell."""
RULE = "[:-]"
"""The name of a rule as a term."""
ANNOTATED, NEGATED, QUALIFIED = WRAPPERS = ("[@]", "[~]", "[::]")
"""The names of `X[annotations]`, `~X` and `Namespace::X`, for as long as a variable in them is unbound."""
OTHERS = "[..]"
"""The name of the last annotation of `p[a|Others]`."""

FLAT = frozenset({int, float, str, Atom})
"""The types of the terms that have no parts and never change."""
_SHALLOW = 20

NIL = Struct("[]")
ABSENT = Struct("absent")
"""Stands for an argument that is left out and has no default. It is no text, but unifies with the name `absent`."""
TRUE = Atom("true")
FALSE = Atom("false")
SELF = Atom("self")
FROM_SELF: Terms = (Struct("source", (SELF,)),)


def literal(name: str, args: Terms = (), annots: Terms = ()) -> Atom | Struct:
    """The term with these parts: an atom if it has only a name."""
    return Struct(name, args, annots) if args or annots else Atom(name)


def parts(term: Term) -> Parts:
    """The name, arguments and annotations of a literal."""
    if type(term) is Struct:
        if term.name[:1] != "[":
            return term.name, term.args, term.annots
    elif isinstance(term, str):
        return term, (), ()
    elif type(term) is Var and term.ref is not None:
        return parts(walk(term))
    what = "has no value" if isinstance(term, Var) else "is not a literal"
    raise Failure("not_a_literal", f"{term} {what}")


def is_literal(term: Term) -> bool:
    return isinstance(term, str) or (type(term) is Struct and not term.name.startswith("["))


def is_variable(term: Term) -> bool:
    """Whether a literal's name is not known yet."""
    return type(term) is Var or (type(term) is Struct and term.name in WRAPPERS)


def is_a(term: Term, name: str, arity: int) -> bool:
    return type(term) is Struct and term.name == name and len(term.args) == arity


def is_ground(term: Term) -> bool:
    return term.ground if type(term) is Struct else type(term) is not Var


def is_plain(term: Term) -> bool:
    return term.plain if type(term) is Struct else type(term) is not Var


def predicate(term: Term) -> str:
    """A literal's name and arity, as in `pay/2`."""
    name, args, _ = parts(term)
    return f"{name}/{len(args)}"


def bare(term: Term) -> Term:
    """A literal without its annotations."""
    if type(term) is not Struct or not term.annots:
        return term
    return term.args[0] if term.name == ANNOTATED else literal(term.name, term.args)


def complement(term: Term) -> Atom | Struct:
    """`~p` for `p`, and `p` for `~p`."""
    name, args, _ = parts(term)
    return literal(name[1:] if name.startswith("~") else "~" + name, args)


def atom_of(term: Term) -> Term:
    """`p` for both `p` and `~p`."""
    return complement(term) if parts(term)[0].startswith("~") else term


def namespace_of(term: Term) -> tuple[Atom, Atom | Struct]:
    """A literal's namespace, and the literal without it. The name of `ns::~p` is `~ns::p`."""
    name, args, annots = parts(term)
    sign = "~" * name.startswith("~")
    namespace, _, local = name.removeprefix(sign).rpartition("::")
    return Atom(namespace or "default"), literal(sign + local, args, annots)


def qualified(namespace: str, term: Term) -> Atom | Struct:
    name, args, annots = parts(namespace_of(term)[1])
    sign, prefix = "~" * name.startswith("~"), f"{namespace}::" * (namespace != "default")
    return literal(sign + prefix + name.removeprefix(sign), args, annots)


def annotated(term: Term, annots: Terms) -> Atom | Struct:
    """A literal with more annotations."""
    name, args, own = parts(term)
    return literal(name, args, tuple(dict.fromkeys(own + annots)))


def from_agent(name: str) -> Terms:
    """The annotations of what comes from an agent."""
    return FROM_SELF if name == SELF else (Struct("source", (Atom(name),)),)


def sourced(annots: Terms, source: Terms = FROM_SELF) -> Terms:
    """The annotations, with this source if they name none."""
    return annots if annots and any(is_a(annot, "source", 1) for annot in annots) else annots + source


def source_of(term: Term) -> str:
    """The first source that a literal names, or `self`."""
    return next((str(parts(annot)[1][0]) for annot in parts(term)[2] if is_a(annot, "source", 1)), SELF)


def listed(elements: Iterable[Term], tail: Term = NIL) -> Term:
    for element in reversed(list(elements)):
        tail = Struct(CONS, (element, tail))
    return tail


def is_list(term: Term) -> bool:
    return type(term) is Struct and term.name in (CONS, NIL.name)


def unlisted(term: Term) -> tuple[list[Term], Term]:
    """The elements of a list, and what ends it: `NIL` unless it is open."""
    elements = []
    while type(term := walk(term)) is Struct and term.name == CONS:
        element, term = term.args
        elements.append(element)
    return elements, term


def items(term: Term) -> list[Term]:
    """The elements of a closed list."""
    elements, tail = unlisted(term)
    if tail != NIL:
        raise Failure("wrong_arguments", f"{term!r} is not a list")
    return elements


def operands(term: Term, operator: str) -> list[Term]:
    """The parts of a chain such as `a & b & c`, from the left."""
    found, todo = [], [term]
    while todo:
        term = todo.pop()
        if type(term) is Struct and is_a(term, operator, 2):
            todo += reversed(term.args)
        else:
            found.append(term)
    return found


def conjunction(*conditions: Term) -> Term:
    """The conditions joined by `&`, leaving out `true`."""
    *rest, result = [condition for condition in conditions if condition != TRUE] or [TRUE]
    for condition in reversed(rest):
        result = Struct("&", (condition, result))
    return result


def each(term: Term) -> list[Term]:
    """A list's elements, or any other term alone."""
    return items(term) if is_list(term) else [term]


def walk(term: Term) -> Term:
    """A bound variable's value; any other term as it is."""
    while type(term) is Var and term.ref is not None:
        term = term.ref
    return term


def subterms(*terms: Term, skip_ground: bool = False) -> Iterator[Term]:
    """The terms and all that they contain, from the left."""
    todo = list(reversed(terms))
    while todo:
        yield (term := walk(todo.pop()))
        if type(term) is Struct and not (skip_ground and term.ground):
            todo += reversed(term.args + term.annots)


def variables(*terms: Term) -> list[Var]:
    """The unbound variables of the terms, each once, from the left."""
    return list({term: None for term in subterms(*terms, skip_ground=True) if type(term) is Var})


def compose(name: str, args: Terms, annots: Terms = ()) -> Term:
    """A structure in its normal form: `X[a]` with X bound to `p` is `p[a]`."""
    if annots and type(last := annots[-1]) is Struct and last.name == OTHERS and is_list(last.args[0]):
        annots = (*annots[:-1], *items(last.args[0]))
    if name in WRAPPERS and not is_variable(inner := args[-1]):
        if name == ANNOTATED and type(inner) is Struct and inner.name == RULE and is_literal(inner.args[0]):
            return Struct(RULE, (annotated(inner.args[0], annots), inner.args[1]))
        if not is_literal(inner):
            return inner
        if name == ANNOTATED:
            return annotated(inner, annots)
        if name == NEGATED:
            return annotated(complement(inner), parts(inner)[2])
        if isinstance(args[0], str):
            return qualified(args[0], inner)
    return Struct(name, args, annots)


def rewrite(
    term: Term, leaf: Callable[[Any], Term], node: Callable[[str, Terms, Terms], Term] | None = None, depth: int = 0
) -> Term:
    """The term with bound variables replaced by their values, and the others by `leaf(variable)`.

    With `node`, which then makes each structure from its new parts, `leaf` gets every other term.
    """
    if node is None and type(term) is Struct and not term.annots and depth < _SHALLOW:
        args = []
        for arg in term.args:
            while type(arg) is Var and arg.ref is not None:
                arg = arg.ref
            if type(arg) is Struct and not arg.ground:
                arg = rewrite(arg, leaf, None, depth + 1)
            elif type(arg) is Var:
                arg = leaf(arg)
            args.append(arg)
        return compose(term.name, tuple(args))
    done: list[Term] = []
    todo: list[Term | tuple[Struct]] = [term]
    while todo:
        next_ = todo.pop()
        if isinstance(next_, tuple):
            old = next_[0]
            start = len(done) - len(old.args) - len(old.annots)
            split = start + len(old.args)
            done[start:] = [(node or compose)(old.name, tuple(done[start:split]), tuple(done[split:]))]
        elif type(term := walk(next_)) is Struct and (node or not term.ground):
            todo += [(term,), *reversed(term.args + term.annots)]
        else:
            done.append(leaf(term) if node or type(term) is Var else term)
    return done[0]


def resolve(term: Term) -> Term:
    """The term with bound variables replaced by their values."""
    while type(term) is Var and term.ref is not None:
        term = term.ref
    return rewrite(term, walk) if type(term) is Struct and not term.ground else term


def instantiate(term: Term, bindings: dict[Var, Term]) -> Term:
    """The term with these bindings. Each other variable becomes a new one, which is added to them."""
    if is_ground(term := walk(term)):
        return term
    return rewrite(term, lambda var: bindings.setdefault(var, Var(var.name)))


def substitute(term: Term, bindings: Bindings) -> Term:
    """A copy of the term with these bindings, that shares no other variable with it."""
    return instantiate(term, dict(bindings)) if type(term) in (Var, Struct) else term


def bound(bindings: Bindings) -> dict[Var, Term]:
    """The bindings with each value behind a variable, where it is data and is never evaluated."""
    cells: dict[Var, Term] = {}
    for var, value in bindings.items():
        cells[var] = cell = Var(var.name)
        cell.ref = value
    return cells


def distinct(term: Term) -> Term:
    """A copy in which no two variables share a name, so that it can be spelt and read back."""
    unbound = variables(term)
    names = [var.name for var in unbound]
    if "_" not in names and len(set(names)) == len(names):
        return substitute(term, {})
    return substitute(term, {var: Var(f"{var.name}_{number}") for number, var in enumerate(unbound)})


def copied(terms: Terms) -> Terms:
    """The terms as they are now, safe from later bindings."""
    if Var not in (kinds := set(map(type, terms))) and Struct not in kinds:
        return terms
    fresh: dict[Var, Term] = {}
    known = [term.ref if type(term) is Var and term.ref is not None else term for term in terms]
    return tuple([instantiate(term, fresh) if type(term) in (Var, Struct) else term for term in known])


def order(term: Term) -> list[tuple[int, float, str]]:
    """A sort key: numbers; lists by length; atoms, strings and literals by arity and name; variables."""
    keys: list[tuple[int, float, str]] = []
    todo = [term]
    while todo:
        term = walk(todo.pop())
        if is_list(term):
            elements = unlisted(term)[0]
            keys.append((1, len(elements), ""))
            todo += reversed(elements)
        elif isinstance(term, (str, Struct)):
            name, args, annots = (term, (), ()) if isinstance(term, str) else (term.name, term.args, term.annots)
            keys.append((2 + name.startswith("~"), len(args), name))
            todo += reversed(args + annots)
        else:
            keys.append((0, term, "") if isinstance(term, (int, float)) else (4, 0, repr(term)))
    return keys
