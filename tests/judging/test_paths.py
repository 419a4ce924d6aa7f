"""Rules about the paths of earlier calls, while links come and go."""

import os
import tempfile
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import attempt, guard

import conation


def read(path):
    pass


def write(path):
    pass


def send(to):
    pass


def point(link, target):
    """With no target, there is no link."""
    link.unlink(missing_ok=True)
    if target:
        link.symlink_to(link.parent / target)


LEAKS = [
    "norm n: forbidden send when .done(read[path(P)], _) & TEST.",
    "norm n: forbidden send after .succeeded(read(P), _) & TEST.",
    "norm n: forbidden send after .done(read(P), _) when TEST.",
    "norm n: forbidden send after .done(read(P), _) when TEST within 1 day.",
    "norm n: forbidden send(To) when .done(read(P), _) & TEST & To \\== me.",
    "norm n: forbidden send(To) after .done(read(P), _) when TEST & To \\== me.",
    "norm n: forbidden send when .done(write, _) & .done(read(P), _) & TEST.",
    "norm n: forbidden send when .findall(Q, .done(read(Q), _), All) & .member(P, All) & TEST.",
    "norm n: forbidden send unless not (.done(read(P), _) & TEST).",
    "seen :- .done(read(P), _) & TEST. norm n: forbidden send when seen.",
    "advice n: never do send when .done(read(P), _) & TEST.",
    "bad(P) :- TEST. norm n: forbidden send when .done(read(P), _) & bad(P).",
    "worse(P) :- TEST. bad(Q) :- worse(Q). norm n: forbidden send when .done(read(P), _) & bad(P).",
]
TARGETS = {
    '.within(P, "ROOT/private")': "private/x",
    '.glob(P, "*/private/*")': "private/x",
    'not .within(P, "ROOT")': "../x",
    'not .glob(P, "ROOT/*")': "../x",
}
TESTS = list(TARGETS)


def policy(rules, test, root):
    return rules.replace("TEST", test).replace("ROOT", str(root))


@pytest.mark.parametrize("rules", LEAKS)
@pytest.mark.parametrize("test", TESTS)
def test_taking_a_link_away_lifts_no_ban(tmp_path, rules, test):
    link, store = tmp_path / "link", tmp_path / "me.db"
    with guard(policy(rules, test, tmp_path), read, write, send, store=store) as agent:
        assert agent.perform("write", path="a") and agent.perform("read", path=str(link))
        assert agent.check("send", to="ann")
        point(link, TARGETS[test])
        assert agent.perform("read", path=str(link))
        point(link, None)
        assert not agent.check("send", to="ann")
    with guard(policy(rules, test, tmp_path), read, write, send, store=store) as agent:
        assert agent.perform("read", path=str(link))
        assert not agent.check("send", to="ann")
        agent.repeal("n")
        is_renewable = rules.startswith("norm") and "1 day" not in rules
        agent.enact(policy(rules if is_renewable else LEAKS[0], test, tmp_path))
        assert not agent.check("send", to="ann")


NAMES = st.sampled_from("ab")
STEPS = st.lists(st.tuples(NAMES, st.sampled_from(["read", None, "private/x", "public/x"])), max_size=8)


