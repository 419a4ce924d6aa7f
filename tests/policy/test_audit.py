"""Logs, as programs write them and as spreadsheets save them."""

import json
import re
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conation import ConationError, audit
from conation.interfaces.reviews import audit_file
from conation.language.parser import parse_term

NORMS = """norm cap: forbidden pay(_, N) when N > 100.
    norm big: forbidden refund[amount(A)] when A > 50.
    norm report: obliged file(T) after returned(T) within 1 day."""
ROWS = [
    ("2027-01-04T08:00:00Z", "+returned(oslo)", ""),
    ("2027-01-04T08:30:00Z", "+returned(rome)", ""),
    ("2027-01-04T09:00:00Z", "pay(zoë, 500)", ""),
    ("2027-01-04T10:00:00Z", "file(oslo)", ""),
    ("2027-01-06T08:00:00Z", "refund", "60"),
    ("2027-01-06T09:00:00Z", "+returned(bern)", ""),
]
FOUND = [
    ("2027-01-04T09:00:00+00:00", "violated", "cap"),
    ("2027-01-04T10:00:00+00:00", "fulfilled", "report"),
    ("2027-01-05T08:30:00+00:00", "violated", "report"),
    ("2027-01-06T08:00:00+00:00", "violated", "big"),
    ("2027-01-06T09:00:00+00:00", "active", "report"),
]
CSV = "time,event,amount\n" + "".join(f'{time},"{event}",{amount}\n' for time, event, amount in ROWS)
SEMICOLONS = "time;event;amount\n" + "".join(";".join(row) + "\n" for row in ROWS)
JSON = "".join(json.dumps({"time": t, "event": e} | ({"amount": int(a)} if a else {})) + "\n" for t, e, a in ROWS)
ARRAY = json.dumps(list(map(json.loads, JSON.splitlines())), indent=1)


@pytest.fixture
def findings(tmp_path, capsys):
    def replay(log, encoding="utf-8"):
        (tmp_path / "norms.asl").write_text(NORMS)
        (tmp_path / "log").write_bytes(log.encode(encoding))
        audit_file(tmp_path / "norms.asl", tmp_path / "log", "UTC", None, as_json=True)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return replay


@pytest.mark.parametrize(
    "log",
    [
        CSV,
        JSON,
        JSON.replace("amount", "Amount"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "\ufeff" + JSON.replace("\n", "\r\n\r\n"),
        "sep=;\n" + SEMICOLONS.replace("\n", "\n;;\n").replace("time;event", " Time ;EVENT"),
        CSV.replace("T", " ").replace(":00Z", ""),
        CSV.replace("Z", ".000+00:00"),
        CSV.replace("-", "").replace(":", ""),
        CSV.replace("T08:00:00Z", "T09:00:00+01:00"),
        CSV.replace("-01-", "/01/").replace("T", " ").replace(":00Z", ""),
        re.sub(r"2027-01-0(.)T(.{5}):00Z", r"\1 Jan 2027 \2", CSV),
        re.sub(r"2027-01-0(.)T0?(\d+:..):00Z", r"January \1, 2027 \2 AM UTC", SEMICOLONS),
        re.sub(r"(pay|refund|returned)", lambda name: name[0].upper(), CSV).replace("file", "File"),
        JSON.replace('"time"', '"Time"').replace('"event"', '"EVENT"'),
        f"[{', '.join(JSON.splitlines())}]",
        "\ufeff\r\n" + ARRAY.replace("\n", "\r\n"),
    ],
)
def test_spellings_of_one_log(findings, log):
    assert [(f["time"][:19] + "+00:00", f["state"], f["norm"]) for f in findings(log)] == FOUND


def test_a_finding_has_its_line_in_the_file(findings):
    assert [f["line"] for f in findings("\n" + CSV)] == [5, 6, None, 7, None]
    assert [f["line"] for f in findings("\n" + ARRAY)] == [11, 15, None, 19, None]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (CSV + "03/02/2027,a,\n", "log:8: '03/02/2027' could have the day or the month first"),
        (CSV + "13/02/27,a,\n", "log:8: '13/02/27' could have the day or the month first"),
        (CSV + "Feb 2027,a,\n", "log:8: 'Feb 2027' is not a time"),
        (CSV + "4 Feb 08:00,a,\n", "log:8: '4 Feb 08:00' is not a time"),
        (CSV + "2027/13/02,a,\n", "is not a time"),
        (CSV + "31 Feb 2027,a,\n", "is not a time"),
        (CSV + "4 Feb 2027 08:00 CST,a,\n", "has the zone CST"),
        (CSV + "4 Feb 2027 08:00 GMT+2,a,\n", "could be east or west"),
        (ARRAY[:-1], "this is not a JSON array"),
        ("[\n1]", "log:2: each member of the array must be a JSON object"),
        (CSV + "46400.5,a,\n", "log:8: the time 46400.5 is ambiguous"),
        (SEMICOLONS + "2027-02-03;refund;1,500\n", "log:8: '1,500' in `amount` is ambiguous"),
        (CSV + "2027-02-03,pay(a, 1, 2),\n", "log:8: this row has more cells"),
        (CSV + "2027-02-03,pay(a,\n", "log:8: cannot read the event"),
        (CSV + "2027-02-03,pay(Bob),\n", "log:8: the event 'pay(Bob)' has a variable"),
        (CSV + "2027-01-01,a,\n", "log:8: its time, 2027-01-01, is before"),
        (CSV + "2027-02-03,pay,500\n", "log:8: norm cap matches arguments by position, but this event"),
        (CSV + "2027-02-03,refund(70),\n", "log:8: norm big matches arguments by name, but this event"),
        (CSV + ",a,\n", "log:8: it has no `time`"),
        (JSON + '{"time": "2027-02-03"}\n', "log:7: it has no `event`"),
        (JSON + '{"time": \n', "log:7: each line must be one JSON object"),
        ("when,what\n", "no header with the columns `time` and `event`"),
        ("", "is empty"),
    ],
)
def test_a_bad_line_is_named(findings, log, message):
    with pytest.raises(ConationError) as raised:
        findings(log)
    assert message in str(raised.value)


