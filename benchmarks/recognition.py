"""Norm recognition on generated traces: a tenth of the sanctions are flipped, and most circumstances do not matter."""

import random
import sys

from measure import main, report

from conation import Agent

DEEDS = ["smoke", "park(street)", "park(yard)", "shout", "pay", "queue", "greet", "litter"]
FACTS = ["indoors", "night", "rain", "crowded", "guest", "holiday", "zone(red)", "zone(blue)", "late", "alone"]
EPISODES = 2000


def hidden_norms(chance):
    """One to three norms about different deeds, each with up to two conditions."""
    deeds = chance.sample(DEEDS, chance.randint(1, 3))
    return [
        (
            chance.choice(["forbidden", "obliged"]),
            deed,
            frozenset("not " * (chance.random() < 0.3) + fact for fact in chance.sample(FACTS, chance.randint(0, 2))),
        )
        for deed in deeds
    ]


def holds(conditions, facts):
    return all((one.removeprefix("not ") in facts) != one.startswith("not ") for one in conditions)


def witnessed(chance, norms, episodes=EPISODES):
    """With no norms, a third of the episodes are sanctioned at random. `shadow` mostly goes with one of the facts."""
    agent, shadowed = Agent(""), chance.choice(FACTS)
    rates = {deed: chance.uniform(0.15, 0.4) for deed in DEEDS} | {fact: chance.uniform(0.3, 0.7) for fact in FACTS}
    rates |= {deed: chance.uniform(0.6, 0.85) for modality, deed, _ in norms if modality == "obliged"}
    for _ in range(episodes):
        deeds, facts = ([one for one in some if chance.random() < rates[one]] for some in (DEEDS, FACTS))
        facts += [f"heat({chance.randint(0, 40)})", *["shadow"] * ((shadowed in facts) != (chance.random() < 0.2))]
        broke = any(holds(when, facts) and (deed in deeds) == (how == "forbidden") for how, deed, when in norms)
        agent.witness(deeds, facts, sanctioned=broke != (chance.random() < 0.1) if norms else chance.random() < 1 / 3)
    return {(one.modality, one.content, frozenset(one.conditions)) for one in agent.proposals}


def recognition():
    """A proposal is right only if its modality, its deed and all its conditions are."""
    first = int(sys.argv[1]) if sys.argv[1:] else 1000
    right = proposed = hidden = spurious = 0
    for chance in map(random.Random, range(first, first + 100)):
        found = witnessed(chance, norms := hidden_norms(chance))
        right, proposed, hidden = right + len(found & set(norms)), proposed + len(found), hidden + len(norms)
        spurious += len(witnessed(chance, []))
    report(f"precision, over {proposed} proposals", right / proposed, least=0.9)
    report(f"recall, over {hidden} hidden norms", right / hidden, least=0.9)
    report("proposals in 100 traces with random sanctions", spurious, most=0)


if __name__ == "__main__":
    main(recognition)
