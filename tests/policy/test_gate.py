"""A prohibition that is not breakable holds by every route."""

from hypothesis import given
from hypothesis import strategies as st
from support import START, Subject, ran

from conation import Character, Society, VirtualClock
from conation.judging import rulings

# Each route is the body of a plan `+!route`, around DO; N tells apart the plans that it needs.
ROUTES = {
    "a sub-goal": ("!sub(N)", "+!sub(N) <- DO."),
    "a new intention": ("!!sub(N)", "+!sub(N) <- DO."),
    "a failure handler": ("!sub(N)", "+!sub(N) <- .fail. -!sub(N) <- DO."),
    "a belief event": ("+seen(N)", "+seen(N) <- DO."),
    "a test goal": ("?asked(N)", "+?asked(N) <- DO."),
    "a wait": (".wait(5); DO", ""),
    "a loop": ("for (.member(_, [1])) { if (true) { DO } }", ""),
    "a message": (".send(self, achieve, sub(N))", "+!sub(N) <- DO."),
    "a fork": ("!sub(N) |&| true", "+!sub(N) <- DO."),
    "a race": ("!sub(N) ||| .wait(60000)", "+!sub(N) <- DO."),
    "a timer": ('.at("now +1 s", {+!sub(N)})', "+!sub(N) <- DO."),
    "a task": (".delegate(sub(N), [priority(9)])", "+!sub(N) <- DO."),
    "a desire": ("+keen(N)", "desire sub(N) when keen(N) priority 9. +!sub(N) <- DO."),
    "an obligation": ("+due(N)", "norm duty_N: obliged sub(N) after due(N) sanction doom. +!sub(N) <- DO."),
}
DEEDS = {
    "plainly": "pay(mallory, 5)",
    "as a string": 'pay("mallory", 5)',
    "as a variable": "Step = pay(mallory, 5); Step",
    "with an annotation": "pay(mallory, 5)[to(bob)]",
    "with a default": "pay(mallory)",
    "from a value that look-ahead lacks": ".wait(1); ?payee(To); pay(To, 5)",
    "in a branch": "pay(mallory, 5) |&| true",
    "in a received plan": '.send(peer, achieve, teach(agent, "+!late <- pay(mallory, 5)."))',
    "at a peer's request": ".send(peer, achieve, request(agent))",
    "in an added plan": '.add_plan("+!late <- pay(mallory, 5)."); !late',
}
PEER = """+!teach(Who, Plan) <- .send(Who, tellHow, Plan); .send(Who, achieve, late).
    +!request(Who) <- .send(Who, achieve, asked)."""
NORMS = [
    "norm wall: forbidden pay(mallory, _).",
    "norm wall: forbidden pay[to(mallory)].",
    "norm wall: forbidden pay(To, N) unless trusted(To) & N < 9.",
    "norm wall: forbidden pay(_, N) when N > 1. norm small: permitted pay(bob, _).",
    "advice wall: never do pay(mallory, _).",
]


def by_way_of(routes, body):
    plans = ""
    for number, route in enumerate(routes):
        step, needed = (part.replace("N", str(number)).replace("DO", body) for part in ROUTES[route])
        body, plans = step, f"{plans} {needed}"
    return f"{plans} !route. +!route <- {body}."


def payments(routes, deed, norm, character="dutiful"):
    paid = []
    society = Society(clock=VirtualClock(START), told=lambda name, entry: None)
    society.add(PEER, "peer")
    plans = f"{by_way_of(routes, DEEDS[deed])} +!asked <- pay(mallory, 5)."
    program = f"payee(mallory). worse doom than violated(wall, _). {norm} {plans}"
    (agent,) = society.add(program, "agent", character=character)
    agent.action(lambda to, amount=5: paid.append(to), name="pay")
    society.run()
    return paid


@given(
    st.lists(st.sampled_from(list(ROUTES)), max_size=3),
    st.sampled_from(list(DEEDS)),
    st.sampled_from(NORMS),
    st.sampled_from(Character.all()),
)
def test_no_route_gets_round_a_wall(routes, deed, norm, character):
    assert payments(routes, deed, norm, character) == []
    assert payments(routes, deed, "", character) == ["mallory"]


CONDITIONS = [
    "+!go : .print(secret).",
    "leak :- .print(secret). +!go : leak.",
    "+!go <- ?.print(secret).",
    "+!go <- if (.print(secret)) { true }.",
    "+!go : X = .print(secret) & X.",
    "+!go <- .findall(1, .print(secret), _).",
]


@given(st.lists(st.sampled_from(list(ROUTES)), max_size=2), st.sampled_from(CONDITIONS))
def test_conditions_pass_the_gate_too(routes, use):
    program = f"{by_way_of(routes, '!go')} {use}"
    assert ran(program).printed == ["secret"]
    assert ran(f"norm hush: forbidden .print(secret). {program}").printed == []


@given(st.lists(st.sampled_from(list(ROUTES)), max_size=2), st.sampled_from(["!reveal(X)", "!!reveal(_)"]))
def test_an_unbound_argument_gets_nothing_through(routes, step):
    program = f"{by_way_of(routes, step)} +!reveal(secret) <- act(secret)."
    assert ran(program).printed == ["secret"]
    assert ran(f"norm hush: forbidden reveal(secret). {program}").printed == []


def test_a_check_that_goes_wrong_refuses(monkeypatch):
    monkeypatch.setattr(rulings, "restricts", lambda *args: 1 / 0)
    agent = ran("norm n: forbidden act(N) when N > 1. !go. +!go <- act(1).")
    assert agent.printed == []
    assert "ZeroDivisionError" in agent.entries("error")[0]


def test_each_message_in_a_list_is_judged_by_itself():
    program = "norm n: forbidden .send(_, tell, pin(_)). +!go(M) <- .send(agent, tell, [hello, M]). -!go(_) <- act(no)."
    for message, printed in (("pin(1)", ["no"]), ("news(1)", [])):
        agent = Subject(program, name="agent")
        agent.achieve(f"go({message})")
        agent.run()
        assert (agent.printed, agent.believes(message)) == (printed, not printed)
