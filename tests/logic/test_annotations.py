"""Matching the annotations of a wide object by halves."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from conation.logic import unification
from conation.logic.terms import Struct, Var, resolve
from conation.logic.unification import includes, loose_trail

X, Y = Var("X"), Var("Y")


def keys(*values):
    return st.lists(
        st.builds(lambda name, value: Struct(name, (value,)), *map(st.sampled_from, ("abc", values))), max_size=6
    )


@given(keys(1, 2, "a"), keys(1, "A", X, Y), st.booleans())
def test_halves_give_the_solutions_that_one_key_at_a_time_does(have, wanted, is_loose):
    def solutions(wide):
        trail = loose_trail({"X"}) if is_loose else []
        with patch.object(unification, "_WIDE", wide):
            found = [str((resolve(X), resolve(Y))) for _ in includes(tuple(have), tuple(wanted), trail)]
        assert trail == []
        return found

    assert solutions(1) == solutions(100)
