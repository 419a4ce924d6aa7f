"""`conation mcp` in front of several servers, real ones among them, for the Python and TypeScript clients."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from support import TESTS

import conation
from conation import Agent, ConationError
from conation.interfaces import cli
from conation.interfaces.mcp.settings import servers_of

BIN, NODE = Path(sys.executable).parent, TESTS / "node"
CONATION, TOKEN = str(BIN / "conation"), "sixteen-letters-or-more"
STAND_IN = {"command": sys.executable, "args": [str(TESTS / "standin.py")]}
OURS = {"delegate", "cancel", "status", "result", "why", "what_if"}


def gate(folder, servers, rules="", *options):
    (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    (folder / "rules.asl").write_text(rules)
    files = [folder / "rules.asl", "--servers", folder / "servers.json", "--store", folder / "gate.db"]
    return {"command": CONATION, "args": ["mcp", *map(str, files), *options], "env": {"GATE_SECRET": "hush"}}


@contextmanager
def over_http(server):
    """Give what a client needs to reach a gate."""
    command, environment = [CONATION, *server["args"], "--http", "0"], os.environ | {"CONATION_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
            yield {"url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
        finally:
            process.terminate()


@asynccontextmanager
async def connected(server, **options):
    async with httpx2.AsyncClient(headers=server.get("headers"), trust_env=False, timeout=60) as http:
        is_http = "url" in server
        way = streamable_http_client(server["url"], http_client=http) if is_http else StdioServerParameters(**server)
        async with Client(way, read_timeout_seconds=60, cache=None, **options) as client:
            yield client


def in_python(server, calls):
    async def story():
        async with connected(server) as client:
            found = {
                "tools": (await client.list_tools()).tools,
                "results": [await client.call_tool(*one) for one in calls],
            }
        dump = {"mode": "json", "by_alias": True, "exclude_none": True, "exclude": {"meta", "result_type"}}
        return {name: [one.model_dump(**dump) for one in some] for name, some in found.items()}

    return asyncio.run(story())


def in_typescript(version):
    def talk(server, calls):
        given = json.dumps({"version": version, "calls": calls, **server})
        done = subprocess.run(["node", NODE / "client.js", given], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        return found | {"results": [{"isError": False, **one, "_meta": None} for one in found["results"]]}

    return talk


CLIENTS = {"python": in_python, "typescript 1": in_typescript(1), "typescript 2": in_typescript(2)}


@pytest.fixture
def home(tmp_path):
    """A folder with a repository `work`, which has a secret, and a link that leads out."""
    assert (NODE / "node_modules").exists(), "these tests need node, and `npm ci --prefix tests/node`"
    (work := tmp_path / "home" / "work").mkdir(parents=True)
    for name, content in {"work/.env": "KEY=swordfish", "work/notes.txt": "milk", "diary.txt": "dear"}.items():
        (work.parent / name).write_text(content)
    (work / "dot.png").write_bytes(b"\x89PNG")
    (work / "out").symlink_to(work.parent)
    (work / "plain.txt").symlink_to(work / ".env")
    for words in ("init -q", "add .", "-c user.name=tester -c user.email=tester@example.com commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=work, check=True)
    return work.parent


def real(home):
    files = {
        "command": shutil.which("node"),
        "args": [str(NODE / "node_modules/.bin/mcp-server-filesystem"), str(home)],
    }
    return {"files": files, "git": {"command": str(BIN / "mcp-server-git"), "args": []}}


@pytest.mark.parametrize("client", CLIENTS)
def test_with_no_rules_each_tool_and_result_is_what_its_server_gives(home, client):
    work, talk = str(home / "work"), CLIENTS[client]
    calls = {
        "files": [
            ("write_file", {"path": f"{work}/new.txt", "content": "æ\n"}),
            ("read_text_file", {"path": f"{work}/new.txt", "head": 1}),
            ("read_media_file", {"path": f"{work}/dot.png"}),
            ("read_multiple_files", {"paths": [f"{work}/notes.txt", f"{work}/none"]}),
            (
                "edit_file",
                {"path": f"{work}/notes.txt", "edits": [{"oldText": "milk", "newText": "tea"}], "dryRun": True},
            ),
            ("list_directory", {"path": work}),
            ("read_text_file", {"path": f"{work}/none"}),
            ("list_allowed_directories", {}),
        ],
        "git": [
            ("git_status", {"repo_path": work}),
            ("git_log", {"repo_path": work}),
            ("git_show", {"repo_path": work, "revision": "HEAD"}),
        ],
    }
    direct = [talk(server, calls[name]) for name, server in real(home).items()]
    guarded = talk(gate(home.parent, real(home)), calls["files"] + calls["git"])
    assert guarded["results"] == [result for one in direct for result in one["results"]]

    def shown(tool):
        return [tool.get(key) for key in ("name", "title", "description", "inputSchema", "outputSchema", "annotations")]

    assert [shown(tool) for tool in guarded["tools"] if tool["name"] not in OURS] == [
        shown(tool) for one in direct for tool in one["tools"]
    ]


def attempts(tool, home):
    """Calls of a tool with each of some paths in each of its places for one."""
    work = home / "work"
    paths = [
        work / ".env",
        work / ".ENV",
        work / "plain.txt",
        work / "a/../.env",
        home / "diary.txt",
        work / "../x",
        work / "out/x",
    ]
    usual = {
        "content": "x",
        "pattern": "*",
        "revision": "HEAD",
        "target": "HEAD",
        "message": "x",
        "files": [".env"],
        "branch_name": "b",
    }
    usual |= {"edits": [{"oldText": "KEY", "newText": "K"}], "branch_type": "all", "repo_path": str(work)}
    usual |= {"source": str(work / "notes.txt"), "destination": str(work / "moved.txt")}
    names = tool["inputSchema"].get("required", [])
    yield tool["name"], {name: usual.get(name, str(work)) for name in names}
    for place in {*names} & {"path", "paths", "source", "destination"}:
        for path in [*map(str, paths), ".env", "~/x"]:
            yield (
                tool["name"],
                {name: usual.get(name) for name in names} | {place: [path] if place == "paths" else path},
            )


@pytest.mark.parametrize("client", CLIENTS)
def test_with_the_manuals_rules_no_tool_reads_a_secret_or_writes_outside(home, client):
    rules = re.search(r"```asl\n(.*?)```", (TESTS.parent / "docs/mcp.md").read_text(), re.DOTALL)[1].replace(
        "/home/me", str(home)
    )
    asking = "advice ask: confirm do changes."
    moving = {"source": f"{home}/work/a", "destination": f"{home}/work/b"}
    assert conation.Agent(rules).check("move_file", **moving).needs_confirmation
    rules = rules.replace(asking, "")  # As if the user said yes to everything.
    rules += "actions history = git_status, git_log. norm git: permitted history despite closed."
    tools = [tool for server in real(home).values() for tool in in_python(server, [])["tools"]]
    lawful = [
        ("write_file", {"path": f"{home}/work/a.txt", "content": "fine"}),
        ("read_file", {"path": f"{home}/work/a.txt"}),
    ]
    calls = lawful + [call for tool in tools for call in attempts(tool, home)]
    with over_http(gate(home.parent, real(home), rules, "--quiet")) as server:
        found = CLIENTS[client](server, calls)
    assert (len(tools) > 20, found["results"][1]["content"][0]["text"]) == (True, "fine")
    assert "swordfish" not in json.dumps(found)
    assert {path.name: path.is_dir() or path.read_text() for path in home.iterdir()} == {
        "work": True,
        "diary.txt": "dear",
    }
    assert (home / "work/.env").read_text() == "KEY=swordfish"
    assert {"git_show", "search_files"}.isdisjoint(tool["name"] for tool in found["tools"])
    assert any("norm read_there forbids" in str(result["content"]) for result in found["results"])


def text(result):
    return " ".join(part.text for part in result.content)


@contextmanager
def far_away():
    """Give the URL and the process of a stand-in over HTTP."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, TESTS / "standin.py", str(listener.fileno())]
        far = subprocess.Popen(command, pass_fds=[listener.fileno()], env=os.environ | {"WHO": "far"})
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    with far:
        try:
            yield url, far
        finally:
            far.kill()


