"""Saving and reopening after any step gives the same run as not stopping."""

import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import START, Subject

from conation import Program, Society, VirtualClock
from conation.api.door import handle_of

STEPS = [
    "act(N)", ".print(N)", "boom", "!sub(N)", "!!sub(N + 1)", "+seen(N)", "+>seen(N + 5)", "-seen(_)", "-+last(N)",
    "+seen(N)[why(again)]", "?known(K); .print(K)", "+alarm", "-alarm", ".wait(100)", ".wait(alarm, 300, _)",
    ".wait({+seen(_)}, 200, _)", ".ask(colour, C); .print(C)", "act(secret)", "act(risky)", "!pay(N)",
    "for (seen(S)) { act(S) }", "while (not seen(9)) { +seen(9); act(turn) }", "if (alarm) { act(up) } else { .fail }",
    "(act(a); V = 1) |&| (.wait(50); .ask(fork, W)); .print(V, W)", "(.wait(100); act(slow)) ||| (act(risky); act(quick))",
    ".random(R); .print(R)", ".send(self, tell, mail(N))", ".send(agent, askOne, last(_), A); .print(A)",
    ".set.create(Set); +bag(Set); .set.add(Set, N)", "for (bag(B)) { .set.add(B, more); .print(B) }",
    ".queue.create(Q); .queue.add(Q, N); act(q); .print(Q)", '.add_plan("+!sub(7) <- act(new).", self, begin); !sub(7)',
    ".asserta({known(X) :- seen(X)})", '.at("now +1 s", {+!sub(3)})', "!locked", ".delegate(job(N))", ".spend(funds, 1)",
    ".report_progress(0.8)", ".findall(S, seen(S), L); .print(L)", ".suspend(sub(_)); act(s); .resume(sub(_))",
    ".drop_intention(sub(_))", "!watch", ".df_register(cook); .df_search(cook, Who); .print(Who)",
]  # fmt: skip
FIXED = """
    resource funds = 40. resource hands = 1 reusable. resource diary calendar.
    seen(0). known(K) :- last(K). known(none).
    advice careful: confirm do act(risky). advice twice: confirm use dear.
    norm hush: forbidden act(secret) when alarm | .total(1, act(secret), ever, T) & T > 0.
    norm tidy: obliged tidy(S) after last(S) within 2 seconds sanction fined(S).
    desire calm when alarm.
    initiative earn.
    @gig[yields(funds, 10)] +!earn <- .wait(150).
    +!tidy(S) <- .wait(S * 900); act(tidied).
    +!calm <- act(calming); +calm.
    +!sub(N) <- act(sub(N)); .wait(30); .print(done(N)).
    -!sub(N) <- .print(handled).
    @dear[cost(funds, 15), penalty(funds, 1)] +!pay(N) <- act(paid); .wait(40).
    @atom[atomic] +!locked <- act(in); act(risky); act(out).
    +!watch <: alarm <- act(watching).
    @slot[cost(hands, 1), cost(funds, 12), books(diary, T, hours(1)), between("2027-02-01", "2027-02-02")]
    +!job(N) <- act(T); !main(N).
    +dropped(G, _) <- act(undo(G)).
    +mail(N) <- .print(mail(N)).
    +candidate(job(N)) <- act(quote).
"""
bodies = st.lists(st.sampled_from(STEPS), min_size=1, max_size=5, unique=True).map("; ".join)
inputs = st.lists(
    st.sampled_from(
        [
            *[("achieve", f"main({n})") for n in range(3)],
            *[("delegate", f"job({n})") for n in range(3)],
            ("tell", "alarm"), ("untell", "alarm"), ("enact", "norm late: forbidden act(paid)"),
            ("advise", "advice stay: never drop _"), ("answer", 0), ("answer", 0), ("answer", -1), ("wait", None),
        ]
    ),
    min_size=2,
    max_size=8,
)  # fmt: skip


def story(program, inputs, store=None, period=1):
    """A step at a time, with an input after every five. With a store, it is reopened after every so many steps."""
    printed, clock, agent, society = [], VirtualClock(START), None, None
    for step in range(5 * len(inputs) + 40):
        if agent is None or (store and step % period == 0):
            if society:
                society.close()
                printed += agent.printed
            clock = VirtualClock(START) if store else clock
            agent, society = Subject(program, store=store, clock=clock), Society(clock=clock)
            society.join(agent)
        verb, what = inputs[step // 5] if step % 5 == 0 and step // 5 < len(inputs) else ("answer" * (step % 5 == 0), 0)
        for question in agent.questions[:1] if verb == "answer" else ():
            handle_of(agent).runtime.settle()
            if question in agent.questions:
                agent.answer(question.id, question.options[what].id if question.options else "blue")
        if isinstance(what, str):
            getattr(agent, verb)(what)
        society.step(1)
    facts = [str(fact) for fact in handle_of(agent).runtime.interpreter.scope.facts()]
    seen = [*printed, *agent.printed], [(e.time, e.text) for e in agent.journal], facts, agent.resources, agent.bookings
    society.close()
    return seen


def agrees(bodies, inputs, period):
    program = Program(FIXED + "".join(f"+!main(N) : N == {n} <- {body}.\n" for n, body in enumerate(bodies)))
    with tempfile.TemporaryDirectory() as folder:
        assert story(program, inputs, Path(folder) / "me.db", period) == story(program, inputs)


@settings(max_examples=settings().max_examples // 5)
@given(st.tuples(bodies, bodies, bodies), inputs, st.sampled_from([1, 1, 3, 7]))
@example((".ask(a, A); act(A); .ask(b, B); act(B)",) * 3, [("achieve", "main(0)"), ("answer", 0)], 1)
def test_reopening_changes_nothing(bodies, inputs, period):
    agrees(bodies, inputs, period)


def test_every_construct_survives_reopening_at_every_step():
    for at in range(0, len(STEPS), 3):
        agrees(STEPS[at : at + 3], [("achieve", f"main({n})") for n in range(3)], 1)


def test_waiting_on_a_question_never_repeats_the_steps_before_it(tmp_path):
    program, printed = "!g. +!g <- act(one); .ask(a, A); act(A); .ask(b, B); act(B).", []
    for answer in (None, None, "two", None, "three", None):
        with Subject(program, store=tmp_path / "me.db") as agent:
            if answer:
                agent.answer(agent.questions[0].id, answer)
            agent.run()
            printed += agent.printed
    assert printed == ["one", "two", "three"]