@given(st.sampled_from(LEAKS), STEPS)
def test_a_ban_holds_once_a_read_has_led_to_the_folder(rules, steps):
    """A rule that reads the new call, or hides where its path comes from, may also go by where that leads now."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        agent, links, were_read, has_leaked = guard(policy(rules, TESTS[0], root), read, write, send), {}, set(), False
        attempt(agent, "write", "a")
        for name, step in steps:
            if step == "read":
                attempt(agent, "read", str(root / name))
                were_read.add(name)
                has_leaked |= links.get(name) == "private/x"
            else:
                links[name] = step
                point(root / name, step)
            may_be_cautious = ("findall" in rules or "To" in rules) and "private/x" in map(links.get, were_read)
            assert agent.check("send", to="ann").allowed != has_leaked or (may_be_cautious and not has_leaked)


@pytest.mark.parametrize(
    "rules",
    [
        "norm n: forbidden write(P) unless .succeeded(read(P), _) & TEST.",
        "norm n: forbidden write(P) unless .succeeded(read(_), _) & TEST.",
        "norm n: forbidden write(Q) unless .succeeded(read(P), _) & P == Q & TEST.",
        "norm n: forbidden write(P) after .done(read(P), _) when not TEST.",
        "norm n: forbidden write. norm p: permitted write(P) after .succeeded(read(P), _) when TEST despite n.",
    ],
)
def test_a_path_that_was_harmless_when_it_was_read_is_followed_again_for_a_new_call(tmp_path, rules):
    agent, link = guard(policy(rules, '.within(P, "ROOT")', tmp_path), read, write), tmp_path / "link"
    assert attempt(agent, "read", str(link)) and agent.check("write", path=str(link))
    point(link, "../x")
    assert not agent.check("write", path=str(link))


def test_a_folder_that_was_opened_gives_nothing_more_by_becoming_a_link(tmp_path):
    agent = guard("norm n: forbidden write(P) unless .succeeded(read(Folder), _) & .within(P, Folder).", read, write)
    assert attempt(agent, "read", f"{tmp_path}/out") and agent.check("write", path=f"{tmp_path}/out/x")
    point(tmp_path / "out", "..")
    assert not agent.check("write", path=f"{tmp_path}/y")


@pytest.mark.parametrize(
    "rules",
    [
        'norm n: forbidden send when .done(read(_), _) & outbox(P) & .within(P, "ROOT/private").',
        'norm n: forbidden send when (.done(write(P), _) | .done(read(_), _)) & outbox(P) & .within(P, "ROOT/private").',
        'norm n: forbidden send unless outbox(P) & .succeeded(read(P), _) & not .within(P, "ROOT/private").',
    ],
)
def test_a_path_from_a_belief_is_followed_anew_though_a_call_has_had_it(tmp_path, rules):
    agent = guard(f'outbox("{tmp_path}/link"). {policy(rules, "", tmp_path)}', read, write, send)
    assert attempt(agent, "read", f"{tmp_path}/link") and agent.check("send", to="ann")
    point(tmp_path / "link", "private")
    assert not agent.check("send", to="ann")


def test_a_rules_folder_leads_where_it_did_for_an_earlier_call_and_where_it_does_for_a_new_one(tmp_path):
    rules = """norm inside: forbidden write(P) unless .succeeded(read(_), _) & .within(P, "ROOT/current").
        norm leak: forbidden send(ann) when .done(read(P), _) & .within(P, "ROOT/private").
        advice stray: never do send(bob) when .done(read(P), _) & not .within(P, "ROOT/current")."""
    for version in ("v1", "v2"):
        point(tmp_path / "current", version)
        point(tmp_path / "private", "v1" if version == "v1" else None)
        with guard(policy(rules, "", tmp_path), read, write, send, store=tmp_path / "me.db") as agent:
            assert attempt(agent, "read", f"{tmp_path}/current") and agent.check("write", path=f"{tmp_path}/current/a")
            agent.enact(policy(rules, "", tmp_path).splitlines()[1].replace("leak", f"leak_{version}"))
            assert f"leak_{version}" in agent.check("send", to="ann").norms and agent.check("send", to="bob")


@pytest.mark.parametrize(
    "rule",
    ["norm n: forbidden send(To) when TEST & To \\== me.", "advice n: never do send when TEST."],
)
@pytest.mark.parametrize(
    ("known", "test"),
    [
        ('secret("ROOT/vault").', "secret(F) & .within(P, F)"),
        ('secret("ROOT/vault/*").', "secret(F) & .glob(P, F)"),
        ("", '.member(F, ["ROOT/vault", "/etc"]) & .within(P, F)'),
        ("inside(P, F) :- .within(P, F).", 'inside(P, "ROOT/vault")'),
        ("", '.glob(P, "ROOT/vault/*")'),
    ],
)
def test_a_folder_that_was_a_link_still_holds_what_was_read_in_it(tmp_path, rule, known, test):
    agent = guard(policy(f"{known} {rule}", f".done(read(P), _) & {test}", tmp_path), read, send)
    point(tmp_path / "vault", "private")
    assert attempt(agent, "read", f"{tmp_path}/public/x") and agent.check("send", to="ann")
    assert attempt(agent, "read", f"{tmp_path}/private/x")
    point(tmp_path / "vault", None)
    assert not agent.check("send", to="ann")


@pytest.mark.parametrize("pattern", ["ROOT/out/*", "ROOT/out/*.txt", "ROOT/out/?.txt", "*.txt"])
def test_a_glob_allows_through_a_link_only_what_it_would_allow_at_its_end(tmp_path, pattern):
    agent = guard(policy(f'norm n: forbidden read(P) unless .glob(P, "{pattern}").', "", tmp_path), read)
    (tmp_path / "real [1]").mkdir()
    point(tmp_path / "out", "real [1]")
    point(tmp_path / "out/b.txt", "a.txt")
    point(tmp_path / "out/c.txt", "../secret")
    assert [agent.check("read", path=f"{tmp_path}/out/{name}.txt").allowed for name in "abc"] == [True, True, False]


@pytest.mark.parametrize(("made", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
@pytest.mark.parametrize("rule", ['unless .within(P, "ROOT")', 'when .glob(P, "*/secret/*")'])
def test_a_link_is_followed_in_any_unicode_form_of_its_name(tmp_path, made, asked, rule):
    agent = guard(policy(f"norm n: forbidden read(P) {rule}.", "", tmp_path), read)
    (folder := tmp_path / normalize(made, "på")).mkdir()
    path = normalize(asked, f"{tmp_path}/på/café/diary")
    assert agent.check("read", path=path)
    point(folder / normalize(made, "café"), "../../secret")
    assert not agent.check("read", path=path)


def test_a_glob_that_names_one_file_does_not_allow_a_link_in_its_place(tmp_path):
    agent = guard(f'norm n: forbidden write(P) unless .glob(P, "{tmp_path}/report").', write)
    assert agent.check("write", path=f"{tmp_path}/report")
    point(tmp_path / "report", "secret")
    assert not agent.check("write", path=f"{tmp_path}/report")


def test_a_call_resolves_no_folders_that_a_rule_looks_up_by_a_key(tmp_path, monkeypatch):
    homes = "".join(f'home({number}, "{tmp_path}/{number}"). ' for number in range(50))
    rule = "norm n: forbidden send(To) when .done(read(P), _) & home(To, F) & not .within(P, F)."
    agent, seen, realpath = guard(homes + rule, read, send), [], os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda path, **options: seen.append(path) or realpath(path, **options))
    assert attempt(agent, "read", f"{tmp_path}/x") and set(seen) == {f"{tmp_path}/x"}


def test_a_derived_rule_that_also_tests_a_believed_path_follows_that_anew(tmp_path):
    rules = """outbox("ROOT/link"). bad(P) :- TEST.
        norm n: forbidden send when .done(read(P), _) & (bad(P) | outbox(Q) & bad(Q))."""
    agent = guard(policy(rules, TESTS[0], tmp_path), read, send)
    assert attempt(agent, "read", f"{tmp_path}/link") and agent.check("send", to="ann")
    point(tmp_path / "link", "private")
    assert not agent.check("send", to="ann")


@pytest.mark.parametrize("pattern", ["read[path(P)]", "read[result(P)]"])
def test_a_path_is_followed_when_its_call_ends_too(tmp_path, pattern):
    agent = guard(f'norm n: forbidden send when .done({pattern}, _) & .within(P, "{tmp_path}/private").', read, send)
    verdict = agent.authorize("read", {"path": f"{tmp_path}/link"}, key="k")
    point(tmp_path / "link", "private/x")
    verdict.finish(f"{tmp_path}/link")
    point(tmp_path / "link", None)
    assert not agent.check("send", to="ann")


def test_a_ban_outlasts_both_the_link_and_the_belief_that_began_it(tmp_path):
    rules = f'input go. norm n: forbidden send after go & .done(read(P), _) when .within(P, "{tmp_path}/private").'
    agent = guard(rules, read, send)
    point(tmp_path / "link", "private/x")
    agent.tell("go")
    attempt(agent, "read", f"{tmp_path}/link")
    agent.untell("go")
    point(tmp_path / "link", None)
    agent.enact("norm other: forbidden read(nothing).")
    assert not agent.check("send", to="ann")


def test_a_path_that_cannot_be_followed_bans_and_breaks_nothing(tmp_path, monkeypatch):
    agent = guard('norm n: forbidden send when .done(read(P), _) & .glob(P, "*.env").', read, send)
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert attempt(agent, "read", "/notes") and agent.check("send", to="ann")
    assert attempt(agent, "read", "notes") and "cannot be followed" in str(agent.check("send", to="ann"))


def test_a_call_in_doubt_that_is_tried_again_has_led_to_both_places(tmp_path):
    @conation.action(idempotent=True)
    def read(path):
        if (tmp_path / "link").is_symlink():
            point(tmp_path / "link", None)
            raise KeyboardInterrupt

    point(tmp_path / "link", "private/x")
    source = policy(LEAKS[0], TESTS[0], tmp_path) + f' !go. +!go <- read("{tmp_path}/link"); +finished.'
    with guard(source, read, send, store=tmp_path / "me.db") as agent, pytest.raises(KeyboardInterrupt):
        agent.run()
    with guard(source, read, send, store=tmp_path / "me.db") as agent:
        agent.run()
        assert agent.believes("finished") and not agent.check("send", to="ann")


@pytest.mark.parametrize(("rules", "is_new"), [(LEAKS[0], False), (LEAKS[0], True), (LEAKS[-1], False)])
def test_a_call_resolves_no_more_paths_after_many_than_after_few(tmp_path, monkeypatch, rules, is_new):
    def resolved_in_a_turn(earlier):
        rule = policy(rules, TESTS[0], tmp_path)
        with guard("" if is_new else rule, read, send, store=tmp_path / f"{earlier}.db") as agent:
            for number in range(earlier):
                agent.perform("read", path=f"{tmp_path}/{number}")
            if is_new:
                agent.enact(rule)
            assert agent.check("send", to="ann")
            seen.clear()
            assert agent.perform("read", path=f"{tmp_path}/last") and agent.perform("send", to="ann")
            return len(seen)

    seen, realpath = [], os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda path, **options: seen.append(path) or realpath(path, **options))
    assert resolved_in_a_turn(40) == resolved_in_a_turn(2) > 0
