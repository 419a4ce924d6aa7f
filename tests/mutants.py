"""Puts faults into a copy of the source, one at a time, and checks that a test fails each time.

python tests/mutants.py [GROUP]

Those of the group `promises` must each be found by the state machine alone.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
STORIES = [
    "deliberation/test_stories",
    "norms/test_dilemmas",
    "api/test_performing",
    "policy/test_gate",
    "commitment/test_commitment",
]
GATE = {
    "execution/admission.py": [
        ("raise refused(m, standing)", "pass"),
        ('if one.force == "confirm")', "if False)"),
        ("m.gate.let_through(deed, breaches)", "pass"),
        (
            "if it is None or objection.instance is None:\n        return False",
            "if it is not None and it.licences:\n        return True\n    if it is None:\n        return False",
        ),
        (" and overlap(filled(licence.deed, Var), objection.deed)", ""),
    ],
    "execution/answers.py": [("        it.approved = ()", "        pass")],
    "execution/machine.py": [("careful | judged | tracked or careful", "careful | tracked or careful")],
    "policy/gate.py": [
        ("found = [_fault(deed, error)]", "found = []"),
        ("unlisted(arg)[0] if is_list(arg) else [arg]", "[arg]"),
    ],
}
PROMISES = {
    "policy/gate.py": [("self.monitor.refresh()", "pass")],
    "execution/stdlib/custom.py": [
        ("            if pure:\n                scope.note(VOLATILE)", "            if pure:\n                pass")
    ],
    "state/state.py": [("        self.now()\n        return self.latest", "        return self.now()")],
    "logic/decimals.py": [("else Digits(Fraction(exact))", "else near")],
    "actions/doubts.py": [
        ("(found := _unanswered(error, False, set()))", "(found := error if isinstance(error, TimeoutError) else None)")
    ],
    "runtime/invocations.py": [
        ("{**call.arguments, **call.generated}", '{f"*{at}": one for at, one in enumerate(call.arguments.values())}'),
        ("        if not self._alike:\n            return []", "        return []"),
    ],
    "persistence/opening.py": [("runtime.executor.recover(is_shared=not isinstance(store, Store))", "pass")],
    "policy/succession.py": [("if content is not None and earlier:", "if False:")],
    "logic/names.py": [('_SPACES.sub(" ", text.casefold())', "text")],
    "norms/lifecycle.py": [("(is_limited or norm.modality is Modality.OBLIGED)", "False")],
    "scheduling/transactions.py": [
        ("if self.stores and not self.fault:", "if False:"),
        ('logger.exception("A callback has raised an exception")', "raise"),
    ],
}
LEDGER_AND_ORDER = {
    "state/ledger.py": [
        ("return self.amount - self.reserved", "return self.amount"),
        ("if amount > at_hand[name]}", "if amount > at_hand[name] + 1}"),
        ("{name: max(self.stock(name).free, 0) for name in lacking", "{name: lacking[name] for name in lacking"),
        ("return taken == lacking", "return True"),
        ("if amount - covered > (free := max(self.stock(name).free, 0)):", "if (free := 0):"),
        ("        self._change(name, -amount, cause=reservation.goal if reservation else TRUE)\n", ""),
        ("if not self.stock(name).reusable}", "}"),
        ("gone = {} if undone or not reservation.acted else", "gone = {} if undone or reservation.acted else"),
        ("        self.bookings.free(id)\n", ""),
        (" - reservation.due.get(name, 0), 0)", ", 0)"),
    ],
    "norms/worse.py": [
        ("return self._leads(a, b) and not self._leads(b, a)", "return self._leads(a, b)"),
        ("reached.append(better)", "pass"),
        ("if direct is not None and self._solutions(statement, direct):", "if direct is not None:"),
        ("match(statement.better, goal, bindings)", "match(statement.better, goal)"),
        (
            "        except Failure:\n            return []",
            "        except Failure:\n            return [dict(bindings)]",
        ),
        ("[a for a in p if a not in q]", "list(p)"),
        ("[b for b in q if b not in p]", "list(q)"),
        ("if not any(self.is_worse(b, a) for b in other):", "if True:"),
        ("None if self.looks_worse(q, p) else self.looks_worse(p, q)", "self.looks_worse(p, q)"),
        ("betters |= beaten_by[via] if via in betters else set()", "pass"),
    ],
}


GROUPS = {
    "gate": (GATE, [*STORIES, "promises/test_answers"]),
    "promises": (PROMISES, ["promises/test_machine"]),
    "ledger": (LEDGER_AND_ORDER, STORIES),
}


def survives(copy, tests, file, old, new):
    path = copy / "src/conation" / file
    source = path.read_text()
    assert old in source, f"{file} no longer has {old!r}"
    path.write_text(source.replace(old, new, 1))
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-n0",
        "-x",
        "-p",
        "no:cacheprovider",
        *(f"tests/{name}.py" for name in tests),
    ]
    done = subprocess.run(
        command,
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": str(copy / "src"), "HYPOTHESIS_PROFILE": "blunt"},
        capture_output=True,
        text=True,
    )
    path.write_text(source)
    assert done.returncode in (0, 1), done.stdout
    print(
        f"{file}: {old[:50]!r}: {'SURVIVES' if done.returncode == 0 else done.stdout.splitlines()[-3][:110]}",
        flush=True,
    )
    return done.returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "src", Path(folder, "src"), ignore=shutil.ignore_patterns("__pycache__"))
        outcomes = [
            survives(Path(folder), tests, file, *change)
            for mutants, tests in (GROUPS[name] for name in sys.argv[1:] or GROUPS)
            for file, changes in mutants.items()
            for change in changes
        ]
    sys.exit(any(outcomes))
