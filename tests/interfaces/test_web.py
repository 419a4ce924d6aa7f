"""`conation serve` over HTTP: who may reach it, its JSON API, and its forms."""

import json
import re
import stat
from html import unescape

import pytest
from pages import BANK, OFFICE, Server, bank

import conation


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("office"))
    server.start(OFFICE + "+!visit(_, _) : false. cheap(T) :- price(T, P) & P < 50.")
    yield server
    server.stop()


def test_a_request_without_the_token_or_from_elsewhere_changes_and_reveals_nothing(office):
    strangers = [
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    requests = [("GET", "/"), ("POST", "/do/cancel"), ("GET", "/api/status"), ("POST", "/api/cancel"), ("GET", "/x")]
    for headers in strangers:
        for method, path in requests:
            status, body = office.call(method, path, {"goal": 1}, **headers)
            assert (status in (401, 403), list(json.loads(body)), "laptop" in body) == (True, ["error"], False)
    assert office.call("GET", "/", Authorization="", Accept="text/html")[1].startswith("Open the link that")
    assert office.call("POST", "/api/tell", {"belief": "p" * 70_000})[0] == 413
    assert office.call("GET", "/api/cancel?goal=1")[0] == 405
    for path in ("/api/delegate", "/do/delegate"):
        assert [office.call("POST", path, body)[0] for body in ("{", "[" * 5000, '{"goal": "g", "value": NaN}')] == [
            400
        ] * 3
    goals = json.loads(office.call("GET", "/api/status")[1])["goals"]
    assert next(goal["state"] for goal in goals if goal["id"] == 1) == "candidate"


def test_a_goal_is_named_with_any_spacing_but_that_inside_its_strings(office):
    goals = ('visit("New York", 1)', 'visit("NewYork", 1)')
    ids = [json.loads(office.call("POST", "/api/delegate", {"goal": goal})[1])["id"] for goal in goals]
    office.call("POST", "/api/cancel", {"goal": 'visit( "New York" , 1 )'})
    states = {goal["id"]: goal["state"] for goal in json.loads(office.call("GET", "/api/status")[1])["goals"]}
    assert [states[id] for id in ids] == ["cancelled", "candidate"]


def test_a_mistake_in_a_what_if_names_its_field(office):
    for field, body in (("tell", {"tell": ""}), ("resources", {"resources": {"fund": 1}}), ("cancel", {"cancel": "x"})):
        status, reply = office.call("POST", "/api/what_if", body)
        assert (status, json.loads(reply)["field"]) == (400, field)


@pytest.mark.parametrize(
    ("form", "fields", "field", "cause"),
    [
        ("delegate", {"goal": "buy(Lamp)"}, "goal", "did you mean `buy(lamp)`"),
        ("delegate", {"goal": "interview(Dave)"}, "goal", "did you mean `interview(dave)`"),
        ("delegate", {"goal": "buy("}, "goal", "a term is missing"),
        ("delegate", {"goal": "please set up an interview"}, "goal", "nearest that it has is “An interview with …”"),
        ("delegate", {"goal": "atend(x)"}, "goal", "written `attend(Event)`"),
        ("delegate", {"key": "gone/1", "blank0": "x"}, "", "no longer has a plan"),
        ("delegate", {"key": "buy/1", "blank0": "  "}, "blank0", "blank"),
        ("delegate", {"key": "buy/1", "blank0": "pen", "by": "2020-01-01T09:00"}, "by", "has already passed"),
        ("delegate", {"key": "buy/1", "blank0": "pen", "at": "09:00"}, "at", "a task that repeats"),
        ("delegate", {"key": "buy/1", "blank0": "pen", "priority": "high"}, "priority", "in digits"),
        ("tell", {"belief": "funds = 700"}, "belief", "is a resource"),
        ("tell", {"belief": "1 + 1"}, "belief", "a name with any values"),
        ("tell", {"belief": "in_stock(Frank)", "remove": "1"}, "belief", "did you mean `in_stock(frank)`"),
        ("tell", {"belief": "in_stock(pen)", "remove": "1"}, "belief", "does not believe that"),
        ("tell", {"belief": "cheap(book)", "remove": "1"}, "belief", "follows from a rule"),
        ("write_rule", {"statement": "never buy anything"}, "statement", "starts with `norm` or `advice`"),
        ("write_rule", {"statement": "advice a: never adopt buyy(_)"}, "statement", "did you mean `buy`"),
        ("set_amount", {"resource": "funds", "amount": "1,2"}, "amount", "in digits"),
        ("set_amount", {"resource": "funds", "amount": "-5"}, "amount", "below 0"),
        ("cancel", {"goal": "1", "shown": "another"}, "", "no longer there"),
        ("answer", {"question": "gone", "answer": "yes"}, "", "was not used"),
        ("withdraw", {"rule": "gone"}, "", "no longer in force"),
    ],
)
def test_a_mistake_is_refused_at_its_field(office, form, fields, field, cause):
    reply = office.form(form, **fields)
    assert (reply["field"], cause in reply["error"]) == (field, True), reply


def test_a_wrong_link_is_explained(office):
    for query in ("view=nothing", "day=9999-99-99", "more=0", "before=x", "view=calendar&day=0001-01-01"):
        status, html = office.call("GET", f"/?{query}")
        assert (status, "This link has a wrong" in html) == (400, True)


def agreed(server, form, **fields):
    dialog = server.form(form, **fields)["dialog"]
    return unescape(dialog), server.form(form, **fields, seen=re.search(r'name="seen" value="(\w+)"', dialog)[1])


def test_what_is_typed_into_a_rule_stays_a_value(server):
    evil = 'x" because "a". norm all: permitted pay despite cap. // {To} \\'
    with bank(server.store):
        pass
    server.start()
    agreed(server, "build_rule", action="pay", how="never", argument="to", comparison="is", value=evil)
    with bank(server.store) as agent:
        verdicts = [agent.check("pay", to=to, amount=amount).norms for to, amount in ((evil, 1), ("x", 1), ("x", 2000))]
    assert verdicts == [["no_pay"], [], ["cap", "large"]]


def test_a_page_that_lacks_the_actions_still_refuses_a_rule_that_cannot_fit_them(server):
    with bank(server.store):
        pass
    server.start()
    for statement, cause in (
        ("advice a: never do pay[amont(A)] when A > 1", "no argument `amont`"),
        ("advice a: never do refund", "no action or goal `refund`"),
        ("advice cap: never do pay[amount(A)] when A > 100", "already the name of a norm"),
    ):
        assert cause in server.form("write_rule", statement=statement)["error"]


def test_a_yes_does_not_cover_a_loss_that_has_grown_since(server):
    server.start(
        "resource funds = 500. @w[cost(funds, 300)] +!go <- .wait(now); .spend(funds, 100); +spent; .wait(never). task go."
    )
    fields = {"goal": "1", "shown": re.search(r'name="shown" value="(\w+)"', server.page("Takes on"))[1]}
    dialog = server.form("cancel", **fields)["dialog"]
    server.call("POST", "/api/tell", {"belief": "now"})
    server.page("spent", "facts")
    again = server.form("cancel", **fields, seen=re.search(r'name="seen" value="(\w+)"', dialog)[1])["dialog"]
    assert ("It gets back 300 funds" in dialog, "That loses 100 funds. It gets back 200 funds" in again) == (True, True)


def test_the_link_lasts_until_its_token_is_renewed(server):
    links = []
    for options in ((), (), ("--renew-token",), ()):
        links.append(server.start(BANK, *options))
        server.stop()
    assert links[0] == links[1] != links[2] == links[3]
    assert stat.S_IMODE((server.folder / "me.db-token").stat().st_mode) == 0o600


def test_the_page_of_one_agent_of_a_fleet_reaches_no_other(server):
    server.start("+!meet(Who) <- .ask(Who, _).", "--agent", "ann")
    with conation.Fleet(None, store=server.store) as fleet:
        fleet.agent("bob").tell("secret")
        assert server.call("POST", "/api/delegate?agent=bob", {"goal": "meet(cy)"})[0] == 200
        fleet.run()
        assert "secret" not in server.call("GET", "/?view=facts&agent=bob")[1]
        assert fleet.asking == ["ann"]


def test_a_yes_to_withdrawing_a_rule_does_not_cover_a_goal_that_has_come_since(server):
    server.start("norm no: forbidden go. +!go.")
    fields = {"rule": re.search(r'name="rule" value="(\w+)"', server.page("norm no", "rules"))[1]}
    seen = re.search(r'name="seen" value="(\w+)"', server.form("withdraw", **fields)["dialog"])[1]
    server.form("delegate", goal="go")
    assert "Takes on go" in server.form("withdraw", **fields, seen=seen)["dialog"]


def test_a_new_rule_says_which_waiting_calls_it_would_refuse(server):
    with bank(server.store) as agent:
        agent.perform("pay", to="hal", amount=600)
    server.start()
    dialog, _ = agreed(server, "write_rule", statement="norm no: forbidden pay[to(hal)]")
    assert "It would refuse “Pay someone” (to: hal, amount: 600" in dialog
    assert "already has" in server.form("write_rule", statement="norm no_2: forbidden pay[to(hal)]")["error"]


def test_only_a_value_that_is_looked_up_may_be_typed_in_another_case(server):
    server.start("city(oslo). +!go(City, Code) : city(City).")
    said = [server.form("delegate", key="go/2", blank0="OSLO", blank1=code)["said"] for code in ("ab", "AB")]
    assert said == ["Has achieved go(oslo,ab).", 'Has achieved go(oslo,"AB").']
    assert "has changed" in server.form("delegate", key="go/2", blank0="oslo", blank1="c", labels="other")["error"]


def test_a_fleets_store_describes_its_workers_actions(server):
    def pay(to: str):
        """Pay someone."""

    with conation.Fleet("", store=server.store, actions=[pay]) as fleet:
        fleet.agent("ann").tell("here")
    server.start()
    assert "Pay someone" in server.call("GET", "/?view=rules&agent=ann")[1]
