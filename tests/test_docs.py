"""Each program in the docs loads without a warning, and prints what the docs say that it does."""

import re
from pathlib import Path

import pytest

from conation import Agent

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(program, shown, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (program, shown) in enumerate(
        re.findall(r"```asl\n(.*?)```\n(?:```text\n(.*?)```)?", page.read_text(encoding="utf-8"), re.DOTALL)
    )
]


@pytest.mark.parametrize(("program", "shown"), EXAMPLES)
def test_example(program, shown):
    lines = []
    told = lines.append if "agent: " in shown else None
    agent = Agent(
        program, output=lambda text: lines.append(f"[agent] {text}"), told=told and (lambda e: told(f"agent: {e}"))
    )
    agent.run()
    assert [entry.text for entry in agent.journal if entry.kind in ("warning", "error")] == []
    assert lines == shown.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