def test_another_encoding_is_refused(findings):
    with pytest.raises(ConationError, match="save it as UTF-8"):
        findings(CSV, "utf-16")


def test_the_zone_and_the_end_can_be_given():
    events = [{"time": "2027-01-04 08:00", "event": "+returned(oslo)"}]
    (late,) = audit(NORMS, events, zone=ZoneInfo("Europe/Oslo"), until="2027-02-01")
    assert (late.state, late.time.astimezone(UTC).hour) == ("violated", 7)


def test_findings_come_as_the_log_is_read():
    def events():
        yield {"time": "2027-01-04", "event": "pay(a, 500)"}
        raise AssertionError("read too far")

    assert next(audit(NORMS, events())).norm == "cap"


WORDS = st.sampled_from(["a", "b_1", "true", "1", "-2", "1.50", "007", '"x y"', '"a,b"', '"\\n"', '""', " c ", "f(a)"])


@given(st.lists(WORDS, min_size=1, max_size=3))
def test_an_event_is_read_as_a_program_would_be(words):
    text = f"do({','.join(words)})"
    (found,) = audit(f"norm n: forbidden do({','.join('_' * len(words))}).", [{"time": 0, "event": text}])
    assert str(found.content) == str(parse_term(text)[0])


def test_an_event_that_cannot_be_judged_says_so():
    (found,) = audit(NORMS, [{"time": 0, "event": "refund", "to": "bob", "amount": "$20"}])
    assert str(found).startswith(
        '1970-01-01 00:00:00 violated big: refund[amount("$20"),to("bob")] (line 1); it cannot'
    )
    assert "$20" in found.doubt


@pytest.mark.parametrize(
    "time",
    [
        "13/01/2027 08:00",
        "01/13/2027 8:00 am",
        "Wed, 13 Jan 2027 09:00:00 +0100",
        "13-Jan-2027 08:00Z",
        "Wed Jan 13 08:00:00 2027",
    ],
)
def test_a_time_that_has_one_reading(time):
    (found,) = audit(NORMS, [{"time": time, "event": "pay(a, 500)"}])
    assert found.time.isoformat() == "2027-01-13T08:00:00+00:00"


def test_an_audit_reads_groups_totals_and_results():
    norms = """actions moves = pay, sendMoney.
        norm cap: forbidden moves[amount(N)] when .total(X, moves[amount(X)], ever, S) & S + N > 0.3.
        norm own: forbidden profile[user(U)] unless .succeeded(login[result(U)], _)."""
    events = [
        {"event": "pay", "amount": 0.1},
        {"event": "SENDMONEY", "amount": 0.2},
        {"event": "pay", "amount": -1},
        {"event": "pay", "amount": 0.01},
        {"event": "login", "Result": "ann"},
        {"event": "profile", "user": "ann"},
        {"event": "profile", "user": "bob"},
        {"event": "pay"},
    ]
    assert [found.line for found in audit(norms, [{"time": 0, **event} for event in events])] == [3, 4, 7, 8]


def test_a_log_with_other_names_than_the_rules_gets_warnings(caplog):
    events = [{"time": 0, "event": "pay", "payee": "eve"}, {"time": 0, "event": "refunds"}]
    assert list(audit("norm a: forbidden pay[to(eve)]. norm b: forbidden refund.", events)) == []
    assert "had the key `to`" in caplog.text and "did you mean `refunds`" in caplog.text
