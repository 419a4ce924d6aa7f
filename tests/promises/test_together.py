"""Motives, norms, tasks, advice, the store and the page together, under any order of inputs and restarts."""

import asyncio
import json
import re
import tempfile
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import START

import conation
from conation import Agent, Program, VirtualClock
from conation.api.door import give, handle_of
from conation.interfaces.web.app import Site, application
from conation.interfaces.web.rendering import digest
from conation.logic.terms import Struct
from conation.runtime import commands

PROGRAM = Program("""
    character social.
    resource funds = 60. resource hands = 2 reusable. resource diary calendar.
    initiative earn.

    desire snack when hungry.
    obligation ~snack when diet.
    norm frozen: forbidden pay(_, _) when frozen.
    norm cap: forbidden pay(_, N) when N > 25.
    norm receipt: obliged file(J) after finished(J) within 2 hours sanction fined(J).
    advice apart: never adopt job(_, 1) with job(_, 2).
    advice finish: never drop G when .progress(G, P) & P > 0.7.
    advice large: confirm do pay(_, N) when N > 15.

    say job(J, K): "job({J},{K}) <i>". say hands: "helpers".
    price(0, 5). price(1, 10). price(2, 20). price(3, 30).
    @buy[cost(funds, P), cost(hands, 1), penalty(funds, 1), books(diary, T, hours(1)), between("2027-03-01T09:00", "2027-03-01T13:00")]
    +!job(J, K) : price(K, P) <- pay(J, P); .report_progress(K * 0.4); .wait(outcome(J, Ok)); Ok == good; +finished(J).
    @borrow[cost(hands, 1), quality(0.3)] +!job(J, 3) <- .ask("<b>From whom?</b>", Who); .wait(60000); +finished(J).
    @bar[cost(funds, 1)] +!snack <- eat.
    @gig[yields(funds, 10), chance(0.5)] +!earn <- .wait(1800000).
    +!file(J) : not frozen <- +file(J).
""")
OPEN = ("candidate", "adopted", "suspended")


class Crash(BaseException):
    pass


