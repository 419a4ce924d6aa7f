"""Each program in the docs loads without a warning, and prints what the docs say that it does."""

import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import START

import conation
from conation import Agent
from conation.interfaces import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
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


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def python(*args, folder):
    done = subprocess.run([sys.executable, *args], cwd=folder, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tutorial_goes_as_it_says(tmp_path, monkeypatch):
    for name, language in (("actions.py", "python"), ("travel.asl", "asl"), ("work.ics", "ics")):
        (tmp_path / name).write_text(blocks("tutorial.md", language)[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.time", START.timestamp)
    monkeypatch.setenv("TZ", "UTC")
    for command, shown in re.findall(
        r"^\$ conation (.*)\n((?:[^$].*\n)*)", "".join(blocks("tutorial.md", "console")), re.MULTILINE
    ):
        if command.startswith("run travel.asl") and (tmp_path / "me.db").exists():
            first, edit = blocks("tutorial.md", "asl")
            (tmp_path / "travel.asl").write_text(edit + first.partition("\n")[2])
        result = CliRunner().invoke(cli.conation, shlex.split(command))
        assert result.exit_code == 0, result.output
        assert (result.output[: len(shown) - 4] + "...\n" if shown.endswith("...\n") else result.output) == shown


def test_the_python_of_the_tutorial_and_of_the_guide_to_testing_passes_mypy_and_runs(tmp_path):
    (tmp_path / "actions.py").write_text(blocks("tutorial.md", "python")[0])
    (tmp_path / "test_it.py").write_text(blocks("testing.md", "python")[0])
    python("-m", "mypy", "--strict", "--cache-dir", ROOT / ".mypy_cache", *tmp_path.iterdir(), folder=ROOT)
    python("-m", "pytest", folder=tmp_path)


def test_the_script_for_a_cluster_runs(tmp_path):
    (tmp_path / "many.py").write_text(blocks("societies.md", "python")[0])
    python("many.py", folder=tmp_path)


def test_the_service_keeps_its_limit_and_a_worker_does_its_task_once(tmp_path):
    shop, worker = blocks("fleets.md", "python")
    (tmp_path / "shop.py").write_text(shop)
    (tmp_path / "worker.py").write_text(worker.replace("(math.inf)", "()"))
    requests = """if True:
        from starlette.testclient import TestClient
        from shop import app
        client = TestClient(app)
        answers = [client.post(path) for path in ("/ann/refunds/60", "/ann/refunds/60", "/bob/refunds/60")]
        assert [answer.status_code for answer in answers] == [200, 403, 200]
        assert answers[1].json() == {"norms": ["cap"]}
        assert [client.delete("/ann").status_code for _ in range(2)] == [202, 202]
    """
    assert python("-c", requests, folder=tmp_path) == "refunds 60\n" * 2
    assert python("worker.py", folder=tmp_path) == "refunds 5\n[ann] closed\n"


def test_the_assistant_of_the_readme_does_what_is_said_of_it():
    paid, program = [], re.search("```asl\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    agent = Agent(program, clock=conation.VirtualClock(START))
    agent.action(lambda thing, price: paid.append(thing), name="pay")
    whisky, _ = agent.delegate("buy(whisky)"), agent.delegate("buy(boots)")
    agent.run(14 * 86400)
    assert (paid, "your rule against spirits forbids" in whisky.reason) == (["groceries"] * 2, True)
    assert agent.questions[0].text.startswith("Go ahead with paying 120 for boots?")


def test_a_new_project_passes_its_tests_and_overwrites_nothing(tmp_path):
    assert CliRunner().invoke(cli.conation, ["new", str(tmp_path)]).exit_code == 0
    python("-m", "pytest", folder=tmp_path)
    assert "is not empty" in str(CliRunner().invoke(cli.conation, ["new", str(tmp_path)]).exception)


def test_every_public_name_has_a_docstring_and_a_place_in_the_reference():
    manual = {page.name: " ".join(re.findall("`(.*?)`", page.read_text(encoding="utf-8"))) for page in PAGES}
    names = {name: getattr(conation, name) for name in [*conation.__all__, "Cluster", "MesaAgent"]}
    members = {
        f".{name}": member
        for kind in (Agent, conation.Society)
        for name, member in inspect.getmembers(kind)
        if name[0] != "_"
    }
    for name in names | members:
        assert re.search(rf"{re.escape(name)}\b", manual["python.md"]), name
    for name, kind in list(names.items()):
        own = vars(kind).items() if isinstance(kind, type) else ()
        members |= {
            f"{name}.{key}": member
            for key, member in own
            if key[0] != "_" and (callable(member) or isinstance(member, property | classmethod))
        }
    assert [name for name, thing in (names | members).items() if not inspect.getdoc(thing)] == [], (
        "these have no docstring"
    )
    assert [name for name in cli.conation.commands if f"conation {name}" not in manual["python.md"]] == []


@pytest.mark.parametrize(
    ("page", "name"), [("papers.md", r"\w+(?:\.\w+){2,}"), ("architecture.md", r"(?!signal|pyproject)[a-z]+(?:\.\w+)+")]
)
def test_the_maps_of_the_code_name_what_exists(page, name):
    found = re.findall(f"`({name})`", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert len([pkgutil.resolve_name(f"conation.{name}") for name in found]) > 30


FAKE_MODELS = [
    "from frameworks import LangChain; model = LangChain(None, CALLS).model()",
    "from frameworks import FunctionModel, PydanticAI; model = FunctionModel(PydanticAI(None, CALLS).reply)",
    "import agents; agents.set_tracing_disabled(True); from frameworks import ModelStep, OpenAIAgents, ScriptedModel; model = ScriptedModel([ModelStep.respond(OpenAIAgents(None, CALLS).reply)] * 2)",
]


@pytest.mark.parametrize("at", range(3))
def test_each_framework_pauses_and_then_refunds_once(tmp_path, at):
    shop, *examples = blocks("frameworks.md", "python")
    start = f"import sys; sys.path.append({str(ROOT / 'tests/guards')!r}); CALLS = dict(c=dict(order='a1', amount=50))"
    printed = python("-c", "\n".join([start, shop, FAKE_MODELS[at], examples[at]]), folder=tmp_path)
    asked = "Go ahead with “Refund an order” (order: a1, amount: 50)? I ask because of advice large, since 50 > 40."
    assert printed == f"{asked}\nrefunds 50\n"
