"""The command line, as a user runs it."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from support import DEMOS

from conation.interfaces import cli

COMMAND = [sys.executable, "-c", "from conation.interfaces.cli import main; main()"]
ACTIONS = """import conation

@conation.action
def pay(amount: float):
    raise ValueError("the bank is closed")

@conation.action(returns=True)
async def quote(item: str):
    return len(item)
"""


@pytest.fixture
def conation(tmp_path):
    def run(*arguments, env=None, **files):
        for name, content in files.items():
            path = tmp_path / name.replace("_", ".")
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
            timeout=60,
        )
        assert "Traceback" not in done.stderr
        return done

    return run


def test_prints_go_to_standard_output_and_reasons_to_standard_error(conation):
    done = conation("run", DEMOS / "washington.asl")
    assert (done.returncode, done.stdout) == (0, "[washington] flying to dc\n[washington] booked the budget hotel\n")
    assert "Takes on a cheap room, because" in done.stderr
    assert conation("run", DEMOS / "washington.asl", "--quiet").stderr == ""


def test_the_demos_run_the_same_under_any_hash_seed(conation):
    first, second = (conation("demo", env={"PYTHONHASHSEED": seed}) for seed in "12")
    assert "the delivery of the defibrillator, by 2027-01-04 09:10" in first.stderr
    assert (first.returncode, first.stdout, first.stderr) == (0, second.stdout, second.stderr)
    assert "travis is well" in first.stdout
    assert "booked AAMAS" in first.stdout


@pytest.mark.parametrize(
    ("arguments", "program", "code", "message"),
    [
        ([], "!g.\n+!g <- .print(a) .print(b).", 1, "a.asl:2:18: did not expect `.print` here; is `;` or `.` missing?"),
        ([], "!g.\n+!g <- .prnt(a).", 1, "a.asl:2:8: there is no internal action `.prnt`; did you mean `.print`?"),
        ([], "!g.\n+!g <- fly(dc).", 1, "a.asl:2:8: there is no action `fly`"),
        (["--actions", "do.py"], "!g.\n+!g <- pya(1).", 1, "did you mean `pay`?"),
        (
            ["--actions", "do.py"],
            "!g.\n+!g <- pay(5).",
            1,
            "a.asl:2:8: pay(5) raised ValueError: the bank is closed at do.py:5",
        ),
        (
            [],
            "!g.\n+!g <- !h(1).\n+!h(X) <- X > 2.",
            1,
            "a.asl:3:11: (1>2) does not hold\n  in plan +!h(X)\n  for !h(1)\n  for !g",
        ),
        ([], b'p("caf\xe9").', 1, "a.asl is not UTF-8 text"),
        (["missing.asl"], "", 2, "there is no file missing.asl"),
        (["--actions", "missing.py"], "", 2, "there is no file missing.py"),
        (["--actions", "bad.py"], "", 1, "bad.py:2: NameError"),
        (["--for", "soon"], "", 2, "'soon' is not a duration"),
    ],
)
def test_a_mistake_gets_a_short_message_and_an_exit_code(conation, arguments, program, code, message):
    done = conation("run", "a.asl", *arguments, a_asl=program, do_py=ACTIONS, bad_py="\nnonsense")
    assert done.returncode == code
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 5


def test_counts_actions_and_a_virtual_clock(conation):
    program = "!g. +!g <- .wait(86400000); quote(milk, N); .print(N)."
    done = conation("run", "a.asl:2", "--actions", "do.py", "--clock", "virtual", a_asl=program, do_py=ACTIONS)
    assert done.stdout == "[a1] 4\n[a2] 4\n"


def test_for_lets_deadlines_pass(conation):
    program = "norm n: obliged done within 2 days. +violated(N, _) <- .print(N)."
    assert conation("run", "a.asl", "--clock", "virtual", a_asl=program).stdout == ""
    assert conation("run", "a.asl", "--clock", "virtual", "--for", "3 days").stdout == "[a] n\n"


def test_a_file_as_people_save_it(conation):
    saved = '\ufeff!g.\r\n+!g <-\r\n\t.print("cafe\u0301 ", the\u0301).\r\n'
    assert conation("run", "a.asl", a_asl=saved).stdout == "[a] café thé\n"


def test_text_cannot_drive_the_terminal(conation):
    assert conation("run", "a.asl", a_asl='!g. +!g <- .print("\\33[2J [red]").').stdout == "[a] \\x1b[2J [red]\n"


CONFIRMED = "advice sure: confirm do .print(paid). !g. +!g <- .print(paid)."


def test_questions_are_listed_when_nobody_can_answer(conation):
    done = conation("run", "a.asl", "-q", a_asl=CONFIRMED)
    assert (done.returncode, done.stdout) == (0, "")
    assert "a is waiting for an answer: Go ahead with .print(paid)?" in done.stderr


def test_questions_are_asked_at_a_terminal(tmp_path):
    (tmp_path / "a.asl").write_text(CONFIRMED)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"perhaps\nyes\n")
    done = subprocess.run(
        [*COMMAND, "run", "a.asl"], cwd=tmp_path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=60
    )
    assert done.stdout.endswith(b"[a] paid\n")
    assert b"Please answer with one of yes, no" in os.read(keyboard, 10_000)


def test_ctrl_c_stops_an_endless_loop(tmp_path):
    (tmp_path / "a.asl").write_text("!g. !h. +!g <- !g. +!h <- .print(started).")
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", *COMMAND[1:], "run", "a.asl"], cwd=tmp_path, **streams) as process:
        try:
            assert process.stdout.readline() == "[a] started\n"
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, "Stopped.\n")
        finally:
            process.kill()


def test_a_plain_program_imports_no_solver():
    script = "import sys, conation; conation.Agent('!g. +!g.').run(); assert 'ortools' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_extensions_of_one_character(conation):
    told = conation("extensions", DEMOS / "washington.asl").stdout
    assert "goals: cheap_room, go(dc)" in told
    assert "`desire near_site if go(dc)` loses" in told
    found = json.loads(conation("extensions", DEMOS / "washington.asl", "--character", "selfish", "--json").stdout)
    assert [extension["goals"] for extension in found["extensions"]] == [["go(dc)", "near_site"]]
    assert conation("extensions", DEMOS / "washington.asl", "-c", "socail").returncode == 2


def test_extensions_of_every_character(conation):
    rows = json.loads(conation("extensions", DEMOS / "washington.asl", "--all", "--json").stdout)
    assert sum(len(row["characters"]) for row in rows) == 219
    assert [row["goals"] for row in rows if "selfish" in row["characters"]] == [["{go(dc), near_site}"]]
    lattice = conation("extensions", DEMOS / "washington.asl", "--dot").stdout
    assert '"realistic" -> "social";' in lattice
    assert lattice.count('" [fillcolor') == 19


def test_past_the_limit_of_extensions_a_rule_is_named(conation):
    told = conation("extensions", "a.asl", "--limit", 2, a_asl="desire p. desire ~p. desire q. desire ~q.").stdout
    assert "the limit of 2, from ties such as that of `desire " in told


def test_check(conation):
    program = """norm duty: obliged deliver(pizza) when hungry. norm zone: forbidden cross(park).
        norm idle: forbidden corss(_). norm far: forbidden cross(moon). +!deliver(X) <- !cross(park). +!cross(_)."""
    done = conation("check", "a.asl", a_asl=program)
    assert done.returncode == 0
    assert "duty obliges deliver(pizza), a plan for which does cross(park), which zone forbids" in done.stdout
    assert "`idle` matches nothing" in done.stdout
    assert "duty and far" not in done.stdout
    assert conation("check", "b.asl", b_asl="+!g <- .").returncode == 1
    assert conation("check", DEMOS / "washington.asl").stdout == "Nothing found.\n"


def test_audit(conation):
    log = 'time,event\n2027-01-04 08:00,"pay(bob, 5000)"\n'
    done = conation("audit", "a.asl", "log.csv", a_asl="norm cap: forbidden pay(_, N) when N > 9.", log_csv=log)
    assert done.stdout == "2027-01-04 08:00:00 violated cap: pay(bob,5000) (line 2)\n"
    assert (done.returncode, done.stderr) == (1, "1 violated, 0 fulfilled, 0 still active.\n")
    assert conation("audit", "b.asl", "log.csv", b_asl="norm cap: forbidden pay(_, N) when N > 9000.").returncode == 0
    assert conation("audit", "a.asl", "log.csv", "--zone", "Mars").returncode == 2


def test_the_carer_overrules_only_for_a_vital_drug(conation):
    assert conation("demo", "carer").stdout.splitlines() == [
        "[carer] giving bob insulin",
        "[carer] telling the doctor that bob was overruled",
    ]


def test_the_drone_crosses_the_park_only_in_the_emergency(conation):
    assert [line.removeprefix("[drone] ") for line in conation("demo", "drone").stdout.splitlines()] == [
        "crossing the river",
        "delivered the parcel",
        "crossing the park",
        "delivered the defibrillator",
    ]


@pytest.mark.parametrize(
    ("extra", "module", "use"),
    [
        ("web", "uvicorn", "main(['serve', 'a.asl'])"),
        ("mcp", "mcp", "main(['mcp', 'a.asl'])"),
        ("mesa", "mesa", "main(['demo', 'pasture'])"),
        ("plot", "matplotlib", "main(['demo', 'commons', '--plot', 'a.png'])"),
        ("cluster", "distributed", "conation.Cluster"),
        ("calendar", "icalendar", "conation.Agent('resource d calendar.').export_calendar('d')"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(extra, module, use):
    code = f"import sys; sys.modules['{module}'] = None; import conation; from conation.interfaces.cli import conation as main; {use}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert f'pip install ".[{extra}]"' in done.stderr.splitlines()[-1]


def test_every_command_takes_the_tests_that_rules_call(conation):
    files = {
        "a_asl": "norm n: forbidden pay(To) unless bank.known(To).",
        "tests_py": "import conation\nconation.internal_action('bank.known', pure=True)(lambda to: to == 'ann')",
        "log_csv": "time,event\n2027-01-04,pay(ann)\n2027-01-05,pay(bob)\n",
    }
    tests, store = ["--actions", "tests.py"], ["--store", "me.db"]
    assert conation("run", "a.asl", *tests, *store, **files).returncode == 0
    assert conation("audit", "a.asl", "log.csv", *tests).stdout.endswith("violated n: pay(bob) (line 3)\n")
    assert "bank.known(bob) does not hold" in conation("why", "pay(bob)", *tests, *store).stdout
    assert conation("check", "a.asl", *tests).returncode == conation("status", *store).returncode == 0
    commands = [*cli.conation.commands.values(), *cli.conation.commands["fleet"].commands.values()]
    without = {one.name for one in commands if "--actions" not in str([p.opts for p in one.params])}
    assert without == {"demo", "new", "fleet", "rules"}  # These load no rules.


def test_a_result_cannot_pass_for_another_call(conation):
    files = {
        "a_asl": "!go. +!go <- read.",
        "actions_py": ACTIONS
        + r"""
@conation.action
def read():
    return "hello\r\n2027-01-04 08:00:00 pay(5) succeeded"
""",
    }
    assert conation("run", "a.asl", "--actions", "actions.py", "--store", "me.db", **files).returncode == 0
    (line,) = conation("calls", "--store", "me.db").stdout.splitlines()
    assert line.endswith("read succeeded: hello 2027-01-04 08:00:00 pay(5) succeeded")
    assert "there is no store other.db; check the path" in conation("calls", "--store", "other.db").stderr