class Together(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Path(self.folder.name, "me.db")
        self.facts, self.jobs, self.payments, self.agreed = set(), [], {}, Counter()
        self.is_crashing = self.was_lowered = False
        self.mood = -1
        self.reopen()

    def reopen(self):
        self.agent = Agent(PROGRAM, store=self.store, clock=VirtualClock(START), told=lambda entry: None)
        self.agent.action(self.pay)
        self.agent.action(self.eat)

    def teardown(self):
        for goal in self.agent.goals:
            if goal.state in OPEN and goal.term != "earn":
                self.agent.cancel(goal)
        self.is_crashing = False
        for fact in ("hungry", "finished(_)"):
            self.agent.untell(fact)
        self.agent.run(10_000)
        assert [one.reserved for one in self.agent.resources] == [0, 0], "a reservation has leaked"
        self.agent.close()
        self.folder.cleanup()

    def pay(self, job: int, amount: int):
        assert conation.action_key() not in self.payments
        self.payments[conation.action_key()] = job, amount, "frozen" in self.facts
        if self.is_crashing:
            raise Crash

    def eat(self):
        self.payments[conation.action_key()] = "snack", 0, "diet" in self.facts

    def run(self, seconds=0):
        try:
            self.agent.run(seconds)
        except Crash:
            self.is_crashing = False
            self.agent.close()
            self.reopen()
            self.agent.run(0)

    def page(self, path, data=None):
        """A request to the page's application, with no socket."""
        sent, body = [], json.dumps(data).encode() if data else b""
        headers = [(b"host", b"localhost"), (b"authorization", b"Bearer t"), (b"content-length", b"%d" % len(body))]
        path, _, query = path.partition("?")
        scope = {
            "type": "http",
            "method": "POST" if data else "GET",
            "path": path,
            "query_string": query.encode(),
            "headers": headers,
        }

        async def receive():
            return {"type": "http.request", "body": body}

        async def send(message):
            sent.append(message)

        asyncio.run(application(Site(lambda: self.agent), "t")(scope, receive, send))
        assert sent[0]["status"] == 200, sent
        return sent[1]["body"].decode() if path == "/" else json.loads(sent[1]["body"])

    @rule(kind=st.integers(0, 3), priority=st.integers(0, 2), door=st.sampled_from(["call", "page", "inbox"]))
    def delegate(self, kind, priority, door):
        self.jobs.append(goal := f"job({len(self.jobs)},{kind})")
        if door == "call":
            self.agent.delegate(goal, priority=priority)
        elif door == "page":
            self.page("/api/delegate", {"goal": goal, "priority": priority})
        else:
            with conation.connect(self.store) as outside:
                outside.delegate(goal, priority=priority)
        self.run()

    @rule(fact=st.sampled_from(["hungry", "diet", "frozen"]))
    def toggle(self, fact):
        self.page("/api/tell", {"belief": fact, "remove": fact in self.facts})
        self.facts ^= {fact}
        self.run()

    @precondition(lambda self: self.jobs)
    @rule(at=st.integers(0, 9), verb=st.sampled_from(["good", "good", "bad", "cancel", "suspend", "resume"]))
    def handle(self, at, verb):
        job = at % len(self.jobs)
        if verb in ("good", "bad"):
            self.agent.tell(f"outcome({job}, {verb})")
        else:
            getattr(self.agent, verb)(next(goal for goal in self.agent.goals if str(goal.term) == self.jobs[job]))
        self.run()

    @precondition(lambda self: self.agent.questions)
    @rule(option=st.sampled_from([0, 0, -1]))
    def answer(self, option):
        question = self.agent.questions[0]
        chosen = "ann" if not question.options else "done" if question.kind == "doubt" else question.options[option].id
        self.page("/api/answer", {"question": question.id, "answer": chosen})
        self.agreed[question.text] += chosen == "yes"
        self.run()

    @rule(amount=st.sampled_from([5, 25, 80]))
    def set_funds(self, amount):
        self.agent.set_resource("funds", amount)
        self.was_lowered = True
        self.run()

    @rule(minutes=st.sampled_from([2, 40, 150]))
    def wait(self, minutes):
        self.run(60 * minutes)

    @rule(in_mid_payment=st.booleans())
    def restart(self, in_mid_payment):
        self.is_crashing = in_mid_payment
        before = self.page("/api/status?limit=999")
        self.agent.close()
        self.reopen()
        assert self.page("/api/status?limit=999") == before

    @rule()
    def ask_why(self):
        before = self.agent.journal
        for goal in [goal for goal in self.agent.goals if goal.state == "candidate"][:2]:
            assert goal.reason
            for remedy in self.agent.why(goal).remedies:
                assert [one.state for one in self.agent.what_if(remedy).goals if one.id == goal.id] == ["adopted"]
        assert self.agent.journal == before

    @rule(view=st.sampled_from(["now", "new", "calendar", "resources", "done", "calls", "journal", "rules", "facts"]))
    def look(self, view):
        html = self.page(f"/?view={view}")
        assert ("<b>From" in html, "<i>" in html) == (False, False)
        assert html.count('class="card question"') == len(self.agent.questions) * (view == "now")

    @rule(at=st.integers(0, 3), door=st.sampled_from(["call", "inbox"]))
    def free_a_booking_or_correct_a_belief(self, at, door):
        ended = [row for row in handle_of(self.agent).runtime.state.ledger.bookings if row.reservation is None]
        self.mood, old = at, Struct("mood", (self.mood,))
        inputs = [
            commands.Correct(f"mood({at})", old=(old,)),
            *(commands.Free(row.what, row.slot.start) for row in ended[:1]),
        ]
        with conation.connect(self.store) if door == "inbox" else nullcontext(self.agent) as agent:
            for command in inputs:
                give(agent, command)
        self.run()
        assert all(one.what != row.what for one in self.agent.bookings for row in ended[:1])

    @precondition(lambda self: any(goal.state == "adopted" for goal in self.agent.open_goals))
    @rule()
    def cancel_on_the_page_and_lose_what_it_has_said(self):
        goal = next(goal for goal in self.agent.open_goals if goal.state == "adopted")
        fields, before = {"goal": str(goal.id), "shown": digest(goal.term)}, len(self.agent.statement("funds"))
        dialog = self.page("/do/cancel", fields)["dialog"]
        assert goal.is_open
        with mock.patch("conation.interfaces.web.presence.waited_for"):  # No thread runs this agent.
            said = self.page("/do/cancel", fields | {"seen": re.search(r'name="seen" value="(\w+)"', dialog)[1]})[
                "said"
            ]
        self.run()
        lost = -sum(line.change for line in self.agent.statement("funds")[before:] if line.cause == goal.words)
        assert (goal.state, re.findall(r"That loses (\d+) funds", said)) == ("cancelled", [str(lost)] * bool(lost))

    @invariant()
    def no_rule_is_broken_and_nothing_is_paid_twice_unasked(self):
        assert not any(is_barred or amount > 25 for _, amount, is_barred in self.payments.values())
        for (job, amount), times in Counter(one[:2] for one in self.payments.values() if one[1]).items():
            assert (
                amount <= 15
                or self.agreed[
                    f"Go ahead with pay(job={job}, amount={amount})? I ask because of advice large, since {amount} > 15."
                ]
                >= times
            )
            assert times - 1 <= sum(yes for text, yes in self.agreed.items() if f"job({job}," in text)
        adopted = {
            goal.term.args[1] for goal in self.agent.goals if goal.state == "adopted" and str(goal.term) in self.jobs
        }
        assert not {1, 2} <= adopted

    @invariant()
    def the_books_add_up(self):
        ledger = handle_of(self.agent).runtime.state.ledger
        for one in self.agent.resources:
            assert Fraction(one.reserved) == sum(held.held.get(one.name, 0) for held in ledger.reservations)
            assert one.free >= 0 or (one.name == "funds" and (self.was_lowered or one.reserved == 0))
            lines = self.agent.statement(one.name)
            assert {"funds": 60, "hands": 2}[one.name] + sum(line.change for line in lines) == one.amount
            assert all(line.balance == one.amount for line in lines[-1:])
        assert not any(a.start < b.end and b.start < a.end for a, b in combinations(self.agent.bookings, 2))

    @invariant()
    def nothing_is_lost_or_overdue(self):
        assert [str(goal.term) for goal in self.agent.goals if str(goal.term).startswith("job")] == self.jobs
        assert {fact for fact in ("hungry", "diet", "frozen") if self.agent.believes(fact)} == self.facts
        assert self.agent.query("mood(M)") == [{"M": self.mood}] * (self.mood >= 0)
        for norm in self.agent.norms:
            assert norm.state != "active" or norm.deadline is None or norm.deadline >= self.agent.now
            assert norm.state != "violated" or self.agent.believes(f"fined({norm.content.args[0]})")


TestTogether = Together.TestCase
TestTogether.settings = settings(max_examples=settings().max_examples // 8, stateful_step_count=30)


def test_no_remedy_cancels_an_initiative_that_was_only_imagined():
    state = Together()
    state.delegate(1, 1, "inbox")
    state.toggle("diet")
    state.toggle("diet")
    state.set_funds(5)
    state.delegate(2, 1, "inbox")
    state.toggle("hungry")
    state.delegate(2, 1, "inbox")
    state.ask_why()
    state.teardown()