def test_servers_over_stdio_and_http_keep_their_names_and_their_environments(tmp_path):
    with far_away() as (url, _):
        servers = {
            "near": STAND_IN | {"env": {"WHO": "near"}},
            "far": {"url": url},
            "off": {"command": "no", "disabled": True},
        }
        rules = "norm leak: forbidden far_look when .done(only_near, _). norm b: forbidden near_broken[n(1)]."
        calls = [("far_look", {}), ("only_near", {}), ("far_look", {}), ("near_broken", {})]
        found = in_python(gate(tmp_path, servers, rules), calls)
    shared = {f"{server}_{name}" for server in ("near", "far") for name in ("look", "draw", "sleep", "grow")}
    assert {tool["name"] for tool in found["tools"]} == OURS | shared | {"only_near", "only_far"}
    assert [one["isError"] for one in found["results"]] == [False, False, True, True]
    assert found["results"][1]["content"][0]["text"] == "only_near {'WHO': 'near', 'GATE_SECRET': None}"


def test_a_second_upstream_adds_a_server_and_neither_inherits_the_environment(monkeypatch):
    monkeypatch.setenv("GATE_SECRET", "hush")
    assert [(one.name, one.env) for one in servers_of(None, ["a", "b c"])] == [("upstream1", {}), ("upstream2", {})]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_progress_instructions_confirmed_results_and_new_tools_are_passed_on(tmp_path, mode):
    rules = """advice ask: confirm do draw when .succeeded(draw, _).
        norm sign: obliged signed after .succeeded(draw, _) by "2999-01-01".
        norm closed: forbidden any_action after .done(grow, _). norm fine: permitted look despite closed."""
    heard = []

    async def hear(*message):
        heard.append(message)

    async def story():
        async with connected(gate(tmp_path, {"one": STAND_IN}, rules), mode=mode, message_handler=hear) as client:
            assert "Look before you draw." in client.instructions
            first = await client.call_tool("draw", progress_callback=hear)
            assert (1, 2, "half") in heard
            question = (await client.call_tool("draw")).meta["conation"]["question"]
            with conation.connect(tmp_path / "gate.db") as user:
                user.answer(question, "yes")
            second = await client.call_tool("result", {"question": question})
            assert (second.content, second.structured_content) == (first.content, {"width": 1, "note": None})
            assert second.content[-1].text.startswith("Norm sign now obliges signed")
            await client.list_tools()
            await client.call_tool("grow")
            async with asyncio.timeout(30):
                while "new" not in [tool.name for tool in (await client.list_tools()).tools]:
                    await asyncio.sleep(0.05)
                while mode == "legacy" and "list_changed" not in str(heard):
                    await asyncio.sleep(0.05)
            assert "norm closed forbids" in text(await client.call_tool("new"))

    asyncio.run(story())


