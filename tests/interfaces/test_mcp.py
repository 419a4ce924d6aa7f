"""`conation mcp`, through the SDK's own client."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from mcp import Client, StdioServerParameters
from pydantic import BaseModel, create_model
from support import TESTS

import conation

BANK = str(TESTS / "tools.py")
CONATION = str(Path(sys.executable).with_name("conation"))
DOORS = {"actions": ["--actions", BANK], "upstream": ["--upstream", shlex.join([sys.executable, BANK])]}
RULES = """
    norm cap: forbidden pay[amount(A)] when A > 1000.
    norm fees: forbidden pay[fee(F)] when F > 5.
    norm enemy: forbidden pay[to(mallory)].
    norm receipt: obliged filed(To) after .done(pay[to(To)], _) within 1 day.
    advice big: confirm do pay[amount(A)] when A > 200.
    resource desk = 1 reusable. autonomy full.
    task own. !noise. +!noise <- .print("noise").
    @a[cost(desk, 1)] +!own <- .wait(never).
    @b[cost(desk, 1)] +!big <- .wait(never).
    +!errand(X)[source(Who)] <- +asked_by(Who); .print(X); .wait(never).
"""


def session(folder, options, story, rules=RULES):
    (folder / "rules.asl").write_text(rules)
    (folder / "books").touch()
    args = ["mcp", str(folder / "rules.asl"), "--store", str(folder / "me.db"), *options]
    stray = []

    async def notice(message):
        stray.extend([message] * isinstance(message, Exception))

    async def run():
        server = StdioServerParameters(command=CONATION, args=args, env={"BOOKS": str(folder / "books")})
        async with Client(server, message_handler=notice, read_timeout_seconds=60) as client:
            await story(client)

    asyncio.run(run())
    assert stray == []
    return (folder / "books").read_text().splitlines()


def text(result):
    return " ".join(part.text for part in result.content)


@pytest.mark.parametrize("door", DOORS)
def test_one_payment_is_allowed_one_refused_and_one_held_and_then_made_once(tmp_path, door):
    async def story(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() - {"files.wipe-all"} == {
            "pay",
            "status",
            "delegate",
            "cancel",
            "conation_status",
            "result",
            "why",
            "what_if",
        }
        assert (tools["pay"].input_schema["properties"]["amount"]["type"], tools["pay"].description) == (
            "number",
            "Send money.",
        )
        allowed = await client.call_tool("pay", {"to": "ann", "amount": 50})
        assert not allowed.is_error
        assert text(allowed).startswith('paid ann Norm receipt now obliges filed("ann") by 20')
        refused = await client.call_tool("pay", {"to": "ann", "amount": 5000})
        assert (refused.is_error, refused.meta["conation"]["norms"][0]) == (True, "cap")
        assert "norm cap forbids" in text(refused)
        held = [await client.call_tool("pay", {"to": "bob", "amount": 300}) for _ in range(2)]
        assert [one.meta["conation"]["question"] for one in held] == [1, 1]
        assert (await client.call_tool("answer", {"question": 1, "answer": "yes"})).is_error
        with conation.connect(tmp_path / "me.db") as user:
            user.answer(1, "yes")
        for _ in range(200):
            journal = (await client.call_tool("conation_status")).structured_content["journal"]
            if done := [entry["result"] for entry in journal if entry["kind"] == "performed"]:
                break
            await asyncio.sleep(0.05)
        assert done == ["paid bob"]
        assert (await client.call_tool("pay", {"to": "nobody", "amount": 1})).is_error

    assert session(tmp_path, DOORS[door], story) == ["ann 50.0", "bob 300.0"]


@pytest.mark.parametrize("door", DOORS)
def test_a_fleets_agent_is_served_and_makes_a_held_call_once_it_is_confirmed(tmp_path, door):
    async def story(client):
        assert not (await client.call_tool("pay", {"to": "ann", "amount": 50})).is_error
        await client.call_tool("pay", {"to": "bob", "amount": 300})
        with conation.Fleet(None, store=tmp_path / "me.db") as fleet:
            ((name, question),) = fleet.questions
            fleet.agent(name).answer(question.id, "yes")
            for _ in range(400):
                if fleet.agent("cy").calls()[-1].state == "succeeded":
                    break
                await asyncio.sleep(0.05)

    assert session(tmp_path, [*DOORS[door], "--agent", "cy"], story) == ["ann 50.0", "bob 300.0"]


@pytest.mark.parametrize("door", DOORS)
def test_no_spelling_of_the_arguments_gets_round_a_prohibition(tmp_path, door):
    async def story(client):
        for arguments in [
            {"to": "mallory", "amount": 1},
            {"to": "ann", "amount": "5000"},
            {"to": "ann", "amount": "5e3"},
            {"to": "ann", "amount": "NaN"},
            {"to": "ann", "amount": "10 * 500"},
            {"to": "ann", "amount": [5000]},
            {"to": "ann", "amount": None},
            {"to": "ann"},
            {"to": ["mallory"], "amount": 1},
            {"to": "ann", "amount": 1, "Amount": 5000},
            {"to": "ann", "amount": 1, "[|]": 5000},
            {"to": "ann", "amount": 1, "fee": "9"},
            {},
        ]:
            assert (await client.call_tool("pay", arguments)).is_error, arguments
        assert not (await client.call_tool("pay", {"to": 'X, 1); pay("mallory"', "amount": 1})).is_error

    assert session(tmp_path, DOORS[door], story) == ['X, 1); pay("mallory" 1.0']


def test_the_client_is_not_the_user(tmp_path):
    async def story(client):
        assert "only the user can cancel it" in text(await client.call_tool("cancel", {"goal": "own"}))
        assert (await client.call_tool("delegate", {"goal": "big", "priority": 9})).is_error
        big = (await client.call_tool("delegate", {"goal": "big", "value": 1e6})).structured_content
        assert (big["state"], big["source"]) == ("candidate", "client")
        assert "raise desk to 2" in text(await client.call_tool("why", {"subject": "big"}))
        assert (await client.call_tool("what_if", {"cancel": "own"})).structured_content["adopts"] == ["big"]
        await client.call_tool("delegate", {"goal": "errand(1)[source(self)]"})
        assert not (await client.call_tool("cancel", {"goal": big["id"]})).is_error

    session(tmp_path, DOORS["actions"], story)
    with conation.connect(tmp_path / "me.db") as agent:
        assert [goal.state for goal in agent.goals] == ["adopted", "cancelled", "adopted"]
        assert agent.query("asked_by(Who)") == [{"Who": "client"}]


def test_the_user_can_give_the_client_powers(tmp_path):
    async def story(client):
        assert not (await client.call_tool("tell", {"belief": "p"})).is_error
        assert not (await client.call_tool("cancel", {"goal": "own"})).is_error
        assert (await client.call_tool("delegate", {"goal": "big", "priority": 2})).structured_content["priority"] == 2

    session(tmp_path, [*DOORS["actions"], "--allow", "tell", "--allow", "cancel", "--allow", "priority"], story)


def started(folder, rules, *options, input=""):
    (folder / "rules.asl").write_text(rules)
    return subprocess.run(
        [CONATION, "mcp", folder / "rules.asl", *options], input=input, capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("norm n: forbidden pay[amout(A)] when A > 1.", "did you mean `amount`"),
        ("norm n: forbidden pey[amount(A)] when A > 1.", "did you mean `pay`"),
        ("norm n: forbidden pay[amount(lots)].", "can never match"),
        ("+!g : .total(X, pay[amout(X)], ever, _).", "did you mean `amount`"),
        ("+!g : .done(pey[amount(X)], _).", "did you mean `pay`"),
        ("norm n: forbidden pay(_, _) when .done(pay(_, _), _).", "give a --store"),
    ],
)
def test_rules_that_would_protect_nothing_stop_the_start(tmp_path, rules, cause):
    done = started(tmp_path, rules, *DOORS["upstream"])
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["no-such-program", "false"])
def test_an_upstream_that_does_not_start_is_named(tmp_path, command):
    done = started(tmp_path, "", "--upstream", command)
    assert done.stderr.startswith(f"error: cannot start the upstream server `{command}`")


def test_only_the_protocol_reaches_standard_output(tmp_path):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    done = started(tmp_path, '!g. +!g <- .print("noise").', *DOORS["actions"], input=ping + "\n")
    assert all(json.loads(line)["id"] == 1 for line in done.stdout.splitlines())
    assert ("noise at import" in done.stderr, "[rules] noise" in done.stderr) == (True, True)


def test_an_argument_that_is_left_out_is_not_judged_harmless():
    agent, calls = conation.Agent("norm n: forbidden 'get-rows'[limit(N)] when N > 10."), []
    schema = {
        "type": "object",
        "properties": {"limit": {"type": "integer"}, "from": {"$ref": "#/$defs/day"}},
        "$defs": {"day": {"type": "string"}},
    }
    agent.action(lambda arguments: calls.append(arguments), name="get-rows", schema=schema)
    tried = [{}, {"from": "x"}, {"limit": "5"}, {"limit": 5, "from": 1}, {"limit": 5, "from": "x"}, {"limit": 5}]
    assert [agent.perform("get-rows", **one).allowed for one in tried] == [False] * 4 + [True] * 2
    assert calls == tried[4:]


class Line(BaseModel):
    item: str
    amount: int = 500
    note: str | None = None


class Cart(BaseModel):
    first: Line | None = None
    lines: list[Line] = []
    by_name: dict[str, Line] = {}


@pytest.mark.parametrize(
    ("pattern", "condition", "shape"),
    [
        ("object[first(object[amount(N)])]", "", lambda line: {"first": line}),
        ("object[lines(Ls)]", ".member(object[amount(N)], Ls) &", lambda line: {"lines": [line]}),
        ("object[by_name(object[x(object[amount(N)])])]", "", lambda line: {"by_name": {"x": line}}),
    ],
)
def test_the_gate_sees_the_defaults_inside_an_argument(pattern, condition, shape):
    agent, calls = conation.Agent(f"norm cap: forbidden buy[cart({pattern})] when {condition} N > 100."), []
    schema = create_model("buy", cart=(Cart, ...)).model_json_schema()
    agent.action(lambda arguments: calls.append(arguments), name="buy", schema=schema)
    lines = [{"item": "pen"}, {"item": "pen", "amount": 5}]
    assert [agent.perform("buy", cart=shape(line)).allowed for line in lines] == [False, True]
    assert calls == [{"cart": shape(lines[1])}]


LINE = {"properties": {"amount": {"default": 500, "maximum": 10}}}


@pytest.mark.parametrize(
    ("pattern", "schema", "given"),
    [
        ("object[amount(N)]", {"allOf": [{"properties": {"it": LINE}}]}, {"it": {}}),
        ("N", {"properties": {"it": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"default": 500}}}, {}),
        ("N", {"properties": {"it": {"anyOf": [{"type": "null"}, {"default": 500}]}}}, {}),
        ("object[x1(object[amount(N)])]", {"properties": {"it": {"patternProperties": {"^x": LINE}}}}, {"it": {"x1": {}}}),
        ("[_, object[amount(N)]]", {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"it": {"items": [{}, LINE]}}}, {"it": [1, {}]}),
        ("object[amount(N)]", {"properties": {"it": LINE, "unused": {"$ref": "other.json"}}}, {"it": {}}),
    ],
)  # fmt: skip
def test_a_default_is_seen_wherever_the_schema_has_it_and_is_not_validated(pattern, schema, given):
    for least, is_allowed in ((100, False), (1000, True)):
        agent = conation.Agent(f"norm cap: forbidden buy[it({pattern})] when N > {least}.")
        agent.action(lambda arguments: None, name="buy", schema={"properties": {"it": {}}} | schema)
        assert agent.perform("buy", **given).allowed is is_allowed


def test_defaults_without_end_refuse_the_call():
    agent = conation.Agent("")
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node", "default": {}}}}
    agent.action(lambda arguments: None, name="walk", schema={**node, "$defs": {"node": node}})
    assert "defaults in the schema" in str(agent.perform("walk"))


@pytest.mark.parametrize("serve_options", [[], DOORS["actions"]])
def test_the_page_gives_way_to_the_server_with_the_tools_and_outlives_it(tmp_path, serve_options):
    (tmp_path / "rules.asl").write_text(RULES)
    command = [CONATION, "serve", tmp_path / "rules.asl", "--store", tmp_path / "me.db", "--port", "0", *serve_options]
    environment = os.environ | {"BOOKS": str(tmp_path / "books")}

    async def hold(client):
        assert "Held" in text(await client.call_tool("pay", {"to": "ann", "amount": 500}))

    async def wait_for_it(client):
        for _ in range(600):
            if (tmp_path / "books").read_text():
                return
            await asyncio.sleep(0.1)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as page:
        try:
            base, token = next(line for line in page.stdout if "Open" in line).split()[-1].split("?token=")
            assert session(tmp_path, DOORS["actions"], hold) == []
            options = {"headers": {"authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 60}
            assert httpx.post(f"{base}api/answer", json={"question": 1, "answer": "yes"}, **options).json() == {}
            assert session(tmp_path, DOORS["actions"], wait_for_it) == ["ann 500.0"]
            page.terminate()
            assert page.wait(30) == 0
        finally:
            page.kill()


ECHO = """
import json, sys
TOOL = {"name": "update", "inputSchema": {"type": "object", "properties": {"due": {"default": None}, "n": {"default": 1}}},
        "outputSchema": {"type": "object", "properties": {"stock": {"type": "integer"}}}}
