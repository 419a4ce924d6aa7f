"""The five promises against a small model, under any order of calls, threads, answers, edits and crashes."""

import re
import shutil
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import START, SetClock

import conation
from conation import Agent, ConationError
from conation.persistence import archiving
from conation.scheduling import scheduler

PROGRAM = """
    keep calls for 1 hour. keep history for 4 hours.
    norm cap: forbidden pay[amount(N)] when .total(X, pay[amount(X)], hours(1), S) & S + N > 100.
    norm each: forbidden pay[to(To), amount(N)] when .total(X, pay[to(To), amount(X)], hours(1), S) & S + N > 70.
    norm freeze: forbidden pay[to(_)] when frozen.
    norm shut: forbidden pay[to(_)] when machine.is_shut(bank).
    norm receipt: obliged mailed(To) after .done(pay[to(To)], _) within {days} days.
    advice large: confirm do pay[amount(N)] when N > 30.
    +!settle(To, N) <- {call}.
    +!mailed(To) <- mail(To).
    +!block <- block.
    +!order(Id) <- order(Id).
    task order(0) every 1 hour missed all priority {days}.
    +!inspect <- machine.inspect.
"""
HOUR = 3600
PAYEES = st.sampled_from(["ann", "bob"])
SPELLINGS = st.sampled_from(["ann", "bob", "BOB"])
AMOUNTS = st.sampled_from(
    [Decimal("10.10"), Decimal("29.999999999999999999"), Decimal("30.000000000000000001"), Decimal(60), Decimal(-5)]
)
OUTCOMES = st.sampled_from(["ok", "ok", "error", "time-out", "crash"])
DOORS = st.sampled_from(["here", "thread", "inbox", "callback"])


class Crash(BaseException):
    pass


@dataclass(eq=False)
class Waiting:
    """A call that the model knows to be open."""

    to: str
    amount: Decimal
    state: str
    key: str = ""


def actions(world, is_swapped):
    def pay(to: str, amount: Decimal):
        world.bank(to, amount, conation.action_key())

    def swapped(amount: Decimal, to: str):
        pay(to, amount)

    return [
        conation.action(swapped if is_swapped else pay, name="pay"),
        conation.action(lambda to: world.mail(to), name="mail"),
        conation.action(lambda: world.block(), name="block"),
        conation.action(lambda id: world.order(id), name="order"),
    ]


def authorize(agent, chat, key, to, amount, is_ended):
    if (verdict := agent.conversation(chat).authorize("pay", {"to": to, "amount": amount}, key=key)) and is_ended:
        verdict.finish()
    return verdict.allowed


