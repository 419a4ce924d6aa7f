"""Mistakes and traps that are reported before anything runs."""

import pytest
from support import ran

from conation import Agent, ConationError


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("p(X", "1:4: the text ends here; is `,` or `)` missing?"),
        ("desier x.", "did you mean `desire`?"),
        ("norm a: forbiden x.", "1:9: did not expect `forbiden` here; did you mean `forbidden`?"),
        ('p("a).', "1:3: this quotation is not closed"),
        ("p. /* q.", "1:4: this comment is not closed"),
        ("p(\u201ca\u201d).", 'the plain " mark'),
        ("+!g <- a\n+!h <- b.", "missing at the end of the line before"),
        ("+!g <- X + 1.", "this is not a step"),
        ("p(" * 1001 + "1" + ")" * 1001 + ".", "more than 1,000 levels"),
        ("p(1e999).", "too large"),
        ("resource funds = 1.\n@w[cost(fund, 1)] +!g.", "2:9: no resource `fund`; did you mean `funds`?"),
        ("resource funds = 1. @w[cost(funds, -1)] +!g.", "cannot be negative"),
        ("resource funds = 1. @w[cost(funds, N)] +!g.", "nothing gives `N` a value"),
        ("@w[chance(2)] +!g.", "from 0 to 1"),
        ("+!g <- .my_name(A, B).", "takes 1 argument, not 2"),
        ("+!g : .wait(1).", "can only be a step"),
        ("+!g <- .send(a, tel, b).", "did you mean `tell`?"),
        ("norm a: obliged p. norm a: obliged q.", "norm `a` is already given on line 1"),
        ("norm a: obliged p breakable.", "only a prohibition can be `breakable`"),
        ("norm a: obliged p within 3.", "give it a unit"),
        ('norm a: obliged p by "soon".', "is not a time"),
        ("norm a: obliged p priority 1.", "a norm cannot have `priority`"),
        ("norm a: obliged p when .send(a, tell, b).", "`.send` has a side effect"),
        ("r :- .print(x). desire p when r.", "`.print` has a side effect"),
        ("norm a: obliged p when .now(T) & T > 5.", "is watched, so it cannot use `.now`"),
        ("norm a: permitted p despite b.", "there is no prohibition `b`"),
        ("norm a: forbidden p(_). norm b: forbidden p(1). norm c: permitted p(1).", "overlaps a and b"),
        ("worse a than b. worse b than c(_). worse c(1) than a.", "goes in a circle"),
        ("strategy s: value * risk.", "cannot weigh"),
        ("autonomy ful.", "did you mean `full`?"),
        ("task g fading.", "needs a deadline"),
        ("!g[hard_deadline(5)].", "no `hard_deadline`"),
    ],
)
def test_mistake(program, message):
    with pytest.raises(ConationError) as raised:
        Agent(program)
    assert message in str(raised.value)
    assert str(raised.value).startswith("<program>:")
    assert str(raised.value).endswith("^")


@pytest.mark.parametrize(
    ("program", "warning"),
    [
        (
            "norm n: forbidden pay(_). +!g <- !pay(a, 1).",
            "matches nothing that this program can do; did you mean `pay/2`?",
        ),
        ("advice a: never use fli(_). @fly(C) +!g(C).", "advice `a` matches nothing"),
        ("paid(a). norm n: forbidden ship(O) unless payd(O).", "did you mean `paid(_)`?"),
        ("norm n: forbidden pay(_). norm p: permitted pay(Landlord).", 'or `"Landlord"` for the name'),
        ("sold(O) :- .done(sell(O), _). norm n: obliged bill(O) after sold(O).", "not for each call"),
        ("norm n: obliged report after returned(Trip).", "leaves out Trip"),
        ("norm n: forbidden pay(All) unless .member(To, All) & ours(To).", "write `.every(To, All, ...)`"),
        ("desire fame. +!g.", "no plan achieves it"),
    ],
)
def test_trap(program, warning):
    (told,) = ran(program + " +!g <- !ship(a); !pay(a); !sell(a)." * ("+!" not in program)).entries("warning")
    assert warning in told


def test_a_sound_program_has_no_warnings():
    program = (
        "norm n: forbidden pay(_, N) when N > 1. advice a: never drop g. desire g. +!g <- !pay(a, 1). +!pay(_, _)."
    )
    assert ran(program).entries("warning") == []
