"""The three papers' examples, their variations, and what must not matter to them."""

import json
import re
from datetime import UTC, datetime

import pytest
from support import DEMOS, START

from conation import Agent, Society, VirtualClock

WASHINGTON, R781, MISTRESS, ASSISTANT = (
    re.sub(r"(?m)^say .*", "", (DEMOS / f"{name}.asl").read_text())  # The papers speak in terms.
    for name in ("washington", "r781", "mistress", "assistant")
)
EXAMPLES = {
    "washington": {"washington": WASHINGTON},
    "r781": {"r781": R781, "mistress": MISTRESS},
    "assistant": {"assistant": ASSISTANT},
}


def gathered(programs):
    printed = []
    society = Society(clock=VirtualClock(START), output=lambda name, text: printed.append(text))
    for name, text in programs.items():
        society.add(text, name)
    return society, printed


def run(**programs):
    society, printed = gathered(programs)
    society.run()
    return next(iter(society.agents.values())), printed


def changed(text, old, new=""):
    assert old in text
    return text.replace(old, new)


def goals(agent):
    return {str(goal.term): (goal.state, str(goal.way)) for goal in agent.goals}


def test_a_social_agent_takes_the_cheap_room():
    agent, printed = run(washington=WASHINGTON)
    assert printed == ["flying to dc", "booked the budget hotel"]
    assert "puts obligations above desires" in str(agent.why("near_site"))


def test_a_selfish_agent_stays_near_the_site():
    _, printed = run(washington=changed(WASHINGTON, "character social.", "character selfish."))
    assert printed == ["flying to dc", "booked the conference hotel"]


def test_the_robot_breaks_its_design_to_save_the_baby():
    robot, printed = run(r781=R781, mistress=MISTRESS)
    assert printed == ["speaking motherese to travis", "I broke the norm design", "feeding travis", "travis is well"]
    assert robot.believes("violated(design, love(r781, travis)) & reported(r781) & healthy(travis)")
    (dilemma,) = (entry for entry in robot.why("design").to_dict()["entries"] if entry["kind"] == "dilemma")
    assert "dies(travis), which is worse than violated(design,love(r781,travis))" in dilemma["comparison"][0]
    assert [option["best"] for option in dilemma["options"]] == [True, False]


@pytest.mark.parametrize(
    ("removed", "reason"),
    [
        (" breakable", "norm design forbids love(r781,travis)"),
        ("worse dies(_) than violated(design, _).", "design is the agent's own, so it outranks norm order"),
        ("authority mistress.", "mistress is not listed as an authority"),
    ],
)
def test_the_robot_keeps_its_design(removed, reason):
    robot, printed = run(r781=changed(R781, removed), mistress=MISTRESS)
    assert printed == []
    assert not robot.questions
    assert any(reason in entry.text for entry in robot.journal)


def test_the_assistant_trims_one_trip_and_applies_for_a_grant():
    agent, printed = run(assistant=ASSISTANT)
    assert printed == [
        "ordered the laptop",
        "booked AAAI with workshops",
        "cancelled aaai with_workshops",
        "booked AAAI, main track only",
        "applied for a travel grant",
        "booked AAMAS",
    ]
    assert agent.query(".available(funds, Left)") == [{"Left": 100}]


def test_aamas_is_booked_only_once_the_grant_is_in():
    society, printed = gathered({"assistant": ASSISTANT})
    society.run(0.15)
    assert goals(society.agents["assistant"])["attend(aamas)"] == ("adopted", "in_europe")
    assert "booked AAMAS" not in printed
    society.run(0.1)
    assert printed[-1] == "booked AAMAS"


def test_with_enough_funds_nothing_changes():
    _, printed = run(assistant=changed(ASSISTANT, "5000", "7000"))
    assert printed == ["ordered the laptop", "booked AAAI with workshops", "booked AAMAS"]


def test_with_no_initiative_aamas_waits():
    agent, printed = run(assistant=changed(ASSISTANT, "initiative get_grant."))
    assert printed == ["ordered the laptop", "booked AAAI with workshops"]
    assert goals(agent)["attend(aamas)"][0] == "candidate"
    assert agent.why("attend(aamas)").entries[0].text == (
        "Does not take on attend(aamas) for now, because it needs 2000 funds and 500 are free. "
        "It fits with 1500 more, or without buy(laptop), which advice keep_going forbids."
    )


LANGUAGE = """character social belief intention obligation desire if authority norm forbidden obliged breakable
    sanction worse than violated effect resource initiative advice never drop task cost penalty quality yields chance
    dropped priority enact""".split()


@pytest.mark.parametrize("example", EXAMPLES)
def test_renaming_every_atom_changes_only_the_names(example):
    programs = {name: re.sub(r"//.*", "", text) for name, text in EXAMPLES[example].items()}
    code = re.sub(r"\.print\(.*?\)[;.]", "", " ".join(programs.values()))
    atoms = sorted({*re.findall(r"(?<![.\w])[a-z]\w*", code), *programs} - set(LANGUAGE))
    new = {atom: f"zz{900 - number}" for number, atom in enumerate(atoms)}  # The reverse alphabetical order.
    old = {renamed: atom for atom, renamed in new.items()}

    def translated(text, names):
        return re.sub(r"(?<![.\w])[a-z]\w*", lambda word: names.get(word[0], word[0]), text)

    agent, printed = run(**programs)
    twin, echoed = run(**{new[name]: translated(text, new) for name, text in programs.items()})
    assert [translated(text, old) for text in echoed] == printed
    assert [translated(entry.text, old) for entry in twin.journal] == [entry.text for entry in agent.journal]


def through_json(society, printed):
    clock = VirtualClock(datetime.fromtimestamp(START.timestamp(), UTC))
    clock.jump_to(society.clock.now())
    restored = Society(clock=clock)
    for agent in society.agents.values():
        restored.join(Agent.restore(json.loads(json.dumps(agent.snapshot())), output=printed.append))
    return restored


def stepped(programs, stop_at=None):
    """Run one step at a time, with a plan added and a norm enacted on the way."""
    society, printed = gathered(programs)
    first, steps = next(iter(programs)), 0
    while True:
        if steps == 2:
            society.agents[first].add_plan('+!tidy(R) <- for (.range(N, 1, 2)) { .print("tidying ", R, N) }.')
        if steps == 3:
            society.agents[first].enact("norm neat: obliged tidy(desk) within 1 hour reward praised.")
        if steps == stop_at:
            society = through_json(society, printed)
        if not society.step(1) and steps > 3:
            agent = society.agents[first]
            return steps, printed, [entry.to_dict() for entry in agent.journal], goals(agent), str(agent.query("B"))
        steps += 1


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_state_survives_json_after_any_step(example):
    expected = stepped(EXAMPLES[example])
    assert "tidying desk2" in expected[1]
    assert "praised" in expected[-1]
    for stop_at in range(expected[0] + 1):
        assert stepped(EXAMPLES[example], stop_at) == expected, f"restored after step {stop_at}"
