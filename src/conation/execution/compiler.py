"""Plans as Python functions: one that tries the plan for an event, and one for each step.

    >>> from conation.language.program import Program
    >>> python = str(Code.of(Program("+!greet(Who) <- .print(Who).").plans[0]))
    >>> "def enter(s, it, parent, goal):" in python
    True

A step takes the mind `m`, the intention `it` and the frame `f`. It does its work, moves `f.step` on, and
returns the frame that is next to run, or None if anything else may need attention first.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from conation.execution.intentions import Frame, Intention, Parts
from conation.language.quantities import exact
from conation.language.survey import ADDS
from conation.language.syntax import Body, Fork, If, Loop, Plan, Simple, Step, steps_of, trigger_key
from conation.logic.arithmetic import CONNECTIVES, signature
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.compiler import RUNTIME, Compiler, without_arithmetic
from conation.logic.errors import Incalculable
from conation.logic.python import Block, Unit, block, expression
from conation.logic.scope import Scope
from conation.logic.terms import (
    Atom,
    Struct,
    Term,
    Var,
    conjunction,
    copied,
    is_variable,
    literal,
    parts,
    variables,
)

if TYPE_CHECKING:
    from conation.execution.mind import Mind

Enter: TypeAlias = Callable[[Scope, Intention, Frame | None, Parts], Frame | None]
StepFunction: TypeAlias = Callable[["Mind", Intention, Frame], Frame | None]

_ENTER = """
def enter(s, it, parent, goal):
    t = []
    try:
        CODE
    except Incalculable:
        pass
    if t:
        undo(t)
"""
_FRAME = """
f = Frame()
f.code = CODE
f.step = 0
f.vars = [VALUES]
f.goal = goal
f.parent = parent
f.hold = None
ATOMIC
return f
"""
_END = """
if f.hold is None and f.parent is not None and f is not it.atomic and f.goal[0] not in m.watched:
    f = it.top = f.parent
    return f
