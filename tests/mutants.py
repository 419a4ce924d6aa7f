"""Breaks the gate, the ledger and the `worse` comparison on purpose, in a copy, and checks that a test fails each time.

python tests/mutants.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TESTS = [f"tests/test_{name}.py" for name in ("stories", "dilemmas", "performing", "gate", "commitment")]
MUTANTS = {
    "execution/gate.py": [
        ("raise Refusal(objection)", "pass"),
        ('if objection.force == "confirm" and not is_approved(it, objection):', "if False:"),
        ('return [Objection("never", "gate", bare(deed.term), doubt=f"{type(error).__name__}: {error}")]', "return []"),
        (
            "view = self.mind.scope.view(strict=True)\n        verdicts",
            "view = self.mind.scope.view()\n        verdicts",
        ),
        ("it.approved = ()", "pass"),
        ("check.started(deed, breaches)", "pass"),
        (
            "if it is None or objection.instance is None:\n        return False",
            "if it is not None and it.licences:\n        return True\n    if it is None:\n        return False",
        ),
        (" and overlap(filled(licence.deed, Var), objection.deed)", ""),
        ("careful | judged | tracked or careful", "careful | tracked or careful"),
        ('if name == ".send" and len(args) > 2 and', "if False and"),
    ],
    "state/ledger.py": [
        ("return self.amount - self.reserved", "return self.amount"),
        ("if amount > at_hand[name]}", "if amount > at_hand[name] + 1}"),
        ("min(amount, max(self.stock(name).free, 0))", "amount"),
        ("return taken == lacking", "return True"),
        ("if amount - covered > (free := max(self.stock(name).free, 0)):", "if (free := 0):"),
        ("        self._change(name, amount=-amount)\n", ""),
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


def survives(copy, file, old, new):
    path = copy / "src/conation" / file
    source = path.read_text()
    assert old in source, f"{file} no longer has {old!r}"
    path.write_text(source.replace(old, new, 1))
    command = [sys.executable, "-m", "pytest", "-n0", "-x", "-p", "no:cacheprovider", *TESTS]
    done = subprocess.run(
        command, cwd=ROOT, env={**os.environ, "PYTHONPATH": str(copy / "src")}, capture_output=True, text=True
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
        files = [file for file in MUTANTS if not sys.argv[1:] or sys.argv[1] in file]
        sys.exit(any([survives(Path(folder), file, *change) for file in files for change in MUTANTS[file]]))  # noqa: C419
