"""How fast extensions come, beside clingo; and what a belief change costs a running agent."""

from itertools import islice

import clingo
from measure import main, report, seconds

from conation import Agent, Program, Theory

# A rule is its attitude's word, its head, and its condition or None.
SHAPES = {
    "chain": lambda n: [("desire", "p0", None), *(("desire", f"p{i}", f"p{i - 1}") for i in range(1, n))],
    "tree": lambda n: [("desire", "p0", None), *(("desire", f"p{i}", f"p{(i - 1) // 2}") for i in range(1, n))],
    "conflicts": lambda n: [
        rule for i in range(n // 2) for rule in (("obligation", f"p{i}", None), ("desire", f"~p{i}", None))
    ],
}

# The definition as it stands: at each step one rule fires, which no applicable rule outranks. These theories
# have a total order of attitudes and no belief rules, so that is the same as ranging over rankings.
ENCODING = """
    step(0..n-1).
    unmet(R,T) :- needs(R,L), step(T), not holds(L,T).
    applicable(R,T) :- head(R,L), opposite(L,M), step(T), not unmet(R,T), not holds(L,T), not holds(M,T).
    open(K,T) :- applicable(R,T), rank(R,K).
    beaten(K,T) :- open(J,T), rank(_,K), J < K.
    1 { fire(R,T) : applicable(R,T), rank(R,K), not beaten(K,T) } 1 :- open(_,T).
    holds(L,T+1) :- fire(R,T), head(R,L).
    holds(L,T+1) :- holds(L,T), step(T).
    final(L) :- holds(L,n).
    #show final/1.
"""


def program(rules):
    return Program("character BOID." + "".join(f" {w} {h} {f'if {c}' if c else ''}." for w, h, c in rules))


def first_extension(rules, found):
    parsed = program(rules)
    return lambda: lambda: found.append(next(Theory(parsed).extensions()))


def with_clingo(rules, found):
    def term(literal):
        return f"neg({literal[1:]})" if literal[0] == "~" else literal

    facts = "".join(
        f"head({n},{term(head)}). opposite({term(head)},{term(head[1:] if head[0] == '~' else '~' + head)}). "
        f"rank({n},{int(word == 'desire')}). {f'needs({n},{condition}).' if condition else ''}"
        for n, (word, head, condition) in enumerate(rules)
    )

    def prepare():
        control = clingo.Control(["-c", f"n={len(rules)}", "--warn=none"])
        control.add(ENCODING + facts)
        return lambda: (control.ground(), control.solve(on_model=lambda model: found.append(model.symbols(shown=True))))

    return prepare


def extensions():
    for name, shape in SHAPES.items():
        small, large = (seconds(first_extension(shape(n), []), 2) for n in (10_000, 100_000))
        report(f"{name}: seconds for the first extension of 100,000 rules", large, most=5)
        report(f"{name}: time for 100,000 rules, over 10,000", large / small, most=15)
        for size in (100, 300):
            ours, theirs = [], []
            ratio = seconds(with_clingo(shape(size), theirs), 1) / seconds(first_extension(shape(size), ours))
            spelt = {str(symbol.arguments[0]).replace("neg(", "~").rstrip(")") for symbol in theirs[0]}
            assert spelt == set(map(str, ours[0].literals)), "clingo disagrees"
            report(f"{name}: times as fast as clingo, at {size} rules", ratio, least=10)


def ties():
    harmless = program([("desire", f"p{i}", None) for i in range(1000)])
    report(
        "seconds for all extensions of 1,000 harmless ties",
        seconds(lambda: lambda: list(Theory(harmless).extensions())),
        most=0.1,
    )
    coins = program([("desire", f"{sign}p{i}", None) for i in range(40) for sign in ("", "~")])
    taken = seconds(lambda: lambda: list(islice(Theory(coins).extensions(), 10)))
    report("seconds for the first ten of 2^40 extensions", taken, most=0.1)


def running():
    """Each five rules have a goal that is met, one that waits, one that lost, a restraint, and one not yet wanted."""

    def change(size):
        rules = "".join(
            f"obligation met({i}). desire ~met({i}). desire stuck({i}). desire ~noise({i}). "
            f"desire visit({i}) when open({i}).\n"
            for i in range(size // 5)
        )
        agent = Agent(rules + "+!met(N) <- +met(N). +!visit(_). +!stuck(N) : key(N).", told=lambda entry: None)
        agent.run()

        def toggle():
            for _ in range(100):
                for give in (agent.tell, agent.untell):
                    give("open(3)")
                    agent.run()

        taken = seconds(lambda: toggle)
        assert sum(goal.state == "achieved" and str(goal.term) == "visit(3)" for goal in agent.goals) == 300
        return taken

    small, large = change(100), change(10_000)
    report("a belief change among 10,000 rules, over among 100", large / small, most=2, note=f"{large * 5:.2f} ms each")


main(running, ties, extensions)
