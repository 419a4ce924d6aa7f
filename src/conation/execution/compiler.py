"""Plans as Python functions: one that tries the plan for an event, and one for each step.

    >>> from conation.language.program import Program
    >>> python = str(Code.of(Program("+!greet(Who) <- .print(Who).").plans[0]))
    >>> "def enter(s, it, parent, goal):" in python
    True

A step takes the interpreter `m`, the intention `it` and the frame `f`. It does its work, moves `f.step` on, and
returns the frame that is next to run, or None if anything else may need attention first.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from conation.execution import branches, failure, revision, selection, steps
from conation.execution.intentions import MAX_DEPTH, Enter, Frame, Intention, Turns, too_deep
from conation.language.quantities import exact
from conation.language.survey import ADDS, chosen_start
from conation.language.syntax import Body, Fork, If, Loop, Plan, Simple, Step, name_of, steps_of, trigger_key
from conation.logic.arithmetic import CONNECTIVES, FUNCTIONS, signature
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.compiler import RUNTIME, Compiler, Then, is_gathering
from conation.logic.errors import Incalculable
from conation.logic.python import Block, Unit, block, expression
from conation.logic.terms import (
    Parts,
    Term,
    Terms,
    Var,
    from_agent,
    is_a,
    is_literal,
    is_variable,
    literal,
    parts,
    subterms,
    variables,
)

StepFunction: TypeAlias = Callable[[Any, Intention, Frame], Frame | None]

_TRY = """
try:
    CODE
except Incalculable:
    pass
if t:
    undo(t)
"""
_TOGETHER = 8
_FRAME = """
AT_ONCE
f = Frame()
f.code = CODE
f.step = 0
f.vars = [VALUES]
f.goal = goal
f.parent = parent
f.depth = depth = 1 if parent is None else parent.depth + 1
if depth > MAX_DEPTH:
    raise too_deep(goal)
f.hold = None
ATOMIC
return f
"""
_END = """
if f.hold is not None or NAME in m.watched:
    return steps.finish(m, it, f)
top = it.top = f.parent
ATOMIC
if top is not None:
    return None if top.step == top.code.end else top
if it.is_plain:
    del m.intentions[it.id]
    return None
return failure.end(m, it, "succeeded")
"""
_END_ATOMIC = """
if it.atomic is f:
    it.atomic = None
    if top is not None and (m.ready or m.events):
        return None
"""
_ACHIEVE = """
if NAME in m.watched or (plans := m.code.get(KEY)) is None:
    top = selection.select(m, it, SLOW, "+!", goal)
else:
    parent = PARENT
    for enter in plans:
        if (top := enter(s, it, parent, goal)) is not None:
            break
    else:
        raise selection.no_plan(m, "+!", goal)
    it.top = top
"""
_SEND = """
if SIMPLE and (to := TO) != m.name and (number := m.addresses.get(to)) is not None:
    m.outbox.append((m.name, number, ("+!", (NAME, ARGS, m.source), KEY)))
    top = f
else:
    SLOW
"""
_LAST = "f.parent if f.hold is None and f is not it.atomic and m.code.get(KEY) == () else steps.caller(m, it, f)"
_IN_LOOP = "f if f.parent is None or f.parent.step != f.parent.code.end else steps.looping(m, it, f)"
_QUICK = {
    "+": """
if SIMPLE and (plans := m.code.get(ADDED)) is not None:
    top = f
    if m.beliefs.add(KEY, row := ARGS, SOURCE) is not None:
        for enter in plans:
            if (frame := enter(m.scope, it, f, (NAME, row, SOURCE))) is not None:
                top = it.top = frame
                break
    if m.stale:
        top = None
else:
    SLOW
""",
    "-": """
if SIMPLE and m.code.get(REMOVED) == () and m.beliefs.discard(KEY, ARGS, SOURCE):
    top = None if m.stale else f
else:
    SLOW
""",
    "-+": """
if SIMPLE and m.code.get(ADDED) == () == m.code.get(REMOVED) and m.beliefs.replace(KEY, ARGS, SOURCE):
    top = None if m.stale else f
else:
    SLOW
