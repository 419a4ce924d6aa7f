"""`autonomy learning` with simulated users, who have hidden preferences and give a tenth of their answers at random."""

import random
import sys

from measure import main, report

from conation import Agent, Program

KINDS = ("travel", "meeting", "shopping", "writing", "chores")
PROGRAM = Program(
    "autonomy learning. resource hands = 1 reusable. resource funds = 1000000."
    + "".join(
        f" @{kind}[cost(hands, 1), cost(funds, Cost)] +!{kind}(_, Cost, Done) <- .report_progress(Done); .wait(never)."
        for kind in KINDS
    )
)


class User:
    """Likes some kinds of task more than others, and minds spending, interruptions and lost work to some degree."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.likes = {kind: chance.gauss(0, 1) for kind in KINDS}
        self.thrift, self.patience, self.calm = chance.uniform(0, 0.004), chance.uniform(0, 2), chance.gauss(0, 0.5)
        self.agent, self.count = Agent(PROGRAM), 0

    def task(self, **clauses):
        self.count += 1
        kind, cost, done = self.chance.choice(KINDS), self.chance.randint(10, 1000), self.chance.randint(0, 9) / 10
        return self.agent.delegate(f"{kind}({self.count}, {cost}, {done})", **clauses)

    def appeal(self, goal):
        return self.likes[goal.term.name] - self.thrift * goal.term.args[1]

    def case(self, answering):
        """Two tasks that tie, or one that would displace another. Gives None if it asks, or whether it chose well."""
        agent, first, is_tie = self.agent, self.task(), self.chance.random() < 0.5
        if not is_tie:
            agent.run()
        second = self.task(priority=0 if is_tie else 1)
        agent.run()
        staying = 0 if is_tie else self.calm + self.patience * first.term.args[2]
        wanted = first if self.appeal(first) + staying > self.appeal(second) else second
        outcome = None if agent.questions else wanted.state == "adopted"
        for question in agent.questions if answering else ():
            meant = next(option for option in question.options if (second.term in option.adopts) == (wanted == second))
            agent.answer(
                question.id, (self.chance.choice(question.options) if self.chance.random() < 0.1 else meant).id
            )
        agent.cancel(first)
        agent.cancel(second)
        agent.run()
        return outcome


def simulated(seeds, cases):
    """The share of new cases that are asked about, and the share of the others that are decided as the user would."""
    outcomes = []
    for user in map(User, seeds):
        for _ in range(1000):
            if user.agent.learnt.answers < 30:
                user.case(answering=True)
        outcomes += [user.case(answering=False) for _ in range(cases)]
    return outcomes.count(None) / len(outcomes), outcomes.count(True) / (len(outcomes) - outcomes.count(None))


def learning():
    first = int(sys.argv[1]) if sys.argv[1:] else 1000
    asked, right = simulated(range(first, first + 50), 100)
    report("new cases in which it asks, after 30 answers, in %", 100 * asked, most=25)
    report("other cases in which it makes the user's true choice, in %", 100 * right, least=90)


if __name__ == "__main__":
    main(learning)
