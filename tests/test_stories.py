"""The stories in `cases/`."""

from pathlib import Path

import pytest
from support import play, stories

FILES = sorted(path.name for path in (Path(__file__).parent / "cases").glob("*.md"))


@pytest.mark.parametrize(
    ("program", "steps"),
    [pytest.param(program, steps, id=f"{name}: {title}") for name in FILES for title, program, steps in stories(name)],
)
def test_story(program, steps):
    play(program, steps)