""",
}
"""Short cuts for a ground belief with no annotations that the gate does not watch."""


class Code:
    """A compiled plan, shared by every agent that has the plan."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.end = len(plan.steps)
        self.atomic = "atomic" in plan.annots
        self.slots = {var: slot for slot, var in enumerate(plan.variables)}
        loops = [number for number, step in enumerate(plan.steps) if isinstance(step, Loop)]
        self.loops = {number: len(self.slots) + index for index, number in enumerate(loops)}
        """The slot for the state of each loop, by its step."""
        self.known: dict[int, frozenset[Var]] = {}
        """The variables that have been met before each step."""
        self.entry: Block = []
        """The code that tries the plan for an event, and returns its frame."""
        self.selectors: dict[tuple[Code, ...], Enter] = {}
        self.after: dict[int, int] = {}
        """The step that follows each."""
        self.branches: dict[int, list[int]] = {}
        """The first step of each branch, by the step of its fork."""
        self.priority = next((float(exact(n, "a priority")) for (n,) in plan.declared("priority", 1)), None)
        needed = (
            Frame,
            Turns,
            Incalculable,
            literal,
            parts,
            variables,
            branches,
            failure,
            revision,
            selection,
            steps,
            too_deep,
        )
        self.unit = Unit(RUNTIME | {thing.__name__.rpartition(".")[2]: thing for thing in needed})
        _PlanCompiler(self).compile()
        functions = self.unit.run()
        self.steps: list[StepFunction] = [functions[f"step{n}"] for n in range(len(plan.steps) + 1)]
        self.steps.append(branches.join)

    @staticmethod
    def of(plan: Plan) -> Code:
        """A plan's code, which is made once and kept on the plan."""
        cache = vars(plan)
        code: Code = cache.get("code") or cache.setdefault("code", Code(plan))
        return code

    def frame(self, goal: Parts, parent: Frame | None, step: int, values: dict[str, Any]) -> Frame:
        """A frame at a step, with its variables by name."""
        frame = Frame()
        frame.code, frame.step, frame.goal, frame.parent, frame.hold = self, step, goal, parent, None
        frame.depth = 1 if parent is None else parent.depth + (parent.step != parent.code.end)
        frame.vars = [values.get(var.name, Var(var.name)) for var in self.slots] + [None] * len(self.loops)
        return frame

    def __str__(self) -> str:
        """The Python that was made."""
        return f"{self.unit}\n\n{ast.unparse(_selector([self]).body[0])}"


def _selector(codes: Sequence[Code]) -> Unit:
    unit = Unit({name: value for code in codes for name, value in code.unit.globals.items()})
    tried = [statement for code in codes for statement in code.entry]
    unit.body += block("def enter(s, it, parent, goal): t = []; TRIED", TRIED=tried)
    return unit


def selectors(plans: Sequence[Plan]) -> tuple[Enter, ...]:
    """Functions that try these plans in order, a few each, and give the frame of the first that applies."""
    found = []
    for start in range(0, len(plans), _TOGETHER):
        codes = tuple(map(Code.of, plans[start : start + _TOGETHER]))
        if codes not in (made := codes[-1].selectors):
            made[codes] = _selector(codes).run()["enter"]
        found.append(made[codes])
    return tuple(found)


