"""The jobs that people do on the page, in a real browser."""

import re
import shutil
import signal
import threading
from contextlib import contextmanager

import pytest
from pages import BANK, OFFICE, TESTS, TRAVEL, TRAVEL_ACTIONS, bank, crowd
from playwright.sync_api import expect, sync_playwright

import conation

VIEWS = ("now", "new", "calendar", "resources", "done", "calls", "journal", "rules", "facts")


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
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("dialog", lambda dialog: faults.append("a script ran") or dialog.dismiss())
    page.on(
        "request", lambda request: request.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(request.url)
    )
    expect.set_options(timeout=20_000)
    yield page
    page.close()
    assert faults == []


def go(page, view):
    with page.expect_navigation():
        page.get_by_role("navigation").get_by_role("link", name=view).click()


def press(within, name):
    within.get_by_role("button", name=name).first.press("Enter")


def card(page, text):
    return page.locator(".card", has=page.locator("h3", has_text=text))


def agree(page, warning, button, said):
    expect(page.locator("dialog[open]")).to_contain_text(warning)
    press(page.locator("dialog"), button)
    expect(page.locator("#said")).to_contain_text(said)


def give(page, title, value, button="Give this task"):
    (form := card(page, title)).locator("[name=blank0]").fill(value)
    press(form, button)


@contextmanager
def running(agent):
    (thread := threading.Thread(target=agent.run, args=[1000])).start()
    try:
        yield agent
    finally:
        agent.stop()
        thread.join()


def test_the_tutorials_assistant_is_used_with_no_agentspeak_and_across_a_kill(page, server):
    page.goto(server.start(TRAVEL, actions=TRAVEL_ACTIONS))
    go(page, "New task")
    expect(card(page, "A trip to …")).to_contain_text("Such as oslo, rome")
    give(page, "A trip to …", "Oslo", "What would happen?")
    expect(page.locator("dialog")).not_to_contain_text("no plan")
    agree(
        page,
        "cannot be sure about a trip to oslo",
        "Give this task",
        "Takes on a trip to oslo by way of a flight in economy",
    )
    page.get_by_role("link", name="1 question for you").click()
    question = page.locator(".question")
    expect(question).to_contain_text(
        "Go ahead with booking economy to oslo (price: 600)? I ask because of your wish to"
    )
    question.get_by_text("The exact call").click()
    expect(question.locator("pre")).to_have_text('book(city=oslo, cabin="economy", price=600)')
    press(question, "Yes")
    expect(page.locator("#resource-funds")).to_contain_text("400 free of 400")

    go(page, "New task")
    card(page, "A trip to …").get_by_label("City").fill("ro")
    server.stop(signal.SIGKILL)
    expect(page.locator("#lost")).to_contain_text("The server does not answer")
    server.start(actions=TRAVEL_ACTIONS)
    expect(page.locator("#lost")).to_be_empty()
    page.reload()
    card(page, "A trip to …").get_by_label("City").press("End")
    page.keyboard.type("me\n")
    expect(page.locator("#said")).to_contain_text("it needs 700 euros and 400 are free")
    go(page, "Now")
    press(card(page, "A trip to rome"), "Why?")
    agree(page, "It fits with 300 more", "Raise funds to 700", "Takes on a trip to rome")

    go(page, "Resources")
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile(r"a new amount\s*\+300\s*700"), re.compile(r"oslo\s*.600\s*400")]
    )
    expect(page.get_by_role("img")).to_be_visible()
    page.get_by_label("New amount").fill("1,200")
    page.keyboard.press("Enter")
    expect(page.locator(".balance")).to_have_text("500 free of 1,200, with 700 reserved.")