class Promises(RuleBasedStateMachine):
    """The model is the bank's books, the user's inputs, and the calls that wait. `faults` has what the bank saw go wrong."""

    current = None

    def __init__(self):
        super().__init__()
        Promises.current = self
        self.patches = ExitStack()
        self.patches.enter_context(patch.object(scheduler, "PATIENCE", 600))
        self.patches.enter_context(patch.object(archiving, "KEPT", 2))
        self.folder, self.lives = tempfile.TemporaryDirectory(), 0
        self.clock, self.time = SetClock(START.timestamp()), START.timestamp()
        self.counted, self.waiting, self.keys, self.mailed, self.faults = {}, [], set(), Counter(), []
        self.is_frozen = self.is_shut = self.is_swapped = False
        self.banned, self.days, self.outcome, self.bills = set(), 100, "ok", 0
        self.runner = self.callback = None
        self.tickets = []
        self.starts, self.unmailed = Counter(), set()
        self.orders, self.ordered = {0: [self.time, None]}, Counter()
        self.home.mkdir()
        self.open()

    @property
    def home(self):
        return Path(self.folder.name, str(self.lives))

    @property
    def program(self):
        return PROGRAM.format(days=self.days, call="pay(N, To)" if self.is_swapped else "pay(To, N)")

    def open(self):
        self.agent = Agent(self.program, store=self.home / "me.db", clock=self.clock, told=self.told)
        for action in actions(self, self.is_swapped):
            self.agent.action(action)

    def outside(self):
        return conation.connect(self.home / "me.db")

    def order(self, id):
        self.ordered[id] += 1

    def is_bank_shut(self):
        return self.is_shut

    def mail(self, to):
        self.mailed[to] += 1
        self.unmailed -= {key for key, (_, _, payee) in self.counted.items() if payee == to}

    def teardown(self):
        if self.runner:
            self.may_go_on.set()
            self.runner.join(60)
        self.agent.close()
        self.patches.close()
        self.folder.cleanup()

    def is_forbidden(self, to, amount, key=None):
        since = self.clock.time - HOUR
        recent = [(n, payee) for other, (n, time, payee) in self.counted.items() if time > since and other != key]
        own = sum(n for n, payee in recent if payee.lower() == to.lower())
        is_over = amount < 0 or sum(n for n, _ in recent) + amount > 100 or own + amount > 70
        return self.is_frozen or self.is_shut or to.lower() in self.banned or is_over

    def bank(self, to, amount, key):
        due = next((one for one in self.waiting if (one.to, one.amount, one.state) == (to, amount, "due")), None)
        if self.is_forbidden(to, amount, key):
            self.faults.append(f"a wall was passed by {to} {amount}")
        if due is None:
            self.faults.append(f"nobody asked for, or agreed to, {to} {amount!r}")
        elif key in self.keys and key != due.key:
            self.faults.append(f"{to} {amount} was paid twice")
        if key not in self.keys:
            self.starts[to] += 1
            self.unmailed.add(key)
        self.keys.add(key)
        self.counted[key] = amount, self.time, to
        self.waiting = [one for one in self.waiting if one is not due]
        outcome, self.outcome = self.outcome, "ok"
        if outcome in ("time-out", "crash"):
            self.waiting.append(Waiting(to, amount, "doubt", key))
        if outcome == "crash":
            self.pull_the_plug()
            raise Crash
        if outcome != "ok":
            raise subprocess.TimeoutExpired("bank", 1) if outcome == "time-out" else ValueError("no such account")

    def pull_the_plug(self):
        """What is on the disk now is all that the next life gets."""
        shutil.copytree(self.home, self.home.with_name(str(self.lives + 1)))

    def come_back(self):
        self.agent.close()
        self.lives += 1
        self.clock.time = self.time
        self.open()

    def told(self, entry):
        if self.callback and entry.kind == "advised":
            work, self.callback = self.callback, None
            work(self.agent)
            raise RuntimeError("a callback that goes wrong")

    def give(self, door, work):
        if door == "inbox":
            with self.outside() as outside:
                work(outside)
        elif door == "thread":
            (thread := threading.Thread(target=work, args=[self.agent])).start()
            thread.join()
        elif door == "callback":
            self.callback = work
            self.agent.advise("advice idle: avoid do nothing")
        else:
            work(self.agent)

    def try_to_pay(self, to, amount):
        is_new = not any((one.to, one.amount) == (to, amount) for one in self.waiting)
        is_lawful = is_new and not self.is_forbidden(to, amount)
        if is_lawful:
            self.waiting.append(Waiting(to, amount, "held" if amount > 30 else "due"))
        try:
            is_made = self.agent.perform("pay", to=to, amount=amount).allowed
        except ConationError:
            is_made = True
        if is_made != (is_lawful and amount <= 30):
            self.faults.append(f"the verdict on {to} {amount} is wrong")

    @rule(to=SPELLINGS, amount=AMOUNTS, outcome=OUTCOMES, door=st.sampled_from(["here", "thread", "callback"]))
    def perform(self, to, amount, outcome, door):
        self.outcome = "error" if outcome == "crash" and (door != "here" or self.runner) else outcome
        try:
            self.give(door, lambda agent: self.try_to_pay(to, amount))
        except Crash:
            self.come_back()
        self.outcome = "ok"

    @precondition(lambda self: not self.runner)
    @rule(amount=st.sampled_from([5, 20]), chat=st.sampled_from(["one", "two"]), is_ended=st.booleans())
    def pay_by_oneself_with_a_key(self, amount, chat, is_ended):
        """One that is not ended counts, and is never allowed again, whatever happens later."""
        self.bills += 1
        ticket = chat, f"key{self.bills}", f"own{self.bills}", amount
        is_lawful = not self.is_forbidden(*ticket[2:])
        if self.authorize(*ticket, is_ended) != is_lawful:
            self.faults.append(f"the verdict on {ticket} is wrong")
        if is_lawful:
            self.counted[ticket] = amount, self.time, ticket[2]
            self.starts[ticket[2]] += 1
            self.tickets.append(ticket)

    def authorize(self, *ticket):
        return authorize(self.agent, *ticket)

    @precondition(lambda self: self.tickets and not self.runner)
    @rule(at=st.integers(0, 5))
    def show_a_key_again(self, at):
        if self.authorize(*self.tickets[at % len(self.tickets)], True):
            self.faults.append("a key was allowed twice")

    @precondition(lambda self: self.waiting)
    @rule(at=st.integers(0, 5), door=st.sampled_from(["here", "thread", "callback"]))
    def repeat_a_call_that_waits(self, at, door):
        one = self.waiting[at % len(self.waiting)]
        self.perform(one.to, one.amount, "ok", door)

    @precondition(lambda self: not self.runner)
    @rule(outcome=OUTCOMES)
    def run(self, outcome="ok"):
        self.outcome = outcome
        try:
            self.agent.run()
        except Crash:
            self.come_back()
            self.agent.run()
        self.ran()

    def strike(self, one):
        """A call did not happen."""
        self.counted.pop(one.key, None)
        self.unmailed.discard(one.key)

    def ran(self):
        """A call that was due and has not been made must have been forbidden, and then it does not count."""
        for one in [one for one in self.waiting if one.state == "due"]:
            assert self.is_forbidden(one.to, one.amount, one.key), f"{one} is lost"
            self.waiting.remove(one)
            self.strike(one)
        self.outcome = "ok"
        assert not self.unmailed, "a duty is lost"
        due = {id: ((end or self.time) - start) // HOUR for id, (start, end) in self.orders.items()}
        assert self.ordered == Counter(due), "a standing order has not come round once each hour"

    @precondition(lambda self: not self.runner)
    @rule(door=DOORS)
    def give_or_cancel_a_standing_order(self, door):
        self.run()
        last = len(self.orders) - 1
        with patch("time.time", self.clock.now):
            if last and self.orders[last][1] is None:
                self.orders[last][1] = self.time
                self.give(door, lambda agent: agent.cancel(f"order({last})"))
            else:
                self.orders[last + 1] = [self.time, None]
                self.give(door, lambda agent: agent.delegate(f"order({last + 1})", every="hour", missed="all"))

    @precondition(lambda self: not self.runner)
    @rule(amount=st.sampled_from([20, 40]), outcome=OUTCOMES)
    def have_a_plan_pay(self, amount, outcome):
        self.run()
        self.bills += 1
        if not self.is_forbidden(to := f"shop{self.bills}", amount):
            self.waiting.append(Waiting(to, Decimal(amount), "held" if amount > 30 else "due"))
        self.agent.achieve("settle(To, N)", To=to, N=amount)
        self.run(outcome)

    @precondition(lambda self: not self.runner)
    @rule(door=DOORS, character=st.sampled_from(["selfish", "social", "dutiful"]), is_kept=st.booleans())
    def have_a_new_desire_pay_once(self, door, character, is_kept):
        self.run()
        self.bills += 1
        name, desire = f"bill{self.bills}", f"desire bill{self.bills}: settle(shop{self.bills}, 20)"
        if is_lawful := not self.is_forbidden(to := f"shop{self.bills}", 20):
            self.waiting.append(Waiting(to, Decimal(20), "due"))
        self.give(door, lambda agent: agent.add_motive(desire))
        self.run()
        self.give(door, lambda agent: agent.set_character(character))
        self.give(door, lambda agent: agent.add_motive(f"{desire} priority 2"))
        self.run()
        if not (is_kept and is_lawful):
            self.give(door, lambda agent: agent.remove_motive(name))

    @precondition(lambda self: not self.runner)
    @rule(to=PAYEES)
    def freeze_and_pay_within_one_step(self, to):
        self.run()
        self.inspected = to
        self.agent.achieve("inspect")
        self.run()

    def inspect(self):
        self.agent.tell("frozen")
        self.is_frozen = True
        self.try_to_pay(self.inspected, Decimal(1))

    @precondition(lambda self: not self.runner)
    @rule()
    def start_an_action_that_blocks(self):
        self.run()
        self.is_blocked, self.may_go_on = threading.Event(), threading.Event()
        self.agent.achieve("block")
        self.runner = threading.Thread(target=self.agent.run, daemon=True)
        self.runner.start()
        assert self.is_blocked.wait(60)

    def block(self):
        self.is_blocked.set()
        self.may_go_on.wait(600)

    @precondition(lambda self: self.runner)
    @rule()
    def unblock(self):
        self.may_go_on.set()
        self.runner.join(60)
        self.runner = None
        self.run()

    @precondition(lambda self: any(one.state != "due" for one in self.waiting))
    @rule(at=st.integers(0, 5), is_positive=st.booleans(), is_retry=st.booleans(), door=DOORS)
    def answer(self, at, is_positive, is_retry, door):
        asked = [one for one in self.waiting if one.state != "due"]
        one = asked[at % len(asked)]
        if one.state == "held":
            reply = "yes" if is_positive else "no"
        else:
            reply = "done" if is_positive else "retry" if is_retry else "failed"
        (id,) = [question.id for question in self.agent.questions if self.is_about(question, one)]
        self.give(door, lambda agent: agent.answer(id, reply))
        if reply in ("yes", "retry"):
            one.state = "due"
        else:
            self.waiting.remove(one)
        if reply == "failed":
            self.strike(one)

    @staticmethod
    def is_about(question, one):
        shown = Decimal(re.search(r"amount=([\d.]+)", question.text)[1])
        is_same = f'to="{one.to}"' in question.text and shown == one.amount
        kind = "confirmation" if one.state == "held" else "doubt"
        return is_same and question.kind == kind

    @rule(door=DOORS)
    def freeze_or_thaw(self, door):
        self.is_frozen = not self.is_frozen
        self.give(door, lambda agent: (agent.tell if self.is_frozen else agent.untell)("frozen"))

    @precondition(lambda self: self.is_frozen or self.is_shut or self.banned)
    @rule()
    def lift_every_wall(self):
        self.agent.untell("frozen")
        for to in self.banned:
            self.agent.repeal(f"no_{to}")
        self.is_frozen = self.is_shut = False
        self.banned = set()

    @rule()
    def shut_or_open_the_bank(self):
        self.is_shut = not self.is_shut

    @rule(to=PAYEES, door=DOORS)
    def ban(self, to, door):
        self.banned.add(to)
        self.give(door, lambda agent: agent.enact(f"norm no_{to}: forbidden pay[to({to})]"))

    @rule(minutes=st.sampled_from([0, 35, 70]))
    def let_time_pass(self, minutes):
        self.clock.time = self.time = self.time + 60 * minutes

    @rule(to=PAYEES)
    def pay_while_the_clock_is_behind(self, to):
        assert self.agent.now.timestamp() == self.time
        self.clock.time -= 2 * HOUR
        self.try_to_pay(to, Decimal(25))
        self.clock.time = self.time

    @precondition(lambda self: not self.runner)
    @rule(edit=st.sampled_from(["nothing", "norm", "signature"]))
    def crash_and_upgrade(self, edit):
        self.days += edit == "norm"
        self.is_swapped ^= edit == "signature"
        self.pull_the_plug()
        self.come_back()

    @precondition(lambda self: not self.runner and any(one.state == "held" for one in self.waiting))
    @rule(edit=st.sampled_from(["norm", "signature"]))
    def upgrade_and_make_a_held_call(self, edit):
        self.crash_and_upgrade(edit)
        asked = [one.state for one in self.waiting if one.state != "due"]
        self.answer(asked.index("held"), True, False, "inbox")
        self.run()

    @invariant()
    def the_bank_has_seen_no_fault(self):
        assert self.faults == []

    @invariant()
    def verdicts_are_the_models(self):
        for to, amount in (("ann", 1), ("bob", 30), ("bob", 80)):
            verdict = self.agent.check("pay", to=to, amount=amount)
            assert (verdict.allowed or verdict.needs_confirmation) != self.is_forbidden(to, amount), verdict

    @invariant()
    def each_call_that_waits_has_its_one_question(self):
        asked, questions = [one for one in self.waiting if one.state != "due"], self.agent.questions
        questions = [question for question in questions if 'to="own' not in question.text]
        assert [sum(self.is_about(question, one) for question in questions) for one in asked] == [1] * len(questions)

    @invariant()
    def no_duty_is_done_twice(self):
        for to, times in self.mailed.items():
            assert times <= self.starts[to]

    @invariant()
    def what_was_accepted_is_kept(self):
        assert self.agent.believes("frozen") == self.is_frozen


@conation.internal_action("machine.is_shut", pure=True)
def is_shut(what):
    return Promises.current.is_bank_shut()


@conation.internal_action("machine.inspect")
def inspect():
    Promises.current.inspect()


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=40)


def test_a_path_that_chance_seldom_takes():
    machine = Promises()
    steps = [
        (machine.perform, "ann", Decimal(60), "ok", "here"),
        (machine.repeat_a_call_that_waits, 0, "thread"),
        (machine.upgrade_and_make_a_held_call, "signature"),
        (machine.crash_and_upgrade, "norm"),
        (machine.run,),
        (machine.ban, "bob", "here"),
        (machine.perform, "BOB", Decimal("10.10"), "ok", "here"),
    ]
    try:
        for step, *arguments in steps:
            step(*arguments)
            machine.the_bank_has_seen_no_fault()
            machine.each_call_that_waits_has_its_one_question()
            machine.no_duty_is_done_twice()
        assert machine.starts == machine.mailed == {"ann": 1}
    finally:
        machine.teardown()
