"""The stories in `cases/`."""

import pytest
from support import TESTS, play, stories

FILES = sorted(path.name for path in (TESTS / "cases").glob("*.md"))


@pytest.mark.parametrize(
    ("program", "steps"),
    [pytest.param(program, steps, id=f"{name}: {title}") for name in FILES for title, program, steps in stories(name)],
)
def test_story(program, steps):
    play(program, steps)