def test_cancelling_warns_of_the_loss_and_doing_it_again_asks(page, server):
    program = """resource funds = 1000. say trip(City): "a trip to {City}".
        @fly[cost(funds, 300)] +!trip(City) <- book(City, economy, 300); .wait(flown)."""
    page.goto(server.start(program, actions=TRAVEL_ACTIONS) + "&view=new")
    give(page, "A trip to …", "oslo")
    expect(page.locator("#said")).to_contain_text("Takes on")
    server.page("allowed, made", "calls")
    go(page, "Now")
    press(card(page, "A trip to oslo"), "Cancel")
    agree(page, "That loses 300 funds.", "Yes, cancel it", "A trip to oslo is cancelled. That loses 300 funds.")
    expect(page.locator("#resource-funds")).to_contain_text("700 free of 700")
    go(page, "New task")
    give(page, "A trip to …", "oslo")
    expect(page.locator("#said")).to_contain_text("needs your answer first")
    go(page, "Now")
    expect(page.locator(".question")).to_contain_text("had already been acted on when it was cancelled")
    go(page, "Done")
    expect(page.locator(".goal")).to_contain_text("That loses 300 funds.")


def test_the_offices_meetings_beliefs_and_schedules(page, server):
    page.goto(server.start(OFFICE) + "&view=calendar")
    expect(page.locator(".day.adopted")).to_contain_text("today")
    page.get_by_role("link", name="Next booking").click()
    press(page.locator(".booking", has_text="An interview with carol"), "Cancel")
    agree(page, "Frees diary at 2099-01-05 10:00", "Yes, cancel it", "is free again")
    expect(page.locator(".booking")).to_have_count(0)
    expect(page.locator("#week h2")).to_contain_text("2099")
    page.get_by_role("link", name="Today").click()
    expect(page.locator(".day.adopted")).to_be_visible()

    go(page, "Facts")
    page.get_by_text("The … costs …").click()
    page.locator("details[open]").get_by_label("Thing").fill("book")
    page.locator("details[open]").get_by_label("Price").fill("45")
    page.keyboard.press("Enter")
    agree(page, "It believes: the book costs 40.", "Replace", "It now believes: the book costs 45.")
    page.get_by_label("Find").fill("BOOK")
    page.keyboard.press("Enter")
    expect(page.locator(".fact summary")).to_have_text(["The book costs 45"])
    press(page.locator(".fact"), "Not so")
    agree(page, "The book costs 45".lower(), "It is not so", "It no longer believes")

    go(page, "New task")
    (form := card(page, "Buying the …")).get_by_text("When, and how often").click()
    form.get_by_label("Repeat every").select_option("month")
    form.get_by_label("On this day of the month").fill("15")
    give(page, "Buying the …", "paper")
    expect(page.locator("#said")).to_contain_text("It will take on buying the paper every month on 15")
    go(page, "Now")
    press(page.locator("#schedules"), "Stop")
    agree(page, "The schedule for buying the paper is cancelled", "Yes, stop it", "is cancelled")
    press(card(page, "Buying the book"), "Pause")
    press(page.locator("#suspended"), "Resume")
    expect(page.locator("#candidate")).to_contain_text("Buying the book")