return steps.finish(m, it, f)
"""
_LINGER = "return steps.linger(m, it)"


class Code:
    """A compiled plan, shared by every agent that has the plan."""

    def __init__(self, plan: Plan) -> None:
        from conation.execution import branches, revision, steps

        self.plan = plan
        self.atomic = "atomic" in plan.annots
        self.slots = {var: slot for slot, var in enumerate(plan.variables)}
        loops = [number for number, step in enumerate(plan.steps) if isinstance(step, Loop)]
        self.loops = {number: len(self.slots) + index for index, number in enumerate(loops)}
        """The slot for the state of each loop, by its step."""
        self.known: dict[int, frozenset[Var]] = {}
        """The variables that have been met before each step."""
        self.after: dict[int, int] = {}
        """The step that follows each."""
        self.branches: dict[int, list[int]] = {}
        """The first step of each branch, by the step of its fork."""
        self.priority = next((float(exact(n, "a priority")) for (n,) in plan.declared("priority", 1)), None)
        helpers = (Frame, Incalculable, copied, literal, parts, variables)
        self.unit = Unit(
            {
                **RUNTIME,
                "steps": steps,
                "branches": branches,
                "revision": revision,
                **{helper.__name__: helper for helper in helpers},
            }
        )
        _PlanCompiler(self).compile()
        functions = self.unit.run()
        self.enter: Enter = functions["enter"]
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
        frame.vars = [values.get(var.name, Var(var.name)) for var in self.slots] + [None] * len(self.loops)
        return frame

    def __str__(self) -> str:
        """The Python that was made."""
        return str(self.unit)


class _PlanCompiler(Compiler):
    def __init__(self, code: Code) -> None:
        super().__init__(code.unit)
        self.code, self.plan = code, code.plan
        self.numbers = {step: number for number, step in enumerate(self.plan.steps)}
        self.end = len(self.numbers)
        self.last_use = {var: n for step, n in self.numbers.items() for var in variables(step.term)}
        self.entry: set[Var] = set()
        self.todo: list[tuple[Body, int, set[Var]]] = []
        self.source = (Struct("source", (Atom(self.plan.issuer),)),)

    def compile(self) -> None:
        self.unit.body += block(_ENTER, CODE=self._enter())
        self.code.known[self.end] = self.code.known[self.end + 1] = frozenset(self.entry)
        self.todo.append((self.plan.body, self.end, self.entry))
        while self.todo:
            body, after, self.known = self.todo.pop()
            for index, step in enumerate(body):
                self._define(step, self._first(body[index + 1 : index + 2], after))
        self.unit.body += block(
            "def F(m, it, f): CODE", F=f"step{self.end}", CODE=block(_LINGER if self.plan.until else _END)
        )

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
            return block(_FRAME, CODE=self.unit.constant(self.code), VALUES=values, ATOMIC=atomic)

        if is_variable(plan.head):
            whole = block("whole = literal(*goal)")
            return whole + self.match_one(plan.head, expression("whole"), lambda: self.condition(plan.context, frame))
        _, args, annots = parts(plan.head)
        args, sums = without_arithmetic(args)

        def context() -> Block:
            wanted = self.build_all(annots)
            code = self.condition(conjunction(sums, plan.context), frame)
            return block("for _ in includes(goal[2], WANTED, t): CODE", WANTED=wanted, CODE=code) if annots else code

        return self.match(args, expression("goal[1]"), context)

    def _define(self, step: Step, after: int) -> None:
        """Write the function for a step."""
        number, self.nesting = self.numbers[step], 0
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
        return self._stores() + block("f.step = N\nreturn f", N=self.unit.constant(number))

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
            start = block("if vs[N] is None: vs[N] = (variables(*OUTER), [()])\nsteps.unbind(vs[N][0])", **holes)
            return start + self.apart(step.term, lambda: self._branch(step.body, number)) + leave
        taken: list[Var] = []

        def collect() -> Block:
            taken.extend(var for var in variables(step.term) if var in self.known - self.stored)
            taken[:] = [var for var in taken if var in self.code.slots]
            return block("rows.append(copied((*cells, *X)))", X=self.build_all(taken))

        search = self.apart(step.term, collect)
        start = block(
            "if vs[N] is None: cells = variables(*OUTER); rows = []; SEARCH; vs[N] = (cells, rows[::-1])",
            SEARCH=search,
            **holes,
        )
        values = [expression("row[N]", N=self.unit.constant(at - len(taken))) for at in range(len(taken))]
        turn = [statement for var, value in zip(taken, values, strict=True) for statement in self.assign(var, value)]
        turn += self._branch(step.body, number)
        self.known = set(self.stored)
        return start + block("if (row := steps.next_turn(*vs[N])) is not None: TURN", N=holes["N"], TURN=turn) + leave

    def _simple(self, step: Simple, after: int) -> Block:
        term, kind, constant = step.term, step.kind, self.unit.constant
        if kind in ("?", "test"):
            return self._test(step, after)
        if kind == "do" and is_variable(term):
            made = block("goal = X", X=self.build(term)) + self._stores()
            return made + block("steps.perform(m, it, f, goal)\nf.step = N", N=constant(after))
        made = block("goal = GOAL", GOAL=self._parts(term, stamped=kind != "do")) + self._stores()
        key = constant(None if is_variable(term) else trigger_key("", term))
        is_last = (
            after == self.end
            and not self.plan.until
            and trigger_key("+!" if kind == "!" else kind[-1], term) == self.plan.key
        )
        parent = expression("steps.caller(m, it, f)" if is_last else "f")
        if kind == "!":
            work = expression("steps.achieve(m, it, PARENT, goal, KEY)", PARENT=parent, KEY=key)
        elif kind == "!!":
            work = expression("steps.spawn(m, it, goal)")
        elif kind == "do":
            work = expression("steps.act(m, it, goal)")
        else:
            holes = {"PARENT": parent, "KEY": key, "KIND": constant(kind)}
            change = "add" if kind in ADDS else "remove"
            work = expression(f"revision.{change}(m, it, PARENT, goal, KEY, KIND)", **holes)
        return made + block("top = WORK\nf.step = N\nreturn top", WORK=work, N=constant(after))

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
        code += block("raise steps.untrue(KIND, X)", KIND=self.unit.constant(step.kind), X=self.build(step.term, True))
        self.known = known
        return code
