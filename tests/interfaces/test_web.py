"""`conation serve`, in a real browser and over HTTP."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import conation

CONATION = Path(sys.executable).with_name("conation")
PROGRAM = """
    resource funds = 1000. resource diary calendar.
    norm report: obliged report(q1) within 3 days.
    secret(plans). task buy(laptop).
    price(laptop, 800). price(trip, 600).
    @shop[cost(funds, P)] +!buy(X) : price(X, P) <- .wait(never).
    @slot[books(diary, T, hours(1)), between("2099-01-05T09:00", "2099-01-06")] +!meet(Who) <- .ask(Who, Room); +room(Room).
"""


@contextmanager
def served(folder, program=PROGRAM, *options):
    (folder / "me.asl").write_text(program)
    command = [CONATION, "serve", folder / "me.asl", "--store", folder / "me.db", "--port", "0", "--quiet", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()


@pytest.fixture
def link(tmp_path):
    with served(tmp_path) as link:
        yield link


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append("a script ran") or dialog.dismiss())
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    expect.set_options(timeout=20_000)
    yield page
    page.close()
    assert faults == []


def fill(page, **fields):
    for id, value in fields.items():
        page.fill("#" + id.replace("_", "-"), value)
    page.keyboard.press("Enter")


def test_a_task_that_does_not_fit_becomes_a_question_and_the_answer_moves_goals_and_funds(page, link):
    page.goto(link)
    page.evaluate("window.unreloaded = true")
    expect(page.locator("#resource-funds")).to_contain_text("200 free of 1,000")
    fill(page, delegate_goal="buy(trip)", delegate_priority="1")
    question = page.locator(".question")
    expect(question).to_contain_text("Give up buy(laptop) so that buy(trip) fits?")
    expect(question.locator("li").first).to_contain_text(re.compile(r"Gains\s*buy\(trip\)\s*Gives up\s*buy\(laptop\)"))
    question.get_by_role("button", name="Yes").press("Enter")
    expect(question).to_have_count(0)
    expect(page.locator(".goal.adopted h3")).to_have_text("buy(trip)")
    expect(page.locator("#resource-funds")).to_contain_text("400 free of 1,000")
    laptop = page.locator(".goal.candidate", has=page.locator("h3", has_text="laptop"))
    laptop.get_by_role("button", name="Why?").click()
    expect(laptop.locator("output")).to_contain_text("raise funds to 1400")
    page.get_by_role("button", name="Cancel buy(trip)").click()
    expect(page.locator(".goal.adopted h3")).to_have_text("buy(laptop)")
    assert page.evaluate("window.unreloaded")


def test_forms_show_errors_beside_their_fields_and_every_view_fits_a_phone(page, link):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(link)
    fill(page, delegate_goal="buy(")
    expect(page.locator("#delegate-goal-error")).to_contain_text("a term is missing")
    fill(page, delegate_goal="buy(trip)", delegate_by="2020-01-01")
    expect(page.locator("#delegate-by-error")).to_contain_text("has already passed")
    fill(page, if_delegate="buy(trip)", if_resources="funds = 1400")
    expect(page.locator("[data-call=what_if] output")).to_contain_text("Takes on buy(trip)")
    page.get_by_role("link", name="Rules").click()
    fill(page, advise_statement="advice keep: never drop _")
    expect(page.locator("#advice-keep")).to_be_visible()
    for view, shown in (
        ("Goals", "buy(laptop)"),
        ("Rules", "due "),
        ("Journal", "Takes on"),
        ("Mind", "secret(plans)"),
    ):
        page.get_by_role("link", name=view).click()
        expect(page.locator("[data-view]:visible")).to_contain_text(shown)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_text_stays_text_and_typing_survives_updates(page, link):
    evil = "<script>alert(1)</script><img src=x onerror=alert(1)>"
    page.goto(link)
    fill(page, delegate_goal=f'meet("{evil}")')
    expect(page.locator(".question h2")).to_have_text(evil)
    expect(page.locator(".booking")).to_contain_text(evil)
    page.get_by_label("Your answer").fill("1")
    call(link, "POST", "/api/delegate", {"goal": "meet(bob)"})
    expect(page.locator(".question")).to_have_count(2)
    page.keyboard.type("2\n")
    for view, shown in (("Goals", evil), ("Journal", evil), ("Mind", "room(12)")):
        page.get_by_role("link", name=view).click()
        expect(page.locator("[data-view]:visible")).to_contain_text(shown)
    expect(page.locator("main img, main script")).to_have_count(0)


def call(link, method, path, data=None, **headers):
    address = urlsplit(link)
    headers = {"Authorization": "Bearer " + address.query.removeprefix("token="), **headers}
    connection = HTTPConnection(address.hostname, address.port, timeout=30)
    connection.request(method, path, data if data is None or isinstance(data, str) else json.dumps(data), headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_the_page_shows_one_agent_of_a_fleet_and_takes_its_inputs(tmp_path):
    with served(tmp_path, PROGRAM, "--agent", "ann") as link, conation.Fleet(None, store=tmp_path / "me.db") as fleet:
        assert call(link, "POST", "/api/delegate", {"goal": "meet(bob)"})[0] == 200
        fleet.run()
        assert "meet(bob)" in call(link, "GET", "/?" + urlsplit(link).query)[1]
        assert [name for name, _ in fleet.questions] == ["ann"]


def test_a_request_without_the_token_or_from_elsewhere_changes_and_reveals_nothing(link):
    call(link, "GET", "/api/why?subject=buy(laptop)")
    strangers = [
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for headers in strangers:
        for method, path in (
            ("GET", "/"),
            ("GET", "/parts"),
            ("GET", "/api/status"),
            ("POST", "/api/cancel"),
            ("GET", "/x"),
        ):
            status, body = call(link, method, path, {"goal": 1}, **headers)
            assert (status in (401, 403), list(json.loads(body)), "laptop" in body) == (True, ["error"], False)
    assert call(link, "POST", "/api/tell", {"belief": "p" * 70_000})[0] == 413
    assert call(link, "GET", "/api/cancel?goal=1")[0] == 405
    assert [
        call(link, "POST", "/api/delegate", body)[0] for body in ("{", "[" * 5000, '{"goal": "g", "value": NaN}')
    ] == [400] * 3
    assert "cancelled" not in call(link, "GET", "/api/status")[1]


def test_a_goal_is_named_with_any_spacing_but_that_inside_its_strings(link):
    ids = [
        json.loads(call(link, "POST", "/api/delegate", {"goal": goal})[1])["id"]
        for goal in ('visit("New York", 1)', 'visit("NewYork", 1)')
    ]
    call(link, "POST", "/api/cancel", {"goal": 'visit( "New York" , 1 )'})
    states = {goal["id"]: goal["state"] for goal in json.loads(call(link, "GET", "/api/status")[1])["goals"]}
    assert [states[id] for id in ids] == ["cancelled", "candidate"]


def test_a_mistake_in_a_what_if_names_its_field(link):
    for field, body in (("tell", {"tell": ""}), ("resources", {"resources": {"fund": 1}}), ("cancel", {"cancel": "x"})):
        status, reply = call(link, "POST", "/api/what_if", body)
        assert (status, json.loads(reply)["field"]) == (400, field)


def test_it_joins_an_agent_that_is_running(page, tmp_path):
    with conation.Agent(PROGRAM, store=tmp_path / "me.db") as agent, served(tmp_path) as link:
        page.goto(link)
        fill(page, delegate_goal="meet(ann)")
        expect(page.locator(".goal.candidate", has_text="meet(ann)")).to_be_visible()
        agent.run()
        page.get_by_label("Your answer").fill("attic")
        page.keyboard.press("Enter")
        expect(page.locator(".question")).to_have_count(0)
        agent.run()
        assert agent.believes("room(attic)")


BANK = """norm cap: forbidden pay[amount(A)] when A > 1000. advice large: confirm do pay[amount(A)] when A > 200.
    blocked(ann). blocked(bob)."""


def holding(folder, *payees):
    """Leave a store with a held payment to each payee. Gives a function that has its runner come back."""

    def opened(paid):
        agent = conation.Agent(BANK, store=folder / "me.db", told=lambda entry: None)
        agent.action(lambda to, amount: paid.append(to), name="pay")
        return agent

    def come_back():
        with opened(paid := []) as agent:
            agent.run()
            return paid, len(agent.questions)

    with opened([]) as agent:
        for to in payees:
            agent.perform("pay", to=to, amount=500)
    return come_back


@pytest.mark.parametrize("gap", [120, 450])
def test_a_double_click_answers_one_question_and_the_call_waits_for_its_runner(page, tmp_path, gap):
    come_back = holding(tmp_path, "ann", "bob")
    with served(tmp_path, BANK) as link:
        page.goto(link)
        box = page.get_by_role("button", name="Yes").first.bounding_box()
        for _ in range(2):
            page.mouse.click(box["x"] + 5, box["y"] + 5)
            page.wait_for_timeout(gap)
        expect(page.locator(".question")).to_have_count(1)
        assert come_back() == (["ann"], 1)
        page.get_by_role("button", name="Yes").click()
        expect(page.locator(".question")).to_have_count(0)
        assert come_back() == (["bob"], 0)


def test_the_page_asks_before_it_replaces_a_rule_and_refuses_a_slip_of_case(page, tmp_path):
    with served(tmp_path, BANK) as link:
        page.goto(link)
        fill(page, delegate_goal="buy(Lamp)")
        expect(page.locator("#delegate-goal-error")).to_contain_text("did you mean `buy(lamp)`")
        page.get_by_role("link", name="Rules").click()
        fill(page, advise_statement="advice cap: never do pay[amount(A)] when A > 100")
        expect(page.locator("#advise-statement-error")).to_contain_text("already the name of a norm")
        fill(page, advise_statement="advice large: never do pay[amount(A)] when A > 900")
        expect(page.locator("#advise-statement-error")).to_contain_text("would replace `advice large: confirm")
        expect(page.locator("#advice-large")).to_contain_text("confirm")
        page.get_by_role("button", name="Replace it").click()
        expect(page.locator("#advice-large")).to_contain_text("never")
        page.get_by_role("link", name="Mind").click()
        page.get_by_label("It is not so").check()
        fill(page, tell_belief="blocked(Frank)")
        expect(page.locator("#tell-belief-error")).to_contain_text("did you mean `blocked(frank)`")
        expect(page.locator(".facts li")).to_have_count(2)
        fill(page, tell_belief="blocked(ann)")
        page.get_by_role("link", name="Journal").click()
        expect(page.locator("#part-journal")).to_contain_text("Is told that blocked(ann) is not so.")