def test_rules_are_built_tried_on_the_record_replaced_and_withdrawn(page, server):
    with bank(server.store) as agent, running(agent):
        for to, amount in (("cy", 150), ("di", 150), ("cy", 10), ("ed", 2000)):
            agent.perform("pay", to=to, amount=amount)
        page.goto(server.start() + "&view=rules")
        (action := page.locator(".action", has_text="Pay someone")).get_by_text("At most so much").click()
        action.get_by_label("At most").fill("250")
        action.get_by_label("Counting").select_option("amount")
        press(action, "Add")
        expect(page.locator("dialog li")).to_have_text(
            [re.compile(r"to: di, amount: 150.* would be refused, not allowed")]
        )
        agree(
            page,
            "Of the last 4 calls, 1 would",
            "Add the rule",
            "now in force: “Pay someone”: at most 250 of amount in any 24 hours",
        )
        assert agent.check("pay", to="cy", amount=1).norms == ["limit_pay"]
        press(card(page, "at most 250"), "Withdraw")
        agree(page, "would be allowed, not refused", "Yes, withdraw it", "is withdrawn")

        action.get_by_text("Ask me first").click()
        (form := action.locator("form[id$=confirm]")).get_by_label("When").select_option("to")
        form.get_by_label("Value").fill("cy")
        press(form, "Add")
        agree(page, "2 would have gone another way", "Add the rule", "Ask me before “Pay someone” when to is cy")
        assert [agent.check("pay", to=to, amount=1).needs_confirmation for to in ("cy", "di")] == [True, False]

        page.get_by_text("Write any other rule").click()
        page.get_by_label("A norm or a piece").fill("advice large: never do pay[amount(A)] when A > 900")
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text("This would replace `advice large: confirm")
        assert agent.check("pay", to="di", amount=800).needs_confirmation
        agree(page, "Replace a rule?", "Replace it", "now in force")
        assert agent.check("pay", to="di", amount=800).allowed


def test_every_call_is_on_record_and_can_be_found(page, server):
    crowd(server.store)
    page.goto(server.start() + "&view=calls")

    def shown(**fields):
        page.get_by_label("Kind").select_option(fields.pop("Kind", ""))
        for label in ("Find", "Day", "Conversation"):
            if page.get_by_label(label).count():
                page.get_by_label(label).fill(fields.get(label, ""))
        with page.expect_navigation():
            press(page, "Show")
        return page.locator(".call, .entry").all_inner_texts()

    misfit, barred = shown(Kind="refused")
    assert all(part in misfit for part in ("cy", "lots", "valid number"))
    assert all(part in barred for part in ("The limit of 1000 a payment forbids", "ann is not to be paid"))
    assert [("no such account" in one, ".py" in one) for one in shown(Kind="failed")] == [(True, False)]
    assert ["It gave: DECLINED" in one for one in shown(Find="soft")] == [True]
    assert [len(shown(**one)) for one in ({"Kind": "held"}, {"Conversation": "chat-1"}, {"Day": "2020-01-01"}, {})] == [
        1,
        6,
        0,
        10,
    ]
    go(page, "Journal")
    assert [len(shown(Find=word)) for word in ("refused", "missed", "VIOLATED")] == [1, 1, 1]
    assert (shown(Day="2020-01-01"), len(shown(Kind="questions"))) == ([], 2)
    go(page, "Rules")
    expect(page.locator("#broken")).to_contain_text("file(taxes) was not done in time")
    expect(page.locator("#zone")).to_have_text("Times are in Europe/Oslo.")


@pytest.mark.parametrize("gap", [120, 450])
def test_a_double_click_answers_one_question_and_the_call_waits_for_its_runner(page, server, gap):
    def come_back():
        with bank(server.store, paid := []) as agent:
            agent.run()
            return paid, len(agent.questions)

    with bank(server.store) as agent:
        for to in ("cy", "di"):
            agent.perform("pay", to=to, amount=500)
    page.goto(server.start(BANK))
    expect(page.locator("#stopped")).to_contain_text("not running")
    box = page.get_by_role("button", name="Yes").first.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        page.wait_for_timeout(gap)
    expect(page.locator("#said")).to_contain_text("has not acted on it yet")
    expect(page.locator(".question")).to_have_count(1)
    assert come_back() == (["cy"], 1)
    page.get_by_role("button", name="Yes").click()
    expect(page.locator(".question")).to_have_count(0)
    assert come_back() == (["di"], 0)


def test_a_hung_server_is_shown_and_no_input_is_dropped(page, server):
    page.goto(server.start("") + "&view=facts")
    server.process.send_signal(signal.SIGSTOP)
    page.get_by_label("Belief").fill("first")
    page.keyboard.press("Enter")
    page.get_by_label("Belief").fill("second")
    page.keyboard.press("Enter")
    expect(page.locator("#lost")).to_contain_text("does not answer")
    expect(page.locator("#said")).not_to_contain_text("now believes")
    server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#said")).to_have_text("It now believes: first.")
    expect(page.get_by_label("Belief")).to_have_value("second")