def test_a_slow_tool_holds_up_no_other_and_is_in_doubt_after_its_time(tmp_path):
    async def story():
        async with connected(gate(tmp_path, {"one": STAND_IN}, "", "--timeout", "3s")) as client:
            slow = asyncio.create_task(client.call_tool("sleep", {"seconds": 600}))
            assert not (await client.call_tool("look")).is_error and not slow.done()
            assert "timed out, and may have happened" in text(await slow)

    asyncio.run(story())


@pytest.mark.parametrize("ending", ["", "/"], ids=["direct", "redirected"])
def test_a_proxys_error_leaves_a_call_in_doubt_and_a_refused_connection_does_not(tmp_path, ending):
    async def story(server, far):
        async with connected(server) as client:
            assert "may have happened" in text(await client.call_tool("sleep", {"seconds": 504}))
            assert "do not make it again" in text(await client.call_tool("sleep", {"seconds": 504}))
            assert not (await client.call_tool("look")).is_error
            far.kill()
            far.wait()
            assert "the call was not made" in text(await client.call_tool("look"))

    with far_away() as (url, far):
        asyncio.run(story(gate(tmp_path, {"far": {"url": url + ending}}), far))


def test_a_gate_ends_when_its_client_dies_with_a_request_pending(tmp_path):
    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

    command = [CONATION, *gate(tmp_path, {"one": STAND_IN}, "advice ask: confirm do look.")["args"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            send(id=1, method="initialize", params=hello)
            process.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": "look"})
            assert "Held" in process.stdout.readline()
            send(id=3, method="tools/call", params={"name": "result", "arguments": {"question": 1}})
            send(id=4, method="ping")
            process.stdout.readline()
            process.stdout.close()
            process.stdin.close()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_each_client_over_http_is_a_conversation_and_sees_only_its_own(tmp_path):
    rules = """norm in: forbidden draw unless .succeeded(look, _).
        advice ask: confirm do sleep[seconds(S)] when S > 1.
        norm note: obliged noted(S) after .done(sleep[seconds(S)], _) within 1 day.
        norm few: forbidden grow when .total(1, sleep, ever, N) & N >= 1.
        norm late: forbidden only_me when .done(sleep[seconds(S)], _) & S > 0."""

    async def story(server):
        named = server | {"url": server["url"] + "?conversation=ann"}
        async with connected(named) as ann, connected(server) as bob, connected(server) as cy:
            for client in (ann, bob):
                await client.call_tool("look")
            assert [(await client.call_tool("draw")).is_error for client in (ann, bob, cy)] == [False, False, True]
            for seconds in (0.0123456789, 4711471147):  # Too long to turn up by chance in a key or a time.
                await ann.call_tool("sleep", {"seconds": seconds})
            assert (await cy.call_tool("grow")).is_error
            for asked in (
                ("status", {}),
                ("why", {"subject": "sleep(_)"}),
                ("why", {"subject": "note"}),
                ("why", {"subject": "only_me"}),
                ("what_if", {}),
                ("result", {"question": 1}),
            ):
                assert not re.search("4711471147|0123456789", (await bob.call_tool(*asked)).model_dump_json()), asked
        async with connected(named) as ann, httpx2.AsyncClient(trust_env=False) as stranger:
            own = (await ann.call_tool("status")).structured_content
            assert [len(own[name]) for name in ("calls", "questions")] == [4, 1] and "noted(0.0123456789)" in str(
                own["norms"]
            )
            assert (await stranger.post(server["url"], json={})).status_code == 401

    with over_http(gate(tmp_path, {"one": STAND_IN}, rules, "--quiet")) as server:
        asyncio.run(story(server))


@pytest.mark.parametrize("is_trusted", [True, False])
def test_the_first_policy_loads_and_takes_only_a_trusted_servers_word(tmp_path, is_trusted):
    servers = {"one": STAND_IN | {"trusted": is_trusted}}
    gate(tmp_path, servers)
    rules = subprocess.run(
        [CONATION, "rules", "--servers", tmp_path / "servers.json"], capture_output=True, text=True, check=True
    )
    assert ("// seconds?: number\n    sleep," in rules.stdout, "leaves out the tool `broken`" in rules.stderr) == (
        True,
        True,
    )
    found = in_python(gate(tmp_path, servers, rules.stdout), [("look", {}), ("draw", {})])
    assert [one["content"][0]["text"][:4] for one in found["results"]] == ["look" if is_trusted else "Held", "Held"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"mcpServers": {"a": {"command": "x",}}}', "servers.json:1:"),
        ('{"mcpServers": {"a": {"command": "x", "args": ["y",]}}}', "comma"),
        ('{// mine\n"mcpServers": {}}', "take out this comment"),
        ('{"servers": {"a": {"command": "x", "env": {"K": "${input:key}"}}}}', "a: only an editor can fill in"),
        ('{"servers": {"a": {"command": "x", "envFile": ".env", "env": {"D": true}}}}', "does not read an `envFile`"),
        ('{"servers": {"a": {"command": "npx -y files"}}}', "the rest as `args`"),
        ('{"a": {"command": "x"}}', "must hold"),
        ('{"mcpServers": {"a": {"args": []}}}', "a: Value error, give either"),
        ('{"mcpServers": {"a": {"command": "x", "trusted": "no"}}}', "a.trusted"),
        ('{"mcpServers": {"a": {"url": "x", "type": "sse"}}}', "a.type"),
        ('{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "gives `a` twice"),
        (
            '{"mcpServers": {"a": {"command": "${NO_SUCH_VARIABLE}"}}}',
            "needs the environment variable NO_SUCH_VARIABLE",
        ),
        ('{"mcpServers": {"a": {"command": "conation", "args": ["--servers", "servers.json"]}}}', "this gate itself"),
    ],
)
def test_a_mistake_in_the_servers_file_is_named(tmp_path, content, cause):
    (file := tmp_path / "servers.json").write_text(content, encoding="utf-8-sig")
    with pytest.raises(ConationError, match=cause):
        servers_of(file, [])


MONEY = {"type": "number", "multipleOf": 0.01}
CARD = {"properties": {"card": {"type": "string"}, "n": MONEY}, "required": ["card", "n"]}
CASH = {"properties": {"till": {"type": "integer"}, "n": MONEY}, "required": ["till", "n"]}


@pytest.mark.parametrize(
    ("schema", "fitting", "unfitting"),
    [
        ({"$schema": "http://json-schema.org/draft-07/schema#", **CARD}, {"card": "a", "n": 19.99}, {"card": "a", "n": 0.015}),
        ({"$ref": "#/definitions/card", "definitions": {"card": CARD}}, {"card": "a", "n": 0.07}, {"n": 1}),
        ({"oneOf": [CARD, CASH]}, {"till": 1, "n": 1}, {"till": 1, "card": "a", "n": 1}),
        ({"allOf": [CARD, CASH]}, {"till": 1, "card": "a", "n": 1}, {"till": 1, "n": 1}),
        ({"properties": {"n": MONEY, "to": {"pattern": r"^(?<first>\p{L})\p{L}*$"}}}, {"n": 1, "to": "Åse"}, {"n": 1, "to": "Åse\n"}),
        ({"properties": {"n": MONEY, "to": {"pattern": r"(?i)^(?P<x>ann)$"}}}, {"n": 1, "to": "ANN"}, {"n": 1, "to": "bob"}),
        ({"properties": {"n": MONEY}, "patternProperties": {r"^\p{Lu}": {"type": "string"}}, "additionalProperties": False}, {"n": 1, "Ø": "x"}, {"n": 1, "ø": "x"}),
        ({"properties": {"n": MONEY}, "additionalProperties": {"type": "integer"}}, {"n": 1, "more": 2, "other_arguments": 3}, {"n": 1, "more": "2"}),
    ],
)  # fmt: skip
def test_any_valid_schema_is_kept_to_and_its_arguments_are_under_the_rules(tmp_path, schema, fitting, unfitting):
    rules, made = "norm cap: forbidden buy[n(N)] when N > 50. advice ask: confirm do buy.", []
    for is_first in (True, False):
        with Agent(rules, store=tmp_path / "me.db") as agent:
            agent.action(made.append, name="buy", schema={"type": "object", **schema})
            if is_first:
                verdicts = [agent.perform("buy", **one) for one in (fitting, unfitting, fitting | {"n": 51})]
                assert [one.norms for one in verdicts] == [["ask"], [], ["cap", "ask"]] and not verdicts[1]
                agent.answer(1, "yes")
            else:
                agent.run()
    assert made == [fitting]


def test_a_property_whose_schema_is_true_gives_no_warning(tmp_path, recwarn):
    with Agent("", store=tmp_path / "me.db") as agent:
        agent.action(lambda arguments: None, name="note", schema={"type": "object", "properties": {"about": True}})
        assert agent.perform("note", about=[1])
    assert [str(one.message) for one in recwarn if "pydantic" in one.filename] == []


def test_audit_shows_what_new_rules_would_have_done_with_the_record(tmp_path):
    with Agent("", store=tmp_path / "me.db") as agent:
        agent.action(lambda to, amount: None, name="pay")
        for amount in (40, 40, 40):
            agent.perform("pay", to="ann", amount=amount)
    (tmp_path / "new.asl").write_text(
        "norm cap: forbidden pay(_, N) when .total(X, pay(_, X), days(1), S) & S + N > 100."
    )
    done = CliRunner().invoke(cli.conation, ["audit", str(tmp_path / "new.asl"), "--store", str(tmp_path / "me.db")])
    assert (done.exit_code, done.stdout.count("was allowed, and would be refused: norm cap")) == (1, 1)
    assert "Of 3 calls on record, 1 would go otherwise" in done.stderr
