"""Extensions, against listed cases and against a brute-force reading of the definition."""

import json
from itertools import islice, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TESTS

from conation import Character, ConationError, Theory

CASES = json.loads((TESTS / "cases" / "motives.json").read_text())
WORDS = {"B": "belief", "O": "obligation", "I": "intention", "D": "desire"}
ATOMS = "pqrs"


def spelt(theory, character=None, **options):
    return sorted(sorted(map(str, e.literals)) for e in Theory.parse(theory).extensions(character, **options))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['name']}-{case['character']}")
def test_listed_case(case):
    found = spelt(case["theory"], case["character"], wishful=case["wishful"])
    assert found == sorted(map(sorted, case["extensions"]))


def opposite(literal):
    return literal[1:] if literal[0] == "~" else "~" + literal


def true_in(world, formula):
    if isinstance(formula, str):
        return formula in world
    operator, *operands = formula
    values = [true_in(world, operand) for operand in operands]
    return not values[0] if operator == "~" else all(values) if operator == "&" else any(values)


def entails(literals, formula):
    worlds = map(set, product(*((atom, "~" + atom) for atom in ATOMS)))
    return formula is None or all(true_in(world, formula) for world in worlds if literals <= world)


def reference(facts, rules, character, wishful):
    def outranks(a, b):
        return a[1] > b[1] if character.numeric or a[0] == b[0] else (a[0], b[0]) in character.order

    def contradicted(literals, rule):
        return any(opposite(literal) in literals for literal in rule[2])

    def applicable(literals, rule):
        return not set(rule[2]) <= literals and not contradicted(literals, rule) and entails(literals, rule[3])

    def saturate(literals, ranking):
        while rule := next((rule for rule in ranking if applicable(literals, rule)), None):
            literals = literals | set(rule[2])
        return literals

    def guarded(literals, ranking):
        beliefs = [rule for rule in ranking if rule[0] == "B"]
        literals = saturate(literals, beliefs)
        for motive in ranking:
            if motive[0] != "B" and applicable(literals, motive):
                wished = literals | set(motive[2])
                expected = saturate(wished, beliefs)
                if not any(
                    contradicted(wished, rule)
                    and entails(expected, rule[3])
                    and not (contradicted(literals, rule) and entails(literals, rule[3]))
                    for rule in beliefs
                ):
                    return guarded(expected, ranking)
        return literals

    guard = not wishful and all(outranks(b, m) for b in rules for m in rules if b[0] == "B" != m[0])
    rankings = (
        ranking
        for ranking in permutations(rules)
        if not any(outranks(later, rule) for at, rule in enumerate(ranking) for later in ranking[at + 1 :])
    )
    return sorted(map(sorted, {frozenset((guarded if guard else saturate)(facts, r)) for r in rankings}))


def written(formula):
    if isinstance(formula, str):
        return formula
    operator, *operands = formula
    return f"~({written(operands[0])})" if operator == "~" else f"({f' {operator} '.join(map(written, operands))})"


def consistent(**size):
    return st.lists(literals, unique_by=lambda literal: literal[-1], **size)


literals = st.sampled_from([sign + atom for atom in ATOMS for sign in ("", "~")])
formulas = st.recursive(
    literals,
    lambda inner: st.tuples(st.just("~"), inner) | st.tuples(st.sampled_from("&|"), inner, inner),
    max_leaves=3,
)
rules = st.tuples(
    st.sampled_from("BBOID"),
    st.integers(0, 1),
    consistent(min_size=1, max_size=1) | consistent(min_size=1, max_size=2),
    st.none() | literals | formulas,
)
characters = st.one_of(
    st.sampled_from(Character.all()),
    st.sampled_from([character for character in Character.all() if character.is_realistic]),
    st.sampled_from(["numeric", "realistic", "BOID", "DOIB"]).map(Character),
)


@given(consistent(max_size=1), st.lists(rules, min_size=3, max_size=6), characters, st.booleans())
def test_agrees_with_brute_force(facts, rules, character, wishful):
    text = "".join(f"{fact}.\n" for fact in facts) + "".join(
        f"{WORDS[attitude]} {' & '.join(head)} {f'if {written(condition)}' if condition else ''} priority {rank}.\n"
        for attitude, rank, head, condition in rules
    )
    assert spelt(text, character, wishful=wishful) == reference(set(facts), rules, character, wishful)


def test_independent_conflicts_must_still_fit_one_ranking():
    theory = """obligation p priority 0. desire ~p priority 1.
                desire q priority 0. obligation ~q priority 1."""
    assert spelt(theory, "realistic") == [["p", "~q"], ["q", "~p"], ["~p", "~q"]]


def test_tied_rules_without_conflict_have_one_extension():
    theory = "intention go." + "".join(f" desire p{n} if go." for n in range(1000))
    assert [len(found) for found in spelt(theory)] == [1001]


@pytest.mark.parametrize("condition", ["", "if go"])
def test_extensions_come_lazily(condition):
    ties = "".join(f" desire p{n} {condition}. desire ~p{n} {condition}." for n in range(40))
    first = islice(Theory.parse("intention go." + ties).extensions(), 10)
    assert len({extension.literals for extension in first}) == 10


def test_variables_are_bound_by_when_and_by_matching():
    theory = """trip(rome). trip(oslo). rainy(oslo).
        intention go(T) when trip(T). desire coat(T) if go(T) & rainy(T). belief warm(X) if coat(X)."""
    (extension,) = Theory.parse(theory).extensions()
    assert sorted(map(str, extension.goals)) == ["coat(oslo)", "go(oslo)", "go(rome)"]
    assert "warm(oslo)" in map(str, extension.literals)


def test_the_trace_names_winners_and_the_type_of_conflict():
    (extension,) = Theory.parse(CASES[0]["theory"]).extensions("social")
    assert list(map(str, extension.trace)) == ["go", "cheap", "~near"]
    (conflict,) = extension.conflicts
    assert (str(conflict.wanted), conflict.type) == ("near", "BOID")
    assert conflict.winners[0].text == "belief ~near if go & cheap priority 0"


def test_the_lattice():
    every = Character.all()
    realistic = [character for character in every if character.is_realistic]
    assert (len(set(every)), len(realistic)) == (219, 19)
    assert [sum(len(c.order) == size for c in realistic) for size in (3, 4, 5, 6)] == [1, 6, 6, 6]
    assert all(Character(str(character)) == character for character in every)
    assert Character("realistic") < Character("social") < Character("BOID")
    assert not Character("social") <= Character("selfish")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("character socail.", "did you mean `social`"),
        ("character B > O > B.", "above itself"),
        ("p. ~p.", "contradicts"),
        ("desire p & ~p.", "contradicts itself"),
        ("desire p(X).", "nothing gives `X` a value"),
        ("desire p if not q.", "in a `when` clause"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(ConationError, match=message):
        Theory.parse(text)