def test_by_keyboard_alone_a_wrong_answer_is_asked_again_and_text_stays_text(page, server):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"the keyboard cannot reach {selector}")

    evil = "<script>alert(1)</script><img src=x onerror=alert(1)>"
    page.goto(server.start('+!meet(Who) <- .ask("How many?", integer, N); +seats(Who, N).'))
    tab_to("#to-new")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to("[name=blank0]")
    page.keyboard.type(evil + "\n")
    expect(page.locator("#asked")).to_contain_text("1 question")
    tab_to("#asked a")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to("[name=answer]")
    page.keyboard.type("three\n")
    expect(page.locator(".question")).to_contain_text("“three” will not do; give a whole number")
    server.call("POST", "/api/delegate", {"goal": "meet(bob)"})
    expect(page.locator(".question .soft")).to_have_text([f'This is for meet("{evil}").', "This is for meet(bob)."])
    page.keyboard.press("Control+A")
    page.keyboard.type("3\n")
    expect(page.locator(".question")).to_have_count(1)
    expect(page.locator("#needs h2")).to_be_focused()
    tab_to("[aria-label^=Cancel]")
    page.keyboard.press("Enter")
    expect(page.locator("#dialog-title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("[aria-label^=Cancel]")).to_be_focused()
    for view in ("Done", "Journal", "Facts"):
        go(page, view)
        expect(page.locator("main")).to_contain_text(evil)
        expect(page.locator("main img, main script")).to_have_count(0)


def test_an_operator_goes_from_a_fleets_questions_to_each_agent(page, server):
    with conation.Fleet('+!meet(Who) <- .ask("Which room?", Room); +room(Room).', store=server.store) as fleet:
        fleet.agent("ann & co").delegate("meet(cy)")
        fleet.agent("bob").tell("idle")
        fleet.run()
        page.goto(server.start())
        assert serious(page) == []
        with page.expect_navigation():
            page.locator(".question").get_by_role("link", name="ann & co").click()
        page.get_by_label("Your answer").fill("attic")
        page.keyboard.press("Enter")
        expect(page.locator("#stopped")).to_contain_text("not running")
        fleet.run()
        expect(page.locator("#stopped")).to_be_empty()
        page.get_by_role("link", name="Fleet").click()
        expect(page.locator("#needs")).to_contain_text("There are none")
        assert server.call("GET", "/?agent=nobody")[0] == 503
        assert (fleet.agent("ann & co").believes("room(attic)"), fleet.names) == (True, ["ann & co", "bob"])


def serious(page):
    axe = TESTS / "node/node_modules/axe-core/axe.min.js"
    assert axe.exists(), "these tests need `npm ci --prefix tests/node`"
    page.evaluate(axe.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


@pytest.mark.parametrize(("scheme", "is_crowded"), [("light", True), ("dark", True), ("light", False)])
def test_every_view_fits_a_phone_and_has_no_serious_barrier(page, server, scheme, is_crowded):
    if is_crowded:
        crowd(server.store)
    link = server.start(None if is_crowded else "")
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    for view in VIEWS:
        page.goto(f"{link}&view={view}")
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        heights = page.evaluate("[...document.querySelectorAll('main button')].map((one) => one.offsetHeight)")
        assert (view, serious(page), page.evaluate("document.documentElement.scrollWidth")) == (view, [], 360)
        assert all(height >= 44 for height in heights)
    if is_crowded:
        page.goto(link)
        page.locator("#schedules").scroll_into_view_if_needed()
        expect(page.get_by_role("link", name="2 questions for you")).to_be_in_viewport()
        press(card(page, "Buying the sofa"), "Cancel")
        expect(page.locator("dialog")).to_be_visible()
        assert serious(page) == []