class _PlanCompiler(Compiler):
    def __init__(self, code: Code) -> None:
        super().__init__(code.unit)
        self.code, self.plan = code, code.plan
        self.numbers = {step: number for number, step in enumerate(self.plan.steps)}
        self.end = len(self.numbers)
        self.last_use = {var: n for step, n in self.numbers.items() for var in variables(step.term)}
        self.entry: set[Var] = set()
        self.todo: list[tuple[Body, int, set[Var]]] = []
        self.source = from_agent(self.plan.issuer)

    def compile(self) -> None:
        self.code.entry = block(_TRY, CODE=self._enter())
        self.entry.update(variables(chosen_start(self.plan) or 0))
        self.code.known[self.end] = self.code.known[self.end + 1] = frozenset(self.entry)
        self.todo.append((self.plan.body, self.end, self.entry))
        while self.todo:
            body, after, self.known = self.todo.pop()
            for index, step in enumerate(body):
                self._define(step, self._first(body[index + 1 : index + 2], after))
        self.unit.body += block("def F(m, it, f): CODE", F=f"step{self.end}", CODE=self._end())

    def _end(self) -> Block:
        head = self.plan.head
        if self.plan.until is not None:
            return block("return steps.linger(m, it)")
        name = expression("f.goal[0]") if is_variable(head) else self.unit.constant(str(name_of(head)))
        return block(_END, NAME=name, ATOMIC=block(_END_ATOMIC) * self.code.atomic)

    def _ends(self, number: int) -> bool:
        """Whether a step is the end of the plan, which needs no turn of its own."""
        return number == self.end and self.plan.until is None

    def call(self, name: str, args: Terms, then: Then) -> Block:
        if name != ".my_name" or not self.is_fresh(args[0]):
            return super().call(name, args, then)
        admit = block('if ".my_name" in s.host.watched: s.host.admit_call(".my_name", (Var(),))')
        return admit + self.assign(variables(*args)[0], expression("s.host.name")) + then()

    def _first(self, body: Body, after: int) -> int:
        return self.numbers[body[0]] if body else after

    def _enter(self) -> Block:
        plan, entry = self.plan, self.entry

        def frame() -> Block:
            entry.update(self.known)
            nothing = self.unit.constant(None)
            values = [expression("X", X=self.local(var)) if var in entry else nothing for var in self.code.slots]
            values += [nothing] * len(self.code.loops)
            atomic = block("if it.atomic is None: it.atomic = f") if self.code.atomic else []
            needs_no_frame = plan.event == "+!" and not plan.body and plan.until is None
            at_once = (
                block("if parent is it.top is not None and goal[0] not in s.host.watched: return parent")
                * needs_no_frame
            )
            return block(
                _FRAME,
                CODE=self.unit.constant(self.code),
                VALUES=values,
                ATOMIC=atomic,
                AT_ONCE=at_once,
                MAX_DEPTH=self.unit.constant(MAX_DEPTH),
            )

        if is_variable(plan.head):
            whole = block("whole = literal(*goal)")
            return whole + self.match_one(plan.head, expression("whole"), lambda: self.condition(plan.context, frame))
        _, args, annots = parts(plan.head)
        return self.match_parts(args, annots, "goal[1]", "goal[2]", plan.context, frame)

    def _define(self, step: Step, after: int) -> None:
        """Write the function for a step."""
        number, self.nesting = self.numbers[step], 0
        self.resolved.clear()
        self.code.after[number] = after
        self.code.known[number] = self.stored = frozenset(self.known)
        inner = [other.term for other in steps_of((step,))] if isinstance(step, Loop) else [step.term]
        self.loaded = [var for var in variables(*inner) if var in self.known]
        loads = [statement for var in self.loaded for statement in self._slot("X = vs[N]", var)]
        if isinstance(step, If):
            code = self._if(step, after)
        elif isinstance(step, Loop):
            code = self._loop(step, after)
        elif isinstance(step, Fork):
            code = self._fork(step, after)
        else:
            code = self._simple(step, after)
        used = {node.id for statement in loads + code for node in ast.walk(statement) if isinstance(node, ast.Name)}
        setup = {"s": "s = m.scope", "t": "t = []", "vs": "vs = f.vars"}
        start = [statement for name, line in setup.items() if name in used for statement in block(line)]
        self.unit.body += block("def F(m, it, f): CODE", F=f"step{number}", CODE=start + loads + code)

    def _slot(self, template: str, var: Var) -> Block:
        return block(template, X=self.local(var), N=self.unit.constant(self.code.slots[var]))

    def _stores(self) -> Block:
        """Put the variables that this step has met into the frame."""
        new = sorted(
            (var for var in self.known - self.stored if var in self.code.slots),
            key=self.code.slots.__getitem__,
        )
        return [statement for var in new for statement in self._slot("vs[N] = X", var)]

    def _go(self, number: int) -> Block:
        moved = self._stores() + block("f.step = N", N=self.unit.constant(number))
        return moved + (self._end() if self._ends(number) else block("return f"))

    def _branch(self, body: Body, after: int) -> Block:
        self.todo.append((body, after, set(self.known)))
        return self._go(self._first(body, after))

    def _if(self, step: If, after: int) -> Block:
        inside = list(steps_of((step,)))
        last = self.numbers[inside[-1]]
        shared = [var for var in variables(*(other.term for other in inside)) if self.last_use[var] > last]
        code = self.declare(shared) + self.apart(step.term, lambda: self._branch(step.body, after))
        return code + self._branch(step.otherwise, after)

    def _fork(self, step: Fork, after: int) -> Block:
        """Each branch gets a copy of the frame, and ends at the step after the plan's end."""
        code, join = self.declare(variables(*(other.term for other in steps_of((step,))))), self.end + 1
        self.code.branches[self.numbers[step]] = [self._first(branch, join) for branch in step.branches]
        self.todo += [(branch, join, set(self.known)) for branch in step.branches]
        holes = {"KIND": self.unit.constant(step.kind), "N": self.unit.constant(after)}
        return code + self._stores() + block("branches.fork(m, it, f, KIND)\nf.step = N", **holes)

    def _loop(self, step: Loop, after: int) -> Block:
        """Each turn starts from the bindings that the loop started with, as in Jason."""
        number = self.numbers[step]
        holes = {"N": self.unit.constant(self.code.loops[number]), "OUTER": self.build_all(self.loaded)}
        leave = block("vs[N] = None", N=holes["N"]) + self._go(after)
        if step.kind == "while":
            start = block("if vs[N] is None: vs[N] = Turns(variables(*OUTER), [])\nsteps.unbind(vs[N].cells)", **holes)
            return start + self.apart(step.term, lambda: self._branch(step.body, number)) + leave
        taken: list[Var] = []

        def collect() -> Block:
            taken.extend(var for var in variables(step.term) if var in self.known - self.stored)
            taken[:] = [var for var in taken if var in self.code.slots]
            return block("rows.append(copied((*cells, *X)))", X=self.build_all(taken))

        search = self.apart(step.term, collect)
        start = block(
            "if vs[N] is None: cells = variables(*OUTER); rows = []; SEARCH; vs[N] = Turns(cells, rows[::-1])",
            SEARCH=search,
            **holes,
        )
        values = [expression("row[N]", N=self.unit.constant(at - len(taken))) for at in range(len(taken))]
        turn = [statement for var, value in zip(taken, values, strict=True) for statement in self.assign(var, value)]
        turn += self._branch(step.body, number)
        self.known = set(self.stored)
        return start + block("if (row := steps.next_turn(vs[N])) is not None: TURN", N=holes["N"], TURN=turn) + leave

    def _simple(self, step: Simple, after: int) -> Block:
        term, kind, constant = step.term, step.kind, self.unit.constant
        if kind in ("?", "test"):
            return self._test(step, after)
        if kind == "do" and is_variable(term):
            made = block("goal = X", X=self.build(term)) + self._stores()
            return made + block("steps.perform(m, it, f, goal)\nf.step = N", N=constant(after))
        if kind in ("+", "+>", "-") and is_variable(term):
            return self._change_of_variable(step, after)
        if kind == "do" and is_gathering(*parts(term)[:2]):
            return self._gathering(step, after)
        return self._plain(step, after)

    def _change_of_variable(self, step: Simple, after: int) -> Block:
        """A variable may hold a plan or a rule, rather than a belief."""
        constant = self.unit.constant
        made = self.declare(variables(step.term)) + block("goal = X", X=self.build(step.term)) + self._stores()
        template = "if steps.change_code(m, it, KIND, goal):\n    f.step = N\n    return None"
        made += block(template, KIND=constant(step.kind), N=constant(after))
        return made + self._plain(step, after)

    def _gathering(self, step: Simple, after: int) -> Block:
        """A `.count` or a `.findall` is a test, unless the gate may have it wait."""
        known = set(self.known)
        watched = self._plain(step, after)
        self.known = known
        self.resolved.clear()
        name = self.unit.constant(str(name_of(step.term)))
        return block("if NAME in m.watched: WATCHED", NAME=name, WATCHED=watched) + self._test(step, after)

    def _plain(self, step: Simple, after: int) -> Block:
        term, kind, constant = step.term, step.kind, self.unit.constant
        is_known = self.known.issuperset(variables(term))
        work = self._work(step, after)
        if is_known and not self._is_last_call(step, after):
            work = self._short_cut(step, work)
        if self._ends(after) and kind not in ("!!", "do"):
            work = block("f.depth -= 1") + work
        ending = block("if top is f: END", END=self._end()) * (self._ends(after) and kind != "!!")
        return work + block("f.step = N\nENDING\nreturn top", N=constant(after), ENDING=ending)

    def _is_last_call(self, step: Simple, after: int) -> bool:
        """Whether a step ends the plan by posting the plan's own event."""
        event = "+!" if step.kind == "!" else "+" if step.kind in ADDS else step.kind
        return self._ends(after) and not is_variable(step.term) and trigger_key(event, step.term) == self.plan.key

    def _work(self, step: Simple, after: int) -> Block:
        """Do a step, and put the frame that is next in `top`."""
        term, kind, constant = step.term, step.kind, self.unit.constant
        made = self.declare(variables(term)) + block("goal = GOAL", GOAL=self._parts(term, stamped=kind != "do"))
        made += self._stores()
        if kind in ("!!", "do"):
            return made + block(f"top = steps.{'spawn' if kind == '!!' else 'act'}(m, it, goal)")
        is_last = self._is_last_call(step, after)
        may_loop = kind == "!" and self._ends(after)
        parent = expression("steps.caller(m, it, f)" if is_last else _IN_LOOP if may_loop else "f")
        if kind == "!" and is_variable(term):
            return made + block('top = selection.select(m, it, PARENT, "+!", goal)', PARENT=parent)
        if kind == "!":
            quick = expression(_LAST, KEY=constant(trigger_key("-!", term))) if is_last else parent
            names = {"NAME": constant(str(name_of(term))), "KEY": constant(trigger_key("+!", term))}
            return made + block(_ACHIEVE, SLOW=parent, PARENT=quick, **names)
        template = f"top = revision.{'add' if kind in ADDS else 'remove'}(m, it, PARENT, goal, KIND)"
        return made + block(template, PARENT=parent, KIND=constant(kind))

    def _short_cut(self, step: Simple, general: Block) -> Block:
        """The commonest changes of belief and the commonest message, for when every variable is simple."""
        term, constant = step.term, self.unit.constant
        is_send = step.kind == "do" and is_a(term, ".send", 3) and parts(term)[1][1] == "achieve"
        inner = parts(term)[1][2] if is_send else term
        has_function = any(signature(part) in FUNCTIONS for part in subterms(term))
        if not (is_send or step.kind in _QUICK) or not is_literal(inner) or parts(inner)[2] or has_function:
            return general
        name, args, _ = parts(inner)
        watched = expression("NAME not in m.watched", NAME=constant(str(name_of(term))))
        self.resolved.update(variables(term))
        holes = {"SIMPLE": self.all_simple([term], watched), "NAME": constant(str(name)), "ARGS": self.build_all(args)}
        if is_send:
            receiver = self.build(parts(term)[1][0])
            return block(_SEND, TO=receiver, KEY=constant(trigger_key("+!", inner)), SLOW=general, **holes)
        key, added, removed = (constant(trigger_key(sign, term)) for sign in ("", "+", "-"))
        holes |= {"KEY": key, "ADDED": added, "REMOVED": removed}
        return block(_QUICK[step.kind], SOURCE=constant(self.source), SLOW=general, **holes)

    def _parts(self, term: Term, stamped: bool) -> ast.expr:
        """An expression for a literal's parts. A goal or a belief is stamped with its source."""
        source = self.unit.constant(self.source)
        if is_variable(term):
            made = expression("parts(X)", X=self.build(term))
            return expression("steps.stamp(X, SOURCE)", X=made, SOURCE=source) if stamped else made
        name, args, annots = parts(term)
        quoted = is_internal(name) and name in BUILTINS and bool(BUILTINS[name].conditions)
        holes = {"NAME": self.unit.constant(str(name)), "ARGS": self.build_all(args, quoted)}
        if stamped and not annots:
            return expression("(NAME, ARGS, ANNOTS)", ANNOTS=source, **holes)
        made = expression("(NAME, ARGS, ANNOTS)", ANNOTS=self.build_all(annots), **holes)
        return expression("steps.stamp(X, SOURCE)", X=made, SOURCE=source) if stamped else made

    def _test(self, step: Simple, after: int) -> Block:
        known: set[Var] = set()

        def passed() -> Block:
            known.update(self.known)
            return self._go(after)

        code = self.apart(step.term, passed)
        if step.kind == "?" and signature(step.term) not in CONNECTIVES:
            goal = self.build(step.term)
            code += block("top = steps.inquire(m, it, f, X, SOURCE)", X=goal, SOURCE=self.unit.constant(self.source))
            return code + self._stores() + block("f.step = N\nreturn top", N=self.unit.constant(after))
        if not (code and isinstance(code[-1], ast.Return)):
            code += block(
                "raise steps.untrue(KIND, X)", KIND=self.unit.constant(step.kind), X=self.build(step.term, True)
            )
        self.known = known
        return code
