"""The examples of Dastani and van der Torre's paper, besides the trip to Washington, and the limits of a theory."""

import pytest
from support import output

from conation import ConationError, Theory
from conation.motives import grounding, search

ONE_OF_THREE = """
    obligation settle. desire holiday. intention conference.
    belief ~holiday & ~conference if settle. belief ~settle & ~conference if holiday.
    belief ~settle & ~holiday if conference.
"""
CINEMA = "obligation visit. desire cinema. belief ~cinema if visit. belief ~visit if cinema."
CLEANING = "intention clean. obligation help. belief ~help if clean. belief ~clean if help."
FIRST, FRIEND = "B > O > D, B > I > D", "BDIO"


def goals(theory, character=None):
    return sorted(" ".join(e.to_dict()["goals"]) for e in Theory.parse(theory).extensions(character))


@pytest.mark.parametrize(
    ("theory", "character", "chosen"),
    [
        (ONE_OF_THREE, FIRST, ["conference", "settle"]),
        (ONE_OF_THREE + "~conference. ~settle.", FIRST, ["holiday"]),
        (ONE_OF_THREE, FRIEND, ["holiday"]),
        (ONE_OF_THREE + "~holiday.", FRIEND, ["conference"]),
        (CINEMA, FIRST, ["visit"]),
        (CINEMA, FRIEND, ["cinema"]),
        (CLEANING, FIRST, ["clean", "help"]),
        (CLEANING, FRIEND, ["clean"]),
    ],
)
def test_two_friends(theory, character, chosen):
    assert goals(theory, character) == chosen


def test_smoking():
    theory = "belief no_smoking_area. intention smoke priority {}. intention ~smoke if no_smoking_area priority {}."
    assert goals(theory.format(1, 2), "realistic") == ["~smoke"]
    assert goals(theory.format(1, 1), "realistic") == ["smoke", "~smoke"]


def test_a_conflict_of_all_four_attitudes():
    theory = """intention conference. belief dear_flight if conference.
        obligation ~good_hotel if conference & dear_flight. desire good_hotel if conference."""
    (extension,) = Theory.parse(theory).extensions("social")
    assert [(str(conflict.wanted), conflict.type) for conflict in extension.conflicts] == [("good_hotel", "BOID")]


def test_a_running_agent_takes_the_next_best_when_one_is_ruled_out():
    plans = "".join(f"+!{goal} <- act({goal}); +{goal}. " for goal in ("settle", "holiday", "conference"))
    assert output(ONE_OF_THREE + plans, character=FRIEND) == ["holiday"]
    assert output(ONE_OF_THREE + plans.replace("+!holiday", "+!holiday : in_time"), character=FRIEND) == ["conference"]


def test_too_many_instances_name_their_rule(monkeypatch):
    monkeypatch.setattr(grounding, "MAX_RULES", 99)
    with pytest.raises(ConationError, match=r"`desire pair\(X, Y\) when .*` has more than 99 instances"):
        goals("desire calm. desire pair(X, Y) when .range(X, 1, 10) & .range(Y, 1, 10).")


def test_a_rule_that_feeds_itself_is_named():
    with pytest.raises(ConationError, match=r"`desire p\(s\(X\)\) if p\(X\)` builds ever larger terms"):
        goals("p(0). desire p(s(X)) if p(X).")


def test_too_many_ties_name_a_rule(monkeypatch):
    monkeypatch.setattr(search, "MAX_WORK", 20)
    with pytest.raises(ConationError, match=r"too many ties to find every extension, around `desire"):
        goals("".join(f"desire p{n} & ~p{n + 1}. " for n in range(12)))