for message in map(json.loads, sys.stdin):
    params = message.get("params") or {}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "e", "version": "1"}},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(params.get("arguments"))}], "structuredContent": {"stock": None}},
    }.get(message["method"])
    if "id" in message:
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def test_an_upstream_tool_gets_what_was_sent_and_its_result_is_passed_on_whatever_its_schema_says():
    server = StdioServerParameters(
        command=CONATION, args=["mcp", "--upstream", shlex.join([sys.executable, "-c", ECHO])]
    )

    async def run():
        async with Client(server, validate_tool_results=False, read_timeout_seconds=60) as client:
            return [text(await client.call_tool("update", sent)) for sent in ({"n": 2}, {"due": None})]

    assert asyncio.run(run()) == ['{"n": 2}', '{"due": null}']


@pytest.mark.parametrize("door", DOORS)
def test_rules_see_results_and_the_client_sees_only_the_authors_words(tmp_path, door):
    most = "4711471147"  # Too long to turn up by chance in a key or a time.
    rules = f"""most({most}).
        norm cap: forbidden pay[amount(N)] unless most(M) & N <= M because "that is too much".
        norm paid: forbidden status unless .succeeded(pay[result("paid ann")], _)."""

    async def story(client):
        for to, is_open in (("nobody", False), ("bob", False), ("ann", True)):
            await client.call_tool("pay", {"to": to, "amount": 1})
            assert (await client.call_tool("status", {})).is_error != is_open
        for tool, arguments in (
            ("pay", {"to": "a", "amount": 9999999999}),
            ("why", {"subject": "cap"}),
            ("conation_status", {}),
        ):
            told = (await client.call_tool(tool, arguments)).model_dump_json()
            assert "that is too much" in told and most not in told

    session(tmp_path, DOORS[door], story, rules)
    with conation.connect(tmp_path / "me.db") as agent:
        assert f"9999999999 <= {most}" in str(agent.why("cap"))
